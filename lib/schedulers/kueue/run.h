/*
 * One run of a job behind our gate: a driver with its executors, or in client mode just those.
 *
 * The pods that we have let go never exceed what Kueue counts, however many replicas there are and
 * however stale their caches. That rests on four things:
 *
 * - One watch delivers all of a job's pods, so a cache that shows a pod shows every earlier change
 *   to the others. Each write to a pod is conditional on the version that was seen.
 * - A batch lists its executors by version. So any change to one takes it out for good.
 * - The job's own Workload takes any executor, up to a limit that is noted on the driver, where the
 *   same watch shows it. With no driver, the Workload has the note and is read again each time.
 * - Quota is given back only after every pod that another replica might still be letting go into it
 *   has been changed, which run_fence does.
 */
#pragma once

#include "lib/schedulers/kueue/workload.h"

/* One Workload and its executors. The quota for each executor is a place. */
struct allotment {
    const struct workload *workload;
    struct list placed;  /* Those that it has let go, while they take room. */
    struct list members; /* Those that it may let go: any that is gated, or those a batch lists. */
};

/* All lists of executors are in the order of their last change. */
struct run {
    struct job *job;
    const char *driver_uid;         /* NULL in client mode. */
    const struct gated_pod *driver; /* NULL there, and once it is gone. */
    struct list executors;
    struct allotment own; /* The job's. Its Workload may be NULL. */
    struct list batches;  /* An allotment for each. */
    struct list lost;     /* Running executors whose batch is not there. */
    json_t *served;       /* The UIDs of the executors that this pass has found a place for. */
};

/* The job's runs. More than one only if a new driver has the same id as one that is ending. */
bool run_find_all(struct job *job, struct list *runs);

/* The run that a job's Workload is for, without batches. It has no pods if they cannot be read. */
struct run run_of_workload(struct job *job, const struct workload *workload);

/* Reads its pods again, if the decision is to be written. */
bool run_reread_pods(struct run *run);

/* Whether the pods that were read are at least as new as those that a batch was made from. */
bool run_has_seen_members(const struct run *run, const struct workload *batch);

/* A write may cost a read, and a pass has a deadline. So a burst takes several passes. */
bool run_has_enough_writes(struct run *run);

/* What the job is sized by: its driver, else its first gated executor of the usual kind. */
const struct gated_pod *run_first_pod(const struct run *run);

/* Fills in the job's first pod and application, for messages and Events. */
void run_introduce(const struct run *run);

/* The same, with all that is known of that pod. NULL if it is not live, or not known. */
const struct spark_pod *run_introduce_whole(const struct run *run, const struct gated_pod *first);

/* How many of a Workload's places may be filled. */
int32_t run_places(const struct run *run, const struct workload *workload);

/* Changes `pod`'s version, so that another replica's late patch to lift its gate conflicts. */
void run_fence(struct run *run, const struct gated_pod *pod, const struct workload *workload);

/* How many of these executors are live and have been let go. */
int32_t run_count_let_go(struct list executors);

/* life.c. Decides on a run's next writes, by calling the steps that are declared below. */
void run_reconcile(struct run *run);

/* ready.c. A running driver has a while to ask for executors, unless `time_is_up`. */
bool run_is_ready(struct run *run, bool time_is_up);

/* waiting.c */
void run_wait(struct run *run);

/* To the end of a strict line, and back once Kueue could admit it. Each returns whether it wrote.
 */
#define LAST_IN_LINE INT32_MIN
bool run_go_last_if_hopeless(struct run *run, const struct workload *workload);
bool run_restore_priority(struct run *run);

/* places.c. How many places some executors take up. */
int32_t run_places_for(const struct workload *workload, struct list executors);

/* Whether an executor could ever have one of the job's own places. */
bool run_suits_own(const struct run *run, const struct gated_pod *executor);

/* Lets members go. Returns how many places are then in use. */
int32_t run_fill_places(struct run *run, const struct allotment *allotment);

/* batches.c */
void run_ask_for_more(struct run *run);
void run_tend_batch(struct run *run, const struct allotment *batch); /* One that is not evicted. */

/* Gives back a batch's places but for those of its `placed`, and of its members unless evicted. */
struct write *run_shrink_batch(struct run *run, const struct allotment *batch);

/* give_back.c. Whether an admitted job leaves places unused that it could give back. */
struct spare {
    enum idleness {
        NONE_SPARE,
        BLOCKED,
        DRIVER_STARTING,
        NO_EXECUTOR,
        FEW_EXECUTORS,
        SERVER_IDLE
    } idleness;
    millis patience; /* How long that may last. */
    int32_t kept;    /* The places that it keeps afterwards. */
};

struct spare run_find_spare(const struct run *run);
void run_give_back_places(struct run *run, int32_t in_use);

/* The two steps of giving back the job's own places. Each returns its write, or NULL. */
struct write *run_limit_places(struct run *run, int32_t places, const char *why);
struct write *run_return_quota(struct run *run);

/* eviction.c */
void run_evict(struct run *run, struct allotment *allotment);

/* making_way.c. Whether the job is to ask for no quota while its preemptor still waits. */
bool run_makes_way(const struct run *run);

/* Lets a preempted Workload queue again, once run_makes_way no longer holds it out of line. */
void run_rejoin(struct run *run, const struct workload *cached);
