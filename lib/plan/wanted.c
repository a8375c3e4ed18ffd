#include "lib/plan/wanted.h"

#include "lib/base/text.h"
#include "lib/plan/give_way.h"
#include "lib/plan/placement.h"
#include "lib/plan/reservation.h"
#include "lib/plan/state.h"

#include <inttypes.h>

/* Room that was just freed takes a moment to reach the scheduler. */
#define SETTLING_TIME (3 * SECOND)

static const struct notice_code not_moved = {"QueueNotChanged", SEVERITY_WARNING, CHECK_WRONG_QUEUE,
                                             true};
static const struct notice_code gated = {"SchedulingGated", SEVERITY_INFO};

static void reserve_nothing(struct group *group)
{
    group->min_resources = group->minimum = group->whole = (struct resources){0};
    group->sizing = (struct sizing){0};
    group->gives_way = GIVES_NO_WAY;
    group->parked = group->released = false;
    group->stepping_since = group->idle_since = group->first_since = group->unused_since = 0;
}

struct group *wanted_emptied(const struct job *job, const struct group *stored)
{
    struct group *wanted = ARENA_MAKE(job->arena, struct group, job->scheduler, job->key.namespace,
                                      job->decision.group_name, .key = job->key, .managed = true);
    if (stored)
        *wanted = *stored;
    wanted->min_member = 1;
    reserve_nothing(wanted);
    wanted->held_since = 0;
    wanted->held_for = wanted->prepared_after = NULL;
    return wanted;
}

struct group *wanted_parked(struct group *emptied)
{
    emptied->parked = true;
    emptied->min_member = HOLDING_MEMBERS;
    return emptied;
}

static void choose_owner(const struct job *job, struct group *wanted)
{
    const struct spark_pod *driver = job_verified_pod(job, SPARK_DRIVER);
    struct group_owner owner;
    if (job_spans_runs(job))
        owner = (struct group_owner){OWNER_APPLICATION, job->app->name, job->app->uid,
                                     job->app->launcher};
    else if (driver)
        owner = (struct group_owner){OWNER_POD, driver->name, driver->uid};
    else
        return;
    if (wanted->left_out)
        return; /* A write would replace the list of owners, of which some may be unread. */
    /* An owner from a file has no UID, which is no reason to drop the one that the group has. */
    if (owner.uid || owner.kind != wanted->owner.kind)
        wanted->owner = owner;
}

/* Everything but the size. `running` is the stored group if a pod is bound in it. */
static struct group *place_and_own(struct job *job, const struct group *stored,
                                   const struct group *running)
{
    struct placement *placement = &job->decision.placement;
    *placement = placement_find(job);
    /* Moving a running group would move its accounting at once, past the enqueue check. */
    if (running && !text_is(placement->queue, running->queue))
        job_notice(
            job, &not_moved,
            "let it finish, or submit it again; moving a running group would bypass the quota",
            "%s is already running in queue \"%s\", so \"%s\" (%s) applies from its next run",
            job_describe(job), running->queue, placement->queue,
            text_or(placement->source, "the default"));
    if (running) {
        placement->queue = running->queue;
        placement->priority_class = text_or(running->priority_class, placement->priority_class);
    }
    struct group *wanted = wanted_emptied(job, stored);
    wanted->submitted = job->submitted_note;
    wanted->queue = placement->queue;
    wanted->priority_class = placement->priority_class;
    const struct group_rules *rules = job->scheduler->groups;
    if (rules->pod_settings)
        wanted->pod_settings = rules->pod_settings(job, running ? running->pod_settings : NULL);
    choose_owner(job, wanted);
    return wanted;
}

/* An earlier run's kept pods would make up minMember, and the group would skip enqueue. */
static void outnumber_kept_pods(struct group *wanted)
{
    if (wanted->succeeded > 0 && wanted->succeeded < HOLDING_MEMBERS - 1)
        wanted->min_member += wanted->succeeded;
}

struct group *wanted_for_new_run(struct job *job, const struct group *stored)
{
    struct group *wanted = place_and_own(job, stored, NULL);
    wanted->prepared_after = state_attempt(job);
    /* In cluster mode the one that the scheduler last counted is the driver that was just deleted.
     */
    if (job_first_role(job) == SPARK_EXECUTOR)
        outnumber_kept_pods(wanted);
    if (wanted->phase == GROUP_COMPLETED && stored && !stored->held_since)
        wanted->phase = GROUP_PENDING;
    reservation_decide(job, wanted, NULL, NULL);
    give_way_join_line(job, wanted);
    return wanted;
}

