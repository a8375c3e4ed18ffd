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

/* For each queue, whether a job waits for room in it. The last is for the nodes. */
static bool *find_wanted_room(const struct line *line)
{
    size_t queues = line->ledger.capacity->queues.count;
    bool *is_wanted = arena_alloc(line->arena, queues + 1, sizeof *is_wanted);
    line_each(place, line->waiting) {
        if (!is_kept_waiting(line, place))
            continue;
        struct shortage shortage = ledger_shortage(&line->ledger, place->account, place->size);
        is_wanted[shortage.is_own_limit ? (size_t)(shortage.account - line->ledger.accounts)
                                        : queues] = true;
    }
    return is_wanted;
}

static bool holds_wanted_room(const struct line *line, const struct place *place,
                              const bool *is_wanted)
{
    for (const struct account *account = place->account; account; account = account->parent)
        if (is_wanted[account - line->ledger.accounts])
            return true;
    return is_wanted[line->ledger.capacity->queues.count];
}

static bool has_pods_to_spare(const struct line *line, const struct place *place)
{
    const struct group *group = place->group;
    if (group->running > group->sizing.executors || !is_above_minimum(group))
        return false;
    return group->running < group->sizing.executors || line_driver(line, place);
}

/* Returns whether any room is about to be freed. */
static bool take_unused_room(struct line *line)
{
    const bool *is_wanted = find_wanted_room(line);
    bool frees_room = false;
    line_each(place, line->holding) {
        place->turn.leaves_unused = gives_way_to_time(place) &&
                                    holds_wanted_room(line, place, is_wanted) &&
                                    has_pods_to_spare(line, place);
        if (place->turn.leaves_unused && has_lasted(line, place->group->unused_since)) {
            place->turn.step = STEP_FOR_UNUSED;
            /* With no driver yet, it is not the reconciler's to change. */
            frees_room |= place->group->running || line_driver(line, place);
        }
    }
    return frees_room;
}

/* Asking for less is of no use while even its minimum would not fit. */
static bool would_gain(const struct line *line, const struct place *place)
{
    return is_above_minimum(place->group) &&
           !ledger_shortage(&line->ledger, place->account, place->group->minimum).account;
}

/* One that has waited in vain lets a smaller job be first beside it. The others stay whole. */
static bool is_first(const struct line *line, const struct place *place, const struct place *ahead)
{
    if (!ahead)
        return true;
    bool ahead_is_stuck = has_lasted(line, ahead->group->first_since) && !would_gain(line, ahead);
    return ahead_is_stuck && !resources_fit(ahead->group->minimum, place->group->minimum) &&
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
        if (has_stepped || place->turn.step != NO_STEP ||
            !has_lasted(line, place->group->first_since) || !would_gain(line, place))
            continue;
        has_stepped = true;
        place->turn.step = STEP_FOR_TIME;
        place->turn.fits = ledger_room(&line->ledger, place->account, place->size);
    }
}
