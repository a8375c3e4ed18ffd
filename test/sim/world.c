#include "test/sim/world.h"

#include <stdarg.h>
#include <stdio.h>

void world_wake_at(struct world *world, int time)
{
    if (time > world->now)
        world->next_step = least(world->next_step, time);
}

PRINTF(2, 0) static void trace(const struct world *world, const char *format, va_list arguments)
{
    if (!world->is_traced)
        return;
    printf("  %5d s  ", world->now);
    vprintf(format, arguments);
    printf("\n");
}

void world_trace(const struct world *world, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    trace(world, format, arguments);
    va_end(arguments);
}

void world_change(struct world *world, const char *format, ...)
{
    world->changed_at = world->now;
    world_wake_at(world, world->now + 1);
    va_list arguments;
    va_start(arguments, format);
    trace(world, format, arguments);
    va_end(arguments);
}

void world_fail(struct world *world, const char *rule, const char *format, ...)
{
    if (world->broken_rule)
        return;
    world->broken_rule = rule;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(world->complaint, sizeof world->complaint, format, arguments);
    va_end(arguments);
}

void world_set_stage(struct world *world, struct sim_job *job, enum stage stage)
{
    static const char *const words[] = {[STAGE_NEW] = "arrives",
                                        [STAGE_SUSPENDED] = "is suspended",
                                        [STAGE_RESUMED] = "is resumed",
                                        [STAGE_REFUSED] = "has its driver refused",
                                        [STAGE_SUBMITTED] = "is submitted"};
    if (stage != job->stage)
        world_change(world, "job %d %s", job->number, words[stage]);
    job->stage = stage;
    job->stage_since = world->now;
}

void world_end_job(struct world *world, struct sim_job *job, enum outcome outcome)
{
    static const char *const words[] = {[OUTCOME_FINISHED] = "finishes",
                                        [OUTCOME_DENIED] = "is denied",
                                        [OUTCOME_EVICTED] = "has its driver evicted",
                                        [OUTCOME_NODE_LOST] = "loses its driver with the node"};
    each_pod(pod, job)
        pod->state = pod == job->pods && outcome != OUTCOME_DENIED ? POD_FINISHED : POD_ABSENT;
    if (outcome == OUTCOME_FINISHED && job->spec->has_sidecar)
        job->pods[DRIVER].state = POD_LINGERING;
    if (!job->outcome) {
        job->outcome = outcome;
        job->ended = world->now;
    }
    world_change(world, "job %d %s", job->number, words[outcome]);
}

int job_count_pods(const struct sim_job *job, enum pod_state state)
{
    int count = 0;
    each_pod(pod, job)
        count += pod->state == state;
    return count;
}

int job_used(const struct sim_job *job)
{
    int used = 0;
    each_pod(pod, job)
        used += pod_has_node(pod) ? pod_cpu(job, pod) : 0;
    return used;
}

int job_charge(const struct sim_job *job)
{
    int cpu = 0;
    each_pod(pod, job)
        cpu += pod->state != POD_ABSENT && pod->state != POD_FINISHED ? pod_cpu(job, pod) : 0;
    return cpu;
}

int world_charge(const struct world *world)
{
    int cpu = world->spec->service_cpu;
    each_job(job, world)
        cpu += job_charge(job);
    return cpu;
}

bool world_has_quota_for(const struct world *world, int cpu)
{
    return !world->spec->resource_quota || world_charge(world) + cpu <= world->spec->resource_quota;
}

/* The pods that are not Spark's are on the first node, and come and go with it. */
int world_used(const struct world *world, int queue)
{
    int used = queue <= 0 && world->node_cpu[0] ? world->spec->service_cpu : 0;
    each_job(job, world)
        if (queue == ALL_QUEUES || job->spec->queue == queue)
            used += job_used(job);
    return used;
}

int world_node_free(const struct world *world, int node)
{
    int free = world->node_cpu[node];
    if (!free)
        return 0;
    each_job(job, world)
        each_pod(pod, job)
            free -= pod_has_node(pod) && pod->node == node ? pod_cpu(job, pod) : 0;
    return free - (node == 0 ? world->spec->foreign_cpu + world->spec->service_cpu : 0);
}

int world_total_cpu(const struct world *world)
{
    int total = 0;
    for (int node = 0; node < MAX_NODES; node++)
        total += world->node_cpu[node];
    return total;
}
