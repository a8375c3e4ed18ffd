/* Reading and writing what the schedulers' PodGroups have in common, our notes among it. */
#pragma once

#include "lib/plan/scheduler.h"

extern const struct shape podgroup_shape[];

/* A note that holds struct group's pod_settings. */
#define PODGROUP_SETTINGS_NOTE "spark-gang/pod-settings"

struct group *podgroup_read(struct keeper *keeper, const json_t *object);

/* The fields of a PodGroup that are ours to write. */
json_t *podgroup_spell(struct arena *arena, const struct group *group);
