#include "lib/plan/reservation.h"

#include "lib/plan/demand.h"

const struct notice_code reservation_reduced = {"ReservationReduced", SEVERITY_WARNING,
                                                CHECK_JOB_SETTINGS, true};
const struct notice_code reservation_too_large = {"TooLargeToRun", SEVERITY_ERROR,
                                                  CHECK_JOB_SETTINGS, true};
static const struct notice_code executors_unknown = {"ExecutorsUnknown", SEVERITY_INFO};
static const struct notice_code released = {"ExecutorsReleased", SEVERITY_INFO};

/* The pods to reserve for. A role that does not run in the group has an empty size. */
struct gang {
    struct job *job;
    const char *queue;
    struct resources driver, executor;
    struct resources measured; /* `executor`, if it comes from a pod and was not foreseen. */
    int32_t executors;
    int32_t minimum;
    bool guessed; /* See struct sizing. A guess must never keep a job from running. */
};

/* How much of a gang is to be reserved. With a `cause`, the job's owner is told why. */
struct portion {
    int32_t executors;
    enum reduction reduction;
    const char *cause, *outlook;
    bool cannot_run;
};

static bool app_role_joins(const struct job *job, enum spark_role role)
{
    return job_spans_runs(job) ||
           job_scheduler_is(job, job_description(job)->roles[role].scheduler_name);
}

static bool executors_run_elsewhere(const struct job *job)
{
    const struct spark_app *app = job_description(job);
    /* Settings that could not be read tell nothing, not even that. */
    bool is_told = job->app || (app && app->roles[SPARK_EXECUTOR].requests.count);
    return is_told && !job_has_member(job, job->executor) && !app_role_joins(job, SPARK_EXECUTOR);
}

static struct resources driver_size(const struct job *job)
{
    const struct spark_pod *driver = job_verified_pod(job, SPARK_DRIVER);
    if (driver)
        return job_has_member(job, driver) ? driver->requests : (struct resources){0};
    if (job->app && !job->app->client_mode && (job->driver || app_role_joins(job, SPARK_DRIVER)))
        return job->app->roles[SPARK_DRIVER].requests;
    return (struct resources){0};
}

static struct resources executor_size(const struct job *job, struct demand demand,
                                      struct resources measured)
{
    const struct spark_pod *sample = job_verified_pod(job, SPARK_EXECUTOR);
    if (job_has_member(job, sample) && sample->default_profile && !sample->resized)
        return sample->requests;
    if (measured.count)
        return measured;
    return executors_run_elsewhere(job) ? (struct resources){0} : demand.executor;
}

void reservation_report_guess(struct job *job)
{
    /* An earlier notice is about a hint or a setting that could not be read, and says more. */
    if (!job->decision.notices.count)
        job_notice(
            job, &executors_unknown,
            "add the annotations " EXECUTORS_HINT ", " CPU_HINT " and " MEMORY_HINT
            ", which `spark-gang explain --read-settings=false --conf ...` prints",
            "only one executor of %s is reserved, because nothing says how many it will have",
            job_describe(job));
}

static int32_t fewest_executors(const struct gang *gang)
{
    return gang->executors && !gang->guessed ? 1 : 0;
}

static struct gang find_gang(struct job *job, const char *queue, struct demand demand,
                             struct resources measured)
{
    struct gang gang = {job, queue, driver_size(job), executor_size(job, demand, measured),
                        .executors = demand.executors};
    if (!gang.driver.count && !gang.executors)
        gang.executors = 1;
    if (gang.executors && !resources_equal(gang.executor, demand.executor))
        gang.measured = gang.executor;
    gang.guessed = !job->app && gang.executors && !gang.executor.count && gang.driver.count &&
                   !executors_run_elsewhere(job);
    if (gang.guessed) {
        gang.executor = gang.driver;
        gang.executors = 1;
    }
    if (!gang.executor.count)
        gang.executors = 0;

    gang.minimum = demand.minimum > 1 && gang.executors ? demand.minimum : fewest_executors(&gang);

