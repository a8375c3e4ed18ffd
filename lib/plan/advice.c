#include "lib/plan/advice.h"

#include "lib/base/text.h"
#include "lib/plan/cost.h"
#include "lib/plan/nodes.h"
#include "lib/plan/reservation.h"

#include <inttypes.h>
#include <string.h>
#include <strings.h>

static const struct notice_code tiny_amount = {"ReservationTooSmall", SEVERITY_WARNING,
                                               CHECK_JOB_SETTINGS};
static const struct notice_code no_scheduler = {"NoBatchScheduler", SEVERITY_WARNING,
                                                CHECK_JOB_SETTINGS};
static const struct notice_code misspelt = {"SchedulerMisspelt", SEVERITY_WARNING,
                                            CHECK_JOB_SETTINGS};
static const struct notice_code no_node = {"NoSuitableNode", SEVERITY_WARNING, CHECK_JOB_SETTINGS};

static const struct notice_code refused = {"PodsRefused", SEVERITY_WARNING, CHECK_JOB_SETTINGS};
static const struct notice_code start_limit = {"StartTimeLimited", SEVERITY_INFO};

/* The sizes, in MiB, that someone who left out the unit may have had in mind. */
enum { LEAST_LIKELY_MIB = 256, MOST_LIKELY_MIB = 256 * 1024 };

static void add(struct arena *arena, struct list *notices, struct notice notice)
{
    list_append(arena, notices, ARENA_COPY(arena, notice));
}

static bool is_in_bytes(const char *resource)
{
    return text_is(resource, "memory") || text_is(resource, "ephemeral-storage") ||
           text_starts(resource, "hugepages-");
}

/* To Spark both "4096m" and "4096" are MiB. To Kubernetes they are millibytes and bytes. */
static const char *respell_amount(struct arena *arena, quantity value)
{
    bool was_milli = value % QUANTITY_ONE || value < LEAST_LIKELY_MIB * QUANTITY_ONE;
    int64_t mib = (int64_t)(was_milli ? value * 1000 / QUANTITY_ONE : value / QUANTITY_ONE);
    if (mib > MOST_LIKELY_MIB)
        return "write it in Mi or Gi";
    return arena_printf(arena, "write %" PRId64 "Mi", mib);
}

static void check_amounts(struct arena *arena, const struct spark_app *app, struct list *notices)
{
    resources_each(amount, app->resources) {
        if (!is_in_bytes(amount->name) || amount->value >= QUANTITY_MIB)
            continue;
        const char *cause =
            arena_printf(arena, "%s has %s %s, which to Kubernetes is about %" PRId64 " bytes",
                         app->launcher->resources_field, amount->name,
                         resources_format(arena, amount->name, amount->value),
                         (int64_t)(amount->value / QUANTITY_ONE));
        add(arena, notices,
            (struct notice){&tiny_amount, cause, respell_amount(arena, amount->value)});
    }
}

const char *advice_respell_scheduler(const struct settings *settings, const char *name)
{
    const char *meant = NULL;
    for (const struct scheduler_names *entry = settings->schedulers; name && entry->scheduler;
         entry++)
        list_each(const char, known, entry->names) {
            if (text_is(name, known))
                return NULL;
            if (strcasecmp(name, known) == 0)
                meant = known;
        }
    return meant;
}

static void check_spelling(struct plan_view *view, const struct spark_app *app,
                           struct list *notices)
{
    for (enum spark_role role = 0; role < SPARK_ROLES; role++) {
        const char *name = text_or(app->batch_scheduler, app->roles[role].scheduler_name);
        const char *meant = advice_respell_scheduler(view->settings, name);
        if (!meant)
            continue;
        const char *cause = arena_printf(
            view->arena, "%s \"%s\" names no scheduler, because case matters",
            app->batch_scheduler ? app->launcher->scheduler_field : "schedulerName", name);
        add(view->arena, notices,
            (struct notice){&misspelt, cause, arena_printf(view->arena, "write %s", meant)});
        return;
    }
}

