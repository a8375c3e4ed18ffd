#include "test/sim/kueue/quota.h"

int quota_nominal(const struct sim_case *spec, int queue)
{
    int capability = spec->queues[queue].capability;
    return capability && !spec->kueue.has_cohort ? capability : case_share(spec, queue);
}

int quota_free(const struct sim_case *spec, const int used[MAX_QUEUES], int queue)
{
    int free = 0;
    for (int i = 0; i < spec->queue_count; i++)
        if (i == queue || spec->kueue.has_cohort)
            free += quota_nominal(spec, i) - used[i];
    int capability = spec->queues[queue].capability;
    return most(0, capability ? least(free, capability - used[queue]) : free);
}

int quota_most(const struct sim_case *spec, int queue)
{
    return quota_free(spec, (int[MAX_QUEUES]){0}, queue);
}

const char *kueue_strategy(const struct kueue_spec *kueue)
{
    return kueue->is_strict ? "StrictFIFO" : "BestEffortFIFO";
}

static const char *policy_name(int policy, const char *widest)
{
    return (const char *[]){"Never", "LowerPriority", widest}[policy];
}

const char *kueue_within_queue(const struct kueue_spec *kueue)
{
    return policy_name(kueue->within_queue, "LowerOrNewerEqualPriority");
}

const char *kueue_reclaim(const struct kueue_spec *kueue)
{
    return policy_name(kueue->reclaim, "Any");
}
