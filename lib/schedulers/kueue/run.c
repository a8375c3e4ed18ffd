#include "lib/schedulers/kueue/run.h"

#include "lib/base/text.h"

#include <string.h>

enum { WRITES_PER_PASS = 200 };

static struct run *run_of(struct job *job, struct list *runs, const char *driver_uid)
{
    list_each(const struct run, run, *runs)
        if (text_is(run->driver_uid, driver_uid))
            return (struct run *)run;
    struct run *run = ARENA_MAKE(job->arena, struct run, job, driver_uid,
                                 .served = arena_json(job->arena, json_object()));
    list_append(job->arena, runs, run);
    return run;
}

static int by_last_change(const void *first, const void *second)
{
    const struct gated_pod *a = *(const void *const *)first;
    const struct gated_pod *b = *(const void *const *)second;
    return (a->revision > b->revision) - (a->revision < b->revision);
}

static int by_name(const void *first, const void *second)
{
    const struct allotment *a = *(const void *const *)first;
    const struct allotment *b = *(const void *const *)second;
    return strcmp(a->workload->name, b->workload->name);
}

static void add_pod(struct run *run, const struct gated_pod *pod)
{
    if (pod->is_driver)
        run->driver = pod;
    else
        list_append(run->job->arena, &run->executors, pod);
}

static struct list *placed_with(struct run *run, const struct gated_pod *executor)
{
    const struct workload named = {.name = executor->counted_in};
    if (!named.name || (run->own.workload && text_is(named.name, run->own.workload->name)))
        return &run->own.placed;
    struct allotment *batch =
        (struct allotment *)list_find(run->batches, &(struct allotment){&named}, by_name);
    return batch ? &batch->placed : &run->lost;
}

static void find_members(const struct run *run, struct allotment *batch)
{
    for (size_t i = 0; i < batch->workload->member_count; i++) {
        const struct gated_pod *member =
            list_find(run->executors, &(struct gated_pod){.revision = batch->workload->members[i]},
                      by_last_change);
        if (pods_is_live(member))
            list_append(run->job->arena, &batch->members, member);
    }
}

static void allot_executors(struct run *run)
{
    run->own = (struct allotment){run->own.workload};
    run->lost = (struct list){0};
    list_sort(run->batches, by_name);
    list_each(const struct allotment, batch, run->batches) {
        *(struct allotment *)batch = (struct allotment){batch->workload};
        find_members(run, (struct allotment *)batch);
    }
    list_each(const struct gated_pod, executor, run->executors) {
        if (pods_takes_room(run->job, executor))
            list_append(run->job->arena, placed_with(run, executor), executor);
        else if (pods_is_live(executor) && !executor->left_out)
            list_append(run->job->arena, &run->own.members, executor);
    }
}

static bool read_pods(struct job *job, enum freshness freshness, struct list *pods)
{
    if (!job->view->own_of_job(job->view, &kueue_pods, job->key, freshness, pods)) {
        job_look_again(job, SECOND);
        return false;
    }
    list_sort(*pods, by_last_change);
    return true;
}

bool run_find_all(struct job *job, struct list *runs)
{
    struct list pods = {0};
    struct list workloads = {0};
    if (!read_pods(job, FROM_CACHE, &pods))
        return false;
    /* Nothing rests on these being of one moment. */
    job->view->own_of_job(job->view, &kueue_workloads, job->key, FROM_CACHE, &workloads);
    list_each(const struct gated_pod, pod, pods)
        add_pod(run_of(job, runs, pod->driver_uid), pod);
    list_each(const struct workload, workload, workloads) {
        if (!workload->job)
            continue;
        struct run *run = run_of(job, runs, workload->driver_uid);
        if (workload_is_batch(workload))
            list_append(job->arena, &run->batches,
                        ARENA_MAKE(job->arena, struct allotment, workload));
        else
            run->own.workload = workload;
    }
    list_each(const struct run, run, *runs)
        allot_executors((struct run *)run);
    return true;
}

