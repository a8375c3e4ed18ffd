/*
 * Which executors the job's own Workload counts.
 *
 * Those that want a place are ranked by the version of their last change, and one gets it if there
 * is room for it, for all that have one, and for all ranked before it. The write is conditional on
 * that version. Of any executors that end up with a place, the one with the highest version saw
 * all the others, so together they fit, whichever replicas let them in.
 */
#include "lib/schedulers/kueue/run.h"

#include "lib/base/text.h"
#include "lib/plan/reservation.h"
#include "lib/schedulers/kueue/queues.h"
#include "lib/schedulers/kueue/request.h"

/* Nothing wakes a job with room to spare when another Workload begins to wait. */
#define LOOK_INTERVAL (5 * SECOND)

/* For an image to be pulled, and from a running driver to its first executor. */
#define DELIVERY_TIME (10 * MINUTE)
#define LAUNCHING_TIME MINUTE

/* Executors may be larger or smaller than was foreseen, so room is counted in resources too. */
struct places {
    int32_t pods;
    struct resources resources;
};

static struct places room_of(const struct run *run, int32_t places)
{
    const struct pod_set *set = run->workload->sets[SPARK_EXECUTOR];
    return (struct places){places, resources_add(run->job->arena, (struct resources){0}, places,
                                                 set ? set->requests : (struct resources){0})};
}

static int32_t count_places(const struct run *run)
{
    const struct pod_set *set = run->workload->sets[SPARK_EXECUTOR];
    int32_t counted = set ? set->counted : 0;
    return run->driver && run->driver->places < counted ? run->driver->places : counted;
}

static struct places with_pod(struct arena *arena, struct places taken, const struct gated_pod *pod)
{
    return (struct places){taken.pods + 1, resources_add(arena, taken.resources, 1, pod->requests)};
}

static bool fits(struct places taken, struct places room)
{
    return taken.pods <= room.pods && resources_fit(taken.resources, room.resources);
}

static struct places find_taken(const struct run *run)
{
    struct places taken = {0};
    list_each(const struct gated_pod, executor, run->executors)
        if (pods_takes_room(run->job, executor) && executor->place != PLACE_OWN &&
            executor->place != PLACE_OWN_FIXED)
            taken = with_pod(run->job->arena, taken, executor);
    return taken;
}

static bool wants_place(const struct gated_pod *executor)
{
    return pods_is_live(executor) && !executor->left_out &&
           (executor->is_gated || executor->place == PLACE_OWN);
}

static bool could_ever_fit(const struct run *run, const struct gated_pod *executor,
                           struct places room, const json_t *additions)
{
    return fits((struct places){1, executor->requests}, room) &&
           pods_can_take(run->job->arena, executor, additions);
}

/* Its own Workload must go first if it waits, and only afterwards if it runs. */
static void give_place(struct run *run, const struct gated_pod *executor, const json_t *additions)
{
    struct job *job = run->job;
    const struct workload *own = run_surplus_of(run, executor);
    if (own && executor->is_gated && own->has_quota) {
        run_add_surplus(run, executor, false);
        return;
    }
    /* While the driver that it let go lives, an admission cannot have given its quota back. */
    bool cache_is_current = run->driver && text_is(run->driver->admission,
                                                   workload_admission(job->arena, run->workload));
    if (!cache_is_current) {
        const struct workload *now = workload_reread(job, run->workload);
        if (!workload_lets_pods_go(now) ||
            !text_is(workload_admission(job->arena, now),
                     workload_admission(job->arena, run->workload)) ||
            now->sets[SPARK_EXECUTOR]->counted != run->workload->sets[SPARK_EXECUTOR]->counted)
            return;
    }
    bool leaves_queue = own && executor->is_gated;
    if (leaves_queue && (own = workload_reread(job, own))) {
        if (own->has_quota)
            return;
        workload_delete(job, own, "its executor gets a place in the job's Workload");
    }
    struct write *write =
        pods_let_go(job, executor, PLACE_RESERVED, additions, "its job's Workload has room for it");
    write->needs_earlier = leaves_queue;
    write->cache_suffices = cache_is_current && !leaves_queue;
}

void run_fill_places(struct run *run)
{
    struct job *job = run->job;
    const struct pod_set *set = run->workload->sets[SPARK_EXECUTOR];
    bool any_wants = false;
    list_each(const struct gated_pod, executor, run->executors)
        any_wants |= wants_place(executor);
    const json_t *additions = any_wants && set ? workload_additions(job, set) : NULL;
    if (!any_wants || (set && !additions))
        return;
    struct places room = room_of(run, count_places(run));
    struct places taken = find_taken(run);
    bool has_executor = taken.pods > 0;
    list_each(const struct gated_pod, executor, run->executors)
        has_executor |= !executor->is_gated && pods_is_live(executor);

    list_each(const struct gated_pod, executor, run->executors) {
        if (!wants_place(executor) || run_has_full_batch(run))
            continue;
        bool could_fit = could_ever_fit(run, executor, room, additions);
        if (could_fit)
            taken = with_pod(job->arena, taken, executor);
        if (could_fit && fits(taken, room))
            give_place(run, executor, additions);
        else if (executor->is_gated)
            run_add_surplus(run, executor, !has_executor);
        has_executor = true;
    }
}

