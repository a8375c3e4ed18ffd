#include "lib/plan/wanted.h"

#include "lib/base/text.h"
#include "lib/plan/placement.h"
#include "lib/plan/reservation.h"
#include "lib/plan/state.h"

#include <inttypes.h>

static const struct notice_code not_moved = {"QueueNotChanged", SEVERITY_WARNING, CHECK_WRONG_QUEUE,
                                             true};
static const struct notice_code gated = {"SchedulingGated", SEVERITY_INFO};

static void reserve_nothing(struct group *group)
{
    group->min_resources = (struct resources){0};
    group->sizing = (struct sizing){0};
    group->hold = HOLD_NONE;
    group->asked_again = false;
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

struct group *wanted_held(struct group *emptied, enum hold hold)
{
    group_hold(emptied, hold);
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

/* Whether the line already counts the group, so that it need not ask for room again. */
static bool was_let_in(const struct group *stored, const struct group *wanted)
{
    bool is_counted = stored && (stored->uid || stored->sizing.mode != MODE_UNSET);
    return is_counted && stored->hold == HOLD_NONE && stored->min_resources.count &&
           text_is(stored->queue, wanted->queue);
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
    reservation_decide(job, wanted, NULL, was_let_in(stored, wanted));
    return wanted;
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
        return wanted_held(wanted, HOLD_FOR_GATE);
    }
    if (!running)
        outnumber_kept_pods(wanted);
    if (previous && !text_is(previous->queue, wanted->queue))
        previous = NULL; /* What held for one queue says nothing about another. */
    reservation_decide(job, wanted, previous, was_let_in(previous, wanted));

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
        return wanted_held(place_and_own(job, NULL, NULL), HOLD_FOR_SETTINGS);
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
    reserve_nothing(wanted);
    group_hold(wanted, HOLD_FOR_POD);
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
    bool stops_holding = stored->hold != HOLD_NONE && wanted->hold == HOLD_NONE;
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
           stored.reduction != wanted.reduction;
}

static bool bookkeeping_differs(const struct group *stored, const struct group *wanted)
{
    return stored->owner.kind != wanted->owner.kind ||
           !text_is(stored->owner.uid, wanted->owner.uid) || stored->phase != wanted->phase ||
           stored->refused != wanted->refused || stored->held_since != wanted->held_since ||
           stored->asked_again != wanted->asked_again || stored->hold != wanted->hold ||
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
    /* A refusal of what the group was says nothing of what it is to be. */
    if (wanted->hold == HOLD_NONE && job->decision.state != JOB_RUNNING &&
        (stored->hold != HOLD_NONE || wanted->sizing.reduction != NOT_REDUCED) &&
        group_stamp(stored) != group_stamp(wanted))
        wanted->refused = false;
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
    decision->routine |= !matters || stored->hold != HOLD_NONE || wanted->hold != HOLD_NONE ||
                         stored->managed != wanted->managed;
}
