#include "lib/plan/ledger.h"

#include "lib/base/text.h"
#include "lib/plan/launcher.h"
#include "lib/plan/scheduler.h"

enum { ABANDONED_SECONDS = 10 * 60 };

bool ledger_is_abandoned(const struct group *group, time_t now)
{
    return group->phase != GROUP_RUNNING && now - group->created >= ABANDONED_SECONDS;
}

bool ledger_is_job(const struct group *group, time_t now)
{
    bool running = group->phase == GROUP_RUNNING;
    /* Neither may ever end, and an automatic one can hold the waiting job's own driver. */
    if (scheduler_made_group(group->scheduler, group->name) || launcher_serves(group->key))
        return false;
    if (!group_is_ours(group))
        return running || (group->min_resources.count && !ledger_is_abandoned(group, now));
    /* Ours loses its reservation and its notes when its job ends, whatever pods linger. */
    return group_size(group).count || (running && group->sizing.mode != MODE_UNSET);
}

struct account *ledger_account(const struct ledger *ledger, const char *queue)
{
    size_t index = capacity_queue_index(ledger->capacity, queue);
    return index < ledger->capacity->queues.count ? &ledger->accounts[index] : NULL;
}

bool ledger_is_within(const struct account *account, const struct account *ancestor)
{
    while (account && account != ancestor)
        account = account->parent;
    return account != NULL;
}

struct ledger ledger_open(struct arena *arena, const struct capacity *capacity)
{
    struct ledger ledger = {arena, capacity,
                            arena_alloc(arena, capacity->queues.count, sizeof(struct account))};
    for (size_t i = 0; i < capacity->queues.count; i++) {
        struct account *account = &ledger.accounts[i];
        account->queue = capacity->queues.items[i];
        struct account *parent = ledger_account(&ledger, account->queue->parent);
        account->parent = ledger_is_within(parent, account) ? NULL : parent;
        account->is_usable = !account->queue->closed.cause;
    }
    for (size_t i = 0; i < capacity->queues.count; i++)
        if (ledger.accounts[i].parent)
            ledger.accounts[i].parent->is_usable = false;
    return ledger;
}

static struct resources less(struct arena *arena, struct resources a, struct resources b)
{
    return resources_add(arena, a, -1, b);
}

static struct resources reserved_by(struct arena *arena, struct ledger_entry entry)
{
    const struct group *group = entry.group;
    bool promised = group->phase == GROUP_ENQUEUED ||
                    (group->phase == GROUP_RUNNING &&
                     (entry.bound >= group->min_member || !entry.pods_are_counted));
    return promised ? less(arena, group->min_resources, entry.allocated) : (struct resources){0};
}

struct resources ledger_entry_takes(struct arena *arena, struct ledger_entry entry)
{
    /* What it has allocated counts only up to its reservation. */
    struct resources unused = less(arena, entry.group->min_resources, entry.allocated);
    return resources_add(arena, reserved_by(arena, entry), 1,
                         less(arena, entry.group->min_resources, unused));
}

/* An account's sums are its own, so they can be changed in place: there are thousands of terms. */
static void add_to(const struct ledger *ledger, struct resources *sum, int32_t times,
                   struct resources amount)
{
    ARENA(scratch);
    struct resources total = resources_tally(scratch, *sum, times, amount, ledger->capacity->nodes);
    struct amount *items = (struct amount *)sum->items;
    if (total.count > sum->count)
        items = arena_alloc(ledger->arena, total.count, sizeof *items);
    for (size_t i = 0; i < total.count; i++)
        items[i] = total.items[i];
    *sum = (struct resources){items, total.count};
}

void ledger_enter(const struct ledger *ledger, struct ledger_entry entry, enum holder holder)
{
    ARENA(arena);
    struct resources reserved = reserved_by(arena, entry);
    struct resources elastic = less(arena, entry.allocated, entry.group->min_resources);
    struct resources taken = ledger_entry_takes(arena, entry);
    struct account *account = ledger_account(ledger, entry.group->queue);
    for (; account; account = account->parent) {
        add_to(ledger, &account->allocated, 1, entry.allocated);
        add_to(ledger, &account->reserved, 1, reserved);
        add_to(ledger, &account->elastic, 1, elastic);
        add_to(ledger, &account->taken_by[holder], 1, taken);
    }
}

void ledger_reserve(const struct ledger *ledger, struct account *account, int32_t times,
                    struct resources amount, enum holder holder)
{
    for (; account; account = account->parent) {
        add_to(ledger, &account->reserved, times, amount);
        add_to(ledger, &account->taken_by[holder], times, amount);
    }
}

quantity ledger_taken(const struct account *account, const char *resource)
{
    return resources_get(account->allocated, resource) +
           resources_get(account->reserved, resource) - resources_get(account->elastic, resource);
}

struct known_ceiling {
    const char *resource;
    struct ceiling ceiling;
};

struct ceiling ledger_ceiling(const struct ledger *ledger, struct account *account,
                              const char *resource)
{
    list_each(const struct known_ceiling, known, account->ceilings)
        if (text_is(known->resource, resource))
            return known->ceiling;
    struct ceiling ceiling = capacity_ceiling(ledger->capacity, account->queue->name, resource);
    list_append(ledger->arena, &account->ceilings,
                ARENA_MAKE(ledger->arena, struct known_ceiling,
                           arena_strdup(ledger->arena, resource), ceiling));
    return ceiling;
}

quantity ledger_left(const struct ledger *ledger, struct account *account, const char *resource)
{
    quantity most = ledger_ceiling(ledger, account, resource).value;
    return most == QUANTITY_MAX ? most : most - ledger_taken(account, resource);
}

struct resources ledger_room(const struct ledger *ledger, struct account *account,
                             struct resources need)
{
    struct resources room = need;
    for (; account; account = account->parent)
        resources_each(amount, need) {
            quantity left = quantity_clamp(ledger_left(ledger, account, amount->name));
            if (left < resources_get(room, amount->name))
                room = resources_with(ledger->arena, room, amount->name, left);
        }
    return room;
}

/* A queue inherits its ancestors' limits, so the one to name is the one that sets its own. */
struct shortage ledger_shortage(const struct ledger *ledger, struct account *account,
                                struct resources needed)
{
    struct shortage found = {0};
    for (; account; account = account->parent) {
        resources_each(need, needed) {
            struct ceiling ceiling = ledger_ceiling(ledger, account, need->name);
            struct shortage shortage = {account, *need, ceiling,
                                        text_is(ceiling.queue, account->queue->name),
                                        need->value - ledger_left(ledger, account, need->name)};
            if (shortage.missing > 0 && shortage.is_own_limit)
                return shortage;
            if (shortage.missing > 0 && found.account != account)
                found = shortage;
        }
    }
    return found;
}

quantity ledger_above_share(const struct account *account, const char *resource)
{
    return ledger_taken(account, resource) - resources_get(account->queue->deserved, resource);
}
