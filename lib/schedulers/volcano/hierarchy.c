/* Queue trees that Volcano refuses. One such fault stops it scheduling in every queue. */
#include "lib/schedulers/volcano/config.h"

#include "lib/base/text.h"

enum { TOLERANT_SINCE = 15 }; /* From this minor release, limits that disagree are only logged. */

static void report(const struct config *config, const struct queue *queue, const char *fault,
                   const char *fix)
{
    findings_add(config->findings, CHECK_QUEUE_HIERARCHY, SEVERITY_ERROR,
                 findings_object(config->arena, "Queue", NULL, queue->name), fix,
                 "%s, which can stop Volcano in every queue", fault);
}

/* `what` is more than `limit` allows of some resource. An empty `limit` counts only if `strict`. */
static void check_within(const struct config *config, const struct queue *queue, const char *what,
                         struct resources amounts, const char *whose, struct resources limit,
                         bool strict)
{
    struct arena *arena = config->arena;
    resources_each(amount, amounts) {
        quantity most = resources_get(limit, amount->name);
        if (amount->value > most && (most || strict))
            report(config, queue,
                   arena_printf(arena, "%s %s %s is more than %s %s", what, amount->name,
                                resources_format(arena, amount->name, amount->value), whose,
                                resources_format(arena, amount->name, most)),
                   "raise the one or lower the other");
    }
}

static void check_limits(const struct config *config, const struct queue *parent)
{
    const struct capacity *capacity = config->checkup->capacity;
    const char *nodes = "the nodes' total of";
    struct resources deserved = {0};
    struct resources guarantee = {0};
    list_each(const struct queue, child, capacity->queues) {
        if (!text_is(child->parent, parent->name))
            continue;
        deserved = resources_add(config->arena, deserved, 1, child->deserved);
        guarantee = resources_add(config->arena, guarantee, 1, child->guarantee);
        check_within(config, child, "its capability of", child->capability,
                     parent->parent ? "its parent's" : nodes,
                     parent->parent ? parent->capability : capacity->nodes, false);
    }
    const char *shares = "its children's deserved total of";
    if (!parent->parent) {
        check_within(config, parent, shares, deserved, nodes, capacity->nodes, false);
        return;
    }
    check_within(config, parent, shares, deserved, "its own", parent->deserved, true);
    check_within(config, parent, "its children's guaranteed total of", guarantee, "its own",
                 parent->guarantee, true);
}

/* Whoever's group it is, it stalls Spark's too. Spark's own are reported as unusable-queue. */
static void check_other_groups(const struct config *config)
{
    const struct capacity *capacity = config->checkup->capacity;
    list_each(const struct group, group, config->checkup->other_groups) {
        const struct queue *queue = capacity_queue(capacity, group->queue);
        if (queue && capacity_child_of(capacity, group->queue))
            report(config, queue,
                   arena_printf(config->arena, "it has child queues, but %s is in it",
                                group_describe(config->arena, group)),
                   "submit that workload to a leaf queue instead");
    }
}

void config_check_hierarchy(const struct config *config)
{
    const struct capacity *capacity = config->checkup->capacity;
    bool hierarchical = !config->checkup->setup.ignores_hierarchy;
    list_each(const struct queue, queue, capacity->queues) {
        bool nested = queue->parent && !text_is(queue->parent, VOLCANO_ROOT_QUEUE);
        if (nested && !hierarchical)
            findings_add(config->findings, CHECK_QUEUE_HIERARCHY, SEVERITY_WARNING, config->object,
                         "use the capacity plugin, with enableHierarchy: true",
                         "queue \"%s\" has children, but the scheduler ignores the hierarchy, and "
                         "so its limits",
                         queue->parent);
        else if (nested && !capacity_queue(capacity, queue->parent))
            report(config, queue,
                   arena_printf(config->arena, "its parent \"%s\" does not exist", queue->parent),
                   "create that queue, or change spec.parent");
        if (hierarchical && config->minor < TOLERANT_SINCE)
            check_limits(config, queue);
    }
    if (hierarchical)
        check_other_groups(config);
}
