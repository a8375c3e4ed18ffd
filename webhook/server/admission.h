/* POST /mutate: deciding how fresh a review's facts must be, and answering it. */
#pragma once

#include "lib/base/throttle.h"
#include "webhook/cluster/cluster.h"
#include "webhook/server/http.h"

/* Requests that may read from the API server. A flood of one kind leaves the others their share. */
enum reader { READER_KNOWN_JOB, READER_OTHER_DRIVER, READER_EXECUTOR, READERS };

struct admission {
    struct cluster *cluster;
    struct budget budgets[READERS];
    struct budget per_job[1021]; /* By hash. A prime count spreads names that differ little. */
    struct flights flights;
    atomic_int checking; /* Reviews that are reading only to make sure. */
};

/* Sets up `admission`, which must outlive the server that is given the handler. */
struct http_handler admission_handler(struct admission *admission, struct cluster *cluster);
