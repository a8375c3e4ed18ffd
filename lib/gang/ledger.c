#include "lib/gang/ledger.h"

#include "lib/base/table.h"
#include "lib/base/text.h"
#include "lib/gang/quota.h"

#include <stdlib.h>

/* A group that is this old, and enqueued with no pod bound, may never start. */
enum { ABANDONED_SECONDS = 10 * 60 };

/* Room that groups compete for: a namespace's quota, a queue with those below it, or the nodes. */
struct account {
    bool turn_given; /* An older group is already stepping down for it. */

    bool has_jobs; /* For a namespace or the nodes: some is held by a job, which will end. */
    const struct gang_group *refused_driver; /* For the nodes: the oldest that has no step left. */
    struct list quotas;                      /* Only for a namespace. */

    const struct gang_queue *queue; /* These three only for a queue. */
    struct account *parent;
    struct resources taken, taken_by_services;

    UT_hash_handle hh;
};

struct ledger {
    struct arena *arena;
    const struct gang_ledger_input *input;
    struct account *namespaces, *queues;
    struct account nodes[GANG_GROUP_KINDS];
};

static struct account *find_account(struct account *table, const char *name)
{
    struct account *account = NULL;
    if (name)
        HASH_FIND_STR(table, name, account);
    return account;
}

static struct account *open_account(struct arena *arena, struct account **table, const char *name)
{
    struct account *account = find_account(*table, name);
    if (!account) {
        account = ARENA_NEW(arena, struct account);
        HASH_ADD_KEYPTR(hh, *table, name, strlen(name), account);
    }
    return account;
}

static void open_accounts(struct ledger *ledger)
{
    const struct gang_ledger_input *input = ledger->input;
    for (size_t i = 0; i < input->quotas.count; i++) {
        const struct gang_quota *quota = input->quotas.items[i];
        struct account *account =
            open_account(ledger->arena, &ledger->namespaces, quota->namespace);
        list_append(ledger->arena, &account->quotas, quota);
    }
    for (size_t i = 0; i < input->capacity->queues.count; i++) {
        const struct gang_queue *queue = input->capacity->queues.items[i];
        open_account(ledger->arena, &ledger->queues, queue->name)->queue = queue;
    }
    for (struct account *account = ledger->queues; account; account = account->hh.next)
        account->parent = find_account(ledger->queues, account->queue->parent);
    for (size_t kind = 0; kind < GANG_GROUP_KINDS; kind++)
        ledger->nodes[kind].has_jobs = input->pods_are_leaving;
}

static bool is_running(const struct gang_group *group)
{
    /* Volcano calls a group Unknown while only some of its minMember run. */
    return text_is(group->phase, "Running") || text_is(group->phase, "Unknown");
}

static bool is_enqueued(const struct gang_group *group)
{
    return is_running(group) || text_is(group->phase, "Inqueue");
}

static bool is_abandoned(const struct gang_group *group, time_t now)
{
    return !is_running(group) && now - group->created >= ABANDONED_SECONDS;
}

/* Whether an enqueued group holds room that it can be expected to give back. */
static bool is_job(const struct gang_group *group, time_t now)
{
    /* It may even hold the driver of the waiting job, as with a notebook or an Airflow task. */
    if (gang_group_is_automatic(group->name))
        return false;
    if (!gang_group_is_ours(group))
        return is_running(group) || (group->min_resources.count && !is_abandoned(group, now));
    /* Ours loses its reservation and its notes when its job ends, whatever pods linger. */
    return group->min_resources.count || (is_running(group) && group->basis.mode);
}

/* What a group's pods hold above its minResources is "elastic" to Volcano, and does not count. */
static void enter(struct ledger *ledger, const struct gang_group *group)
{
    struct arena *arena = ledger->arena;
    bool job = is_job(group, ledger->input->now);
    bool will_end = job && !is_abandoned(group, ledger->input->now);
    ledger->nodes[group->scheduler].has_jobs |= will_end;
    struct account *account = find_account(ledger->namespaces, group->namespace);
    if (account)
        account->has_jobs |= will_end;

    account = find_account(ledger->queues, group->queue);
    for (int depth = 0; account && depth < GANG_QUEUE_DEPTH; account = account->parent, depth++) {
        if (!account->queue->capability.count)
            continue;
        account->taken = resources_add(arena, account->taken, 1, group->min_resources);
        if (!job)
            account->taken_by_services =
                resources_add(arena, account->taken_by_services, 1, group->min_resources);
    }
}

/* What `limit` leaves of the first resource that it has too little of. No name if there is none. */
static struct amount find_shortfall(struct resources needed, struct resources limit,
                                    struct resources taken)
{
    for (size_t i = 0; i < limit.count; i++) {
        const char *name = limit.items[i].name;
        quantity room = quantity_clamp(limit.items[i].value - resources_get(taken, name));
        if (resources_get(needed, name) > room)
            return (struct amount){name, room};
    }
    return (struct amount){0};
}

