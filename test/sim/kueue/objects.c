#include "test/sim/kueue/objects.h"

#include "lib/base/quantity.h"
#include "lib/base/text.h"
#include "test/sim/kueue/quota.h"

#define API "kueue.x-k8s.io/v1beta2"
#define COHORT "all"

static json_t *cluster_wide(const char *kind, const char *name)
{
    json_t *object = object_new(API, kind, name, 0);
    json_object_del(json_at(object, "metadata"), "namespace");
    return object;
}

static json_t *queue_name(int queue)
{
    return json_string(object_name("queue", queue).text);
}

static json_t *cores(int count)
{
    return json_sprintf("%d", count);
}

json_t *object_of_flavor(void)
{
    return cluster_wide("ResourceFlavor", FLAVOR);
}

json_t *object_of_local_queue(int queue)
{
    json_t *object = object_new(API, "LocalQueue", object_name("queue", queue).text, 0);
    json_put(object, queue_name(queue), "spec", "clusterQueue");
    return object;
}

static json_t *cluster_queue_spec(const struct sim_case *spec, int queue)
{
    const struct kueue_spec *kueue = &spec->kueue;
    int nominal = quota_nominal(spec, queue);
    int capability = spec->queues[queue].capability;
    json_t *quotas = json_pack("[{s:s, s:o, s:o*}, {s:s, s:s}]", "name", "cpu", "nominalQuota",
                               cores(nominal), "borrowingLimit",
                               kueue->has_cohort && capability ? cores(capability - nominal) : NULL,
                               "name", "memory", "nominalQuota", "1000Gi");
    return json_pack("{s:s*, s:s, s:{}, s:{s:s, s:s}, s:[{s:[s, s], s:[{s:s, s:o}]}]}",
                     "cohortName", kueue->has_cohort ? COHORT : NULL, "queueingStrategy",
                     kueue_strategy(kueue), "namespaceSelector", "preemption", "withinClusterQueue",
                     kueue_within_queue(kueue), "reclaimWithinCohort", kueue_reclaim(kueue),
                     "resourceGroups", "coveredResources", "cpu", "memory", "flavors", "name",
                     FLAVOR, "resources", quotas);
}

json_t *object_of_cluster_queue(const struct sim_case *spec, int queue, struct queue_usage usage)
{
    json_t *object = cluster_wide("ClusterQueue", object_name("queue", queue).text);
    json_put(object, cluster_queue_spec(spec, queue), "spec");
    json_put(object,
             json_pack("{s:i, s:[{s:[{s:s, s:o}]}]}", "pendingWorkloads", usage.pending,
                       "flavorsReservation", "resources", "name", "cpu", "total",
                       cores(usage.used)),
             "status");
    return object;
}

static void add_queue_label(json_t *object, const struct sim_job *job)
{
    json_put(object, queue_name(job->spec->queue), "metadata", "labels",
             "kueue.x-k8s.io/queue-name");
}

json_t *object_of_queued_application(const struct sim_job *job)
{
    json_t *object = object_of_application(job);
    json_object_del(json_at(object, "spec"), "batchScheduler");
    json_object_del(json_at(object, "spec"), "batchSchedulerOptions");
    json_put(object, json_string(object_name("priority", job->spec->priority).text), "spec",
             "driver", "priorityClassName");
    add_queue_label(object, job);
    return object;
}

json_t *object_of_queued_pod(const struct sim_job *job, const struct pod *pod)
{
    json_t *object = object_of_pod(job, pod, NULL);
    json_put(object, json_string("default-scheduler"), "spec", "schedulerName");
    json_object_del(json_at(object, "metadata", "annotations"), "scheduling.volcano.sh/queue-name");
    if (!pod->number)
        add_queue_label(object, job);
    return object;
}

static json_t *find_condition(const json_t *workload, const char *type)
{
    return json_find(json_at(workload, "status", "conditions"), "type", type);
}

static bool holds(const json_t *workload, const char *type)
{
    return text_is(json_text(find_condition(workload, type), "status"), "True");
}

