#include "test/sim/objects.h"

#include "lib/base/json.h"
#include "lib/base/quantity.h"
#include "lib/base/table.h"
#include "lib/base/text.h"
#include "lib/plan/job.h"

#include <stdio.h>

#define VOLCANO_API "scheduling.volcano.sh/v1beta1"
#define DRIVER_CONTAINER "spark-kubernetes-driver"

static const char *const phases[] = {
    [PHASE_PENDING] = "Pending", [PHASE_INQUEUE] = "Inqueue", [PHASE_RUNNING] = "Running"};

struct object_name object_name(const char *prefix, int number)
{
    struct object_name name;
    snprintf(name.text, sizeof name.text, "%.20s-%d", prefix, number);
    return name;
}

json_t *object_time(int time)
{
    return json_string(clock_format_time(EPOCH + time).text);
}

json_t *object_new(const char *api_version, const char *kind, const char *name, int created)
{
    return json_pack("{s:s, s:s, s:{s:s, s:s, s:s, s:o}}", "apiVersion", api_version, "kind", kind,
                     "metadata", "namespace", NAMESPACE, "name", name, "uid", name,
                     "creationTimestamp", object_time(created));
}

static json_t *cpu_of(int cores)
{
    char text[16];
    snprintf(text, sizeof text, "%d", cores);
    return json_pack("{s:s}", "cpu", text);
}

static json_t *resources_of(int cores, const char *memory)
{
    json_t *resources = cpu_of(cores);
    json_put(resources, json_string(memory), "memory");
    return resources;
}

/* With Spark's overhead, 640m comes to the 1Gi that every pod requests, and no more may. */
static json_t *application_spec(const struct job_spec *job)
{
    json_t *spec = json_pack(
        "{s:s, s:{s:s, s:s}, s:{s:i, s:s}, s:{s:i, s:s, s:i}}", "batchScheduler", "volcano",
        "batchSchedulerOptions", "queue", object_name("queue", job->queue).text,
        "priorityClassName", object_name("priority", job->priority).text, "driver", "cores",
        job->driver_cpu, "memory", "640m", "executor", "cores", job->executor_cpu, "memory",
        job->is_refused ? "1664m" : "640m", "instances", job->executors);
    if (job->is_dynamic)
        json_put(spec,
                 json_pack("{s:b, s:i, s:i}", "enabled", true, "minExecutors", job->min_executors,
                           "maxExecutors", MAX_EXECUTORS),
                 "dynamicAllocation");
    return spec;
}

json_t *object_of_application(const struct sim_job *job)
{
    static const char *const states[] = {[STAGE_SUSPENDED] = "SUSPENDED",
                                         [STAGE_RESUMED] = "SUSPENDED",
                                         [STAGE_REFUSED] = "SUBMISSION_FAILED",
                                         [STAGE_SUBMITTED] = "SUBMITTED"};
    json_t *object = object_new("sparkoperator.k8s.io/v1beta2", "SparkApplication",
                                object_name("job", job->number).text, job->spec->arrives);
    json_put(object, application_spec(job->spec), "spec");
    if (job->stage == STAGE_SUSPENDED) {
        json_put(object, json_true(), "spec", "suspend");
        json_put(object, json_string("quota"), "metadata", "annotations", SUSPENDED_NOTE);
    }
    const char *state = job->outcome == OUTCOME_FINISHED ? "COMPLETED" : "FAILED";
    if (job->stage > STAGE_NEW)
        json_put(object,
                 json_pack("{s:s, s:{s:s}}", "submissionID", "first", "applicationState", "state",
                           job->outcome ? state : states[job->stage]),
                 "status");
    return object;
}

