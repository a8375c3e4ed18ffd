#include "webhook/cluster/lines.h"

#include "lib/base/thread.h"
#include "webhook/cluster/view.h"

static int by_group(const void *first, const void *second)
{
    const struct group *a = (*(const struct group_pods *const *)first)->group;
    const struct group *b = (*(const struct group_pods *const *)second)->group;
    int order = strcmp(a->namespace, b->namespace);
    return order ? order : strcmp(a->name, b->name);
}

static struct group_pods *pods_of(struct list sorted, const struct scheduler *scheduler,
                                  const struct spark_pod *pod)
{
    struct group named = {.namespace = pod->namespace, scheduler_group_of(scheduler, pod->marks)};
    bool can_be_member = named.name && pod->role != SPARK_NO_ROLE;
    return can_be_member
               ? (struct group_pods *)list_find(sorted, &(struct group_pods){&named}, by_group)
               : NULL;
}

static void add_drivers(const struct cluster *cluster, struct arena *arena,
                        const struct scheduler *scheduler, struct list sorted)
{
    struct list drivers = store_all(cluster_store(cluster, kinds_of_pods(SPARK_DRIVER)), arena);
    list_each(const struct spark_pod, driver, drivers) {
        struct group_pods *pods =
            spark_pod_is_live(driver) ? pods_of(sorted, scheduler, driver) : NULL;
        if (!pods)
            continue;
        pods->has_spark_pods = true;
        pods->bound += driver->bound;
        pods->unbound += !driver->bound;
        if (driver->bound)
            pods->allocated = pods->allocated.count
                                  ? resources_add(arena, pods->allocated, 1, driver->requests)
                                  : driver->requests;
    }
}

/* The cache has only their number, and perhaps a sample. Without one, the reservation has to do. */
static void add_executors(struct store *executors, struct arena *arena, struct group_pods *pods)
{
    const struct group *group = pods->group;
    struct census_counts counts =
        store_census(executors, kinds_census_set(group->namespace, group->name));
    int32_t bound = counts.in_state[EXECUTOR_BOUND];
    pods->has_spark_pods |= bound || counts.in_state[EXECUTOR_UNBOUND];
    pods->unbound += counts.in_state[EXECUTOR_UNBOUND];
    pods->bound += pods->bound_executors = bound;
    if (!bound)
        return;
    ARENA(scratch);
    const struct spark_pod *sample = kinds_get_pod(executors, arena, group->key);
    struct resources each = sample ? sample->requests : (struct resources){0};
    if (!sample && group->sizing.executors > 0) {
        struct resources all = resources_add(scratch, group->min_resources, -1, pods->allocated);
        resources_each(amount, all)
            each = resources_with(scratch, each, amount->name,
                                  amount->value / group->sizing.executors);
    }
    pods->allocated = resources_add(arena, pods->allocated, bound, each);
}

struct list lines_find_pods(const struct cluster *cluster, struct arena *arena)
{
    struct store *executors = cluster_store(cluster, kinds_of_pods(SPARK_EXECUTOR));
    struct list all = {0};
    list_each(const struct kind, kind, kinds_all()) {
        if (kind->type != RECORD_GROUP)
            continue;
        /* A store's records are in the order of by_group. */
        struct list sorted = store_all(cluster_store(cluster, kind), arena);
        for (size_t i = 0; i < sorted.count; i++)
            sorted.items[i] = ARENA_MAKE(arena, struct group_pods, sorted.items[i]);
        if (sorted.count)
            add_drivers(cluster, arena, kind->source, sorted);
        list_each(const struct group_pods, pods, sorted) {
            add_executors(executors, arena, (struct group_pods *)pods);
            list_append(arena, &all, pods);
        }
    }
    return all;
}

static void tell_of_news(const struct line *line, const struct line_input *input,
                         lines_listener *listener, void *context)
{
    list_each(const struct contender, job, input->contenders) {
        const struct verdict *now = line_verdict(line, job->namespace, job->name, job->stamp);
        const struct verdict *before =
            line_verdict(input->previous, job->namespace, job->name, job->stamp);
        if (!job->is_ours || !now || now->ruling == RULING_KEEP)
            continue;
        if (!before || before->ruling != now->ruling || before->part != now->part ||
            before->cause != now->cause)
            listener(context, job->key);
    }
}

static time_t decide_line(struct cluster *cluster, struct view *view,
                          const struct scheduler *scheduler, struct list groups,
                          lines_listener *listener, void *context)
{
    struct plan_view *plan = &view->plan;
    struct arena *arena = arena_new(); /* Of the line, and of the capacity that it borrows. */
    ARENA(earlier); /* Not the view's, or each line would hold on to the one before. */
    struct line_input input = {.now = plan->now, cluster_line(cluster, earlier, scheduler)};
    if (scheduler->gate) {
        arena_hold(arena, plan->arena);
        scheduler->gate->line_up(plan, &input);
    } else {
        struct capacity capacity = cluster_capacity(cluster, arena, scheduler);
        input.capacity = ARENA_COPY(arena, capacity);
        input.contenders = contenders_of_groups(plan, scheduler, groups);
    }
    const struct line *line = line_decide(arena, &input);
    cluster_keep_line(cluster, scheduler, arena, line);
    if (listener)
        tell_of_news(line, &input, listener, context);
    return line->again_at;
}

time_t lines_decide(struct cluster *cluster, struct list groups, time_t now,
                    lines_listener *listener, void *context)
{
    time_t again_at = 0;
    for (const struct scheduler_names *entry = cluster->settings->schedulers; entry->scheduler;
         entry++) {
        const struct scheduler *scheduler = entry->scheduler;
        if (!scheduler->groups && !(scheduler->gate && scheduler->gate->line_up))
            continue;
        ARENA(scratch);
        struct view view;
        view_open(&view, cluster, scratch, VIEW_CACHED, 0);
        view.plan.now = now;
        time_t due = decide_line(cluster, &view, scheduler, groups, listener, context);
        again_at = due && (!again_at || due < again_at) ? due : again_at;
    }
    return again_at;
}

time_t lines_refresh(struct cluster *cluster, time_t now)
{
    ARENA(arena);
    return lines_decide(cluster, lines_find_pods(cluster, arena), now, NULL, NULL);
}
