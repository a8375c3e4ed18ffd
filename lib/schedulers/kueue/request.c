#include "lib/schedulers/kueue/request.h"

#include "lib/base/text.h"
#include "lib/plan/reservation.h"
#include "lib/plan/submitted.h"
#include "lib/schedulers/kueue/flavors.h"
#include "lib/schedulers/kueue/names.h"
#include "lib/schedulers/kueue/pod_sets.h"
#include "lib/schedulers/kueue/topology.h"

#include <inttypes.h>
#include <string.h>

static const struct notice_code topology_ignored = {"TopologyIgnored", SEVERITY_WARNING,
                                                    CHECK_JOB_SETTINGS};

/*
 * Kueue's marks that do not go on to a Workload. They are about single pods, or are its own for
 * kinds of Workload that ours are not, or would let whoever makes a pod raise its priority.
 */
static const char *const not_passed_on[] = {
    "pod",       "role-hash",  "retriable-", "managed",     "job-",       "workload",
    "is-group-", "component-", "elastic-",   "concurrent-", "multikueue", "priority-boost"};

static bool is_passed_on(const char *key)
{
    if (!text_starts(key, KUEUE_PREFIX))
        return text_starts(key, PROVISIONING_PREFIX);
    for (size_t i = 0; i < COUNT(not_passed_on); i++)
        if (text_starts(key + strlen(KUEUE_PREFIX), not_passed_on[i]))
            return false;
    return true;
}

static void pass_on(json_t *workload, const char *map, struct pairs marks)
{
    for (size_t i = 0; i < marks.count; i++)
        if (is_passed_on(marks.items[i].key) && *marks.items[i].value)
            json_put(workload, text_json(marks.items[i].value), "metadata", map,
                     marks.items[i].key);
}

static json_t *new_workload(const struct job *job, const char *name, const char *queue,
                            struct spark_marks marks)
{
    json_t *workload = arena_json(
        job->arena, json_pack("{s:s, s:s, s:{s:o, s:o, s:{s:s, s:s*}}, s:{s:o, s:[]}}",
                              "apiVersion", KUEUE_API, "kind", "Workload", "metadata", "name",
                              text_json(name), "namespace", text_json(job->key.namespace), "labels",
                              "app.kubernetes.io/managed-by", MANAGER_NAME, GATED_JOB_LABEL,
                              job->key.name, "spec", "queueName", text_json(queue), "podSets"));
    if (job->driver && job->driver->role == SPARK_DRIVER)
        pass_on(workload, "annotations", job->driver->marks.annotations);
    pass_on(workload, "annotations", marks.annotations);
    if (job->app)
        pass_on(workload, "annotations", job->app->annotations);
    return workload;
}

/* The executors to ask for. */
struct executors {
    struct demand demand;
    bool guessed;
};

static struct executors find_executors(struct job *job, const struct spark_pod *first)
{
    struct executors found = {demand_find(job, NULL)};
    if (first->role == SPARK_EXECUTOR) {
        found.demand.executor = first->requests;
        found.demand.executors = found.demand.executors ? found.demand.executors : 1;
        found.demand.minimum = found.demand.minimum ? found.demand.minimum : 1;
        return found;
    }
    found.guessed = found.demand.executors && !found.demand.executor.count;
    if (found.guessed) {
        found.demand.executor = first->requests;
        found.demand.executors = 1;
        /* A guess must never keep a job from running. */
        found.demand.mode = MODE_AUTO;
        found.demand.minimum = 0;
        reservation_report_guess(job);
    }
    return found;
}

struct demand request_demand(const struct job *job, const struct spark_pod *first)
{
    struct job quiet = *job;
    quiet.decision.notices = (struct list){0};
    submitted_find(&quiet, NULL);
    return find_executors(&quiet, first).demand;
}

/*
 * How many executors fit in one flavor beside the driver. If Kueue puts the driver in another, more
 * would fit, and those come in a batch.
 */
static int32_t count_fitting(const struct cluster_queue *queue, struct resources driver,
                             struct resources executor, int32_t count, struct amount *limit)
{
    resources_each(most, queue->most) {
        int32_t within = capacity_executors_within(*most, driver, executor, count);
        *limit = within < count ? *most : *limit;
        count = within;
    }
    return count;
}

