/* Our Workloads: one for each job, and one for each executor beyond the job's. */
#pragma once

#include "lib/plan/line.h"
#include "lib/schedulers/kueue/pods.h"

/* Our notes on a Workload, beside DRIVER_NOTE. */
#define SPEC_NOTE "spark-gang/spec"       /* A digest of the spec that we gave it. */
#define CLOSING_NOTE "spark-gang/closing" /* It lets no more pods go, and will be deleted. */

struct pod_set {
    struct resources requests; /* Each pod's. */
    int32_t count, min_count;  /* As asked for. */
    int32_t admitted, counted; /* The latter leaves out any that we have given back. */
    const char *flavors;       /* Those that it was admitted in, with commas between. */
    const char *updates; /* What admission checks add to its pods, as the "items" of JSON text. */
};

struct workload {
    const char *namespace, *name, *uid, *version;
    const char *job, *driver_uid;
    const char *pod_uid, *pod_name; /* Of the one executor that it is for. NULL for a job's. */
    const char *queue, *digest;
    int32_t priority;
    time_t created;
    struct pod_set *sets[SPARK_ROLES]; /* NULL for a role that it lacks. */

    bool is_inactive, is_refused, has_quota, is_admitted, pods_are_ready, is_finished;
    bool is_closing, is_deleted;            /* One that is being deleted is also closing. */
    const char *eviction_reason, *eviction; /* While it is evicted and still has quota. */
    const char *refusal;                    /* In Kueue's words, while a job's has no quota. */
    const json_t *conditions;               /* Only if it was read for a write. */
};

extern const struct own_kind kueue_workloads;

/* Whether someone else has made a Workload for the application. */
bool workload_is_made_for(const struct job *job, const struct spark_app *app);

/* What Kueue counts for it, or would. */
struct resources workload_total(struct arena *arena, const struct workload *workload);

/* The verdict on a job's Workload, or NULL while `line` has not seen it with this stamp. */
const struct verdict *workload_verdict(const struct line *line, const struct workload *workload);
uint64_t workload_stamp(const struct workload *workload);

/* The same Workload as it is now, if the decision is to be written. NULL if it is gone. */
const struct workload *workload_reread(const struct job *job, const struct workload *workload);

static inline bool workload_lets_pods_go(const struct workload *workload)
{
    return workload && workload->is_admitted && !workload->eviction && !workload->is_closing &&
           !workload->is_finished;
}

/*
 * What an admitted pod set's flavors and admission checks add to its pods, as a pod's `metadata`
 * and `spec`. NULL while one of the flavors is not known.
 */
json_t *workload_additions(const struct job *job, const struct pod_set *set);

/* A digest of what it was admitted with, which tells one admission from the next. */
const char *workload_admission(struct arena *arena, const struct workload *workload);

/* These decide on a write. All but the first depend on the Workload's version. */
struct write *workload_create(struct job *job, json_t *object, const char *why);
struct write *workload_patch(struct job *job, const struct workload *workload, json_t *body,
                             const char *why);
struct write *workload_note(struct job *job, const struct workload *workload, const char *key,
                            const char *value, const char *why);
struct write *workload_delete(struct job *job, const struct workload *workload, const char *why);
struct write *workload_discard(struct job *job, const struct workload *workload,
                               const char *why); /* Of any version. */
void workload_report_ready(struct job *job, const struct workload *workload);
struct write *workload_finish(struct job *job, const struct workload *workload, bool succeeded);
struct write *workload_count_fewer(struct job *job, const struct workload *workload,
                                   int32_t executors);

/* Ends an eviction: gives the quota back, and lets Kueue queue it again. */
struct write *workload_requeue(struct job *job, const struct workload *workload);
