/* Random cases. They are small and crowded, so that most have jobs that wait. */
#include "test/sim/case.h"

/* SplitMix64, since the C library's generators differ between systems. */
static int between(uint64_t *state, int low, int high)
{
    uint64_t bits = *state += UINT64_C(0x9e3779b97f4a7c15);
    bits = (bits ^ (bits >> 30)) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ (bits >> 27)) * UINT64_C(0x94d049bb133111eb);
    return low + (int)((bits ^ (bits >> 31)) % (uint64_t)(high - low + 1));
}

static bool one_in(uint64_t *state, int count)
{
    return between(state, 1, count) == 1;
}

static void generate_nodes(uint64_t *state, struct sim_case *spec)
{
    spec->nodes = between(state, 1, 3);
    spec->node_cpu = between(state, 4, spec->nodes == 1 ? 16 : 8);
    if (one_in(state, 5))
        spec->foreign_cpu = between(state, 1, spec->node_cpu / 2);
    if (one_in(state, 6))
        spec->service_cpu = between(state, 1, spec->node_cpu / 3);
    if (one_in(state, 6)) {
        spec->node_lost_at = between(state, 1, 150);
        spec->node_lost_for = one_in(state, 3) ? 3 : between(state, 30, 400);
    }
    if (one_in(state, 4))
        spec->autoscaler = one_in(state, 2) ? AUTOSCALER_STALLS : AUTOSCALER_DELIVERS;
    spec->new_nodes = between(state, 1, MAX_NODES - spec->nodes);
    spec->new_node_cpu = spec->node_cpu + (one_in(state, 2) ? 4 : 0);
}

static void generate_volcano(uint64_t *state, struct sim_case *spec)
{
    spec->overcommit = one_in(state, 2);
    spec->preempt = one_in(state, 3);
    spec->reclaim = one_in(state, 3);
    spec->spreads = one_in(state, 2);
    spec->has_deserved = one_in(state, 2);
    spec->queue_count = one_in(state, 3) ? 2 : 1;
    for (int i = 0; i < spec->queue_count; i++) {
        spec->queues[i].weight = between(state, 1, 3);
        if (one_in(state, 2))
            spec->queues[i].capability =
                spec->service_cpu + between(state, 4, spec->nodes * spec->node_cpu + 2);
    }
}

static struct job_spec generate_job(uint64_t *state, const struct sim_case *spec, int period)
{
    struct job_spec job = {.arrives = between(state, 0, period)};
    job.queue = between(state, 0, spec->queue_count - 1);
    job.priority = one_in(state, 4) ? between(state, 1, 2) : 0;
    job.driver_cpu = one_in(state, 4) ? 2 : 1;
    job.executor_cpu = one_in(state, 2) ? 1 : between(state, 2, LARGEST_EXECUTOR);
    if (one_in(state, 40))
        job.executor_cpu = spec->node_cpu + 1;
    job.executors = between(state, 1, one_in(state, 4) ? MAX_EXECUTORS : 4);
    job.work = job.executors * between(state, 10, 240);
    job.is_endless = one_in(state, 6);
    job.is_dynamic = one_in(state, 4);
    if (job.is_dynamic) {
        job.later = between(state, job.is_endless ? 0 : 1, MAX_EXECUTORS);
        job.min_executors = between(state, 0, least(job.executors, job.later));
    }
    job.is_plain = !job.is_dynamic && one_in(state, 4);
    job.pull_time = one_in(state, 8) ? between(state, 20, 400) : 0;
    job.is_broken = one_in(state, 16);
    return job;
}

struct sim_case case_generate(uint64_t seed)
{
    uint64_t *state = &seed;
    struct sim_case spec = {.max_wait = one_in(state, 5) ? 120 : 30};
    generate_nodes(state, &spec);
    generate_volcano(state, &spec);
    spec.job_count = between(state, 2, MAX_JOBS);
    int period = one_in(state, 3) ? 3 : 200; /* A backlog, or a stream. */
    for (int i = 0; i < spec.job_count; i++)
        spec.jobs[i] = generate_job(state, &spec, period);

    /* Take away what lasts for ever, a job at a time, until the rest can finish beside it. */
    for (int i = 0; i < spec.job_count && !case_is_fair(&spec); i++) {
        struct job_spec *job = &spec.jobs[i];
        job->is_endless = job->is_broken = false;
        job->later = job->is_dynamic ? most(job->later, 1) : 0;
        if (!case_job_fits(&spec, job))
            job->driver_cpu = job->executor_cpu = 1;
    }
    return case_is_fair(&spec) ? spec : case_generate(*state);
}

struct sim_case case_generate_for_kueue(uint64_t seed)
{
    struct sim_case spec = case_generate(seed);
    uint64_t *state = &(uint64_t){~seed};
    bool has_cohort = one_in(state, 2);
    while (has_cohort && spec.queue_count == 1)
        spec = case_generate((uint64_t)between(state, 0, NEVER));
    spec.kueue = (struct kueue_spec){true, .has_cohort = has_cohort};
    spec.kueue.is_strict = one_in(state, 4);
    spec.kueue.shares_fairly = has_cohort && one_in(state, 3);
    spec.kueue.within_queue = between(state, PREEMPT_NEVER, PREEMPT_EQUAL_TOO);
    spec.kueue.reclaim = has_cohort ? between(state, PREEMPT_NEVER, PREEMPT_EQUAL_TOO) : 0;
    spec.kueue.grace = one_in(state, 2) ? between(state, 1, 8) : 0;
    return spec;
}

struct sim_case case_add_obstacles(struct sim_case spec, uint64_t seed)
{
    uint64_t *state = &(uint64_t){seed << 32};
    if (one_in(state, 2))
        return spec;
    bool has_races = one_in(state, 4);
    bool lacks_operator = one_in(state, 4);
    for (struct job_spec *job = spec.jobs; job < spec.jobs + spec.job_count; job++) {
        job->is_plain |= lacks_operator && !job->is_dynamic;
        job->is_unreviewed = has_races && !job->is_plain;
        job->has_sidecar = one_in(state, 6);
        job->is_refused = !job->is_plain && one_in(state, 8);
        if (!case_is_fair(&spec))
            job->has_sidecar = job->is_refused = false;
    }
    if (!one_in(state, 4))
        spec.resource_quota = spec.service_cpu + between(state, 3, spec.nodes * spec.node_cpu + 2);
    while (!case_is_fair(&spec))
        spec.resource_quota++;
    return spec;
}