/* Whether the driver and one executor could fit if each had a flavor of its own. */
static bool may_fit_apart(const struct cluster_queue *queue, struct resources driver,
                          struct resources executor)
{
    bool fits = true;
    resources_each(most, queue->most) {
        quantity for_driver = resources_get(driver, most->name);
        quantity for_executor = resources_get(executor, most->name);
        fits &= for_driver <= most->value && for_executor <= most->value &&
                for_driver + for_executor <= resources_get(queue->limit, most->name);
    }
    return fits;
}

static int32_t executors_that_fit(struct job *job, const struct cluster_queue *queue,
                                  struct resources driver, struct executors executors)
{
    struct demand demand = executors.demand;
    struct amount limit = {0};
    int32_t fitting = count_fitting(queue, driver, demand.executor, demand.executors, &limit);
    if (!fitting && demand.executors && !executors.guessed)
        fitting = may_fit_apart(queue, driver, demand.executor);
    if (fitting == demand.executors || executors.guessed)
        return fitting;
    const char *cause =
        arena_printf(job->arena, "ClusterQueue \"%s\" can give at most %s %s", queue->name,
                     limit.name, resources_format(job->arena, limit.name, limit.value));
    if (fitting)
        job_notice(job, &reservation_reduced, "raise that quota to run more at once",
                   "%s reserves %d of %d executors, because %s", job_describe(job), fitting,
                   demand.executors, cause);
    else
        job_notice(job, &reservation_too_large, "make its pods smaller or raise that quota",
                   "%s does not fit even with one executor: %s", job_describe(job), cause);
    return fitting ? fitting : 1;
}

/* Kueue counts claims that are made for each pod, and refuses a Workload with any other. */
static void drop_shared_claims(json_t *spec)
{
    json_t *claims = json_at(spec, "resourceClaims");
    for (size_t i = json_array_size(claims); i > 0; i--)
        if (!json_text(json_array_get(claims, i - 1), "resourceClaimTemplateName"))
            json_array_remove(claims, i - 1);
}

/* What is only a guess must not be what keeps the driver waiting. */
static json_t *predict_executor(const struct job *job, const struct cluster_queue *queue,
                                const struct spark_app_role *driver, struct executors executors)
{
    struct arena *arena = job->arena;
    const struct spark_app *description = job_description(job);
    struct spark_app_role role = {0};
    if (description)
        role = description->roles[SPARK_EXECUTOR];
    role.requests = executors.demand.executor;
    json_t *spec = pod_sets_spec(arena, SPARK_EXECUTOR, &role, driver);

    bool is_whole_pod =
        executors.guessed || (!job->app && job_annotation(job, SPARK_DRIVER, MEMORY_HINT));
    json_t *injected = arena_json(arena, json_deep_copy(spec));
    pod_sets_add_injected(arena, injected, driver,
                          job->app ? &job->app->roles[SPARK_DRIVER] : NULL);
    struct amount limit = {0};
    if (!is_whole_pod && (!queue || count_fitting(queue, driver->requests,
                                                  spark_pod_requests(arena, injected), 1, &limit)))
        spec = injected;

    /* Hints name no toleration, and a webhook may add one. Each real executor is checked. */
    if (queue && flavors_misfit(job, queue, role.requests, spec).by_taints)
        json_put(spec, json_pack("[{s:s}]", "operator", "Exists"), "tolerations");
    return spec;
}

/* By itself Kueue never sees these annotations, so they must not be why it refuses the job. */
static json_t *executors_topology(struct job *job, const struct cluster_queue *queue,
                                  struct pairs annotations, int32_t whole)
{
    if (!queue || flavors_offer_topology(job, queue))
        return topology_request(job->arena, annotations, whole);
    if (pairs_get(annotations, REQUIRED_TOPOLOGY))
        job_notice(job, &topology_ignored, "give one of its flavors a topologyName",
                   "the executors of %s may run anywhere in spite of " REQUIRED_TOPOLOGY
                   ", because ClusterQueue \"%s\" has no flavor with a topology",
                   job_describe(job), queue->name);
    return NULL;
}

