/* The planner's entrances: which job this is, and which scheduler it is for. */
#include "lib/gang/gang.h"

#include "lib/base/text.h"
#include "lib/gang/podgroups.h"

#include <string.h>

static const struct scheduler *const schedulers[GANG_SCHEDULERS] = {
    [GANG_VOLCANO] = &volcano,
    [GANG_COSCHEDULING] = &coscheduling,
    [GANG_YUNIKORN] = &yunikorn,
};

static int compare(quantity a, quantity b)
{
    return (a > b) - (a < b);
}

/* A typical executor that can run; of those the largest, then one that is bound, then the oldest.
 */
static int compare_executors(const struct spark_pod *a, const struct spark_pod *b)
{
    const int orders[] = {
        a->default_profile - b->default_profile,
        b->resized - a->resized,
        (b->gate != NULL) - (a->gate != NULL),
        compare(resources_get(a->requests, "memory"), resources_get(b->requests, "memory")),
        compare(resources_get(a->requests, "cpu"), resources_get(b->requests, "cpu")),
        a->bound - b->bound,
    };
    for (size_t i = 0; i < COUNT(orders); i++)
        if (orders[i])
            return orders[i];
    return compare(b->created, a->created);
}

/* The newer is the current one. Timestamps are whole seconds; within one, the older got further. */
static int compare_runs(const struct spark_pod *a, const struct spark_pod *b)
{
    return a->created == b->created ? b->bound - a->bound : compare(a->created, b->created);
}

bool gang_pod_better(const struct spark_pod *a, const struct spark_pod *b)
{
    bool peers =
        a->role == SPARK_EXECUTOR && text_is(a->run, b->run) && text_is(a->owner_uid, b->owner_uid);
    int order = spark_pod_is_live(a) - spark_pod_is_live(b);
    if (!order)
        order = peers ? compare_executors(a, b) : compare_runs(a, b);
    return order ? order > 0 : strcmp(text_or(a->name, ""), text_or(b->name, "")) < 0;
}

static struct job job_new(const struct gang_context *context, struct gang_key key)
{
    return (struct job){context->arena, context->settings, context->view, context->now, .key = key};
}

static void start_changes(struct job *job)
{
    job->plan.changes = arena_json(job->arena, json_object());
}

static bool is_kubeflow(const struct job *job)
{
    return job->app && job->app->launcher == SPARK_KUBEFLOW;
}

static bool choose_by_name(struct job *job, const char *name)
{
    for (size_t i = 0; i < COUNT(schedulers); i++) {
        if (text_among(name, job->settings->names[i])) {
            job->scheduler = schedulers[i];
            job->plan.scheduler = name;
            return true;
        }
    }
    return false;
}

/* With --default-batch-scheduler the application is silent, and only the operator's work shows. */
static bool choose_by_marks(struct job *job, const struct spark_pod *pod)
{
    for (size_t i = 0; i < COUNT(schedulers); i++) {
        job->scheduler = schedulers[i];
        struct list names = job->settings->names[i];
        if (names.count &&
            (job->scheduler->is_marked(job, pod) ||
             (job->driver && job->driver != pod && job->scheduler->is_marked(job, job->driver)))) {
            bool named = text_among(pod->scheduler_name, names);
            job->plan.scheduler = named ? pod->scheduler_name : names.items[0];
            return true;
        }
    }
    return false;
}

/* Every pod has the default scheduler's name, so even where it runs a plugin it asks for nothing.
 */
static bool choose_by_pod(struct job *job, const struct spark_pod *pod)
{
    return !text_is(pod->scheduler_name, "default-scheduler") &&
           choose_by_name(job, pod->scheduler_name);
}

static bool choose_scheduler(struct job *job, const struct spark_pod *pod)
{
    if (is_kubeflow(job) && job->app->batch_scheduler)
        return job->app_asks = choose_by_name(job, job->app->batch_scheduler);
    job->app_asks = is_kubeflow(job) && choose_by_marks(job, pod);
    return job->app_asks || choose_by_pod(job, pod);
}

static const struct spark_app *app_of(const struct job *job, const struct spark_pod *pod)
{
    return pod && pod->app ? job->view->app(job->view, pod->launcher, pod->namespace, pod->app)
                           : NULL;
}

static const struct spark_pod *owner_of(const struct job *job, const struct spark_pod *executor)
{
    return executor && executor->owner ? job->view->owner(job->view, executor) : NULL;
}

/* With Spark's statefulset and deployment allocators, only the application id ties the two. */
static const struct spark_pod *driver_of(const struct job *job, const struct spark_pod *executor)
{
    if (executor->owner)
        return owner_of(job, executor);
    const struct spark_pod *driver = job->view->member(job->view, SPARK_DRIVER, job->key);
    return spark_pod_is_live(driver) ? driver : NULL;
}

struct gang_plan gang_admit_pod(const struct gang_context *context, const struct spark_pod *pod,
                                const json_t *json)
{
    const struct gang_plan leave_alone = {0};
    struct job job = job_new(context, (struct gang_key){pod->namespace, .run = pod->run});
    bool kubeflow = pod->app && pod->launcher == SPARK_KUBEFLOW;
    if (pod->role == SPARK_NO_ROLE || !(kubeflow || choose_by_pod(&job, pod)))
        return leave_alone;

    /* Apache's operator only passes settings through, so without it the job is a plain one. */
    job.app = app_of(&job, pod);
    if (kubeflow && !job.app)
        return leave_alone;
    job.incoming = pod;
    job.incoming_json = json;
    job.executor = pod->role == SPARK_EXECUTOR ? pod : NULL;
    job.driver = job.executor ? driver_of(&job, pod) : pod;
    if (!choose_scheduler(&job, pod))
        return (struct gang_plan){.app = job.app};

    start_changes(&job);
    job.scheduler->admit(&job);
    json_put(job.plan.changes, json_string(job.plan.scheduler), "spec", "schedulerName");
    job.plan.app = job.app;
    return job.plan;
}

