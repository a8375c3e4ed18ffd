/* A job's group once its pods are stored: keeping it right, and letting it go. */
#include "lib/gang/podgroups.h"

#include "lib/base/text.h"

#include <string.h>

/* Spark applies its group again right after creating the driver. By now it never will. */
#define SPARK_APPLY_TIME MINUTE

/* From a driver's admission until it is stored, with much to spare. */
#define SUBMISSION_TIME MINUTE

static const char *if_unclaimed(struct job *job, time_t since, millis patience)
{
    patience = patience < job->settings->orphan_age ? patience : job->settings->orphan_age;
    return job_has_lasted(job, since, patience) ? "no pod ever came for it" : NULL;
}

static const char *if_orphaned(struct job *job, time_t since)
{
    return if_unclaimed(job, since, job->settings->orphan_age);
}

/* A live driver on another scheduler may still have its executors here, unless it has a group. */
static bool driver_is_elsewhere(const struct job *job)
{
    if (!spark_pod_is_live(job->driver) || podgroup_has(job, job->driver))
        return false;
    return podgroup_named(job->scheduler->groups, job->driver->marks) ||
           (job->key.app && !job_scheduler_is(job, job->app->batch_scheduler));
}

/* Each of these three says why a group that no run is using has served its purpose, or is NULL. */
static const char *why_hold_is_over(struct job *job, const struct gang_group *group)
{
    const struct spark_pod *driver = job->driver;
    if (driver && driver->finished && driver->created > group->held_since)
        return "its job has ended";
    if (job->key.app && job->app->phase == APP_IDLE)
        return if_unclaimed(job, group->held_since, SUBMISSION_TIME);
    return if_orphaned(job, group->held_since);
}

static const char *why_app_is_done(const struct job *job, const struct gang_group *group)
{
    if (job->app->phase == APP_IDLE)
        return "its application has ended, is suspended or waits to retry";
    if (gang_is_of_last_attempt(job, group))
        return "its application waits to retry";
    if (driver_is_elsewhere(job))
        return "the job's pods are in another group";
    bool finished = job->app->phase == APP_ACTIVE && job->driver && job->driver->finished;
    return finished ? "its driver has finished" : NULL;
}

static const char *why_run_is_done(struct job *job, const struct gang_group *group)
{
    /* Any other pod that owns executors, a notebook say, outlives its Spark sessions. */
    if (spark_pod_is_live(job->driver) && job->driver->role == SPARK_DRIVER)
        return driver_is_elsewhere(job) ? "the job's pods are in another group" : NULL;
    bool has_run = group->owner.kind || group->basis.mode;
    return has_run ? "its job has ended" : if_orphaned(job, group->created);
}

static const char *why_done(struct job *job, const struct gang_group *group)
{
    if (job->key.app && !job->app)
        return group->owner.kind ? "its application is gone" : if_orphaned(job, group->created);
    if (group->held_since)
        return why_hold_is_over(job, group);
    return job->key.app ? why_app_is_done(job, group) : why_run_is_done(job, group);
}

static void release(struct job *job, const struct gang_group *group)
{
    const char *why = why_done(job, group);
    if (!why)
        return;
    struct desired emptied = desired_empty(group);
    if (group->min_resources.count || group->basis.reduction)
        desired_write(job, &emptied, group, why);
    job->plan.write.releases = true;

    /* Pods that linger would be stranded without it, and a rerun is about to use it again. */
    bool rerun = job->key.app && job->app && job->app->phase == APP_RERUNNING &&
                 !group->held_since && !driver_is_elsewhere(job);
    if (rerun || podgroup_has(job, job->driver) || podgroup_has(job, job->executor))
        return;
    job->plan.otherwise = job->plan.write;
    desired_delete(job, group, why);
}

/* Spark's own ids are "spark-" and 32 hex digits, which no person would choose. */
static bool is_generated_id(const char *run)
{
    const char *digits = run + strlen("spark-");
    return text_starts(run, "spark-") && strlen(digits) == 32 &&
           strspn(digits, "0123456789abcdef") == 32;
}

