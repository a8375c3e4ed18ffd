/*
 * The observer's own arithmetic, from the true pods and nodes. It shares no code with the planner.
 *
 * How long a promise to a starting job lasts is the planner's choice, within bounds. So there is a
 * least and a most that a job may be said to hold, and each check takes the one that gives the
 * planner the benefit of the doubt.
 */
#pragma once

#include "test/sim/world.h"

/* Its driver has no node yet. */
static inline bool job_waits(const struct sim_job *job)
{
    return job->pods[DRIVER].state == POD_PENDING;
}

static inline bool job_has_started(const struct sim_job *job)
{
    return pod_has_node(&job->pods[DRIVER]) && !job->outcome;
}

/* In a scheduler's line a job is as old as its driver. */
static inline int job_overdue_at(const struct world *world, const struct sim_job *job)
{
    return job->pods[DRIVER].created + world->spec->max_wait;
}

static inline bool job_is_overdue(const struct world *world, const struct sim_job *job)
{
    return world->now >= job_overdue_at(world, job);
}

/* In a queue's line: by priority, then age. Of two from one second, neither is ahead. */
static inline bool job_is_ahead(const struct sim_job *a, const struct sim_job *b)
{
    if (a->spec->priority != b->spec->priority)
        return a->spec->priority > b->spec->priority;
    return a->pods[DRIVER].created < b->pods[DRIVER].created;
}

/* The driver and that many executors. */
static inline int job_size(const struct sim_job *job, int executors)
{
    return job->spec->driver_cpu + executors * job->spec->executor_cpu;
}

static inline int job_minimum(const struct sim_job *job)
{
    return job_size(job, most(job->spec->min_executors, 1));
}

/* The job's queue with no Spark job in it, as far as the planner can see. */
int room_at_most(const struct world *world, const struct sim_job *job);

/* The driver and as many initial executors as that could take, with new nodes if any may come. */
int room_whole_job(const struct world *world, const struct sim_job *job);

/* Until when a job that has been let in may still be promised all of itself. */
int room_promised_until(const struct world *world, const struct sim_job *job);

/* What is free for `job` by any count. */
int room_surely_free(const struct world *world, const struct sim_job *job);

/* That, and what rule 5 takes for it from the jobs that it outranks. */
int room_surely_due(const struct world *world, const struct sim_job *job);

/* The most that could be called free for it. New nodes are no limit where they may be added. */
int room_possibly_due(const struct world *world, const struct sim_job *job);

/* Whether the nodes have a gap for its driver, and then one for an executor. */
bool room_on_nodes(const struct world *world, const struct sim_job *job);