/* Each find_ function below returns the account that the group should step down for, or NULL. */
static struct account *find_quota(const struct ledger *ledger, struct gang_turn *turn)
{
    const struct gang_group *group = turn->group;
    struct account *account = find_account(ledger->namespaces, group->namespace);
    for (size_t i = 0; account && !account->has_jobs && i < account->quotas.count; i++) {
        const struct gang_quota *quota = account->quotas.items[i];
        struct amount room = find_shortfall(group->min_resources, quota->hard, quota->used);
        if (room.name) {
            *turn = (struct gang_turn){group, SHORT_OF_QUOTA, quota->name, room};
            return account;
        }
    }
    return NULL;
}

static struct account *find_queue(const struct ledger *ledger, struct gang_turn *turn,
                                  bool *is_full)
{
    const struct gang_group *group = turn->group;
    struct account *account = find_account(ledger->queues, group->queue);
    for (int depth = 0; account && depth < GANG_QUEUE_DEPTH; account = account->parent, depth++) {
        struct resources limit = account->queue->capability;
        struct amount room =
            find_shortfall(group->min_resources, limit, account->taken_by_services);
        /* Drivers that were let into a queue alone could fill it, and leave no executor room. */
        bool can_step = group->basis.executors > 1 || group->basis.executors == GANG_DICTATED;
        if (room.name && can_step) {
            *turn = (struct gang_turn){group, SHORT_OF_QUEUE, account->queue->name, room};
            return account;
        }
        *is_full |= find_shortfall(group->min_resources, limit, account->taken).name != NULL;
    }
    return NULL;
}

static struct account *find_nodes(struct ledger *ledger, struct gang_turn *turn)
{
    const struct gang_group *group = turn->group;
    struct account *nodes = &ledger->nodes[group->scheduler];
    if (!group->basis.executors && !nodes->refused_driver)
        nodes->refused_driver = group;
    if (nodes->has_jobs || !group->basis.executors)
        return NULL;
    /* If a driver alone is refused, so would one as large be, and the whole backlog after it. */
    const struct gang_ledger_input *input = ledger->input;
    if (nodes->refused_driver &&
        resources_fit(nodes->refused_driver->min_resources,
                      input->driver_size(input->context, ledger->arena, group)))
        return NULL;
    turn->shortage = SHORT_OF_NODES;
    return nodes;
}

static struct account *find_shortage(struct ledger *ledger, struct gang_turn *turn)
{
    bool queue_is_full = false;
    struct account *account = find_queue(ledger, turn, &queue_is_full);
    if (account || queue_is_full)
        return account;
    account = turn->group->queue ? find_quota(ledger, turn) : NULL;
    return account ? account : find_nodes(ledger, turn);
}

/* Asking for less does not open a closed queue, and a capability is a limit that jobs wait at. */
static bool is_shut_out(const struct ledger *ledger, const struct gang_group *group)
{
    const struct gang_capacity *capacity = ledger->input->capacity;
    return group->queue &&
           (gang_queue_check(ledger->arena, capacity, group->queue).cause ||
            gang_excess(capacity, gang_queue_ceiling, group->queue, group->min_resources).need);
}

bool gang_ledger_may_lower(const struct gang_group *group)
{
    if (!gang_group_is_ours(group) || group->terminating || !group->min_resources.count ||
        is_enqueued(group) || text_is(group->phase, "Completed"))
        return false;
    /* The coscheduling plugin puts its refusal on the pod, where the planner looks for it. */
    return group->refused || group->stepping_since || !group->queue;
}

static int by_age(const void *a, const void *b)
{
    const struct gang_group *first = *(const void *const *)a;
    const struct gang_group *second = *(const void *const *)b;
    if (first->created != second->created)
        return first->created < second->created ? -1 : 1;
    int order = strcmp(first->namespace, second->namespace);
    return order ? order : strcmp(first->name, second->name);
}

struct list gang_ledger_turns(struct arena *arena, const struct gang_ledger_input *input)
{
    ARENA(scratch);
    struct ledger ledger = {scratch, input};
    struct list waiting = {0};
    struct list turns = {0};
    open_accounts(&ledger);
    for (size_t i = 0; i < input->groups.count; i++) {
        const struct gang_group *group = input->groups.items[i];
        if (is_enqueued(group))
            enter(&ledger, group);
        else if (gang_ledger_may_lower(group))
            list_append(scratch, &waiting, group);
    }
    if (waiting.count)
        qsort(waiting.items, waiting.count, sizeof *waiting.items, by_age);
    for (size_t i = 0; i < waiting.count; i++) {
        struct gang_turn turn = {waiting.items[i]};
        struct account *account = find_shortage(&ledger, &turn);
        if (!account || account->turn_given || is_shut_out(&ledger, turn.group))
            continue;
        account->turn_given = true;
        struct gang_turn *kept = ARENA_NEW(arena, struct gang_turn);
        *kept = turn;
        list_append(arena, &turns, kept);
    }
    HASH_CLEAR(hh, ledger.namespaces);
    HASH_CLEAR(hh, ledger.queues);
    return turns;
}
