/* The pods that we have gated for Kueue. All are cached, so their record is a small one. */
#pragma once

#include "lib/plan/job.h"

#define KUEUE_GATE "spark-gang/kueue"

/* On an executor: its driver's UID, if that driver is gated too. */
#define DRIVER_NOTE "spark-gang/gated-driver"

/* On an executor that was let go: what counts it. */
#define PLACE_NOTE "spark-gang/counted-in"

/*
 * The state of its Workload that a pod was last checked against: the workload_admission under which
 * a driver was let go, or the version at which run_fence held a pod back.
 */
#define ADMISSION_NOTE "spark-gang/admission"

enum pod_place {
    PLACE_NONE,
    PLACE_RESERVED,  /* The job's Workload. */
    PLACE_OWN,       /* A Workload of its own, until the job's has room. */
    PLACE_OWN_FIXED, /* The same for good, since it runs in another flavor or resource profile. */
};

struct gated_pod {
    const char *namespace, *name, *uid, *version;
    const char *job;        /* Its GATED_JOB_LABEL. */
    const char *driver_uid; /* A driver's own. NULL in client mode. */
    struct resources requests;
    time_t gone_by;
    int32_t places; /* Its ADMITTED_NOTE, or INT32_MAX. */
    enum pod_place place;
    bool is_driver, is_gated, default_profile, started, finished, succeeded;

    /* Of a driver: its application, if it has one. */
    const struct launcher *launcher;
    const char *app;
    const char *admission; /* Of a driver: its ADMISSION_NOTE. */

    /* Only while it is gated. */
    const struct spark_pod *whole;
    const char *placement; /* See spark_pod_placement. */
    struct list other_gates;
    const char *left_out; /* A field that was too large to keep; see keep.h. */
};

extern const struct own_kind kueue_pods;

/* What an admitted pod set adds to its pods, as a pod's `metadata` and `spec`; see workload.h. */
bool pods_can_take(struct arena *arena, const struct gated_pod *pod, const json_t *additions);

/* These decide on a write. Those that depend on the pod's version say so. */
struct write *pods_let_go(struct job *job, const struct gated_pod *pod, enum pod_place place,
                          const json_t *additions, const char *why); /* Depends on it. */
struct write *pods_note(struct job *job, const struct gated_pod *pod, const char *key,
                        const char *value, const char *why); /* Depends on it. */
struct write *pods_delete(struct job *job, const struct gated_pod *pod, const char *why);

static inline bool pods_is_live(const struct gated_pod *pod)
{
    return pod && !pod->finished && !pod->gone_by;
}

/* Whether it still uses its room. One that is long overdue is on a node that no longer answers. */
bool pods_takes_room(struct job *job, const struct gated_pod *pod);

/* Whether `a` was last changed before `b`. */
bool pods_changed_before(const struct gated_pod *a, const struct gated_pod *b);
