/* Kueue's scheduler. Each cycle looks at the first Workload of every ClusterQueue. */
#include "test/sim/kueue/kueue.h"
#include "test/sim/kueue/objects.h"
#include "test/sim/kueue/quota.h"

/* What could be done for a queue's first Workload, if it were the only one. */
struct entry {
    struct sim_workload *workload;
    int executors, cpu;
    enum { FITS, NEEDS_VICTIMS, CANNOT_FIT } mode;
    struct victims victims;
    int borrowed; /* By its queue, once it is admitted. */
    const char *refusal;
};

struct cycle {
    struct world *world;
    struct arena *arena;
    int used[MAX_QUEUES];   /* With what the cycle's earlier entries take or reserve. */
    struct victims victims; /* Theirs. */
    bool has_moved;
};

void admission_usage(const struct world *world, int used[MAX_QUEUES])
{
    for (int queue = 0; queue < MAX_QUEUES; queue++)
        used[queue] = queue == 0 ? world->spec->service_cpu : 0;
    each_workload(workload, world)
        used[queue_of(workload)] += cpu_counted(workload);
}

struct sim_workload *admission_head(const struct world *world, int queue)
{
    struct sim_workload *head = NULL;
    each_workload(workload, world) {
        if (queue_of(workload) != queue || !is_pending(workload) || workload->is_set_aside ||
            workload->is_out_of_line)
            continue;
        if (workload->is_preempting)
            return workload;
        if (!head || workload->priority > head->priority)
            head = workload;
    }
    return head;
}

void admission_retry(struct world *world, int queue)
{
    each_workload(workload, world)
        if (queue_of(workload) == queue || world->spec->kueue.has_cohort)
            workload->is_set_aside = false;
    world_wake_at(world, world->now + 1);
}

static void add_pod_set(const struct cycle *cycle, struct entry *entry, const char *name, int cpu)
{
    const struct sim_case *spec = cycle->world->spec;
    int queue = queue_of(entry->workload);
    int before = entry->cpu;
    entry->cpu += cpu;
    int lacking = entry->cpu - quota_free(spec, cycle->used, queue);
    if (!cpu || lacking <= 0 || entry->mode == CANNOT_FIT)
        return;
    bool is_too_large = entry->cpu > quota_most(spec, queue);
    bool may_preempt = entry->cpu <= quota_nominal(spec, queue) ||
                       (spec->kueue.shares_fairly && spec->kueue.reclaim);
    entry->mode = may_preempt && !is_too_large ? NEEDS_VICTIMS : CANNOT_FIT;
    const char *why =
        is_too_large
            ? arena_printf(cycle->arena,
                           "insufficient quota for cpu in flavor " FLAVOR
                           ", previously considered podsets requests (%d) + current podset request "
                           "(%d) > maximum capacity (%d)",
                           before, cpu, quota_most(spec, queue))
            : arena_printf(cycle->arena,
                           "insufficient unused quota for cpu in flavor " FLAVOR ", %d more needed",
                           lacking);
    entry->refusal = arena_printf(cycle->arena, "%s%scouldn't assign flavors to pod set %s: %s",
                                  entry->refusal, *entry->refusal ? "; " : "", name, why);
}

static struct entry entry_with(const struct cycle *cycle, struct sim_workload *workload,
                               int executors)
{
    int queue = queue_of(workload);
    struct entry entry = {workload, executors, .refusal = ""};
    add_pod_set(cycle, &entry, "driver", workload->driver_cpu);
    add_pod_set(cycle, &entry, "executor", executors * workload->executor_cpu);
    if (entry.mode == NEEDS_VICTIMS)
        entry.victims = victims_find(cycle->world, workload, entry.cpu);
    int used = cycle->used[queue] + entry.cpu;
    for (int i = 0; i < entry.victims.count; i++)
        used -= queue_of(entry.victims.items[i]) == queue ? cpu_counted(entry.victims.items[i]) : 0;
    if (cycle->world->spec->kueue.has_cohort)
        entry.borrowed = most(0, used - quota_nominal(cycle->world->spec, queue));
    return entry;
}

/* The most executors for which there is quota or there are victims, or else the whole's refusal. */
static struct entry nominate(const struct cycle *cycle, struct sim_workload *workload)
{
    int fewest = workload->min_count ? workload->min_count : workload->count;
    for (int executors = workload->count; executors >= fewest; executors--) {
        struct entry entry = entry_with(cycle, workload, executors);
        if (entry.mode == FITS || entry.victims.count)
            return entry;
    }
    return entry_with(cycle, workload, workload->count);
}

static bool goes_first(const struct world *world, const struct entry *a, const struct entry *b)
{
    if (!a->borrowed != !b->borrowed ||
        (world->spec->kueue.shares_fairly && a->borrowed != b->borrowed))
        return a->borrowed < b->borrowed;
    if (a->workload->priority != b->workload->priority)
        return a->workload->priority > b->workload->priority;
    return a->workload->created < b->workload->created;
}

static void refuse(struct world *world, struct sim_workload *workload, const char *message)
{
    if (!workload->object || !object_refuse(workload->object, message, world->now))
        return;
    world_trace(world, "Kueue says of %s: %s", object_name_of(workload->object), message);
    server_show_workload(world, workload);
}

