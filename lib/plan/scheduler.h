/* What lib/schedulers says about each batch scheduler. A function marked optional may be NULL. */
#pragma once

#include "lib/kube/resource.h"
#include "lib/plan/decision.h"
#include "lib/plan/gate.h"

struct checkup;
struct job;
struct pod_checkup;

/* What only a scheduler's configuration shows. */
struct scheduler_setup {
    bool ignores_hierarchy, never_enqueues, never_evicts;
};

/* For a scheduler that keeps an object for each job. lib/plan/groups.h does the rest. */
struct group_rules {
    struct kube_kind kind;
    struct group *(*read)(struct keeper *keeper, const json_t *object); /* All but owner and key. */
    json_t *(*spell)(struct arena *arena,
                     const struct group *group); /* The fields that we write. */

    bool by_label;               /* Pods name their group in a label, not an annotation. */
    const char *key, *alias;     /* The alias looks like a reference but makes no pod a member. */
    const char *prefix, *suffix; /* Around an application's name, as its operator does it. */

    /* A group holds room for pods to come. Otherwise its size is only checked against free room. */
    bool reserves;

    /* Optional: whether the scheduler itself makes a group of this name, for a pod with none. */
    bool (*is_automatic)(const char *name);

    /* Optional: whether Spark itself will create a group for each run of this application. */
    bool (*spark_makes_group)(const struct spark_app *app);
    const char *template_setting; /* Then, the setting that names the file it starts from. */

    /* Optional: a group of a run is being created or changed by someone else. */
    void (*admit_run_group)(struct job *job, const struct group *group);

    /* Optional: what the job's pods ask of the whole group, added to `kept`. Opaque text. */
    const char *(*pod_settings)(const struct job *job, const char *kept);
};

/* For a scheduler whose groups are in queues that can be read. */
struct queue_rules {
    struct kube_kind kind;
    struct queue *(*read)(struct arena *arena, const json_t *object);
    const char *annotation; /* Names a queue, on a pod or a namespace. */
    const char *default_queue;

    /* Optional: what Spark's own group for this run was given. */
    struct placement (*template)(const struct job *job);
};

struct scheduler {
    const char *title;        /* For people. */
    const char *names_option; /* The flag that lists what pods call it, and that flag's default. */
    const char *default_name;

    const struct group_rules *groups; /* NULL if it has none. */
    const struct queue_rules *queues; /* Likewise. */
    const struct gate_rules *gate;    /* Likewise. With one it has no names, groups or queues. */

    const struct shape *pod_keys; /* The labels and annotations of a pod that it needs kept. */
    const char *own_gate; /* A scheduling gate that it lifts itself, and so makes no job GATED. */
    bool (*is_own_pod)(struct spark_marks); /* Optional: it made the pod, and Spark did not. */

    /* Optional, for one whose queues cannot be read: the queue that a pod asks for, or NULL. */
    const char *(*queue_of)(const struct spark_pod *pod);

    /* Whether an operator has prepared `pod` for it, as the operator's default scheduler. */
    bool (*is_marked)(struct job *job, const struct spark_pod *pod);

    /* These fill in the job's decision: for a new pod, from stored objects, and for `explain`. */
    void (*admit)(struct job *job);
    void (*reconcile)(struct job *job);
    void (*preview)(struct job *job);

    /* Optional: its part of `doctor`. See findings.h. */
    void (*check_setup)(struct checkup *checkup);
    void (*check_driver)(const struct pod_checkup *checkup);
};

/* The group that a pod is a member of, or NULL. */
static inline const char *scheduler_group_of(const struct scheduler *scheduler,
                                             struct spark_marks marks)
{
    const struct group_rules *rules = scheduler->groups;
    return rules ? pairs_get(rules->by_label ? marks.labels : marks.annotations, rules->key) : NULL;
}

static inline bool scheduler_made_group(const struct scheduler *scheduler, const char *name)
{
    return name && scheduler->groups->is_automatic && scheduler->groups->is_automatic(name);
}