static int cpu_of_each(const json_t *set)
{
    quantity cpu = 0;
    json_each(container, json_at(set, "template", "spec", "containers"))
        quantity_from_json(json_at(container, "resources", "requests", "cpu"), &cpu);
    return (int)(cpu / QUANTITY_ONE);
}

void object_read_workload(struct sim_workload *workload)
{
    const json_t *object = workload->object;
    const json_t *sets = json_at(object, "spec", "podSets");
    const json_t *executors = json_find(sets, "name", "executor");
    const json_t *returned =
        json_find(json_at(object, "status", "reclaimablePods"), "name", "executor");
    workload->priority = (int)json_integer_value(json_at(object, "spec", "priority"));
    workload->driver_cpu = cpu_of_each(json_find(sets, "name", "driver"));
    workload->executor_cpu = cpu_of_each(executors);
    workload->count = (int)json_integer_value(json_at(executors, "count"));
    workload->min_count = (int)json_integer_value(json_at(executors, "minCount"));
    workload->reclaimable = (int)json_integer_value(json_at(returned, "count"));
    workload->is_finished = holds(object, "Finished");
    workload->is_out_of_line = find_condition(object, "Requeued") && !holds(object, "Requeued");
    workload->has_quota = holds(object, "QuotaReserved");
    if (!workload->has_quota || !holds(object, "Evicted"))
        workload->preemption = NULL;
}

static void set_condition(json_t *workload, const char *type, bool is_true, const char *reason,
                          const char *message, int now)
{
    if (!json_at(workload, "status", "conditions"))
        json_put(workload, json_array(), "status", "conditions");
    json_t *condition = find_condition(workload, type);
    if (!condition)
        json_array_append_new(json_at(workload, "status", "conditions"), condition = json_object());
    json_object_update_new(condition,
                           json_pack("{s:s, s:s, s:s, s:s, s:o}", "type", type, "status",
                                     is_true ? "True" : "False", "reason", reason, "message",
                                     message, "lastTransitionTime", object_time(now)));
}

bool object_refuse(json_t *workload, const char *message, int now)
{
    if (text_is(json_text(find_condition(workload, "QuotaReserved"), "message"), message))
        return false;
    set_condition(workload, "QuotaReserved", false, "Pending", message, now);
    return true;
}

static json_t *assignment(const char *name, int count, int cpu)
{
    return json_pack("{s:s, s:i, s:{s:s, s:s}, s:{s:o, s:o}}", "name", name, "count", count,
                     "flavors", "cpu", FLAVOR, "memory", FLAVOR, "resourceUsage", "cpu",
                     cores(count * cpu), "memory", json_sprintf("%dGi", count));
}

void object_admit(const struct sim_workload *workload, int now)
{
    json_t *object = workload->object;
    json_t *sets = json_array();
    if (workload->driver_cpu)
        json_array_append_new(sets, assignment("driver", 1, workload->driver_cpu));
    if (workload->count)
        json_array_append_new(sets,
                              assignment("executor", workload->admitted, workload->executor_cpu));
    json_put(object,
             json_pack("{s:o, s:o}", "clusterQueue", queue_name(queue_of(workload)),
                       "podSetAssignments", sets),
             "status", "admission");
    set_condition(object, "QuotaReserved", true, "QuotaReserved", "Quota reserved", now);
    set_condition(object, "Admitted", true, "Admitted", "The workload is admitted", now);
    if (holds(object, "Evicted")) {
        set_condition(object, "Evicted", false, "QuotaReserved", "Previously evicted", now);
        set_condition(object, "Preempted", false, "QuotaReserved", "Previously preempted", now);
    }
}

void object_evict(const struct sim_workload *victim, const struct sim_workload *preemptor,
                  const char *cause, int now)
{
    ARENA(arena);
    const char *message = arena_printf(
        arena,
        "Preempted to accommodate a workload (UID: %s, JobUID: UNKNOWN) due to %s; preemptor path: "
        "/" COHORT "/queue-%d; preemptee path: /" COHORT "/queue-%d",
        json_text(preemptor->object, "metadata", "uid"), cause, queue_of(preemptor),
        queue_of(victim));
    set_condition(victim->object, "Evicted", true, "Preempted", message, now);
    set_condition(victim->object, "Preempted", true, "Preempted", message, now);
}
