#include "lib/schedulers/kueue/request.h"

#include "lib/base/text.h"
#include "lib/plan/demand.h"
#include "lib/plan/reservation.h"
#include "lib/plan/submitted.h"
#include "lib/schedulers/kueue/queues.h"

#include <inttypes.h>
#include <string.h>

/* Users' priority classes end at a billion, so this puts a surplus executor below every driver. */
#define SURPLUS_HANDICAP 1000000001

enum { LONGEST_STEM = 50 };

/* A retry may reuse its driver's name, so the pod's UID is part of it. */
static const char *name_for(struct arena *arena, const char *pod, const char *uid)
{
    size_t length = strnlen(pod, LONGEST_STEM);
    while (length && strchr(".-", pod[length - 1]))
        length--;
    return arena_printf(arena, "%.*s-%08" PRIx32, (int)length, pod,
                        (uint32_t)text_hash(TEXT_HASH_SEED, uid));
}

static json_t *new_workload(const struct job *job, const char *name, const char *queue,
                            const char *driver_uid)
{
    return arena_json(job->arena,
                      json_pack("{s:s, s:s, s:{s:o, s:o, s:{s:s, s:s*}, s:{s:s*}}, s:{s:o, s:[]}}",
                                "apiVersion", KUEUE_API, "kind", "Workload", "metadata", "name",
                                text_json(name), "namespace", text_json(job->key.namespace),
                                "labels", "app.kubernetes.io/managed-by", MANAGER_NAME,
                                GATED_JOB_LABEL, job->key.name, "annotations", DRIVER_NOTE,
                                driver_uid, "spec", "queueName", text_json(queue), "podSets"));
}

/*
 * Kueue chooses a flavor that suits the pods' own selector, affinity and tolerations. Without
 * limits it would take a LimitRange's default ones, and refuse any request above them.
 */
static void add_set(struct arena *arena, json_t *workload, enum spark_role role, int32_t count,
                    struct resources requests, const char *placement)
{
    json_t *spec = json_pack("{s:[{s:s, s:{s:o, s:o}}]}", "containers", "name",
                             spark_role_name(role), "resources", "requests",
                             resources_json(requests), "limits", resources_json(requests));
    json_object_update(spec, json_parse(arena, placement));
    json_array_append_new(json_at(workload, "spec", "podSets"),
                          json_pack("{s:s, s:i, s:{s:o}}", "name", spark_role_name(role), "count",
                                    count, "template", "spec", spec));
}

/* The executors to ask for. */
struct executors {
    struct demand demand;
    const char *placement;
    bool guessed;
};

static struct executors find_executors(struct job *job, const struct spark_pod *first,
                                       const char *placement)
{
    struct executors found = {demand_find(job, NULL)};
    if (first->role == SPARK_EXECUTOR) {
        found.demand.executor = first->requests;
        found.demand.executors = found.demand.executors ? found.demand.executors : 1;
        found.demand.minimum = found.demand.minimum ? found.demand.minimum : 1;
        found.placement = placement;
        return found;
    }
    if (job_description(job))
        found.placement = job_description(job)->roles[SPARK_EXECUTOR].placement;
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
    return find_executors(&quiet, first, NULL).demand;
}

/* The driver may get another flavor. Then this is too few, and the rest come as surplus. */
static int32_t executors_that_fit(struct job *job, const struct cluster_queue *queue,
                                  struct resources driver, struct executors executors)
{
    struct demand demand = executors.demand;
    int32_t fitting = demand.executors;
    struct amount limit = {0};
    resources_each(most, queue->most) {
        int32_t within = capacity_executors_within(*most, driver, demand.executor, fitting);
        limit = within < fitting ? *most : limit;
        fitting = within;
    }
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

json_t *request_for_job(struct job *job, const struct spark_pod *first, const char *placement)
{
    struct arena *arena = job->arena;
    bool has_driver = first->role == SPARK_DRIVER;
    const char *queue = queues_asked(job, first);
    json_t *workload = new_workload(job,
                                    has_driver ? name_for(arena, first->name, first->uid)
                                               : name_for(arena, "spark-executors", job->key.name),
                                    queue, has_driver ? first->uid : NULL);
    queues_spell_priority(job, first, json_at(workload, "spec"));

    struct executors executors = find_executors(job, first, placement);
    const struct cluster_queue *limits = queues_behind(job, queue);
    struct resources driver = has_driver ? first->requests : (struct resources){0};
    int32_t count =
        limits ? executors_that_fit(job, limits, driver, executors) : executors.demand.executors;
    if (has_driver)
        add_set(arena, workload, SPARK_DRIVER, 1, driver, placement);
    if (count)
        add_set(arena, workload, SPARK_EXECUTOR, count, executors.demand.executor,
                executors.placement);

    json_put(workload,
             json_sprintf("%016" PRIx64, text_hash(TEXT_HASH_SEED, json_format(arena, workload))),
             "metadata", "annotations", SPEC_NOTE);
    return workload;
}

json_t *request_for_executor(struct job *job, const struct workload *jobs,
                             const struct gated_pod *executor, bool is_vital)
{
    json_t *workload = new_workload(job, name_for(job->arena, executor->name, executor->uid),
                                    jobs->queue, executor->driver_uid);
    int64_t priority = (int64_t)jobs->priority - (is_vital ? 0 : SURPLUS_HANDICAP);
    json_put(workload, json_integer(priority > INT32_MIN ? priority : INT32_MIN), "spec",
             "priority");
    json_put(workload,
             json_pack("[{s:s, s:s, s:s, s:s}]", "apiVersion", "v1", "kind", "Pod", "name",
                       executor->name, "uid", executor->uid),
             "metadata", "ownerReferences");
    add_set(job->arena, workload, SPARK_EXECUTOR, 1, executor->requests, executor->placement);
    return workload;
}