    if (!demand.declared && gang.executors)
        reservation_report_guess(job);
    return gang;
}

static struct resources total_of(const struct gang *gang, int32_t executors)
{
    return resources_add(gang->job->arena, gang->driver, executors, gang->executor);
}

static struct portion over_ceiling(const struct gang *gang, const struct capacity *capacity,
                                   const char *resource, struct resources wanted, int32_t executors)
{
    struct arena *arena = gang->job->arena;
    struct ceiling ceiling = capacity_ceiling(capacity, gang->queue, resource);
    const char *cause =
        arena_printf(arena, "needs %s %s, but %s can give at most %s", resource,
                     resources_format(arena, resource, resources_get(wanted, resource)),
                     ceiling.queue ? arena_printf(arena, "queue \"%s\"", ceiling.queue)
                                   : "at present the cluster",
                     resources_format(arena, resource, ceiling.value));
    return (struct portion){executors, FEWER_EXECUTORS, cause,
                            ceiling.queue ? "raise that limit to run more at once"
                                          : "more can start as nodes are added"};
}

static struct portion without_a_node(struct arena *arena, const char *pods, struct resources size,
                                     enum reduction reduction)
{
    return (struct portion){0, reduction,
                            arena_printf(arena, "has %s (%s) that no present node can hold", pods,
                                         resources_describe(arena, size)),
                            "it runs once such a node is added"};
}

/*
 * What could be enqueued if nothing else ran. A queue's capability is a limit that a job waits at.
 * The nodes are not: the driver has to start before an autoscaler can see what its executors need.
 */
static struct portion portion_that_fits(const struct gang *gang, const struct capacity *capacity,
                                        struct resources wanted)
{
    struct capacity queues = capacity_of_queues(capacity);
    int32_t fewest = fewest_executors(gang);
    const char *resource = capacity_exceeded(&queues, gang->queue, total_of(gang, fewest));
    if (resource) {
        const char *cause = over_ceiling(gang, &queues, resource, total_of(gang, fewest), 0).cause;
        return (struct portion){fewest, .cause = cause, .cannot_run = true};
    }
    if (!capacity_has_node_for(capacity, gang->driver))
        return without_a_node(gang->job->arena, "a driver", gang->driver, NOTHING_RESERVED);
    if (gang->executors && !capacity_has_node_for(capacity, gang->executor))
        return without_a_node(gang->job->arena, "executors", gang->executor, FEWER_EXECUTORS);

    int32_t fitting =
        capacity_executors(capacity, gang->queue, gang->driver, gang->executor, gang->executors);
    bool all_fit = fitting == gang->executors;
    /* The limit to name is the one that the next executor would pass. */
    resource =
        capacity_exceeded(capacity, gang->queue, all_fit ? wanted : total_of(gang, fitting + 1));
    if (!resource)
        return (struct portion){fitting};
    return over_ceiling(gang, capacity, resource,
                        all_fit ? wanted : total_of(gang, gang->executors), fitting);
}

/* The count that the group has settled on, where it is not to be worked out afresh. */
static struct portion settled(struct portion fitting, struct sizing sizing)
{
    if (fitting.executors != sizing.executors)
        return (struct portion){sizing.executors, sizing.reduction};
    fitting.reduction = sizing.reduction;
    return fitting;
}

/* How many executors a refused reservation is to have next, with nothing to say how many fit. */
static int32_t next_guess(const struct gang *gang, int32_t executors, struct resources refused)
{
    if (!gang->job->scheduler->groups->reserves)
        return 0;
    /* It may already be lower: nodes have gone, or the application had dictated far too much. */
    if (!resources_fit(refused, total_of(gang, executors)))
        return executors;
    return (int32_t)((int64_t)executors * 3 / 4);
}

static int32_t executors_within(const struct gang *gang, struct resources room, int32_t executors)
{
    resources_each(most, room)
        executors = capacity_executors_within(*most, gang->driver, gang->executor, executors);
    return executors;
}

