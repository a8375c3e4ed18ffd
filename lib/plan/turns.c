#include "lib/plan/turns.h"

#include "lib/base/json.h"
#include "lib/plan/launcher.h"
#include "lib/plan/ledger.h"
#include "lib/plan/scheduler.h"

#include <string.h>

/* A group that is this old, and enqueued with no pod bound, may never start. */
enum { ABANDONED_SECONDS = 10 * 60 };

struct search {
    const struct turns_input *input;
    struct ledger ledger;
    bool nodes_have_jobs;
    json_t *namespaces_with_jobs;       /* A set. */
    json_t *quotas;                     /* Their places in the input, by namespace and name. */
    const struct group *refused_driver; /* The oldest that the nodes refuse with no step left. */
};

static bool is_abandoned(const struct group *group, time_t now)
{
    return group->phase != GROUP_RUNNING && now - group->created >= ABANDONED_SECONDS;
}

/* Whether an enqueued group holds room that it can be expected to give back. */
static bool is_job(const struct group *group, time_t now)
{
    bool running = group->phase == GROUP_RUNNING;
    /* Neither may ever end, and an automatic one can hold the waiting job's own driver. */
    if (scheduler_made_group(group->scheduler, group->name) || launcher_serves(group->key))
        return false;
    if (!group_is_ours(group))
        return running || (group->min_resources.count && !is_abandoned(group, now));
    /* Ours loses its reservation and its notes when its job ends, whatever pods linger. */
    return group->min_resources.count || (running && group->sizing.mode != MODE_UNSET);
}

/* Whatever its pods have taken, an enqueued group counts for just its reservation. */
static void enter(struct search *search, const struct group *group)
{
    bool job = is_job(group, search->input->now);
    bool will_end = job && !is_abandoned(group, search->input->now);
    if (will_end)
        json_put(search->namespaces_with_jobs, json_true(), group->namespace);
    if (group->scheduler != search->input->scheduler)
        return;
    search->nodes_have_jobs |= will_end;
    ledger_enter(&search->ledger, (struct ledger_entry){group, .bound = group->min_member},
                 job ? HELD_BY_JOB : HELD_BY_SERVICE);
}

/* What `limit` leaves of the first resource that it has too little of. No name if there is none. */
static struct amount find_shortfall(struct resources needed, struct resources limit,
                                    struct resources taken)
{
    resources_each(most, limit) {
        quantity room = quantity_clamp(most->value - resources_get(taken, most->name));
        if (resources_get(needed, most->name) > room)
            return (struct amount){most->name, room};
    }
    return (struct amount){0};
}

static struct turn short_of_quota(const struct search *search, const struct group *group)
{
    if (!group->scheduler->groups->reserves ||
        json_at(search->namespaces_with_jobs, group->namespace))
        return (struct turn){0};
    json_each_field(name, place, json_at(search->quotas, group->namespace)) {
        const struct quota *quota = search->input->quotas.items[json_integer_value(place)];
        struct amount room = find_shortfall(group->min_resources, quota->hard, quota->used);
        if (room.name)
            return (struct turn){group, SHORT_OF_QUOTA, quota->name, room};
    }
    return (struct turn){0};
}

static struct resources driver_of(const struct search *search, const struct group *group)
{
    return search->input->driver_size(search->input->context, search->ledger.arena, group);
}

static struct turn short_of_nodes(struct search *search, const struct group *group)
{
    if (!group->sizing.executors && !search->refused_driver)
        search->refused_driver = group;
    if (search->nodes_have_jobs || !group->sizing.executors)
        return (struct turn){0};
    /* If a driver alone is refused, so would one as large be, and the whole backlog after it. */
    if (search->refused_driver &&
        resources_fit(search->refused_driver->min_resources, driver_of(search, group)))
        return (struct turn){0};
    return (struct turn){group, SHORT_OF_NODES};
}

/* Drivers that were let into a queue alone could fill it, so that is as low as a job goes there. */
static bool fits_with_one_executor(struct search *search, const struct group *group,
                                   struct amount room)
{
    if (group->sizing.executors < 1)
        return group->sizing.executors == SIZE_DICTATED;
    quantity driver = resources_get(driver_of(search, group), room.name);
    if (group->sizing.guessed)
        return driver <= room.value;
    quantity executors = resources_get(group->min_resources, room.name) - driver;
    return driver + executors / group->sizing.executors <= room.value;
}

