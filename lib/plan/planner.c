#include "lib/plan/planner.h"

#include "lib/base/text.h"
#include "lib/plan/advice.h"
#include "lib/plan/groups.h"
#include "lib/plan/hand_back.h"
#include "lib/plan/submitted.h"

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

static void set_scheduler(struct job *job, const struct scheduler *scheduler, const char *name)
{
    job->decision.scheduler = job->scheduler = scheduler;
    job->decision.scheduler_name = name;
    for (const struct scheduler_names *entry = job->view->settings->schedulers; entry->scheduler;
         entry++)
        if (entry->scheduler == scheduler)
            job->scheduler_names = entry->names;
}

static struct job new_job(struct plan_view *view, const struct scheduler *scheduler,
                          struct job_key key)
{
    struct job job = {view->arena, view, key, .run = key.scope == SCOPE_RUN ? key.name : NULL};
    set_scheduler(&job, scheduler, NULL);
    return job;
}

static const struct spark_app *app_of(struct plan_view *view, const struct spark_pod *pod)
{
    return pod && pod->app ? view->app(view, pod->launcher, pod->namespace, pod->app) : NULL;
}

/* Every pod has the default scheduler's name, so even where that runs a plugin it asks nothing. */
static const struct scheduler *asked_by_pod(const struct plan_view *view,
                                            const struct spark_pod *pod)
{
    if (text_is(pod->scheduler_name, DEFAULT_SCHEDULER))
        return NULL;
    return settings_scheduler_called(view->settings, pod->scheduler_name);
}

/* With an operator's default scheduler the application is silent, and only the pods show it. */
static bool choose_by_marks(struct job *job)
{
    const struct spark_pod *pod = job->incoming;
    for (const struct scheduler_names *entry = job->view->settings->schedulers; entry->scheduler;
         entry++) {
        if (!entry->names.count)
            continue;
        bool named = text_among(pod->scheduler_name, entry->names);
        set_scheduler(job, entry->scheduler, named ? pod->scheduler_name : entry->names.items[0]);
        if (job->scheduler->is_marked(job, pod) ||
            (job->driver && job->driver != pod && job->scheduler->is_marked(job, job->driver)))
            return true;
    }
    return false;
}

/* A server has no application id, so only its application's group can tie it to its executors. */
static bool is_left_out(const struct job *job)
{
    bool is_server =
        job->incoming->role == SPARK_DRIVER && job->app && job->app->launcher->server_role;
    return is_server && !(job_spans_runs(job) && job->scheduler->groups);
}

/* A server that started without us is in no group of ours, and its executors stay as they are. */
static bool server_is_outside(const struct job *job)
{
    if (!launcher_serves(job->key) || !job->scheduler || !job->scheduler->groups || !job->driver ||
        job->driver == job->incoming)
        return false;
    return !text_is(scheduler_group_of(job->scheduler, job->driver->marks),
                    group_name(job->arena, job->scheduler, job->key));
}

