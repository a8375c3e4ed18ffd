#include "lib/plan/state.h"

#include "lib/base/text.h"

/* From a driver's admission until it is stored, with much to spare. */
#define SUBMISSION_TIME MINUTE

struct standing {
    enum job_state state;
    const char *why;
};

static const struct standing ended = {JOB_ENDED, "its job has ended"};
static const struct standing elsewhere = {JOB_ENDED, "the job's pods are in another group"};
static const struct standing abandoned = {JOB_ENDED, "no pod ever came for it"};

const char *state_name(enum job_state state)
{
    static const char *const names[] = {
        [JOB_UNCLAIMED] = "UNCLAIMED", [JOB_SUBMITTING] = "SUBMITTING",
        [JOB_GATED] = "GATED",         [JOB_WAITING] = "WAITING",
        [JOB_RUNNING] = "RUNNING",     [JOB_BETWEEN_RUNS] = "BETWEEN_RUNS",
        [JOB_DRAINING] = "DRAINING",   [JOB_ENDED] = "ENDED"};
    return names[state];
}

bool state_awaits_driver(const struct spark_app *app, bool even_if_ended)
{
    return app->phase == APP_IDLE ? even_if_ended : app->phase != APP_ACTIVE;
}

const char *state_attempt(const struct job *job)
{
    const struct spark_app *app = job->app;
    if (!job_spans_runs(job) || (app->phase != APP_RERUNNING && app->phase != APP_SUBMIT_FAILED))
        return NULL;
    return arena_printf(job->arena, "%s/%s", text_or(app->state, ""), text_or(app->attempt, ""));
}

bool state_is_of_last_attempt(const struct job *job, const struct group *group)
{
    const char *attempt = state_attempt(job);
    return attempt && !text_is(group->prepared_after, attempt);
}

bool state_is_orphaned(struct job *job, time_t since)
{
    return job_has_lasted(job, since, job->view->settings->orphan_age);
}

/* A sidecar can keep a pod alive after its operator has seen the run end. */
static bool has_been_stopped(const struct job *job)
{
    const struct spark_app *app = job->app;
    if (!job_spans_runs(job))
        return false;
    if (!app || app->suspended)
        return true;
    if (app->phase != APP_IDLE)
        return false;
    /* An idle status may lag a new run, so it counts only for the pods of the run that it is of. */
    const struct spark_pod *pod = job->driver ? job->driver : job->executor;
    bool is_that_run = pod->attempt && text_is(pod->attempt, app->attempt);
    return is_that_run || (!job->driver && !app->client_mode);
}

static bool has_pods(const struct job *job)
{
    return job_has_member(job, job->driver) || job_has_member(job, job->executor);
}

static bool is_under_way(const struct job *job)
{
    if (!has_pods(job))
        return false;
    bool is_driven = job->driver ? spark_pod_drives(job->driver) : !job->executor->owner;
    return is_driven && !has_been_stopped(job);
}

static enum job_state by_pods(const struct job *job, const struct group *group)
{
    /* We see one executor, which may be waiting while others run. The scheduler sees them all. */
    if (job_first_role(job) == SPARK_EXECUTOR && group && group->phase == GROUP_RUNNING &&
        !group_lets_nothing_run(group))
        return JOB_RUNNING;
    for (enum spark_role role = 0; role < SPARK_ROLES; role++)
        if (job_has_member(job, job_pod(job, role)) && job_pod(job, role)->bound)
            return JOB_RUNNING;
    return job_pod(job, job_first_role(job))->gate ? JOB_GATED : JOB_WAITING;
}

/* A live driver on another scheduler may still have its executors here, unless it has a group. */
static bool driver_is_elsewhere(const struct job *job)
{
    if (!spark_pod_is_live(job->driver) || job_has_member(job, job->driver))
        return false;
    if (scheduler_group_of(job->scheduler, job->driver->marks))
        return true;
    return job_spans_runs(job) && !job_scheduler_is(job, job->app->batch_scheduler);
}

