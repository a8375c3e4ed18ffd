/* A job's pods as they will be stored: the template, Spark's changes, then the operator's. */
#pragma once

#include "lib/spark/size.h"

struct spark_prediction {
    struct spark_predicted_pod {
        /* Only what scheduling needs, and possibly shared with the application: do not change. */
        const json_t *metadata, *spec;
        const json_t *container;   /* Spark's own, among those of `spec`. A server has none. */
        struct spark_size size;    /* The Spark container's. */
        struct resources requests; /* The whole pod's. */
        bool sized;                /* Otherwise `requests` is empty: refused, or client mode. */
    } pods[SPARK_ROLES];
    struct spark_executors executors; /* None if Spark would refuse the count. */
};

/* Lives in the conf's arena, and adds to the conf's errors and warnings. Call it once. */
struct spark_prediction spark_predict(const struct spark_submission *submission);
