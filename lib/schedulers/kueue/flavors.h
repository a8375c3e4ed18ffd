/* ResourceFlavors: what they add to a pod, and which pods they suit. */
#pragma once

#include "lib/schedulers/kueue/queues.h"
#include "lib/schedulers/kueue/workload.h"

extern const struct own_kind kueue_flavors;

/* Whether Kueue assigns the nodes of any flavor. */
bool flavors_have_topology(const struct job *job);

/* The same for those of one queue. True if they are not all known. */
bool flavors_offer_topology(const struct job *job, const struct cluster_queue *queue);

/*
 * What Kueue would add to a pod of an admitted pod set, as a pod's `metadata` and `spec`. NULL
 * while one of the flavors is not known.
 */
json_t *flavors_additions(const struct job *job, const struct workload *workload,
                          enum spark_role role);

/* Whether a gated executor could run where a pod set that was not made from it is admitted. */
bool flavors_can_take(const struct job *job, const struct workload *workload,
                      const json_t *additions, const struct pod_template *pod);

/* Why no flavor of the queue could admit such a pod, as far as can be foreseen. */
struct misfit {
    const char *uncovered; /* A resource. */
    bool by_selector, by_taints;
};

struct misfit flavors_misfit(const struct job *job, const struct cluster_queue *queue,
                             struct resources requests, const json_t *spec);

/* Whether the queue has quota for a resource. */
bool flavors_cover(const struct cluster_queue *queue, const char *resource);