/* It is never more than the group had, even if the job's minimum has grown since. */
static struct portion down_to_minimum(const struct gang *gang, int32_t executors, int64_t wanted,
                                      const char *cause)
{
    int64_t allowed = wanted > gang->minimum ? wanted : gang->minimum;
    return (struct portion){allowed < executors ? (int32_t)allowed : executors, FEWER_EXECUTORS,
                            cause, "more can start as room appears"};
}

static struct portion give_way_to_time(const struct gang *gang, int32_t executors,
                                       const struct group *previous, const struct turn *step)
{
    if (step->step == STEP_FOR_UNUSED)
        return down_to_minimum(
            gang, executors, previous->running - job_has_member(gang->job, gang->job->driver),
            "has left part of its reservation unused for --max-wait while another job waited");
    int32_t fitting = executors_within(gang, step->fits, executors);
    /* If it fits by our count, then pods that we do not see use the room. */
    if (fitting == executors)
        fitting = next_guess(gang, executors, previous->min_resources);
    return down_to_minimum(gang, executors, fitting,
                           "has been first in its queue's line for --max-wait");
}

static struct portion step_down(const struct gang *gang, int32_t executors,
                                struct resources refused, const struct turn *step)
{
    struct arena *arena = gang->job->arena;
    executors = executors_within(gang, refused, executors);
    if (step->step == STEP_FOR_NODES)
        return (struct portion){
            next_guess(gang, executors, refused), FEWER_EXECUTORS,
            "was refused by its scheduler while no other job holds the room, which the present "
            "nodes lack or other pods use",
            "more can start as room appears or nodes are added"};

    struct amount room = step->room;
    const char *left = resources_format(arena, room.name, room.value);
    executors = capacity_executors_within(room, gang->driver, gang->executor, executors);
    if (step->step == STEP_FOR_QUEUE)
        return (struct portion){
            executors ? executors : fewest_executors(gang), FEWER_EXECUTORS,
            arena_printf(arena,
                         "shares queue \"%s\" with pods that belong to no job and leave %s %s",
                         step->limit, room.name, left),
            "raise its capability to run more at once"};
    return (struct portion){executors,
                            resources_get(gang->driver, room.name) > room.value ? NOTHING_RESERVED
                                                                                : FEWER_EXECUTORS,
                            arena_printf(arena,
                                         "is under ResourceQuota \"%s\", which has %s %s left with "
                                         "the job's own pods already counted",
                                         step->limit, room.name, left),
                            "its executors start as far as the quota allows"};
}

static void report(const struct gang *gang, struct portion portion, struct resources total,
                   bool stepped)
{
    struct job *job = gang->job;
    if (portion.cannot_run) {
        job_notice(job, &reservation_too_large, "make its pods smaller or raise that limit",
                   "%s does not fit even with its fewest executors: it %s", job_describe(job),
                   portion.cause);
        return;
    }
    if (gang->guessed && !stepped && portion.reduction == FEWER_EXECUTORS)
        return; /* Its real executors may well fit. */
    struct notice *notice = job_notice(job, &reservation_reduced, portion.outlook,
                                       "%s %s, so it reserves %d of %d executors (%s)",
                                       job_describe(job), portion.cause, portion.executors,
                                       gang->executors, resources_describe(job->arena, total));
    notice->instance = stepped ? (int64_t)portion.executors + 1 : 0;
}

static void release_executors(const struct gang *gang, struct group *wanted,
                              enum reservation_mode mode)
{
    wanted->min_resources = gang->driver;
    wanted->sizing = (struct sizing){mode, 0, gang->measured};
    job_notice(
        gang->job, &released, NULL,
        "%s has had no executor for a minute, so only its server is reserved until it has one",
        job_describe(gang->job));
}

/* `auto` starts from the same size as `full`, so a job that changes between them keeps its own. */
static bool size_alike(enum reservation_mode stored, enum reservation_mode mode)
{
    return stored != MODE_UNSET && (stored == MODE_ELASTIC) == (mode == MODE_ELASTIC);
}

