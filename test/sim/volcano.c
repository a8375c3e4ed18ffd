/*
 * One cycle of Volcano's scheduler, after its source at 1.15. Only enqueue looks at reservations:
 * allocate, preempt and reclaim go pod by pod. An evicted pod is gone at once.
 * test/scenarios/test_volcano_model.py compares it with the real one. Two things are kinder here:
 *
 * - The real reclaim may take an unprotected driver before its executors.
 * - Under `capacity`, 1.15 lets a queue reclaim while any one resource is within its share. So two
 *   queues that are over their shares of cpu, but not of memory, evict each other's pods.
 */
#include "test/sim/world.h"

#include <stddef.h>

enum { MILLI = 1000, OVERCOMMIT_PERCENT = 120 };

struct cycle {
    struct world *world;
    int deserved[MAX_QUEUES]; /* In thousandths of a cpu. */
};

static int capability(const struct world *world, int queue)
{
    int own = world->spec->queues[queue].capability;
    return least(own ? own : NEVER, world_total_cpu(world));
}

/* Pending pods count, even those of a group that is not enqueued. */
static int requested(const struct world *world, int queue)
{
    int cpu = world_used(world, queue);
    each_job(job, world)
        each_pod(pod, job)
            if (job->spec->queue == queue && job->group.exists && pod->state == POD_PENDING)
                cpu += pod_cpu(job, pod);
    return cpu;
}

/* `proportion` splits the nodes by weight, and gives one queue what the other does not ask for. */
static int deserved_by_weight(const struct world *world, int queue)
{
    const struct sim_case *spec = world->spec;
    int other = 1 - queue;
    int total = MILLI * world_total_cpu(world);
    int wants = MILLI * least(requested(world, queue), capability(world, queue));
    if (spec->queue_count == 1)
        return wants;
    int other_wants = MILLI * least(requested(world, other), capability(world, other));
    int weight = spec->queues[queue].weight;
    int part = total * weight / (weight + spec->queues[other].weight);
    return least(wants, most(part, total - other_wants));
}

static bool is_enqueued(const struct sim_job *job)
{
    return job->group.exists && job->group.phase >= PHASE_INQUEUE;
}

/*
 * Between queues, the one with less of its share goes first. Within one it is priority, then who
 * uses less (`gang` and `drf`), then age. So a waiting driver goes before a running job's
 * executors.
 */
static bool goes_before(const struct cycle *cycle, const struct sim_job *a, const struct sim_job *b)
{
    int first = a->spec->queue;
    int second = b->spec->queue;
    if (first != second) {
        int lead = world_used(cycle->world, second) * cycle->deserved[first] -
                   world_used(cycle->world, first) * cycle->deserved[second];
        return lead ? lead > 0 : first < second;
    }
    if (a->spec->priority != b->spec->priority)
        return a->spec->priority > b->spec->priority;
    if (job_used(a) != job_used(b))
        return job_used(a) < job_used(b);
    return a->pods[DRIVER].created < b->pods[DRIVER].created;
}

/* Calls `act` for the job whose turn it is, again and again, until it has failed for every job. */
static void take_turns(struct cycle *cycle, bool (*act)(struct cycle *, struct sim_job *))
{
    bool is_done[MAX_JOBS] = {0};
    for (;;) {
        struct sim_job *next = NULL;
        each_job(job, cycle->world)
            if (!is_done[job->number] && job->group.exists && !job->outcome &&
                (!next || goes_before(cycle, job, next)))
                next = job;
        if (!next)
            return;
        is_done[next->number] = !act(cycle, next);
    }
}

/* What a job uses above its reservation is "elastic", and looks free to the queue's check. */
static bool may_enqueue(const struct world *world, const struct sim_job *job)
{
    int queue = job->spec->queue;
    int in_queue = job->group.reserved + world_used(world, queue);
    int on_nodes = job->group.reserved + world_used(world, ALL_QUEUES) + world->spec->foreign_cpu;
    each_job(other, world) {
        if (!is_enqueued(other))
            continue;
        int unused = other->group.reserved - job_used(other);
        in_queue += other->spec->queue == queue ? unused : 0;
        on_nodes += most(unused, 0);
    }
    return in_queue <= capability(world, queue) &&
           (!world->spec->overcommit ||
            100 * on_nodes <= OVERCOMMIT_PERCENT * world_total_cpu(world));
}

static bool enqueue(struct cycle *cycle, struct sim_job *job)
{
    if (!is_enqueued(job) && (!job->group.reserved || may_enqueue(cycle->world, job)))
        job->group.phase = PHASE_INQUEUE;
    return false;
}

static struct pod *next_pod(struct sim_job *job)
{
    if (is_enqueued(job) && !job->group.is_parked)
        each_pod(pod, job)
            if (pod->state == POD_PENDING)
                return pod;
    return NULL;
}

