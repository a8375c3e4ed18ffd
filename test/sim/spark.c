/* Spark, its operator and the kubelet: a job's pods from its submission to its end. */
#include "test/sim/controller.h"

enum {
    START_TIME = 2, /* From a driver's binding until it asks for executors. */
    RAMP_TIME = 20, /* From a dynamic job's first executor until it wants another number. */
};

static void submit(struct world *world, struct sim_job *job)
{
    job->pods[DRIVER] = (struct pod){POD_PENDING, .node = NO_NODE, .created = world->now};
    world_change(world, "job %d is submitted", job->number);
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

/* Spark replaces executors that it has lost. Of too many, it drops the pending ones first. */
static void keep_executors(struct world *world, struct sim_job *job)
{
    int wanted = executors_wanted(world, job);
    int present = MAX_EXECUTORS - job_count_pods(job, POD_ABSENT);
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
            submit(world, job);
        if (driver->state == POD_PULLING)
            pull_image(world, job);
        if (driver->state == POD_RUNNING && !job->spec->is_endless)
            work(world, job, elapsed);
        if (driver->state == POD_RUNNING)
            keep_executors(world, job);
    }
}
