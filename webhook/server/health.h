/* /healthz, /readyz and /metrics. */
#pragma once

#include "certs/identity.h"
#include "webhook/cluster/cluster.h"
#include "webhook/server/http.h"

#include <stdatomic.h>

struct health {
    struct cluster *cluster;
    const struct identity *identity;
    atomic_bool leaving;
};

/* `health` must outlive the server that is given the handler. */
struct http_handler health_handler(struct health *health);
