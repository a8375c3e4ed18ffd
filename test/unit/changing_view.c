#include "test/unit/changing_view.h"

static const struct plan_view *steady(struct plan_view *plan)
{
    return &((struct changing_view *)plan)->steady;
}

static const void *as_it_is_now(struct plan_view *plan, const void *record)
{
    struct changing_view *changing = (struct changing_view *)plan;
    bool has_changed = --changing->lookups_left < 0;
    bool exists = changing->change == OBJECTS_APPEAR ? has_changed : !has_changed;
    return exists ? record : NULL;
}

static const struct spark_app *find_app(struct plan_view *plan, const struct launcher *launcher,
                                        const char *namespace, const char *name)
{
    return as_it_is_now(plan, steady(plan)->app(plan, launcher, namespace, name));
}

static const struct spark_pod *find_owner(struct plan_view *plan, const struct spark_pod *executor)
{
    return as_it_is_now(plan, steady(plan)->owner(plan, executor));
}

static const struct spark_pod *find_pod(struct plan_view *plan, enum spark_role role,
                                        struct job_key key)
{
    return as_it_is_now(plan, steady(plan)->pod(plan, role, key));
}

static const struct group *find_group(struct plan_view *plan, const struct scheduler *scheduler,
                                      const char *namespace, const char *name)
{
    return as_it_is_now(plan, steady(plan)->group(plan, scheduler, namespace, name));
}

static const void *find_own(struct plan_view *plan, const struct own_kind *kind, int index,
                            const char *namespace, const char *key, enum freshness freshness)
{
    return as_it_is_now(plan, steady(plan)->own(plan, kind, index, namespace, key, freshness));
}

static bool find_own_of_job(struct plan_view *plan, const struct own_kind *kind, struct job_key key,
                            enum freshness freshness, struct list *records)
{
    return !as_it_is_now(plan, kind) ||
           steady(plan)->own_of_job(plan, kind, key, freshness, records);
}

void changing_view_open(struct changing_view *changing, struct cluster *cluster,
                        struct arena *arena, enum change change, int lookups)
{
    struct plan_view *plan = &changing->view.plan;
    view_open(&changing->view, cluster, arena, VIEW_CACHED, 0);
    changing->steady = *plan;
    changing->change = change;
    changing->lookups_left = lookups;
    plan->app = find_app;
    plan->owner = find_owner;
    plan->pod = find_pod;
    plan->group = find_group;
    plan->own = find_own;
    plan->own_of_job = find_own_of_job;
}
