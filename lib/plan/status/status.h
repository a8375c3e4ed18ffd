/*
 * Where every job and queue stands, and why a job waits. `jobs`, `queues`, `doctor`, the Waiting
 * Event and the queues' metrics all render this, and so cannot disagree.
 *
 *     struct status *status = status_open(view, &input);      once, for what jobs share
 *     struct job_status *job = status_of_job(status, view, app, pod);
 *
 * Each job may have a view and an arena of its own. No reason names another job, so a reason may
 * be shown to a tenant.
 */
#pragma once

#include "lib/plan/contenders.h"
#include "lib/plan/job.h"

/* How long a job may wait for no visible reason before that counts as a fault. */
#define STATUS_PATIENCE MINUTE

/* A node that was called for, or an image that is being pulled, has arrived by then. */
#define STATUS_LONG_PATIENCE (10 * MINUTE)

/* Of the Event that gives a diagnosis to a job's owner. */
#define WAITING_REASON "Waiting"

struct status_input {
    struct list groups; /* A struct group_pods for each. */
    const struct line
        *lines[MAX_SCHEDULERS]; /* In the order of the settings' schedulers, as is `setups`. */

    /* Live pods: executors, bound drivers, and those that a scheduler makes for a job. */
    struct list pods;
    bool has_every_executor;  /* Otherwise there is one sample of each run. */
    bool has_every_namespace; /* Of pods. */
    bool knows_groups;        /* Those of the jobs' own namespaces. */
    bool lacks_groups;        /* Those of other namespaces, so no queue's sums are known. */
    bool lists_jobs;          /* Queues are to list their jobs, which must then outlive them. */

    struct scheduler_setup setups[MAX_SCHEDULERS];
};

enum status_state {
    STATUS_RUNNING,
    STATUS_PARTIAL,    /* It has executors, but fewer than it wants. */
    STATUS_STARTING,   /* Its pods have their nodes, or its driver has yet to create executors. */
    STATUS_SUBMITTING, /* It has no pod yet. */
    STATUS_WAITING,
    STATUS_STUCK, /* Waiting will not help. */
    STATUS_SUSPENDED,
    STATUS_ENDED,
};

const char *status_state_name(enum status_state state);

#define NO_SCHEDULER                                                                               \
    "no-scheduler" /* The code of a pod on which its scheduler has noted nothing. */

struct diagnosis {
    const char *code; /* "queue-full". docs/jobs.md lists them. NULL for a job that runs whole. */
    bool is_fault;
    const char *reason, *fix; /* `fix` may be NULL. */

    bool is_unseen; /* Nothing else would show it, so `doctor` reports it at once. */
    bool is_vague;  /* Whoever can see more of the cluster may know better. */
    const struct queue_status *queue; /* The one whose room it lacks, or NULL. */
    const char *borrower;             /* A queue that could be made to give way, or NULL. */
};

struct job_status {
    const char *kind, *namespace, *name;
    const struct spark_app *app;
    const struct spark_pod *pod; /* Its driver, else an executor. May be NULL. */
    time_t created;

    const struct scheduler *scheduler, *gatekeeper; /* Either may be NULL. */
    const char *scheduler_name;
    const struct group *group;
    const char *queue;
    struct queue_status *counted_in; /* The queue in which it waits, or else runs. */

    struct resources driver_size, executor_size, uses, reserves;
    int32_t running, wanted; /* Executors. */
    bool wanted_is_unknown;
    bool holds_room;
    int32_t place; /* In its queue's line, from 1. 0 if it is not in line. */

    enum status_state state;
    struct diagnosis diagnosis;
    const struct spark_pod *pending; /* The pod that the diagnosis is about, or NULL. */
    time_t waiting_since;            /* 0 once it has a running driver and an executor. */
};

struct queue_status {
    const struct scheduler *scheduler;
    const char *name;
    struct queue_status *parent;
    bool has_children;
    const char *problem; /* "does not exist" */

    /* With those of its children. `reserved` is the whole of the reservations, used or not. */
    struct resources used, reserved, share, limit;
    bool has_sums; /* Otherwise only pods tell of it. */

    /* Without those of its children, and only of the jobs that have been asked about. */
    int32_t waiting_count, stuck_count;
    time_t waiting_since; /* Of the one that has waited longest. */
    struct list holding, waiting;
};

/* One scheduler's line, which may be NULL, and what else is known of those who hold room in it. */
struct status_ledger {
    const struct line *line;
    struct capacity capacity;
    struct status_holders {
        bool one_has_executor; /* Or is not Spark's, so it is part of no deadlock. */
        bool one_never_gives_way;
        struct resources left_over; /* What the groups of ended jobs hold. */
    } * holders;                    /* One for each account. */
    struct scheduler_setup setup;
};

struct status {
    struct arena *arena;
    const struct settings *settings;
    const struct status_input *input;
    struct status_ledger ledgers[MAX_SCHEDULERS];
    struct list queues;

    /* Indexes. Numbers are places in `queues`, and in `pod_lists`. */
    json_t *queue_index, *pod_index;
    struct list pod_lists;
    json_t *namespaces_with_executors, *queues_with_drivers;

    /* The line at the quotas of the namespace that was last asked about. */
    struct plan_view *view;
    const char *quota_namespace;
    const struct line *quota_line;
};

/* It lives in the view's arena, and borrows the view and `input`. */
struct status *status_open(struct plan_view *view, const struct status_input *input);

/* The job of `app`, or else of `pod`. It lives in this view's arena, and is added to its queue. */
struct job_status *status_of_job(struct status *status, struct plan_view *view,
                                 const struct spark_app *app, const struct spark_pod *pod);

/* What follows is for the files of this folder, and for gatekeepers. */

/* Finds a queue, or adds it. */
struct queue_status *status_queue(struct status *status, const struct scheduler *scheduler,
                                  const char *name);

const struct status_ledger *status_ledger(const struct status *status,
                                          const struct scheduler *scheduler);

/* The live executors of a run, or the pods that a scheduler has made for the pod with that UID. */
struct list status_pods(const struct status *status, const char *namespace, const char *key);

/* Sets the job's diagnosis. The format is its reason. Returns true, for a caller to return. */
bool status_explain(struct arena *arena, struct job_status *job, struct diagnosis diagnosis,
                    const char *format, ...) PRINTF(4, 5);