/* The job of a new pod. Its scheduler, which may be none, and its key do not change afterwards. */
static struct job job_of_pod(struct plan_view *view, const struct spark_pod *pod,
                             const struct spark_pod *driver, const struct spark_app *app)
{
    struct job job = {view->arena,      view,           .run = pod->run, .app = app,
                      .driver = driver, .incoming = pod};
    job.executor = pod->role == SPARK_EXECUTOR ? pod : NULL;
    job.decision = (struct decision){app, .patch = arena_json(view->arena, json_object())};
    if (app && app->launcher->chooses_scheduler) {
        job.key = (struct job_key){SCOPE_APPLICATION, pod->namespace, app->name, app->launcher};
        set_scheduler(&job, settings_scheduler_called(view->settings, app->batch_scheduler),
                      app->batch_scheduler);
        if ((app->batch_scheduler || choose_by_marks(&job)) && !server_is_outside(&job))
            return job;
    }
    job.key = planner_run_key(pod);
    set_scheduler(&job, asked_by_pod(view, pod), pod->scheduler_name);
    return job;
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

static bool will_be_gated(const struct job *job)
{
    struct job copy = *job;
    copy.scheduler = settings_gatekeeper(job->view->settings);
    return copy.scheduler && copy.scheduler->gate->takes(&copy);
}

/* Lets the gatekeeper, if one is on, add to what has been decided for the scheduler. */
static void ask_gatekeeper(struct job *job, bool previews)
{
    const struct scheduler *gatekeeper = settings_gatekeeper(job->view->settings);
    /* In audit mode nobody would lift a gate, and this patch is sent all the same. */
    if (!gatekeeper || job->decision.denial || job->decision.needed_to_finish)
        return;
    job->scheduler = gatekeeper;
    job->scheduler_names = (struct list){0};
    (previews ? gatekeeper->preview : gatekeeper->admit)(job);
    if (job->decision.denial)
        job->decision.action = ACTION_NONE;
}

/*
 * A job must not start on settings that we have only part of. An executor that follows a driver is
 * let in all the same, since Spark would only retry it in silence.
 */
static void deny_if_partly_read(struct job *job, const struct spark_app *app)
{
    const char *field = text_or(app ? app->left_out : NULL, job->incoming->left_out);
    bool is_ours = job->decision.scheduler || job->decision.gatekeeper;
    bool follows_driver = job->executor && job->driver && job->driver->role == SPARK_DRIVER;
    if (!field || !is_ours || follows_driver)
        return;
    job->decision.denial = job_too_much(job, field);
    job->decision.action = ACTION_NONE;
}

struct decision planner_admit_pod(struct plan_view *view, const struct spark_pod *pod,
                                  const json_t *json)
{
    bool app_may_ask = planner_app_key(pod).name != NULL;
    if (pod->role == SPARK_NO_ROLE ||
        !(app_may_ask || asked_by_pod(view, pod) || settings_gatekeeper(view->settings)))
        return (struct decision){0};
    /* Any other application only passes settings through, so without it the job is a plain one. */
    const struct spark_app *app = app_of(view, pod);
    if (app_may_ask && !app)
        return (struct decision){0};

    struct job job = job_of_pod(view, pod, driver_of(view, pod), app);
    job.unverified = pod;
    job.incoming_json = json;
    if (job.scheduler && !is_left_out(&job)) {
        job.will_be_gated = will_be_gated(&job);
        job.scheduler->admit(&job);
        json_put(job.decision.patch, json_string(job.decision.scheduler_name), "spec",
                 "schedulerName");
    } else {
        set_scheduler(&job, NULL, NULL);
    }
    ask_gatekeeper(&job, false);
    deny_if_partly_read(&job, app);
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
    job->decision.executor = job->executor;
    job->decision.pod = job->driver ? job->driver : job->executor;
}

static const char *scheduler_name_of(const struct job *job)
{
    if (!spark_pod_is_live(job->driver) && !job->executor && job->app)
        return text_or(job->app->batch_scheduler, job->app->roles[SPARK_DRIVER].scheduler_name);
    const struct spark_pod *pod = job->driver;
    if (job->executor && !(pod && asked_by_pod(job->view, pod)))
        pod = job->executor;
    return pod ? pod->scheduler_name : NULL;
}

struct job planner_find_job(struct plan_view *view, const struct spark_app *app,
                            const struct spark_pod *pod)
{
    struct job job =
        new_job(view, NULL,
                app ? (struct job_key){SCOPE_APPLICATION, app->namespace, app->name, app->launcher}
                    : planner_run_key(pod));
    find_stored(&job);
    /* The caller's may have been deleted from the cache meanwhile. */
    if (app)
        job.app = job.decision.app = app;
    else if (pod->role == SPARK_DRIVER)
        job.driver = pod;
    const char *name = scheduler_name_of(&job);
    set_scheduler(
        &job,
        text_is(name, DEFAULT_SCHEDULER) ? NULL : settings_scheduler_called(view->settings, name),
        name);
    return job;
}

struct job planner_job_of_group(struct plan_view *view, const struct group *group)
{
    struct job job = new_job(view, group->scheduler, group->key);
    job.decision.group_name = group->name;
    find_stored(&job);
    return job;
}

/* Objects can grow after they were admitted. */
static void report_partly_read(struct job *job)
{
    const struct decision *decision = &job->decision;
    const char *field = decision->stored ? decision->stored->left_out : NULL;
    if (!field && decision->wanted && decision->pod)
        field = text_or(job->app ? job->app->left_out : NULL, decision->pod->left_out);
    if (field)
        list_append(job->arena, &job->decision.notices, job_too_much(job, field));
}

static struct decision reconcile(struct job *job)
{
    if (job->scheduler->gate && job->key.scope == SCOPE_RUN && job->key.name) {
        job->scheduler->reconcile(job);
    } else if (job->scheduler_names.count) {
        /* Read first, so that a write fails if the group has changed since the pods were read. */
        if (job->scheduler->groups)
            job_find_group(job, group_name(job->arena, job->scheduler, job->key));
        find_stored(job);
        job->scheduler->reconcile(job);
        report_partly_read(job);
    }
    return job->decision;
}

struct decision planner_reconcile(struct plan_view *view, const struct scheduler *scheduler,
                                  struct job_key key)
{
    struct job job = new_job(view, scheduler, key);
    return reconcile(&job);
}

/* Audit mode has neither gated the driver nor put it in a group, so it previews what it would
 * write. */
static struct decision preview_settings(struct plan_view *view, const struct settings_map *map,
                                        const struct spark_pod *driver)
{
    struct job job = job_of_pod(view, driver, driver, NULL);
    job.settings_map = map;
    submitted_find(&job, map->earlier_note);
    job.previewed = job.submitted;
    if (job.previewed && job.scheduler && job.scheduler->groups)
        job.scheduler->preview(&job);
    if (job.previewed)
        ask_gatekeeper(&job, true);
    return (struct decision){.group_name = job.decision.group_name,
                             .unwritten_note = job.submitted_note,
                             .written = job.decision.written,
                             .gate_written = job.decision.gate_written};
}

struct decision planner_admit_settings(struct plan_view *view, const struct settings_map *map)
{
    const struct spark_pod owned = {map->namespace, .owner = map->owner,
                                    .owner_uid = map->owner_uid};
    if (!view->settings->reads_settings || !map->owner)
        return (struct decision){0};
    const struct spark_pod *driver = view->owner(view, &owned);
    if (!submitted_is_genuine(map, driver) || app_of(view, driver))
        return (struct decision){0};
    if (settings_gatekeeper(view->settings) && pairs_get(driver->marks.labels, GATED_JOB_LABEL)) {
        struct job gated =
            new_job(view, settings_gatekeeper(view->settings), planner_run_key(driver));
        gated.driver = driver;
        gated.settings_map = map;
        submitted_note_on_driver(&gated);
        return gated.decision;
    }
    const struct scheduler *scheduler = asked_by_pod(view, driver);
    if (view->settings->audit && !(scheduler && scheduler_group_of(scheduler, driver->marks)))
        return preview_settings(view, map, driver);
    if (!scheduler || !scheduler->groups)
        return (struct decision){0};
    struct job job = new_job(view, scheduler, planner_run_key(driver));
    job.settings_map = map;
    struct decision decision = reconcile(&job);
    /* Any other write, and every notice, is left to the reconciler. */
    bool tells_news = job.submitted_note && decision.wanted &&
                      !(decision.stored && text_is(decision.stored->submitted, job.submitted_note));
    decision.notices = (struct list){0};
    return tells_news ? decision : (struct decision){0};
}

struct decision planner_admit_group(struct plan_view *view, const struct group *group)
{
    struct job job = new_job(view, group->scheduler, group->key);
    const struct group_rules *rules = job.scheduler->groups;
    if (job.key.scope == SCOPE_RUN && job.scheduler_names.count && rules->admit_run_group)
        rules->admit_run_group(&job, group);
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
        .run = role == SPARK_DRIVER && app->launcher->server_role ? NULL : "<app id>",
        .scheduler_name = source->scheduler_name,
        .priority_class = source->priority_class,
        .marks = source->marks,
        .requests = source->requests,
        .default_profile = true,
    };
    return pod;
}

