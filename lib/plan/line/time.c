/*
 * Under `auto` no job waits for all of itself for ever, and none keeps for ever what it does not
 * use. Both clocks are notes on the group, so they outlast a restart.
 */
#include "lib/plan/line/line.h"

static bool has_lasted(const struct line *line, time_t since)
{
    return since && (line->input->now - since) * SECOND >= line->input->max_wait;
}

/* A size that the application gave is not ours to question. */
static bool gives_way_to_time(const struct place *place)
{
    return line_is_auto(place->group) && place->account &&
           place->group->sizing.executors != SIZE_DICTATED;
}

static bool is_above_minimum(const struct group *group)
{
    return !resources_fit(group_size(group), group->minimum);
}

static bool is_kept_waiting(const struct line *line, const struct place *place)
{
    return line_is_refused(place->group) && !place->goes_next && place->account &&
           !line_is_shut_out(line, place);
}

/* Where the room is that jobs wait for. */
struct wanted_room {
    bool *in_queue; /* For each account. */
    json_t *in_namespace;
    bool on_nodes;
};

static struct wanted_room find_wanted_room(const struct line *line)
{
    struct wanted_room wanted = {
        arena_alloc(line->arena, line->ledger.capacity->queues.count, sizeof(bool)),
        arena_json(line->arena, json_object())};
    line_each(place, line->waiting) {
        if (!is_kept_waiting(line, place))
            continue;
        struct shortage shortage = ledger_shortage(&line->ledger, place->account, place->size);
        if (shortage.is_own_limit)
            wanted.in_queue[shortage.account - line->ledger.accounts] = true;
        else if (!shortage.account && line_short_of_quota(line, place).step != NO_STEP)
            json_put(wanted.in_namespace, json_true(), place->group->namespace);
        else
            wanted.on_nodes = true;
    }
    return wanted;
}

static bool holds_wanted_room(const struct line *line, const struct place *place,
                              struct wanted_room wanted)
{
    for (const struct account *account = place->account; account; account = account->parent)
        if (wanted.in_queue[account - line->ledger.accounts])
            return true;
    return wanted.on_nodes || json_at(wanted.in_namespace, place->group->namespace);
}

static bool has_pods_to_spare(const struct line *line, const struct place *place)
{
    const struct group *group = place->group;
    /* A lender's executors were evicted, and it is to get their room back. */
    if (group->gives_way == GIVES_WAY_TO_SHARE || place->turn.gives_way == GIVES_WAY_TO_SHARE)
        return false;
    if (group->running > group->sizing.executors || !is_above_minimum(group))
        return false;
    return group->running < group->sizing.executors || line_driver(line, place);
}

/* Returns whether any room is about to be freed. */
static bool take_unused_room(struct line *line)
{
    struct wanted_room wanted = find_wanted_room(line);
    bool frees_room = false;
    line_each(place, line->holding) {
        place->turn.leaves_unused = gives_way_to_time(place) &&
                                    holds_wanted_room(line, place, wanted) &&
                                    has_pods_to_spare(line, place);
        if (place->turn.leaves_unused && has_lasted(line, place->group->unused_since)) {
            place->turn.step = STEP_FOR_UNUSED;
            /* With no driver yet, it is not the reconciler's to change. */
            frees_room |= place->group->running || line_driver(line, place);
        }
    }
    return frees_room;
}

/* As much of a job as is left of its queue's share, which borrowers would have to give back. */
static struct resources room_in_share(const struct line *line, const struct place *place)
{
    struct resources deserved = place->account->queue->deserved;
    struct resources room =
        line->has_borrowers && deserved.count ? place->size : (struct resources){0};
    resources_each(share, deserved) {
        quantity left = quantity_clamp(-ledger_above_share(place->account, share->name));
        if (left < resources_get(room, share->name))
            room = resources_with(line->arena, room, share->name, left);
    }
    /* If all of it fits the share, it has already claimed that in vain. */
    return resources_equal(room, place->size) ? (struct resources){0} : room;
}

/* What a job could have now. Empty if that is not even its minimum, so that less is of no use. */
static struct resources room_for(const struct line *line, const struct place *place)
{
    struct resources minimum = place->group->minimum;
    struct resources free = ledger_room(&line->ledger, place->account, place->size);
    struct resources owed = room_in_share(line, place);
    if (resources_fit(minimum, owed) && !resources_fit(owed, free))
        return owed;
    return resources_fit(minimum, free) ? free : (struct resources){0};
}

static bool would_gain(const struct line *line, const struct place *place)
{
    return is_above_minimum(place->group) && room_for(line, place).count;
}

/* One that has waited in vain lets a job that can start be first beside it. The rest stay whole. */
static bool is_first(const struct line *line, const struct place *place, const struct place *ahead)
{
    if (!ahead)
        return true;
    if (!has_lasted(line, ahead->group->first_since) || would_gain(line, ahead))
        return false;
    bool could_do_better = !resources_fit(ahead->group->minimum, place->group->minimum) ||
                           line_short_of_quota(line, ahead).step != NO_STEP;
    return could_do_better &&
           (has_lasted(line, place->group->first_since) || would_gain(line, place));
}

void line_keep_time(struct line *line)
{
    if (!line->input->max_wait)
        return;
    bool has_stepped = take_unused_room(line);
    const struct place **ahead =
        arena_alloc(line->arena, line->ledger.capacity->queues.count, sizeof(void *));
    line_each(place, line->waiting) {
        if (!gives_way_to_time(place) || !is_kept_waiting(line, place))
            continue;
        const struct place **last_first = &ahead[place->account - line->ledger.accounts];
        if (!is_first(line, place, *last_first))
            continue;
        *last_first = place;
        place->turn.is_first = true;
        if (has_stepped || (place->is_owed && line->is_lending) || place->turn.step != NO_STEP ||
            !has_lasted(line, place->group->first_since) || !would_gain(line, place))
            continue;
        has_stepped = true;
        place->turn.step = STEP_FOR_TIME;
        place->turn.fits = room_for(line, place);
    }
}
