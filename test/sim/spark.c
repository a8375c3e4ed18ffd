/* Spark, its operator and the kubelet: a job's pods from its submission to its end. */
#include "test/sim/controller.h"

enum {
    START_TIME = 2,  /* From a driver's binding until it asks for executors. */
    RAMP_TIME = 20,  /* From a dynamic job's first executor until it wants another number. */
    SUBMIT_TIME = 3, /* That an operator takes to create a driver. It matters only under a quota. */
    RETRY_TIME = 20, /* From a driver's refusal until its operator or its user tries again. */
};

static void arrive(struct world *world, struct sim_job *job)
{
    world_set_stage(world, job, STAGE_NEW);
    if (world->controller && !job->spec->is_plain)
        controller_admit_application(world, job);
}

/* A refused driver is tried again for ever, but that alone does not keep the run alive. */
static bool is_driver_due(struct world *world, const struct sim_job *job)
{
    if (job->stage != STAGE_NEW && job->stage != STAGE_RESUMED && job->stage != STAGE_REFUSED)
        return false;
    int delay = world->spec->resource_quota && !job->spec->is_plain ? SUBMIT_TIME : 0;
    int due = job->stage_since + (job->stage == STAGE_REFUSED ? RETRY_TIME : delay);
    if (world->changed_at >= job->stage_since)
        world_wake_at(world, due);
    return world->now >= due;
}

static void submit(struct world *world, struct sim_job *job)
{
    bool is_refused = (world->controller && controller_refuses_driver(world, job)) ||
                      !world_has_quota_for(world, job->spec->driver_cpu);
    world_set_stage(world, job, is_refused ? STAGE_REFUSED : STAGE_SUBMITTED);
    if (is_refused) {
        if (world->controller)
            controller_show_application(world, job);
        return;
    }
    job->pods[DRIVER] = (struct pod){POD_PENDING, .node = NO_NODE, .created = world->now};
    if (world->kueue)
        return;
    /* Without us, Volcano makes a group that reserves the driver alone. */
    if (!world->controller)
        job->group = (struct pod_group){true, .reserved = job->spec->driver_cpu};
    else if (!controller_admit(world, job))
        world_end_job(world, job, OUTCOME_DENIED);
}

static void pull_image(struct world *world, struct sim_job *job)
{
    struct pod *driver = &job->pods[DRIVER];
    int pulled_at = driver->bound + START_TIME + job->spec->pull_time;
    world_wake_at(world, pulled_at);
    if (world->now < pulled_at)
        return;
    driver->state = job->spec->is_broken ? POD_BROKEN : POD_RUNNING;
    job->executors_changed_at = world->now;
    world_change(world, "job %d's driver %s", job->number,
                 job->spec->is_broken ? "cannot pull its image" : "runs");
}

static int executors_wanted(struct world *world, const struct sim_job *job)
{
    if (!job->spec->is_dynamic || job->first_executor_at == NEVER)
        return job->spec->executors;
    world_wake_at(world, job->first_executor_at + RAMP_TIME);
    return world->now < job->first_executor_at + RAMP_TIME ? job->spec->executors
                                                           : job->spec->later;
}

/* Spark asks again in silence for those that the API server refuses. */
static int executors_allowed(const struct world *world, const struct sim_job *job, int present,
                             int wanted)
{
    while (wanted > present &&
           (job->spec->is_refused ||
            !world_has_quota_for(world, (wanted - present) * job->spec->executor_cpu)))
        wanted--;
    return wanted;
}

/* Spark replaces executors that it has lost. Of too many, it drops the pending ones first. */
static void keep_executors(struct world *world, struct sim_job *job)
{
    int present = MAX_EXECUTORS - job_count_pods(job, POD_ABSENT);
    int wanted = executors_allowed(world, job, present, executors_wanted(world, job));
    if (present == wanted)
        return;
    job->executors_changed_at = world->now;
    world_change(world, "job %d goes from %d to %d executor pods", job->number, present, wanted);
    each_pod(pod, job)
        if (pod->state == POD_ABSENT && present < wanted) {
            *pod = (struct pod){POD_PENDING, ++job->executors_made, NO_NODE, world->now};
            present++;
        }
    for (enum pod_state state = POD_GATED; state <= POD_RUNNING; state++)
        each_pod(pod, job)
            if (pod->number && pod->state == state && present > wanted) {
                pod->state = POD_ABSENT;
                present--;
            }
}

/* A step follows every change, so the executors have been the same for all of `elapsed`. */
static void work(struct world *world, struct sim_job *job, int elapsed)
{
    int executors = job_count_pods(job, POD_RUNNING) - 1;
    job->work_done += executors * elapsed;
    int left = job->spec->work - job->work_done;
    if (left <= 0)
        world_end_job(world, job, OUTCOME_FINISHED);
    else if (executors)
        world_wake_at(world, world->now + (left + executors - 1) / executors);
}

void spark_step(struct world *world, int elapsed)
{
    each_job(job, world) {
        const struct pod *driver = &job->pods[DRIVER];
        world_wake_at(world, job->spec->arrives);
        if (world->now == job->spec->arrives)
            arrive(world, job);
        if (is_driver_due(world, job))
            submit(world, job);
        if (driver->state == POD_PULLING)
            pull_image(world, job);
        if (driver->state == POD_RUNNING && !job->spec->is_endless)
            work(world, job, elapsed);
        if (driver->state == POD_RUNNING)
            keep_executors(world, job);
    }
}
