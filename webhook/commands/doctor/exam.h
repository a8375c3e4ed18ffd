/*
 * What the checks share. They run in this order, each in its own file:
 *
 *     registration.c  the webhook's registration and its CA
 *     scheduler.c     reads Volcano's configuration, for the rest
 *     hierarchy.c     the tree of queues
 *     reclaim.c       whether reclaim can work
 *     groups.c        each group against the plan for its job
 *     pods.c          each pod against what admission would have done to it
 *     enqueue.c       why a group is still Pending
 *
 * A check that lacks a fact says nothing rather than guess, and a fix never evicts a pod or takes
 * its group away.
 */
#pragma once

#include "webhook/cluster/view.h"
#include "webhook/commands/doctor/findings.h"
#include "webhook/commands/doctor/scheduler.h"
#include "webhook/commands/doctor/survey.h"

struct exam {
    struct arena *arena;
    struct gang_settings settings;
    struct survey survey;
    struct findings findings;
    const struct gang_capacity *capacity;
    struct volcano_scheduler volcano;

    enum { WEBHOOK_UNKNOWN, WEBHOOK_ABSENT, WEBHOOK_REGISTERED } webhook;
    time_t registered_at;

    json_t
        *recounts[GANG_GROUP_KINDS]; /* The groups' names from a second list, if one was needed. */
};

void check_registration(struct exam *exam);
void check_hierarchy(struct exam *exam);
void check_reclaim(struct exam *exam);
void check_groups(struct exam *exam);
void check_pods(struct exam *exam);
void check_enqueue(struct exam *exam);

/* One question to the planner, answered from the survey. Declare it with INQUIRY. */
struct inquiry {
    struct view view;
    struct gang_view cached; /* The view's own answers, some of which we wrap. */
    struct backend backend;
    struct exam *exam;
    struct arena *arena;
    bool blind;       /* It needed an object that we may not read, so the plan is worthless. */
    bool queue_blind; /* The same for a namespace, which spoils only the choice of queue. */
};

#define INQUIRY(name, exam)                                                                        \
    ARENA(name##_arena);                                                                           \
    struct inquiry name;                                                                           \
    inquiry_open(&name, exam, name##_arena)

void inquiry_open(struct inquiry *inquiry, struct exam *exam, struct arena *arena);

/* Reports what the planner had to say about `object`, the job. */
void inquiry_report(const struct inquiry *inquiry, const struct gang_plan *plan,
                    const char *object);

/* Names for a finding's object. A pod stands for its job: its application, else its driver. */
const char *object_name(struct arena *arena, const char *kind, const char *namespace,
                        const char *name);
const char *object_of_group(struct arena *arena, const struct gang_group *group);
const char *object_of_job(struct arena *arena, const struct spark_pod *pod);

/* Whether a roster's stored group is a Spark job's, and one that the user asked about. */
bool exam_covers(const struct exam *exam, const struct roster *roster);

/* Reports the group that `pod` names if it does not exist. */
void exam_expect_group(struct exam *exam, enum gang_scheduler scheduler,
                       const struct spark_pod *pod, const char *name, const char *fix);

/* As kubectl and RBAC spell it: "podgroups.scheduling.volcano.sh". */
const char *resource_name(struct arena *arena, const struct kube_resource *resource);

/*
 * Says that `checks` were not done because `resource` could not be read in `namespace`, or with
 * NULL in the whole cluster. `error` is NULL if we are known to lack the right.
 */
void exam_skip(struct exam *exam, const char *verb, const struct kube_resource *resource,
               const char *namespace, const struct error *error, const char *checks);

/* A small collection as an array; or NULL, having said that `checks` are skipped. */
json_t *exam_list(struct exam *exam, const struct kube_query *query, const char *checks);

/* What a group counts for when others ask to be enqueued. In enqueue.c. */
struct resources roster_quota(struct arena *arena, const struct roster *roster);

/* Whether any queue has a deserved share, without which nobody expects reclaim. In reclaim.c. */
bool queues_share(const struct gang_capacity *capacity);
