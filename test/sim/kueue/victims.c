/*
 * Whom Kueue preempts. It takes candidates in order until the preemptor fits, and then spares each
 * that turns out not to be needed. All queues have the same weight for fair sharing.
 */
#include "test/sim/kueue/kueue.h"
#include "test/sim/kueue/quota.h"

struct search {
    const struct sim_case *spec;
    int queue, cpu; /* The preemptor's. */
    bool may_borrow;
    int used[MAX_QUEUES]; /* Without the victims. */
    struct victims victims;
};

static bool policy_allows(const struct kueue_spec *kueue, const struct sim_workload *preemptor,
                          const struct sim_workload *other)
{
    bool is_in_queue = queue_of(other) == queue_of(preemptor);
    int policy = is_in_queue ? kueue->within_queue : kueue->reclaim;
    if (policy == PREEMPT_NEVER || !(is_in_queue || kueue->has_cohort))
        return false;
    bool is_newer_equal =
        other->priority == preemptor->priority && other->created > preemptor->created;
    return other->priority < preemptor->priority ||
           (policy == PREEMPT_EQUAL_TOO && (!is_in_queue || is_newer_equal));
}

static bool goes_before(const struct sim_workload *a, const struct sim_workload *b, int queue)
{
    if (!a->preemption != !b->preemption)
        return a->preemption != NULL;
    if (queue_of(a) != queue_of(b))
        return queue_of(b) == queue;
    return a->priority != b->priority ? a->priority < b->priority : a->admitted_at > b->admitted_at;
}

static struct victims find_candidates(const struct world *world,
                                      const struct sim_workload *preemptor)
{
    struct victims all = {0};
    each_workload(other, world) {
        if (!cpu_counted(other) || !policy_allows(&world->spec->kueue, preemptor, other))
            continue;
        int at = all.count++;
        for (; at > 0 && goes_before(other, all.items[at - 1], queue_of(preemptor)); at--)
            all.items[at] = all.items[at - 1];
        all.items[at] = other;
    }
    return all;
}

/* What a queue would borrow, with the preemptor admitted. */
static int borrowed(const struct search *search, int queue)
{
    int used = search->used[queue] + (queue == search->queue ? search->cpu : 0);
    return most(0, used - quota_nominal(search->spec, queue));
}

static bool fits(const struct search *search)
{
    return search->cpu <= quota_free(search->spec, search->used, search->queue) &&
           (search->may_borrow || !borrowed(search, search->queue));
}

static void take(struct search *search, struct sim_workload *victim)
{
    search->used[queue_of(victim)] -= cpu_counted(victim);
    search->victims.items[search->victims.count++] = victim;
}

static struct victims fewest_needed(struct search search)
{
    struct victims *victims = &search.victims;
    if (!fits(&search))
        return (struct victims){0};
    for (int i = victims->count - 2; i >= 0; i--) {
        const struct sim_workload *victim = victims->items[i];
        search.used[queue_of(victim)] += cpu_counted(victim);
        if (fits(&search))
            victims->items[i] = victims->items[--victims->count];
        else
            search.used[queue_of(victim)] -= cpu_counted(victim);
    }
    return *victims;
}

/* A preemptor may either borrow, or take from a queue that borrows. */
static struct victims by_order(struct search search, const struct victims *candidates,
                               bool reclaims)
{
    search.may_borrow = !reclaims;
    for (int i = 0; i < candidates->count && !fits(&search); i++) {
        int queue = queue_of(candidates->items[i]);
        if (queue == search.queue || (reclaims && borrowed(&search, queue)))
            take(&search, candidates->items[i]);
    }
    return fewest_needed(search);
}

/* Removes the first candidate of the queue that borrows most, or returns NULL. */
static struct sim_workload *next_by_share(const struct search *search, struct victims *candidates)
{
    struct sim_workload **best = NULL;
    for (struct sim_workload **item = candidates->items;
         item < candidates->items + candidates->count; item++) {
        if (!*item || (queue_of(*item) != search->queue && !borrowed(search, queue_of(*item))))
            continue;
        if (!best || borrowed(search, queue_of(*item)) > borrowed(search, queue_of(*best)))
            best = item;
    }
    struct sim_workload *next = best ? *best : NULL;
    if (best)
        *best = NULL;
    return next;
}

/* The default strategies: LessThanOrEqualToFinalShare, and then once LessThanInitialShare. */
static struct victims by_share(struct search search, struct victims candidates)
{
    search.may_borrow = true;
    struct sim_workload *spared = NULL;
    struct sim_workload *next;
    while (!fits(&search) && (next = next_by_share(&search, &candidates))) {
        int left = most(0, borrowed(&search, queue_of(next)) - cpu_counted(next));
        if (queue_of(next) == search.queue || borrowed(&search, search.queue) <= left)
            take(&search, next);
        else if (!spared)
            spared = next;
    }
    if (!fits(&search) && spared &&
        borrowed(&search, search.queue) < borrowed(&search, queue_of(spared)))
        take(&search, spared);
    return fewest_needed(search);
}

struct victims victims_find(const struct world *world, const struct sim_workload *preemptor,
                            int cpu)
{
    struct search search = {world->spec, queue_of(preemptor), cpu};
    admission_usage(world, search.used);
    struct victims candidates = find_candidates(world, preemptor);
    if (world->spec->kueue.shares_fairly)
        return by_share(search, candidates);
    bool others_borrow = false;
    for (int i = 0; i < candidates.count; i++)
        others_borrow |= queue_of(candidates.items[i]) != search.queue &&
                         borrowed(&search, queue_of(candidates.items[i]));
    struct victims victims = {0};
    if (others_borrow && search.used[search.queue] < quota_nominal(world->spec, search.queue))
        victims = by_order(search, &candidates, true);
    return victims.count ? victims : by_order(search, &candidates, false);
}
