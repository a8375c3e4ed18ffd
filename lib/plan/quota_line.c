#include "lib/plan/quota_line.h"

#include "lib/base/text.h"

#define QUEUE "quotas"

static struct contender contender_of(struct plan_view *view, const struct tenant *tenant)
{
    const struct spark_app *app = tenant->job.app;
    const struct spark_pod *driver = tenant->job.driver;
    const char *class =
        app ? text_or(app->priority_class, app->roles[SPARK_DRIVER].priority_class) : NULL;
    time_t created = app ? app->created : driver->created;
    return (struct contender){
        .namespace = tenant->job.key.namespace,
        .name = driver ? text_or(driver->uid, "") : text_or(app->name, ""),
        .queue = QUEUE,
        .priority = view->priority(view, class, driver ? driver->priority : 0),
        .created = created ? created : view->now,
        .is_spark = true,
        .is_ours = true,
        .gang = tenant->gang,
        .part = GANG_WHOLE,
    };
}

/* A job is promised all of itself while it gets further, and for as long as it asks in vain. */
static bool is_promised_whole(const struct tenants *tenants, struct tenant *tenant)
{
    struct job *job = &tenant->job;
    const struct spark_pod *driver = job->driver;
    if (!tenant->has_driver)
        return true;
    if (!driver->bound)
        return !job_has_lasted(job, driver->created, LAUNCHING_TIME);
    if (!driver->started)
        return !job_has_lasted(
            job, driver->wait && driver->wait->bound_at ? driver->wait->bound_at : driver->created,
            DELIVERY_TIME);
    bool is_static = job_description(job) && !job_description(job)->dynamic;
    return !job_has_lasted(job, driver->started_at, LAUNCHING_TIME) ||
           (is_static &&
            (tenant->executors ||
             quota_shortage(tenants->quotas, tenants->used, tenant->gang.executor).quota));
}

/* A scheduler may never start a driver, as when the job is too large for its queue. */
static bool may_yet_start(struct job *job)
{
    const struct spark_pod *driver = job->driver;
    return !driver->started &&
           (driver->bound || !job_has_lasted(job, driver->created, DELIVERY_TIME));
}

static struct contender started(struct plan_view *view, const struct tenants *tenants,
                                struct tenant *tenant)
{
    struct arena *arena = view->arena;
    struct contender contender = contender_of(view, tenant);
    bool is_promised = !tenant->is_blocked && is_promised_whole(tenants, tenant);
    bool needs_first =
        tenant_lacks_executor(tenant) && (is_promised || may_yet_start(&tenant->job));
    contender.has_started = true;
    contender.has_executor = tenant->executors > 0;
    contender.used = tenant->used;
    contender.keeps =
        resources_max(arena, tenant->used, gang_size(arena, &tenant->gang, needs_first));
    contender.held =
        is_promised ? resources_max(arena, contender.keeps, tenant->gang.whole) : contender.keeps;
    return contender;
}

static struct contender waiting(struct plan_view *view, const struct tenant *tenant)
{
    struct contender contender = contender_of(view, tenant);
    contender.overdue_at = line_overdue_at(contender.created, tenant->demand.max_wait);
    contender.insists = tenant->demand.mode == MODE_FULL;
    return contender;
}

static const struct capacity *capacity_of(struct arena *arena, const struct tenants *tenants)
{
    struct queue *queue =
        ARENA_MAKE(arena, struct queue, QUEUE, .capability = quota_hard(arena, tenants->quotas),
                   .allocated = tenants->used);
    list_each(const struct quota, quota, tenants->quotas)
        list_each(const char, key, quota->keys)
            if (!resources_get(quota->hard, key))
                list_append(arena, &queue->barred, quota_key(arena, quota, key));
    struct capacity *capacity = ARENA_MAKE(arena, struct capacity, .queues_known = true);
    list_append(arena, &capacity->queues, queue);
    return capacity;
}

