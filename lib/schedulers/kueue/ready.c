/*
 * When a job's Workload has PodsReady. Until then Kueue may hold up every other Workload, and after
 * its timeout it evicts this one.
 */
#include "lib/schedulers/kueue/run.h"

#include "lib/plan/submitted.h"

/* A server, or dynamic allocation from zero, asks for executors only once it has work. */
static bool starts_with_executors(const struct run *run)
{
    struct job job = *run->job;
    const struct run quiet = {&job, .driver = run->driver};
    job.decision.notices = (struct list){0};
    if (run->driver->launcher && run->driver->launcher->server_role)
        return false;
    run_introduce_whole(&quiet, run->driver);
    submitted_find(&job, NULL);
    const struct spark_app *description = job_description(&job);
    return !description || !description->dynamic || description->initial_executors;
}

/* One running executor shows that the job will get on, which is what Kueue waits to know. */
bool run_is_ready(struct run *run, bool time_is_up)
{
    if (run->driver && !run->driver->started)
        return false;
    bool has_asked = false;
    list_each(const struct gated_pod, executor, run->executors) {
        if (executor->started)
            return true;
        has_asked |= pods_is_live(executor);
    }
    if (!run_places(run, run->own.workload))
        return true;
    return run->driver && !has_asked &&
           (time_is_up || !starts_with_executors(run) ||
            job_has_lasted(run->job, run->driver->started_at, LAUNCHING_TIME));
}
