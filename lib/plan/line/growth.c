/*
 * An autoscaler sees only pods, so where nodes are added on demand a job must not wait for them.
 * One that its queue has room for reserves nothing instead, and starts.
 *
 * Its scheduler then no longer counts it, and would let too many jobs into the queue. So there we
 * keep the line ourselves: a new group is parked until our own count has room for it.
 */
#include "lib/plan/line/line.h"
#include "lib/plan/scheduler.h"

struct candidate {
    struct place *place;
    int64_t rank;
    size_t age; /* Its place among the waiting, oldest first. */
};

static int by_rank(const void *a, const void *b)
{
    const struct candidate *first = *(const void *const *)a;
    const struct candidate *second = *(const void *const *)b;
    if (first->rank != second->rank)
        return first->rank > second->rank ? -1 : 1;
    return first->age < second->age ? -1 : 1;
}

/* Those that have left the line and may be enqueued at any moment, those owed, then by priority. */
static int64_t rank_of(const struct line *line, const struct place *place)
{
    if (place->group->gives_way != GIVES_WAY_IN_LINE)
        return INT64_MAX;
    if (place->is_owed)
        return INT64_MAX - 1;
    const struct spark_pod *driver = line_driver(line, place);
    return driver ? driver->priority : 0;
}

static struct list in_order(const struct line *line)
{
    struct list candidates = {0};
    /* If nodes are no longer added, the line that is left still moves only as there is room. */
    bool grows = line->input->capacity->grows;
    line_each(place, line->waiting)
        if ((grows || place->group->gives_way == GIVES_WAY_IN_LINE) &&
            group_is_ours(place->group) && !line_is_shut_out(line, place))
            list_append(line->arena, &candidates,
                        ARENA_MAKE(line->arena, struct candidate, place, rank_of(line, place),
                                   place_index));
    list_sort(candidates, by_rank);
    return candidates;
}

/* Why a group that its queue has room for is not enqueued, or would not be. */
static bool lacks_nodes(const struct line *line, const struct place *place, struct resources taken)
{
    struct resources total = resources_add(line->arena, taken, 1, place->size);
    struct capacity nodes = {.nodes = line->input->capacity->nodes};
    resources_each(need, place->size)
        if (resources_get(total, need->name) > capacity_ceiling(&nodes, NULL, need->name).value)
            return true;
    /* Other pods may use the nodes. Under a full ResourceQuota, though, no node would help. */
    return place->group->refused && line_short_of_quota(line, place).step == NO_STEP;
}

static bool queue_has_room(const struct line *line, const struct place *place)
{
    if (line->input->capacity->grows)
        return !ledger_shortage(&line->ledger, place->account, place->size).account;
    for (const struct account *account = place->account; account; account = account->parent)
        if (line_shortfall(place->size, account->queue->capability, account->reserved).name)
            return false;
    return true;
}

/*
 * A group leaves the line with its whole reservation, and only a later look lets it reserve
 * nothing. So if two replicas let two groups out for one place, each then sees both.
 */
static enum giving_way way_in(const struct line *line, const struct place *place,
                              struct resources taken)
{
    bool calls = place->group->gives_way == GIVES_NO_WAY && lacks_nodes(line, place, taken);
    return calls ? GIVES_WAY_TO_NODES : GIVES_NO_WAY;
}

void line_call_for_nodes(struct line *line)
{
    if (!line->input->scheduler->groups->reserves)
        return;
    struct resources taken = {0};
    line_each(place, line->holding)
        taken = resources_tally(line->arena, taken, 1, place->size, line->input->capacity->nodes);

    struct list candidates = in_order(line);
    list_each(const struct candidate, candidate, candidates) {
        struct place *place = candidate->place;
        if (!queue_has_room(line, place)) {
            place->turn.gives_way = GIVES_WAY_IN_LINE;
            continue;
        }
        place->turn.gives_way = way_in(line, place, taken);
        /* One that stays refused, for a quota, takes no room and is left to the other rules. */
        place->goes_next =
            place->turn.gives_way != place->group->gives_way || !line_is_refused(place->group);
        if (!place->goes_next)
            continue;
        ledger_reserve(&line->ledger, place->account, 1, place->size, HELD_BY_JOB);
        taken = resources_tally(line->arena, taken, 1, place->size, line->input->capacity->nodes);
    }
}
