/* The kinds of object that the planner reads: how each is asked for, read and indexed. */
#pragma once

#include "lib/kube/store.h"
#include "lib/plan/planner.h"

enum record_type {
    RECORD_GROUP,         /* struct group; a kind for each scheduler that has them */
    RECORD_QUEUE,         /* struct queue; likewise */
    RECORD_APP,           /* struct spark_app; a kind for each launcher */
    RECORD_SCHEDULE,      /* struct spark_app; a kind for each launcher that has schedules */
    RECORD_DRIVER,        /* struct spark_pod; also any other pod that is put there by hand */
    RECORD_EXECUTOR,      /* struct spark_pod; one for each run, never one for each executor */
    RECORD_QUOTA,         /* struct quota */
    RECORD_LIMIT_RANGE,   /* struct limit_range */
    RECORD_MOUNT_FAILURE, /* struct mount_failure, from an Event */
    RECORD_NODE,          /* struct node */
    RECORD_NAMESPACE,     /* struct spark_marks */
    RECORD_PRIORITY,      /* int32_t, the value of a PriorityClass */
    RECORD_AUTOSCALER,    /* cluster-autoscaler's status, of which it only matters that it exists */
    RECORD_OWN,           /* One of a scheduler's own kinds, which is its `source` */
    RECORD_TYPES,
};

/* An executor's BY_NAME is its run, since one stands for all. Only pods have the other two. */
enum { BY_NAME, BY_RUN, BY_APP };
enum { BY_HOLDING = 1 }; /* A holding group has HOLDING_LABEL there. */

/* The executors of each group, or else of each job, are also counted. */
enum { EXECUTOR_UNBOUND, EXECUTOR_BOUND };
uint64_t kinds_census_set(const char *namespace, const char *group);
uint64_t kinds_census_set_of(const struct spark_pod *pod); /* That of its job. */
void kinds_count_executor(const struct spark_pod *pod, struct store_keys *keys);

enum { MAX_KINDS = 28 };

struct kind {
    struct store_kind store; /* First, so that a store's callbacks can find the rest. */
    enum record_type type;
    const void *source; /* The scheduler or launcher that it belongs to, or NULL. */
    const struct kube_kind *kube;
    const struct scheduler *gatekeeper; /* Whose own kind it is, or NULL. */
    size_t index;                       /* In kinds_all(). */
};

/* Of struct kind. Groups come before pods and applications. */
struct list kinds_all(void);

/* Both answer NULL if there is no such kind. For any pod, the second gives that of drivers. */
const struct kind *kinds_find(enum record_type type, const void *source);
const struct kind *kinds_named(const char *api_version, const char *name);

const struct kind *kinds_of_pods(enum spark_role role);

/* Such a kind only improves decisions, so nothing waits for the right to read it. */
static inline bool kinds_is_optional(const struct kind *kind)
{
    return kind->type == RECORD_QUOTA || kind->type == RECORD_PRIORITY ||
           kind->type == RECORD_AUTOSCALER || kind->type == RECORD_LIMIT_RANGE ||
           kind->type == RECORD_MOUNT_FAILURE;
}

/* Whether each of its records is part of one gated job. */
static inline bool kinds_is_of_gated_jobs(const struct kind *kind)
{
    return kind->type == RECORD_OWN && ((const struct own_kind *)kind->source)->place;
}

/* Reads an object of a scheduler's own kind, keeping what a write needs. */
const void *kinds_read_for_write(const struct kind *kind, struct arena *arena,
                                 const json_t *object);

/* The label selector for an application's pods, which is also their key BY_APP. */
const char *kinds_app_selector(struct arena *arena, const struct launcher *launcher,
                               const char *name);

/* The job's best pod in a store of pods, or NULL. */
const struct spark_pod *kinds_get_pod(struct store *store, struct arena *arena, struct job_key key);
