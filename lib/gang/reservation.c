/* How much a group reserves. */
#include "lib/gang/podgroups.h"

#include "lib/base/text.h"

/* The pods to reserve for. A role that does not run in the group has an empty size. */
struct demand {
    struct resources driver, executor;
    struct resources measured; /* `executor`, if it comes from a pod and was not foreseen. */
    int32_t executors;
};

static bool app_role_joins(const struct job *job, enum spark_role role)
{
    return job->app_asks || job_scheduler_is(job, job->app->roles[role].scheduler_name);
}

static struct resources driver_size(const struct job *job)
{
    if (job->driver && job->driver != job->incoming)
        return podgroup_has(job, job->driver) ? job->driver->requests : (struct resources){0};
    if (job->app && !job->app->client_mode && (job->driver || app_role_joins(job, SPARK_DRIVER)))
        return job->app->roles[SPARK_DRIVER].requests;
    return (struct resources){0};
}

static struct demand find_demand(struct job *job, enum gang_mode mode,
                                 const struct gang_group *running)
{
    struct executors declared = job_executors(job);
    struct demand demand = {driver_size(job), declared.requests, .executors = declared.initial};
    const struct spark_pod *sample = job->executor;
    bool joined = podgroup_has(job, sample);
    if (joined && sample != job->incoming && sample->default_profile && !sample->resized)
        demand.executor = sample->requests;
    else if (running && running->basis.measured.count)
        demand.executor = running->basis.measured;
    else if (!joined && job->app && !app_role_joins(job, SPARK_EXECUTOR))
        demand.executor = (struct resources){0};

    if (declared.declared)
        demand.executors = executors_wanted(declared, mode);
    if (!demand.driver.count && !demand.executors)
        demand.executors = 1;
    if (!demand.executor.count)
        demand.executors = 0;
    if (demand.executors && !resources_equal(demand.executor, declared.requests))
        demand.measured = demand.executor;

    if (!declared.declared && !job->plan.notices.count)
        job_advise(job, "ExecutorsUnknown",
                   "only %s of %s is reserved, because nothing says how many executors it will "
                   "have; add the annotations %s, %s and %s, which `spark-gang explain --conf ...` "
                   "prints",
                   demand.driver.count ? "the driver" : "one executor", job_describe(job),
                   GANG_EXECUTORS_HINT, GANG_CPU_HINT, GANG_MEMORY_HINT);
    return demand;
}

static struct resources total_of(const struct job *job, const struct demand *demand,
                                 int32_t executors)
{
    return resources_add(job->arena, demand->driver, executors, demand->executor);
}

/* How much of a demand is to be reserved. With a `cause`, the job's owner is told why. */
struct portion {
    int32_t executors;
    enum gang_reduction reduction;
    const char *cause, *outlook;
    bool cannot_run;
};

static const char *describe_excess(const struct job *job, struct gang_excess excess,
                                   struct resources wanted)
{
    const char *name = excess.need->name;
    const char *queue = excess.ceiling.queue;
    return arena_printf(job->arena, "needs %s %s, but %s can give at most %s", name,
                        resources_format(job->arena, name, resources_get(wanted, name)),
                        queue ? arena_printf(job->arena, "queue \"%s\"", queue)
                              : "at present the cluster",
                        resources_format(job->arena, name, excess.ceiling.value));
}

static struct portion without_a_node(const struct job *job, const char *pods, struct resources size,
                                     enum gang_reduction reduction)
{
    return (struct portion){0, reduction,
                            arena_printf(job->arena, "has %s (%s) that no present node can hold",
                                         pods, resources_describe(job->arena, size)),
                            "it runs once such a node is added"};
}

/*
 * What could be enqueued if nothing else ran. A queue's capability is a limit that a job waits at.
 * The nodes are not: the driver has to start before an autoscaler can see what its executors need.
 */
static struct portion portion_that_fits(const struct job *job, const struct gang_capacity *capacity,
                                        const char *queue, const struct demand *demand,
                                        struct resources wanted)
{
    int32_t fewest = demand->executors ? 1 : 0;
    struct resources least = total_of(job, demand, fewest);
    struct gang_excess excess = gang_excess(capacity, gang_queue_ceiling, queue, least);
    if (excess.need)
        return (struct portion){fewest, .cause = describe_excess(job, excess, least),
                                .cannot_run = true};
    if (!gang_fits_a_node(capacity, demand->driver))
        return without_a_node(job, "a driver", demand->driver, GANG_NOTHING_RESERVED);
    if (demand->executors && !gang_fits_a_node(capacity, demand->executor))
        return without_a_node(job, "executors", demand->executor, GANG_FEWER_EXECUTORS);

    int32_t fitting = gang_executors_within_nodes(capacity, queue, demand->driver, demand->executor,
                                                  demand->executors);
    struct resources too_much = wanted;
    if (fitting < demand->executors) {
        /* The limit to name is the one that the next executor would pass. */
        too_much = total_of(job, demand, fitting + 1);
        wanted = total_of(job, demand, demand->executors);
    }
    excess = gang_excess(capacity, gang_ceiling, queue, too_much);
    if (!excess.need)
        return (struct portion){fitting};
    return (struct portion){fitting, GANG_FEWER_EXECUTORS, describe_excess(job, excess, wanted),
                            excess.ceiling.queue ? "raise that limit to run more at once"
                                                 : "more can start as nodes are added"};
}

