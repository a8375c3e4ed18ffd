#include "lib/plan/turns.h"

#include "lib/plan/line/line.h"
#include "lib/plan/scheduler.h"

#include <stdlib.h>
#include <string.h>

/* A scheduler enqueues a group that reserves nothing without a look, so it is as good as in. */
static bool holds_room(const struct group *group)
{
    if (group->gives_way == GIVES_WAY_TO_NODES)
        return group->phase != GROUP_COMPLETED;
    return group_is_enqueued(group) && group->gives_way != GIVES_WAY_IN_LINE;
}

static bool has_turn_noted(const struct group *group)
{
    return group->stepping_since || group->first_since || group->unused_since ||
           group->gives_way == GIVES_WAY_TO_SHARE;
}

bool turns_are_caused_by(const struct group *group, bool grows)
{
    return has_turn_noted(group) || line_may_step(group) ||
           (line_waits(group) && (group->refused || grows));
}

struct turn turns_as_stored(const struct group *group)
{
    return (struct turn){group,
                         .keeps_stepping = true,
                         .is_first = group->first_since != 0,
                         .leaves_unused = group->unused_since != 0,
                         .gives_way = group->gives_way,
                         .lowered_to = group->min_resources};
}

static int by_name(const struct group *first, const struct group *second)
{
    int order = strcmp(first->namespace, second->namespace);
    order = order ? order : strcmp(first->name, second->name);
    return order ? order : strcmp(first->scheduler->title, second->scheduler->title);
}

static int turns_by_name(const void *a, const void *b)
{
    return by_name((*(const struct turn *const *)a)->group,
                   (*(const struct turn *const *)b)->group);
}

static int places_by_age(const void *a, const void *b)
{
    const struct group *first = (*(const struct place *const *)a)->group;
    const struct group *second = (*(const struct place *const *)b)->group;
    if (first->created != second->created)
        return first->created < second->created ? -1 : 1;
    return by_name(first, second);
}

void turns_sort(struct list turns)
{
    list_sort(turns, turns_by_name);
}

const struct turn *turns_of(struct list turns, const struct group *group)
{
    const struct turn *key = &(struct turn){group};
    const struct turn *const *found =
        turns.count ? bsearch(&key, turns.items, turns.count, sizeof *turns.items, turns_by_name)
                    : NULL;
    return found ? *found : NULL;
}

/* Whatever its pods have taken, a group that holds room counts for just its size. */
static void enter(struct line *line, const struct group *group, struct list *all)
{
    bool job = ledger_is_job(group, line->input->now);
    bool will_end = holds_room(group) && job && !ledger_is_abandoned(group, line->input->now);
    if (will_end)
        json_put(line->namespaces_with_jobs, json_true(), group->namespace);
    if (group->scheduler != line->input->scheduler)
        return;
    line->nodes_have_jobs |= will_end;

    struct place *place =
        ARENA_MAKE(line->arena, struct place, group, ledger_account(&line->ledger, group->queue),
                   group_size(group), job ? HELD_BY_JOB : HELD_BY_SERVICE, .turn = {group});
    if (group->gives_way != GIVES_WAY_TO_SHARE)
        place->turn.gives_way = group->gives_way;
    list_append(line->arena, all, place);
    if (holds_room(group)) {
        ledger_reserve(&line->ledger, place->account, 1, place->size, place->holder);
        list_append(line->arena, &line->holding, place);
    } else if (line_waits(group)) {
        list_append(line->arena, &line->waiting, place);
    }
}

static bool is_worth_telling(const struct turn *turn)
{
    return turn->step != NO_STEP || turn->is_first || turn->leaves_unused ||
           turn->gives_way != turn->group->gives_way || has_turn_noted(turn->group);
}

void turns_find(struct arena *arena, const struct turns_input *input, struct list *turns)
{
    ARENA(scratch);
    struct capacity capacity = capacity_to_count_on(input->capacity);
    struct capacity queues = capacity_of_queues(input->capacity);
    struct line line = {input,
                        scratch,
                        ledger_open(scratch, &capacity),
                        ledger_open(scratch, &queues),
                        .nodes_have_jobs = input->pods_are_leaving,
                        arena_json(scratch, json_object()),
                        arena_json(scratch, json_object())};
    list_each(const struct quota, quota, input->quotas)
        json_put(line.quotas, json_integer((json_int_t)quota_index), quota->namespace, quota->name);
    struct list all = {0};
    list_each(const struct group, group, input->groups)
        enter(&line, group, &all);
    list_sort(line.holding, places_by_age);
    list_sort(line.waiting, places_by_age);

    line_settle_shares(&line);
    line_call_for_nodes(&line);
    line_step_down(&line);
    line_keep_time(&line);

    line_each(place, all) {
        if (!is_worth_telling(&place->turn))
            continue;
        struct turn *turn = ARENA_COPY(arena, place->turn);
        turn->fits = resources_copy(arena, turn->fits);
        turn->lowered_to = resources_copy(arena, turn->lowered_to);
        list_append(arena, turns, turn);
    }
}
