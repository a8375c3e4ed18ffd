#include "lib/gang/queue.h"

#include "lib/base/json.h"
#include "lib/base/text.h"

#include <string.h>

#define ROOT "root"

const struct shape gang_queue_shape[] = {
    {"metadata",
     SHAPE({"name"}, {"resourceVersion"}, {"annotations", SHAPE({GANG_MODE_ANNOTATION})})},
    {"spec", SHAPE({"parent"}, {"capability"}, {"guarantee"}, {"deserved"}, {"reclaimable"})},
    {"status", SHAPE({"state"})},
    {0},
};

/* Volcano enforces a zero for devices and the like. For cpu and memory it means no limit. */
static struct list read_barred(struct arena *arena, json_t *capability)
{
    struct list barred = {0};
    const char *name;
    json_t *written;
    json_object_foreach(capability, name, written) {
        quantity value;
        bool zero = quantity_from_json(written, &value) && !value;
        if (zero && !text_is(name, "cpu") && !text_is(name, "memory"))
            list_append(arena, &barred, arena_strdup(arena, name));
    }
    return barred;
}

struct gang_queue *gang_queue_read(struct arena *arena, const json_t *object)
{
    const json_t *spec = json_at(object, "spec");
    const char *name = json_text(object, "metadata", "name");
    struct gang_queue *queue = ARENA_NEW(arena, struct gang_queue);
    *queue = (struct gang_queue){
        .name = arena_strdup(arena, name),
        .state = arena_strdup(arena, json_text(object, "status", "state")),
        .mode =
            arena_strdup(arena, json_text(object, "metadata", "annotations", GANG_MODE_ANNOTATION)),
        .capability = resources_read(arena, json_at(spec, "capability")),
        .guarantee = resources_read(arena, json_at(spec, "guarantee", "resource")),
        .deserved = resources_read(arena, json_at(spec, "deserved")),
        .barred = read_barred(arena, json_at(spec, "capability")),
        .reclaimable = !json_is_false(json_at(spec, "reclaimable")),
    };
    if (!text_is(name, ROOT))
        queue->parent = arena_strdup(arena, text_or(json_text(spec, "parent"), ROOT));
    return queue;
}

void gang_capacity_add_node(struct arena *arena, struct gang_capacity *capacity,
                            const struct resources *allocatable)
{
    if (!capacity->nodes.count || !gang_fits_a_node(capacity, *allocatable))
        list_append(arena, &capacity->largest_nodes, allocatable);
    capacity->nodes = resources_add(arena, capacity->nodes, 1, *allocatable);
}

const struct gang_queue *gang_queue_find(const struct gang_capacity *capacity, const char *name)
{
    for (size_t i = 0; name && i < capacity->queues.count; i++) {
        const struct gang_queue *queue = capacity->queues.items[i];
        if (text_is(queue->name, name))
            return queue;
    }
    return NULL;
}

struct gang_queue_problem gang_queue_check(struct arena *arena,
                                           const struct gang_capacity *capacity, const char *name)
{
    if (!capacity->queues_known)
        return (struct gang_queue_problem){0};
    const struct gang_queue *queue = gang_queue_find(capacity, name);
    if (!queue)
        return (struct gang_queue_problem){"does not exist", "create it"};
    if (text_is(queue->state, "Closed") || text_is(queue->state, "Closing"))
        return (struct gang_queue_problem){
            arena_printf(arena, "is not open (its state is %s)", queue->state),
            arena_printf(arena, "open it (vcctl queue operate -a open -n %s)", name)};

    /* Volcano lets a group into such a queue, and then schedules nothing in any queue. */
    for (size_t i = 0; i < capacity->queues.count; i++) {
        const struct gang_queue *child = capacity->queues.items[i];
        if (text_is(child->parent, name))
            return (struct gang_queue_problem){
                arena_printf(arena, "is not a leaf queue (\"%s\" is its child)", child->name),
                "use a leaf queue"};
    }
    return (struct gang_queue_problem){0};
}