static void imagine_json(struct job *job)
{
    const struct spark_app_role *role = &job->previewed->roles[job->incoming->role];
    job->incoming_json = arena_json(
        job->arena, json_pack("{s:O*, s:{s:O*}}", "spec", json_parse(job->arena, role->placement),
                              "metadata", "labels", json_parse(job->arena, role->labels)));
}

struct decision planner_preview(struct plan_view *view, const struct spark_app *app)
{
    /* The webhook sees only the pods of a launcher that stores no application. */
    const struct spark_app *seen = app->launcher->kind.api_version ? app : NULL;
    const struct spark_pod *executor = imagine_pod(view->arena, app, SPARK_EXECUTOR);
    const struct spark_pod *driver =
        app->client_mode ? NULL : imagine_pod(view->arena, app, SPARK_DRIVER);
    struct job job = job_of_pod(view, driver ? driver : executor, driver, seen);
    if (!job.scheduler || is_left_out(&job))
        job = job_of_pod(view, executor, driver, seen);
    job.previewed = app;
    if (job.scheduler) {
        imagine_json(&job);
        job.will_be_gated = will_be_gated(&job);
        job.scheduler->preview(&job);
    }
    job.incoming = driver ? driver : executor;
    job.executor = driver ? NULL : executor;
    ask_gatekeeper(&job, true);
    deny_if_partly_read(&job, app);
    if (!job.decision.scheduler && !job.decision.gatekeeper)
        job.decision = (struct decision){.notices = job.decision.notices};
    advice_on_settings(view, app, &job.decision.notices);
    advice_on_nodes(view, app, &job.decision);
    advice_on_namespace(view, app, &job.decision);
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
    struct job job = planner_job_of_group(view, listed);
    hand_back_release(&job, job_find_group(&job, listed->name));
    return job.decision;
}

struct decision planner_open_gate(struct plan_view *view, const struct scheduler *scheduler,
                                  struct job_key key)
{
    struct job job = new_job(view, scheduler, key);
    scheduler->gate->hand_back(&job);
    return job.decision;
}