struct run run_of_workload(struct job *job, const struct workload *workload)
{
    struct run run = {job, workload->driver_uid, .own = {workload}};
    run_reread_pods(&run);
    return run;
}

bool run_reread_pods(struct run *run)
{
    struct list pods = {0};
    if (!read_pods(run->job, FRESH_IF_WRITING, &pods))
        return false;
    run->driver = NULL;
    run->executors = (struct list){0};
    list_each(const struct gated_pod, pod, pods)
        if (text_is(pod->driver_uid, run->driver_uid))
            add_pod(run, pod);
    allot_executors(run);
    return true;
}

bool run_has_seen_members(const struct run *run, const struct workload *batch)
{
    uint64_t seen = run->driver ? run->driver->revision : 0;
    list_each(const struct gated_pod, executor, run->executors)
        seen = executor->revision > seen ? executor->revision : seen;
    return batch->member_count && batch->members[batch->member_count - 1] <= seen;
}

bool run_has_enough_writes(struct run *run)
{
    if (run->job->decision.writes.count < WRITES_PER_PASS)
        return false;
    job_look_again(run->job, SECOND);
    return true;
}

const struct gated_pod *run_first_pod(const struct run *run)
{
    if (run->driver_uid)
        return run->driver;
    const struct gated_pod *found = NULL;
    list_each(const struct gated_pod, executor, run->executors)
        if (pods_is_live(executor) && executor->is_gated &&
            (!found || (executor->default_profile && !found->default_profile)))
            found = executor;
    return found;
}

void run_introduce(const struct run *run)
{
    struct job *job = run->job;
    const struct gated_pod *first = run->driver;
    for (size_t i = 0; i < run->executors.count && !(first && (first->is_driver || first->whole));
         i++)
        first = run->executors.items[i];
    if (!first)
        return;
    const struct spark_pod *pod = first->whole;
    if (!pod)
        pod = ARENA_MAKE(job->arena, struct spark_pod, first->namespace, first->name, first->uid,
                         first->is_driver ? SPARK_DRIVER : SPARK_EXECUTOR,
                         first->launcher && first->launcher->server_role ? NULL : first->job,
                         first->launcher, first->app);
    job->driver = first->is_driver ? pod : NULL;
    job->executor = first->is_driver ? NULL : pod;
    job->app = pod->app ? job->view->app(job->view, pod->launcher, pod->namespace, pod->app) : NULL;
    job->decision.pod = pod;
    job->decision.app = job->app;
}

const struct spark_pod *run_introduce_whole(const struct run *run, const struct gated_pod *first)
{
    struct job *job = run->job;
    run_introduce(run);
    const struct spark_pod owned = {first->namespace, .owner = first->name,
                                    .owner_uid = first->uid};
    const struct spark_pod *pod = first->whole ? first->whole : job->view->owner(job->view, &owned);
    if (!spark_pod_is_live(pod))
        return NULL;
    return *(first->is_driver ? &job->driver : &job->executor) = pod;
}

int32_t run_places(const struct run *run, const struct workload *workload)
{
    bool driver_limits = run->driver && !workload_is_batch(workload);
    return gang_lesser(workload_executors(workload),
                       driver_limits ? run->driver->places : workload->places);
}

void run_fence(struct run *run, const struct gated_pod *pod, const struct workload *workload)
{
    /* A patch that changes nothing keeps the pod's version, so a lower limit needs a new value. */
    const char *state = arena_printf(run->job->arena, "%s/%d", text_or(workload->version, ""),
                                     run_places(run, workload));
    pods_note(run->job, pod, ADMISSION_NOTE, state, "its Workload is about to give its quota back");
}

int32_t run_count_let_go(struct list executors)
{
    int32_t count = 0;
    list_each(const struct gated_pod, executor, executors)
        count += pods_is_live(executor) && !executor->is_gated;
    return count;
}
