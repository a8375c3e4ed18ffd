/* What we need to know of a pod, and how much a scheduler counts for it. */
#pragma once

#include "lib/base/keep.h"
#include "lib/base/pick.h"

#include <time.h>

enum spark_role { SPARK_DRIVER, SPARK_EXECUTOR, SPARK_ROLES, SPARK_NO_ROLE = SPARK_ROLES };

/* "driver" or "executor", as in labels and in Spark's settings. */
const char *spark_role_name(enum spark_role role);

struct launcher;

#define SPARK_ROLE_LABEL "spark-role"
#define SPARK_RUN_LABEL "spark-app-selector"
#define DEFAULT_SCHEDULER "default-scheduler"

/* The labels and annotations that concern scheduling. The rest are not kept. */
struct spark_marks {
    struct pairs labels, annotations;
};

/*
 * What the scheduler counts for a pod spec: containers and native sidecars, or the peak during
 * initialisation if that is higher; pod-level requests; overhead. A limit without a request counts
 * as the request, as it will once the API server has stored the pod.
 */
struct resources spark_pod_requests(struct arena *arena, const json_t *spec);

/* What a ResourceQuota looks at in a pod, beside its requests and its priority class. */
struct pod_terms {
    struct resources limits; /* Summed as requests are. Only of cpu, memory and storage. */
    bool has_deadline;       /* activeDeadlineSeconds */
    bool spans_namespaces;   /* It has an affinity to pods of other namespaces. */
};

struct pod_terms spark_pod_terms(struct arena *arena, const json_t *spec);

/* NULL for the usual ones, by which a pod is limited to the memory that it requests. */
const struct pod_terms *spark_pod_keep_terms(struct arena *arena, const json_t *spec,
                                             struct resources requests);

/* The fields of a pod spec that say where it may run. Ends with NULL. */
extern const char *const spark_placement_fields[];

/* Those of them that `spec` sets, as JSON text. NULL if it sets none. */
const char *spark_pod_placement(struct arena *arena, const json_t *spec);
const char *spark_pod_keep_placement(struct keeper *keeper, const json_t *spec);

/*
 * The parts that a pod's size is made of, as the JSON text of a pod spec: its containers with their
 * resources, its overhead and its claims. NULL if there is no room, and the sum then has to do.
 */
const char *spark_pod_keep_parts(struct keeper keeper, const json_t *spec);

/* Whether it has just one container, so that its requests say all that its parts would. */
bool spark_pod_is_plain(const json_t *spec);

struct spark_pod {
    const char *namespace, *name, *uid; /* A pod has no UID at admission. */
    enum spark_role role;
    const char *run; /* Spark's application id. A server's driver has none. */

    /* The application that launched it, if any, which of its attempts, and its schedule. */
    const struct launcher *launcher;
    const char *app, *attempt, *schedule;

    const char *owner, *owner_uid; /* The Pod that owns it: an executor's driver. */
    const char *scheduler_name, *priority_class;
    int32_t priority; /* The value of that class. */
    const char *gate; /* A scheduling gate that keeps it from its scheduler. */
    struct spark_marks marks;
    struct resources requests;
    const struct pod_terms *terms; /* See spark_pod_keep_terms. Not read of a new executor. */
    const char *left_out;          /* A field that was too large to keep; see keep.h. */
    const char *failure_reason, *failure_message; /* Kept only if it was never bound. */

    /* Kept until it has started: where it may run, and what its scheduler or kubelet last said. May
     * be NULL. */
    const struct pod_wait {
        const char *placement; /* Its selector and own tolerations; see spark_pod_placement. */
        const char *reason, *message;
        time_t bound_at;
    } * wait;

    /* The ConfigMaps in which spark-submit stores a driver's settings. Kept until it starts. */
    const char *properties_map, *template_map;

    time_t created, started_at;
    time_t gone_by;       /* The end of its grace period if it is terminating, otherwise 0. */
    bool default_profile; /* Not an executor of a custom resource profile. */
    bool opens_run;       /* A driver, or executor number 1. */
    bool resized;         /* In place, so its requests say nothing about its fellows'. */
    bool spark_3;         /* Built by a release before 4.0. */
    bool bound, unschedulable;
    bool started, finished;
    bool exited; /* A driver's Spark container has, though a sidecar keeps the pod running. */
};

static inline bool spark_pod_is_live(const struct spark_pod *pod)
{
    return pod && !pod->finished && !pod->gone_by;
}

/* Whether Spark runs in it, or is yet to. */
static inline bool spark_pod_drives(const struct spark_pod *pod)
{
    return spark_pod_is_live(pod) && !pod->exited;
}

/* Whether its kubelet has given a reason other than that it is still being set up. */
bool spark_pod_cannot_start(const struct spark_pod *pod);

/* Whether `a` says more about its job than `b`, a pod of the same role. */
bool spark_pod_better(const struct spark_pod *a, const struct spark_pod *b);