/* The count that the group has settled on, where it is not to be worked out afresh. */
static struct portion settled(struct portion fitting, struct gang_basis basis)
{
    if (fitting.executors != basis.executors)
        return (struct portion){basis.executors, basis.reduction};
    fitting.reduction = basis.reduction;
    return fitting;
}

/* How many executors a refused reservation is to have next, with nothing to say how many fit. */
static int32_t next_guess(const struct job *job, const struct demand *demand, int32_t executors,
                          struct resources refused)
{
    if (!job->scheduler->groups->reserves)
        return 0;
    /* It may already be lower: nodes have gone, or the application had dictated far too much. */
    if (!resources_fit(refused, total_of(job, demand, executors)))
        return executors;
    return (int32_t)((int64_t)executors * 3 / 4);
}

static struct portion step_down(const struct job *job, const struct demand *demand,
                                int32_t executors, struct resources refused,
                                const struct gang_turn *step)
{
    for (size_t i = 0; i < refused.count; i++)
        executors =
            gang_executors_within(refused.items[i], demand->driver, demand->executor, executors);
    if (step->shortage == SHORT_OF_NODES)
        return (struct portion){
            next_guess(job, demand, executors, refused), GANG_FEWER_EXECUTORS,
            "was refused by its scheduler while no other job holds the room, which the present "
            "nodes lack or other pods use",
            "more can start as room appears or nodes are added"};

    struct amount room = step->room;
    struct portion portion = {
        gang_executors_within(room, demand->driver, demand->executor, executors),
        GANG_FEWER_EXECUTORS};
    const char *left = resources_format(job->arena, room.name, room.value);
    if (step->shortage == SHORT_OF_QUEUE) {
        portion.executors = portion.executors || !demand->executors ? portion.executors : 1;
        portion.cause = arena_printf(job->arena,
                                     "shares queue \"%s\" with pods that belong to no job and "
                                     "leave %s %s",
                                     step->limit, room.name, left);
        portion.outlook = "raise its capability to run more at once";
        return portion;
    }
    if (resources_get(demand->driver, room.name) > room.value)
        portion.reduction = GANG_NOTHING_RESERVED;
    portion.cause = arena_printf(job->arena,
                                 "is under ResourceQuota \"%s\", which has %s %s left with the "
                                 "job's own pods already counted",
                                 step->limit, room.name, left);
    portion.outlook = "its executors start as far as the quota allows";
    return portion;
}

static void report(struct job *job, const struct demand *demand, struct portion portion,
                   struct resources total, bool stepped)
{
    if (portion.cannot_run) {
        job_warn(job, "TooLargeToRun",
                 "%s does not fit even with its fewest executors: it %s; make its pods smaller or "
                 "raise that limit",
                 job_describe(job), portion.cause);
        return;
    }
    struct gang_notice *notice =
        job_warn(job, "ReservationReduced", "%s %s, so it reserves %d of %d executors (%s); %s",
                 job_describe(job), portion.cause, portion.executors, demand->executors,
                 resources_describe(job->arena, total), portion.outlook);
    notice->instance = stepped ? (int64_t)portion.executors + 1 : 0;
}

struct reservation reservation_decide(struct job *job, const char *queue,
                                      const struct gang_group *stored, bool running,
                                      const struct gang_turn *step)
{
    enum gang_mode mode = job_mode(job, queue);
    struct demand demand = find_demand(job, mode, running ? stored : NULL);
    struct gang_basis basis = stored ? stored->basis : (struct gang_basis){0};

    /* A running job keeps what it started with, until the mode is changed. */
    bool keeps = running && basis.mode == mode && (basis.executors || basis.reduction);
    if (keeps && basis.executors == GANG_DICTATED)
        return (struct reservation){stored->min_resources, basis};
    /* A waiting one that grew back with each new node might never be enqueued. */
    bool stays_reduced = !running && basis.reduction && basis.executors != GANG_DICTATED;

    bool dictated = mode == GANG_FULL && job->app && job->app->resources.count && !keeps &&
                    !stays_reduced && !step;
    struct resources wanted =
        dictated ? job->app->resources : total_of(job, &demand, demand.executors);
    /* A node can be away for a moment. Once a waiting job is sized, only its turn lowers it. */
    const struct gang_capacity *capacity = job->view->capacity(job->view);
    const struct gang_capacity queues = {.queues = capacity->queues};
    bool ignores_nodes = !running && basis.mode && !step;
    if (dictated &&
        !gang_excess(ignores_nodes ? &queues : capacity, gang_ceiling, queue, wanted).need)
        return (struct reservation){wanted, {mode, GANG_DICTATED}};

    struct portion portion = portion_that_fits(job, capacity, queue, &demand, wanted);
    bool is_as_stored =
        portion.executors == basis.executors && portion.reduction == basis.reduction;
    if (ignores_nodes && !is_as_stored)
        portion = portion_that_fits(job, &queues, queue, &demand, wanted);
    if (keeps || (stays_reduced && basis.executors <= portion.executors))
        portion = settled(portion, basis);
    if (step && stored)
        portion = step_down(job, &demand, portion.executors, stored->min_resources, step);

    struct reservation reservation = {
        .basis = {mode, portion.executors, demand.measured, portion.reduction}};
    if (portion.reduction != GANG_NOTHING_RESERVED)
        reservation.total = total_of(job, &demand, portion.executors);
    if (portion.cause)
        report(job, &demand, portion, reservation.total, step != NULL);
    return reservation;
}
