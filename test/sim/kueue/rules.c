/* What must hold under Kueue, as someone who watches pods and Workloads could check it. */
#include "test/sim/rules.h"

#include "lib/registry/records.h"
#include "test/sim/controller.h"
#include "test/sim/kueue/objects.h"
#include "test/sim/kueue/quota.h"
#include "test/sim/room.h"

enum {
    GRACE = 15,            /* For Kueue's cycles, a preemption, and the pods that it deletes. */
    MOST_PREEMPTIONS = 24, /* With no job arriving or ending. No cohort has more cpu than that. */
    LONGEST_LAUNCH = 90,   /* That a place may stay empty, beyond --max-wait. */
};

static bool is_let_go(const struct pod *pod)
{
    return pod->state > POD_GATED && pod->state < POD_FINISHED;
}

static int executors_let_go(const struct sim_job *job)
{
    int count = 0;
    each_pod(pod, job)
        count += pod->number && is_let_go(pod);
    return count;
}

static struct sim_workload *workload_of(const struct world *world, const struct stored_pod *pod)
{
    return server_find_workload(
        world, json_text(pod->object, "metadata", "annotations", "kueue.x-k8s.io/workload"));
}

void kueue_check_write(struct world *world, const struct sim_job *job)
{
    if (world->now >= rules_rest_at(world))
        world_fail(world, "rest", "job %d's objects are written at rest", job->number);
}

/* A pod that is being deleted counts until it is gone. */
void kueue_check_counted(struct world *world, const struct sim_job *job)
{
    each_stored_pod(pod, world) {
        if (pod->job != job || !is_let_go(&pod->shown))
            continue;
        const struct sim_workload *workload = workload_of(world, pod);
        int cpu = 0;
        each_stored_pod(other, world)
            if (other->job == job && is_let_go(&other->shown) &&
                workload_of(world, other) == workload)
                cpu += pod_cpu(job, &other->shown);
        if (!workload || cpu > cpu_counted(workload))
            world_fail(world, "counted", "pod %s is let go, and Kueue does not count it",
                       object_name_of(pod->object));
    }
}

/* Whether only a higher priority would let Kueue take from `victim` for `job`. */
static bool needs_priority(const struct world *world, const struct sim_job *job,
                           const struct sim_job *victim)
{
    const struct kueue_spec *kueue = &world->spec->kueue;
    if (job->spec->queue != victim->spec->queue)
        return kueue->reclaim == PREEMPT_LOWER;
    return kueue->within_queue == PREEMPT_LOWER || job->spec->priority < victim->spec->priority;
}

static int initial_executors(const struct world *world, const struct sim_job *job)
{
    int room = quota_most(world->spec, job->spec->queue) - job->spec->driver_cpu;
    return least(job->spec->executors, room / job->spec->executor_cpu);
}

void kueue_check_deletion(struct world *world, const struct stored_pod *pod)
{
    const struct sim_job *job = pod->job;
    const struct sim_workload *workload = workload_of(world, pod);
    struct preemption *preemption = workload ? workload->preemption : NULL;
    int executors = executors_let_go(job);
    if (job->outcome)
        return;
    if (!preemption) {
        world_fail(world, "keep", "pod %s is deleted, and was not preempted",
                   object_name_of(pod->object));
        return;
    }
    const struct sim_job *by = preemption->by;
    if (by == job)
        world_fail(world, "equal", "job %d loses a pod to itself", job->number);
    if (by->spec->priority <= job->spec->priority && needs_priority(world, by, job) &&
        executors <= initial_executors(world, job))
        world_fail(world, "equal",
                   "job %d takes one of the first pods of job %d, which it does not outrank",
                   by->number, job->number);
    if (!pod->shown.number) {
        if (job_size(job, executors) > job_minimum(job))
            world_fail(world, "driver", "job %d loses its driver while it has %d executors",
                       job->number, executors);
        return;
    }
    preemption->cost += job->spec->executor_cpu;
    if (preemption->cost >= preemption->needed + preemption->rounding)
        world_fail(world, "cost", "job %d needs %d cpu, which costs executors of %d", by->number,
                   preemption->needed, preemption->cost);
}

void kueue_check_preemption(struct world *world)
{
    struct kueue *kueue = world->kueue;
    int latest = 0;
    each_job(job, world)
        latest = most(latest, most(job->pods[DRIVER].created, job->ended));
    kueue->preemptions = latest == kueue->preempted_from ? kueue->preemptions + 1 : 1;
    kueue->preempted_from = latest;
    if (kueue->preemptions > MOST_PREEMPTIONS)
        world_fail(world, "evictions", "%d Workloads are preempted, and no job arrives or ends",
                   kueue->preemptions);
}

/* Its driver is gated, or runs with all its executors gated. */
static bool lacks_quota(const struct sim_job *job)
{
    return job_count_pods(job, POD_GATED) && !executors_let_go(job);
}

static int cpu_lacking(const struct sim_job *job)
{
    return job->pods[DRIVER].state == POD_GATED ? job_size(job, 1) : job->spec->executor_cpu;
}

