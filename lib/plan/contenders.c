#include "lib/plan/contenders.h"

#include "lib/plan/nodes.h"
#include "lib/plan/obstacle.h"
#include "lib/plan/planner.h"
#include "lib/plan/quota.h"
#include "lib/plan/reservation.h"
#include "lib/plan/submitted.h"

/* How far a job has got. Each has its own patience, after which the job counts as stalled. */
enum progress { NO_CLOCK, REFUSED, NO_POD, UNBOUND, STARTING, BROKEN, NO_EXECUTOR, HAS_EXECUTORS };

/* Room that was just freed takes a moment to reach the scheduler. */
#define REFUSAL_TIME (3 * SECOND)
/* A scheduler places a pod in one cycle, and Spark soon asks for all its initial executors. */
#define PLACING_TIME (30 * SECOND)

struct resources contenders_reserved_by(struct arena *arena, const struct group_pods *pods)
{
    const struct group *group = pods->group;
    if (!group_is_enqueued(group))
        return (struct resources){0};
    /* A running group that has lost its members counts only for the pods that it has. */
    if (group->phase == GROUP_RUNNING && pods->are_all_counted && pods->bound < group->min_member)
        return resources_min(arena, group->min_resources, pods->allocated);
    /* Of another workload's we see none, but its queue's allocation includes them. */
    bool is_unseen = !pods->are_all_counted && !pods->bound && !group_is_ours(group);
    if (is_unseen && group->running && group->running < group->min_member)
        return (struct resources){0};
    return group->min_resources;
}

static bool has_no_node(const struct job *job, const struct spark_pod *pod, struct resources size)
{
    const struct capacity *capacity = job_capacity(job);
    if (!job_has_member(job, pod))
        return !capacity_has_node_for(capacity, size);
    ARENA(scratch);
    return !pod->bound &&
           nodes_check(scratch, capacity, pod->requests, pod->wait ? pod->wait->placement : NULL)
               .cause;
}

static void may_stall(struct contender *contender, enum progress progress, millis patience,
                      struct resources needs)
{
    contender->progress = (int)progress;
    contender->patience = patience;
    contender->needs = needs;
}

/* A job that has stalled needs what it uses, and room for the pod that would get it further. */
static void find_progress(struct contender *contender, const struct job *job,
                          const struct group_pods *pods, const struct asked *asked)
{
    const struct gang *gang = &contender->gang;
    const struct spark_pod *driver = job_has_member(job, job->driver) ? job->driver : NULL;
    millis placing =
        asked->max_wait && asked->max_wait < PLACING_TIME ? asked->max_wait : PLACING_TIME;
    if (pods->unbound && job_capacity(job)->grows)
        placing = DELIVERY_TIME;
    bool is_kept = asked->mode == MODE_FULL && !launcher_serves(job->key);
    struct resources needs =
        is_kept ? resources_max(job->arena, contender->used, contender->reserved) : contender->used;

    if (!pods->bound && !pods->unbound) {
        /* A driver outside the group may go on for long with no executor. */
        bool is_idle = spark_pod_is_live(job->driver) ||
                       (job->app && job->app->client_mode && job->app->phase == APP_ACTIVE);
        may_stall(contender, NO_POD, is_idle && !is_kept ? 0 : LAUNCHING_TIME, needs);
    } else if (!pods->bound && contender->driver_has_no_node) {
        may_stall(contender, BROKEN, 0, (struct resources){0});
    } else if (!pods->bound) {
        may_stall(contender, UNBOUND, placing,
                  gang_size(job->arena, gang, driver ? gang->fewest : 1));
    } else if (driver && !driver->started) {
        may_stall(contender, STARTING, DELIVERY_TIME, contender->used);
    } else if (!pods->bound_executors && !pods->unbound) {
        may_stall(contender, NO_EXECUTOR, LAUNCHING_TIME, needs);
    } else if (contender->executor_has_no_node && !job_capacity(job)->grows) {
        may_stall(contender, BROKEN, 0, contender->used);
    } else {
        may_stall(contender, HAS_EXECUTORS, placing,
                  resources_max(job->arena, needs, gang_size(job->arena, gang, gang->fewest)));
    }
}

