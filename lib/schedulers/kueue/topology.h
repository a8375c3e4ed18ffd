/* Topology-aware scheduling, in which Kueue assigns each pod set its nodes, or zones or racks. */
#pragma once

#include "lib/schedulers/kueue/pods.h"

/*
 * The `topologyRequest` that a pod's annotations ask for, as a new reference, or NULL. What is
 * meant for a whole job's pods, such as slices, applies only if `is_whole`.
 */
json_t *topology_request(struct arena *arena, struct pairs annotations, bool is_whole);

/* Cuts one pod set's assignment down to `places`, with the domains of the `placed` pods first. */
void topology_keep(struct arena *arena, json_t *assignment, int32_t places, struct list placed);
