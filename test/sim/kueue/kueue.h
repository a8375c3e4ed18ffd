/*
 * A run under Kueue and the default scheduler. Kueue is modelled as of 0.19, with one flavor and at
 * most one cohort. Admission checks, topology and waitForPodsReady are left out.
 *
 * Alone, Kueue makes a Workload for each driver and sees no executor. With spark-gang, Workloads
 * and pods are also JSON objects, which the real planner reads and writes through server.c.
 */
#pragma once

#include "lib/base/arena.h"
#include "test/sim/world.h"

/* For the rules: one choice of victims, and the executors' cpu that it has cost so far. */
struct preemption {
    const struct sim_job *by;
    int at, needed, cost;
    int rounding; /* Executors go whole, so each victim may lose one too many. */
};

struct sim_workload {
    struct sim_job *job;
    json_t *object; /* NULL under Kueue alone. */

    /* What its owner writes. A batch has no driver. */
    int created, priority;
    int driver_cpu, executor_cpu, count, min_count, reclaimable;
    bool is_finished;
    bool is_out_of_line; /* Its condition Requeued is False. */

    /* What Kueue decides. */
    bool has_quota;
    int admitted, admitted_at;
    struct preemption *preemption; /* While it is evicted. */
    bool is_set_aside;             /* BestEffortFIFO skips it until quota is freed. */
    bool is_preempting;            /* BestEffortFIFO keeps it first in line. */
};

/* A pod as the API server has it, which may be for a while after the world has dropped it. */
struct stored_pod {
    struct sim_job *job;
    struct pod *slot; /* NULL once it is deleted. */
    struct pod shown;
    int gone_at;
    json_t *object;
};

struct queue_usage {
    bool is_shown;
    int used, pending;
};

struct kueue {
    struct arena *arena;
    struct list workloads, pods; /* Oldest first. */
    int version;
    struct queue_usage queues[MAX_QUEUES]; /* As last shown to the cache. */
    int pods_seen[MAX_JOBS];               /* Spark numbers a job's pods in order. */
    int preemptions, preempted_from; /* For the rules: their number, and when counting began. */
};

#define each_workload(workload, world)                                                             \
    list_each(struct sim_workload, workload, AS_MUTABLE((world)->kueue->workloads))
#define each_stored_pod(pod, world)                                                                \
    list_each(struct stored_pod, pod, AS_MUTABLE((world)->kueue->pods))
#define AS_MUTABLE(list) ((struct mutable_list){(void **)(list).items, (list).count})
struct mutable_list {
    void **items;
    size_t count;
};

static inline int cpu_with(const struct sim_workload *workload, int executors)
{
    return workload->driver_cpu + executors * workload->executor_cpu;
}

static inline int cpu_counted(const struct sim_workload *workload)
{
    int executors = least(workload->admitted, workload->count - workload->reclaimable);
    return workload->has_quota && !workload->is_finished ? cpu_with(workload, executors) : 0;
}

static inline bool is_pending(const struct sim_workload *workload)
{
    return !workload->has_quota && !workload->is_finished;
}

static inline int queue_of(const struct sim_workload *workload)
{
    return workload->job->spec->queue;
}

/* kueue.c */
void kueue_start(struct world *world, struct arena *arena);
void kueue_step(struct world *world);

/* admission.c: Kueue's scheduler. */
void admission_step(struct world *world);
void admission_usage(const struct world *world, int used[MAX_QUEUES]);
struct sim_workload *admission_head(const struct world *world, int queue); /* May be NULL. */
void admission_retry(struct world *world, int queue); /* Quota was freed there. */

/* victims.c. Whom Kueue would preempt so that `cpu` fits. None, if that cannot be done. */
enum { MAX_VICTIMS = MAX_JOBS * MAX_PODS };
struct victims {
    int count;
    struct sim_workload *items[MAX_VICTIMS];
};
struct victims victims_find(const struct world *world, const struct sim_workload *preemptor,
                            int cpu);

/* server.c: the API server. Each passes what has changed on to spark-gang's cache. */
void server_show_pods(struct world *world);
void server_show_queues(struct world *world);
void server_show_workload(struct world *world, struct sim_workload *workload);
void server_reconcile(struct world *world, struct sim_job *job);
struct sim_workload *server_find_workload(const struct world *world, const char *name);

/* rules.c. The first two are told of a write that is about to be made. */
void kueue_check_write(struct world *world, const struct sim_job *job);
void kueue_check_deletion(struct world *world, const struct stored_pod *pod);
void kueue_check_counted(struct world *world, const struct sim_job *job);
void kueue_check_preemption(struct world *world);
void kueue_check_step(struct world *world);
void kueue_check_told(struct world *world);
void kueue_check_end(struct world *with_us, const struct world *without_us);
