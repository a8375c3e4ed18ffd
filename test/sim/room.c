#include "test/sim/room.h"

#include <stddef.h>

/* The longest that a promise may last after a job's first executor, and with none. */
enum { AFTER_FIRST_EXECUTOR = 60, WITHOUT_EXECUTOR = 90 };

/* And while its executors may be waiting for new nodes. Rule 7 lets a wrong guess cost that time.
 */
enum { FOR_NEW_NODES = 10 * 60 };

static int capability(const struct world *world, const struct sim_job *job)
{
    int own = world->spec->queues[job->spec->queue].capability;
    return own ? own : NEVER;
}

/* What is left of the queue and of `nodes` once each other job has what `holds` says. */
static int left_for(const struct world *world, const struct sim_job *job, int nodes,
                    int (*holds)(const struct world *, const struct sim_job *holder,
                                 const struct sim_job *job))
{
    int services = world->spec->service_cpu;
    int queue = capability(world, job) - (job->spec->queue == 0 ? services : 0);
    nodes -= services;
    each_job(other, world) {
        int held = other != job && holds ? holds(world, other, job) : 0;
        nodes -= held;
        queue -= other->spec->queue == job->spec->queue ? held : 0;
    }
    return least(queue, nodes);
}

static int nodes_to_count_on(const struct world *world)
{
    return world->spec->autoscaler ? NEVER : world_total_cpu(world);
}

int room_at_most(const struct world *world, const struct sim_job *job)
{
    return left_for(world, job, world_total_cpu(world), NULL);
}

int room_whole_job(const struct world *world, const struct sim_job *job)
{
    int room = left_for(world, job, nodes_to_count_on(world), NULL);
    int fitting = (room - job->spec->driver_cpu) / job->spec->executor_cpu;
    return job_size(job, least(job->spec->executors, most(fitting, 1)));
}

int room_promised_until(const struct world *world, const struct sim_job *job)
{
    const struct pod *driver = &job->pods[DRIVER];
    if (job->outcome || !job->group.exists || job->group.is_parked || driver->state == POD_BROKEN)
        return 0;
    if (driver->state != POD_RUNNING)
        return NEVER;
    if (job->spec->is_refused)
        return 0;
    if (world->spec->autoscaler && job_count_pods(job, POD_PENDING))
        return job->executors_changed_at + FOR_NEW_NODES;
    return job->executors_changed_at +
           (job_used(job) > job->spec->driver_cpu ? AFTER_FIRST_EXECUTOR : WITHOUT_EXECUTOR);
}

/* A job whose executors are pending keeps its minimum, or it might never get one. */
static int most_held(const struct world *world, const struct sim_job *holder,
                     const struct sim_job *job)
{
    (void)job;
    /* The pods and the reservation of a job that has just ended take a moment to go. */
    if (holder->outcome && holder->ended == world->now)
        return job_size(holder, most(holder->spec->executors, holder->spec->later));
    if (world->now < room_promised_until(world, holder) || holder->recalled_at == world->now)
        return most(job_used(holder), job_size(holder, holder->spec->executors));
    bool wants_more = job_has_started(holder) && job_count_pods(holder, POD_PENDING);
    return most(job_used(holder), wants_more ? job_minimum(holder) : 0);
}

static bool outranks(const struct sim_job *job, const struct sim_job *other)
{
    return job->spec->queue == other->spec->queue && job->spec->priority > other->spec->priority;
}

static int most_kept(const struct world *world, const struct sim_job *holder,
                     const struct sim_job *job)
{
    int held = most_held(world, holder, job);
    return outranks(job, holder) && job_has_started(holder) ? least(held, job_minimum(holder))
                                                            : held;
}

static int least_kept(const struct world *world, const struct sim_job *holder,
                      const struct sim_job *job)
{
    bool is_in_queue = job->spec->queue == holder->spec->queue;
    /* Of two queues' jobs that are let in together, either may have been the first. */
    bool is_let_in =
        holder->group.phase == PHASE_INQUEUE || (holder->is_just_let_in && is_in_queue);
    bool is_starting =
        holder->pods[DRIVER].state == POD_PULLING || (job_waits(holder) && is_let_in);
    int promised = least(holder->group.reserved, room_whole_job(world, holder));
    int held = most(job_used(holder), is_starting ? promised : 0);
    bool may_yield = outranks(job, holder) || !is_in_queue;
    return may_yield ? least(held, job_minimum(holder)) : held;
}

static int true_nodes(const struct world *world)
{
    return world_total_cpu(world) - world->spec->foreign_cpu;
}

int room_surely_free(const struct world *world, const struct sim_job *job)
{
    return left_for(world, job, true_nodes(world), most_held);
}

/* What a queue is owed: the rest of its share, as far as the other can give it back. */
static int owed(const struct world *world, const struct sim_job *job)
{
    int queue = job->spec->queue;
    int own = queue == 0 ? world->spec->service_cpu : 0;
    int kept = world->spec->service_cpu - own;
    each_job(other, world) {
        int held = other == job ? 0 : most_held(world, other, job);
        if (other->spec->queue == queue)
            own += held;
        else
            kept += job_has_started(other) ? least(held, job_minimum(other)) : held;
    }
    /* Executors go whole, and a borrower is not taken below its own share. */
    kept = most(kept, case_share(world->spec, 1 - queue) + LARGEST_EXECUTOR - 1);
    return least(case_share(world->spec, queue), true_nodes(world) - kept) - own;
}

int room_surely_due(const struct world *world, const struct sim_job *job)
{
    int due = left_for(world, job, true_nodes(world), most_kept);
    return world->spec->queue_count > 1 ? most(due, owed(world, job)) : due;
}

int room_possibly_due(const struct world *world, const struct sim_job *job)
{
    return left_for(world, job, nodes_to_count_on(world), least_kept);
}

bool room_on_nodes(const struct world *world, const struct sim_job *job)
{
    int gaps = 0; /* For an executor. The driver may be put in any one of them. */
    for (int node = 0; node < MAX_NODES; node++) {
        int free = world_node_free(world, node);
        if (free >= job_size(job, 1))
            return true;
        gaps += free >= most(job->spec->driver_cpu, job->spec->executor_cpu);
    }
    return gaps >= 2;
}
