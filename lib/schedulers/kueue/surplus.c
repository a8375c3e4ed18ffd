/* The Workloads of single executors, for which their job's has no room. */
#include "lib/schedulers/kueue/run.h"

#include "lib/base/text.h"
#include "lib/schedulers/kueue/request.h"

#include <string.h>

const struct workload *run_surplus_of(const struct run *run, const struct gated_pod *executor)
{
    return list_find(run->surplus, &(struct workload){.pod_uid = executor->uid}, run_by_pod_uid);
}

/* It can later move into the job's Workload only if that would have put it on the same nodes. */
static enum pod_place place_in(const struct run *run, const struct gated_pod *executor,
                               const struct pod_set *own)
{
    const struct pod_set *jobs = run->workload->sets[SPARK_EXECUTOR];
    bool is_alike = executor->default_profile && jobs && text_is(jobs->flavors, own->flavors) &&
                    text_is(jobs->updates, own->updates);
    return is_alike ? PLACE_OWN : PLACE_OWN_FIXED;
}

/* The executor that had the job's priority has gone, and this one is now the first. */
static void raise_priority(struct run *run, const struct workload *cached)
{
    const struct workload *own = workload_reread(run->job, cached);
    if (own && !own->has_quota && own->priority < run->workload->priority)
        workload_patch(run->job, own,
                       arena_json(run->job->arena, json_pack("{s:{s:i}}", "spec", "priority",
                                                             run->workload->priority)),
                       "its job has no other executor");
}

void run_add_surplus(struct run *run, const struct gated_pod *executor, bool is_vital)
{
    struct job *job = run->job;
    const struct workload *own = run_surplus_of(run, executor);
    if (!own) {
        workload_create(job, request_for_executor(job, run->workload, executor, is_vital),
                        "its job's Workload has no room for it")
            ->cache_suffices = true;
        return;
    }
    if (is_vital && !own->has_quota && own->priority < run->workload->priority)
        raise_priority(run, own);
    own = workload_lets_pods_go(own) ? workload_reread(job, own) : NULL;
    const struct pod_set *set = workload_lets_pods_go(own) ? own->sets[SPARK_EXECUTOR] : NULL;
    const json_t *additions = set ? workload_additions(job, set) : NULL;
    if (additions && set->counted && resources_fit(executor->requests, set->requests))
        pods_let_go(job, executor, place_in(run, executor, set), additions,
                    "its own Workload is admitted");
}

/* A cache that has the Workload may not have its new executor yet. */
static const struct gated_pod *read_executor(const struct run *run, const struct workload *own)
{
    const struct job *job = run->job;
    const struct gated_pod *now = job->view->own(job->view, &kueue_pods, OWN_BY_NAME,
                                                 own->namespace, own->pod_name, FRESH_IF_WRITING);
    return now && text_is(now->uid, own->pod_uid) ? now : NULL;
}

static void evict(struct run *run, const struct workload *cached, const struct gated_pod *executor)
{
    const struct workload *own = workload_reread(run->job, cached);
    if (!own || !own->eviction)
        return;
    if (executor->is_gated) {
        run_fence(run, executor, own);
        workload_requeue(run->job, own)->needs_earlier = true;
    } else {
        pods_delete(run->job, executor, "its own Workload was evicted")->notice =
            run_eviction_notice(run, own, "surplus executors of ");
    }
}

static void tend(struct run *run, const struct workload *own, const struct gated_pod *executor)
{
    struct job *job = run->job;
    bool waits = pods_is_live(executor) && executor->is_gated;
    bool is_needed = waits || (pods_takes_room(job, executor) && executor->place != PLACE_RESERVED);
    if (!is_needed) {
        /* Neither a pod's end nor its move is ever undone, so any version may go. */
        workload_discard(job, own, "its executor has gone, or has a place in the job's")
            ->cache_suffices = executor != NULL;
    } else if (own->eviction && pods_is_live(executor)) {
        evict(run, own, executor);
    } else if (executor->started && workload_lets_pods_go(own) && !own->pods_are_ready) {
        own = workload_reread(job, own);
        if (workload_lets_pods_go(own) && !own->pods_are_ready)
            workload_report_ready(job, own);
    }
}

static int by_uid(const void *first, const void *second)
{
    const struct gated_pod *a = *(const void *const *)first;
    const struct gated_pod *b = *(const void *const *)second;
    return strcmp(a->uid, b->uid);
}

void run_tend_surplus(struct run *run)
{
    if (!run->surplus.count)
        return;
    struct list executors = {0};
    list_each(const struct gated_pod, executor, run->executors)
        list_append(run->job->arena, &executors, executor);
    list_sort(executors, by_uid);
    list_each(const struct workload, own, run->surplus) {
        if (run_has_full_batch(run))
            return;
        const struct gated_pod *executor =
            list_find(executors, &(struct gated_pod){.uid = own->pod_uid}, by_uid);
        tend(run, own, executor ? executor : read_executor(run, own));
    }
}
