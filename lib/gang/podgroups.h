/*
 * What Volcano and coscheduling share: a PodGroup for each job, from its first pod to its last.
 *
 *     naming.c       which group a job's pods belong to
 *     placing.c      its queue and priority class
 *     reservation.c  its size
 *     stepping.c     when a refused group asks for less
 *     desired.c      all of that as one value, and the write that gets a group there
 *     prepare.c      before a pod is stored: admission, and previews
 *     lifecycle.c    after: the reconciler
 *     hand_back.c    letting a job finish without us
 */
#pragma once

#include "lib/gang/job.h"

/* The parts of struct scheduler. */
bool podgroup_is_marked(struct job *job, const struct spark_pod *pod);
void podgroup_admit(struct job *job);
void podgroup_reconcile(struct job *job);
void podgroup_preview(struct job *job, struct gang_preview *preview);

void podgroup_admit_group(struct job *job, const struct gang_group *group);

/* hand_back.c */

/* Notes on the incoming pod which group it named, if that is not the one that it gets. */
void hand_back_remember_group(struct job *job);

/* See job_needs_us in struct gang_plan, gang_restore_group and gang_release_group. */
bool hand_back_job_needs_us(const struct job *job);
void hand_back_restore(struct job *job, const struct spark_pod *pod);
void hand_back_release(struct job *job, const struct gang_group *group);

/* naming.c */

/* The name that we give the group of an application or a run, and the way back. */
const char *podgroup_name(const struct job *job, struct gang_key key);
struct gang_key podgroup_key(struct arena *arena, const struct group_style *style,
                             const struct gang_group *group);

const char *podgroup_named(const struct group_style *style, struct spark_marks marks);

/* The group that the application's spec names as its own, or NULL. */
const char *podgroup_declared(const struct job *job);

/*
 * Chooses the incoming pod's group. If keeping that group is our business, it returns true and
 * points job->key at it.
 */
bool podgroup_choose(struct job *job);

/* Whether `pod` is in the job's group, or as the incoming pod is about to be. */
bool podgroup_has(const struct job *job, const struct spark_pod *pod);

/* The role that the group is first made for: the executors, if the driver runs outside it. */
enum spark_role podgroup_first_role(const struct job *job);

const struct gang_group *podgroup_stored(const struct job *job, const char *name);

/* Whether the operator made `group` for the application's present attempt. */
bool podgroup_is_operators(const struct job *job, const struct gang_group *group);

/* placing.c */

struct placing {
    const char *queue, *priority_class; /* NULL under a scheduler without queues. */
    const char *source;                 /* Where the queue was asked for. */
    bool unverified;                    /* Only the incoming pod says so. */
};

struct placing placing_decide(struct job *job);

/* Copies to the incoming driver what Spark's template said, since Spark's group will go. */
void placing_remember_template(struct job *job);

/* A message with the cause and the fix if the queue cannot be used, otherwise NULL. */
const char *placing_problem(const struct job *job, struct placing placing);

/* reservation.c */

struct reservation {
    struct resources total;
    struct gang_basis basis;
};

/*
 * `stored` is the group as this run has had it so far, or NULL. With `step`, the reservation is to
 * be lower than that one's.
 */
struct reservation reservation_decide(struct job *job, const char *queue,
                                      const struct gang_group *stored, bool running,
                                      const struct gang_turn *step);

/* stepping.c */

struct stepping {
    time_t since;                 /* 0 unless it is the group's turn. */
    bool ask_again;               /* Volcano's refusal is to be wiped, so that a new one shows. */
    const struct gang_turn *step; /* NULL unless the reservation is to be lowered now. */
};

struct stepping stepping_decide(struct job *job, const struct gang_group *stored);

/* desired.c */

struct desired {
    struct placing placing;
    struct reservation reservation;
    struct stepping stepping;
    const char *pod_settings;
    struct gang_owner owner;
    bool gated;
    time_t held_since; /* Not 0 for a holding group. */
    const char *prepared_after;
    bool running; /* A pod is bound, so the group never goes back through enqueue. */
    bool new_run;
};

/* The complete group for the job as it stands. `stored` is NULL for a run that is only starting. */
struct desired desired_group(struct job *job, const struct gang_group *stored, bool running);

/* `stored` where it is, but reserving nothing and holding no pod back. */
struct desired desired_empty(const struct gang_group *stored);

/* A merge patch that makes `stored` as desired, or NULL if it already is. */
json_t *desired_changes(const struct job *job, const struct desired *desired,
                        const struct gang_group *stored);

/* Plans the create or update, if any. */
void desired_write(struct job *job, const struct desired *desired, const struct gang_group *stored,
                   const char *why);
void desired_delete(struct job *job, const struct gang_group *stored, const char *why);

/*
 * The operator submits again while the status still describes the attempt that failed. A group
 * prepared in that time notes the status it saw, which tells it from the failed attempt's group.
 * This is that note, and NULL in any other phase.
 */
const char *gang_attempt(const struct job *job);

/* Whether the application is between attempts, and `group` is left from the one that is over. */
bool gang_is_of_last_attempt(const struct job *job, const struct gang_group *group);
