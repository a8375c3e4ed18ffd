/* The fewest changes to a scheduler's configuration with which queues take their shares back. */
#pragma once

#include "lib/schedulers/volcano/config.h"

struct repair_change {
    const char *cause;
    const char *edit; /* "sets enableJobStarving: false on gang" */
};

struct repair {
    struct config config; /* With the changes made. It needs no further repair. */
    struct list changes;  /* Of struct repair_change. Empty if reclaim works as it is. */
};

/* `tight_parent` names a parent queue that fills up while the nodes still have room, or is NULL. */
struct repair repair_plan(const struct config *config, const char *tight_parent);

/* Why reclaim without gangreclaim does nothing under such a parent. */
const char *repair_idle_reclaim(struct arena *arena, const char *tight_parent);
