#include "lib/schedulers/kueue/writes.h"

#include "lib/base/text.h"
#include "lib/schedulers/kueue/topology.h"

struct write *writes_create(struct job *job, json_t *object, const char *why)
{
    return job_write(job, (struct write){"create", "POST", &kueue_workloads.kind,
                                         .name = json_text(object, "metadata", "name"),
                                         .body = object, .why = why});
}

struct write *writes_patch(struct job *job, const struct workload *workload, json_t *body,
                           const char *why)
{
    json_put(body, json_string_or_null(workload->version), "metadata", "resourceVersion");
    return job_write(job,
                     (struct write){"update", "PATCH", &kueue_workloads.kind,
                                    .name = workload->name, .body = body, workload->version, why});
}

void writes_set_priority(struct job *job, const struct workload *workload, int32_t priority,
                         const char *why)
{
    json_t *body = arena_json(job->arena, json_pack("{s:{s:i}}", "spec", "priority", priority));
    writes_patch(job, workload, body, why)->cache_suffices = true;
}

struct write *writes_delete(struct job *job, const struct workload *workload, const char *why)
{
    const json_t *body =
        arena_json(job->arena, json_pack("{s:{s:s*, s:s*}}", "preconditions", "uid", workload->uid,
                                         "resourceVersion", workload->version));
    return job_write(job,
                     (struct write){"delete", "DELETE", &kueue_workloads.kind,
                                    .name = workload->name, .body = body, workload->version, why});
}

struct write *writes_discard(struct job *job, const struct workload *workload, const char *why)
{
    struct workload any_version = *workload;
    any_version.version = NULL;
    return writes_delete(job, &any_version, why);
}

/* A merge patch replaces a list, so it has to start from all of the stored one. */
static json_t *whole_list(const json_t *stored)
{
    return json_is_array(stored) ? json_deep_copy(stored) : json_array();
}

static json_t *new_status(struct job *job, const json_t *stored)
{
    return arena_json(job->arena,
                      json_pack("{s:o}", "conditions", whole_list(json_at(stored, "conditions"))));
}

static void set_condition(const struct job *job, json_t *status, const char *type, bool holds,
                          const char *reason, const char *message)
{
    json_t *conditions = json_at(status, "conditions");
    json_t *condition = json_find(conditions, "type", type);
    if (!condition)
        json_array_append_new(conditions, condition = json_object());
    json_object_update_new(condition,
                           json_pack("{s:s, s:s, s:s, s:s, s:s}", "type", type, "status",
                                     holds ? "True" : "False", "reason", reason, "message", message,
                                     "lastTransitionTime", clock_format_time(job->view->now).text));
}

static struct write *patch_status(struct job *job, const struct workload *workload, json_t *status,
                                  const char *action, const char *why)
{
    struct write *write = writes_patch(
        job, workload, arena_json(job->arena, json_pack("{s:O}", "status", status)), why);
    write->action = action;
    write->is_of_status = true;
    return write;
}

static void set_ready(const struct job *job, json_t *status)
{
    set_condition(job, status, "PodsReady", true, "Started", "it waits for no pod to start");
}

void writes_report_ready(struct job *job, const struct workload *workload)
{
    /* The cache has the conditions, unless they were too long to keep. */
    bool is_cached = workload->conditions != NULL;
    workload = is_cached ? workload : workload_read(job, workload->name);
    if (!workload_lets_pods_go(workload) || workload->pods_are_ready)
        return;
    json_t *status = new_status(job, is_cached ? json_parse(job->arena, workload->conditions)
                                               : workload->status);
    set_ready(job, status);
    patch_status(job, workload, status, "ready", "it waits for no pod to start")->cache_suffices =
        is_cached;
}

struct write *writes_finish(struct job *job, const struct workload *workload, bool succeeded)
{
    const char *why = "its driver has finished";
    json_t *status = new_status(job, workload->status);
    set_condition(job, status, "Finished", true, succeeded ? "Succeeded" : "Failed", why);
    return patch_status(job, workload, status, "finish", why);
}

void writes_preempt(struct job *job, const struct workload *workload, const char *message)
{
    json_t *status = new_status(job, workload->status);
    set_condition(job, status, "Evicted", true, "Preempted", message);
    patch_status(job, workload, status, "update", "it is preempted in place of its job's driver");
}

struct write *writes_requeue(struct job *job, const struct workload *workload, bool is_due)
{
    /* On reactivation Kueue clears "Deactivated", but not "DeactivatedDueTo" some cause. */
    const char *reason = text_starts(workload->eviction_reason, "Deactivated")
                             ? "Deactivated"
                             : workload->eviction_reason;
    json_t *status = new_status(job, workload->status);
    json_put(status, json_null(), "admission");
    set_condition(job, status, "QuotaReserved", false, "Pending", workload->eviction);
    set_condition(job, status, "Admitted", false, "NoReservation",
                  "The workload has no reservation");
    set_condition(job, status, "PodsReady", false, "WaitForStart", "its pods are gone");
    /* After any other eviction, Kueue itself says when it is due again. */
    set_condition(job, status, "Requeued",
                  (text_is(reason, "Preempted") && is_due) || text_is(reason, "NodeFailures"),
                  reason, workload->eviction);
    return patch_status(job, workload, status, "requeue", "it was evicted, and its pods are gone");
}

struct write *writes_rejoin(struct job *job, const struct workload *workload)
{
    const char *why = "no preemptor waits for the room any more";
    json_t *status = new_status(job, workload->status);
    set_condition(job, status, "Requeued", true, "Preempted", why);
    return patch_status(job, workload, status, "requeue", why);
}

/* An eviction sets the checks back to Pending. They passed for the pods that stay. */
static json_t *end_eviction(struct job *job, const struct workload *workload)
{
    const char *message = "its job gave up only what it could spare";
    json_t *status = new_status(job, workload->status);
    set_condition(job, status, "Evicted", false, GAVE_BACK, message);
    if (json_find(json_at(status, "conditions"), "type", "Preempted"))
        set_condition(job, status, "Preempted", false, GAVE_BACK, message);
    if (text_is(workload->eviction_reason, "PodsReadyTimeout")) {
        set_ready(job, status);
        json_put(status, json_null(), "requeueState");
    }
    if (json_at(workload->status, "admissionChecks"))
        json_put(status, whole_list(json_at(workload->status, "admissionChecks")),
                 "admissionChecks");
    json_each(check, json_at(status, "admissionChecks"))
        json_object_update_new(check,
                               json_pack("{s:s, s:s}", "state", "Ready", "message", message));
    return status;
}

struct write *writes_count_fewer(struct job *job, const struct workload *workload,
                                 int32_t executors, struct list placed)
{
    const char *name = spark_role_name(SPARK_EXECUTOR);
    const struct pod_set *set = workload->sets[SPARK_EXECUTOR];
    json_t *status =
        workload->eviction ? end_eviction(job, workload) : arena_json(job->arena, json_object());
    if (set && executors < set->counted)
        json_put(status, json_pack("[{s:s, s:i}]", "name", name, "count", set->count - executors),
                 "reclaimablePods");
    /* Kueue takes reclaimable pods off the quota, but not off the nodes. */
    if (set && executors < set->counted && set->has_topology) {
        json_t *all = whole_list(json_at(workload->status, "admission", "podSetAssignments"));
        topology_keep(job->arena, json_find(all, "name", name), executors, placed);
        json_put(status, all, "admission", "podSetAssignments");
    }
    return patch_status(job, workload, status, "update",
                        "it gives back the room of some executors");
}
