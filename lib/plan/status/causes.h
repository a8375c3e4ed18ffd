/* The search for why one job does not run whole. Each function returns whether it found that. */
#pragma once

#include "lib/plan/quota.h"
#include "lib/plan/status/status.h"

struct subject {
    struct arena *arena;
    struct status *status;
    struct job *job;
    struct job_status *described;

    const struct spark_pod *driver;   /* NULL unless it is live. */
    const struct spark_pod *unbound;  /* Its oldest such executor, or NULL. */
    const struct spark_pod *starting; /* Likewise, of those that are bound and do not run yet. */
    const struct verdict *verdict;    /* The line's, on its group. May be NULL. */
    int32_t created, bound;           /* How many executors are. */
    bool has_executor_pods;           /* Or might have, if nothing tells. */
};

/* Takes a diagnosis, and the format of its reason. */
#define EXPLAIN(subject, ...) status_explain((subject)->arena, (subject)->described, __VA_ARGS__)

/* causes.c */
bool causes_find(const struct subject *subject);

/* room.c: the line's verdict keeps the job out, or its queue has too little left for one more pod.
 */
bool room_explain_verdict(const struct subject *subject, const struct verdict *verdict);
bool room_explain_pod(const struct subject *subject, const struct spark_pod *pod);

/* quotas.c: a ResourceQuota has too little left for one more pod, or for the job's reservation. */
bool quotas_explain_pod(const struct subject *subject, const char *what, struct pod_cost cost);
bool quotas_explain_group(const struct subject *subject, const struct group *group);

/* quotas.c: why an application that we have suspended waits. */
void quotas_explain_hold(const struct subject *subject);
