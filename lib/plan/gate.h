/*
 * For a scheduler that places no pod, but keeps pods behind a scheduling gate until their job is
 * admitted. It comes before whichever scheduler then places them, and works through objects of its
 * own kinds, which nothing else can read.
 */
#pragma once

#include "lib/kube/store.h"
#include "lib/plan/notice.h"
#include "lib/spark/pod.h"

/* On each pod that we have gated, and on what stands for it: the name of its job's key. */
#define GATED_JOB_LABEL "spark-gang/gated-job"

/* On a gated driver, in place of a group's note; see submitted.h. */
#define SUBMITTED_NOTE "spark-gang/submitted"

/*
 * On a driver that was let go: how many executors were admitted, less any given back. With no
 * driver, what stands for the job has it once some have been given back.
 */
#define ADMITTED_NOTE "spark-gang/admitted-executors"

enum { OWN_BY_NAME, OWN_BY_JOB };

struct own_reading {
    struct arena *arena;
    const json_t *object;
    struct store_keys *keys; /* Indexed as above. */
    bool is_for_write;       /* It is not for the cache, so it can keep what a write needs. */
    struct spark_pod *(*read_pod)(struct arena *, const json_t *);
};

struct own_kind {
    struct kube_kind kind; /* With no shape, it is the pods that have GATED_JOB_LABEL. */
    const void *(*read)(struct own_reading);

    /* Optional: whose job a record is part of. Without it, a change may concern any job. */
    struct own_place {
        const char *namespace, *job;
    } (*place)(const void *record);
    bool is_quiet; /* It changes often, and the jobs that care look again by themselves. */
};

/* One request. Each is conditional, or does no harm if it comes late or twice. */
struct write {
    const char *action; /* For metrics and logs. */
    const char *method;
    const struct kube_kind *kind;
    const char *namespace, *name;
    bool is_of_status;
    const json_t *body;
    const char *version; /* Of the cached record that it rests on, if that tells writes apart. */
    const char *why;

    bool cache_suffices;         /* It is safe however stale the cache is. */
    bool can_gather;             /* It would cover more pods if it were decided a moment later. */
    bool needs_earlier;          /* It is made only if the decision's earlier writes were. */
    const struct notice *notice; /* For the job's owner, once it is made. May be NULL. */
};

struct job;
struct job_status;
struct line_input;
struct plan_view;
struct scheduler;
struct status;

struct gate_rules {
    const char *option;           /* The flag that turns it on. */
    const char *queue_label;      /* The label with which a pod asks for it. */
    const char *placement_prefix; /* Of the annotations with which a pod says where it belongs. */
    const struct own_kind *const *kinds; /* Ends with NULL. The first shows that it is installed. */
    bool (*takes)(struct job *job);      /* Whether it will gate the incoming pod. */
    void (*hand_back)(struct job *job);  /* Lets go of a job's pods, and removes its objects. */

    /* Optional: fills in its queues and jobs for line.h, in the view's arena. */
    void (*line_up)(struct plan_view *view, struct line_input *input);

    /* Its parts of status/status.h: its queues and their lines, and where one job stands there. */
    void (*describe_queues)(struct status *status, struct plan_view *view,
                            const struct scheduler *scheduler);
    void (*describe_job)(struct status *status, struct job *job, struct job_status *described);
};