static struct standing by_application(const struct job *job, const struct group *group)
{
    enum spark_app_phase phase = job->app->phase;
    if (phase == APP_IDLE)
        return (struct standing){JOB_ENDED,
                                 "its application has ended, is suspended or waits to retry"};
    if (driver_is_elsewhere(job))
        return elsewhere;
    /* A rerun follows at once. After a failed submission, nothing says when the next is due. */
    bool is_prepared = group && !group->held_since && !state_is_of_last_attempt(job, group);
    if (state_attempt(job) && !is_prepared)
        return (struct standing){phase == APP_RERUNNING ? JOB_BETWEEN_RUNS : JOB_ENDED,
                                 "its application waits to retry"};
    /* With no status, an older driver is that of an earlier application of the same name. */
    bool has_started = phase == APP_ACTIVE || (!job->app->state && job->driver &&
                                               job->driver->created >= job->app->created);
    if (has_started && job->driver && job->driver->finished)
        return (struct standing){JOB_ENDED, "its driver has finished"};
    return (struct standing){JOB_SUBMITTING};
}

/* A holding group says that a pod has just been admitted, which the stored objects may not show. */
static struct standing while_holding(struct job *job, const struct group *group)
{
    if (job->driver && job->driver->finished && job->driver->created > group->held_since)
        return ended;
    bool has_app = job_spans_runs(job);
    if (has_app && job->app->phase == APP_IDLE && job->view->settings->orphan_age > SUBMISSION_TIME)
        return job_has_lasted(job, group->held_since, SUBMISSION_TIME)
                   ? abandoned
                   : (struct standing){JOB_UNCLAIMED};
    if (state_is_orphaned(job, group->held_since))
        return abandoned;
    bool is_due = has_app && by_application(job, group).state != JOB_ENDED;
    return (struct standing){is_due ? JOB_SUBMITTING : JOB_UNCLAIMED};
}

static struct standing while_unclaimed(struct job *job, const struct group *group)
{
    return state_is_orphaned(job, group->created) ? abandoned : (struct standing){JOB_UNCLAIMED};
}

/* A group that we made is always sized or held, until its job is over. */
static bool was_released(const struct group *group)
{
    return group->managed && group->sizing.mode == MODE_UNSET && group->hold == HOLD_NONE &&
           !group->min_resources.count;
}

static struct standing between_pods(struct job *job, const struct group *group)
{
    if (job_spans_runs(job) && !job->app) {
        if (group && group->owner.kind == OWNER_NONE && !was_released(group))
            return while_unclaimed(job, group);
        return (struct standing){JOB_ENDED, "its application is gone"};
    }
    if (group && group->held_since)
        return while_holding(job, group);
    if (spark_pod_is_live(job->driver) && job->driver->exited &&
        !(job_spans_runs(job) && state_attempt(job)))
        return (struct standing){JOB_ENDED, "Spark has exited, and only a sidecar runs on"};
    if (job_spans_runs(job))
        return by_application(job, group);

    /* Any other pod that owns executors, a notebook say, outlives its Spark sessions. */
    if (spark_pod_is_live(job->driver) && job->driver->role == SPARK_DRIVER)
        return driver_is_elsewhere(job) ? elsewhere : (struct standing){JOB_SUBMITTING};
    bool never_ran = group && group->owner.kind == OWNER_NONE && group->sizing.mode == MODE_UNSET &&
                     !was_released(group);
    return never_ran ? while_unclaimed(job, group) : ended;
}

enum job_state state_find(struct job *job, const struct group *group)
{
    struct standing found =
        is_under_way(job) ? (struct standing){by_pods(job, group)} : between_pods(job, group);
    if (found.state == JOB_ENDED && has_pods(job))
        found.state = JOB_DRAINING;
    job->decision.why = found.why;
    job->decision.state = found.state;
    return found.state;
}
