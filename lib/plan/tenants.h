/* The Spark jobs that share a namespace's ResourceQuotas, and what each counts for there. */
#pragma once

#include "lib/plan/demand.h"
#include "lib/plan/gang.h"

struct tenant {
    struct job job;
    struct demand demand;
    struct gang gang;      /* In charges; see quota.h. Its executor is empty if nothing tells. */
    struct resources used; /* By its stored pods, pending or not. */
    int32_t executors;     /* How many of those are executors. */
    bool has_driver;
    bool is_blocked; /* Spark has exited, or it has an obstacle. */
};

struct tenants {
    struct list quotas;
    struct resources used; /* By all pods, Spark's or not. */
    struct list under_way; /* Those that have a driver, or are about to. */
    struct list held;      /* The applications that we have suspended. */
};

/* The view must answer from the cache. With no quota, only `held` is filled in. */
struct tenants tenants_find(struct plan_view *view, const char *namespace);

/* The job of an application or else a driver, stored or not. */
const struct tenant *tenants_describe(struct plan_view *view, const struct spark_app *app,
                                      const struct spark_pod *driver, const char *namespace);

/* What the drivers that are about to be created will count for. */
struct resources tenants_coming(struct arena *arena, const struct tenants *tenants);

/* Whether a quota has no room for an executor of the job, while other jobs' executors run. */
bool tenants_delay_executor(const struct job *job);

/* Whether it wants executors, has none, and could use one. */
static inline bool tenant_lacks_executor(const struct tenant *tenant)
{
    return tenant->gang.executors && !tenant->executors && !tenant->is_blocked;
}
