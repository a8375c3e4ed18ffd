/* /healthz, /readyz and /metrics. */
#pragma once

#include "webhook/cluster/cluster.h"
#include "webhook/server/http.h"

#include <stdatomic.h>

struct health {
    struct cluster *cluster;
    struct tls *tls;
    atomic_bool leaving;
};

/* `health` must outlive the server that is given the handler. */
struct http_handler health_handler(struct health *health);