static void add_executors(struct job *job, json_t *workload, const struct spark_pod *first,
                          const struct spark_app_role *template)
{
    struct arena *arena = job->arena;
    const struct cluster_queue *queue = queues_behind(job, queues_asked(job, first));
    struct executors executors = find_executors(job, first);
    bool has_driver = first->role == SPARK_DRIVER;
    json_t *spec = has_driver ? predict_executor(job, queue, template, executors)
                              : pod_sets_spec(arena, SPARK_EXECUTOR, template, template);
    drop_shared_claims(spec);
    executors.demand.executor = spark_pod_requests(arena, spec);
    struct resources driver = has_driver ? first->requests : (struct resources){0};
    int32_t count =
        queue ? executors_that_fit(job, queue, driver, executors) : executors.demand.executors;

    struct pairs annotations = has_driver ? (struct pairs){0} : first->marks.annotations;
    if (has_driver && job_description(job))
        annotations = job_description(job)->roles[SPARK_EXECUTOR].marks.annotations;
    if (count)
        pod_sets_add(workload, SPARK_EXECUTOR, count, spec,
                     executors_topology(job, queue, annotations, count));
}

json_t *request_for_job(struct job *job, const struct spark_pod *first,
                        const struct spark_app_role *template)
{
    struct arena *arena = job->arena;
    bool has_driver = first->role == SPARK_DRIVER;
    /* A retry may reuse its driver's name. */
    const char *name = has_driver ? names_for_workload(arena, first->name, first->uid)
                                  : names_for_workload(arena, "spark-executors", job->key.name);
    json_t *workload = new_workload(job, name, queues_asked(job, first), first->marks);
    pass_on(workload, "labels", first->marks.labels);
    if (job->app)
        pass_on(workload, "labels", job->app->labels);
    queues_spell_priority(job, first, json_at(workload, "spec"));
    long seconds;
    if (text_to_count(queues_label(job, first, TIME_LIMIT_LABEL), INT32_MAX, &seconds) && seconds)
        json_put(workload, json_integer(seconds), "spec", "maximumExecutionTimeSeconds");

    if (has_driver && first->uid)
        json_put(workload, text_json(first->uid), "metadata", "annotations", DRIVER_NOTE);
    if (has_driver)
        pod_sets_add(workload, SPARK_DRIVER, 1,
                     pod_sets_spec(arena, SPARK_DRIVER, template, template),
                     topology_request(arena, first->marks.annotations, 1));
    add_executors(job, workload, first, template);
    json_put(workload,
             json_sprintf("%016" PRIx64, text_hash(TEXT_HASH_SEED, json_format(arena, workload))),
             "metadata", "annotations", SPEC_NOTE);
    return workload;
}

json_t *request_for_batch(struct job *job, const struct workload *jobs, struct list members,
                          int32_t priority)
{
    struct arena *arena = job->arena;
    const struct gated_pod *first = members.items[0];
    const char *name = names_for_workload(arena, first->name,
                                          arena_printf(arena, "%s/%s", first->uid, first->version));
    json_t *workload = new_workload(job, name, jobs->queue, first->template->role.marks);
    json_put(workload, json_integer(priority), "spec", "priority");
    /* Whoever holds jobs back does so on the first pod, and would not come back for these. */
    json_object_del(json_at(workload, "metadata", "annotations"), HELD_BY_NOTE);
    const char *versions = NULL;
    list_each(const struct gated_pod, member, members)
        versions =
            versions ? arena_printf(arena, "%s,%s", versions, member->version) : member->version;
    json_put(workload, text_json(versions), "metadata", "annotations", MEMBERS_NOTE);

    const struct spark_app_role *template = &first->template->role;
    json_t *spec = pod_sets_spec(arena, SPARK_EXECUTOR, template, template);
    drop_shared_claims(spec);
    json_t *set = pod_sets_add(
        workload, SPARK_EXECUTOR, (int32_t)members.count, spec,
        executors_topology(job, queues_behind(job, jobs->queue), template->marks.annotations, 0));
    if (members.count > 1)
        json_put(set, json_integer(1), "minCount");
    if (first->driver_uid)
        json_put(set, text_json(first->driver_uid), "template", "metadata", "annotations",
                 DRIVER_NOTE);
    return workload;
}
