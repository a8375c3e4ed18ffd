#include "lib/plan/planner.h"

#include "lib/base/text.h"
#include "lib/plan/groups.h"
#include "lib/plan/hand_back.h"

const struct scheduler *planner_scheduler_called(const struct settings *settings, const char *name)
{
    const struct scheduler_names *entry = settings->schedulers;
    while (entry->scheduler && !text_among(name, entry->names))
        entry++;
    return entry->scheduler;
}

struct job_key planner_run_key(const struct spark_pod *pod)
{
    return (struct job_key){SCOPE_RUN, pod->namespace, pod->run};
}

struct job_key planner_app_key(const struct spark_pod *pod)
{
    bool can_own = pod->launcher && pod->launcher->chooses_scheduler;
    return (struct job_key){SCOPE_APPLICATION, pod->namespace, can_own ? pod->app : NULL,
                            pod->launcher};
}

static struct job new_job(struct plan_view *view, const struct scheduler *scheduler,
                          struct job_key key)
{
    struct job job = {view->arena, view, key, scheduler, .decision = {.scheduler = scheduler}};
    for (const struct scheduler_names *entry = view->settings->schedulers; entry->scheduler;
         entry++)
        if (entry->scheduler == scheduler)
            job.scheduler_names = entry->names;
    job.run = key.scope == SCOPE_RUN ? key.name : NULL;
    return job;
}

static const struct spark_app *app_of(struct plan_view *view, const struct spark_pod *pod)
{
    return pod && pod->app ? view->app(view, pod->launcher, pod->namespace, pod->app) : NULL;
}

/* A pod that is being admitted or imagined, with what is known around it. */
struct arrival {
    const struct spark_pod *pod, *driver;
    const json_t *json;
    const struct spark_app *app;
};

static struct job job_of_arrival(struct plan_view *view, const struct arrival *arrival,
                                 const struct scheduler *scheduler, const char *scheduler_name,
                                 struct job_key key)
{
    struct job job = new_job(view, scheduler, key);
    job.run = arrival->pod->run;
    job.decision.app = job.app = arrival->app;
    job.driver = arrival->driver;
    job.executor = arrival->pod->role == SPARK_EXECUTOR ? arrival->pod : NULL;
    job.unverified = job.incoming = arrival->pod;
    job.incoming_json = arrival->json;
    job.decision.scheduler_name = scheduler_name;
    return job;
}

/* Every pod has the default scheduler's name, so even where that runs a plugin it asks nothing. */
static const struct scheduler *asked_by_pod(const struct plan_view *view,
                                            const struct spark_pod *pod)
{
    if (text_is(pod->scheduler_name, "default-scheduler"))
        return NULL;
    return planner_scheduler_called(view->settings, pod->scheduler_name);
}

/* With an operator's default scheduler the application is silent, and only the pods show it. */
static bool is_marked(struct job *job)
{
    if (job->scheduler->is_marked(job, job->incoming))
        return true;
    return job->driver && job->driver != job->incoming &&
           job->scheduler->is_marked(job, job->driver);
}

/* Chooses the scheduler, which may be none, and with it the key. Neither changes afterwards. */
static struct job choose_job(struct plan_view *view, const struct arrival *arrival)
{
    const struct spark_pod *pod = arrival->pod;
    const struct spark_app *app = arrival->app;
    if (app && app->launcher->chooses_scheduler) {
        struct job_key key = {SCOPE_APPLICATION, pod->namespace, app->name, app->launcher};
        const char *name = app->batch_scheduler;
        if (name)
            return job_of_arrival(view, arrival, planner_scheduler_called(view->settings, name),
                                  name, key);
        const struct scheduler_names *entry = view->settings->schedulers;
        for (; entry->scheduler; entry++) {
            if (!entry->names.count)
                continue;
            bool named = text_among(pod->scheduler_name, entry->names);
            struct job job =
                job_of_arrival(view, arrival, entry->scheduler,
                               named ? pod->scheduler_name : entry->names.items[0], key);
            if (is_marked(&job))
                return job;
        }
    }
    return job_of_arrival(view, arrival, asked_by_pod(view, pod), pod->scheduler_name,
                          planner_run_key(pod));
}

/* With Spark's statefulset and deployment allocators, only the application id ties the two. */
static const struct spark_pod *driver_of(struct plan_view *view, const struct spark_pod *pod)
{
    if (pod->role == SPARK_DRIVER)
        return pod;
    if (pod->owner)
        return view->owner(view, pod);
    const struct spark_pod *driver = view->pod(view, SPARK_DRIVER, planner_run_key(pod));
    return spark_pod_is_live(driver) ? driver : NULL;
}

struct decision planner_admit_pod(struct plan_view *view, const struct spark_pod *pod,
                                  const json_t *json)
{
    bool app_may_ask = planner_app_key(pod).name != NULL;
    if (pod->role == SPARK_NO_ROLE || !(app_may_ask || asked_by_pod(view, pod)))
        return (struct decision){0};
    /* Any other application only passes settings through, so without it the job is a plain one. */
    const struct spark_app *app = app_of(view, pod);
    if (app_may_ask && !app)
        return (struct decision){0};

    struct job job = choose_job(view, &(struct arrival){pod, driver_of(view, pod), json, app});
    if (!job.scheduler)
        return (struct decision){.app = app};
    job.decision.patch = arena_json(job.arena, json_object());
    job.scheduler->admit(&job);
    json_put(job.decision.patch, json_string(job.decision.scheduler_name), "spec", "schedulerName");
    return job.decision;
}

