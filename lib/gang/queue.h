/* Volcano's queues, and how much one of them could ever admit. */
#pragma once

#include "lib/base/pick.h"
#include "lib/base/resources.h"

#define GANG_QUEUE_ANNOTATION "scheduling.volcano.sh/queue-name"
#define GANG_MODE_ANNOTATION "spark-gang/reservation"
#define GANG_PREEMPTABLE "volcano.sh/preemptable"
#define GANG_DEFAULT_QUEUE "default"

/* How far up the tree anything looks. Nothing stops queues from being each other's parents. */
enum { GANG_QUEUE_DEPTH = 32 };

struct gang_queue {
    const char *name;
    const char *parent; /* "root" for a queue that names none, and NULL for root itself. */
    const char *state;
    const char *mode; /* Its GANG_MODE_ANNOTATION. */
    struct resources capability, guarantee, deserved;
    struct list barred; /* The names of the resources whose capability is zero. */
    bool reclaimable;
};

extern const struct shape gang_queue_shape[];
struct gang_queue *gang_queue_read(struct arena *arena, const json_t *object);

struct gang_capacity {
    bool queues_known; /* If not, as when `explain` is shown none, every queue is taken on trust. */
    struct list queues;
    struct resources nodes;    /* Allocatable, summed. Empty when there are no nodes to go by. */
    struct list largest_nodes; /* Of struct resources: every node is within one of them. */
};

/* Counts a node that takes pods. Borrows `allocatable`. */
void gang_capacity_add_node(struct arena *arena, struct gang_capacity *capacity,
                            const struct resources *allocatable);

const struct gang_queue *gang_queue_find(const struct gang_capacity *capacity, const char *name);

/* Why a group cannot be put in a queue: "does not exist", and "create it". */
struct gang_queue_problem {
    const char *cause, *fix;
};

/* `cause` is NULL for a queue that can be used. */
struct gang_queue_problem gang_queue_check(struct arena *arena,
                                           const struct gang_capacity *capacity, const char *name);

struct gang_ceiling {
    quantity value;
    const char *queue; /* Whose capability it comes from; NULL for the nodes. */
};

/*
 * The most of one resource that a group could be enqueued with on an idle cluster: QUANTITY_MAX if
 * nothing bounds it. A NULL `queue` asks about the nodes alone.
 */
struct gang_ceiling gang_ceiling(const struct gang_capacity *capacity, const char *queue,
                                 const char *resource);

/* The same by the queues' capabilities alone, which no new node would lift. */
struct gang_ceiling gang_queue_ceiling(const struct gang_capacity *capacity, const char *queue,
                                       const char *resource);

/* The first resource of `total` that is above its ceiling. `need` is NULL if there is none. */
struct gang_excess {
    const struct amount *need;
    struct gang_ceiling ceiling;
};

typedef struct gang_ceiling gang_ceiling_finder(const struct gang_capacity *, const char *queue,
                                                const char *resource);
struct gang_excess gang_excess(const struct gang_capacity *capacity, gang_ceiling_finder *ceiling,
                               const char *queue, struct resources total);

/* Whether some node could hold a pod of this size. True if there are no nodes to go by. */
bool gang_fits_a_node(const struct gang_capacity *capacity, struct resources requests);

/* How many of `count` executors fit beside the driver in `room` of one resource. */
int32_t gang_executors_within(struct amount room, struct resources driver,
                              struct resources executor, int32_t count);

/* How many of them the present nodes could give to `queue` if nothing else ran. May be 0. */
int32_t gang_executors_within_nodes(const struct gang_capacity *capacity, const char *queue,
                                    struct resources driver, struct resources executor,
                                    int32_t count);
