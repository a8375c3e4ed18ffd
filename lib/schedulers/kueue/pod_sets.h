/* The pod sets of a Workload: a real pod's template, or the best prediction of one. */
#pragma once

#include "lib/schedulers/kueue/pods.h"

/* A valid pod spec, in the arena. A container with no image of its own gets that of `sibling`. */
json_t *pod_sets_spec(struct arena *arena, enum spark_role role, const struct spark_app_role *pod,
                      const struct spark_app_role *sibling);

/*
 * Whatever injected a sidecar into the real `driver` will do the same to its executors. This adds
 * those containers to their spec. `foreseen` is the prediction of the driver, and may be NULL.
 */
void pod_sets_add_injected(struct arena *arena, json_t *spec, const struct spark_app_role *driver,
                           const struct spark_app_role *foreseen);

/* Appends a pod set to a Workload, and returns it. It takes over `topology`, which may be NULL. */
json_t *pod_sets_add(json_t *workload, enum spark_role role, int32_t count, json_t *spec,
                     json_t *topology);
