/* Whether any node could take a pod, if nothing else ran on it. */
#pragma once

#include "lib/base/pick.h"
#include "lib/plan/capacity.h"

struct node_problem {
    const char *code;  /* "node-selector" */
    const char *cause; /* Follows the pod as its subject: "selects disk=ssd, which no node has". */
    const char *fix;
};

/*
 * `placement` is as from spark_pod_placement; affinity is left to the scheduler. There is no cause
 * if some node could take the pod, or if no node is known.
 */
struct node_problem nodes_check(struct arena *arena, const struct capacity *capacity,
                                struct resources requests, const char *placement);

/* Whether a pod with these tolerations may run on the node. */
bool nodes_are_tolerated(const struct node *node, const json_t *tolerations);

/* Reads a Node. The fields that it needs are those of nodes_shape. */
struct node *nodes_read(struct arena *arena, const json_t *object);
extern const struct shape nodes_shape[];
