/*
 * A case while it runs. Each step is one second, in which nodes, Spark, spark-gang and Volcano or
 * Kueue act in turn. After a step in which nothing changed, the clock jumps to the next thing that
 * is due.
 */
#pragma once

#include "lib/base/memory.h"
#include "test/sim/case.h"

enum { NO_NODE = -1, ALL_QUEUES = -1 };

enum pod_state {
    POD_ABSENT,
    POD_GATED,
    POD_PENDING,
    POD_PULLING,
    POD_BROKEN,
    POD_RUNNING,
    POD_LINGERING, /* Spark has exited, and a sidecar runs on. */
    POD_FINISHED
};

struct pod {
    enum pod_state state;
    int number; /* Spark's id for an executor, and 0 for the driver. */
    int node, created, bound;
};

struct pod_group {
    bool exists;
    bool is_parked; /* Its minMember is more than any job has, so Volcano runs none of it. */
    int reserved;   /* Its minResources. */
    enum { PHASE_NONE, PHASE_PENDING, PHASE_INQUEUE, PHASE_RUNNING } phase;
    bool is_unschedulable; /* Volcano adds that condition, and never takes it away. */
    int running;
};

enum outcome { OUTCOME_NONE, OUTCOME_FINISHED, OUTCOME_DENIED, OUTCOME_EVICTED, OUTCOME_NODE_LOST };

/* A job has a driver only at the last. A plain one is never suspended. */
enum stage {
    STAGE_NONE,
    STAGE_NEW,
    STAGE_SUSPENDED,
    STAGE_RESUMED,
    STAGE_REFUSED,
    STAGE_SUBMITTED
};

enum { DRIVER = 0, MAX_PODS = 1 + MAX_EXECUTORS };

struct sim_job {
    const struct job_spec *spec;
    int number;
    enum stage stage;
    int stage_since;
    int suspensions, denials; /* By spark-gang, of its application and of its driver. */
    struct pod pods[MAX_PODS];
    struct pod_group group;
    bool driver_is_protected;
    bool has_evicted_executors;

    int executors_made, work_done;
    int first_executor_at;    /* When one first had a node, or NEVER. */
    int first_executors;      /* How many had one then. */
    int executors_changed_at; /* When one was first asked for, or last made, bound or dropped. */
    enum outcome outcome;
    int ended;
    int recalled_at;     /* For rules.c: when it was last parked after being let in. */
    bool is_just_let_in; /* For rules.c, until it has judged that. */
    int idle_since;      /* For rules.c: since when it has waited beside room, or NEVER. */
};

struct world {
    const struct sim_case *spec;
    int now;
    int node_cpu[MAX_NODES]; /* 0 for one that is not there. */
    int nodes_added, nodes_due;
    int allocated[MAX_QUEUES]; /* In each queue's status, as of Volcano's last cycle. */
    struct sim_job jobs[MAX_JOBS];

    int changed_at; /* When a pod or a node last did. */
    int next_step;

    struct controller *controller; /* NULL in the run without spark-gang. */
    struct kueue *kueue;           /* NULL under Volcano. */

    bool is_traced;

    bool meets_known_limit, has_full_quota; /* See limits.c. */
    const char *broken_rule;                /* The first, which ends the run. */
    char complaint[400];
};

#define each_job(job, world)                                                                       \
    for (__typeof__(&(world)->jobs[0]) job = (world)->jobs;                                        \
         job < (world)->jobs + (world)->spec->job_count; job++)
#define each_pod(pod, job)                                                                         \
    for (__typeof__(&(job)->pods[0]) pod = (job)->pods; pod < (job)->pods + MAX_PODS; pod++)

/* Asks for a step at that time, if it is yet to come. A request lasts for one step. */
void world_wake_at(struct world *world, int time);

/* Records that a pod or a node has changed. The text is for the trace. */
void world_change(struct world *world, const char *format, ...) PRINTF(2, 3);
void world_trace(const struct world *world, const char *format, ...) PRINTF(2, 3);
void world_fail(struct world *world, const char *rule, const char *format, ...) PRINTF(3, 4);

void world_set_stage(struct world *world, struct sim_job *job, enum stage stage);

/* For a job that has ended already, it ends the sidecar. */
void world_end_job(struct world *world, struct sim_job *job, enum outcome outcome);

static inline bool pod_has_node(const struct pod *pod)
{
    return pod->state > POD_PENDING && pod->state < POD_FINISHED;
}

static inline int pod_cpu(const struct sim_job *job, const struct pod *pod)
{
    return pod->number ? job->spec->executor_cpu : job->spec->driver_cpu;
}

int job_count_pods(const struct sim_job *job, enum pod_state state);
int job_used(const struct sim_job *job);

/* A ResourceQuota counts every pod that has not finished, with a node or without. */
int job_charge(const struct sim_job *job);
int world_charge(const struct world *world);
bool world_has_quota_for(const struct world *world, int cpu);

/* What pods on nodes use in one queue, or in ALL_QUEUES. Foreign pods are in none. */
int world_used(const struct world *world, int queue);
int world_node_free(const struct world *world, int node);
int world_total_cpu(const struct world *world);

/* For a scheduler. The second chooses the node, and returns whether any has room. */
void nodes_bind(struct world *world, struct sim_job *job, struct pod *pod, int node);
bool nodes_place(struct world *world, struct sim_job *job, struct pod *pod);

/* The actors, each in the file of its name. */
void nodes_step(struct world *world);
void spark_step(struct world *world, int elapsed);
void volcano_step(struct world *world);
