/* Settings under which one queue cannot take its share back from another, or takes too much. */
#include "lib/schedulers/volcano/config.h"

#include "lib/base/text.h"

enum { FITS_NODE_SINCE = 14, GANGRECLAIM_SINCE = 15 }; /* Minor releases of Volcano 1. */

static void report(const struct config *config, const char *cause, const char *fix)
{
    findings_add(config->findings, CHECK_RECLAIM, SEVERITY_WARNING, config->object, fix, "%s",
                 cause);
}

/* A parent that fills up while the nodes still have room, or NULL. */
static const char *find_tight_parent(const struct capacity *capacity)
{
    list_each(const struct queue, queue, capacity->queues) {
        const struct queue *parent = capacity_queue(capacity, queue->parent);
        if (!queue->deserved.count || !parent || !parent->parent)
            continue;
        resources_each(total, capacity->nodes) {
            struct ceiling ceiling = capacity_ceiling(capacity, parent->name, total->name);
            if (ceiling.queue && ceiling.value < total->value)
                return ceiling.queue;
        }
    }
    return NULL;
}

static bool runs_before(const struct config *config, const char *first, const char *second)
{
    struct list earlier = {config->actions.items};
    while (earlier.count < config->actions.count && !text_is(earlier.items[earlier.count], second))
        earlier.count++;
    return text_among(first, earlier);
}

static void check_actions(const struct config *config)
{
    bool by_gang = config_runs(config, "gangreclaim");
    const char *parent = find_tight_parent(config->checkup->capacity);
    if (by_gang && config->minor && config->minor < GANGRECLAIM_SINCE)
        report(config, "actions has gangreclaim, which Volcano lacks before 1.15",
               "list reclaim instead, or upgrade Volcano");
    else if (!by_gang && !config_runs(config, "reclaim"))
        report(config,
               "queues have deserved shares, but actions lacks reclaim, so none is taken back",
               config->minor >= GANGRECLAIM_SINCE ? "add gangreclaim and reclaim to actions"
                                                  : "add reclaim to actions");
    else if (!by_gang && config->minor >= FITS_NODE_SINCE && parent)
        report(config,
               arena_printf(config->arena,
                            "from Volcano 1.14, reclaim evicts nothing while a pod fits a node, so "
                            "it does nothing when it is queue \"%s\" that is full",
                            parent),
               "add gangreclaim to actions, before reclaim; it needs Volcano 1.15");
    else if (by_gang && parent && runs_before(config, "reclaim", "gangreclaim"))
        report(
            config,
            "reclaim comes first in actions, and hides from gangreclaim the pods that fit a node",
            "list gangreclaim before reclaim");
}

/* The first tier with an opinion decides whether a job starves, and its plugins must all agree. */
static void check_starving(const struct config *config)
{
    struct config_plugin priority = config_plugin(config, "priority");
    struct config_plugin gang = config_plugin(config, "gang");
    if (!config_enables(priority, "enableJobStarving"))
        report(config,
               "only a starving job reclaims, and only the priority plugin calls a job starving "
               "for its executors",
               "put the priority plugin in the first tier, and leave its enableJobStarving on");
    if (config_enables(gang, "enableJobStarving") && gang.tier <= priority.tier)
        report(config,
               "only a starving job reclaims, and to the gang plugin a job whose driver runs is "
               "not starving, so executors never reclaim",
               "set enableJobStarving: false on the gang plugin");
}

/* Victims come from the first tier that names any, so a plugin in another overrules capacity. */
static void check_victims(const struct config *config, size_t capacity_tier)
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
        struct config_plugin plugin = config_plugin(config, voters[i].name);
        bool votes = (voters[i].option && config_enables(plugin, voters[i].option)) ||
                     (voters[i].in_gangreclaim && config_runs(config, "gangreclaim"));
        if (plugin.options && votes && plugin.tier != capacity_tier)
            names = names ? arena_printf(config->arena, "%s, %s", names, voters[i].name)
                          : voters[i].name;
    }
    if (names)
        report(config,
               arena_printf(config->arena,
                            "plugins in another tier than capacity (%s) overrule it, so a queue "
                            "can be taken below its deserved share",
                            names),
               "move them into one tier, with capacity last");
}

/* Before 1.15, a resource that `deserved` leaves out counts as a share of nothing. */
static void check_shares(const struct config *config)
{
    list_each(const struct queue, queue, config->checkup->capacity->queues) {
        const char *missing = resources_get(queue->deserved, "cpu") ? "memory" : "cpu";
        if (queue->deserved.count && !resources_get(queue->deserved, missing))
            findings_add(config->findings, CHECK_RECLAIM, SEVERITY_WARNING,
                         findings_object(config->arena, "Queue", NULL, queue->name),
                         "give spec.deserved both cpu and memory",
                         "spec.deserved lacks %s, which this Volcano counts as 0: the queue never "
                         "reclaims, and is always over its share",
                         missing);
    }
}

void config_check_reclaim(const struct config *config)
{
    if (!config_has_shares(config))
        return;
    check_actions(config);
    check_starving(config);
    struct config_plugin capacity = config_plugin(config, "capacity");
    if (capacity.options)
        check_victims(config, capacity.tier);
    else
        report(config, "queues have deserved shares, which only the capacity plugin reads",
               "replace the proportion plugin with capacity, as the last of the first tier");
    if (config->minor && config->minor < GANGRECLAIM_SINCE)
        check_shares(config);
}
