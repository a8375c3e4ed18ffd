/*
 * What the planner has decided about a job. Admission, the reconciler and the commands each render
 * it in their own way, and so cannot disagree.
 */
#pragma once

#include "lib/plan/capacity.h"
#include "lib/plan/group.h"
#include "lib/plan/notice.h"
#include "lib/spark/app.h"

/* Where a job stands. state.c works it out, and groups.c has the table of what each calls for. */
enum job_state {
    JOB_UNCLAIMED,    /* There is a group, but nothing stored shows a job for it yet. */
    JOB_SUBMITTING,   /* Its application, or a driver outside the group, will create a pod. */
    JOB_GATED,        /* Its first pod is stored, behind someone's scheduling gate. */
    JOB_WAITING,      /* Its first pod is stored, and none is bound. */
    JOB_RUNNING,      /* A pod is bound. */
    JOB_BETWEEN_RUNS, /* A run is over, and its application is about to start the next. */
    JOB_DRAINING,     /* It has ended, but some of its pods are still in the group. */
    JOB_ENDED,        /* It has ended, its pods are in another group, or no pod came. */
};

/* A queue and a priority class. Both are NULL under a scheduler that has no queues. */
struct placement {
    const char *queue, *priority_class;
    const char *source; /* Where the queue was asked for. NULL if nowhere. */
    bool unverified;    /* Only the pod under admission says so. */
};

enum action {
    ACTION_NONE,
    ACTION_CREATE,
    ACTION_UPDATE,
    ACTION_EMPTY,  /* An update that takes the reservation from a job that is over. */
    ACTION_DELETE, /* Needs proof that no live pod names the group. If one does, it is emptied. */
};

struct decision {
    /* The job, as far as it is stored. */
    const struct spark_app *app;
    const struct spark_pod *pod; /* Its driver, else an executor. */
    const struct spark_pod *executor;
    enum job_state state;
    time_t again_at; /* When time alone will change the decision, or 0. */

    const struct scheduler *scheduler; /* NULL if the job asks for none, and is left alone. */
    const char *scheduler_name, *group_name;
    struct placement placement;

    /* The write to make. It is conditional on `stored` being current. */
    enum action action;
    const struct group *stored, *wanted;
    struct differences {
        bool queue, min_member, size;
    } differs;
    const char *why;
    bool routine; /* The write needs no Event: it is expected, or a notice covers it. */

    /* The scheduler whose gate it is behind, its queue there, and the writes to make for it. */
    const struct scheduler *gatekeeper;
    const char *gate_queue;
    struct list writes; /* Of struct write, in order. */

    const struct notice *denial;
    struct list notices;

    /* At admission: a merge patch for the object, or NULL. Only its scheduler can read it. */
    json_t *patch;
    /* The stored group may be wrong for the pod, which could start in it unless the write is made.
     */
    bool group_is_unsafe;
    bool needed_to_finish; /* The pod's job is one that we changed, and may hang without this. */
    const char *unwritten_note; /* In audit mode: what is to be kept of spark-submit's settings. */

    /* For `explain`: what would be written, in the scheduler's words. */
    const char *written_name;
    const json_t *written;
    const char *gate_written_name;
    const json_t *gate_written;
    struct list written_lines; /* Of struct pair. */
};