/* Fills in the stored pods of the job's current run, and its application. */
static void find_stored(struct job *job)
{
    struct plan_view *view = job->view;
    job->driver = view->pod(view, SPARK_DRIVER, job->key);
    bool has_run = job->driver && job->driver->run;
    const struct spark_pod *executor =
        view->pod(view, SPARK_EXECUTOR, has_run ? planner_run_key(job->driver) : job->key);

    /* Users may fix spark.app.id, and then an earlier run's executors have the same one. */
    bool of_earlier_run = job->driver && executor && executor->owner_uid &&
                          !text_is(executor->owner_uid, job->driver->uid);
    if (spark_pod_is_live(executor) && !of_earlier_run)
        job->executor = executor;
    if (!job->driver && job->executor && job->executor->owner &&
        job_scheduler_is(job, job->executor->scheduler_name))
        job->driver = view->owner(view, job->executor);

    if (job->key.scope == SCOPE_APPLICATION)
        job->app = view->app(view, job->key.launcher, job->key.namespace, job->key.name);
    else
        job->app = app_of(view, job->driver && job->driver->app ? job->driver : job->executor);
    job->decision.app = job->app;
    job->decision.pod = job->driver ? job->driver : job->executor;
}

struct decision planner_reconcile(struct plan_view *view, const struct scheduler *scheduler,
                                  struct job_key key)
{
    struct job job = new_job(view, scheduler, key);
    if (job.scheduler_names.count) {
        find_stored(&job);
        scheduler->reconcile(&job);
    }
    return job.decision;
}

struct decision planner_admit_group(struct plan_view *view, const struct group *group)
{
    struct job job = new_job(view, group->scheduler, group->key);
    if (group->managed || group->owner.kind != OWNER_APPLICATION || !job.scheduler_names.count ||
        !job.key.name || !text_is(group->name, group_name(job.arena, job.scheduler, job.key)))
        return job.decision;
    job.decision.app = job.app = view->app(view, job.key.launcher, job.key.namespace, job.key.name);
    /* An application from a file has no UID. */
    if (job.app && (!job.app->uid || text_is(job.app->uid, group->owner.uid)))
        groups_admit_group(&job, group);
    return job.decision;
}

static const struct spark_pod *imagine_pod(struct arena *arena, const struct spark_app *app,
                                           enum spark_role role)
{
    const struct spark_app_role *source = &app->roles[role];
    struct spark_pod *pod = ARENA_NEW(arena, struct spark_pod);
    *pod = (struct spark_pod){
        .namespace = text_or(app->namespace, "default"),
        .name = arena_printf(arena, "<%s pod>", spark_role_name(role)),
        .role = role,
        .run = "<app id>",
        .scheduler_name = source->scheduler_name,
        .priority_class = source->priority_class,
        .marks = source->marks,
        .requests = source->requests,
        .default_profile = true,
    };
    return pod;
}

/* The job as it would be when its first pod of that role arrives. */
static struct job imagine_job(struct plan_view *view, const struct spark_app *app,
                              enum spark_role role)
{
    struct arena *arena = view->arena;
    const struct spark_app_role *source = &app->roles[role];
    json_t *json = arena_json(arena, json_object());
    json_put(json, json_incref(json_parse(arena, source->placement)), "spec");
    json_put(json, json_incref(json_parse(arena, source->labels)), "metadata", "labels");

    /* The webhook sees only the pods of a launcher that stores no application. */
    struct arrival arrival = {imagine_pod(arena, app, role), .json = json,
                              .app = app->launcher->kind.api_version ? app : NULL};
    if (!app->client_mode)
        arrival.driver = role == SPARK_DRIVER ? arrival.pod : imagine_pod(arena, app, SPARK_DRIVER);
    struct job job = choose_job(view, &arrival);
    job.unverified = NULL;
    job.previewed = app;
    return job;
}

struct decision planner_preview(struct plan_view *view, const struct spark_app *app)
{
    struct job job = imagine_job(view, app, app->client_mode ? SPARK_EXECUTOR : SPARK_DRIVER);
    if (!job.scheduler)
        job = imagine_job(view, app, SPARK_EXECUTOR);
    if (!job.scheduler)
        return (struct decision){0};
    job.decision.patch = arena_json(job.arena, json_object());
    job.scheduler->preview(&job);
    return job.decision;
}

struct decision planner_restore_group(struct plan_view *view, const struct scheduler *scheduler,
                                      const struct spark_pod *pod)
{
    struct job job = new_job(view, scheduler, planner_run_key(pod));
    job.app = app_of(view, pod);
    hand_back_restore(&job, pod);
    return job.decision;
}

struct decision planner_release_group(struct plan_view *view, const struct group *listed)
{
    struct job job = new_job(view, listed->scheduler, listed->key);
    find_stored(&job);
    hand_back_release(&job, job_find_group(&job, listed->name));
    return job.decision;
}