static int32_t places_needed(const struct run *run, struct places taken, int32_t most)
{
    int32_t places = taken.pods;
    while (places < most && !fits(taken, room_of(run, places)))
        places++;
    return places;
}

/* Whether its usual executors are of another kind than was foreseen, and so can use no place. */
static bool places_are_useless(const struct run *run, struct places taken)
{
    const json_t *additions = NULL;
    list_each(const struct gated_pod, executor, run->executors) {
        if (taken.pods || !pods_is_live(executor) || !executor->is_gated ||
            !executor->default_profile)
            continue;
        additions = additions ? additions
                              : workload_additions(run->job, run->workload->sets[SPARK_EXECUTOR]);
        if (!could_ever_fit(run, executor, room_of(run, count_places(run)), additions))
            return true;
    }
    return false;
}

struct spare run_find_spare(const struct run *run)
{
    const struct gated_pod *driver = run->driver;
    if (!pods_is_live(driver) || driver->is_gated || !workload_lets_pods_go(run->workload))
        return (struct spare){NONE_SPARE};
    int32_t places = count_places(run);
    int32_t needed = places_needed(run, find_taken(run), places);
    if (needed >= places)
        return (struct spare){NONE_SPARE};
    if (driver->launcher && driver->launcher->server_role && driver->started &&
        !run->executors.count)
        return (struct spare){SERVER_IDLE, LAUNCHING_TIME};
    if (!run_introduce_whole(run, driver))
        return (struct spare){NONE_SPARE};
    struct demand demand = request_demand(run->job, run->job->driver);
    int32_t kept = needed > demand.minimum ? needed : demand.minimum;
    if (demand.mode != MODE_AUTO || !demand.max_wait || kept >= places)
        return (struct spare){NONE_SPARE};
    if (!driver->started)
        return (struct spare){DRIVER_STARTING, DELIVERY_TIME, kept};
    return needed ? (struct spare){FEW_EXECUTORS, demand.max_wait, kept}
                  : (struct spare){NO_EXECUTOR, LAUNCHING_TIME, kept};
}

/* The driver is told first. Every replica that sees a later executor then sees that too. */
static void limit_places(struct run *run, int32_t places, const char *cause)
{
    struct job *job = run->job;
    const struct gated_pod *driver =
        job->view->own(job->view, &kueue_pods, OWN_BY_NAME, job->key.namespace, run->driver->name,
                       FRESH_IF_WRITING);
    if (!pods_is_live(driver) || !text_is(driver->uid, run->driver_uid) || driver->places <= places)
        return;
    run_introduce(run);
    struct write *write =
        pods_note(job, driver, ADMITTED_NOTE, arena_printf(job->arena, "%d", places), cause);
    write->notice = ARENA_MAKE(job->arena, struct notice, &reservation_reduced,
                               arena_printf(job->arena, "%s %s, so it reserves %d of %d executors",
                                            job_describe(job), cause, places,
                                            run->workload->sets[SPARK_EXECUTOR]->count),
                               "more can start as its ClusterQueue has room", (int64_t)places + 2);
}

/* An executor that is older than the driver's note may yet be given a place beyond it. */
static void return_quota(struct run *run, int32_t needed)
{
    const struct pod_set *set = run->workload->sets[SPARK_EXECUTOR];
    int32_t kept = needed > run->driver->places ? needed : run->driver->places;
    if (kept >= set->counted)
        return;
    struct places before = room_of(run, set->counted);
    list_each(const struct gated_pod, executor, run->executors)
        if (wants_place(executor) && pods_changed_before(executor, run->driver) &&
            fits((struct places){1, executor->requests}, before))
            run_fence(run, executor, run->workload);
    const struct workload *workload = workload_reread(run->job, run->workload);
    if (workload_lets_pods_go(workload) && kept < workload->sets[SPARK_EXECUTOR]->counted)
        workload_count_fewer(run->job, workload, kept)->needs_earlier = true;
}

/*
 * The line sees only Spark jobs that wait, and nothing of flavors or cohorts. So once its clock has
 * run out, Kueue's word that some Workload waits is enough too. An idle server needs neither.
 */
static bool must_give_back(const struct run *run, struct spare spare)
{
    struct job *job = run->job;
    const struct verdict *verdict =
        workload_verdict(job->view->line(job->view, job->scheduler), run->workload);
    bool is_current = verdict && verdict->progress == (int)spare.idleness;
    if (is_current && !job_has_lasted(job, verdict->progress_since, spare.patience))
        return false;
    job_look_again(job, is_current ? LOOK_INTERVAL : SECOND);
    const struct cluster_queue *queue = queues_behind(job, run->workload->queue);
    return is_current && (verdict->ruling == RULING_GIVE_UP || spare.idleness == SERVER_IDLE ||
                          (queue && queue->has_waiting));
}

void run_give_back_places(struct run *run)
{
    const struct pod_set *set = run->workload->sets[SPARK_EXECUTOR];
    if (!run->driver || !set)
        return;
    struct places taken = find_taken(run);
    int32_t needed = places_needed(run, taken, set->counted);
    return_quota(run, needed);
    if (count_places(run) && places_are_useless(run, taken)) {
        limit_places(run, 0, "has executors that do not fit what was reserved for them");
        return;
    }
    struct spare spare = run_find_spare(run);
    if (spare.idleness && must_give_back(run, spare))
        limit_places(run, spare.kept, "has left part of its reservation unused");
}