static bool is_a_choice(const char *scheduler_name)
{
    return scheduler_name && !text_is(scheduler_name, DEFAULT_SCHEDULER);
}

static bool names_a_scheduler(const struct spark_app *app)
{
    return app->batch_scheduler || is_a_choice(app->roles[SPARK_DRIVER].scheduler_name) ||
           is_a_choice(app->roles[SPARK_EXECUTOR].scheduler_name);
}

/* The scheduler whose queue annotation is on the job's pods, or NULL. */
static const struct scheduler_names *annotated_for(const struct settings *settings,
                                                   const struct spark_app *app)
{
    for (const struct scheduler_names *entry = settings->schedulers; entry->scheduler; entry++) {
        const struct queue_rules *rules = entry->scheduler->queues;
        if (!rules || !entry->names.count || text_among(DEFAULT_SCHEDULER, entry->names))
            continue;
        for (enum spark_role role = 0; role < SPARK_ROLES; role++)
            if (pairs_get(app->roles[role].marks.annotations, rules->annotation))
                return entry;
    }
    return NULL;
}

static bool has_options(const struct spark_app *app)
{
    return app->queue || app->resources.count;
}

static const struct spark_pod *stored_driver(struct plan_view *view, const struct spark_app *app)
{
    if (!app->launcher->chooses_scheduler || !app->namespace || !app->name)
        return NULL;
    return view->pod(view, SPARK_DRIVER,
                     (struct job_key){SCOPE_APPLICATION, app->namespace, app->name, app->launcher});
}

static void check_queue_is_read(struct plan_view *view, const struct spark_app *app,
                                struct list *notices)
{
    struct arena *arena = view->arena;
    const struct launcher *launcher = app->launcher;
    const struct scheduler_names *annotated = annotated_for(view->settings, app);
    if (names_a_scheduler(app) || !(has_options(app) || annotated))
        return;
    const struct spark_pod *driver = stored_driver(view, app);
    if (driver && is_a_choice(driver->scheduler_name))
        return;

    const char *setting = app->queue ? launcher->queue_field : launcher->resources_field;
    if (!has_options(app))
        setting = arena_printf(arena, "annotation %s", annotated->scheduler->queues->annotation);
    const char *cause = arena_printf(
        arena, "the job names no batch scheduler, so %s has no effect%s", setting,
        advice_may_have_default(launcher) && !driver ? " unless the operator has a default one"
                                                     : "");
    const char *fix = arena_printf(
        arena, "set %s%s%s", text_or(launcher->scheduler_field, "spark.kubernetes.scheduler.name"),
        annotated ? " to " : "", annotated ? (const char *)annotated->names.items[0] : "");
    add(arena, notices, (struct notice){&no_scheduler, cause, fix});
}

void advice_on_settings(struct plan_view *view, const struct spark_app *app, struct list *notices)
{
    /* What Spark refuses comes first, and the rest may follow from it. */
    if (app->error)
        return;
    check_amounts(view->arena, app, notices);
    check_spelling(view, app, notices);
    check_queue_is_read(view, app, notices);
}

/*
 * With the tolerations that the pod may get after Spark has built it. ExtendedResourceToleration
 * adds one for each device that it requests, and a gatekeeper those of the nodes that it picks.
 */
static const char *placement_once_admitted(struct arena *arena, const struct spark_app_role *role,
                                           bool is_gated)
{
    const json_t *given = json_parse(arena, role->placement);
    json_auto_t *tolerations = json_array();
    json_array_extend(tolerations, json_at(given, "tolerations"));
    resources_each(amount, role->requests)
        if (strchr(amount->name, '/'))
            json_array_append_new(
                tolerations,
                json_pack("{s:o,s:s}", "key", text_json(amount->name), "operator", "Exists"));
    if (is_gated)
        json_array_append_new(tolerations, json_pack("{s:s}", "operator", "Exists"));
    json_auto_t *placement = json_pack("{s:O*,s:O}", "nodeSelector", json_at(given, "nodeSelector"),
                                       "tolerations", tolerations);
    return json_format(arena, placement);
}

