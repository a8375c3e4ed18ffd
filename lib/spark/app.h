/* An application of any launcher, reduced to what scheduling needs. */
#pragma once

#include "lib/base/clock.h"
#include "lib/spark/pod.h"

/* On an application that we have suspended. */
#define SUSPENDED_NOTE "spark-gang/suspended"

enum spark_app_phase {
    APP_STARTING,      /* New or resuming: a driver is about to be submitted. */
    APP_ACTIVE,        /* Submitted, running, or in a state that we do not know. */
    APP_RERUNNING,     /* One run is over, and the next starts once its driver is gone. */
    APP_SUBMIT_FAILED, /* The operator may submit again after a pause, without saying so first. */
    APP_IDLE,          /* Ended, ending, suspended, or waiting to retry a failed run. */
    APP_PHASES,
};

/* What the pods of one role will look like, after Spark and the operator have built them. */
struct spark_app_role {
    struct resources requests; /* The whole pod. Empty if the role cannot be sized. */
    struct spark_marks marks;
    const char *scheduler_name; /* NULL if the application sets none, batchScheduler aside. */
    const char *priority_class;
    const char *placement;         /* JSON text with spark_placement_fields, or NULL for none. */
    const char *parts;             /* See spark_pod_keep_parts. NULL for a plain pod. */
    const struct pod_terms *terms; /* See spark_pod_keep_terms. */
    const char *labels; /* All of them as JSON text, but only if the job may select pods by them. */
};

struct group;

struct spark_app {
    const struct launcher *launcher;
    const char *namespace, *name, *uid, *version;
    time_t created;
    struct pairs labels, annotations; /* Its own, filtered like a pod's. */
    const char *schedule;             /* The name of the schedule that it is a run of, or NULL. */

    const char *batch_scheduler, *queue, *priority_class;
    struct resources resources; /* The reservation, if it gives one itself. */

    struct spark_app_role roles[SPARK_ROLES];
    int32_t initial_executors;
    int32_t min_executors; /* Dynamic allocation's minimum, or 0 without it. */
    bool dynamic, no_executor_pods;
    bool client_mode;                   /* There is no driver pod. */
    const char *feature_steps;          /* The classes that also build its driver, or NULL. */
    const struct group *group_template; /* For Spark's own group. Only `explain` can read it. */
    const char *error;    /* Why Spark would refuse it, naming the field; otherwise NULL. */
    const char *left_out; /* A field that was too large to keep; see keep.h. */

    enum spark_app_phase phase;
    bool suspended;   /* By its spec, whatever the status says yet. */
    bool is_resuming; /* Its spec no longer is, but its status does not say so yet. */
    enum app_hold {
        APP_HOLD_NONE,
        APP_HOLD_OURS,   /* We have suspended it, and are to resume it. */
        APP_HOLD_BARRED, /* Someone else decides whether it is suspended. */
    } hold;
    millis start_limit;          /* How long its operator lets a driver wait, or 0 for ever. */
    const char *state, *attempt; /* As the status spells them. */
};