/* A turn was found for the group as the cache had it, and says nothing once that has moved on. */
static struct turn find_turn(const struct job *job, const struct group *stored)
{
    const struct turn *turn = job->view->turn(job->view, stored);
    bool is_current = turn && turn->group->gives_way == stored->gives_way &&
                      group_is_pending(turn->group) == group_is_pending(stored) &&
                      resources_equal(turn->group->min_resources, stored->min_resources) &&
                      resources_equal(turn->group->whole, stored->whole);
    return is_current ? *turn : turns_as_stored(stored);
}

/*
 * Notes on `wanted` if it is the group's turn to step down, and returns whether it is to do so now.
 *
 * A refusal may date from before the last job ended, or be of a larger reservation. So each step
 * needs a new one: we wipe it, and the scheduler writes it again in its next cycle if it still
 * holds. While the scheduler is down, nothing steps down.
 */
static bool takes_step(struct job *job, const struct group *stored, const struct turn *turn,
                       struct group *wanted)
{
    if (turn->step == STEP_FOR_UNUSED)
        return true;
    if (job->decision.state == JOB_RUNNING)
        return false;
    bool has_turn = turn->step != NO_STEP;
    wanted->stepping_since = has_turn || turn->keeps_stepping ? stored->stepping_since : 0;
    bool refused = job->scheduler->groups->reserves
                       ? stored->refused || stored->gives_way == GIVES_WAY_IN_LINE
                       : job_pod(job, job_first_role(job))->unschedulable;
    if (!has_turn || !refused)
        return false;
    if (!stored->stepping_since)
        wanted->stepping_since = job->view->now;
    else if (!job_has_lasted(job, stored->stepping_since, SETTLING_TIME))
        return false;
    wanted->refused = false;
    return stored->stepping_since != 0;
}

/* The cache may lack a job's executors for a moment, so the scheduler's count must agree. */
static time_t idle_since(const struct job *job, const struct group *stored)
{
    bool is_idle = launcher_serves(job->key) && job_has_member(job, job->driver) &&
                   job->driver->started && !job->executor && stored->running <= 1;
    if (!is_idle)
        return 0;
    return stored->idle_since ? stored->idle_since : job->view->now;
}

struct group *wanted_for_live_job(struct job *job, const struct group *stored)
{
    bool running = job->decision.state == JOB_RUNNING;
    const struct group *previous = stored && !stored->held_since ? stored : NULL;
    struct group *wanted = place_and_own(job, stored, running ? previous : NULL);
    wanted->managed |= !group_is_ours(wanted); /* Spark's own group is ours once we size it. */
    if (job->decision.state == JOB_GATED) {
        job_notice(job, &gated, NULL,
                   "%s waits behind scheduling gate %s, and reserves nothing until that is lifted",
                   job_describe(job), job_pod(job, job_first_role(job))->gate);
        return wanted_parked(wanted);
    }
    if (!running)
        outnumber_kept_pods(wanted);
    if (previous && !text_is(previous->queue, wanted->queue))
        previous = NULL; /* What held for one queue says nothing about another. */
    struct turn turn = previous ? find_turn(job, previous) : (struct turn){0};
    bool steps = previous && takes_step(job, previous, &turn, wanted);
    wanted->idle_since = previous && running ? idle_since(job, previous) : 0;
    reservation_decide(job, wanted, give_way_undone(job, previous), steps ? &turn : NULL);
    job->decision.routine = steps || (previous && previous->idle_since);
    if (previous && previous->sizing.mode != MODE_UNSET)
        give_way(job, wanted, previous, &turn);
    else if (!running &&
             !(previous && previous->min_resources.count && group_is_enqueued(previous)))
        give_way_join_line(job, wanted);
    /* Such a group was refused only for its minMember. */
    if (stored && group_lets_nothing_run(stored) && !group_lets_nothing_run(wanted))
        wanted->refused = false;

    /* Such a scheduler checks the whole size again for a replacement executor, so drop it. */
    if (running && !job->scheduler->groups->reserves) {
        wanted->min_resources = (struct resources){0};
        job->decision.routine = stored != NULL;
    }
    return wanted;
}

struct group *wanted_with_note(struct job *job, const struct group *stored)
{
    if (!stored)
        return wanted_parked(place_and_own(job, NULL, NULL));
    struct group *wanted = group_copy(job->arena, stored);
    wanted->submitted = job->submitted_note;
    return wanted;
}

/*
 * A write that completes the group for an earlier pod may be on its way. A new pod that asks for
 * something else changes this note, and with it the version that such a write is conditional on.
 */
