#include "lib/plan/suspend.h"

#include "lib/base/text.h"
#include "lib/plan/planner.h"
#include "lib/plan/quota_line.h"

static const struct notice_code suspended = {"Suspended", SEVERITY_INFO};
static const struct notice_code would_deadlock = {"QuotaDeadlock", SEVERITY_ERROR,
                                                  CHECK_WAITING_JOB};

static bool is_ours(const struct decision *decision)
{
    return (decision->scheduler || decision->gatekeeper) && !decision->denial;
}

static json_t *patch_for(struct arena *arena, bool suspends)
{
    json_t *patch = arena_json(arena, json_object());
    json_put(patch, suspends ? json_true() : json_null(), "spec", "suspend");
    json_put(patch, json_string_or_null(suspends ? "quota" : NULL), "metadata", "annotations",
             SUSPENDED_NOTE);
    return patch;
}

static bool may_suspend(const struct plan_view *view, const struct spark_app *app)
{
    return view->settings->suspends && app && app->hold == APP_HOLD_NONE && !app->error;
}

void suspend_admit(struct plan_view *view, const struct spark_app *app, struct decision *preview)
{
    struct arena *arena = view->arena;
    if (!may_suspend(view, app) || !is_ours(preview) ||
        !view->all_in(view, ALL_QUOTAS, app->namespace).count)
        return;
    struct tenants tenants = tenants_find(view, app->namespace);
    list_append(arena, &tenants.held, tenants_describe(view, app, NULL, app->namespace));
    const struct verdict *verdict = quota_line_holds(quota_line_decide(view, &tenants), app);
    if (!verdict)
        return;
    preview->patch = patch_for(arena, true);
    list_append(arena, &preview->notices,
                ARENA_MAKE(arena, struct notice, &suspended,
                           arena_printf(arena, "it waits with spec.suspend set, because %s",
                                        quota_line_describe(arena, tenants.quotas, verdict)),
                           "spark-gang resumes it when there is room"));
}

void suspend_leave_to_owner(struct plan_view *view, struct decision *preview)
{
    preview->patch = patch_for(view->arena, false);
    json_object_del(preview->patch, "spec");
    list_append(view->arena, &preview->notices,
                ARENA_MAKE(view->arena, struct notice, &suspended,
                           "it was waiting for a ResourceQuota, and is now suspended by you",
                           "spark-gang will not resume it; clear spec.suspend to run it"));
}

void suspend_check_driver(struct plan_view *view, const struct spark_pod *driver,
                          struct decision *decision)
{
    struct arena *arena = view->arena;
    if (!is_ours(decision) || !view->all_in(view, ALL_QUOTAS, driver->namespace).count)
        return;
    /* An application with no driver yet can still be suspended, or refused in its turn. */
    struct tenants tenants = tenants_find(view, driver->namespace);
    struct list all = tenants.under_way;
    int waiting = 0;
    tenants.under_way = (struct list){0};
    list_each(const struct tenant, tenant, all) {
        if (tenant->has_driver)
            list_append(arena, &tenants.under_way, tenant);
        waiting += tenant->has_driver && tenant_lacks_executor(tenant);
    }
    const struct tenant *new = tenants_describe(view, decision->app, driver, driver->namespace);
    /* If the driver itself does not fit, the quota says so in its own words. */
    if (!waiting || quota_shortage(tenants.quotas, tenants.used, new->gang.driver).quota)
        return;
    list_append(arena, &tenants.under_way, new);
    struct deadlock deadlock = quota_line_deadlock(arena, &tenants);
    if (!quota_line_is_stuck(&deadlock, new))
        return;
    decision->action = ACTION_NONE;
    decision->denial = ARENA_MAKE(
        arena, struct notice, &would_deadlock,
        arena_printf(arena,
                     "with this driver, jobs in namespace %s would deadlock before they could get "
                     "an executor: %s",
                     driver->namespace, quota_describe(arena, deadlock.shortage, "an executor")),
        "submit it again once one of the namespace's jobs has ended");
}

static void write_for(struct job *job, const struct spark_app *app, bool suspends, const char *why)
{
    json_t *body = patch_for(job->arena, suspends);
    json_put(body, json_string_or_null(app->version), "metadata", "resourceVersion");
    job_write(job, (struct write){suspends ? "suspend" : "resume", "PATCH", &app->launcher->kind,
                                  .name = app->name, .body = body, app->version, why,
                                  .cache_suffices = true});
}

/* The newest that loses nothing by it: its driver, if it has one, has no node yet. */
static const struct tenant *find_suspendable(struct plan_view *view, struct list tenants)
{
    const struct tenant *newest = NULL;
    list_each(const struct tenant, tenant, tenants) {
        const struct spark_app *app = tenant->job.app;
        if (!may_suspend(view, app) || tenant->is_blocked ||
            (tenant->has_driver && tenant->job.driver->bound) ||
            (newest && app->created < newest->job.app->created))
            continue;
        struct decision preview = planner_preview(view, app);
        if (is_ours(&preview))
            newest = tenant;
    }
    return newest;
}

/* All that are under way, if there is no room even for their drivers. */
static struct list find_stuck(struct arena *arena, const struct tenants *tenants)
{
    return quota_shortage(tenants->quotas, tenants->used, tenants_coming(arena, tenants)).quota
               ? tenants->under_way
               : quota_line_deadlock(arena, tenants).stuck;
}

/* Applications that came together, or while no replica ran, or that run again, were not held. */
static void undo_deadlock(struct job *job, struct tenants *tenants)
{
    const struct tenant *tenant;
    while ((tenant = find_suspendable(job->view, find_stuck(job->arena, tenants)))) {
        write_for(job, tenant->job.app, true, "its driver would leave no room for an executor");
        tenants->used = resources_add(job->arena, tenants->used, -1, tenant->used);
        struct list rest = {0};
        list_each(const struct tenant, other, tenants->under_way)
            if (other != tenant)
                list_append(job->arena, &rest, other);
        tenants->under_way = rest;
    }
}

struct decision suspend_reconcile(struct plan_view *view, const char *namespace)
{
    struct job job = {view->arena, view, {SCOPE_QUOTAS, namespace}};
    struct tenants tenants = tenants_find(view, namespace);
    undo_deadlock(&job, &tenants);
    if (job.decision.writes.count || !tenants.held.count)
        return job.decision;
    const struct line *line = quota_line_decide(view, &tenants);
    job.decision.again_at = line->again_at;
    list_each(const struct tenant, tenant, tenants.held)
        if (!view->settings->suspends || !quota_line_holds(line, tenant->job.app))
            write_for(&job, tenant->job.app, false, "it need wait no longer for a ResourceQuota");
    return job.decision;
}

struct decision suspend_hand_back(struct plan_view *view, const struct spark_app *listed)
{
    struct job job = {view->arena, view, {SCOPE_QUOTAS, listed->namespace}};
    const struct spark_app *app =
        view->app(view, listed->launcher, listed->namespace, listed->name);
    if (app && app->hold == APP_HOLD_OURS)
        write_for(&job, app, false, "resumed, since nobody else would resume it");
    return job.decision;
}
