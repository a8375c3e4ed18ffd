/* The annotations that a plain spark-submit needs where its settings cannot tell its size. */
#include "lib/plan/job.h"
#include "webhook/commands/explain/explain.h"

/* "nvidia.com/gpu=1,ephemeral-storage=10Gi", or NULL if there is only cpu and memory. */
static const char *other_resources(struct arena *arena, struct resources requests)
{
    struct resources rest =
        resources_with(arena, resources_with(arena, requests, "cpu", 0), "memory", 0);
    const char *text = NULL;
    resources_each(amount, rest)
        text = arena_printf(arena, "%s%s%s=%s", text ? text : "", text ? "," : "", amount->name,
                            resources_format(arena, amount->name, amount->value));
    return text;
}

static bool has_hint(const struct spark_app *app, const char *key)
{
    return pairs_get(app->roles[SPARK_DRIVER].marks.annotations, key) ||
           pairs_get(app->roles[SPARK_EXECUTOR].marks.annotations, key);
}

/* Those that describe the job's executors, and that it does not have yet. Of struct pair. */
static struct list missing_hints(struct arena *arena, const struct spark_app *app)
{
    struct resources executor = app->roles[SPARK_EXECUTOR].requests;
    const struct pair all[] = {
        {EXECUTORS_HINT, arena_printf(arena, "%d", app->initial_executors)},
        {CPU_HINT, resources_format(arena, "cpu", resources_get(executor, "cpu"))},
        {MEMORY_HINT, resources_format(arena, "memory", resources_get(executor, "memory"))},
        {RESOURCES_HINT, other_resources(arena, executor)},
    };
    /* In client mode the first pod is an executor, which shows its own size. */
    bool needs_size = !app->no_executor_pods && !app->client_mode;
    struct list hints = {0};
    for (size_t i = 0; i < (needs_size ? COUNT(all) : 1); i++)
        if (all[i].value && !has_hint(app, all[i].key))
            list_append(arena, &hints, ARENA_MAKE(arena, struct pair, all[i].key, all[i].value));
    return hints;
}

static struct pairs with_hints(struct arena *arena, struct pairs annotations, struct list hints)
{
    struct pair *items = arena_alloc(arena, hints.count + annotations.count, sizeof *items);
    list_each(const struct pair, hint, hints)
        items[hint_index] = *hint;
    for (size_t i = 0; i < annotations.count; i++)
        items[hints.count + i] = annotations.items[i];
    return (struct pairs){items, hints.count + annotations.count};
}

static bool reserve_alike(struct decision a, struct decision b)
{
    if (a.gate_written && !json_equal(a.gate_written, b.gate_written))
        return false;
    if (a.wanted && b.wanted)
        return resources_equal(a.wanted->min_resources, b.wanted->min_resources);
    return a.written == b.written || json_equal(a.written, b.written);
}

struct list explain_add_hints(struct plan_view *view, struct spark_app *app)
{
    struct arena *arena = view->arena;
    enum spark_role role = app->client_mode ? SPARK_EXECUTOR : SPARK_DRIVER;
    struct list hints = missing_hints(arena, app);
    struct spark_app hinted = *app;
    hinted.roles[role].marks.annotations =
        with_hints(arena, app->roles[role].marks.annotations, hints);

    /* A count cannot tell dynamic allocation's minimum, so it is no gain over the settings. */
    struct decision unaided = planner_preview(view, app);
    bool settings_suffice = (unaided.wanted || unaided.gatekeeper) &&
                            view->settings->reads_settings && !app->client_mode;
    struct list settings = {0};
    if (settings_suffice || reserve_alike(unaided, planner_preview(view, &hinted)))
        return settings;

    *app = hinted;
    list_each(const struct pair, hint, hints)
        list_append(arena, &settings,
                    ARENA_MAKE(arena, struct pair,
                               arena_printf(arena, "spark.kubernetes.%s.annotation.%s",
                                            spark_role_name(role), hint->key),
                               hint->value));
    return settings;
}
