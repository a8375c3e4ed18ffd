/* What follows from a case alone, and how it is shown. */
#include "test/sim/case.h"

#include "test/sim/kueue/quota.h"

#include <stdio.h>

static int queue_room(const struct sim_case *spec, int queue)
{
    int capability = spec->queues[queue].capability;
    return capability ? capability - (queue == 0 ? spec->service_cpu : 0) : NEVER;
}

static int namespace_room(const struct sim_case *spec)
{
    return spec->resource_quota ? spec->resource_quota - spec->service_cpu : NEVER;
}

static bool is_within_limits(const struct sim_case *spec, const struct job_spec *job)
{
    return job->driver_cpu + job->executor_cpu <=
           least(queue_room(spec, job->queue), namespace_room(spec));
}

static int others_cpu(const struct sim_case *spec)
{
    return spec->foreign_cpu + spec->service_cpu;
}

bool case_job_fits(const struct sim_case *spec, const struct job_spec *job)
{
    int both = job->driver_cpu + job->executor_cpu;
    int largest_node = spec->node_cpu - (spec->nodes == 1 ? others_cpu(spec) : 0);
    bool fits_apart = spec->nodes > 2 && job->executor_cpu <= largest_node;
    return is_within_limits(spec, job) && (both <= largest_node || fits_apart);
}

static int largest_size(const struct job_spec *job)
{
    return job->driver_cpu + most(job->executors, job->later) * job->executor_cpu;
}

/* The most that a job may hold for ever. */
static int lasting_cpu(const struct sim_case *spec, const struct job_spec *job)
{
    if (job->is_endless && !job->is_broken && !job->is_refused)
        return largest_size(job);
    bool leaves = case_job_can_end(job) && case_job_fits(spec, job) && !job->has_sidecar;
    return leaves ? 0 : job->driver_cpu;
}

/* Executors that never get a node count there too. */
static int lasting_in_namespace(const struct sim_case *spec)
{
    int cpu = 0;
    for (const struct job_spec *job = spec->jobs; job < spec->jobs + spec->job_count; job++)
        cpu += is_within_limits(spec, job) && !case_job_fits(spec, job) ? largest_size(job)
                                                                        : lasting_cpu(spec, job);
    return cpu;
}

static int lasting_in_queue(const struct sim_case *spec, int queue)
{
    int cpu = 0;
    for (const struct job_spec *job = spec->jobs; job < spec->jobs + spec->job_count; job++)
        cpu += job->queue == queue ? lasting_cpu(spec, job) : 0;
    return cpu;
}

static bool has_lasting_room(const struct sim_case *spec, const struct job_spec *job)
{
    int in_all = lasting_in_queue(spec, 0) + lasting_in_queue(spec, 1);
    /* Each further node may be left with a gap that is just too small for a pod. */
    int gaps = (spec->nodes - 1) * (most(job->driver_cpu, job->executor_cpu) - 1);
    int both = job->driver_cpu + job->executor_cpu;
    if (lasting_in_namespace(spec) + both > namespace_room(spec))
        return false;
    return !in_all || (lasting_in_queue(spec, job->queue) + both <= queue_room(spec, job->queue) &&
                       in_all + both + gaps <= spec->nodes * spec->node_cpu - others_cpu(spec));
}

bool case_job_fits_share(const struct sim_case *spec, const struct job_spec *job)
{
    int lasting = lasting_in_queue(spec, job->queue) + (job->queue == 0 ? spec->service_cpu : 0);
    return lasting + job->driver_cpu + job->executor_cpu <= case_share(spec, job->queue);
}

bool case_is_fair(const struct sim_case *spec)
{
    bool must_borrow[MAX_QUEUES] = {0};
    for (const struct job_spec *job = spec->jobs; job < spec->jobs + spec->job_count; job++) {
        bool may_finish = case_job_can_end(job) && is_within_limits(spec, job);
        if (may_finish && !has_lasting_room(spec, job))
            return false;
        must_borrow[job->queue] |= may_finish && !case_job_fits_share(spec, job);
    }
    /*
     * `proportion` lends nothing while the other queue has pending pods. So two queues that must
     * both borrow can block each other on an empty cluster, whatever is reserved.
     */
    return spec->has_deserved || !must_borrow[0] || !must_borrow[1];
}

int case_share(const struct sim_case *spec, int queue)
{
    int weights = spec->queues[0].weight;
    for (int i = 1; i < spec->queue_count; i++)
        weights += spec->queues[i].weight;
    int share = spec->nodes * spec->node_cpu * spec->queues[queue].weight / weights;
    return spec->queues[queue].capability ? least(share, spec->queues[queue].capability) : share;
}

static void print_if(int value, const char *name)
{
    if (value)
        printf(", %s %d", name, value);
}

static void print_job(const struct job_spec *job, int number)
{
    printf("  job %d: at %d s in queue %d, driver %d + %d x %d cpu", number, job->arrives,
           job->queue, job->driver_cpu, job->executors, job->executor_cpu);
    print_if(job->priority, "priority");
    print_if(job->is_endless ? 0 : job->work, "work");
    print_if(job->pull_time, "pull time");
    if (job->is_dynamic)
        printf(", later %d executors, at least %d", job->later, job->min_executors);
    printf("%s%s%s", job->has_sidecar ? ", sidecar" : "", job->is_refused ? ", refused" : "",
           job->is_unreviewed ? ", unreviewed" : "");
    printf("%s%s%s\n", job->is_plain ? ", plain" : "", job->is_endless ? ", endless" : "",
           job->is_broken ? ", broken" : "");
}

static void print_volcano(const struct sim_case *spec)
{
    printf("Volcano: %s%s%s%s", spec->has_deserved ? "capacity" : "proportion",
           spec->overcommit ? ", overcommit" : "", spec->preempt ? ", preempt" : "",
           spec->reclaim ? ", reclaim" : "");
}

static void print_kueue(const struct sim_case *spec)
{
    const struct kueue_spec *kueue = &spec->kueue;
    printf("Kueue: %s, withinClusterQueue %s", kueue_strategy(kueue), kueue_within_queue(kueue));
    if (kueue->has_cohort)
        printf(", a cohort, reclaimWithinCohort %s%s", kueue_reclaim(kueue),
               kueue->shares_fairly ? ", fair sharing" : "");
    print_if(kueue->grace, "grace");
}

void case_print(const struct sim_case *spec)
{
    printf("  nodes: %d x %d cpu", spec->nodes, spec->node_cpu);
    print_if(spec->foreign_cpu, "foreign cpu");
    print_if(spec->service_cpu, "service cpu");
    print_if(spec->resource_quota, "ResourceQuota");
    if (spec->node_lost_for)
        printf(", one lost at %d s for %d s", spec->node_lost_at, spec->node_lost_for);
    if (spec->autoscaler == AUTOSCALER_DELIVERS)
        printf(", an autoscaler adds up to %d x %d cpu", spec->new_nodes, spec->new_node_cpu);
    if (spec->autoscaler == AUTOSCALER_STALLS)
        printf(", an autoscaler adds none");
    printf("\n  --max-wait %ds; ", spec->max_wait);
    (spec->kueue.is_on ? print_kueue : print_volcano)(spec);
    printf("%s\n", spec->spreads ? ", spreads" : "");
    for (int i = 0; i < spec->queue_count; i++) {
        printf("  queue %d: share %d", i, case_share(spec, i));
        print_if(spec->queues[i].capability, "capability");
        printf("\n");
    }
    for (int i = 0; i < spec->job_count; i++)
        print_job(&spec->jobs[i], i);
}
