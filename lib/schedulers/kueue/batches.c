/*
 * Executors that their job's Workload has no place for. Those that wait together share a Workload,
 * of which Kueue admits as many as fit. It then only shrinks, as its executors end.
 */
#include "lib/schedulers/kueue/run.h"

#include "lib/base/text.h"
#include "lib/schedulers/kueue/queues.h"
#include "lib/schedulers/kueue/request.h"
#include "lib/schedulers/kueue/writes.h"

#include <string.h>

/* Users' priority classes end at a billion, so this puts a surplus executor below every driver. */
#define SURPLUS_HANDICAP 1000000001

static int32_t surplus_priority(const struct workload *jobs)
{
    int64_t priority = (int64_t)jobs->priority - SURPLUS_HANDICAP;
    return priority > LAST_IN_LINE ? (int32_t)priority : LAST_IN_LINE + 1;
}

/*
 * Executors that a job was to start with go ahead of waiting jobs, whose drivers would otherwise
 * take the last room. That takes a higher priority, so it is not for where that would preempt.
 */
static int32_t initial_priority(const struct run *run)
{
    const struct workload *jobs = run->own.workload;
    const struct cluster_queue *queue = queues_behind(run->job, jobs->queue);
    return jobs->priority + (queue && !queue->preempts_by_priority && jobs->priority < INT32_MAX);
}

/* How many of its initial executors the job lacks, and has no place for. */
static int32_t count_owed(const struct run *run)
{
    const struct pod_set *set = run->own.workload->sets[SPARK_EXECUTOR];
    int32_t initial = set ? set->count : 1;
    /* If the settings came too late to change the Workload, it has a guess of one. */
    if (initial == 1 && run->driver && run_introduce_whole(run, run->driver))
        initial = request_demand(run->job, run->job->driver).executors;
    int32_t owed =
        initial - run_count_let_go(run->executors) - (int32_t)json_object_size(run->served);
    return owed > 0 ? owed : 0;
}

/* The pod whose domain later executors must share, if they require one. A bound one is best. */
static const struct gated_pod *find_anchor(const struct run *run, struct pairs asked)
{
    if (!pairs_get(asked, REQUIRED_TOPOLOGY))
        return NULL;
    const struct gated_pod *anchor = NULL;
    if (pairs_get(asked, TOPOLOGY_GROUP) && run->driver && run->driver->domain)
        anchor = run->driver;
    list_each(const struct gated_pod, executor, run->executors)
        if (pods_is_live(executor) && executor->domain && !(anchor && anchor->node))
            anchor = executor;
    return anchor;
}

/* All members are like the first. */
static void create(struct run *run, const struct gated_pod *first, struct list members,
                   int32_t priority)
{
    struct job *job = run->job;
    struct pairs asked = first->template->role.marks.annotations;
    const struct gated_pod *anchor = first->is_gated ? find_anchor(run, asked) : NULL;
    const char *level = pairs_get(asked, REQUIRED_TOPOLOGY);
    /* Executors that are only now getting their places will show the domain once they are bound. */
    if (anchor ? !anchor->node : first->is_gated && level && json_object_size(run->served))
        return;
    if (run->driver)
        run_introduce_whole(run, run->driver);
    json_t *request = request_for_batch(job, run->own.workload, members, priority);
    const char *domain = anchor ? job->view->node_label(job->view, anchor->node, level) : NULL;
    if (domain)
        json_put(json_array_get(json_at(request, "spec", "podSets"), 0), text_json(domain),
                 "template", "spec", "nodeSelector", level);
    struct write *write =
        writes_create(job, request, "its executors have no place in their job's Workload");
    write->cache_suffices = first->is_gated && !anchor;
    write->can_gather = priority < run->own.workload->priority && members.count < MOST_MEMBERS;
}

/* The batch with no quota that has `executor`, or another gated one of its kind. May be NULL. */
static const struct workload *waiting_batch_for(const struct run *run,
                                                const struct gated_pod *executor)
{
    list_each(const struct allotment, batch, run->batches) {
        if (batch->workload->has_quota || !batch->members.count)
            continue;
        const struct gated_pod *member = batch->members.items[0];
        if (text_is(member->uid, executor->uid) ||
            (member->is_gated && executor->is_gated && pods_are_alike(member, executor)))
            return batch->workload;
    }
    return NULL;
}

/* One batch of each kind waits at a time, so the faster executors come, the larger batches get. */
static void ask_for_kind(struct run *run, const struct gated_pod *first, struct list alike)
{
    const struct workload *jobs = run->own.workload;
    const struct workload *waiting = waiting_batch_for(run, first);
    int32_t owed = count_owed(run);
    if (waiting && owed && waiting->priority == surplus_priority(jobs))
        writes_delete(run->job, waiting,
                      "its job lacks executors, so they are to queue at its priority")
            ->cache_suffices = true;
    if (waiting)
        return;
    size_t most = owed && owed < MOST_MEMBERS ? (size_t)owed : MOST_MEMBERS;
    alike.count = alike.count < most ? alike.count : most;
    create(run, first, alike, owed ? initial_priority(run) : surplus_priority(jobs));
}

static void ask_for_gated(struct run *run)
{
    struct list rest = {0};
    list_each(const struct gated_pod, executor, run->own.members)
        if (!json_object_get(run->served, executor->uid))
            list_append(run->job->arena, &rest, executor);
    while (rest.count && !run_has_enough_writes(run)) {
        const struct gated_pod *first = rest.items[0];
        struct list alike = {0}, others = {0};
        list_each(const struct gated_pod, executor, rest)
            list_append(run->job->arena, pods_are_alike(first, executor) ? &alike : &others,
                        executor);
        ask_for_kind(run, first, alike);
        rest = others;
    }
}

