/*
 * One run of a job behind our gate: a driver with its executors, or in client mode just those.
 *
 * The pods that we have let go never exceed what Kueue counts, however many replicas there are and
 * however stale their caches. That rests on three things:
 *
 * - One watch delivers all of a job's pods, so a cache that shows a pod shows every earlier change
 *   to the others. places.c lets an executor go from the cache alone on the strength of that.
 * - Any other pod is let go only after its Workload has been read again, and each such write is
 *   conditional on the version of the pod that was seen before that read.
 * - Quota is given back only after the Workload has stopped letting pods go, and every pod that
 *   another replica might still be letting go has been deleted or changed.
 */
#pragma once

#include "lib/schedulers/kueue/workload.h"

struct run {
    struct job *job;
    const char *driver_uid;          /* NULL in client mode. */
    const struct gated_pod *driver;  /* NULL there, and once it is gone. */
    struct list executors;           /* In the order of their last change. */
    const struct workload *workload; /* The job's. */
    struct list surplus;             /* The Workloads of single executors, by their pod's UID. */
};

/* The job's runs. More than one only if a new driver has the same id as one that is ending. */
bool run_find_all(struct job *job, struct list *runs);

/* That of one Workload, without its `surplus`. It has no pods if they cannot be read. */
struct run run_of_workload(struct job *job, const struct workload *workload);

/* Reads its pods again, if the decision is to be written. */
bool run_reread_pods(struct run *run);

/* A write may cost a read, and a pass has a deadline. So a burst takes several passes. */
bool run_has_full_batch(struct run *run);

/* What the job is sized by: its driver, else its first gated executor of the usual kind. */
const struct gated_pod *run_first_pod(const struct run *run);

/* Fills in the job's first pod and application, for messages and Events. */
void run_introduce(const struct run *run);

/* The same, with all that is known of that pod. NULL if it is not live, or not known. */
const struct spark_pod *run_introduce_whole(const struct run *run, const struct gated_pod *first);

/* The steps of reconciling a run, in life.c, waiting.c, places.c and surplus.c. */
void run_reconcile(struct run *run);
void run_wait(struct run *run);
void run_fill_places(struct run *run);
void run_give_back_places(struct run *run);
void run_tend_surplus(struct run *run);

/* Whether an admitted job leaves places unused that it could give back. */
struct spare {
    enum idleness { NONE_SPARE, DRIVER_STARTING, NO_EXECUTOR, FEW_EXECUTORS, SERVER_IDLE } idleness;
    millis patience; /* How long that may last. */
    int32_t kept;    /* The places that it keeps afterwards. */
};

struct spare run_find_spare(const struct run *run);

int run_by_pod_uid(const void *first, const void *second); /* The order of `surplus`. */

/* An executor's own Workload, or NULL; and what an executor with no place in the job's needs. */
const struct workload *run_surplus_of(const struct run *run, const struct gated_pod *executor);
void run_add_surplus(struct run *run, const struct gated_pod *executor, bool is_vital);

/* Stops letting the gated or moving `pod` go on the strength of an earlier read of `workload`. */
void run_fence(struct run *run, const struct gated_pod *pod, const struct workload *workload);

/* "Kueue evicted ...", for a write that carries that out. */
const struct notice *run_eviction_notice(const struct run *run, const struct workload *workload,
                                         const char *what);

/* That the job was admitted with fewer executors than it asked for, or NULL. */
const struct notice *run_shortfall_notice(const struct run *run, const struct workload *workload);
