/* For `doctor`: how Volcano's scheduler is configured, and which release it is. */
#pragma once

#include "lib/plan/findings.h"

#define VOLCANO_ROOT_QUEUE "root"
#define CONFIG_KEY "volcano-scheduler.conf"

enum { FITS_NODE_SINCE = 14, GANGRECLAIM_SINCE = 15 }; /* Minor releases of Volcano 1. */

struct config {
    struct arena *arena;
    struct checkup *checkup;
    struct findings *findings;
    const char *object; /* "ConfigMap volcano-system/volcano-scheduler-configmap" */
    const json_t *config_map;
    const json_t *conf; /* NULL if it could not be read. */
    struct list actions;
    long minor; /* The 12 of 1.12.1, or 0 if the image's tag does not say. */
};

/* Also tells `checkup` what the configuration rules out. */
struct config config_read(struct checkup *checkup);

bool config_runs(const struct config *config, const char *action);

struct config_plugin {
    const json_t *options; /* NULL if the plugin is not configured. */
    size_t tier, position;
};

struct config_plugin config_plugin(const struct config *config, const char *name);

/* Whether the plugin is configured, with that switch on or left at its default. */
bool config_enables(struct config_plugin plugin, const char *option);

/* Whether any queue has a deserved share, without which nobody expects reclaim. */
bool config_has_shares(const struct config *config);

/*
 * The command that stores `conf` in its ConfigMap, and fails if that has changed since it was read.
 * NULL if it would not fit.
 */
const char *config_patch_command(const struct config *config);

/* `doctor`'s checks of a configuration that could be read, in hierarchy.c and reclaim.c. */
void config_check_hierarchy(const struct config *config);
void config_check_reclaim(const struct config *config);
