/* Settings under which one queue cannot take its share back from another, or takes too much. */
#include "webhook/commands/doctor/exam.h"

#include "lib/base/text.h"

enum { FITS_NODE_SINCE = 14, GANGRECLAIM_SINCE = 15 }; /* Minor releases of Volcano 1. */

bool queues_share(const struct gang_capacity *capacity)
{
    for (size_t i = 0; i < capacity->queues.count; i++) {
        const struct gang_queue *queue = capacity->queues.items[i];
        if (queue->parent && queue->deserved.count)
            return true;
    }
    return false;
}

static void report(struct exam *exam, const char *message, const char *fix)
{
    findings_add(&exam->findings, (struct finding){CHECK_RECLAIM, SEVERITY_WARNING,
                                                   exam->volcano.object, message, fix});
}

/* A parent that fills up while the nodes still have room, or NULL. */
static const char *find_tight_parent(const struct gang_capacity *capacity)
{
    for (size_t i = 0; i < capacity->queues.count; i++) {
        const struct gang_queue *queue = capacity->queues.items[i];
        const struct gang_queue *parent = gang_queue_find(capacity, queue->parent);
        if (!queue->deserved.count || !parent || !parent->parent)
            continue;
        for (size_t j = 0; j < capacity->nodes.count; j++) {
            const struct amount *total = &capacity->nodes.items[j];
            struct gang_ceiling ceiling = gang_ceiling(capacity, parent->name, total->name);
            if (ceiling.queue && ceiling.value < total->value)
                return ceiling.queue;
        }
    }
    return NULL;
}

static bool runs_before(const struct volcano_scheduler *volcano, const char *first,
                        const char *second)
{
    struct list earlier = {volcano->actions.items};
    while (earlier.count < volcano->actions.count && !text_is(earlier.items[earlier.count], second))
        earlier.count++;
    return text_among(first, earlier);
}

static void check_actions(struct exam *exam)
{
    const struct volcano_scheduler *volcano = &exam->volcano;
    bool by_gang = volcano_runs(volcano, "gangreclaim");
    const char *parent = find_tight_parent(exam->capacity);
    if (by_gang && volcano->minor && volcano->minor < GANGRECLAIM_SINCE)
        report(exam, "actions has gangreclaim, which Volcano lacks before 1.15",
               "list reclaim instead, or upgrade Volcano");
    else if (!by_gang && !volcano_runs(volcano, "reclaim"))
        report(exam,
               "queues have deserved shares, but actions lacks reclaim, so none is taken back",
               volcano->minor >= GANGRECLAIM_SINCE ? "add gangreclaim and reclaim to actions"
                                                   : "add reclaim to actions");
    else if (!by_gang && volcano->minor >= FITS_NODE_SINCE && parent)
        report(exam,
               arena_printf(exam->arena,
                            "from Volcano 1.14, reclaim evicts nothing while a pod fits a node, so "
                            "it does nothing when it is queue \"%s\" that is full",
                            parent),
               "add gangreclaim to actions, before reclaim; it needs Volcano 1.15");
    else if (by_gang && parent && runs_before(volcano, "reclaim", "gangreclaim"))
        report(
            exam,
            "reclaim comes first in actions, and hides from gangreclaim the pods that fit a node",
            "list gangreclaim before reclaim");
}

/* The first tier with an opinion decides whether a job starves, and its plugins must all agree. */
static void check_starving(struct exam *exam)
{
    struct volcano_plugin priority = volcano_plugin(&exam->volcano, "priority");
    struct volcano_plugin gang = volcano_plugin(&exam->volcano, "gang");
    if (!volcano_enables(priority, "enableJobStarving"))
        report(exam,
               "only a starving job reclaims, and only the priority plugin calls a job starving "
               "for its executors",
               "put the priority plugin in the first tier, and leave its enableJobStarving on");
    if (volcano_enables(gang, "enableJobStarving") && gang.tier <= priority.tier)
        report(exam,
               "only a starving job reclaims, and to the gang plugin a job whose driver runs is "
               "not starving, so executors never reclaim",
               "set enableJobStarving: false on the gang plugin");
}

/* Victims come from the first tier that names any, so a plugin in another overrules capacity. */
static void check_victims(struct exam *exam, size_t capacity_tier)
{
    static const struct {
        const char *name, *option;
        bool in_gangreclaim; /* Which ignores enableReclaimable. */
    } voters[] = {
        {"gang", "enableReclaimable", true},
        {"conformance", "enableReclaimable", true},
        {"priority", NULL, true},
        {"pdb", "enableReclaimable"},
        {"cdp", "enableReclaimable"},
        {"drf", "enableHierarchy"},
    };
    const char *names = NULL;
    for (size_t i = 0; i < COUNT(voters); i++) {
        struct volcano_plugin plugin = volcano_plugin(&exam->volcano, voters[i].name);
        bool votes = (voters[i].option && volcano_enables(plugin, voters[i].option)) ||
                     (voters[i].in_gangreclaim && volcano_runs(&exam->volcano, "gangreclaim"));
        if (plugin.options && votes && plugin.tier != capacity_tier)
            names =
                names ? arena_printf(exam->arena, "%s, %s", names, voters[i].name) : voters[i].name;
    }
    if (names)
        report(exam,
               arena_printf(exam->arena,
                            "plugins in another tier than capacity (%s) overrule it, so a queue "
                            "can be taken below its deserved share",
                            names),
               "move them into one tier, with capacity last");
}

/* Before 1.15, a resource that `deserved` leaves out counts as a share of nothing. */
static void check_shares(struct exam *exam)
{
    for (size_t i = 0; i < exam->capacity->queues.count; i++) {
        const struct gang_queue *queue = exam->capacity->queues.items[i];
        const char *missing = resources_get(queue->deserved, "cpu") ? "memory" : "cpu";
        if (!queue->deserved.count || resources_get(queue->deserved, missing))
            continue;
        findings_add(
            &exam->findings,
            (struct finding){CHECK_RECLAIM, SEVERITY_WARNING,
                             object_name(exam->arena, "Queue", NULL, queue->name),
                             arena_printf(exam->arena,
                                          "spec.deserved lacks %s, which this Volcano counts as 0: "
                                          "the queue never reclaims, and is always over its share",
                                          missing),
                             "give spec.deserved both cpu and memory"});
    }
}

void check_reclaim(struct exam *exam)
{
    if (!exam->volcano.conf || !queues_share(exam->capacity))
        return;
    check_actions(exam);
    check_starving(exam);
    struct volcano_plugin capacity = volcano_plugin(&exam->volcano, "capacity");
    if (capacity.options)
        check_victims(exam, capacity.tier);
    else
        report(exam, "queues have deserved shares, which only the capacity plugin reads",
               "replace the proportion plugin with capacity, as the last of the first tier");
    if (exam->volcano.minor && exam->volcano.minor < GANGRECLAIM_SINCE)
        check_shares(exam);
}
