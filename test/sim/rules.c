#include "test/sim/rules.h"

#include "test/sim/room.h"

enum {
    GRACE = 15, /* For a few of Volcano's cycles, and for finding out that it refuses a group. */
    LONGEST_TIMER = 11 * 60,
};

int rules_rest_at(const struct world *world)
{
    return world->changed_at + world->spec->max_wait + LONGEST_TIMER;
}

static bool waits_beside(const struct sim_job *other, const struct sim_job *job)
{
    return other != job && job_waits(other) && other->spec->queue == job->spec->queue;
}

static bool could_start_alone(const struct world *world, const struct sim_job *job)
{
    return job_size(job, 1) <= room_at_most(world, job) &&
           job->spec->executor_cpu <= world->spec->node_cpu;
}

/* Jobs that are submitted in the same second are in a race, which either may win. */
static bool surely_holds_up(const struct world *world, const struct sim_job *job)
{
    return job->group.is_parked && job->pods[DRIVER].created < world->now &&
           could_start_alone(world, job) && !job_is_overdue(world, job);
}

static bool may_hold_up(const struct world *world, const struct sim_job *job)
{
    return !job_is_overdue(world, job) || !job->group.is_parked;
}

/* Rule 1. */
static void check_order(struct world *world, const struct sim_job *job)
{
    each_job(other, world) {
        if (!waits_beside(other, job) || !job_is_ahead(other, job) ||
            !surely_holds_up(world, other))
            continue;
        if (other->spec->priority > job->spec->priority)
            world_fail(world, "order", "job %d is let in ahead of job %d, of higher priority",
                       job->number, other->number);
        else if (!world->spec->autoscaler && job->group.reserved < room_whole_job(world, job))
            world_fail(world, "order", "job %d passes job %d, although it does not fit whole",
                       job->number, other->number);
    }
}

/* Rules 2 to 4. Where nodes may be added, a job reserves only what the present ones have. */
static void check_size_at_start(struct world *world, const struct sim_job *job)
{
    int reserved = job->group.reserved;
    int whole = room_whole_job(world, job);
    if (reserved > room_possibly_due(world, job))
        world_fail(world, "room", "job %d is let in with %d cpu, but at most %d are free",
                   job->number, reserved, room_possibly_due(world, job));
    if (reserved >= whole || !could_start_alone(world, job))
        return;
    if (room_surely_free(world, job) >= whole)
        world_fail(world, "whole", "job %d is let in with %d cpu, but all its %d are free",
                   job->number, reserved, whole);
    else if (!world->spec->autoscaler && !job_is_overdue(world, job))
        world_fail(world, "whole", "job %d is let in with %d of its %d cpu before --max-wait",
                   job->number, reserved, whole);
}

/* Rules 5 and 6: when, and how far, a started job's reservation may fall. */
static void check_change_after_start(struct world *world, const struct sim_job *job, int before)
{
    int reserved = job->group.reserved;
    bool anyone_waits = false;
    bool may_be_outranked = false;
    each_job(other, world) {
        bool waits = other != job && job_count_pods(other, POD_PENDING);
        anyone_waits |= waits;
        may_be_outranked |= waits && (other->spec->queue != job->spec->queue ||
                                      other->spec->priority > job->spec->priority);
    }
    enum pod_state state = job->pods[DRIVER].state;
    if (job->group.is_parked || !job->group.exists)
        world_fail(world, "keep", "job %d has started, and is stopped", job->number);
    if (reserved > before)
        world_fail(world, "keep", "job %d's reservation grows from %d to %d cpu while it runs",
                   job->number, before, reserved);
    if (!anyone_waits)
        world_fail(world, "rest", "job %d's group is written while nobody waits", job->number);
    if (reserved < least(before, least(job_used(job), job_minimum(job))))
        world_fail(world, "keep", "job %d is left %d cpu, below its minimum", job->number,
                   reserved);
    if (reserved < before && state == POD_PULLING && !may_be_outranked)
        world_fail(world, "slow", "job %d loses room while it pulls its image", job->number);
}

void rules_check_write(struct world *world, struct sim_job *job, const struct pod_group *before)
{
    bool was_let_in = before->exists && !before->is_parked;
    if (world->now >= rules_rest_at(world))
        world_fail(world, "rest", "job %d's group is written at rest", job->number);
    if (was_let_in && job->group.is_parked)
        job->recalled_at = world->now;
    if (job_has_started(job))
        check_change_after_start(world, job, before->reserved);
    else if (job_waits(job))
        job->is_just_let_in = !job->group.is_parked && (job->is_just_let_in || !was_let_in);
}

