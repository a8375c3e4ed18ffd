/*
 * Which executors a Workload counts.
 *
 * Its members are ranked by the version of their last change, and one gets a place if there is room
 * for it, for all that have one, and for all ranked before it. The write is conditional on that
 * version. Of any executors that end up with a place, the one with the highest version saw all the
 * others, so together they fit, whichever replicas let them in.
 */
#include "lib/schedulers/kueue/run.h"

#include "lib/base/text.h"
#include "lib/schedulers/kueue/flavors.h"

#include <string.h>

/* Executors may be larger than was foreseen, so room is counted in resources too. */
struct taken {
    int32_t pods;
    struct resources resources;
};

static struct taken with_pod(struct arena *arena, struct taken taken, const struct gated_pod *pod)
{
    return (struct taken){taken.pods + 1, resources_add(arena, taken.resources, 1, pod->requests)};
}

static struct taken taken_by(struct arena *arena, struct list executors)
{
    struct taken taken = {0};
    list_each(const struct gated_pod, executor, executors)
        taken = with_pod(arena, taken, executor);
    return taken;
}

static int32_t places_for(const struct pod_set *set, struct taken taken)
{
    quantity places = taken.pods;
    resources_each(place, set->place) {
        quantity needed =
            (resources_get(taken.resources, place->name) + place->value - 1) / place->value;
        places = needed > places ? needed : places;
    }
    return places < INT32_MAX ? (int32_t)places : INT32_MAX;
}

int32_t run_places_for(const struct workload *workload, struct list executors)
{
    ARENA(scratch);
    const struct pod_set *set = workload->sets[SPARK_EXECUTOR];
    return set ? places_for(set, taken_by(scratch, executors)) : 0;
}

/* Kueue is often told to ignore storage, which a LimitRange may then give to every pod. */
static bool has_other_resource(const struct run *run, const struct pod_set *set,
                               const struct gated_pod *executor)
{
    resources_each(request, executor->requests) {
        if (resources_get(set->place, request->name))
            continue;
        const struct cluster_queue *queue = queues_behind(run->job, run->own.workload->queue);
        if (strchr(request->name, '/') || !queue || flavors_cover(queue, request->name))
            return true;
    }
    return false;
}

bool run_suits_own(const struct run *run, const struct gated_pod *executor)
{
    const struct workload *workload = run->own.workload;
    const struct pod_set *set = workload->sets[SPARK_EXECUTOR];
    const json_t *additions = set ? flavors_additions(run->job, workload, SPARK_EXECUTOR) : NULL;
    /* Two places may be on two nodes, if Kueue assigns them. */
    return additions &&
           places_for(set, (struct taken){1, executor->requests}) <=
               (set->has_topology ? 1 : set->admitted) &&
           !has_other_resource(run, set, executor) &&
           flavors_can_take(run->job, workload, additions, executor->template);
}

/*
 * Whether executors may be let go without reading the Workload again. A batch keeps its members'
 * places or fences them, and the job's Workload keeps the places that are noted on its driver.
 */
static bool cache_is_current(const struct run *run, const struct workload *workload)
{
    return workload_is_batch(workload) ||
           (run->driver &&
            text_is(run->driver->admission, workload_admission(run->job->arena, workload)));
}

static bool is_unchanged(const struct run *run, const struct workload *cached)
{
    struct arena *arena = run->job->arena;
    const struct workload *now = workload_read(run->job, cached->name);
    return workload_lets_pods_go(now) && run_places(run, now) == run_places(run, cached) &&
           text_is(workload_admission(arena, now), workload_admission(arena, cached));
}

static void give_place(struct run *run, const struct workload *workload,
                       const struct gated_pod *executor, const json_t *additions)
{
    if (json_object_get(run->served, executor->uid))
        return;
    json_object_set_new(run->served, executor->uid, json_true());
    bool is_current = cache_is_current(run, workload);
    if (workload_lets_pods_go(workload) && additions && !run_has_enough_writes(run) &&
        (is_current || is_unchanged(run, workload)))
        pods_let_go(run->job, executor, additions, "a Workload has a place for it")
            ->cache_suffices = is_current;
}

int32_t run_fill_places(struct run *run, const struct allotment *allotment)
{
    struct arena *arena = run->job->arena;
    const struct workload *workload = allotment->workload;
    const struct pod_set *set = workload->sets[SPARK_EXECUTOR];
    if (!set || !allotment->members.count)
        return run_places_for(workload, allotment->placed);
    const json_t *additions = flavors_additions(run->job, workload, SPARK_EXECUTOR);
    int32_t places = run_places(run, workload);
    struct taken taken = taken_by(arena, allotment->placed);
    const struct gated_pod *checked = NULL; /* Most executors are like the one before. */
    bool suits = true;
    for (size_t i = 0; i < allotment->members.count && taken.pods < places; i++) {
        const struct gated_pod *member = allotment->members.items[i];
        if (additions && !workload_is_batch(workload) &&
            !(checked && pods_are_alike(checked, member)))
            suits = run_suits_own(run, checked = member);
        if (!suits)
            continue;
        struct taken more = with_pod(arena, taken, member);
        if (places_for(set, more) > places)
            break;
        taken = more;
        give_place(run, workload, member, additions);
    }
    return places_for(set, taken);
}
