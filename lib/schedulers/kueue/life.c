/* A run's Workload from its admission on: letting the driver go, eviction, and the end. */
#include "lib/schedulers/kueue/run.h"

#include "lib/base/text.h"

static bool has_ended(const struct run *run)
{
    if (run->driver_uid)
        return !pods_is_live(run->driver);
    list_each(const struct gated_pod, executor, run->executors)
        if (pods_is_live(executor) || pods_takes_room(run->job, executor))
            return false;
    return true;
}

static bool is_counted_in_job(struct job *job, const struct gated_pod *pod)
{
    return pods_takes_room(job, pod) && pod->place != PLACE_OWN && pod->place != PLACE_OWN_FIXED;
}

static bool job_takes_room(const struct run *run)
{
    list_each(const struct gated_pod, executor, run->executors)
        if (is_counted_in_job(run->job, executor))
            return true;
    return pods_takes_room(run->job, run->driver);
}

/* Makes sure that no replica can still be putting one of the run's pods into its Workload. */
static void fence_all(struct run *run)
{
    if (pods_is_live(run->driver))
        run_fence(run, run->driver, run->workload);
    list_each(const struct gated_pod, executor, run->executors)
        if (pods_is_live(executor) && (executor->is_gated || executor->place == PLACE_OWN))
            run_fence(run, executor, run->workload);
}

/* The driver is over. Executors that have started end by themselves, unless they are evicted. */
static void wind_down(struct run *run)
{
    struct job *job = run->job;
    /* A cache that has the Workload may not have its new driver yet. */
    if (!run->driver && run->workload && (!run_reread_pods(run) || !has_ended(run)))
        return;
    const struct workload *workload = run->workload;
    bool is_evicted = workload && workload->eviction;
    struct list movers = {0};
    list_each(const struct gated_pod, executor, run->executors) {
        if (pods_is_live(executor) && (!executor->started || is_evicted))
            pods_delete(job, executor, "its driver has ended");
        else if (pods_is_live(executor) && executor->place == PLACE_OWN)
            list_append(job->arena, &movers, executor);
    }
    if (!workload || job_takes_room(run) || (run->driver && workload->is_finished))
        return;
    workload = workload_reread(job, workload);
    if (!workload || (run->driver && workload->is_finished))
        return;
    list_each(const struct gated_pod, executor, movers)
        run_fence(run, executor, workload);
    struct write *last = run->driver ? workload_finish(job, workload, run->driver->succeeded)
                                     : workload_delete(job, workload, "its driver is gone");
    last->needs_earlier = true;
}

/*
 * The pods are still the cache's, so they were let go before the eviction was read. One that is
 * listed later may have been let go by the next admission. Returns whether there were any.
 */
static bool delete_evicted(struct run *run)
{
    struct job *job = run->job;
    struct write *first = NULL;
    if (pods_is_live(run->driver) && !run->driver->is_gated)
        first = pods_delete(job, run->driver, "its job was evicted");
    list_each(const struct gated_pod, executor, run->executors) {
        if (!pods_is_live(executor) || !is_counted_in_job(job, executor))
            continue;
        struct write *write = pods_delete(job, executor, "its job was evicted");
        first = first ? first : write;
    }
    if (first)
        first->notice = run_eviction_notice(run, run->workload, "");
    return first != NULL;
}

/* A job whose driver has not started, or runs outside, can wait for its quota again. */
static void evict(struct run *run)
{
    struct job *job = run->job;
    const struct workload *workload = run->workload = workload_reread(job, run->workload);
    if (!workload || !(workload->eviction || workload->is_closing))
        return;
    if ((workload->eviction && delete_evicted(run)) || !run_reread_pods(run))
        return;
    if (job_takes_room(run) && workload->is_closing && !workload->is_deleted)
        workload_note(job, workload, CLOSING_NOTE, NULL, "an executor was let go as it closed");
    if (job_takes_room(run) || (run->driver_uid && !pods_is_live(run->driver)))
        return;

    fence_all(run);
    struct write *last = workload->is_closing
                             ? workload_delete(job, workload, "its job has no executor left")
                             : workload_requeue(job, workload);
    last->needs_earlier = true;
}

/* In client mode nothing shows whether more executors will come, so the next one queues again. */
static void close_idle(struct run *run)
{
    if (!run_reread_pods(run) || !has_ended(run))
        return;
    const struct workload *workload = workload_reread(run->job, run->workload);
    if (workload && !workload->is_closing)
        workload_note(run->job, workload, CLOSING_NOTE, "true", "its job has no executor left");
}

static void let_driver_go(struct run *run)
{
    struct job *job = run->job;
    const struct workload *workload = workload_reread(job, run->workload);
    const struct pod_set *set =
        workload_lets_pods_go(workload) ? workload->sets[SPARK_DRIVER] : NULL;
    json_t *additions = set ? workload_additions(job, set) : NULL;
    if (!additions || !set->counted || !resources_fit(run->driver->requests, set->requests))
        return;
    json_put(additions, json_string(workload_admission(job->arena, workload)), "metadata",
             "annotations", ADMISSION_NOTE);
    const struct pod_set *executors = workload->sets[SPARK_EXECUTOR];
    json_put(additions, json_sprintf("%d", executors ? executors->counted : 0), "metadata",
             "annotations", ADMITTED_NOTE);
    struct write *write =
        pods_let_go(job, run->driver, PLACE_NONE, additions, "its job is admitted");
    write->notice = run_shortfall_notice(run, workload);
}

/* Kueue evicts a Workload that is not ready in time. More executors may never be asked for. */
static void report_ready(struct run *run)
{
    bool has_started = run->driver && run->driver->started;
    list_each(const struct gated_pod, executor, run->executors)
        has_started |= executor->started;
    if (!has_started || run->workload->pods_are_ready)
        return;
    const struct workload *workload = workload_reread(run->job, run->workload);
    if (workload_lets_pods_go(workload) && !workload->pods_are_ready)
        workload_report_ready(run->job, workload);
}

void run_reconcile(struct run *run)
{
    const struct workload *workload = run->workload;
    if (run->driver_uid && has_ended(run)) {
        wind_down(run);
    } else if (workload && (workload->eviction || workload->is_closing)) {
        evict(run);
    } else if (workload && has_ended(run)) {
        close_idle(run);
    } else if (!workload || !workload->has_quota) {
        run_wait(run);
    } else if (workload_lets_pods_go(workload) && run->driver && run->driver->is_gated) {
        let_driver_go(run);
    } else if (workload_lets_pods_go(workload)) {
        run_fill_places(run);
        report_ready(run);
        run_give_back_places(run);
    }
    run_tend_surplus(run);
}