void rules_check_starts(struct world *world)
{
    each_job(job, world) {
        if (!job->is_just_let_in)
            continue;
        job->is_just_let_in = false;
        check_order(world, job);
        /* With no nodes to go by, the planner leaves it to the scheduler, which can start nothing.
         */
        if (world_total_cpu(world))
            check_size_at_start(world, job);
    }
}

/*
 * Volcano may refuse a job whose room is still in use by those that it outranks. It must then be
 * let in with less, but not while another driver lacks an executor (rule 7). Foreign pods look like
 * any other cause of a refusal, so beside them it may first wait for --max-wait.
 */
static bool may_stay_refused(const struct world *world, const struct sim_job *job)
{
    bool may = world->spec->foreign_cpu && !job_is_overdue(world, job);
    each_job(other, world)
        may |= other != job && !other->outcome && other->group.phase >= PHASE_INQUEUE &&
               !other->group.is_parked && job_used(other) <= other->spec->driver_cpu;
    return may && !job->group.is_parked;
}

/* Whether rules 3 to 6 say that a job which Volcano has not been able to start should be let in. */
static bool is_due(const struct world *world, const struct sim_job *job)
{
    bool is_first = true;
    each_job(other, world) {
        if (!waits_beside(other, job) || job_is_ahead(job, other) || !may_hold_up(world, other))
            continue;
        if (other->spec->priority > job->spec->priority)
            return false;
        is_first = false;
    }
    int needed =
        is_first && job_is_overdue(world, job) ? job_size(job, 1) : room_whole_job(world, job);
    if (room_surely_free(world, job) >= needed)
        return room_on_nodes(world, job);
    return could_start_alone(world, job) && room_surely_due(world, job) >= needed &&
           !may_stay_refused(world, job);
}

static void check_idle_room(struct world *world, struct sim_job *job)
{
    bool is_held_back =
        job_waits(job) && (job->group.is_parked || job->group.phase < PHASE_INQUEUE);
    if (is_held_back)
        world_wake_at(world, job_overdue_at(world, job));
    if (!is_held_back || !is_due(world, job)) {
        job->idle_since = NEVER;
        return;
    }
    job->idle_since = least(job->idle_since, world->now);
    world_wake_at(world, job->idle_since + GRACE);
    if (world->now >= job->idle_since + GRACE)
        world_fail(world,
                   room_surely_free(world, job) < room_surely_due(world, job) ? "yield" : "idle",
                   "job %d has waited for %d s beside %d cpu that it could have", job->number,
                   GRACE, room_surely_due(world, job));
}

void rules_check_step(struct world *world)
{
    each_job(job, world) {
        if (room_promised_until(world, job) < NEVER)
            world_wake_at(world, room_promised_until(world, job));
        check_idle_room(world, job);
        if (job->outcome == OUTCOME_EVICTED)
            world_fail(world, "keep", "job %d's driver is evicted", job->number);
        if (job->outcome && job->group.reserved > job_used(job))
            world_fail(world, "ended", "job %d has ended, and still reserves %d cpu", job->number,
                       job->group.reserved);
    }
    world_wake_at(world, rules_rest_at(world));
}

/* A driver that was on the lost node is excused: it is luck which ones were. */
void rules_check_end(struct world *with_us, const struct world *without_us)
{
    each_job(job, with_us) {
        const struct job_spec *spec = job->spec;
        bool finishes_without_us = without_us->jobs[job->number].outcome == OUTCOME_FINISHED;
        /* Rule 7 promises more than that: where drivers would deadlock without us, they do not. */
        bool could_finish = case_job_can_end(spec) && case_job_fits(with_us->spec, spec);
        if (job->outcome == OUTCOME_FINISHED || job->outcome == OUTCOME_NODE_LOST ||
            !(finishes_without_us || could_finish))
            continue;
        if (limits_explain_full_quota(with_us))
            with_us->has_full_quota = true;
        else if (limits_explain_deadlock(with_us))
            with_us->meets_known_limit = true;
        else if (finishes_without_us)
            world_fail(with_us, "finish", "job %d finishes only without spark-gang", job->number);
        else
            world_fail(with_us, "deadlock", "job %d fits the cluster, and never finishes",
                       job->number);
    }
}

void rules_check_whole_in_order(struct world *world)
{
    each_job(job, world) {
        if (job->first_executors != job->spec->executors)
            world_fail(world, "whole", "job %d starts with %d executors", job->number,
                       job->first_executors);
        if (job->number && job->pods[DRIVER].bound < job[-1].pods[DRIVER].bound)
            world_fail(world, "order", "job %d starts before the one ahead of it", job->number);
    }
}