static void describe_started(struct contender *contender, const struct job *job,
                             const struct group_pods *pods, const struct asked *asked)
{
    const struct gang *gang = &contender->gang;
    /* The cache's sample may have just gone, and a group that reserves none tells no size. */
    if (pods->bound_executors && !pods->are_all_counted && !job->executor &&
        pods->group->sizing.executors <= 0)
        contender->used = resources_add(job->arena, contender->used, (int32_t)pods->bound_executors,
                                        gang->executor);
    bool gave_up = pods->group->sizing.reduction == REDUCED_FOR_OTHERS;
    contender->held =
        resources_max(job->arena, contender->used, gave_up ? contender->reserved : gang->whole);
    /* Whatever it gave up, a job with pods that wait needs an executor, or it never ends. */
    struct obstacle obstacle = obstacle_of_job(job);
    if (pods->unbound && !contender->driver_has_no_node && !contender->executor_has_no_node &&
        !obstacle.code)
        contender->held =
            resources_max(job->arena, contender->held, gang_size(job->arena, gang, gang->fewest));
    /* A group that we have not sized, as when we are not installed, gives nothing up. */
    if (asked->mode != MODE_FULL && pods->group->sizing.mode != MODE_UNSET)
        contender->keeps = gang_size(job->arena, gang, gang->minimum);
    if (obstacle.code)
        may_stall(contender, BROKEN, obstacle.patience, contender->used);
    else
        find_progress(contender, job, pods, asked);
}

/* A scheduler may count a stored driver against a quota twice: as used, and as reserved. */
static bool exceeds_empty_quota(const struct job *job, const struct group *group,
                                struct resources driver)
{
    struct quota_shortage shortage = quota_shortage_of_group(
        job->view->all_in(job->view, ALL_QUOTAS, group->namespace), group->min_resources);
    return shortage.quota && shortage.need + resources_get(driver, shortage.key) >
                                 resources_get(shortage.quota->hard, shortage.key);
}

/* A job's one clock runs from when its first pod was stored. */
static void describe_waiting(struct contender *contender, const struct job *job,
                             const struct group *group, const struct asked *asked)
{
    const struct spark_pod *first = job_pod(job, job_first_role(job));
    bool has_pod = job_has_member(job, first);
    contender->overdue_at =
        line_overdue_at(has_pod ? first->created : group->created, asked->max_wait);
    contender->insists = asked->mode == MODE_FULL || !has_pod;
    /* A scheduler that only checks for room puts its refusal on the pod. */
    bool is_refused =
        job->scheduler->groups->reserves ? group->refused : has_pod && first->unschedulable;
    if (!has_pod || !is_refused || group->hold != HOLD_NONE)
        return;
    may_stall(contender, REFUSED, REFUSAL_TIME, (struct resources){0});
    /* No job's end would help it, so it has nothing to wait for. */
    if (exceeds_empty_quota(job, group, first->requests)) {
        contender->overdue_at = group->created;
        contender->insists = false;
    }
}