static void choose_size(const struct gang *gang, struct demand demand, struct group *wanted,
                        const struct group *previous, const struct turn *step)
{
    struct job *job = gang->job;
    bool running = previous && job->decision.state == JOB_RUNNING;
    struct sizing sizing = previous ? previous->sizing : (struct sizing){0};
    if (!running && sizing.guessed && !gang->guessed)
        sizing = (struct sizing){0}; /* Its settings came late, but before it started. */

    /* A running job keeps what it started with, until the mode is changed. */
    bool was_reduced = sizing.reduction != NOT_REDUCED;
    /* Release 0.1.0 reserved no executor for a job that starts with none. */
    bool started_with_none = job->app && !job->app->initial_executors && !launcher_serves(job->key);
    bool awaited_size =
        demand.declared && (sizing.guessed || (!sizing.executors && !started_with_none));
    bool keeps = running && size_alike(sizing.mode, demand.mode) && (was_reduced || !awaited_size);
    if (keeps && sizing.executors == SIZE_DICTATED) {
        wanted->min_resources = previous->min_resources;
        wanted->sizing = sizing;
        wanted->sizing.mode = demand.mode;
        return;
    }
    /* A waiting one that grew back with each new node might never be enqueued. */
    bool stays_reduced = !running && was_reduced && sizing.executors != SIZE_DICTATED;

    bool may_dictate = demand.mode != MODE_ELASTIC && !keeps && !stays_reduced && !step;
    bool dictated = may_dictate && job->app && job->app->resources.count;
    struct resources total = dictated ? job->app->resources : total_of(gang, gang->executors);

    /* A node can be away for a moment. Once a waiting job is sized, only its turn lowers it. */
    const struct capacity counted_on = capacity_to_count_on(job_capacity(job));
    const struct capacity *capacity = &counted_on;
    const struct capacity queues = capacity_of_queues(capacity);
    bool ignores_nodes = !running && sizing.mode != MODE_UNSET && !step;
    if (dictated && !capacity_exceeded(ignores_nodes ? &queues : capacity, wanted->queue, total)) {
        wanted->min_resources = total;
        wanted->sizing = (struct sizing){demand.mode, SIZE_DICTATED};
        return;
    }

    struct portion portion = portion_that_fits(gang, capacity, total);
    bool is_as_stored =
        portion.executors == sizing.executors && portion.reduction == sizing.reduction;
    if (ignores_nodes && !is_as_stored)
        portion = portion_that_fits(gang, &queues, total);
    if (keeps || (stays_reduced && sizing.executors <= portion.executors))
        portion = settled(portion, sizing);
    if (step && (step->step == STEP_FOR_TIME || step->step == STEP_FOR_UNUSED))
        portion = give_way_to_time(gang, portion.executors, previous, step);
    else if (step)
        portion = step_down(gang, portion.executors, previous->min_resources, step);
    wanted->sizing = (struct sizing){demand.mode, portion.executors,
                                     portion.executors ? gang->measured : (struct resources){0},
                                     portion.reduction, gang->guessed};
    if (portion.reduction != NOTHING_RESERVED)
        wanted->min_resources = total_of(gang, portion.executors);
    if (portion.cause)
        report(gang, portion, wanted->min_resources, step != NULL);
}

void reservation_decide(struct job *job, struct group *wanted, const struct group *previous,
                        const struct turn *step)
{
    bool running = previous && job->decision.state == JOB_RUNNING;
    struct demand demand = demand_find(job, wanted->queue);
    struct gang gang = find_gang(job, wanted->queue, demand,
                                 running ? previous->sizing.measured : (struct resources){0});
    if (wanted->idle_since && job_has_lasted(job, wanted->idle_since, IDLE_TIME))
        release_executors(&gang, wanted, demand.mode);
    else
        choose_size(&gang, demand, wanted, previous, previous ? step : NULL);
    if (demand.mode == MODE_AUTO && job->scheduler->groups->reserves)
        wanted->minimum =
            resources_min(job->arena, wanted->min_resources, total_of(&gang, gang.minimum));
}
