/* The Workloads of single executors, for which their job's has no room. */
#include "lib/schedulers/kueue/run.h"

#include "lib/base/text.h"
#include "lib/schedulers/kueue/request.h"

const struct workload *run_surplus_of(const struct run *run, const struct gated_pod *executor)
{
    list_each(const struct workload, own, run->surplus)
        if (text_is(own->pod_uid, executor->uid))
            return own;
    return NULL;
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
    own = workload_lets_pods_go(own) ? workload_reread(job, own) : NULL;
    const struct pod_set *set = workload_lets_pods_go(own) ? own->sets[SPARK_EXECUTOR] : NULL;
    const json_t *additions = set ? workload_additions(job, set) : NULL;
    if (additions && set->counted && resources_fit(executor->requests, set->requests))
        pods_let_go(job, executor, place_in(run, executor, set), additions,
                    "its own Workload is admitted");
}

static const struct gated_pod *executor_of(const struct run *run, const struct workload *own)
{
    list_each(const struct gated_pod, executor, run->executors)
        if (text_is(executor->uid, own->pod_uid))
            return executor;
    /* A cache that has the Workload may not have its new executor yet. */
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

static void tend(struct run *run, const struct workload *own)
{
    struct job *job = run->job;
    const struct gated_pod *executor = executor_of(run, own);
    bool waits = pods_is_live(executor) && executor->is_gated;
    bool is_needed = waits || (pods_takes_room(job, executor) && executor->place != PLACE_RESERVED);
    if (!is_needed) {
        /* Neither a pod's end nor its move is ever undone, so the Workload's version is no matter.
         */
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

void run_tend_surplus(struct run *run)
{
    list_each(const struct workload, own, run->surplus)
        tend(run, own);
}