static const char *digest_of_request(const struct job *job)
{
    const struct spark_pod *pod = job->incoming;
    uint64_t hash = text_hash(job_hash_asks(job, pod), job->decision.placement.queue);
    hash = text_hash(hash, pod->priority_class);
    hash = text_hash(hash, resources_describe(job->arena, pod->requests));
    return arena_printf(job->arena, "%016" PRIx64, hash);
}

void wanted_hold(const struct job *job, struct group *wanted, const struct group *stored)
{
    wanted->min_member = HOLDING_MEMBERS;
    reserve_nothing(wanted);
    wanted->held_since = stored && stored->held_since ? stored->held_since : job->view->now;
    wanted->held_for = job->incoming ? digest_of_request(job) : NULL;
    if (job->decision.placement.unverified || !job_spans_runs(job)) {
        wanted->queue = stored ? stored->queue : wanted->queue;
        wanted->priority_class = stored ? stored->priority_class : NULL;
    }
    if (!job_spans_runs(job))
        wanted->owner = stored ? stored->owner : (struct group_owner){OWNER_NONE};
}

/* Quota is checked only on the way from Pending, so a moved or grown group has to return there. */
static bool must_enqueue_again(const struct job *job, const struct group *stored,
                               const struct group *wanted)
{
    if (job->decision.state == JOB_RUNNING || stored->phase == GROUP_UNSEEN)
        return false;
    bool stops_holding = stored->held_since && !wanted->held_since;
    return stops_holding ||
           (wanted->min_member > stored->min_member && !group_lets_nothing_run(wanted)) ||
           !text_is(wanted->queue, stored->queue) ||
           !resources_fit(wanted->min_resources, stored->min_resources);
}

static bool sizing_differs(struct sizing stored, struct sizing wanted)
{
    /* A group that is right is not written to merely for these notes, unless it may give way. */
    if (stored.mode == MODE_UNSET)
        return wanted.reduction != NOT_REDUCED || wanted.mode == MODE_AUTO;
    return stored.mode != wanted.mode || stored.executors != wanted.executors ||
           stored.reduction != wanted.reduction || stored.guessed != wanted.guessed ||
           !resources_equal(stored.measured, wanted.measured);
}

static bool turn_differs(const struct group *stored, const struct group *wanted)
{
    return stored->stepping_since != wanted->stepping_since ||
           stored->first_since != wanted->first_since ||
           stored->unused_since != wanted->unused_since || stored->gives_way != wanted->gives_way ||
           !resources_equal(stored->whole, wanted->whole) ||
           !resources_equal(stored->minimum, wanted->minimum);
}

static bool bookkeeping_differs(const struct group *stored, const struct group *wanted)
{
    return stored->owner.kind != wanted->owner.kind ||
           !text_is(stored->owner.uid, wanted->owner.uid) || stored->phase != wanted->phase ||
           stored->refused != wanted->refused || stored->held_since != wanted->held_since ||
           stored->parked != wanted->parked || stored->released != wanted->released ||
           turn_differs(stored, wanted) || stored->idle_since != wanted->idle_since ||
           !text_is(stored->submitted, wanted->submitted) ||
           !text_is(stored->held_for, wanted->held_for) ||
           !text_is(stored->prepared_after, wanted->prepared_after) ||
           sizing_differs(stored->sizing, wanted->sizing);
}

void wanted_compare(struct job *job, const struct group *stored, struct group *wanted,
                    const char *why)
{
    struct decision *decision = &job->decision;
    decision->stored = stored;
    decision->wanted = wanted;
    decision->why = why;
    if (!stored) {
        decision->action = ACTION_CREATE;
        return;
    }
    if (!job->scheduler->groups->reserves)
        wanted->phase = stored->phase;
    else if (must_enqueue_again(job, stored, wanted))
        wanted->phase = GROUP_PENDING;
    struct differences differs = decision->differs = (struct differences){
        .queue = !text_is(stored->queue, wanted->queue),
        .min_member = stored->min_member != wanted->min_member,
        .size = !resources_equal(stored->min_resources, wanted->min_resources)};
    bool matters = differs.queue || differs.min_member || differs.size ||
                   !text_is(stored->priority_class, wanted->priority_class) ||
                   !text_is(stored->pod_settings, wanted->pod_settings);
    if (matters || bookkeeping_differs(stored, wanted))
        decision->action = ACTION_UPDATE;
    /* Completing a holding group is how every plain job starts, and our own notes are no news. */
    decision->routine |= !matters || stored->held_since || stored->parked || wanted->parked ||
                         stored->managed != wanted->managed;
}
