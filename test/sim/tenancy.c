/* What must hold of a ResourceQuota, a LimitRange and sidecars, whatever the scheduler. */
#include "test/sim/controller.h"
#include "test/sim/room.h"
#include "test/sim/rules.h"

enum {
    LONGEST_LAUNCH = 90, /* From a driver's start until it has asked for its initial executors. */
    MOST_SUSPENSIONS = MAX_JOBS,
};

static bool has_executor_pods(const struct sim_job *job)
{
    return job_charge(job) > job->spec->driver_cpu;
}

static bool can_use_executor(const struct world *world, const struct sim_job *job)
{
    int quota = world->spec->resource_quota;
    return !job->outcome && !job->spec->is_refused && job->pods[DRIVER].state != POD_BROKEN &&
           (!quota || job_size(job, 1) <= quota);
}

/* The most that a job may have been promised of the ResourceQuota, or uses. */
static int most_charged(struct world *world, const struct sim_job *job)
{
    const struct pod *driver = &job->pods[DRIVER];
    bool is_promised =
        job->stage == STAGE_NEW || job->stage == STAGE_RESUMED || job->stage == STAGE_SUBMITTED;
    if (driver->state >= POD_BROKEN) {
        int launched_at = driver->bound + job->spec->pull_time + LONGEST_LAUNCH;
        world_wake_at(world, launched_at);
        is_promised =
            can_use_executor(world, job) && (!job->spec->is_dynamic || world->now < launched_at);
    }
    return most(job_charge(job), is_promised ? job_size(job, job->spec->executors) : 0);
}

static bool may_be_ahead(const struct sim_job *a, const struct sim_job *b)
{
    if (a->spec->priority != b->spec->priority)
        return a->spec->priority > b->spec->priority;
    return a->spec->arrives <= b->spec->arrives;
}

/* Rules 3 and 4, with the ResourceQuota as the queue. */
static void check_suspended(struct world *world, const struct sim_job *job)
{
    int free = world->spec->resource_quota - world->spec->service_cpu;
    each_job(other, world) {
        if (other != job && other->stage == STAGE_SUSPENDED && may_be_ahead(other, job))
            return;
        free -= most_charged(world, other);
    }
    int overdue_at = job->spec->arrives + world->spec->max_wait;
    world_wake_at(world, overdue_at);
    if (free >= job_size(job, world->now < overdue_at ? job->spec->executors : 1))
        world_fail(world, "suspended", "job %d is suspended beside %d cpu that it could have",
                   job->number, free);
}

void tenancy_check_step(struct world *world)
{
    each_job(job, world)
        if (job->stage == STAGE_SUSPENDED)
            check_suspended(world, job);
}

void tenancy_check_write(struct world *world, const struct sim_job *job)
{
    if (!world->spec->resource_quota)
        world_fail(world, "suspended", "job %d is suspended with no ResourceQuota", job->number);
    if (job_has_started(job))
        world_fail(world, "keep", "job %d has started, and is suspended", job->number);
    if (world->now >= rules_rest_at(world))
        world_fail(world, "rest", "job %d's application is written at rest", job->number);
    if (job->suspensions > MOST_SUSPENSIONS)
        world_fail(world, "rest", "job %d is suspended again and again", job->number);
}

/* The driver must complete a deadlock. For all that anyone can tell, a job with an executor ends.
 */
void tenancy_check_denial(struct world *world, const struct sim_job *job)
{
    int charge = job->spec->driver_cpu;
    bool all_take_turns = true;
    each_job(other, world)
        all_take_turns &=
            !other->spec->is_plain && !other->spec->is_unreviewed && !other->spec->is_dynamic;
    if (all_take_turns)
        world_fail(world, "denied", "job %d is denied, and could have been suspended", job->number);
    bool ends[MAX_JOBS] = {0};
    for (int round = 0; round < MAX_JOBS; round++)
        each_job(other, world) {
            if (ends[other->number] || !job_charge(other) || !can_use_executor(world, other))
                continue;
            ends[other->number] = has_executor_pods(other) ||
                                  world_has_quota_for(world, charge + other->spec->executor_cpu);
            charge -= ends[other->number] ? job_charge(other) : 0;
        }
    if (world_has_quota_for(world, charge + job->spec->executor_cpu))
        world_fail(world, "denied",
                   "job %d is denied, although it could get an executor in the end", job->number);
}

static void expect(struct world *world, const struct sim_job *job, const struct job_status *said,
                   enum status_state state, const char *code)
{
    if (said->state != state || !text_is(said->diagnosis.code, code))
        world_fail(world, "told", "`jobs` should say %s, %s of job %d, and says %s, %s: %s",
                   status_state_name(state), code, job->number, status_state_name(said->state),
                   text_or(said->diagnosis.code, "none"), text_or(said->diagnosis.reason, ""));
}

bool tenancy_check_told(struct world *world, const struct sim_job *job,
                        const struct job_status *said)
{
    bool lacks_executor = job->pods[DRIVER].state == POD_RUNNING && !has_executor_pods(job) &&
                          job->first_executor_at == NEVER;
    if (job->outcome)
        expect(world, job, said, STATUS_ENDED, "sidecar");
    else if (job->stage == STAGE_SUSPENDED)
        expect(world, job, said, STATUS_WAITING, "quota");
    else if (lacks_executor && !can_use_executor(world, job))
        expect(world, job, said, STATUS_STUCK, "executors-refused");
    else if (lacks_executor && (!job->spec->is_dynamic || job->spec->min_executors))
        expect(world, job, said, said->state == STATUS_STUCK ? STATUS_STUCK : STATUS_WAITING,
               "quota");
    return job->outcome || job->stage == STAGE_SUSPENDED;
}
