#include "lib/schedulers/kueue/lineup.h"

#include "lib/base/text.h"
#include "lib/schedulers/kueue/queues.h"
#include "lib/schedulers/kueue/request.h"
#include "lib/schedulers/kueue/run.h"

#include <string.h>

/* Quota that was just freed takes a moment to reach the next Workload. */
#define SETTLING_TIME (3 * SECOND)

/* The progress of a job that waits. That of one which has started is an enum idleness. */
enum { REFUSED_WHEN_IDLE = 1, REFUSED_WHEN_OVERDUE };

static int by_name(const void *first, const void *second)
{
    const struct queue *a = *(const void *const *)first;
    const struct queue *b = *(const void *const *)second;
    return strcmp(a->name, b->name);
}

static struct capacity *capacity_of(struct plan_view *view, struct list cluster_queues)
{
    struct arena *arena = view->arena;
    struct capacity *capacity = ARENA_MAKE(arena, struct capacity, .queues_known = true);
    list_each(const struct cluster_queue, queue, cluster_queues)
        list_append(arena, &capacity->queues,
                    ARENA_MAKE(arena, struct queue, queue->name,
                               .capability = queues_limit(arena, queue),
                               .allocated = queue->reserved));
    list_sort(capacity->queues, by_name);

    /* A ClusterQueue that is missing, or that a tenant may not read, still has a line. */
    struct list locals = view->own_all(view, &kueue_local_queues);
    list_each(const struct local_queue, local, locals) {
        if (!local->cluster_queue || capacity_queue(capacity, local->cluster_queue))
            continue;
        list_append(arena, &capacity->queues,
                    ARENA_MAKE(arena, struct queue, local->cluster_queue));
        list_sort(capacity->queues, by_name);
    }
    return capacity;
}

/* Whether nothing holds quota that `queue` could have. */
static bool is_idle(const struct cluster_queue *queue, struct list cluster_queues)
{
    if (!queue || !queue->is_idle)
        return false;
    list_each(const struct cluster_queue, other, cluster_queues)
        if (queue->cohort && text_is(other->cohort, queue->cohort) && other->reserved.count)
            return false;
    return true;
}

static struct gang gang_of(struct arena *arena, const struct workload *workload)
{
    const struct pod_set *driver = workload->sets[SPARK_DRIVER];
    const struct pod_set *executors = workload->sets[SPARK_EXECUTOR];
    struct gang gang = {.whole = workload_total(arena, workload)};
    if (driver)
        gang.driver = driver->requests;
    if (executors) {
        gang.executor = executors->requests;
        gang.executors = workload->has_quota ? executors->counted : executors->count;
    }
    return gang;
}

static void describe_waiting(struct contender *contender, const struct run *run,
                             struct list cluster_queues)
{
    struct job *job = run->job;
    const struct gated_pod *first = run_first_pod(run);
    const struct spark_pod *pod = first ? run_introduce_whole(run, first) : NULL;
    if (!pod)
        return;
    struct demand demand = request_demand(job, pod);
    contender->gang.fewest = demand.minimum && contender->gang.executors;
    contender->insists = demand.mode == MODE_FULL;
    if (demand.max_wait)
        contender->overdue_at = pod->created + (time_t)((demand.max_wait + SECOND - 1) / SECOND);

    /* A refusal counts only once there is nothing to wait for, or no time left. */
    if (!run->workload->is_refused)
        return;
    if (demand.max_wait && !contender->insists && contender->overdue_at <= job->view->now) {
        contender->progress = REFUSED_WHEN_OVERDUE;
    } else if (is_idle(queues_behind(job, run->workload->queue), cluster_queues)) {
        contender->progress = REFUSED_WHEN_IDLE;
        contender->patience = SETTLING_TIME;
    }
}

/* Kueue counts a place whether it is used or not, and picks its own victims. */
static void describe_started(struct contender *contender, const struct run *run)
{
    contender->reserved = contender->used = contender->gang.whole;
    contender->held = contender->keeps = contender->gang.whole;
    contender->has_executor = true;
    struct spare spare = run_find_spare(run);
    contender->progress = (int)spare.idleness;
    contender->patience = spare.patience;
    contender->needs = gang_size(run->job->arena, &contender->gang, spare.kept);
}

static const struct contender *contender_of(struct plan_view *view, const struct workload *workload,
                                            struct list cluster_queues)
{
    struct job job = {view->arena, view, {SCOPE_RUN, workload->namespace, workload->job}};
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
        .gang = gang_of(view->arena, workload),
        .part = GANG_WHOLE,
    };
    if (!contender.queue)
        return NULL;
    struct run run = run_of_workload(&job, workload);
    if (contender.has_started)
        describe_started(&contender, &run);
    else
        describe_waiting(&contender, &run, cluster_queues);
    return ARENA_COPY(view->arena, contender);
}

/* All other Workloads count through their ClusterQueue's sum, as room that is worth waiting for. */
void lineup_fill(struct plan_view *view, struct line_input *input)
{
    struct list cluster_queues = view->own_all(view, &kueue_cluster_queues);
    struct list workloads = view->own_all(view, &kueue_workloads);
    input->capacity = capacity_of(view, cluster_queues);
    list_each(const struct workload, workload, workloads) {
        if (!workload->job || workload->pod_uid || workload->is_finished ||
            (workload->is_inactive && !workload->has_quota))
            continue;
        const struct contender *contender = contender_of(view, workload, cluster_queues);
        if (contender)
            list_append(view->arena, &input->contenders, contender);
    }
}
