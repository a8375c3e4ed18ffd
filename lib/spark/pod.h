/* What we need to know of a pod, and how much a scheduler counts for it. */
#pragma once

#include "lib/base/json.h"
#include "lib/base/pick.h"
#include "lib/base/resources.h"

#include <time.h>

enum spark_role { SPARK_DRIVER, SPARK_EXECUTOR, SPARK_NO_ROLE };
enum { SPARK_ROLES = 2 };

/* "driver" or "executor", as in labels and in Spark's settings. */
const char *spark_role_name(enum spark_role role);

enum spark_operator { SPARK_KUBEFLOW, SPARK_APACHE };

#define SPARK_ROLE_LABEL "spark-role"
#define SPARK_RUN_LABEL "spark-app-selector"
#define SPARK_KUBEFLOW_LABEL "sparkoperator.k8s.io/app-name"
#define SPARK_APACHE_LABEL "spark.operator/spark-app-name"

/* The labels and annotations that concern scheduling. The rest are not kept. */
struct spark_marks {
    struct pairs labels, annotations;
};

/* `metadata` is an object with "labels" and "annotations". */
struct spark_marks spark_marks_read(struct arena *arena, const json_t *metadata);

/*
 * What the scheduler counts for a pod spec: containers and native sidecars, or the peak during
 * initialisation if that is higher; pod-level requests; overhead. A limit without a request counts
 * as the request, as it will once the API server has stored the pod.
 */
struct resources spark_pod_requests(struct arena *arena, const json_t *spec);

/* The fields of a pod spec that say where it may run. Ends with NULL. */
extern const char *const spark_placement_fields[];

struct spark_pod {
    const char *namespace, *name, *uid; /* A pod has no UID at admission. */
    enum spark_role role;
    const char *run; /* Spark's application id. */

    const char *app; /* The SparkApplication that launched it, if any. */
    enum spark_operator launcher;
    const char *submission;

    const char *owner, *owner_uid; /* The Pod that owns it: an executor's driver. */
    const char *scheduler_name, *priority_class;
    const char *gate; /* A scheduling gate that keeps it from its scheduler. */
    struct spark_marks marks;
    struct resources requests;
    const char *rejection; /* Why YuniKorn failed it, if it rejected the whole job. */

    time_t created;
    time_t gone_by;       /* The end of its grace period if it is terminating, otherwise 0. */
    bool default_profile; /* Not an executor of a custom resource profile. */
    bool resized;         /* In place, so its requests say nothing about its fellows'. */
    bool bound, unschedulable;
    bool finished, terminating;
};

static inline bool spark_pod_is_live(const struct spark_pod *pod)
{
    return pod && !pod->finished && !pod->terminating;
}

/* The fields that spark_pod_read looks at, and every label, since an affinity may select any. */
extern const struct shape spark_pod_shape[];

/* Copies what it keeps. YuniKorn's placeholders get SPARK_NO_ROLE, whatever their labels. */
struct spark_pod *spark_pod_read(struct arena *arena, const json_t *pod);