static json_t *pod_status(const struct pod *pod)
{
    if (pod->state == POD_GATED)
        return json_pack("{s:s, s:[{s:s, s:s}]}", "phase", "Pending", "conditions", "type",
                         "PodScheduled", "reason", "SchedulingGated");
    if (pod->state == POD_PENDING)
        return json_pack("{s:s, s:[{s:s, s:s, s:s}]}", "phase", "Pending", "conditions", "type",
                         "PodScheduled", "reason", "Unschedulable", "message", "no node has room");
    if (pod->state == POD_FINISHED)
        return json_pack("{s:s}", "phase", "Succeeded");
    json_t *status = json_pack(
        "{s:s, s:[{s:s, s:o}]}", "phase", pod->state >= POD_RUNNING ? "Running" : "Pending",
        "conditions", "type", "PodScheduled", "lastTransitionTime", object_time(pod->bound));
    if (pod->state == POD_LINGERING)
        json_put(status,
                 json_pack("[{s:s, s:{s:{}}}]", "name", DRIVER_CONTAINER, "state", "terminated"),
                 "containerStatuses");
    if (pod->state < POD_RUNNING)
        json_put(status,
                 json_pack("[{s:{s:{s:s}}}]", "state", "waiting", "reason",
                           pod->state == POD_BROKEN ? "ImagePullBackOff" : "ContainerCreating"),
                 "containerStatuses");
    return status;
}

static json_t *pod_spec(const struct sim_job *job, const struct pod *pod)
{
    json_t *spec = json_pack("{s:s, s:i, s:s, s:[{s:{s:o}}]}", "schedulerName", "volcano",
                             "priority", job->spec->priority, "priorityClassName",
                             object_name("priority", job->spec->priority).text, "containers",
                             "resources", "requests", resources_of(pod_cpu(job, pod), "1Gi"));
    if (!pod->number) {
        json_put(spec, json_string("Never"), "restartPolicy");
        json_put(json_array_get(json_at(spec, "containers"), 0), json_string(DRIVER_CONTAINER),
                 "name");
    }
    if (pod->node != NO_NODE)
        json_put(spec, json_string(object_name("node", pod->node).text), "nodeName");
    return spec;
}

static json_t *pod_labels(const struct sim_job *job, const struct pod *pod)
{
    json_t *labels = json_pack("{s:s, s:s}", "spark-role", pod->number ? "executor" : "driver",
                               "spark-app-selector", object_name("run", job->number).text);
    if (job->spec->is_plain)
        return labels;
    json_put(labels, json_string(object_name("job", job->number).text),
             "sparkoperator.k8s.io/app-name");
    json_put(labels, json_string("first"), "sparkoperator.k8s.io/submission-id");
    return labels;
}

static json_t *hints(const struct job_spec *job)
{
    return json_pack("{s:s, s:o, s:o, s:s}", "scheduling.volcano.sh/queue-name",
                     object_name("queue", job->queue).text, EXECUTORS_HINT,
                     json_sprintf("%d", job->executors), CPU_HINT,
                     json_sprintf("%d", job->executor_cpu), MEMORY_HINT, "1Gi");
}

json_t *object_of_pod(const struct sim_job *job, const struct pod *pod, json_t *annotations)
{
    struct object_name app = object_name("job", job->number);
    struct object_name driver = object_name(app.text, DRIVER);
    json_t *object = object_new("v1", "Pod", object_name(app.text, pod->number).text, pod->created);
    json_t *metadata = json_at(object, "metadata");
    json_put(metadata, pod_labels(job, pod), "labels");
    if (annotations)
        json_put(metadata, json_incref(annotations), "annotations");
    else if (job->spec->is_plain)
        json_put(metadata, hints(job->spec), "annotations");
    if (pod->number)
        json_put(
            metadata,
            json_pack("[{s:s, s:s, s:s}]", "kind", "Pod", "name", driver.text, "uid", driver.text),
            "ownerReferences");
    json_put(object, pod_spec(job, pod), "spec");
    json_put(object, pod_status(pod), "status");
    return object;
}

json_t *object_of_queue(const struct world *world, int queue)
{
    const struct queue_spec *spec = &world->spec->queues[queue];
    json_t *object = object_new(VOLCANO_API, "Queue", object_name("queue", queue).text, 0);
    json_put(object, json_integer(spec->weight), "spec", "weight");
    if (spec->capability)
        json_put(object, cpu_of(spec->capability), "spec", "capability");
    if (world->spec->has_deserved)
        json_put(object, resources_of(case_share(world->spec, queue), "400Gi"), "spec", "deserved");
    json_put(object, json_string("Open"), "status", "state");
    json_put(object, cpu_of(world->allocated[queue]), "status", "allocated");
    return object;
}

