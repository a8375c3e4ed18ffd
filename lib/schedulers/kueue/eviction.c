/*
 * What an eviction costs. Kueue only marks a Workload, and counts it until its owner acts.
 *
 * Where fewer executors would do, those go and the Workload stays admitted. Kueue evicts it again
 * if that was too few. Otherwise all its pods go.
 */
#include "lib/schedulers/kueue/run.h"

#include "lib/base/text.h"
#include "lib/schedulers/kueue/queues.h"
#include "lib/schedulers/kueue/refusal.h"
#include "lib/schedulers/kueue/request.h"
#include "lib/schedulers/kueue/writes.h"

#include <string.h>

/*
 * How long a preemption is left alone. Kueue writes what the preemptor lacks only after it evicts.
 * And if we end an eviction before Kueue's scheduler has seen it, that scheduler waits for it for
 * ever. It is 2 s because timestamps are whole seconds.
 */
#define PREEMPTION_TIME (2 * SECOND)

/* If Kueue does not say how many executors it needs, each eviction costs this part of the spare. */
enum { UNKNOWN_NEED_DIVISOR = 8 };

enum { KEEPS_NOTHING = -1 };

static const struct notice_code evicted = {"Evicted", SEVERITY_WARNING, CHECK_JOB_SETTINGS};

static const struct notice *notice_of(const struct run *run, const struct workload *workload,
                                      const char *what, int64_t instance)
{
    struct job *job = run->job;
    run_introduce(run);
    return ARENA_MAKE(
        job->arena, struct notice, &evicted,
        arena_printf(job->arena, "Kueue %s %s: %s", what, job_describe(job), workload->eviction),
        .instance = instance);
}

static bool is_for(const struct workload *workload, const char *reason)
{
    return text_is(workload->eviction_reason, reason);
}

/* Every replica puts them in the same order, so that all choose the same ones. */
static int by_age(const void *first, const void *second)
{
    const struct gated_pod *a = *(const void *const *)first;
    const struct gated_pod *b = *(const void *const *)second;
    if (a->created != b->created)
        return a->created < b->created ? -1 : 1;
    return strverscmp(a->name, b->name);
}

/* Those that may stay, oldest first. After a node's failure, one that has not started may never. */
static struct list find_staying(struct arena *arena, const struct allotment *allotment)
{
    struct list staying = {0};
    list_each(const struct gated_pod, executor, allotment->placed)
        if (pods_is_live(executor) &&
            (executor->started || !is_for(allotment->workload, "NodeFailures")))
            list_append(arena, &staying, executor);
    list_sort(staying, by_age);
    return staying;
}

/* How many of the victim's executors its preemptor needs. 0 if Kueue does not say. */
static int32_t count_needed(const struct job *job, const struct workload *victim)
{
    struct list workloads = job->view->own_all(job->view, &kueue_workloads);
    list_each(const struct workload, other, workloads) {
        if (!other->uid || !strstr(victim->eviction, other->uid))
            continue;
        int32_t needed = refusal_executors_needed(other, victim->sets[SPARK_EXECUTOR]);
        /* Under fair sharing, giving all would reverse the imbalance. Half evens the two out. */
        return strstr(victim->eviction, "Fair Sharing") ? needed - needed / 2 : needed;
    }
    return 0;
}

/* The places that a job needs in its own Workload to have its minimum. Empty ones do not count. */
static int32_t fewest_places(const struct run *run, int32_t in_use)
{
    if (!run->driver || !run_introduce_whole(run, run->driver))
        return 0;
    int32_t elsewhere = run_count_let_go(run->executors) - run_count_let_go(run->own.placed);
    int32_t fewest = request_demand(run->job, run->job->driver).minimum - elsewhere;
    return fewest > 0 ? gang_lesser(fewest, in_use) : 0;
}

static int32_t kept_when_preempted(const struct run *run, const struct workload *workload,
                                   int32_t in_use)
{
    int32_t counted = workload_executors(workload);
    int32_t fewest = workload_is_batch(workload) ? 0 : fewest_places(run, in_use);
    if (counted <= fewest)
        return run_places(run, workload) < counted ? run_places(run, workload) : KEEPS_NOTHING;
    int32_t needed = count_needed(run->job, workload);
    if (!needed && in_use < counted)
        needed = counted - in_use;
    else if (!needed)
        needed = 1 + (counted - fewest - 1) / UNKNOWN_NEED_DIVISOR;
    return counted - gang_lesser(needed, counted - fewest);
}

/* Kueue's message lists the failed nodes. Kubernetes itself removes a pod that is bound to one. */
static bool driver_waits_for_failed_node(const struct run *run, const struct workload *workload)
{
    struct arena *arena = run->job->arena;
    if (!run->driver || run->driver->node)
        return false;
    const char *host = json_text(json_parse(arena, run->driver->domain), "kubernetes.io/hostname");
    return host && text_among(host, text_split(arena, workload->eviction, " ,"));
}

static int32_t places_to_keep(struct run *run, const struct workload *workload, struct list staying)
{
    bool is_batch = workload_is_batch(workload);
    if (!workload->is_admitted || (!is_batch && run->driver && run->driver->is_gated))
        return KEEPS_NOTHING;
    int32_t in_use = run_places_for(workload, staying);
    if (is_for(workload, "Preempted"))
        return kept_when_preempted(run, workload, in_use);
    if (is_for(workload, "NodeFailures"))
        return !is_batch && driver_waits_for_failed_node(run, workload) ? KEEPS_NOTHING : in_use;
    if (is_for(workload, "PodsReadyTimeout") && (is_batch || run_is_ready(run, true)))
        return INT32_MAX;
    return KEEPS_NOTHING;
}

