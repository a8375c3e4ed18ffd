/* How much a group reserves. */
#include "lib/gang/podgroups.h"

#include "lib/text.h"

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

/* Says which limit `total` is over, or returns NULL if it could be enqueued on an idle cluster. */
static const char *obstacle(const struct job *job, const char *queue, struct resources total)
{
    for (size_t i = 0; i < total.count; i++) {
        const char *name = total.items[i].name;
        struct gang_ceiling ceiling = gang_ceiling(job->view->capacity(job->view), queue, name);
        if (total.items[i].value > ceiling.value)
            return arena_printf(job->arena, "needs %s %s, but %s can give at most %s", name,
                                resources_format(job->arena, name, total.items[i].value),
                                ceiling.queue
                                    ? arena_printf(job->arena, "queue \"%s\"", ceiling.queue)
                                    : "the cluster",
                                resources_format(job->arena, name, ceiling.value));
    }
    return NULL;
}

static int32_t executors_that_fit(const struct job *job, const char *queue,
                                  const struct demand *demand)
{
    quantity most = demand->executors;
    for (size_t i = 0; i < demand->executor.count; i++) {
        const struct amount *each = &demand->executor.items[i];
        quantity room = gang_ceiling(job->view->capacity(job->view), queue, each->name).value -
                        resources_get(demand->driver, each->name);
        if (room / each->value < most)
            most = room / each->value > 1 ? room / each->value : 1;
    }
    return (int32_t)(most < demand->executors ? most : demand->executors);
}

static void report_shortfall(struct job *job, const char *queue, const struct demand *demand,
                             struct reservation reservation, const char *problem)
{
    const char *still = obstacle(job, queue, reservation.total);
    if (still)
        job_warn(job, "TooLargeToRun",
                 "%s does not fit even with its fewest executors: it %s; make its pods smaller or "
                 "raise that limit",
                 job_describe(job), still);
    else
        job_warn(job, "ReservationReduced",
                 "%s %s, so it reserves what fits: %d of %d executors (%s); ask for less or raise "
                 "that limit",
                 job_describe(job), problem, reservation.basis.executors, demand->executors,
                 resources_describe(job->arena, reservation.total));
}

struct reservation reservation_decide(struct job *job, const char *queue,
                                      const struct gang_group *running)
{
    enum gang_mode mode = job_mode(job, queue);
    struct demand demand = find_demand(job, mode, running);

    /* A running job keeps the count that it started with, until the mode is changed. */
    int32_t kept = running && running->basis.mode == mode ? running->basis.executors : 0;
    if (kept == GANG_DICTATED)
        return (struct reservation){running->min_resources, running->basis};

    bool dictated = !kept && mode == GANG_FULL && job->app && job->app->resources.count;
    struct resources wanted =
        dictated ? job->app->resources : total_of(job, &demand, demand.executors);
    const char *problem = obstacle(job, queue, wanted);
    if (dictated && !problem)
        return (struct reservation){wanted, {mode, GANG_DICTATED}};

    int32_t fitting = problem ? executors_that_fit(job, queue, &demand) : demand.executors;
    int32_t executors = kept && demand.executor.count ? kept : fitting;
    struct reservation reservation = {total_of(job, &demand, executors),
                                      {mode, executors, demand.measured}};
    if (problem && executors == fitting)
        report_shortfall(job, queue, &demand, reservation, problem);
    return reservation;
}
