/* A scheduler's queues and the cluster's nodes, and how much they could ever give one job. */
#pragma once

#include "lib/base/json.h"
#include "lib/base/resources.h"

/* How far up the tree anything looks. Nothing stops queues from being each other's parents. */
enum { QUEUE_DEPTH = 32 };

#define NAMESPACES_ANNOTATION "spark-gang/namespaces"

/* Why a group cannot be put in a queue: "does not exist", and "create it". */
struct queue_problem {
    const char *cause, *fix;
};

struct queue {
    const char *name;
    const char *parent;          /* NULL for the root. */
    const char *mode;            /* Its MODE_ANNOTATION. */
    const char *max_wait;        /* Its MAX_WAIT_ANNOTATION. */
    const char *namespaces;      /* Its NAMESPACES_ANNOTATION; see access.h. */
    struct queue_problem closed; /* No cause if it takes new groups. */
    struct resources capability, guarantee, deserved;
    struct list barred; /* The names of the resources of which it may have none at all. */
    int32_t weight;     /* Its part of the nodes, where no queue has `deserved`. */
    bool reclaimable;
    struct resources allocated; /* By its scheduler's count, which may be a while old. */
};

struct node {
    bool takes_pods;              /* It is ready, and not cordoned. */
    struct resources allocatable; /* Empty if it takes none. */
    uint64_t *labels;             /* A hash of each, since a node may have hundreds. */
    size_t label_count;
    struct list taints; /* Those that keep pods off; see nodes.c. */
};

struct capacity {
    bool queues_known;  /* If not, as when `explain` is shown none, any queue is taken on trust. */
    struct list queues; /* Sorted by name. */
    struct resources nodes;    /* Allocatable, summed. Empty when there are no nodes to go by. */
    struct list largest_nodes; /* Of struct resources: every node is within one of them. */
    struct list all_nodes;     /* Of struct node. */
    bool grows;                /* Nodes are added on demand. */
};

/* Counts a node that takes pods. Borrows `allocatable`. */
void capacity_add_node(struct arena *arena, struct capacity *capacity,
                       const struct resources *allocatable);

/* A queue's place in `queues`, or their count if there is no such queue. */
size_t capacity_queue_index(const struct capacity *capacity, const char *name);

/* Both answer NULL if there is none. */
const struct queue *capacity_queue(const struct capacity *capacity, const char *name);
const struct queue *capacity_child_of(const struct capacity *capacity, const char *name);

/* `cause` is NULL for a queue that can be used. */
struct queue_problem capacity_check_queue(struct arena *arena, const struct capacity *capacity,
                                          const char *name);

/* The same queues with no nodes, whose ceilings are those that no new node would lift. */
static inline struct capacity capacity_of_queues(const struct capacity *capacity)
{
    return (struct capacity){capacity->queues_known, capacity->queues};
}

struct ceiling {
    quantity value;
    const char *queue; /* Whose capability it comes from; NULL for the nodes. */
};

/*
 * The most of one resource that a group could be enqueued with on an idle cluster: QUANTITY_MAX if
 * nothing bounds it. A NULL `queue` asks about the nodes alone.
 */
struct ceiling capacity_ceiling(const struct capacity *capacity, const char *queue,
                                const char *resource);

/* Without a ResourceQuota's keys, such as requests.cpu, which a reservation may also hold. */
struct resources capacity_part_of(struct arena *arena, struct resources reservation);

/* The first resource of `total` that is above its ceiling, or NULL. */
const char *capacity_exceeded(const struct capacity *capacity, const char *queue,
                              struct resources total);

/* Whether some node could hold a pod of this size. True if there are no nodes to go by. */
bool capacity_has_node_for(const struct capacity *capacity, struct resources requests);

/* How many of `count` executors fit beside the driver in `room` of one resource. */
int32_t capacity_executors_within(struct amount room, struct resources driver,
                                  struct resources executor, int32_t count);

/* How many of them `queue` could have on the present nodes if nothing else ran. May be 0. */
int32_t capacity_executors(const struct capacity *capacity, const char *queue,
                           struct resources driver, struct resources executor, int32_t count);