static void admit(struct cycle *cycle, const struct entry *entry)
{
    struct world *world = cycle->world;
    struct sim_workload *workload = entry->workload;
    workload->has_quota = cycle->has_moved = true;
    workload->is_preempting = false;
    workload->admitted = entry->executors;
    workload->admitted_at = world->now;
    if (!workload->object)
        return;
    world_trace(world, "Kueue admits %s with %d of %d executors", object_name_of(workload->object),
                workload->admitted, workload->count);
    object_admit(workload, world->now);
    server_show_workload(world, workload);
}

static void evict(struct world *world, struct sim_workload *victim, const struct entry *entry)
{
    if (!victim->object)
        return;
    const char *cause = "prioritization in the ClusterQueue";
    int queue = queue_of(entry->workload);
    int used[MAX_QUEUES];
    admission_usage(world, used);
    if (queue_of(victim) != queue)
        cause = world->spec->kueue.shares_fairly &&
                        used[queue] + entry->cpu > quota_nominal(world->spec, queue)
                    ? "Fair Sharing within the cohort"
                    : "reclamation within the cohort";
    world_trace(world, "Kueue evicts %s for %s: %s", object_name_of(victim->object),
                object_name_of(entry->workload->object), cause);
    object_evict(victim, entry->workload, cause, world->now);
    server_show_workload(world, victim);
    kueue_check_preemption(world);
}

/* Kueue only marks its victims. It tries again until their owners have given the quota back. */
static void preempt(struct cycle *cycle, const struct entry *entry)
{
    struct world *world = cycle->world;
    int queue = queue_of(entry->workload);
    int used[MAX_QUEUES];
    admission_usage(world, used);
    struct preemption *preemption =
        ARENA_MAKE(world->kueue->arena, struct preemption, entry->workload->job, world->now,
                   entry->cpu - quota_free(world->spec, used, queue));
    for (int i = 0; i < entry->victims.count; i++) {
        struct sim_workload *victim = entry->victims.items[i];
        cycle->victims.items[cycle->victims.count++] = victim;
        preemption->rounding += victim->executor_cpu;
        if (victim->preemption) {
            victim->preemption->needed = most(victim->preemption->needed, preemption->needed);
            continue;
        }
        victim->preemption = preemption;
        evict(world, victim, entry);
    }
    entry->workload->is_preempting = !world->spec->kueue.is_strict;
    refuse(world, entry->workload,
           arena_printf(cycle->arena, "%s. Pending the preemption of %d workload(s)",
                        entry->refusal, entry->victims.count));
}

/* One that others' ends could make room for keeps the rest of the cycle from taking that room. */
static void set_aside(struct cycle *cycle, const struct entry *entry)
{
    const struct sim_case *spec = cycle->world->spec;
    int queue = queue_of(entry->workload);
    bool can_take_it_back = spec->kueue.reclaim == PREEMPT_EQUAL_TOO;
    int limit = entry->borrowed ? quota_most(spec, queue) : quota_nominal(spec, queue);
    if (entry->mode == NEEDS_VICTIMS && !can_take_it_back)
        cycle->used[queue] += most(0, least(entry->cpu, limit - cycle->used[queue]));
    entry->workload->is_preempting = false;
    entry->workload->is_set_aside = !spec->kueue.is_strict;
    cycle->has_moved |= entry->workload->is_set_aside;
    refuse(cycle->world, entry->workload, entry->refusal);
}

/* Why an entry has to wait for the next cycle because of an earlier one, or NULL. */
static const char *find_clash(const struct cycle *cycle, const struct entry *entry)
{
    int used[MAX_QUEUES];
    memcpy(used, cycle->used, sizeof used);
    for (int i = 0; i < cycle->victims.count; i++)
        used[queue_of(cycle->victims.items[i])] -= cpu_counted(cycle->victims.items[i]);
    for (int i = 0; i < entry->victims.count; i++) {
        const struct sim_workload *victim = entry->victims.items[i];
        for (int j = 0; j < cycle->victims.count; j++)
            if (cycle->victims.items[j] == victim)
                return "Workload has overlapping preemption targets with another workload";
        used[queue_of(victim)] -= cpu_counted(victim);
    }
    return entry->cpu > quota_free(cycle->world->spec, used, queue_of(entry->workload))
               ? "Workload no longer fits after processing another workload"
               : NULL;
}

static void process(struct cycle *cycle, const struct entry *entry)
{
    if (entry->mode != FITS && !entry->victims.count) {
        set_aside(cycle, entry);
        return;
    }
    const char *clash = find_clash(cycle, entry);
    if (clash) {
        refuse(cycle->world, entry->workload, clash);
        return;
    }
    cycle->used[queue_of(entry->workload)] += entry->cpu;
    (entry->mode == FITS ? admit : preempt)(cycle, entry);
}

static bool run_cycle(struct world *world)
{
    _Static_assert(MAX_QUEUES == 2, "one comparison orders the entries");
    ARENA(arena);
    struct cycle cycle = {world, arena};
    admission_usage(world, cycle.used);
    struct entry entries[MAX_QUEUES];
    int count = 0;
    for (int queue = 0; queue < world->spec->queue_count; queue++) {
        struct sim_workload *head = admission_head(world, queue);
        if (head)
            entries[count++] = nominate(&cycle, head);
    }
    int first = count == 2 && goes_first(world, &entries[1], &entries[0]);
    for (int i = 0; i < count; i++)
        process(&cycle, &entries[(first + i) % count]);
    return cycle.has_moved;
}

void admission_step(struct world *world)
{
    while (run_cycle(world))
        world_wake_at(world, world->now + 1);
}
