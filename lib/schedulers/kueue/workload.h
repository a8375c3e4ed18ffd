/* Our Workloads: one for each job, and one for each batch of executors that it has no place for. */
#pragma once

#include "lib/plan/line.h"
#include "lib/schedulers/kueue/pods.h"

/* In one batch. Its record has a number for each. */
enum { MOST_MEMBERS = 200 };

/* The reason with which we end an eviction that leaves a Workload admitted. */
#define GAVE_BACK "ExecutorsGivenBack"

struct pod_set {
    struct resources requests; /* Each pod's, by its template. */
    struct resources place;    /* That, with whatever Kueue added as it counted them. */
    int32_t count, min_count;  /* As asked for. */
    int32_t admitted, counted; /* The latter leaves out any that we have given back. */
    const char *flavors;       /* Those that it was admitted in, with commas between. */
    const char *updates; /* What admission checks add to its pods, as the "items" of JSON text. */
    uint64_t where;      /* This and `claims` are as in struct pod_template. */
    size_t claims;
    bool has_topology; /* Kueue has assigned its nodes. */
};

struct workload {
    const char *namespace, *name, *uid, *version;
    const char *job; /* NULL for someone else's. */
    const char *driver_uid;
    const char *queue, *cluster_queue; /* The latter once it has quota. */
    const char *digest;                /* NULL for a batch. */
    int32_t priority;
    int32_t places; /* Its ADMITTED_NOTE, or INT32_MAX. */
    time_t created;
    struct pod_set *sets[SPARK_ROLES]; /* NULL for a role that it lacks. */

    /* Of a batch: the revisions of the executors that it was made for. */
    const uint64_t *members;
    size_t member_count;

    bool is_inactive, is_held, has_quota, is_admitted, pods_are_ready, is_finished, is_deleted;

    /* In Kueue's words: why it has no quota, or which check it waits for. See refusal.h. */
    const char *refusal;
    bool is_inadmissible;

    /* While it is evicted and still has quota. */
    const char *eviction_reason, *eviction;
    time_t evicted_at;

    bool was_preempted;  /* Its last eviction was a preemption, or we ended it with GAVE_BACK. */
    bool is_out_of_line; /* We gave its quota back, and have not yet let it queue again. */

    /* As JSON text, while its pods are yet to be reported ready. */
    const char *conditions;
    const json_t *status; /* Only if it was read for a write. */
};

extern const struct own_kind kueue_workloads;

static inline bool workload_is_batch(const struct workload *workload)
{
    return !workload->digest;
}

/* Whether someone else has made a Workload for the application. */
bool workload_is_made_for(const struct job *job, const struct spark_app *app);

/* What Kueue counts for it, or would. */
struct resources workload_total(struct arena *arena, const struct workload *workload);

/* How many executors Kueue counts for it. It may be NULL. */
int32_t workload_executors(const struct workload *workload);

/* The verdict on a job's Workload, or NULL while `line` has not seen it with this stamp. */
const struct verdict *workload_verdict(const struct line *line, const struct workload *workload);
uint64_t workload_stamp(const struct workload *workload);

/* The job's Workload of that name as it is now, if the decision is to be written. May be NULL. */
const struct workload *workload_read(const struct job *job, const char *name);

static inline bool workload_lets_pods_go(const struct workload *workload)
{
    return workload && workload->is_admitted && !workload->eviction && !workload->is_deleted &&
           !workload->is_finished;
}

/* A digest of what it was admitted with, which tells one admission from the next. */
const char *workload_admission(struct arena *arena, const struct workload *workload);
