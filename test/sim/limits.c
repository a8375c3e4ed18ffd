/*
 * The deadlocks that spark-gang is known not to prevent. A case that ends in one is counted, and
 * does not fail. In each, a driver runs and its first executor never gets a node, or is never
 * stored.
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

/* spark-gang does not see other schedulers' pods, which are on the first node. */
static bool foreign_pods_have_its_room(const struct world *world, const struct sim_job *job)
{
    return job->spec->executor_cpu <= world_node_free(world, 0) + world->spec->foreign_cpu;
}

/* The cpu of the executors that endless jobs have been given since `time`, and still have. */
static int taken_for_ever(const struct world *world, int time)
{
    int cpu = 0;
    each_job(job, world)
        each_pod(pod, job)
            if (job->spec->is_endless && pod->number && pod_has_node(pod) && pod->bound >= time)
                cpu += pod_cpu(job, pod);
    return cpu;
}

/*
 * spark-gang sums the nodes, so it does not see an endless job leave gaps that are all too small.
 * And drivers that go ahead of the nodes allow for the executors that run, but not for later ones.
 */
static bool endless_job_has_its_room(const struct world *world, const struct sim_job *job)
{
    int free = world_total_cpu(world) - world->spec->foreign_cpu - world_used(world, ALL_QUEUES);
    int since = world->spec->autoscaler ? taken_for_ever(world, job->spec->arrives) : 0;
    return taken_for_ever(world, 0) && job->spec->executor_cpu <= free + since;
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

/* It stays for ever, or its scheduler does not start it, or Kueue keeps its executors gated. */
static bool stays(const struct world *world, const struct sim_job *job)
{
    return job->outcome || !case_job_can_end(job->spec) || !case_job_fits(world->spec, job->spec) ||
           !job_has_started(job) || job_count_pods(job, POD_GATED);
}

static bool took_no_turn(const struct job_spec *spec)
{
    return spec->is_plain || spec->is_unreviewed ||
           (spec->is_endless && spec->later > spec->executors);
}

/*
 * Only a suspended application waits its turn at a ResourceQuota. Other pods take what was
 * promised, which is safe if each job that can get an executor ends. Nothing tells which of them
 * will stay.
 */
bool limits_explain_full_quota(const struct world *world)
{
    int staying = 0;
    bool one_took_no_turn = false;
    each_job(job, world) {
        staying += stays(world, job) ? job_charge(job) : 0;
        one_took_no_turn |= job_charge(job) && took_no_turn(job->spec);
    }
    each_job(job, world) {
        int cpu = job->spec->executor_cpu;
        if (one_took_no_turn && !stays(world, job) && job_charge(job) == job->spec->driver_cpu &&
            !world_has_quota_for(world, cpu) && world_has_quota_for(world, cpu - staying))
            return true;
    }
    return false;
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
                : foreign_pods_have_its_room(world, job) || endless_job_has_its_room(world, job))
            return true;
    }
    return false;
}
