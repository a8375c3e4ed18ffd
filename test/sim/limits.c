/*
 * The deadlocks that spark-gang is known not to prevent. A case that ends in one is counted, and
 * does not fail. In each, a driver runs and its first executor never gets a node.
 */
#include "test/sim/room.h"
#include "test/sim/rules.h"

static bool has_node_for_executor(const struct world *world, const struct sim_job *job)
{
    for (int node = 0; node < MAX_NODES; node++)
        if (world_node_free(world, node) >= job->spec->executor_cpu)
            return true;
    return false;
}

/* spark-gang sums the nodes. It sees neither how their room is split, nor foreign pods. */
static bool fits_only_by_sums(const struct world *world, const struct sim_job *job)
{
    return job->spec->executor_cpu <= world_total_cpu(world) - world_used(world, ALL_QUEUES);
}

/* With an autoscaler drivers may have half of the nodes, on the guess that executors will end. */
static bool went_ahead_beside_endless_job(const struct world *world)
{
    bool any_is_endless = false;
    each_job(job, world)
        any_is_endless |= job->spec->is_endless && job_count_pods(job, POD_RUNNING) > 1;
    return world->spec->autoscaler && any_is_endless;
}

/*
 * Under `proportion`, drivers that started on borrowed room fill their queue's share once the other
 * queue has pending pods. That passes if one of its jobs can run within its own share.
 */
static bool share_has_shrunk(const struct world *world, const struct sim_job *job)
{
    const struct sim_case *spec = world->spec;
    int queue = job->spec->queue;
    bool other_waits = false;
    each_job(other, world) {
        if (other->spec->queue == queue || !job_count_pods(other, POD_PENDING))
            continue;
        if (other->group.is_parked && case_job_fits_share(spec, other->spec))
            return false;
        other_waits = true;
    }
    return !spec->has_deserved && other_waits &&
           world_used(world, queue) + job->spec->executor_cpu > case_share(spec, queue);
}

bool limits_explain_deadlock(const struct world *world)
{
    each_job(job, world) {
        bool lacks_executor =
            job_count_pods(job, POD_RUNNING) == 1 && job_count_pods(job, POD_PENDING);
        if (!lacks_executor || !case_job_fits(world->spec, job->spec))
            continue;
        if (has_node_for_executor(world, job)
                ? share_has_shrunk(world, job)
                : fits_only_by_sums(world, job) || went_ahead_beside_endless_job(world))
            return true;
    }
    return false;
}