const struct line *quota_line_decide(struct plan_view *view, const struct tenants *tenants)
{
    struct arena *arena = view->arena;
    struct line_input input = {capacity_of(arena, tenants), .now = view->now};
    /* It stands for all pods that are not of these jobs, and no job outranks them. */
    list_append(arena, &input.contenders,
                ARENA_MAKE(arena, struct contender, .namespace = "", "", QUEUE,
                           .priority = INT32_MAX, .has_started = true, .may_use_more = true));
    time_t again_at = 0;
    struct deadlock deadlock = quota_line_deadlock(arena, tenants);
    list_each(const struct tenant, listed, tenants->under_way) {
        struct tenant tenant = *listed;
        /* No job's end would give it an executor, so nothing is kept for one. */
        tenant.is_blocked |= quota_line_is_stuck(&deadlock, listed);
        struct contender contender = started(view, tenants, &tenant);
        list_append(arena, &input.contenders, ARENA_COPY(arena, contender));
        time_t due = tenant.job.decision.again_at;
        again_at = due && (!again_at || due < again_at) ? due : again_at;
    }
    list_each(const struct tenant, tenant, tenants->held) {
        struct contender contender = waiting(view, tenant);
        if (!tenant->is_blocked)
            list_append(arena, &input.contenders, ARENA_COPY(arena, contender));
    }
    struct line *line = (struct line *)line_decide(arena, &input);
    if (tenants->held.count && again_at && (!line->again_at || again_at < line->again_at))
        line->again_at = again_at;
    return line;
}

const struct verdict *quota_line_holds(const struct line *line, const struct spark_app *app)
{
    const struct verdict *verdict = line_verdict(line, app->namespace, text_or(app->name, ""), 0);
    return verdict && verdict->ruling == RULING_WAIT && verdict->cause != CAUSE_TOO_LARGE ? verdict
                                                                                          : NULL;
}

const char *quota_line_describe(struct arena *arena, struct list quotas,
                                const struct verdict *verdict)
{
    const struct shortage *shortage = verdict->shortage;
    if (shortage)
        list_each(const struct quota, quota, quotas)
            list_each(const char, key, quota->keys)
                if (text_is(quota_key(arena, quota, key), shortage->headroom.resource))
                    return quota_describe(
                        arena,
                        (struct quota_shortage){quota, key, shortage->need,
                                                quantity_clamp(shortage->headroom.left)},
                        "the job");
    return "a job of higher priority waits for room under its namespace's ResourceQuota";
}

/* One whose size nothing tells is taken to be like the largest that is known, or like its driver.
 */
static struct resources executor_of(struct arena *arena, const struct tenants *tenants,
                                    const struct tenant *tenant)
{
    struct resources largest = {0};
    if (tenant->demand.executor.count)
        return tenant->gang.executor;
    list_each(const struct tenant, other, tenants->under_way)
        largest = resources_max(arena, largest, other->gang.executor);
    return largest.count ? largest : tenant->gang.driver;
}

static struct resources after_end(struct arena *arena, struct resources taken,
                                  const struct tenant *tenant)
{
    return resources_add(arena, taken, -1, resources_max(arena, tenant->used, tenant->gang.driver));
}

struct deadlock quota_line_deadlock(struct arena *arena, const struct tenants *tenants)
{
    struct deadlock deadlock = {0};
    struct resources taken = resources_add(arena, tenants->used, 1, tenants_coming(arena, tenants));
    list_each(const struct tenant, tenant, tenants->under_way) {
        if (tenant_lacks_executor(tenant))
            list_append(arena, &deadlock.stuck, tenant);
        else if (!tenant->is_blocked)
            taken = after_end(arena, taken, tenant);
    }
    /* A job that can get an executor will end too, and leave its driver's room to the others. */
    for (struct list tried = {0}; tried.count != deadlock.stuck.count;) {
        tried = deadlock.stuck;
        deadlock = (struct deadlock){0};
        list_each(const struct tenant, tenant, tried) {
            struct quota_shortage shortage =
                quota_shortage(tenants->quotas, taken, executor_of(arena, tenants, tenant));
            if (shortage.quota) {
                list_append(arena, &deadlock.stuck, tenant);
                deadlock.shortage = shortage;
            } else {
                taken = after_end(arena, taken, tenant);
            }
        }
    }
    return deadlock;
}

bool quota_line_is_stuck(const struct deadlock *deadlock, const struct tenant *tenant)
{
    list_each(const struct tenant, stuck, deadlock->stuck)
        if (stuck == tenant)
            return true;
    return false;
}