static int cpu_counted_for(const struct world *world, const struct sim_job *job)
{
    int cpu = 0;
    each_workload(workload, world)
        cpu += workload->job == job ? cpu_counted(workload) : 0;
    return cpu;
}

/* What Kueue counts for a job, without the places that it has left empty for too long. */
static int cpu_rightly_held(struct world *world, const struct sim_job *job)
{
    int held = cpu_counted_for(world, job);
    int until = job->executors_changed_at + world->spec->max_wait + LONGEST_LAUNCH;
    if (job->outcome)
        return world->now > job->ended + world->spec->kueue.grace ? job_used(job) : held;
    if (job->spec->is_refused && job->pods[DRIVER].state == POD_RUNNING)
        return job_used(job);
    int needed = most(job_minimum(job), job_size(job, executors_let_go(job)));
    if (job->pods[DRIVER].state != POD_RUNNING || held <= needed)
        return held;
    world_wake_at(world, until);
    return world->now < until ? held : needed;
}

/* Under StrictFIFO another job's Workload may be first, in its queue or in one that it borrows
 * from. */
static bool may_be_held_up(const struct world *world, const struct sim_job *job,
                           const int used[MAX_QUEUES])
{
    const struct sim_case *spec = world->spec;
    int queue = job->spec->queue;
    const struct sim_workload *head = admission_head(world, queue);
    bool borrows = used[queue] + job_size(job, job->spec->executors) > quota_nominal(spec, queue);
    return spec->kueue.is_strict &&
           ((head && head->job != job) ||
            (borrows && spec->kueue.has_cohort && admission_head(world, 1 - queue)));
}

/* Kueue keeps free quota for a preemptor while its victims' pods go, which must not take long. */
static bool is_kept_for_preemptor(struct world *world, const struct sim_job *job)
{
    each_workload(victim, world) {
        if (!victim->preemption || !cpu_counted(victim) ||
            (queue_of(victim) != job->spec->queue && !world->spec->kueue.has_cohort))
            continue;
        int over_at = victim->preemption->at + GRACE + world->spec->kueue.grace;
        world_wake_at(world, over_at);
        if (world->now >= over_at)
            world_fail(world, "evictions", "%s stays evicted, and keeps its quota",
                       object_name_of(victim->object));
        return true;
    }
    return false;
}

void kueue_check_step(struct world *world)
{
    int used[MAX_QUEUES] = {world->spec->service_cpu};
    each_job(job, world)
        used[job->spec->queue] += cpu_rightly_held(world, job);
    each_job(job, world) {
        int free = quota_free(world->spec, used, job->spec->queue);
        kueue_check_counted(world, job);
        if (lacks_quota(job))
            world_wake_at(world, job_overdue_at(world, job));
        if (is_kept_for_preemptor(world, job) || !lacks_quota(job) || !job_is_overdue(world, job) ||
            free < cpu_lacking(job) || may_be_held_up(world, job, used)) {
            job->idle_since = NEVER;
            continue;
        }
        job->idle_since = least(job->idle_since, world->now);
        world_wake_at(world, job->idle_since + GRACE);
        if (world->now >= job->idle_since + GRACE)
            world_fail(world, "idle", "job %d has waited for %d s beside %d cpu of quota",
                       job->number, GRACE, free);
    }
    world_wake_at(world, rules_rest_at(world));
}

static bool is_too_large(const struct world *world, const struct sim_job *job)
{
    return job_size(job, 1) > quota_most(world->spec, job->spec->queue);
}

static void check_told_of(struct world *world, const struct sim_job *job,
                          const struct job_status *said)
{
    const char *state = status_state_name(said->state);
    const char *code = text_or(said->diagnosis.code, "none");
    const char *reason = text_or(said->diagnosis.reason, "");
    int reserves = (int)(resources_get(said->reserves, "cpu") / QUANTITY_ONE);
    int counted = cpu_counted_for(world, job);
    bool is_gated = job->pods[DRIVER].state == POD_GATED;
    bool is_said_to_wait = said->state == STATUS_WAITING || said->state == STATUS_STUCK;
    bool is_at_rest = world->now == rules_rest_at(world);
    bool is_hopeless = is_too_large(world, job);
    /* Kueue says nothing of a Workload until it is first in line. */
    const struct sim_workload *head = admission_head(world, job->spec->queue);
    bool is_known =
        is_gated && is_at_rest && (!world->spec->kueue.is_strict || (head && head->job == job));
    if (is_gated && (!is_said_to_wait || (said->state == STATUS_STUCK && !is_hopeless) ||
                     (is_hopeless && is_known && said->state != STATUS_STUCK)))
        world_fail(world, "told", "job %d is gated, and `jobs` says %s, %s: %s", job->number, state,
                   code, reason);
    if (said->holds_room != (counted > 0) || (counted && reserves != counted))
        world_fail(world, "told", "Kueue counts %d cpu for job %d, and `jobs` says %d", counted,
                   job->number, reserves);
    if (counted ? said->place : !said->place && !is_hopeless)
        world_fail(world, "told", "job %d has %d cpu of quota, and `jobs` gives it place %d",
                   job->number, counted, said->place);
    if (job_count_pods(job, POD_RUNNING) > 1 && is_said_to_wait)
        world_fail(world, "told", "job %d has executors, and `jobs` says %s", job->number, state);
}

