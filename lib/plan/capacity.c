#include "lib/plan/capacity.h"

#include "lib/base/text.h"

#include <stdlib.h>
#include <string.h>

void capacity_add_node(struct arena *arena, struct capacity *capacity,
                       const struct resources *allocatable)
{
    if (!capacity->nodes.count || !capacity_has_node_for(capacity, *allocatable))
        list_append(arena, &capacity->largest_nodes, allocatable);
    capacity->nodes = resources_add(arena, capacity->nodes, 1, *allocatable);
}

static int compare_name(const void *name, const void *item)
{
    return strcmp(name, (*(const struct queue *const *)item)->name);
}

size_t capacity_queue_index(const struct capacity *capacity, const char *name)
{
    struct list queues = capacity->queues;
    const void **found = NULL;
    if (name && queues.count)
        found = bsearch(name, queues.items, queues.count, sizeof *queues.items, compare_name);
    return found ? (size_t)(found - queues.items) : queues.count;
}

const struct queue *capacity_queue(const struct capacity *capacity, const char *name)
{
    size_t index = capacity_queue_index(capacity, name);
    return index < capacity->queues.count ? capacity->queues.items[index] : NULL;
}

const struct queue *capacity_child_of(const struct capacity *capacity, const char *name)
{
    list_each(const struct queue, queue, capacity->queues)
        if (text_is(queue->parent, name))
            return queue;
    return NULL;
}

struct queue_problem capacity_check_queue(struct arena *arena, const struct capacity *capacity,
                                          const char *name)
{
    if (!capacity->queues_known)
        return (struct queue_problem){0};
    const struct queue *queue = capacity_queue(capacity, name);
    if (!queue)
        return (struct queue_problem){"does not exist", "create it"};

    /* Volcano lets a group into such a queue, and then schedules nothing in any queue. */
    const struct queue *child = capacity_child_of(capacity, name);
    if (child && !queue->closed.cause)
        return (struct queue_problem){
            arena_printf(arena, "is not a leaf queue (\"%s\" is its child)", child->name),
            "use a leaf queue"};
    return queue->closed;
}

static quantity guaranteed_to_siblings(const struct capacity *capacity, const struct queue *queue,
                                       const char *resource)
{
    quantity total = 0;
    list_each(const struct queue, other, capacity->queues)
        if (other != queue && other->guarantee.count && text_is(other->parent, queue->parent))
            total += resources_get(other->guarantee, resource);
    return total;
}

static struct ceiling ceiling_of(const struct capacity *capacity, const char *name,
                                 const char *resource, int depth)
{
    const struct queue *queue = capacity_queue(capacity, name);
    if (!queue || depth > QUEUE_DEPTH)
        return (struct ceiling){capacity->nodes.count ? resources_get(capacity->nodes, resource)
                                                      : QUANTITY_MAX};

    struct ceiling ceiling = ceiling_of(capacity, queue->parent, resource, depth + 1);
    if (ceiling.value != QUANTITY_MAX)
        ceiling.value =
            quantity_clamp(ceiling.value - guaranteed_to_siblings(capacity, queue, resource));
    quantity capability = resources_get(queue->capability, resource);
    bool limited = capability || text_among(resource, queue->barred);
    if (limited && capability <= ceiling.value)
        return (struct ceiling){capability, queue->name};
    return ceiling;
}

/* A reservation may also hold a ResourceQuota's keys, like requests.cpu, which no node offers. */
static bool counts_for_enqueue(const char *resource)
{
    if (text_starts(resource, "requests.") || text_starts(resource, "limits.") ||
        text_starts(resource, "count/"))
        return false;
    return text_is(resource, "cpu") || text_is(resource, "memory") ||
           text_is(resource, "ephemeral-storage") || text_starts(resource, "hugepages-") ||
           strchr(resource, '/');
}

struct resources capacity_part_of(struct arena *arena, struct resources reservation)
{
    struct resources part = reservation;
    resources_each(amount, reservation)
        if (!counts_for_enqueue(amount->name))
            part = resources_with(arena, part, amount->name, 0);
    return part;
}

struct ceiling capacity_ceiling(const struct capacity *capacity, const char *queue,
                                const char *resource)
{
    if (!counts_for_enqueue(resource))
        return (struct ceiling){QUANTITY_MAX};
    return ceiling_of(capacity, queue, resource, 0);
}

const char *capacity_exceeded(const struct capacity *capacity, const char *queue,
                              struct resources total)
{
    resources_each(need, total)
        if (need->value > capacity_ceiling(capacity, queue, need->name).value)
            return need->name;
    return NULL;
}

bool capacity_has_node_for(const struct capacity *capacity, struct resources requests)
{
    list_each(const struct resources, node, capacity->largest_nodes)
        if (resources_fit(requests, *node))
            return true;
    return !capacity->nodes.count;
}

int32_t capacity_executors_within(struct amount room, struct resources driver,
                                  struct resources executor, int32_t count)
{
    quantity left = room.value - resources_get(driver, room.name);
    quantity each = resources_get(executor, room.name);
    if (left < 0)
        return 0;
    bool limited = room.value != QUANTITY_MAX && each && left / each < count;
    return limited ? (int32_t)(left / each) : count;
}

int32_t capacity_executors(const struct capacity *capacity, const char *queue,
                           struct resources driver, struct resources executor, int32_t count)
{
    if (!capacity_has_node_for(capacity, executor))
        return 0;
    resources_each(need, executor) {
        struct amount room = {need->name, capacity_ceiling(capacity, queue, need->name).value};
        count = capacity_executors_within(room, driver, executor, count);
    }
    return count;
}
