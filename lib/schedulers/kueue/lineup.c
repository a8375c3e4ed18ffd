#include "lib/schedulers/kueue/lineup.h"

#include "lib/base/text.h"
#include "lib/schedulers/kueue/queues.h"
#include "lib/schedulers/kueue/refusal.h"
#include "lib/schedulers/kueue/request.h"
#include "lib/schedulers/kueue/run.h"

#include <string.h>

/* Quota that was just freed takes a moment to reach the next Workload. */
#define SETTLING_TIME (3 * SECOND)

/* The progress of a job that waits. That of one which has started is an enum idleness. */
enum { NOTHING_TO_WAIT_FOR = 1 };

/* What goes on among those that share quota: a ClusterQueue, or all of its cohort. */
struct sharers {
    json_t *waiting, *holding, *holding_for_spark; /* Each is a set of their names. */
};

static const char *sharers_name(struct arena *arena, const struct cluster_queue *queue)
{
    return queue->cohort ? arena_printf(arena, "cohort/%s", queue->cohort) : queue->name;
}

static void add_to(struct arena *arena, json_t *set, const struct cluster_queue *queue)
{
    json_object_set_new(set, sharers_name(arena, queue), json_true());
}

static bool is_in(struct arena *arena, const json_t *set, const struct cluster_queue *queue)
{
    return queue && json_object_get(set, sharers_name(arena, queue));
}

static struct sharers find_sharers(struct plan_view *view, struct list workloads)
{
    struct arena *arena = view->arena;
    struct sharers sharers = {arena_json(arena, json_object()), arena_json(arena, json_object()),
                              arena_json(arena, json_object())};
    ARENA(scratch);
    json_auto_t *with_spark = json_object();
    list_each(const struct workload, workload, workloads)
        if (workload->job && workload->has_quota && !workload->is_finished &&
            workload->cluster_queue)
            json_object_set_new(with_spark, workload->cluster_queue, json_true());
    struct list queues = view->own_all(view, &kueue_cluster_queues);
    list_each(const struct cluster_queue, queue, queues) {
        if (queue->has_waiting)
            add_to(scratch, sharers.waiting, queue);
        if (queue->reserved.count)
            add_to(scratch, sharers.holding, queue);
        if (json_object_get(with_spark, queue->name))
            add_to(scratch, sharers.holding_for_spark, queue);
    }
    return sharers;
}

static int by_name(const void *first, const void *second)
{
    const struct queue *a = *(const void *const *)first;
    const struct queue *b = *(const void *const *)second;
    return strcmp(a->name, b->name);
}

/* A ClusterQueue that is missing, or that a tenant may not read, still has a line. */
static struct capacity *capacity_of(struct plan_view *view)
{
    struct arena *arena = view->arena;
    struct capacity *capacity = ARENA_MAKE(arena, struct capacity, .queues_known = true);
    json_auto_t *seen = json_object();
    struct list locals = view->own_all(view, &kueue_local_queues);
    list_each(const struct local_queue, local, locals) {
        if (!local->cluster_queue || json_object_get(seen, local->cluster_queue))
            continue;
        json_object_set_new(seen, local->cluster_queue, json_true());
        list_append(arena, &capacity->queues,
                    ARENA_MAKE(arena, struct queue, local->cluster_queue));
    }
    list_sort(capacity->queues, by_name);
    return capacity;
}

/* Returns false for a job that waiting will not get in, and so has no place in line. */
static bool describe_waiting(struct contender *contender, const struct run *run,
                             struct sharers sharers)
{
    struct job *job = run->job;
    const struct workload *workload = run->own.workload;
    const struct gated_pod *first = run_first_pod(run);
    const struct spark_pod *pod = first ? run_introduce_whole(run, first) : NULL;
    contender->gang.fewest = contender->gang.executors;
    if (!pod)
        return true;
    struct demand demand = request_demand(job, pod);
    contender->gang.fewest = demand.minimum ? 1 : 0;
    contender->insists = demand.mode == MODE_FULL;
    contender->overdue_at = line_overdue_at(pod->created, demand.max_wait);
    if (!workload->refusal || workload->is_inadmissible || workload->is_held)
        return !workload->is_inadmissible;

    ARENA(scratch);
    const struct cluster_queue *queue = queues_behind(job, workload->queue);
    bool is_hopeless = refusal_diagnose(scratch, workload).is_fault;
    bool waits_in_vain =
        contender->insists
            ? refusal_is_of_pods(workload) && !refusal_is_of_used_quota(workload) &&
                  !is_in(scratch, sharers.holding, queue)
            : refusal_is_of_size(workload) || !is_in(scratch, sharers.holding_for_spark, queue);
    if (waits_in_vain || is_hopeless) {
        contender->progress = NOTHING_TO_WAIT_FOR;
        contender->patience = contender->insists ? SETTLING_TIME : 0;
    }
    /* One whose executors are only a guess can still do without them. */
    return !is_hopeless || (!demand.minimum && contender->gang.executors);
}

static void describe_started(struct contender *contender, const struct run *run,
                             struct sharers sharers)
{
    struct job *job = run->job;
    struct spare spare = run_find_spare(run);
    contender->progress = (int)spare.idleness;
    contender->patience = spare.patience;
    bool is_wanted = spare.idleness == SERVER_IDLE ||
                     (spare.idleness && is_in(job->arena, sharers.waiting,
                                              queues_behind(job, run->own.workload->queue)));
    contender->gang.minimum = is_wanted ? spare.kept : contender->gang.executors;
}

static const struct contender *contender_of(struct plan_view *view, const struct workload *workload,
                                            struct sharers sharers)
{
    struct job job = {view->arena, view, {SCOPE_RUN, workload->namespace, workload->job}};
    const struct pod_set *set = workload->sets[SPARK_EXECUTOR];
    struct contender contender = {
        .key = job.key,
        .namespace = workload->namespace,
        .name = workload->name,
        .queue = queues_cluster_queue_name(&job, workload->queue),
        .stamp = workload_stamp(workload),
        .priority = workload->priority,
        .created = workload->created,
        .is_spark = true,
        .is_ours = true,
        .has_started = workload->has_quota,
        .gang.executors = set && !workload->has_quota ? set->count : workload_executors(workload),
    };
    if (!contender.queue)
        return NULL;
    struct run run = run_of_workload(&job, workload);
    if (contender.has_started)
        describe_started(&contender, &run, sharers);
    else if (!describe_waiting(&contender, &run, sharers))
        return NULL;
    return ARENA_COPY(view->arena, contender);
}

void lineup_fill(struct plan_view *view, struct line_input *input)
{
    struct list workloads = view->own_all(view, &kueue_workloads);
    struct sharers sharers = find_sharers(view, workloads);
    input->capacity = capacity_of(view);
    input->scheduler_decides = true;
    list_each(const struct workload, workload, workloads) {
        if (!workload->job || workload_is_batch(workload) || workload->is_finished ||
            (workload->is_inactive && !workload->has_quota))
            continue;
        const struct contender *contender = contender_of(view, workload, sharers);
        if (contender)
            list_append(view->arena, &input->contenders, contender);
    }
}