/* Returns false if the job is over, or cannot be seen from here. */
static bool describe_job(struct contender *contender, struct plan_view *view,
                         const struct group_pods *pods)
{
    const struct group *group = pods->group;
    struct job job = planner_job_of_group(view, group);
    const struct spark_pod *first = job_pod(&job, job_first_role(&job));
    bool is_over = job.app ? job.app->phase == APP_IDLE || (job.driver && job.driver->finished)
                           : !spark_pod_is_live(job.driver) && !job.executor;
    is_over |= job.driver && job.driver->exited;
    /* Its group is about to go. Counting it would start the next job with less than it can have. */
    if (is_over && (job.app || job.driver) && group->sizing.mode != MODE_UNSET) {
        contender->gang = (struct gang){0};
        contender->held = contender->keeps = contender->used;
    }
    if (is_over || (job_spans_runs(&job) && !job.app))
        return false;
    submitted_find(&job, group->submitted);
    job.decision.state = pods->bound ? JOB_RUNNING : JOB_WAITING;
    struct asked asked = reservation_asked(&job, group->queue, group);
    contender->is_ours = true;
    contender->gang = asked.gang;
    contender->part = reservation_part(&asked, group);
    if (first)
        contender->priority = view->priority(view, group->priority_class, first->priority);
    contender->executor_has_no_node =
        asked.gang.fewest && has_no_node(&job, job.executor, asked.gang.executor);
    contender->driver_has_no_node = asked.gang.driver.count
                                        ? has_no_node(&job, job.driver, asked.gang.driver)
                                        : contender->executor_has_no_node;
    if (contender->has_started)
        describe_started(contender, &job, pods, &asked);
    else
        describe_waiting(contender, &job, group, &asked);
    return true;
}

/* Of pods that we do not see, the reservation tells the least, while its members run. */
static struct resources used_by(const struct group_pods *pods, struct resources reserved)
{
    const struct group *group = pods->group;
    bool runs_its_members = group->running && group->running >= group->min_member;
    return !pods->bound && !group_is_ours(group) && runs_its_members ? reserved : pods->allocated;
}

/* NULL for a group that neither holds room nor waits for it. */
static struct contender *contender_of(struct plan_view *view, const struct group_pods *pods)
{
    const struct group *group = pods->group;
    bool is_open = !group_lets_nothing_run(group);
    bool is_sized =
        group_is_ours(group) && (group->sizing.mode != MODE_UNSET || group->min_resources.count);
    bool has_started = pods->bound || (is_open && group_is_enqueued(group));
    bool asks = group->min_resources.count || group->sizing.executors == SIZE_NOTHING;
    bool waits = is_open ? group_is_pending(group) && asks
                         : group->hold == HOLD_IN_LINE && (pods->unbound || !pods->are_all_counted);
    if (!has_started && (!waits || group->terminating))
        return NULL;

    struct resources reserved = contenders_reserved_by(view->arena, pods);
    struct contender contender = {
        .key = group->key,
        .namespace = group->namespace,
        .name = group->name,
        .queue = group->queue,
        .stamp = group_stamp(group),
        .priority = view->priority(view, group->priority_class, 0),
        .created = group->created,
        .is_spark = pods->has_spark_pods || group_is_ours(group),
        .has_started = has_started,
        .gang = {.driver = group->min_resources, .whole = group->min_resources},
        .reserved = reserved,
        .part = GANG_WHOLE,
        .overdue_at = line_overdue_at(group->created, view->settings->max_wait),
        .insists = true,
        .used = used_by(pods, reserved),
        .may_use_more = !pods->bound && group->running != group->min_member,
        .held = resources_max(view->arena, pods->allocated, reserved),
        /* What is left of a job that has ended, such as a sidecar, gives way to nobody. */
        .keeps = group_is_ours(group) && !is_sized ? pods->allocated : reserved,
        .has_executor = pods->bound_executors > 0,
    };
    bool is_described = is_sized && group->key.name && describe_job(&contender, view, pods);
    if (group->hold == HOLD_IN_LINE && !has_started && is_described && !pods->unbound)
        return NULL; /* It joins the line with its first pod. */
    if (!is_described && has_started)
        contender.gang.driver = (struct resources){0};
    if (!is_described && !has_started && group->refused && is_open)
        may_stall(&contender, REFUSED, 0, (struct resources){0});
    return ARENA_COPY(view->arena, contender);
}

struct list contenders_of_groups(struct plan_view *view, const struct scheduler *scheduler,
                                 struct list all)
{
    struct list contenders = {0};
    list_each(const struct group_pods, pods, all) {
        const struct contender *contender =
            pods->group->scheduler == scheduler ? contender_of(view, pods) : NULL;
        if (contender)
            list_append(view->arena, &contenders, contender);
    }
    return contenders;
}