/* A group's reservation says itself when a pod is larger than every node. */
static bool tells_of_size(const struct decision *preview)
{
    if (!preview->wanted)
        return false;
    list_each(const struct notice, notice, preview->notices)
        if (notice->code == &reservation_reduced || notice->code == &reservation_too_large)
            return true;
    return false;
}

void advice_on_nodes(struct plan_view *view, const struct spark_app *app, struct decision *preview)
{
    struct arena *arena = view->arena;
    /* Every scheduler has the same nodes, so any will do for a job that has none. */
    const struct capacity *capacity = view->capacity(
        view, preview->scheduler ? preview->scheduler : view->settings->schedulers[0].scheduler);
    /* A pool that has been scaled to zero has no node to show. */
    if (app->error || capacity->grows)
        return;
    const char *last_cause = NULL;
    for (enum spark_role role = 0; role < SPARK_ROLES; role++) {
        const struct spark_app_role *pod = &app->roles[role];
        bool is_absent = role == SPARK_DRIVER ? app->client_mode : app->no_executor_pods;
        if (is_absent ||
            (tells_of_size(preview) && !capacity_has_node_for(capacity, pod->requests)))
            continue;
        struct node_problem problem =
            nodes_check(arena, capacity, pod->requests,
                        placement_once_admitted(arena, pod, preview->gatekeeper != NULL));
        if (!problem.cause || text_is(problem.cause, last_cause))
            continue;
        last_cause = problem.cause;
        const char *cause = arena_printf(
            arena, "%s %s", role == SPARK_DRIVER ? "the driver" : "each executor", problem.cause);
        add(arena, &preview->notices, (struct notice){&no_node, cause, problem.fix});
    }
}

/* Only warnings, since another webhook may yet give the pods what they lack. */
void advice_on_namespace(struct plan_view *view, const struct spark_app *app,
                         struct decision *preview)
{
    struct arena *arena = view->arena;
    if (app->error)
        return;
    struct job job = {
        arena, view, {.namespace = text_or(app->namespace, "default")}, .previewed = app};
    struct cost driver = cost_of(&job, SPARK_DRIVER);
    struct cost cost = driver.refusal ? driver : cost_refusal_of_executors(&job);
    if (cost.refusal)
        add(arena, &preview->notices,
            (struct notice){&refused,
                            arena_printf(arena, "%s cannot be created: %s",
                                         driver.refusal ? "the driver" : "the executors",
                                         cost.refusal),
                            cost.fix});
    if (app->start_limit > 0 && (preview->scheduler || preview->gatekeeper))
        add(arena, &preview->notices,
            (struct notice){&start_limit,
                            arena_printf(arena,
                                         "its operator fails it if its driver waits in line for %s",
                                         clock_format_age(app->start_limit / SECOND).text),
                            arena_printf(arena, "set %s to 0", app->launcher->start_limit_field)});
}

bool advice_needs_default(const struct plan_view *view, const struct spark_app *app)
{
    return advice_may_have_default(app->launcher) && !names_a_scheduler(app) &&
           (has_options(app) || annotated_for(view->settings, app));
}

const struct spark_app *advice_with_default(struct plan_view *view, const struct spark_app *app,
                                            struct list drivers)
{
    if (!advice_needs_default(view, app))
        return app;
    list_each(const struct spark_pod, driver, drivers) {
        if (driver->launcher != app->launcher || !text_is(driver->namespace, app->namespace) ||
            !is_a_choice(driver->scheduler_name))
            continue;
        const struct spark_app *its = view->app(view, app->launcher, app->namespace, driver->app);
        if (!its || names_a_scheduler(its))
            continue;
        struct spark_app defaulted = *app;
        defaulted.batch_scheduler = driver->scheduler_name;
        return ARENA_COPY(view->arena, defaulted);
    }
    return app;
}