/* A running executor moves to a batch of its own once that is admitted. */
static void count_again(struct run *run, const struct gated_pod *cached)
{
    struct arena *arena = run->job->arena;
    if (!pods_is_live(cached) || json_object_get(run->served, cached->uid) ||
        waiting_batch_for(run, cached) || run_has_enough_writes(run))
        return;
    const struct gated_pod *now = pods_reread(run->job, cached);
    if (!now || now->revision != cached->revision)
        return;
    /* The cache has no template of a running pod. A stub will do until the pod is read. */
    struct gated_pod executor = *now;
    if (!executor.template)
        executor.template = ARENA_MAKE(arena, struct pod_template, {executor.requests});
    create(run, &executor, (struct list){(const void *[]){&executor}, 1},
           run->own.workload->priority);
}

static void count_resized_again(struct run *run, const struct allotment *allotment)
{
    const struct workload *workload = allotment->workload;
    if (run_places_for(workload, allotment->placed) <= workload_executors(workload))
        return;
    list_each(const struct gated_pod, executor, allotment->placed)
        if (executor->resized)
            count_again(run, executor);
}

void run_ask_for_more(struct run *run)
{
    if (!run_makes_way(run))
        ask_for_gated(run);
    count_resized_again(run, &run->own);
    list_each(const struct allotment, batch, run->batches)
        count_resized_again(run, batch);
    list_each(const struct gated_pod, executor, run->lost)
        if (!run_has_enough_writes(run) && !workload_read(run->job, executor->counted_in))
            count_again(run, executor);
}

static int32_t places_needed(const struct allotment *batch)
{
    const struct workload *workload = batch->workload;
    int64_t needed = run_places_for(workload, batch->placed);
    needed += workload->eviction ? 0 : (int64_t)batch->members.count;
    return needed < INT32_MAX ? (int32_t)needed : INT32_MAX;
}

static bool has_spare_place(const struct allotment *batch)
{
    const struct workload *workload = batch->workload;
    return !places_needed(batch) || workload->eviction ||
           (workload->is_admitted && places_needed(batch) < workload_executors(workload));
}

struct write *run_shrink_batch(struct run *run, const struct allotment *batch)
{
    struct job *job = run->job;
    const struct workload *workload = batch->workload;
    /* A cache that has the Workload may not have its executors yet. */
    bool is_seen = run_has_seen_members(run, workload);
    if (!has_spare_place(batch) || (!is_seen && (!run_reread_pods(run) || !has_spare_place(batch))))
        return NULL;
    if (workload->eviction)
        list_each(const struct gated_pod, member, batch->members)
            run_fence(run, member, workload);
    int32_t needed = places_needed(batch);
    bool needs_status =
        needed && workload->sets[SPARK_EXECUTOR]->has_topology && !workload->eviction;
    if (needs_status && !workload_lets_pods_go(workload = workload_read(job, workload->name)))
        return NULL;
    /* An empty batch stays while its job makes way, since nothing else would show that. */
    bool stays = !needed && workload->was_preempted && run_makes_way(run);
    if (stays && !workload->has_quota)
        return NULL;
    struct write *write = needed ? writes_count_fewer(job, workload, needed, batch->placed)
                          : stays && workload->eviction
                              ? writes_requeue(job, workload, false)
                              : writes_discard(job, workload, "its executors have gone");
    write->needs_earlier = workload->eviction != NULL;
    write->cache_suffices = is_seen && !needs_status && !workload->eviction;
    return write;
}

/*
 * Surplus executors come to stand for initial ones when the job loses executors or places. Batches
 * make up for those in the order of their names.
 */
static bool holds_initial(const struct run *run, const struct allotment *batch)
{
    const struct workload *jobs = run->own.workload;
    const struct pod_set *set = jobs->sets[SPARK_EXECUTOR];
    int64_t others = run_places(run, jobs);
    list_each(const struct allotment, other, run->batches)
        if (other->workload->priority >= jobs->priority ||
            strcmp(other->workload->name, batch->workload->name) < 0)
            others += workload_executors(other->workload);
    return others < (set ? set->count : 1) || count_owed(run);
}

/* Each step is a write at the batch's version, so there is one in a pass. */
void run_tend_batch(struct run *run, const struct allotment *batch)
{
    struct job *job = run->job;
    const struct workload *workload = batch->workload;
    const struct workload *jobs = run->own.workload;
    bool runs = workload_lets_pods_go(workload) && places_needed(batch);
    bool job_goes_on = jobs && (!run->driver_uid || pods_is_live(run->driver));
    if (runs && !workload->pods_are_ready)
        writes_report_ready(job, workload); /* No executor of a batch needs another to start. */
    else if (runs && job_goes_on && workload->priority != jobs->priority &&
             (workload->priority > jobs->priority || holds_initial(run, batch)))
        writes_set_priority(job, workload, jobs->priority,
                            "it has executors that its job starts with");
    else if (jobs && jobs->is_inactive && !workload->has_quota)
        writes_delete(job, workload, "its job is deactivated");
    else if (workload->is_out_of_line && batch->members.count)
        run_rejoin(run, workload);
    else if (!batch->members.count || !run_go_last_if_hopeless(run, workload))
        run_shrink_batch(run, batch);
}
