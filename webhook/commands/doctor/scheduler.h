/* How Volcano's scheduler is configured, and which release it is. */
#pragma once

#include "lib/base/arena.h"

#include <stdbool.h>

struct volcano_scheduler {
    const char *object; /* "ConfigMap volcano-system/volcano-scheduler-configmap" */
    const json_t *conf; /* NULL if it could not be read. */
    struct list actions;
    long minor; /* The 12 of 1.12.1, or 0 if the image's tag does not say. */
};

struct exam;

/* Fills exam->volcano. `config_map` is NAMESPACE/NAME, or NULL to look for it. */
void volcano_read(struct exam *exam, const char *config_map);

bool volcano_runs(const struct volcano_scheduler *volcano, const char *action);

/* True also when the configuration is not known. */
bool volcano_may_evict(const struct volcano_scheduler *volcano);

struct volcano_plugin {
    const json_t *options; /* NULL if the plugin is not configured. */
    size_t tier;
};

struct volcano_plugin volcano_plugin(const struct volcano_scheduler *volcano, const char *name);

/* Whether the plugin is configured, with that switch on or left at its default. */
bool volcano_enables(struct volcano_plugin plugin, const char *option);

/* Whether the limits of a queue's ancestors apply to it. */
static inline bool volcano_is_hierarchical(const struct volcano_scheduler *volcano)
{
    return !volcano->conf ||
           volcano_enables(volcano_plugin(volcano, "capacity"), "enableHierarchy");
}
