#include "lib/plan/tenants.h"

#include "lib/plan/cost.h"
#include "lib/plan/obstacle.h"
#include "lib/plan/planner.h"
#include "lib/plan/submitted.h"

static void find_settings(struct job *job)
{
    const struct group *group = NULL;
    if (job->scheduler && job->driver && scheduler_group_of(job->scheduler, job->driver->marks))
        group = job_find_group(job, scheduler_group_of(job->scheduler, job->driver->marks));
    submitted_find(job, group ? group->submitted : NULL);
}

const struct tenant *tenants_describe(struct plan_view *view, const struct spark_app *app,
                                      const struct spark_pod *driver, const char *namespace)
{
    struct arena *arena = view->arena;
    struct tenant *tenant = ARENA_MAKE(arena, struct tenant, planner_find_job(view, app, driver));
    struct job *job = &tenant->job;
    job->key.namespace = namespace;
    job->driver = driver; /* And not that of an earlier run. */
    tenant->has_driver = driver && driver->uid;
    tenant->executors = tenant->has_driver ? view->executors(view, driver) : 0;
    job->executor = tenant->executors ? job->executor : NULL;
    find_settings(job);
    tenant->demand = demand_find(job, NULL);
    struct gang gang = {cost_of(job, SPARK_DRIVER).charge, cost_of(job, SPARK_EXECUTOR).charge,
                        .executors = tenant->demand.executors, tenant->demand.minimum,
                        tenant->demand.executors > 0};
    gang.whole = resources_add(arena, gang.driver, gang.executors, gang.executor);
    tenant->gang = gang;
    if (tenant->has_driver)
        tenant->used = resources_add(arena, gang.driver, tenant->executors, gang.executor);
    tenant->is_blocked =
        (driver && tenant->has_driver && (driver->exited || obstacle_of_job_on_nodes(job).code)) ||
        (!tenant->executors && obstacle_of_executors(job).code);
    return tenant;
}

static bool awaits_driver(const struct spark_app *app)
{
    return !app->client_mode && !app->error &&
           (app->is_resuming || app->phase == APP_STARTING || app->phase == APP_RERUNNING);
}

static void add_drivers(struct plan_view *view, const char *namespace, struct tenants *tenants,
                        json_t *with_driver)
{
    struct resources used = {0};
    struct list drivers = view->all_in(view, ALL_DRIVERS, namespace);
    list_each(const struct spark_pod, driver, drivers) {
        if (driver->role != SPARK_DRIVER || !spark_pod_is_live(driver))
            continue;
        const struct spark_app *app =
            driver->app ? view->app(view, driver->launcher, namespace, driver->app) : NULL;
        if (app && app->suspended)
            continue; /* Its operator is about to delete it. */
        if (app && app->uid)
            json_object_set_new(with_driver, app->uid, json_true());
        const struct tenant *tenant = tenants_describe(view, app, driver, namespace);
        list_append(view->arena, &tenants->under_way, tenant);
        used = resources_add(view->arena, used, 1, tenant->used);
    }
    /* The watch of quotas may be behind that of pods. */
    tenants->used = resources_max(view->arena, quota_used(view->arena, tenants->quotas), used);
}

/* A driver that is larger than a whole quota will be refused, so it takes no room from others. */
static void add_coming(struct arena *arena, struct tenants *tenants, const struct tenant *tenant)
{
    if (!quota_shortage(tenants->quotas, (struct resources){0}, tenant->gang.driver).quota)
        list_append(arena, &tenants->under_way, tenant);
}

struct tenants tenants_find(struct plan_view *view, const char *namespace)
{
    struct tenants tenants = {view->all_in(view, ALL_QUOTAS, namespace)};
    json_auto_t *with_driver = json_object();
    if (tenants.quotas.count)
        add_drivers(view, namespace, &tenants, with_driver);
    struct list apps = view->all_in(view, ALL_APPS, namespace);
    list_each(const struct spark_app, app, apps) {
        if (app->hold == APP_HOLD_OURS)
            list_append(view->arena, &tenants.held, tenants_describe(view, app, NULL, namespace));
        else if (tenants.quotas.count && awaits_driver(app) &&
                 !json_object_get(with_driver, text_or(app->uid, "")))
            add_coming(view->arena, &tenants, tenants_describe(view, app, NULL, namespace));
    }
    return tenants;
}

struct resources tenants_coming(struct arena *arena, const struct tenants *tenants)
{
    struct resources coming = {0};
    list_each(const struct tenant, tenant, tenants->under_way)
        coming = resources_add(arena, coming, !tenant->has_driver, tenant->gang.driver);
    return coming;
}

bool tenants_delay_executor(const struct job *job)
{
    struct plan_view *view = job->view;
    struct list quotas = view->all_in(view, ALL_QUOTAS, job->key.namespace);
    if (!quotas.count ||
        !quota_shortage(quotas, quota_used(job->arena, quotas), cost_of(job, SPARK_EXECUTOR).charge)
             .quota)
        return false;
    struct list drivers = view->all_in(view, ALL_DRIVERS, job->key.namespace);
    list_each(const struct spark_pod, driver, drivers) {
        if (!spark_pod_drives(driver) || !view->executors(view, driver))
            continue;
        /* The sample is a bound one if there is any, and may just have gone. */
        const struct spark_pod *sample = view->pod(view, SPARK_EXECUTOR, planner_run_key(driver));
        if (!sample || sample->bound)
            return true;
    }
    return false;
}
