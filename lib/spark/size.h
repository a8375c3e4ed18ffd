/*
 * Spark's own arithmetic: the Spark container of each role, and the number of executors.
 * What Spark would refuse is recorded in the submission's conf; see conf.h.
 */
#pragma once

#include "lib/spark/submission.h"

/* One term of the memory sum. `rule` says what set it, and is NULL for a term that is absent. */
struct spark_memory {
    int64_t mib;
    const char *rule;
};

struct spark_size {
    struct spark_memory heap, overhead, off_heap, pyspark;
    quantity cpu;
    const char *cpu_rule;
    struct resources requests; /* CPU, the memory sum, and resources such as GPUs. */
};

struct spark_size spark_size_container(const struct spark_submission *submission,
                                       enum spark_role role);

/* spark-submit checks the driver's heap and cores even in client mode, where it has no pod. */
void spark_check_client_driver(struct spark_conf *conf);

struct spark_executors {
    int32_t initial;
    int32_t minimum;  /* Dynamic allocation's, or 0 without it. */
    const char *rule; /* What set `initial`. NULL for Spark's default. */
    bool no_pods;     /* The work is done in the driver, or on a standalone cluster. */
    bool dynamic;
};

struct spark_executors spark_count_executors(struct spark_conf *conf);
