/* The pods that we have gated for Kueue. All are cached, so their record is a small one. */
#pragma once

#include "lib/plan/job.h"
#include "lib/schedulers/kueue/marks.h"

/* What a pod set is made from, and what a pod is checked against one by. */
struct pod_template {
    struct spark_app_role role;
    uint64_t where; /* See pods_hash_where. */
    size_t claims;  /* See pods_count_claims. */
};

struct gated_pod {
    const char *namespace, *name, *uid, *version;
    uint64_t revision;      /* `version` as a number, which grows with every change to any pod. */
    const char *job;        /* Its GATED_JOB_LABEL. */
    const char *driver_uid; /* A driver's own. NULL in client mode. */
    const char *counted_in; /* The Workload that let it go. NULL stands for its job's. */
    struct resources requests;
    time_t created, gone_by;
    bool is_driver, is_gated, default_profile, resized, started, finished, succeeded;

    /* If Kueue assigns its nodes: its node selector as JSON text, and its node. */
    const char *domain, *node;

    /* Of a driver. */
    const struct launcher *launcher;
    const char *app;
    const char *admission; /* Its ADMISSION_NOTE. */
    int32_t places;        /* Its ADMITTED_NOTE, or INT32_MAX. */
    time_t started_at;
    bool exited;

    /* Only while it is gated, or if it was read for a write. */
    const struct spark_pod *whole;
    const struct pod_template *template;
    struct list other_gates; /* Neither ours nor TOPOLOGY_GATE. */
    bool has_topology_gate;
    const char *left_out; /* A field that was too large to keep; see keep.h. */
};

extern const struct own_kind kueue_pods;

/* The same pod as it is now, if the decision is to be written. NULL if it is gone. */
const struct gated_pod *pods_reread(const struct job *job, const struct gated_pod *pod);

/* The resource claims that are made for each pod of this spec. */
size_t pods_count_claims(const json_t *spec);

/* Equal for two pod specs that ask for the same nodes. `level` is a required topology, or NULL. */
uint64_t pods_hash_where(const json_t *spec, const char *level);

/* Whether two pods that have their templates can be in one pod set. */
bool pods_are_alike(const struct gated_pod *a, const struct gated_pod *b);

/*
 * These decide on a write. The first two depend on the pod's version. `additions` are a pod's
 * `metadata` and `spec`; with none, both gates go and nothing is added.
 */
struct write *pods_let_go(struct job *job, const struct gated_pod *pod, const json_t *additions,
                          const char *why);
struct write *pods_note(struct job *job, const struct gated_pod *pod, const char *key,
                        const char *value, const char *why);
struct write *pods_delete(struct job *job, const struct gated_pod *pod, const char *why);

static inline bool pods_is_live(const struct gated_pod *pod)
{
    return pod && !pod->finished && !pod->gone_by;
}

/* Whether it still uses its room. One that is long overdue is on a node that no longer answers. */
bool pods_takes_room(struct job *job, const struct gated_pod *pod);
