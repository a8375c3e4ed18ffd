#include "lib/plan/cost.h"

#include "lib/base/text.h"
#include "lib/plan/demand.h"
#include "lib/plan/limit_range.h"

#include <string.h>

static struct list quotas_of(const struct job *job)
{
    return job->view->all_in(job->view, ALL_QUOTAS, job->key.namespace);
}

static json_t *spec_of(struct arena *arena, const struct spark_app_role *role)
{
    if (role->parts)
        return json_parse(arena, role->parts);
    struct resources limits = role->terms ? role->terms->limits
                                          : resources_with(arena, (struct resources){0}, "memory",
                                                           resources_get(role->requests, "memory"));
    /* Spark gives a device a limit that equals its request. */
    resources_each(request, role->requests)
        if (strchr(request->name, '/'))
            limits = resources_with(arena, limits, request->name, request->value);
    return arena_json(arena,
                      json_pack("{s:[{s:{s:o, s:o}}]}", "containers", "resources", "requests",
                                resources_json(role->requests), "limits", resources_json(limits)));
}

/* A quota on cpu or memory refuses a pod in which any container leaves that key out. */
static bool leaves_out(const json_t *spec, const char *key)
{
    const char *field = text_starts(key, "limits.") ? "limits" : "requests";
    const char *resource = text_starts(key, field) ? key + strlen(field) + 1 : key;
    if ((!text_is(resource, "cpu") && !text_is(resource, "memory")) || json_at(spec, "resources"))
        return false;
    bool is_left_out = false;
    json_each(container, json_at(spec, "containers"))
        is_left_out |= !json_at(container, "resources", field, resource);
    json_each(container, json_at(spec, "initContainers"))
        is_left_out |= !json_at(container, "resources", field, resource);
    return is_left_out;
}

static void check_required_keys(const struct job *job, enum spark_role role, const json_t *spec,
                                struct cost *cost)
{
    struct list quotas = quotas_of(job);
    list_each(const struct quota, quota, quotas)
        list_each(const char, key, quota->keys) {
            if (cost->refusal || !leaves_out(spec, key) || !quota_applies(quota, cost->pod))
                continue;
            cost->refusal = arena_printf(
                job->arena, "ResourceQuota \"%s\" refuses a pod unless each container has %s",
                quota->name, key);
            cost->fix =
                text_is(key, "limits.cpu")
                    ? arena_printf(job->arena,
                                   "set spark.kubernetes.%s.limit.cores (the operator's "
                                   "coreLimit) and a limit on each sidecar, and submit again",
                                   spark_role_name(role))
                    : "give that to each sidecar and init container, and submit again";
        }
}

static struct cost predict(const struct job *job, enum spark_role role,
                           const struct spark_app_role *pod)
{
    struct arena *arena = job->arena;
    json_t *spec = spec_of(arena, pod);
    struct cost cost = {
        .refusal = limit_range_apply(
            arena, job->view->all_in(job->view, ALL_LIMIT_RANGES, job->key.namespace), spec),
        .fix =
            "set its requests and limits within that range and submit again, or change the range"};
    struct pod_terms terms = pod->terms ? *pod->terms : (struct pod_terms){0};
    terms.limits = spark_pod_terms(arena, spec).limits;
    cost.pod = (struct pod_cost){spark_pod_requests(arena, spec), ARENA_COPY(arena, terms),
                                 pod->priority_class};
    /* A driver that names no class shows the cluster's default. */
    bool driver_has_default =
        job->driver && !(job->app && job->app->roles[SPARK_DRIVER].priority_class);
    if (!pod->priority_class && job->app && driver_has_default)
        cost.pod.priority_class = job->driver->priority_class;
    check_required_keys(job, role, spec, &cost);
    return cost;
}

static struct cost find(const struct job *job, enum spark_role role)
{
    const struct spark_pod *pod = job_pod(job, role);
    if (pod && pod->default_profile && !job->previewed)
        return (struct cost){{pod->requests, pod->terms, pod->priority_class}};
    const struct spark_app *description = job->previewed ? job->previewed : job_description(job);
    struct spark_app_role predicted =
        description ? description->roles[role] : (struct spark_app_role){0};
    if (role == SPARK_EXECUTOR && !job->app) {
        /* Hints give a pod's size, but none of its limits. */
        struct job quiet = *job;
        quiet.decision.notices = (struct list){0};
        struct resources hinted = demand_find(&quiet, NULL).executor;
        if (hinted.count && !resources_equal(hinted, predicted.requests))
            return (struct cost){{hinted, .priority_class = predicted.priority_class}};
    }
    return predicted.requests.count ? predict(job, role, &predicted) : (struct cost){0};
}

struct cost cost_of(const struct job *job, enum spark_role role)
{
    struct cost cost = find(job, role);
    cost.charge = quota_charge(job->arena, quotas_of(job), cost.pod);
    return cost;
}

struct cost cost_refusal_of_executors(const struct job *job)
{
    struct arena *arena = job->arena;
    const struct spark_app *description = job->previewed ? job->previewed : job_description(job);
    struct list quotas = quotas_of(job);
    bool has_rules =
        quotas.count || job->view->all_in(job->view, ALL_LIMIT_RANGES, job->key.namespace).count;
    if (!has_rules || (description && description->no_executor_pods))
        return (struct cost){0};
    struct cost executor = cost_of(job, SPARK_EXECUTOR);
    if (executor.refusal || !executor.charge.count)
        return executor;
    struct resources both =
        resources_add(arena, cost_of(job, SPARK_DRIVER).charge, 1, executor.charge);
    struct quota_shortage shortage = quota_shortage(quotas, (struct resources){0}, both);
    if (!shortage.quota)
        return (struct cost){0};
    return (struct cost){
        .refusal = arena_printf(arena, "with nothing else running, %s",
                                quota_describe(arena, shortage, "the driver with one executor")),
        .fix = "make its pods smaller and submit again, or raise the quota"};
}