json_t *object_of_node(int node, int cpu)
{
    json_t *object = object_new("v1", "Node", object_name("node", node).text, 0);
    json_put(object, resources_of(cpu, "1000Gi"), "status", "allocatable");
    json_put(object, json_pack("[{s:s, s:s}]", "type", "Ready", "status", cpu ? "True" : "Unknown"),
             "status", "conditions");
    return object;
}

/* The group that Volcano makes for a Deployment's pod. */
json_t *object_of_service_group(const struct sim_case *spec)
{
    json_t *object =
        object_new(VOLCANO_API, "PodGroup", "podgroup-00000000-0000-0000-0000-000000000000", 0);
    json_put(object,
             json_pack("[{s:s, s:s, s:b}]", "kind", "ReplicaSet", "name", "web", "controller", 1),
             "metadata", "ownerReferences");
    json_put(object,
             json_pack("{s:s, s:i, s:o}", "queue", object_name("queue", 0).text, "minMember", 1,
                       "minResources", cpu_of(spec->service_cpu)),
             "spec");
    json_put(object, json_pack("{s:s, s:i}", "phase", "Running", "running", 1), "status");
    return object;
}

json_t *object_of_autoscaler(void)
{
    json_t *object = object_new("v1", "ConfigMap", "cluster-autoscaler-status", 0);
    json_put(object, json_string("kube-system"), "metadata", "namespace");
    return object;
}

json_t *object_of_priority_class(int priority)
{
    json_t *object = object_new("scheduling.k8s.io/v1", "PriorityClass",
                                object_name("priority", priority).text, 0);
    json_object_del(json_at(object, "metadata"), "namespace");
    json_put(object, json_integer(priority), "value");
    return object;
}

json_t *object_of_resource_quota(const struct world *world)
{
    json_t *object = object_new("v1", "ResourceQuota", "team", 0);
    json_put(object, cpu_of(world->spec->resource_quota), "status", "hard");
    json_put(object, cpu_of(world_charge(world)), "status", "used");
    return object;
}

json_t *object_of_limit_range(void)
{
    json_t *object = object_new("v1", "LimitRange", "small", 0);
    json_put(object, json_pack("[{s:s, s:{s:s}}]", "type", "Container", "max", "memory", "1Gi"),
             "spec", "limits");
    return object;
}

json_t *object_of_group_status(const struct pod_group *group)
{
    json_t *status =
        json_pack("{s:s*, s:i}", "phase", phases[group->phase], "running", group->running);
    if (group->is_unschedulable)
        json_put(status, json_pack("[{s:s, s:s}]", "type", "Unschedulable", "status", "True"),
                 "conditions");
    return status;
}

struct pod_group object_read_group(const json_t *object)
{
    const json_t *cpu = json_at(object, "spec", "minResources", "cpu");
    const json_t *status = json_at(object, "status");
    quantity reserved = 0;
    if (cpu)
        quantity_from_json(cpu, &reserved);
    return (struct pod_group){
        .exists = object != NULL,
        .is_parked = json_integer_value(json_at(object, "spec", "minMember")) > MAX_PODS,
        .reserved = (int)(reserved / QUANTITY_ONE),
        .phase = (unsigned)text_index(json_text(status, "phase"), phases, COUNT(phases)),
        .is_unschedulable = json_array_size(json_at(status, "conditions")) > 0,
        .running = (int)json_integer_value(json_at(status, "running")),
    };
}

void object_apply_merge_patch(json_t *object, const json_t *patch)
{
    json_each_field(key, value, patch) {
        if (json_is_null(value)) {
            json_object_del(object, key);
        } else if (json_is_object(value)) {
            if (!json_is_object(json_object_get(object, key)))
                json_object_set_new(object, key, json_object());
            object_apply_merge_patch(json_object_get(object, key), value);
        } else {
            json_object_set_new(object, key, json_deep_copy(value));
        }
    }
}
