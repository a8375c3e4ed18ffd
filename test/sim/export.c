/*
 * A case and what comes of it, as JSON, for test/scenarios/test_volcano_model.py. Real programs
 * keep no exact time, so the case is run again and again with its times moved a little.
 */
#include "lib/base/json.h"
#include "test/sim/run.h"

#include <stdio.h>

enum { RUNS = 40, MOST_DELAY = 8 };

/* Any scatter will do, if it is the same on every machine. */
static int delay(uint32_t *state)
{
    *state = *state * 1664525 + 1013904223;
    return (int)((*state >> 16) % (MOST_DELAY + 1));
}

static struct sim_case with_delays(struct sim_case spec, uint32_t *state)
{
    spec.max_wait += delay(state) - MOST_DELAY / 2;
    for (struct job_spec *job = spec.jobs; job < spec.jobs + spec.job_count; job++) {
        job->arrives += delay(state);
        job->pull_time += delay(state);
        job->work += delay(state) * job->executors;
    }
    return spec;
}

static json_t *json_of_job(const struct job_spec *job)
{
    return json_pack("{s:i, s:i, s:i, s:i, s:i, s:i, s:o?, s:b}", "arrives", job->arrives, "queue",
                     job->queue, "priority", job->priority, "driver_cpu", job->driver_cpu,
                     "executor_cpu", job->executor_cpu, "executors", job->executors, "work",
                     job->is_endless ? NULL : json_integer(job->work), "is_plain", job->is_plain);
}

/* Whether the JSON tells all of the case. */
static bool is_simple(const struct sim_case *spec)
{
    for (const struct job_spec *job = spec->jobs; job < spec->jobs + spec->job_count; job++)
        if (job->is_dynamic || job->pull_time || job->is_broken)
            return false;
    return !spec->foreign_cpu && !spec->service_cpu && !spec->node_lost_for && !spec->autoscaler;
}

static json_t *json_of_case(const struct sim_case *spec)
{
    json_t *queues = json_array();
    for (int i = 0; i < spec->queue_count; i++)
        json_array_append_new(
            queues, json_pack("{s:i, s:i, s:i}", "capability", spec->queues[i].capability, "weight",
                              spec->queues[i].weight, "share", case_share(spec, i)));
    json_t *jobs = json_array();
    for (int i = 0; i < spec->job_count; i++)
        json_array_append_new(jobs, json_of_job(&spec->jobs[i]));
    return json_pack("{s:i, s:i, s:i, s:b, s:b, s:b, s:b, s:b, s:o, s:o}", "max_wait",
                     spec->max_wait, "nodes", spec->nodes, "node_cpu", spec->node_cpu, "overcommit",
                     spec->overcommit, "preempt", spec->preempt, "reclaim", spec->reclaim,
                     "spreads", spec->spreads, "has_deserved", spec->has_deserved, "queues", queues,
                     "jobs", jobs);
}

static json_t *time_if(bool has_happened, int time)
{
    return has_happened ? json_integer(time) : NULL;
}

static json_t *json_of_run(const struct world *world)
{
    json_t *jobs = json_array();
    each_job(job, world) {
        const struct pod *driver = &job->pods[DRIVER];
        json_t *times = json_pack(
            "{s:o*, s:o*, s:o*}", "starts", time_if(driver->node != NO_NODE, driver->bound),
            "has an executor", time_if(job->first_executor_at != NEVER, job->first_executor_at),
            "finishes", time_if(job->outcome == OUTCOME_FINISHED, job->ended));
        json_array_append_new(jobs, json_pack("{s:o, s:i, s:i, s:b, s:b}", "times", times,
                                              "running", job_count_pods(job, POD_RUNNING),
                                              "pending", job_count_pods(job, POD_PENDING),
                                              "loses_driver", job->outcome == OUTCOME_EVICTED,
                                              "loses_executors", job->has_evicted_executors));
    }
    return jobs;
}

bool export_case(const struct sim_case *spec)
{
    if (!is_simple(spec)) {
        fprintf(stderr,
                "The JSON cannot tell all of this case; see is_simple in test/sim/export.c.\n");
        return false;
    }
    ARENA(arena);
    json_t *json = arena_json(
        arena, json_pack("{s:o, s:[], s:[]}", "case", json_of_case(spec), "without", "with"));
    uint32_t state = 0;
    for (int i = 0; i < RUNS; i++) {
        struct sim_case moved = i ? with_delays(*spec, &state) : *spec;
        struct result result = run_case(&moved, false);
        json_array_append_new(json_at(json, "without"), json_of_run(&result.without_us));
        json_array_append_new(json_at(json, "with"), json_of_run(&result.with_us));
    }
    puts(json_format(arena, json));
    return true;
}
