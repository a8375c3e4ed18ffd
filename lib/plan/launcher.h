/* What lib/launchers says about each way of starting a Spark job. */
#pragma once

#include "lib/kube/resource.h"
#include "lib/plan/group.h"
#include "lib/spark/app.h"
#include "lib/spark/submission.h"

struct launcher {
    /* Its applications. A launcher that stores none has only `kind.kind`, to be called by. */
    struct kube_kind kind;
    /* A kind that makes applications from its spec.template, if any, and its label on them. */
    const struct kube_kind *schedules;
    const char *schedule_label;

    const char *app_label;     /* On a job's pods: the name of their application. */
    const char *attempt_label; /* And which attempt they are of, if the status also says so. */

    /* The states of its status that mean each phase, with spaces between. Any other is active. */
    const char *states[APP_PHASES];
    /* The same for those that spec.suspend leads to. NULL if the operator has no such field. */
    const char *suspended_states;

    /*
     * An application can ask for a batch scheduler itself, and its runs then share one group that
     * it owns. Otherwise only pods ask, and each run has a group of its own.
     */
    bool chooses_scheduler;
    const char *group_suffix; /* Ends that group's name, if not as the scheduler's rules say. */

    /* If its driver is a server, which never ends and has no application id: its role label. */
    const char *server_role;

    /* For messages: the fields that hold these, and what decides when nothing sets a count. */
    const char *scheduler_field, *queue_field, *resources_field, *default_executors;
    const char *start_limit_field;

    /* Fills in what Spark will be given. It may borrow from `object`. */
    void (*read_submission)(struct spark_submission *submission, const json_t *object,
                            struct spark_section spec);

    /* Optional: fills in the state, and what is asked of a scheduler. Copies what it keeps. */
    void (*read_app)(struct keeper *keeper, struct spark_app *app, const json_t *object,
                     const struct spark_submission *submission);
};

/* Whether the job with this key is a server. */
static inline bool launcher_serves(struct job_key key)
{
    return key.scope == SCOPE_APPLICATION && key.launcher->server_role;
}