/* Returns how many places are taken until those that it deletes have gone. */
static int32_t delete_beyond(struct run *run, const struct allotment *allotment,
                             struct list staying, int32_t kept)
{
    const struct workload *workload = allotment->workload;
    staying.count = staying.count < (size_t)kept ? staying.count : (size_t)kept;
    while (staying.count && run_places_for(workload, staying) > kept)
        staying.count--;
    list_each(const struct gated_pod, executor, allotment->placed)
        if (pods_is_live(executor) && !list_find(staying, executor, by_age))
            pods_delete(run->job, executor, "Kueue has evicted its place");
    return run_places_for(workload, allotment->placed);
}

static void lose_executors(struct run *run, const struct allotment *allotment, struct list staying,
                           int32_t kept)
{
    const struct workload *workload = allotment->workload;
    int32_t places = run_places(run, workload);
    bool is_batch = workload_is_batch(workload);
    if (!is_batch && kept < places) {
        run_limit_places(run, kept, "Kueue has evicted some of its places");
        return;
    }
    kept = gang_lesser(kept, places);
    if (kept < workload_executors(workload) && delete_beyond(run, allotment, staying, kept) > kept)
        return;
    struct write *write = is_batch ? run_shrink_batch(run, allotment) : run_return_quota(run);
    int32_t lost = workload_executors(workload) - kept;
    if (write && lost)
        write->notice =
            notice_of(run, workload,
                      arena_printf(run->job->arena, "took back the quota for %d executor%s of",
                                   lost, lost == 1 ? "" : "s"),
                      is_batch ? 1 : (int64_t)kept + 2);
}

/*
 * The pods are still the cache's, so they were let go before the eviction was read. One that is
 * listed later may have been let go by the next admission. Returns whether there were any.
 */
static bool delete_all(struct run *run)
{
    struct job *job = run->job;
    struct write *first = NULL;
    if (pods_is_live(run->driver) && !run->driver->is_gated)
        first = pods_delete(job, run->driver, "its job was evicted");
    /* Batches end with their driver. In client mode, a deactivation has to end them here. */
    bool ends_batches = !run->driver_uid && run->own.workload->is_inactive;
    struct list executors = ends_batches ? run->executors : run->own.placed;
    list_each(const struct gated_pod, executor, executors) {
        struct write *write = pods_is_live(executor) && !executor->is_gated
                                  ? pods_delete(job, executor, "its job was evicted")
                                  : NULL;
        first = first ? first : write;
    }
    if (first)
        first->notice = notice_of(run, run->own.workload, "evicted", 0);
    return first != NULL;
}

/*
 * Kueue may pick a job's Workload that has only the driver left, although a batch has executors to
 * spare. The batch is then preempted instead. Returns whether there is one.
 */
static bool pass_on_to_batch(struct run *run)
{
    struct job *job = run->job;
    const struct workload *own = run->own.workload;
    if (!is_for(own, "Preempted") || !own->is_admitted || !run->driver ||
        !run_introduce_whole(run, run->driver))
        return false;
    bool has_spare = run_count_let_go(run->executors) > request_demand(job, job->driver).minimum;
    list_each(const struct allotment, cached, run->batches) {
        const struct workload *batch =
            cached->placed.count ? workload_read(job, cached->workload->name) : NULL;
        if (!batch || !batch->is_admitted || !(has_spare || batch->eviction))
            continue;
        if (!batch->eviction)
            writes_preempt(job, batch, own->eviction);
        writes_count_fewer(job, own, workload_executors(own), run->own.placed)->needs_earlier =
            true;
        return true;
    }
    return false;
}

/* A job whose driver has not started, or runs outside, can wait for its quota again. */
static void lose_job(struct run *run)
{
    struct job *job = run->job;
    if (pass_on_to_batch(run) || delete_all(run) || !run_reread_pods(run) || run->own.placed.count)
        return;
    if (run->driver_uid && !(pods_is_live(run->driver) && run->driver->is_gated))
        return;
    if (run->driver)
        run_fence(run, run->driver, run->own.workload);
    list_each(const struct gated_pod, executor, run->own.members)
        run_fence(run, executor, run->own.workload);
    writes_requeue(job, run->own.workload, !run_makes_way(run))->needs_earlier = true;
}

void run_evict(struct run *run, struct allotment *allotment)
{
    struct job *job = run->job;
    const struct workload *workload = workload_read(job, allotment->workload->name);
    if (!workload || !workload->eviction ||
        (workload->is_admitted && is_for(workload, "Preempted") &&
         !job_has_lasted(job, workload->evicted_at, PREEMPTION_TIME)))
        return;
    allotment->workload = workload;
    struct list staying = find_staying(job->arena, allotment);
    int32_t kept = places_to_keep(run, workload, staying);
    if (kept != KEEPS_NOTHING)
        lose_executors(run, allotment, staying, kept);
    else if (!workload_is_batch(workload))
        lose_job(run);
    else if (workload->is_admitted)
        lose_executors(run, allotment, staying, 0);
    else
        writes_requeue(job, workload, !run_makes_way(run)); /* It keeps Kueue's backoff. */
}
