/* A run's Workload from its admission on: letting the driver go, running, and the end. */
#include "lib/schedulers/kueue/run.h"

#include "lib/base/text.h"
#include "lib/plan/reservation.h"
#include "lib/schedulers/kueue/flavors.h"
#include "lib/schedulers/kueue/writes.h"

static bool has_ended(const struct run *run)
{
    if (run->driver_uid)
        return !pods_is_live(run->driver);
    list_each(const struct gated_pod, executor, run->executors)
        if (pods_is_live(executor) || pods_takes_room(run->job, executor))
            return false;
    return true;
}

/* The driver is over. Executors that have started end by themselves, unless they are evicted. */
static void wind_down(struct run *run)
{
    struct job *job = run->job;
    const struct workload *workload = run->own.workload;
    /* A cache that has the Workload may not have its new driver yet. */
    if (!run->driver && workload && (!run_reread_pods(run) || !has_ended(run)))
        return;
    bool is_evicted = workload && workload->eviction;
    list_each(const struct gated_pod, executor, run->executors)
        if (pods_is_live(executor) && (!executor->started || is_evicted))
            pods_delete(job, executor, "its driver has ended");
    bool takes_room =
        run->own.placed.count || run->own.members.count || pods_takes_room(job, run->driver);
    if (!workload || takes_room || (run->driver && workload->is_finished))
        return;
    workload = workload_read(job, workload->name);
    if (workload && !run->driver)
        writes_delete(job, workload, "its driver is gone");
    else if (workload && !workload->is_finished)
        writes_finish(job, workload, run->driver->succeeded);
}

/* In client mode nothing shows whether more executors will come, so the next one queues again. */
static void close_idle(struct run *run)
{
    const char *why = "its job has no executor left";
    const struct workload *workload = workload_read(run->job, run->own.workload->name);
    if (!workload || !run_reread_pods(run) || !has_ended(run))
        return;
    run->own.workload = workload;
    if (!run_limit_places(run, 0, why))
        writes_delete(run->job, workload, why);
}

static const struct notice *shortfall_notice(const struct run *run, const struct pod_set *set)
{
    struct job *job = run->job;
    if (!set || set->counted == set->count)
        return NULL;
    run_introduce(run);
    return ARENA_MAKE(
        job->arena, struct notice, &reservation_reduced,
        arena_printf(job->arena,
                     "Kueue admitted %s with %d of %d executors, because the whole job did not fit",
                     job_describe(job), set->counted, set->count),
        "more can start as its ClusterQueue has room", .instance = 1);
}

static void let_driver_go(struct run *run)
{
    struct job *job = run->job;
    const struct workload *workload = workload_read(job, run->own.workload->name);
    const struct pod_set *set =
        workload_lets_pods_go(workload) ? workload->sets[SPARK_DRIVER] : NULL;
    json_t *additions = set ? flavors_additions(job, workload, SPARK_DRIVER) : NULL;
    if (!additions || !set->counted || !resources_fit(run->driver->requests, set->place))
        return;
    json_put(additions, json_string(workload_admission(job->arena, workload)), "metadata",
             "annotations", ADMISSION_NOTE);
    json_put(additions, json_sprintf("%d", workload_executors(workload)), "metadata", "annotations",
             ADMITTED_NOTE);
    pods_let_go(job, run->driver, additions, "its job is admitted")->notice =
        shortfall_notice(run, workload->sets[SPARK_EXECUTOR]);
}

static void fill_batches(struct run *run)
{
    list_each(const struct allotment, batch, run->batches)
        if (batch->workload->has_quota)
            run_fill_places(run, batch);
}

static void keep_running(struct run *run)
{
    const struct workload *workload = run->own.workload;
    int32_t in_use = run_fill_places(run, &run->own);
    fill_batches(run);
    run_ask_for_more(run);
    if (!workload->pods_are_ready && run_is_ready(run, false))
        writes_report_ready(run->job, workload);
    else
        run_give_back_places(run, in_use);
}

void run_reconcile(struct run *run)
{
    const struct workload *workload = run->own.workload;
    if (run->driver_uid && has_ended(run)) {
        wind_down(run);
    } else if (workload && workload->eviction) {
        run_evict(run, &run->own);
    } else if (workload && has_ended(run)) {
        close_idle(run);
    } else if (workload && workload->is_out_of_line) {
        run_rejoin(run, workload);
    } else if (!workload || !workload->has_quota) {
        fill_batches(run);
        run_wait(run);
    } else if (workload_lets_pods_go(workload) && !run_restore_priority(run)) {
        if (run->driver && run->driver->is_gated)
            let_driver_go(run);
        else
            keep_running(run);
    }
    list_each(const struct allotment, batch, run->batches) {
        if (run_has_enough_writes(run))
            return;
        if (batch->workload->eviction)
            run_evict(run, (struct allotment *)batch);
        else
            run_tend_batch(run, batch);
    }
}
