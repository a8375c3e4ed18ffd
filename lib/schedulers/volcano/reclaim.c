/* Settings under which one queue cannot take its share back from another, or takes too much. */
#include "lib/schedulers/volcano/config.h"

#include "lib/base/text.h"
#include "lib/schedulers/volcano/repair.h"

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

/* Faults in the queues' tree that do no harm today would stop Volcano once it heeds the tree. */
static bool would_stop_volcano(const struct repair *repair)
{
    struct config after = repair->config;
    struct checkup checkup = *after.checkup;
    if (!checkup.setup.ignores_hierarchy ||
        !config_enables(config_plugin(&after, "capacity"), "enableHierarchy"))
        return false;
    checkup.setup.ignores_hierarchy = false;
    after.checkup = &checkup;
    config_check_hierarchy(&after);
    list_each(const struct finding, finding, after.findings->by_check[CHECK_QUEUE_HIERARCHY])
        if (finding->severity == SEVERITY_ERROR)
            return true;
    return false;
}

static void report_repair(const struct repair *repair)
{
    const struct config *config = &repair->config;
    const char *text = "queues cannot take their shares back as they should.";
    list_each(const struct repair_change, change, repair->changes)
        text = arena_printf(config->arena, "%s (%zu) %s: the fix %s.", text, change_index + 1,
                            change->cause, change->edit);
    const char *fix = would_stop_volcano(repair)
                          ? "correct the queue-hierarchy errors, and doctor will print the command"
                          : text_or(config_patch_command(config), "make those changes by hand");
    findings_add(config->findings, CHECK_RECLAIM, SEVERITY_WARNING, config->object, fix, "%s",
                 text);
}

/* What no configuration mends on this release, or none that is safe on every release. */
static void check_release(const struct config *repaired, const char *tight_parent)
{
    if (!tight_parent || config_runs(repaired, "gangreclaim"))
        return;
    const char *cause = repair_idle_reclaim(repaired->arena, tight_parent);
    if (!repaired->minor)
        findings_add(repaired->findings, CHECK_SKIPPED, SEVERITY_INFO, repaired->object,
                     "on Volcano 1.15 or later, add gangreclaim to actions, before reclaim",
                     "not checked: whether gangreclaim is needed (no scheduler's image names the "
                     "release); %s",
                     cause);
    else if (repaired->minor >= FITS_NODE_SINCE)
        findings_add(repaired->findings, CHECK_RECLAIM, SEVERITY_WARNING, repaired->object,
                     "upgrade to Volcano 1.15, which has gangreclaim", "%s", cause);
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
    const char *tight_parent = find_tight_parent(config->checkup->capacity);
    struct repair repair = repair_plan(config, tight_parent);
    if (repair.changes.count)
        report_repair(&repair);
    check_release(&repair.config, tight_parent);
    if (config->minor && config->minor < GANGRECLAIM_SINCE)
        check_shares(config);
}
