/*
 * The planner: from a job and what the cluster holds to what should change.
 *
 * Admission, the reconciler, `explain` and `doctor` all come here, so they cannot disagree. Nothing
 * in lib/gang does I/O. It asks a view for facts and returns a plan, and the caller decides how
 * fresh the facts are and whether the plan is carried out.
 */
#pragma once

#include "lib/gang/ledger.h"
#include "lib/spark/app.h"

struct gang_settings {
    enum gang_mode reservation;
    bool protect_drivers;
    struct list names[GANG_SCHEDULERS]; /* What pods call each scheduler. We set the first. */
    millis orphan_age;
};

/* A job is found by its Kubeflow application or by its run: exactly one of the two is set. */
struct gang_key {
    const char *namespace, *app, *run;
};

/* Each function answers NULL for what does not exist. */
struct gang_view {
    const struct spark_app *(*app)(struct gang_view *, enum spark_operator, const char *namespace,
                                   const char *name);
    /* The pod that owns `executor`, whatever its labels. */
    const struct spark_pod *(*owner)(struct gang_view *, const struct spark_pod *executor);
    /* The job's best stored pod of that role, as gang_pod_better ranks them. */
    const struct spark_pod *(*member)(struct gang_view *, enum spark_role, struct gang_key);
    const struct gang_group *(*group)(struct gang_view *, enum gang_scheduler,
                                      const char *namespace, const char *name);
    const struct gang_capacity *(*capacity)(struct gang_view *); /* Never NULL. */
    const char *(*namespace_queue)(struct gang_view *, const char *namespace);
    struct list (*turns)(struct gang_view *); /* As gang_ledger_turns gives them. */
};

/* Whether `a` says more about its job than `b`, a pod of the same role. */
bool gang_pod_better(const struct spark_pod *a, const struct spark_pod *b);

struct gang_context {
    struct arena *arena; /* Owns the plan. */
    const struct gang_settings *settings;
    struct gang_view *view;
    time_t now;
};

enum gang_action { GANG_KEEP, GANG_CREATE, GANG_UPDATE, GANG_DELETE };

/* Conditional on `stored` being current. A delete also needs proof that no live pod names it. */
struct gang_write {
    enum gang_action action;
    enum gang_scheduler scheduler;
    const char *namespace, *name;
    const struct gang_group *stored;
    const json_t *body; /* The group, a merge patch, or delete options, preconditions included. */
    bool holding;
    bool releases; /* It takes the reservation from a group whose job is over. */
    bool routine;  /* Nothing was wrong, or a notice already says what it does. */
    const char *why;
};

/* Something the job's owner should know: an admission warning, an Event or a line of `explain`. */
struct gang_notice {
    const char *reason, *message;
    bool advice;      /* Nothing is wrong, but it could be better. */
    int64_t instance; /* Tells apart the notices of one reason that a run can get. */
};

struct gang_plan {
    json_t *changes; /* A merge patch for the object under admission, or NULL. */
    const char *denial;
    const char *scheduler, *group; /* The names that were chosen, if any. */
    struct gang_write write;
    struct gang_write otherwise; /* Instead of a delete, if some pod does name the group. */
    struct list notices;
    time_t again_at; /* When time alone will change the plan, or 0. */

    /* The pod is an executor of a job that we have already changed, and it may hang without us. */
    bool job_needs_us;

    /* The job, as far as it is stored. */
    const struct spark_app *app;
    const struct spark_pod *pod;
};

/* `json` is the object that `pod` was read from. */
struct gang_plan gang_admit_pod(const struct gang_context *context, const struct spark_pod *pod,
                                const json_t *json);

/* Corrects the group that the operator is creating. Any other group is left as it is. */
struct gang_plan gang_admit_group(const struct gang_context *context,
                                  const struct gang_group *group);

/* Looks only at stored objects. A key stands for one group of each scheduler. */
struct gang_plan gang_reconcile(const struct gang_context *context, enum gang_scheduler scheduler,
                                struct gang_key key);

/*
 * These two let a job finish without us. The first creates the group that the stored `pod` named
 * before we changed it. The second takes from a group of ours what could hold the job back.
 */
struct gang_plan gang_restore_group(const struct gang_context *context,
                                    enum gang_scheduler scheduler, const struct spark_pod *pod);
struct gang_plan gang_release_group(const struct gang_context *context,
                                    const struct gang_group *listed);

/* The key whose plan decides about `group`. Both names are NULL if it is not a Spark job's. */
struct gang_key gang_group_key(struct arena *arena, const struct gang_group *group);

/* The group that a stored pod is a member of, or NULL. */
const char *gang_group_named(enum gang_scheduler scheduler, struct spark_marks marks);

/* What an application would get if it were submitted now. */
struct gang_preview {
    struct gang_plan plan; /* Its scheduler, group, denial and notices. */
    const char *queue, *queue_source;
    const json_t *pod_group;   /* NULL where the group is the user's or Spark's. */
    const json_t *task_groups; /* YuniKorn's. */
    enum gang_mode mode;
    struct resources reserved;
    int32_t executors; /* How many of them `reserved` covers; -1 if the application dictates it. */
};

struct gang_preview gang_preview(const struct gang_context *context, const struct spark_app *app);

/* With these a job that has no application says what its executors will be. */
#define GANG_EXECUTORS_HINT "spark-gang/executors"
#define GANG_CPU_HINT "spark-gang/executor-cpu"
#define GANG_MEMORY_HINT "spark-gang/executor-memory"