static bool is_within_share(const struct cycle *cycle, int queue, int more)
{
    return MILLI * (world_used(cycle->world, queue) + more) <= cycle->deserved[queue];
}

/* Under `capacity` a queue may borrow up to its capability. Under `proportion` it may not. */
static bool queue_allows(const struct cycle *cycle, int queue, int cpu)
{
    if (!cycle->world->spec->has_deserved)
        return is_within_share(cycle, queue, cpu);
    return world_used(cycle->world, queue) + cpu <= capability(cycle->world, queue);
}

static bool allocate(struct cycle *cycle, struct sim_job *job)
{
    struct pod *pod = next_pod(job);
    return pod && queue_allows(cycle, job->spec->queue, pod_cpu(job, pod)) &&
           nodes_place(cycle->world, job, pod);
}

static bool may_evict(const struct cycle *cycle, const struct sim_job *job,
                      const struct sim_job *victim, int cpu)
{
    const struct sim_case *spec = cycle->world->spec;
    if (victim->spec->queue == job->spec->queue)
        return spec->preempt && victim->spec->priority < job->spec->priority;
    return spec->reclaim && is_within_share(cycle, job->spec->queue, cpu) &&
           !is_within_share(cycle, victim->spec->queue, 0);
}

static bool fits_on(const struct cycle *cycle, const struct sim_job *job, int cpu, int node)
{
    return world_node_free(cycle->world, node) >= cpu && queue_allows(cycle, job->spec->queue, cpu);
}

/* A job loses its executors on a node before its driver. */
static struct pod *pod_to_evict(struct sim_job *job, int node)
{
    for (int i = MAX_PODS - 1; i >= (job->driver_is_protected ? 1 : 0); i--)
        if (job->pods[i].state == POD_RUNNING && job->pods[i].node == node)
            return &job->pods[i];
    return NULL;
}

/* Evicts from one node, from the job that is last in order, until `cpu` fits. It may never. */
static bool clear_node(struct cycle *cycle, const struct sim_job *job, int cpu, int node)
{
    while (!fits_on(cycle, job, cpu, node)) {
        struct sim_job *victim = NULL;
        each_job(other, cycle->world)
            if (pod_to_evict(other, node) && may_evict(cycle, job, other, cpu) &&
                (!victim || goes_before(cycle, victim, other)))
                victim = other;
        if (!victim)
            return false;
        struct pod *pod = pod_to_evict(victim, node);
        pod->state = POD_ABSENT;
        world_change(cycle->world, "job %d evicts a pod of job %d", job->number, victim->number);
        if (pod->number)
            victim->has_evicted_executors = true;
        else
            world_end_job(cycle->world, victim, OUTCOME_EVICTED);
    }
    return true;
}

/* Both evict only if that makes room for the pod, so each node is first tried on a copy. */
static bool preempt_or_reclaim(struct cycle *cycle, struct sim_job *job)
{
    struct pod *pod = next_pod(job);
    for (int node = 0; pod && node < MAX_NODES; node++) {
        if (!cycle->world->node_cpu[node])
            continue;
        struct world copy = *cycle->world;
        struct cycle trial = *cycle;
        copy.is_traced = false;
        trial.world = &copy;
        if (clear_node(&trial, job, pod_cpu(job, pod), node)) {
            clear_node(cycle, job, pod_cpu(job, pod), node);
            nodes_bind(cycle->world, job, pod, node);
            return true;
        }
    }
    return false;
}

static void update_group(struct sim_job *job)
{
    struct pod_group *group = &job->group;
    bool has_members = job_used(job) && !group->is_parked;
    group->running = job_count_pods(job, POD_RUNNING) + job_count_pods(job, POD_LINGERING);
    group->is_unschedulable |= !has_members;
    if (has_members)
        group->phase = PHASE_RUNNING;
    else if (group->phase != PHASE_INQUEUE)
        group->phase = PHASE_PENDING;
}

void volcano_step(struct world *world)
{
    const struct sim_case *spec = world->spec;
    struct cycle cycle = {world};
    for (int queue = 0; queue < spec->queue_count; queue++)
        cycle.deserved[queue] =
            spec->has_deserved ? MILLI * case_share(spec, queue) : deserved_by_weight(world, queue);
    take_turns(&cycle, enqueue);
    take_turns(&cycle, allocate);
    if (spec->preempt || spec->reclaim)
        take_turns(&cycle, preempt_or_reclaim);
    for (int queue = 0; queue < spec->queue_count; queue++)
        world->allocated[queue] = world_used(world, queue);
    each_job(job, world) {
        /* Without us, a group is deleted with its job. */
        job->group.exists &= world->controller || !job->outcome;
        if (job->group.exists)
            update_group(job);
    }
}