void kueue_check_told(struct world *world)
{
    ARENA(arena);
    const struct job_status *said[MAX_JOBS] = {0};
    struct list executors = {0};
    each_stored_pod(pod, world)
        if (pod->slot && pod->shown.number)
            list_append(arena, &executors, records_read_pod(arena, pod->object));
    controller_describe(world, arena, executors, said);
    each_job(a, world) {
        if (!said[a->number] || tenancy_check_told(world, a, said[a->number]))
            continue;
        check_told_of(world, a, said[a->number]);
        each_job(b, world)
            if (job_charge(b) && said[b->number]->place && a->spec->queue == b->spec->queue &&
                job_is_ahead(a, b) && said[a->number]->place >= said[b->number]->place)
                world_fail(world, "told", "job %d is ahead of job %d, and `jobs` says otherwise",
                           a->number, b->number);
    }
}

/* Alone, Kueue lets executors run beyond any quota. A job that can only finish so is excused. */
static bool exceeds_quota(const struct world *world, const struct sim_job *job)
{
    int lasting[MAX_QUEUES] = {world->spec->service_cpu};
    each_job(other, world)
        if (other != job && (!case_job_can_end(other->spec) || other->outcome ||
                             !case_job_fits(world->spec, other->spec)))
            lasting[other->spec->queue] += cpu_counted_for(world, other);
    return job_size(job, 1) > quota_free(world->spec, lasting, job->spec->queue);
}

/*
 * So is one that StrictFIFO keeps behind such a job, unless that job's own ClusterQueue shows that
 * it can never start.
 */
static bool is_behind_excess(const struct world *world, const struct sim_job *job)
{
    const struct sim_case *spec = world->spec;
    for (int queue = 0; queue < spec->queue_count && spec->kueue.is_strict; queue++) {
        const struct sim_workload *head = admission_head(world, queue);
        int limit =
            spec->kueue.has_cohort ? spec->queues[queue].capability : quota_nominal(spec, queue);
        if (head && (queue == job->spec->queue || spec->kueue.has_cohort) &&
            exceeds_quota(world, head->job) && !(limit && job_size(head->job, 1) > limit))
            return true;
    }
    return false;
}

/* And one for which the gated drivers of such jobs leave too little of the ResourceQuota. */
static bool lacks_room_beside_excess(const struct world *world, const struct sim_job *job)
{
    int excess = 0;
    each_job(other, world)
        excess += !other->outcome && exceeds_quota(world, other) ? job_charge(other) : 0;
    int lacking = job_size(job, 1) - job_charge(job);
    return !world_has_quota_for(world, lacking) && world_has_quota_for(world, lacking - excess);
}

/* Kueue knows nothing of nodes, so where a driver that stays for ever lands is a matter of luck. */
static bool lasting_driver_fills_node(const struct world *world)
{
    each_job(job, world)
        each_job(other, world) {
            bool stays = other->spec->is_refused || other->spec->has_sidecar;
            if (stays && job_used(other) && job_has_started(job) &&
                job_count_pods(job, POD_PENDING) &&
                job->spec->executor_cpu <=
                    world_node_free(world, other->pods[DRIVER].node) + job_used(other))
                return true;
        }
    return false;
}

/* Drivers may fill the nodes, so no more is promised than that none is stuck at the ResourceQuota.
 */
static bool is_stuck_at_resource_quota(const struct world *world, const struct sim_job *job)
{
    each_job(other, world)
        if (job_count_pods(other, POD_PENDING) && case_job_can_end(other->spec) &&
            case_job_fits(world->spec, other->spec))
            return false;
    return !job_count_pods(job, POD_GATED) && case_job_can_end(job->spec) &&
           case_job_fits(world->spec, job->spec);
}

void kueue_check_end(struct world *with_us, const struct world *without_us)
{
    each_job(job, with_us) {
        if (job->outcome && cpu_counted_for(with_us, job) > job_used(job))
            world_fail(with_us, "ended", "job %d has ended, and still has quota", job->number);
        if (job->outcome == OUTCOME_DENIED)
            world_fail(with_us, "finish", "job %d is denied", job->number);
        bool finishes_without_us = without_us->jobs[job->number].outcome == OUTCOME_FINISHED;
        if (job->outcome || !(finishes_without_us || is_stuck_at_resource_quota(with_us, job)))
            continue;
        if (exceeds_quota(with_us, job) || is_behind_excess(with_us, job) ||
            lacks_room_beside_excess(with_us, job) || lasting_driver_fills_node(with_us))
            with_us->meets_known_limit = true;
        else if (limits_explain_full_quota(with_us))
            with_us->has_full_quota = true;
        else if (finishes_without_us)
            world_fail(with_us, "finish", "job %d finishes only without spark-gang", job->number);
        else
            world_fail(with_us, "deadlock", "job %d fits the ResourceQuota, and never finishes",
                       job->number);
    }
}