/* What the group would step down for if it were the oldest. No group if it is to wait. */
static struct turn find_shortage(struct search *search, const struct group *group)
{
    bool queue_is_full = false;
    const struct account *account = ledger_account(&search->ledger, group->queue);
    for (; account; account = account->parent) {
        struct resources limit = account->queue->capability;
        struct amount room =
            find_shortfall(group->min_resources, limit, account->taken_by[HELD_BY_SERVICE]);
        if (room.name && fits_with_one_executor(search, group, room))
            return (struct turn){group, SHORT_OF_QUEUE, account->queue->name, room};
        queue_is_full |=
            find_shortfall(group->min_resources, limit, account->reserved).name != NULL;
    }
    if (queue_is_full)
        return (struct turn){0};
    struct turn turn = short_of_quota(search, group);
    return turn.group ? turn : short_of_nodes(search, group);
}

/* Asking for less does not open a closed queue, and a capability is a limit that jobs wait at. */
static bool is_shut_out(const struct search *search, const struct group *group)
{
    struct capacity queues = capacity_of_queues(search->input->capacity);
    return group->queue &&
           (capacity_check_queue(search->ledger.arena, &queues, group->queue).cause ||
            capacity_exceeded(&queues, group->queue, group->min_resources));
}

/* A name for the room that is short. Groups with the same one take turns. */
static const char *room_of(struct arena *arena, struct turn turn)
{
    if (turn.shortage == SHORT_OF_NODES)
        return "nodes";
    if (turn.shortage == SHORT_OF_QUEUE)
        return arena_printf(arena, "queue/%s", turn.limit);
    return arena_printf(arena, "namespace/%s", turn.group->namespace);
}

bool turns_may_come(const struct group *group)
{
    bool waits = group->phase == GROUP_UNSEEN || group->phase == GROUP_PENDING;
    if (!waits || !group_is_ours(group) || group->terminating || !group->min_resources.count)
        return false;
    /* A scheduler that only checks for room puts its refusal on the pod, which is not seen here. */
    return group->refused || group->stepping_since || !group->scheduler->groups->reserves;
}

const struct turn *turns_of(struct list turns, const struct group *group)
{
    list_each(const struct turn, turn, turns)
        if (turn->group->scheduler == group->scheduler &&
            !strcmp(turn->group->namespace, group->namespace) &&
            !strcmp(turn->group->name, group->name))
            return turn;
    return NULL;
}

static int by_age(const void *a, const void *b)
{
    const struct group *first = *(const void *const *)a;
    const struct group *second = *(const void *const *)b;
    if (first->created != second->created)
        return first->created < second->created ? -1 : 1;
    int order = strcmp(first->namespace, second->namespace);
    return order ? order : strcmp(first->name, second->name);
}

void turns_find(struct arena *arena, const struct turns_input *input, struct list *turns)
{
    ARENA(scratch);
    struct search search = {input, ledger_open(scratch, input->capacity), input->pods_are_leaving,
                            arena_json(scratch, json_object()), arena_json(scratch, json_object())};
    list_each(const struct quota, quota, input->quotas)
        json_put(search.quotas, json_integer((json_int_t)quota_index), quota->namespace,
                 quota->name);
    struct list waiting = {0};
    list_each(const struct group, group, input->groups) {
        if (group_is_enqueued(group))
            enter(&search, group);
        else if (group->scheduler == input->scheduler && turns_may_come(group))
            list_append(scratch, &waiting, group);
    }
    list_sort(waiting, by_age);

    json_auto_t *given = json_object();
    list_each(const struct group, group, waiting) {
        struct turn turn = find_shortage(&search, group);
        if (!turn.group || json_at(given, room_of(scratch, turn)) || is_shut_out(&search, group))
            continue;
        json_put(given, json_true(), room_of(scratch, turn));
        list_append(arena, turns, ARENA_COPY(arena, turn));
    }
}
