/* Queue trees that Volcano refuses. One such fault stops it scheduling in every queue. */
#include "webhook/commands/doctor/exam.h"

#include "lib/base/text.h"

enum { TOLERANT_SINCE = 15 }; /* From this minor release, limits that disagree are only logged. */

static void report(struct exam *exam, const struct gang_queue *queue, const char *fault,
                   const char *fix)
{
    findings_add_once(
        &exam->findings,
        (struct finding){
            CHECK_QUEUE_HIERARCHY, SEVERITY_ERROR,
            object_name(exam->arena, "Queue", NULL, queue->name),
            arena_printf(exam->arena, "%s, which can stop Volcano in every queue", fault), fix});
}

/* `what` is more than `limit` allows of some resource. An empty `limit` counts only if `strict`. */
static void check_within(struct exam *exam, const struct gang_queue *queue, const char *what,
                         struct resources amounts, const char *whose, struct resources limit,
                         bool strict)
{
    struct arena *arena = exam->arena;
    for (size_t i = 0; i < amounts.count; i++) {
        const struct amount *amount = &amounts.items[i];
        quantity most = resources_get(limit, amount->name);
        if (amount->value > most && (most || strict))
            report(exam, queue,
                   arena_printf(arena, "%s %s %s is more than %s %s", what, amount->name,
                                resources_format(arena, amount->name, amount->value), whose,
                                resources_format(arena, amount->name, most)),
                   "raise the one or lower the other");
    }
}

static void check_limits(struct exam *exam, const struct gang_queue *parent)
{
    const struct gang_capacity *capacity = exam->capacity;
    const char *nodes = "the nodes' total of";
    struct resources deserved = {0};
    struct resources guarantee = {0};
    for (size_t i = 0; i < capacity->queues.count; i++) {
        const struct gang_queue *child = capacity->queues.items[i];
        if (!text_is(child->parent, parent->name))
            continue;
        deserved = resources_add(exam->arena, deserved, 1, child->deserved);
        guarantee = resources_add(exam->arena, guarantee, 1, child->guarantee);
        check_within(exam, child, "its capability of", child->capability,
                     parent->parent ? "its parent's" : nodes,
                     parent->parent ? parent->capability : capacity->nodes, false);
    }
    const char *shares = "its children's deserved total of";
    if (!parent->parent) {
        check_within(exam, parent, shares, deserved, nodes, capacity->nodes, false);
        return;
    }
    check_within(exam, parent, shares, deserved, "its own", parent->deserved, true);
    check_within(exam, parent, "its children's guaranteed total of", guarantee, "its own",
                 parent->guarantee, true);
}

static bool has_children(const struct gang_capacity *capacity, const char *name)
{
    for (size_t i = 0; i < capacity->queues.count; i++)
        if (text_is(((const struct gang_queue *)capacity->queues.items[i])->parent, name))
            return true;
    return false;
}

/* Whoever's group it is, it stalls Spark's too. Spark's own are reported as unusable-queue. */
static void check_strangers(struct exam *exam)
{
    for (const struct roster *roster = exam->survey.rosters; roster; roster = roster->hh.next) {
        const struct gang_group *group = roster->group;
        if (!group || !group->queue || exam_covers(exam, roster) ||
            !has_children(exam->capacity, group->queue))
            continue;
        const struct gang_queue *queue = gang_queue_find(exam->capacity, group->queue);
        if (queue)
            report(exam, queue,
                   arena_printf(exam->arena, "it has child queues, but %s is in it",
                                object_of_group(exam->arena, group)),
                   "submit that workload to a leaf queue instead");
    }
}

static void report_ignored(struct exam *exam, const struct gang_queue *queue)
{
    findings_add_once(
        &exam->findings,
        (struct finding){CHECK_QUEUE_HIERARCHY, SEVERITY_WARNING, exam->volcano.object,
                         arena_printf(exam->arena,
                                      "queue \"%s\" has children, but the scheduler ignores the "
                                      "hierarchy, and so its limits",
                                      queue->parent),
                         "use the capacity plugin, with enableHierarchy: true"});
}

void check_hierarchy(struct exam *exam)
{
    const struct gang_capacity *capacity = exam->capacity;
    if (!exam->volcano.conf)
        return;
    bool hierarchical = volcano_is_hierarchical(&exam->volcano);
    for (size_t i = 0; i < capacity->queues.count; i++) {
        const struct gang_queue *queue = capacity->queues.items[i];
        bool nested = queue->parent && !text_is(queue->parent, "root");
        if (nested && !hierarchical)
            report_ignored(exam, queue);
        else if (nested && !gang_queue_find(capacity, queue->parent))
            report(exam, queue,
                   arena_printf(exam->arena, "its parent \"%s\" does not exist", queue->parent),
                   "create that queue, or change spec.parent");
        if (hierarchical && exam->volcano.minor < TOLERANT_SINCE)
            check_limits(exam, queue);
    }
    if (hierarchical)
        check_strangers(exam);
}
