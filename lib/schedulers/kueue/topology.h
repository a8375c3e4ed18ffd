/* Topology-aware scheduling, in which Kueue assigns each pod set its nodes, or zones or racks. */
#pragma once

#include "lib/schedulers/kueue/pods.h"

/*
 * The `topologyRequest` that a pod's annotations ask for, as a new reference, or NULL. What is
 * meant for a whole job's pods, such as slices, applies only if `whole` is their count, and not 0.
 */
json_t *topology_request(struct arena *arena, struct pairs annotations, int32_t whole);

/* For a pod set that may be admitted in part. Kueue assigns nodes only to whole slices. */
void topology_drop_slices(json_t *request);

/* Cuts one pod set's assignment down to `places`, with the domains of the `placed` pods first. */
void topology_keep(struct arena *arena, json_t *assignment, int32_t places, struct list placed);
