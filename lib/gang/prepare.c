/*
 * A job's group before its first pod is stored.
 *
 * Anyone who can reach the port can send a review, and an admitted pod may never be stored. So a
 * reservation is written here only if a stored application justifies all of it. Any other job gets
 * a holding group, and a job that has stored pods is left to the reconciler.
 */
#include "lib/gang/podgroups.h"

#include "lib/base/text.h"

static bool is_sized(const struct job *job, const struct desired *desired)
{
    return !job->app->error || desired->reservation.basis.executors == GANG_DICTATED;
}

/* Whether stored objects show that the application wants this group, and is about to start. */
static bool is_submitting(const struct job *job, const struct gang_group *group,
                          const struct spark_pod *last_driver)
{
    if (!job->app->batch_scheduler && !podgroup_is_operators(job, group))
        return false;
    switch (job->app->phase) {
    case APP_STARTING:
    case APP_RERUNNING:
        return true;
    case APP_ACTIVE:
        return !last_driver || !last_driver->finished;
    case APP_SUBMIT_FAILED:
        return group && !group->held_since && !gang_is_of_last_attempt(job, group);
    case APP_IDLE:
        break;
    }
    return false;
}

static void hold(const struct job *job, struct desired *desired, const struct gang_group *stored)
{
    desired->reservation = (struct reservation){0};
    desired->held_since = stored && stored->held_since ? stored->held_since : job->now;
    if (stored && (desired->placing.unverified || !job->key.app))
        desired->placing = (struct placing){stored->queue, stored->priority_class};
    else if (desired->placing.unverified || !job->key.app)
        desired->placing.priority_class = NULL;
    if (!job->key.app)
        desired->owner.kind = GANG_NO_OWNER;
}

static bool is_cluster_app(const struct job *job)
{
    return job->key.app && !job->app->client_mode;
}

static bool has_executors(const struct job *job, const struct gang_group *group)
{
    /* Without their driver, such an application's executors linger from an earlier run. */
    return group && !is_cluster_app(job) &&
           podgroup_has(job, job->view->member(job->view, SPARK_EXECUTOR, job->key));
}

static void prepare(struct job *job)
{
    bool is_driver = job->incoming->role == SPARK_DRIVER;
    if (!is_driver && is_cluster_app(job))
        return;
    const struct gang_group *group = podgroup_stored(job, job->plan.group);
    if (group && (!gang_group_is_ours(group) || group->terminating))
        return;

    /* A second driver may be denied, but it is not believed while the first is alive. */
    const struct spark_pod *driver = job->driver;
    if (is_driver || job->incoming->owner)
        driver = job->view->member(job->view, SPARK_DRIVER, job->key);
    bool driven = is_driver ? spark_pod_is_live(driver) : podgroup_has(job, driver);
    if (driven ? text_is(driver->run, job->incoming->run) : has_executors(job, group))
        return;

    struct desired desired = desired_group(job, NULL, false);
    const char *problem = placing_problem(job, desired.placing);
    if (problem && is_driver)
        job->plan.denial = problem;
    else if (problem)
        job_warn(job, "QueueUnusable", "%s", problem);
    if (problem || driven)
        return;

    desired.new_run = true;
    desired.prepared_after = job->key.app ? gang_attempt(job) : NULL;
    if (!job->key.app || desired.placing.unverified || !is_sized(job, &desired) ||
        !is_submitting(job, group, driver))
        hold(job, &desired, group);
    desired_write(job, &desired, group,
                  desired.held_since ? "waiting for the pod to be stored" : "a run is starting");
}

void podgroup_admit(struct job *job)
{
    const struct group_style *style = job->scheduler->groups;
    if (podgroup_choose(job))
        prepare(job);
    if (!job->plan.group)
        return;
    job_mark(job, style->by_label ? "labels" : "annotations", style->key, job->plan.group);
    if (style->alias && pairs_get(job->incoming->marks.annotations, style->alias))
        job_mark(job, "annotations", style->alias, NULL);
    hand_back_remember_group(job);
    job->plan.job_needs_us = hand_back_job_needs_us(job);
}

void podgroup_admit_group(struct job *job, const struct gang_group *group)
{
    if (podgroup_declared(job))
        return;
    job->plan.group = group->name;
    struct desired desired = desired_group(job, NULL, false);
    desired.prepared_after = gang_attempt(job);
    if (!is_sized(job, &desired))
        hold(job, &desired, group);
    job->plan.denial = placing_problem(job, desired.placing);
    job->plan.changes = desired_changes(job, &desired, group);
}

void podgroup_preview(struct job *job, struct gang_preview *preview)
{
    bool ours = podgroup_choose(job);
    bool sparks = job->key.run && job->scheduler->groups->has_queues && job->app->feature_step &&
                  !job->app->client_mode;
    if (!ours || sparks)
        return;
    struct desired desired = desired_group(job, NULL, false);
    if (job->key.run && job->driver)
        desired.owner = (struct gang_owner){GANG_POD_OWNER, job->driver->name};
    job->plan.denial = placing_problem(job, desired.placing);
    desired_write(job, &desired, NULL, NULL);
    preview->queue = desired.placing.queue;
    preview->queue_source = desired.placing.source;
    preview->pod_group = job->plan.write.body;
    preview->mode = desired.reservation.basis.mode;
    preview->reserved = desired.reservation.total;
    preview->executors = desired.reservation.basis.executors;
}
