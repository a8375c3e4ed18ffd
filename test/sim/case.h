/*
 * One experiment: a cluster and the jobs that are submitted to it. Only cpu is ever short, and it
 * comes in whole cores. Times are seconds from the start. Zero is the plainest value of a field.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { MAX_JOBS = 8, MAX_QUEUES = 2, MAX_NODES = 6, MAX_EXECUTORS = 8, NEVER = 1 << 30 };

enum { LARGEST_EXECUTOR = 3 }; /* Of those that a first node can hold. */

struct job_spec {
    int arrives, queue, priority;
    int driver_cpu, executor_cpu;
    int executors; /* Those that it starts with. */
    int work;      /* In executor-seconds. */
    bool is_endless;
    bool is_plain; /* From spark-submit, with hints for its size, and not from an operator. */

    /* With dynamic allocation it wants `later` executors once it has run for a while. */
    bool is_dynamic;
    int later, min_executors;

    int pull_time;  /* How long its driver takes to pull its image. */
    bool is_broken; /* The pull fails, for ever. */

    bool has_sidecar;   /* It keeps the driver's pod running for ever once Spark has exited. */
    bool is_refused;    /* Its executors have more memory than a LimitRange allows. */
    bool is_unreviewed; /* The webhook misses its application, as in a race or an outage. */
};

struct queue_spec {
    int capability; /* 0 for no limit. */
    int weight;
};

enum autoscaler { NO_AUTOSCALER, AUTOSCALER_STALLS, AUTOSCALER_DELIVERS };

/*
 * Each queue is a ClusterQueue, whose nominal quota is its share. In a cohort it may borrow up to
 * its capability. Outside one, a capability is its nominal quota, whatever the nodes have.
 */
struct kueue_spec {
    bool is_on; /* With the default scheduler, in place of Volcano. */
    bool is_strict, has_cohort, shares_fairly;
    int within_queue, reclaim; /* Each is an enum preemption_policy. */
    int grace;                 /* How long a bound pod takes to go once it is deleted. */
};

/* The last is LowerOrNewerEqualPriority within a queue, and Any in a cohort. */
enum preemption_policy { PREEMPT_NEVER, PREEMPT_LOWER, PREEMPT_EQUAL_TOO };

struct sim_case {
    int max_wait;
    int resource_quota; /* Of the one namespace, which also has `service_cpu`. 0 for none. */

    int nodes, node_cpu;
    int foreign_cpu; /* Taken on the first node by another scheduler's pods, which we cannot see. */
    int service_cpu; /* Taken there by pods that are in the first queue, but not Spark's. */
    int node_lost_at, node_lost_for; /* The last node fails, and comes back. */
    enum autoscaler autoscaler;
    int new_nodes, new_node_cpu; /* The most that it delivers. */

    /* Volcano's configuration. */
    bool overcommit, preempt, reclaim;
    bool spreads;      /* It prefers the emptiest node, and not the fullest. */
    bool has_deserved; /* Queues state their shares (`capacity`), and not weights (`proportion`). */

    struct kueue_spec kueue;

    int queue_count, job_count;
    struct queue_spec queues[MAX_QUEUES];
    struct job_spec jobs[MAX_JOBS];
};

/* The same seed gives the same case on any machine. It is always fair. */
struct sim_case case_generate(uint64_t seed);
struct sim_case case_generate_for_kueue(uint64_t seed);

/* Gives some cases a ResourceQuota, sidecars or refused executors. They stay fair. */
struct sim_case case_add_obstacles(struct sim_case spec, uint64_t seed);

/* Cases that once failed, and that few seeds lead to. The last has no title. */
extern const struct regression {
    const char *title;
    struct sim_case spec;
    bool starts_whole_in_order; /* That must hold too. Its jobs are listed in that order. */
} case_regressions[];

static inline bool case_job_can_end(const struct job_spec *job)
{
    return !job->is_endless && !job->is_broken && !job->is_refused;
}

/* Whether its driver and one executor fit the first nodes, its queue and the ResourceQuota. */
bool case_job_fits(const struct sim_case *spec, const struct job_spec *job);

/*
 * Whether each job that fits still does once the jobs that never end have all they want. Otherwise
 * who finishes is a matter of who came first, and two runs cannot be compared.
 */
bool case_is_fair(const struct sim_case *spec);

/* Whether its driver and one executor fit its queue's share, beside what lasts for ever there. */
bool case_job_fits_share(const struct sim_case *spec, const struct job_spec *job);

/* A queue's part of the first nodes, by its weight. */
int case_share(const struct sim_case *spec, int queue);

void case_print(const struct sim_case *spec);

static inline int least(int a, int b)
{
    return a < b ? a : b;
}

static inline int most(int a, int b)
{
    return a > b ? a : b;
}
