#include "lib/plan/ledger.h"

#include "lib/base/text.h"

static struct resources counted_resources(struct arena *arena, const struct capacity *capacity)
{
    ARENA(scratch);
    struct resources names = resources_with(scratch, capacity->nodes, "cpu", 1);
    names = resources_with(scratch, names, "memory", 1);
    list_each(const struct queue, queue, capacity->queues) {
        names = resources_max(scratch, names, queue->capability);
        names = resources_max(scratch, names, queue->deserved);
        list_each(const char, name, queue->barred)
            names = resources_with(scratch, names, name, 1);
    }
    return resources_copy(arena, capacity_part_of(scratch, names));
}

static void set_limits(const struct ledger *ledger, const struct account *account)
{
    struct capacity queues = capacity_of_queues(ledger->capacity);
    const char *queue = account->queue ? account->queue->name : NULL;
    for (size_t i = 0; i < ledger->resources.count; i++) {
        const char *resource = ledger->resources.items[i].name;
        account->balances[i] = (struct balance){
            .of_queues = capacity_ceiling(&queues, queue, resource),
            .on_nodes = capacity_ceiling(ledger->capacity, queue, resource),
            .share = queue ? resources_get(account->queue->deserved, resource) : 0};
    }
}

struct ledger ledger_open(struct arena *arena, const struct capacity *capacity)
{
    size_t count = capacity->queues.count;
    struct ledger ledger = {capacity, counted_resources(arena, capacity),
                            arena_alloc(arena, count + 1, sizeof(struct account))};
    ledger.nodes = &ledger.accounts[count];
    for (size_t i = 0; i <= count; i++) {
        struct account *account = &ledger.accounts[i];
        account->balances = arena_alloc(arena, ledger.resources.count, sizeof(struct balance));
        if (account != ledger.nodes) {
            account->queue = capacity->queues.items[i];
            struct account *parent = ledger_account(&ledger, account->queue->parent);
            account->parent = ledger_is_within(parent, account) ? ledger.nodes : parent;
            account->parent->has_children = true;
        }
        set_limits(&ledger, account);
    }
    return ledger;
}

struct account *ledger_account(const struct ledger *ledger, const char *queue)
{
    return &ledger->accounts[capacity_queue_index(ledger->capacity, queue)];
}

bool ledger_is_within(const struct account *account, const struct account *ancestor)
{
    while (account && account != ancestor)
        account = account->parent;
    return account != NULL;
}

struct balance *ledger_balance(const struct ledger *ledger, const struct account *account,
                               const char *resource)
{
    for (size_t i = 0; i < ledger->resources.count; i++)
        if (text_is(ledger->resources.items[i].name, resource))
            return &account->balances[i];
    return NULL;
}

void ledger_add(const struct ledger *ledger, const struct account *account, enum column column,
                int32_t times, struct resources amounts)
{
    resources_each(amount, amounts) {
        const struct balance *own = ledger_balance(ledger, account, amount->name);
        for (const struct account *above = account; own && above; above = above->parent)
            above->balances[own - account->balances].sums[column] += times * amount->value;
    }
}

struct resources ledger_sums(struct arena *arena, const struct ledger *ledger,
                             const struct account *account, enum column column)
{
    struct resources sums = {0};
    for (size_t i = 0; i < ledger->resources.count; i++)
        sums = resources_with(arena, sums, ledger->resources.items[i].name,
                              account->balances[i].sums[column]);
    return sums;
}

struct headroom ledger_headroom_here(struct room room, const char *resource)
{
    static const enum column less[] = {[ROOM_FREE] = TAKEN,
                                       [ROOM_WITHOUT_SPARK] = TAKEN_BY_OTHERS,
                                       [ROOM_UNUSED] = USED,
                                       [ROOM_IN_SHARE] = TAKEN};
    const struct balance *balance = ledger_balance(room.ledger, room.account, resource);
    struct ceiling limit = {QUANTITY_MAX};
    if (balance && room.kind != ROOM_IN_SHARE)
        limit = room.on_nodes ? balance->on_nodes : balance->of_queues;
    else if (balance && balance->share)
        limit.value = balance->share;
    quantity left = limit.value;
    if (balance && left != QUANTITY_MAX && room.kind != ROOM_AT_MOST)
        left -= balance->sums[less[room.kind]];
    return (struct headroom){resource, left, limit, room.account};
}

static bool is_own_limit(struct headroom headroom)
{
    return headroom.account->queue && text_is(headroom.limit.queue, headroom.account->queue->name);
}

struct headroom ledger_headroom(struct room room, const char *resource)
{
    if (!room.ledger) {
        struct capacity queues = capacity_of_queues(room.capacity);
        struct ceiling limit =
            capacity_ceiling(room.on_nodes ? room.capacity : &queues, room.queue, resource);
        return (struct headroom){resource, limit.value, limit};
    }
    struct headroom least = ledger_headroom_here(room, resource);
    while (room.kind != ROOM_IN_SHARE && (room.account = room.account->parent)) {
        struct headroom above = ledger_headroom_here(room, resource);
        /* A queue inherits the limits above it, so of equals the one to name is that which sets it.
         */
        if (above.left < least.left || (above.left == least.left && !is_own_limit(least)))
            least = above;
    }
    return least;
}

struct shortage ledger_shortage(struct room room, struct resources needed)
{
    resources_each(need, needed) {
        struct headroom headroom = ledger_headroom(room, need->name);
        if (need->value > headroom.left)
            return (struct shortage){headroom, need->value};
    }
    return (struct shortage){0};
}

const char *ledger_describe(struct arena *arena, struct headroom headroom)
{
    const char *resource = headroom.resource;
    const char *whose = "the cluster has";
    if (headroom.limit.queue)
        whose = arena_printf(arena, "queue \"%s\" has", headroom.limit.queue);
    else if (headroom.account && headroom.account->queue)
        whose = "the cluster, less other queues' guarantees, has";
    return arena_printf(arena, "%s %s of its %s %s free", whose,
                        resources_format(arena, resource, quantity_clamp(headroom.left)),
                        resources_format(arena, resource, headroom.limit.value), resource);
}