/* A group with a run's name that is not ours. It goes only if it is provably Spark's. */
static void sweep_spark_group(struct job *job, const struct gang_group *group)
{
    const struct spark_pod *driver = job->driver;
    if (!job->scheduler->groups->has_queues || podgroup_has(job, driver) ||
        podgroup_has(job, job->executor))
        return;
    const char *named = driver ? podgroup_named(job->scheduler->groups, driver->marks) : NULL;
    bool replaced = named && !text_is(named, group->name);
    bool applied = replaced && text_is(group->owner.uid, driver->uid);
    bool abandoned = !group->owner.kind && is_generated_id(job->key.run);
    if (applied ||
        (replaced && abandoned && job_has_lasted(job, driver->created, SPARK_APPLY_TIME)))
        desired_delete(job, group, "Spark made it, and the job's pods are in another group");
    else if (!replaced && abandoned && if_orphaned(job, group->created))
        desired_delete(job, group, "Spark made it, and no pod ever came for it");
}

/* A sidecar can keep a pod alive after the operator has seen its run end. */
static bool has_been_stopped(const struct job *job)
{
    const struct spark_app *app = job->app;
    const struct spark_pod *pod = job->plan.pod;
    if (!job->key.app || app->phase != APP_IDLE)
        return false;
    /* Otherwise the status may be behind, and these pods a new run's. */
    return app->suspended || (pod->submission && text_is(pod->submission, app->submission)) ||
           (!job->driver && !app->client_mode);
}

static bool is_running(const struct job *job)
{
    const struct spark_pod *driver = job->driver;
    if (!podgroup_has(job, driver) && !podgroup_has(job, job->executor))
        return false;
    bool driven = driver ? spark_pod_is_live(driver) : !job->executor->owner;
    return driven && !has_been_stopped(job);
}

/* VolcanoFeatureStep names a group on pods whatever their scheduler. */
static bool is_on_scheduler(const struct job *job, const struct spark_pod *pod)
{
    return podgroup_has(job, pod) && job_scheduler_is(job, pod->scheduler_name);
}

static void align(struct job *job, const struct gang_group *group)
{
    if (!group && job->key.run && !is_on_scheduler(job, job->driver) &&
        !is_on_scheduler(job, job->executor))
        return;
    bool bound = (podgroup_has(job, job->driver) && job->driver->bound) ||
                 (podgroup_has(job, job->executor) && job->executor->bound);
    bool started = group && !group->held_since;
    struct desired desired = desired_group(job, started ? group : NULL, bound);
    const char *problem = NULL;
    if (!group || !text_is(desired.placing.queue, group->queue))
        problem = placing_problem(job, desired.placing);
    if (problem) {
        job_warn(job, "QueueUnusable", "%s", problem);
        if (group && !group->held_since) {
            /* It must not start in the queue that it has left, nor hold room or a turn there. */
            struct desired parked = desired_empty(group);
            parked.gated = true;
            desired_write(job, &parked, group, "the queue that its job asks for cannot be used");
        }
    } else if (!group)
        desired_write(job, &desired, NULL, "a live pod names it, and it is missing");
    else
        desired_write(job, &desired, group,
                      group->held_since ? "its first pod is stored" : "it differed from its job");
}

void podgroup_reconcile(struct job *job)
{
    job->plan.group = podgroup_name(job, job->key);
    const struct gang_group *group = podgroup_stored(job, job->plan.group);
    if ((group && group->terminating) || text_is(podgroup_declared(job), job->plan.group))
        return;
    bool running = (job->key.run || job->app) && is_running(job);
    if (!group || gang_group_is_ours(group)) {
        if (running)
            align(job, group);
        else if (group)
            release(job, group);
    } else if (job->key.run) {
        sweep_spark_group(job, group);
    } else if (running) {
        job_warn(job, "GroupNotOurs",
                 "PodGroup %s does not belong to %s, so its queue and size are left as they are; "
                 "delete it to have them managed",
                 group->name, job_describe(job));
    }
}
