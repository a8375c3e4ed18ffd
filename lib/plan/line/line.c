#include "lib/plan/line/line.h"

#include "lib/plan/scheduler.h"

bool line_is_shut_out(const struct line *line, const struct place *place)
{
    if (!place->account)
        return place->group->queue && line->input->capacity->queues_known;
    return !place->account->is_usable ||
           ledger_shortage(&line->limits, ledger_account(&line->limits, place->group->queue),
                           place->size)
               .account;
}

struct amount line_shortfall(struct resources needed, struct resources limit,
                             struct resources taken)
{
    resources_each(most, limit) {
        quantity room = quantity_clamp(most->value - resources_get(taken, most->name));
        if (resources_get(needed, most->name) > room)
            return (struct amount){most->name, room};
    }
    return (struct amount){0};
}

struct turn line_short_of_quota(const struct line *line, const struct place *place)
{
    if (!place->group->scheduler->groups->reserves)
        return (struct turn){0};
    json_each_field(name, index, json_at(line->quotas, place->group->namespace)) {
        const struct quota *quota = line->input->quotas.items[json_integer_value(index)];
        struct amount room = line_shortfall(place->size, quota->hard, quota->used);
        if (room.name)
            return (struct turn){.step = STEP_FOR_QUOTA, .limit = quota->name, room};
    }
    return (struct turn){0};
}

bool line_waits(const struct group *group)
{
    if (group->terminating)
        return false;
    return group->gives_way == GIVES_WAY_IN_LINE ||
           (group_is_pending(group) && group->min_resources.count);
}

bool line_may_step(const struct group *group)
{
    /* A scheduler that only checks for room puts its refusal on the pod, which is not seen here. */
    return line_waits(group) && group_is_ours(group) &&
           (line_is_refused(group) || !group->scheduler->groups->reserves);
}
