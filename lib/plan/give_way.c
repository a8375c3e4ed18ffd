#include "lib/plan/give_way.h"

#include "lib/base/text.h"

static const struct notice_code lent = {"ReservationLent", SEVERITY_INFO};
static const struct notice_code restored = {"ReservationRestored", SEVERITY_INFO};
static const struct notice_code called = {"ReservationReduced", SEVERITY_INFO};

const struct group *give_way_undone(const struct job *job, const struct group *stored)
{
    if (!stored || stored->gives_way == GIVES_NO_WAY)
        return stored;
    struct group *whole = group_copy(job->arena, stored);
    whole->min_resources = stored->whole;
    return whole;
}

static void reserve_less(struct group *wanted, enum giving_way way, struct resources less)
{
    wanted->gives_way = way;
    wanted->whole = wanted->min_resources;
    wanted->min_resources = less;
    if (way == GIVES_WAY_IN_LINE) {
        wanted->parked = true;
        wanted->min_member = HOLDING_MEMBERS;
    }
}

void give_way_join_line(const struct job *job, struct group *wanted)
{
    const struct capacity *capacity = job_capacity(job);
    if (!capacity->grows || !job->scheduler->groups->reserves || job->previewed)
        return;
    struct capacity queues = capacity_of_queues(capacity);
    struct resources size = wanted->min_resources;
    resources_each(need, size)
        if (capacity_ceiling(&queues, wanted->queue, need->name).queue) {
            reserve_less(wanted, GIVES_WAY_IN_LINE, (struct resources){0});
            return;
        }
}

static time_t clock_of(const struct job *job, bool runs, time_t since)
{
    if (!runs)
        return 0;
    return since ? since : job->view->now;
}

static struct notice *tell_of_change(struct job *job, const struct group *wanted,
                                     const struct group *stored, const struct turn *turn)
{
    const char *whole = resources_describe(job->arena, group_size(wanted));
    if (wanted->gives_way == GIVES_WAY_TO_SHARE)
        return job_notice(
            job, &lent, "the scheduler may evict its executors, and it gets the rest back later",
            "%s reserves %s instead of %s, because its queue is above its share and %s is owed its "
            "own",
            job_describe(job), resources_describe(job->arena, wanted->min_resources), whole,
            turn->owed ? arena_printf(job->arena, "queue \"%s\"", turn->owed) : "another");
    if (wanted->gives_way == GIVES_WAY_TO_NODES)
        return job_notice(
            job, &called, "its pods start as nodes are added",
            "%s needs %s, which the present nodes cannot give, so it reserves nothing",
            job_describe(job), whole);
    if (stored->gives_way == GIVES_WAY_TO_SHARE)
        return job_notice(job, &restored, NULL, "%s reserves %s again", job_describe(job), whole);
    return NULL;
}

void give_way(struct job *job, struct group *wanted, const struct group *stored,
              const struct turn *turn)
{
    struct arena *arena = job->arena;
    wanted->first_since = clock_of(job, turn->is_first, stored->first_since);
    wanted->unused_since = clock_of(job, turn->leaves_unused, stored->unused_since);

    struct resources whole = wanted->min_resources;
    if (turn->gives_way == GIVES_WAY_TO_SHARE && wanted->sizing.mode == MODE_AUTO) {
        struct resources less =
            resources_min(arena, whole, resources_max(arena, turn->lowered_to, wanted->minimum));
        if (!resources_equal(less, whole))
            reserve_less(wanted, GIVES_WAY_TO_SHARE, less);
    } else if (turn->gives_way == GIVES_WAY_TO_NODES ||
               (turn->gives_way == GIVES_WAY_IN_LINE && job->decision.state != JOB_RUNNING)) {
        if (whole.count)
            reserve_less(wanted, turn->gives_way, (struct resources){0});
    }

    bool has_changed = wanted->gives_way != stored->gives_way ||
                       (wanted->gives_way == GIVES_WAY_TO_SHARE &&
                        !resources_equal(wanted->min_resources, stored->min_resources));
    struct notice *notice = has_changed ? tell_of_change(job, wanted, stored, turn) : NULL;
    if (notice) /* A run can give way many times, each from another version of its group. */
        notice->instance = (int64_t)(text_hash(TEXT_HASH_SEED, stored->version) >> 1);
    job->decision.routine |= has_changed;
}