/* Fills in the stored pods of the job's current run, and its application. */
static void find_stored(struct job *job)
{
    struct gang_view *view = job->view;
    job->driver = view->member(view, SPARK_DRIVER, job->key);
    struct gang_key executors = job->key;
    if (job->driver && job->driver->run)
        executors = (struct gang_key){job->key.namespace, .run = job->driver->run};
    const struct spark_pod *executor = view->member(view, SPARK_EXECUTOR, executors);

    /* Users may fix spark.app.id, and then an earlier run's executors have the same one. */
    if (spark_pod_is_live(executor) &&
        !(job->driver && executor->owner_uid && !text_is(executor->owner_uid, job->driver->uid)))
        job->executor = executor;
    if (!job->driver && job->executor && job_scheduler_is(job, job->executor->scheduler_name))
        job->driver = owner_of(job, job->executor);

    if (job->key.app)
        job->app = view->app(view, SPARK_KUBEFLOW, job->key.namespace, job->key.app);
    else
        job->app = app_of(job, job->driver && job->driver->app ? job->driver : job->executor);
    job->app_asks = job->key.app != NULL;
    job->plan.app = job->app;
    job->plan.pod = job->driver ? job->driver : job->executor;
}

struct gang_plan gang_reconcile(const struct gang_context *context, enum gang_scheduler scheduler,
                                struct gang_key key)
{
    struct job job = job_new(context, key);
    job.scheduler = schedulers[scheduler];
    if (job.settings->names[scheduler].count) {
        find_stored(&job);
        job.scheduler->reconcile(&job);
    }
    return job.plan;
}

struct gang_plan gang_admit_group(const struct gang_context *context,
                                  const struct gang_group *group)
{
    struct job job = job_new(context, (struct gang_key){group->namespace, group->owner.name});
    job.scheduler = schedulers[group->scheduler];
    if (group->managed || group->owner.kind != GANG_APP_OWNER || !job.key.app ||
        !job.settings->names[group->scheduler].count ||
        !text_is(group->name, podgroup_name(&job, job.key)))
        return job.plan;
    job.app = job.view->app(job.view, SPARK_KUBEFLOW, job.key.namespace, job.key.app);
    job.app_asks = true;
    job.plan.app = job.app;
    /* An application from a file has no UID. */
    if (job.app && (!job.app->uid || text_is(job.app->uid, group->owner.uid)))
        podgroup_admit_group(&job, group);
    return job.plan;
}

struct gang_plan gang_restore_group(const struct gang_context *context,
                                    enum gang_scheduler scheduler, const struct spark_pod *pod)
{
    struct job job = job_new(context, (struct gang_key){pod->namespace});
    job.scheduler = schedulers[scheduler];
    job.app = app_of(&job, pod);
    hand_back_restore(&job, pod);
    return job.plan;
}

struct gang_plan gang_release_group(const struct gang_context *context,
                                    const struct gang_group *listed)
{
    struct job job = job_new(context, gang_group_key(context->arena, listed));
    job.scheduler = schedulers[listed->scheduler];
    find_stored(&job);
    hand_back_release(&job, podgroup_stored(&job, listed->name));
    return job.plan;
}

struct gang_key gang_group_key(struct arena *arena, const struct gang_group *group)
{
    return podgroup_key(arena, schedulers[group->scheduler]->groups, group);
}

const char *gang_group_named(enum gang_scheduler scheduler, struct spark_marks marks)
{
    return podgroup_named(schedulers[scheduler]->groups, marks);
}

static const struct spark_pod *imagine_pod(struct job *job, enum spark_role role)
{
    const struct spark_app_role *source = &job->app->roles[role];
    struct spark_pod *pod = ARENA_NEW(job->arena, struct spark_pod);
    *pod = (struct spark_pod){
        .namespace = job->key.namespace,
        .name = arena_printf(job->arena, "<%s pod>", spark_role_name(role)),
        .role = role,
        .run = job->key.run,
        .scheduler_name = source->scheduler_name,
        .marks = source->marks,
        .requests = source->requests,
        .default_profile = true,
    };
    return pod;
}

struct gang_preview gang_preview(const struct gang_context *context, const struct spark_app *app)
{
    struct gang_preview preview = {0};
    struct job job =
        job_new(context, (struct gang_key){text_or(app->namespace, "default"), .run = "<app id>"});
    job.app = app;
    job.incoming = job.driver = app->client_mode ? NULL : imagine_pod(&job, SPARK_DRIVER);
    if (!job.driver || !choose_scheduler(&job, job.driver)) {
        job.incoming = job.executor = imagine_pod(&job, SPARK_EXECUTOR);
        if (!choose_scheduler(&job, job.executor))
            return preview;
    }
    start_changes(&job);
    job.scheduler->preview(&job, &preview);
    preview.plan = job.plan;
    return preview;
}