static quantity guaranteed_to_siblings(const struct gang_capacity *capacity,
                                       const struct gang_queue *queue, const char *resource)
{
    quantity total = 0;
    for (size_t i = 0; i < capacity->queues.count; i++) {
        const struct gang_queue *other = capacity->queues.items[i];
        if (other != queue && other->guarantee.count && text_is(other->parent, queue->parent))
            total += resources_get(other->guarantee, resource);
    }
    return total;
}

static struct gang_ceiling ceiling_of(const struct gang_capacity *capacity, const char *name,
                                      const char *resource, int depth)
{
    const struct gang_queue *queue = gang_queue_find(capacity, name);
    if (!queue || depth > GANG_QUEUE_DEPTH)
        return (struct gang_ceiling){
            capacity->nodes.count ? resources_get(capacity->nodes, resource) : QUANTITY_MAX};

    struct gang_ceiling ceiling = ceiling_of(capacity, queue->parent, resource, depth + 1);
    if (ceiling.value != QUANTITY_MAX)
        ceiling.value =
            quantity_clamp(ceiling.value - guaranteed_to_siblings(capacity, queue, resource));
    quantity capability = resources_get(queue->capability, resource);
    bool limited = capability || text_among(resource, queue->barred);
    if (limited && capability <= ceiling.value)
        return (struct gang_ceiling){capability, queue->name};
    return ceiling;
}

/* minResources may also hold a ResourceQuota's keys, such as requests.cpu, which no node offers. */
static bool counts_for_enqueue(const char *resource)
{
    if (text_starts(resource, "requests.") || text_starts(resource, "count/"))
        return false;
    return text_is(resource, "cpu") || text_is(resource, "memory") ||
           text_is(resource, "ephemeral-storage") || text_starts(resource, "hugepages-") ||
           strchr(resource, '/');
}

struct gang_ceiling gang_ceiling(const struct gang_capacity *capacity, const char *queue,
                                 const char *resource)
{
    if (!counts_for_enqueue(resource))
        return (struct gang_ceiling){QUANTITY_MAX};
    return ceiling_of(capacity, queue, resource, 0);
}

struct gang_ceiling gang_queue_ceiling(const struct gang_capacity *capacity, const char *queue,
                                       const char *resource)
{
    return gang_ceiling(&(struct gang_capacity){.queues = capacity->queues}, queue, resource);
}

struct gang_excess gang_excess(const struct gang_capacity *capacity, gang_ceiling_finder *ceiling,
                               const char *queue, struct resources total)
{
    for (size_t i = 0; i < total.count; i++) {
        struct gang_excess excess = {&total.items[i],
                                     ceiling(capacity, queue, total.items[i].name)};
        if (excess.need->value > excess.ceiling.value)
            return excess;
    }
    return (struct gang_excess){0};
}

bool gang_fits_a_node(const struct gang_capacity *capacity, struct resources requests)
{
    for (size_t i = 0; i < capacity->largest_nodes.count; i++)
        if (resources_fit(requests, *(const struct resources *)capacity->largest_nodes.items[i]))
            return true;
    return !capacity->nodes.count;
}

int32_t gang_executors_within(struct amount room, struct resources driver,
                              struct resources executor, int32_t count)
{
    quantity left = room.value - resources_get(driver, room.name);
    quantity each = resources_get(executor, room.name);
    if (left < 0)
        return 0;
    bool limited = room.value != QUANTITY_MAX && each && left / each < count;
    return limited ? (int32_t)(left / each) : count;
}

int32_t gang_executors_within_nodes(const struct gang_capacity *capacity, const char *queue,
                                    struct resources driver, struct resources executor,
                                    int32_t count)
{
    if (!gang_fits_a_node(capacity, executor))
        return 0;
    for (size_t i = 0; i < executor.count; i++) {
        const char *name = executor.items[i].name;
        struct amount room = {name, gang_ceiling(capacity, queue, name).value};
        count = gang_executors_within(room, driver, executor, count);
    }
    return count;
}
