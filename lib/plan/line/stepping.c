/*
 * The room that a group lacks may be held by what never ends: DaemonSets, services, or the job's
 * own driver under a ResourceQuota. Then its reservation has to step down. Of the groups that are
 * short of the same room only the oldest does, so that it starts as large as it can and the others
 * then wait for it.
 */
#include "lib/plan/line/line.h"

struct search {
    struct line *line;
    const struct place *refused_driver; /* The oldest that the nodes refuse with no step left. */
};

static struct resources driver_size(const struct line *line, const struct place *place)
{
    const struct spark_pod *driver = line_driver(line, place);
    return driver ? driver->requests : (struct resources){0};
}

static struct turn short_of_nodes(struct search *search, const struct place *place)
{
    int32_t executors = place->group->sizing.executors;
    if (!executors && !search->refused_driver)
        search->refused_driver = place;
    if (search->line->nodes_have_jobs || !executors)
        return (struct turn){0};
    /* If a driver alone is refused, so would one as large be, and the whole backlog after it. */
    if (search->refused_driver &&
        resources_fit(search->refused_driver->size, driver_size(search->line, place)))
        return (struct turn){0};
    return (struct turn){.step = STEP_FOR_NODES};
}

/* Drivers that were let into a queue alone could fill it, so that is as low as a job goes there. */
static bool fits_with_one_executor(const struct line *line, const struct place *place,
                                   struct amount room)
{
    struct sizing sizing = place->group->sizing;
    if (sizing.executors < 1)
        return sizing.executors == SIZE_DICTATED;
    quantity driver = resources_get(driver_size(line, place), room.name);
    if (sizing.guessed)
        return driver <= room.value;
    quantity executors = resources_get(place->size, room.name) - driver;
    return driver + executors / sizing.executors <= room.value;
}

/* What the group would step down for if it were the oldest. No step if it is to wait. */
static struct turn find_shortage(struct search *search, const struct place *place)
{
    const struct line *line = search->line;
    bool queue_is_full = false;
    for (const struct account *account = place->account; account; account = account->parent) {
        struct resources limit = account->queue->capability;
        struct amount room = line_shortfall(place->size, limit, account->taken_by[HELD_BY_SERVICE]);
        if (room.name && fits_with_one_executor(line, place, room))
            return (struct turn){.step = STEP_FOR_QUEUE, .limit = account->queue->name, room};
        queue_is_full |= line_shortfall(place->size, limit, account->reserved).name != NULL;
    }
    if (queue_is_full || place->group->gives_way == GIVES_WAY_IN_LINE)
        return (struct turn){0};
    struct turn turn = line_short_of_quota(line, place);
    if (turn.step != NO_STEP && !json_at(line->namespaces_with_jobs, place->group->namespace))
        return turn;
    return short_of_nodes(search, place);
}

/* A name for the room that is short. Groups with the same one take turns. */
static const char *room_of(struct arena *arena, const struct place *place, struct turn turn)
{
    if (turn.step == STEP_FOR_NODES)
        return "nodes";
    if (turn.step == STEP_FOR_QUEUE)
        return arena_printf(arena, "queue/%s", turn.limit);
    return arena_printf(arena, "namespace/%s", place->group->namespace);
}

void line_step_down(struct line *line)
{
    struct search search = {line};
    json_auto_t *given = json_object();
    line_each(place, line->waiting) {
        if (!line_may_step(place->group) || place->goes_next)
            continue;
        struct turn turn = find_shortage(&search, place);
        if (turn.step == NO_STEP || json_at(given, room_of(line->arena, place, turn)) ||
            line_is_shut_out(line, place))
            continue;
        json_put(given, json_true(), room_of(line->arena, place, turn));
        place->turn.step = turn.step;
        place->turn.limit = turn.limit;
        place->turn.room = turn.room;
    }
}
