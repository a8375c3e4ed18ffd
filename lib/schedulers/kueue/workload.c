#include "lib/schedulers/kueue/workload.h"

#include "lib/base/text.h"
#include "lib/schedulers/kueue/queues.h"

#include <inttypes.h>

static int32_t count_at(const json_t *object, const char *name)
{
    return (int32_t)json_integer_value(json_at(object, name));
}

static const char *read_flavors(struct keeper *keeper, const json_t *assignment)
{
    ARENA(scratch);
    const char *all = "";
    json_each_field(resource, flavor, json_at(assignment, "flavors"))
        if (json_nonempty(flavor) &&
            !text_among(json_nonempty(flavor), text_split(scratch, all, ",")))
            all = arena_printf(scratch, "%s%s,", all, json_nonempty(flavor));
    return text_or(keep_text(keeper, "flavors", all), "");
}

static const char *read_updates(struct keeper *keeper, const json_t *status, const char *name)
{
    json_auto_t *all = json_pack("{s:[]}", "items");
    json_each(check, json_at(status, "admissionChecks"))
        json_array_append(json_at(all, "items"),
                          json_find(json_at(check, "podSetUpdates"), "name", name));
    return json_array_size(json_at(all, "items")) ? keep_json(keeper, "podSetUpdates", all) : NULL;
}

static struct pod_set *read_set(struct keeper *keeper, const json_t *object, const char *name)
{
    const json_t *asked = json_find(json_at(object, "spec", "podSets"), "name", name);
    if (!asked)
        return NULL;
    const json_t *status = json_at(object, "status");
    const json_t *assignment =
        json_find(json_at(status, "admission", "podSetAssignments"), "name", name);
    int32_t count = count_at(asked, "count");
    int32_t admitted = json_at(assignment, "count") ? count_at(assignment, "count") : count;
    int32_t kept =
        count - count_at(json_find(json_at(status, "reclaimablePods"), "name", name), "count");
    ARENA(scratch);
    struct resources requests = spark_pod_requests(scratch, json_at(asked, "template", "spec"));
    return ARENA_MAKE(keeper->arena, struct pod_set, keep_resources(keeper, "resources", requests),
                      count, count_at(asked, "minCount"), admitted,
                      assignment ? (admitted < kept ? admitted : kept) : 0,
                      read_flavors(keeper, assignment), read_updates(keeper, status, name));
}

static bool has_condition(const json_t *conditions, const char *type, const char *status)
{
    return text_is(json_text(json_find(conditions, "type", type), "status"), status);
}

static void read_conditions(struct own_reading reading, struct workload *workload)
{
    const json_t *conditions = json_at(reading.object, "status", "conditions");
    workload->is_refused = has_condition(conditions, "QuotaReserved", "False");
    if (workload->is_refused && !workload->pod_uid)
        workload->refusal =
            json_keep(reading.arena, json_find(conditions, "type", "QuotaReserved"), "message");
    workload->has_quota = has_condition(conditions, "QuotaReserved", "True");
    workload->is_admitted = workload->has_quota && has_condition(conditions, "Admitted", "True");
    workload->pods_are_ready = has_condition(conditions, "PodsReady", "True");
    workload->is_finished = has_condition(conditions, "Finished", "True");
    if (workload->has_quota && has_condition(conditions, "Evicted", "True")) {
        const json_t *evicted = json_find(conditions, "type", "Evicted");
        workload->eviction_reason = text_or(json_keep(reading.arena, evicted, "reason"), "Evicted");
        workload->eviction =
            text_or(json_keep(reading.arena, evicted, "message"), workload->eviction_reason);
    }
    if (reading.is_for_write)
        workload->conditions = arena_json(reading.arena, json_deep_copy(conditions));
}

/* Of someone else's, it only matters that it is a Spark application's. */
static void read_others(struct own_reading reading, struct workload *workload)
{
    const json_t *owners = json_at(reading.object, "metadata", "ownerReferences");
    const char *app =
        json_keep(reading.arena, json_find(owners, "kind", "SparkApplication"), "uid");
    if (app)
        *reading.keys =
            (struct store_keys){workload->namespace, workload->uid, {workload->name, app}};
}

static const void *read_workload(struct own_reading reading)
{
    struct arena *arena = reading.arena;
    const json_t *metadata = json_at(reading.object, "metadata");
    const json_t *notes = json_at(metadata, "annotations");
    const json_t *owner = json_find(json_at(metadata, "ownerReferences"), "kind", "Pod");
    struct keeper keeper = keeper_open(arena);
    struct workload *workload = ARENA_NEW(arena, struct workload);
    *workload = (struct workload){
        .namespace = json_keep(arena, metadata, "namespace"),
        .name = json_keep(arena, metadata, "name"),
        .uid = json_keep(arena, metadata, "uid"),
        .version = json_keep(arena, metadata, "resourceVersion"),
        .job = json_keep(arena, metadata, "labels", GATED_JOB_LABEL),
        .driver_uid = json_keep(arena, notes, DRIVER_NOTE),
        .pod_uid = json_keep(arena, owner, "uid"),
        .pod_name = json_keep(arena, owner, "name"),
        .queue = json_keep(arena, reading.object, "spec", "queueName"),
        .digest = json_keep(arena, notes, SPEC_NOTE),
        .priority = count_at(json_at(reading.object, "spec"), "priority"),
        .created = clock_parse_time(json_text(metadata, "creationTimestamp")),
        .is_inactive = json_is_false(json_at(reading.object, "spec", "active")),
        .is_closing = json_text(notes, CLOSING_NOTE) || json_text(metadata, "deletionTimestamp"),
        .is_deleted = json_text(metadata, "deletionTimestamp") != NULL,
    };
    if (!workload->job) {
        read_others(reading, workload);
        return workload;
    }
    for (enum spark_role role = 0; role < SPARK_ROLES; role++)
        workload->sets[role] = read_set(&keeper, reading.object, spark_role_name(role));
    /* A pod that is deleted with --cascade=orphan takes the owner reference with it. */
    if (!workload->pod_uid && !workload->digest && !workload->sets[SPARK_DRIVER])
        workload->pod_uid = "";
    read_conditions(reading, workload);
    workload->is_admitted &= !keeper.left_out; /* Its pods could not be given their placement. */
    *reading.keys =
        (struct store_keys){workload->namespace, workload->uid, {workload->name, workload->job}};
    return workload;
}

static struct own_place place_of(const void *record)
{
    const struct workload *workload = record;
    return (struct own_place){workload->namespace, workload->job};
}

static const struct shape shape[] = {
    {"metadata",
     SHAPE({"namespace"}, {"name"}, {"uid"}, {"resourceVersion"}, {"creationTimestamp"},
           {"deletionTimestamp"}, {"ownerReferences", SHAPE({"kind"}, {"name"}, {"uid"})},
           {"labels", SHAPE({GATED_JOB_LABEL})}, {"annotations", SHAPE({"spark-gang/*"})})},
    {"spec",
     SHAPE({"queueName"}, {"priority"}, {"active"},
           {"podSets",
            SHAPE({"name"}, {"count"}, {"minCount"},
                  {"template", SHAPE({"spec", SHAPE({"containers", SHAPE({"resources"})})})})})},
    {"status",
     SHAPE({"conditions"}, {"reclaimablePods"}, {"admissionChecks", SHAPE({"podSetUpdates"})},
           {"admission", SHAPE({"podSetAssignments", SHAPE({"name"}, {"count"}, {"flavors"})})})},
    {0},
};

const struct own_kind kueue_workloads = {
    KUBE_KIND("kueue_workloads", KUEUE_API, "Workload", "workloads", shape), read_workload,
    place_of};

bool workload_is_made_for(const struct job *job, const struct spark_app *app)
{
    return app && job->view->own(job->view, &kueue_workloads, OWN_BY_JOB, job->key.namespace,
                                 app->uid, FROM_CACHE);
}

struct resources workload_total(struct arena *arena, const struct workload *workload)
{
    struct resources total = {0};
    for (enum spark_role role = 0; role < SPARK_ROLES; role++) {
        const struct pod_set *set = workload->sets[role];
        if (set)
            total = resources_add(arena, total, workload->has_quota ? set->counted : set->count,
                                  set->requests);
    }
    return total;
}

uint64_t workload_stamp(const struct workload *workload)
{
    return text_hash(text_hash(TEXT_HASH_SEED, workload->uid), workload->digest) +
           workload->has_quota;
}

const struct verdict *workload_verdict(const struct line *line, const struct workload *workload)
{
    return line_verdict(line, workload->namespace, workload->name, workload_stamp(workload));
}

const struct workload *workload_reread(const struct job *job, const struct workload *workload)
{
    const struct workload *now =
        workload ? job->view->own(job->view, &kueue_workloads, OWN_BY_NAME, job->key.namespace,
                                  workload->name, FRESH_IF_WRITING)
                 : NULL;
    return now && text_is(now->job, job->key.name) ? now : NULL;
}

static void add_to_pod(json_t *pod, const json_t *source)
{
    static const char *const maps[][2] = {
        {"metadata", "labels"}, {"metadata", "annotations"}, {"spec", "nodeSelector"}};
    for (size_t i = 0; i < COUNT(maps); i++)
        json_each_field(key, value, json_at(source, maps[i][1]))
            json_put(pod, json_incref(value), maps[i][0], maps[i][1], key);
    json_each(toleration, json_at(source, "tolerations")) {
        if (!json_at(pod, "spec", "tolerations"))
            json_put(pod, json_array(), "spec", "tolerations");
        json_array_append(json_at(pod, "spec", "tolerations"), toleration);
    }
}

json_t *workload_additions(const struct job *job, const struct pod_set *set)
{
    json_t *pod = arena_json(job->arena, json_object());
    struct list flavors = text_split(job->arena, set->flavors, ",");
    list_each(const char, name, flavors) {
        const json_t *flavor = queues_flavor(job, name);
        if (!flavor)
            return NULL;
        add_to_pod(pod, flavor);
    }
    const json_t *updates = json_at(json_parse(job->arena, set->updates), "items");
    json_each(update, updates)
        add_to_pod(pod, update);
    return pod;
}

const char *workload_admission(struct arena *arena, const struct workload *workload)
{
    const struct pod_set *set = workload->sets[SPARK_EXECUTOR];
    uint64_t hash = text_hash(TEXT_HASH_SEED, workload->uid);
    if (set)
        hash = text_hash(text_hash(hash, set->flavors), text_or(set->updates, ""));
    return arena_printf(arena, "%d-%016" PRIx64, set ? set->admitted : 0, hash);
}

struct write *workload_create(struct job *job, json_t *object, const char *why)
{
    return job_write(job, (struct write){"create", "POST", &kueue_workloads.kind,
                                         .name = json_text(object, "metadata", "name"),
                                         .body = object, .why = why});
}

struct write *workload_patch(struct job *job, const struct workload *workload, json_t *body,
                             const char *why)
{
    json_put(body, json_string_or_null(workload->version), "metadata", "resourceVersion");
    return job_write(job, (struct write){"update", "PATCH", &kueue_workloads.kind,
                                         .name = workload->name, .body = body, .why = why});
}

struct write *workload_note(struct job *job, const struct workload *workload, const char *key,
                            const char *value, const char *why)
{
    json_t *body = arena_json(job->arena, json_object());
    json_put(body, json_string_or_null(value), "metadata", "annotations", key);
    return workload_patch(job, workload, body, why);
}

struct write *workload_delete(struct job *job, const struct workload *workload, const char *why)
{
    const json_t *body =
        arena_json(job->arena, json_pack("{s:{s:s*, s:s*}}", "preconditions", "uid", workload->uid,
                                         "resourceVersion", workload->version));
    return job_write(job, (struct write){"delete", "DELETE", &kueue_workloads.kind,
                                         .name = workload->name, .body = body, .why = why});
}

struct write *workload_discard(struct job *job, const struct workload *workload, const char *why)
{
    struct workload any_version = *workload;
    any_version.version = NULL;
    return workload_delete(job, &any_version, why);
}

/* A merge patch replaces the list of conditions, so it starts from all of them. */
static json_t *status_of(struct job *job, const struct workload *workload)
{
    json_t *conditions = workload->conditions ? json_deep_copy(workload->conditions) : json_array();
    return arena_json(job->arena, json_pack("{s:o}", "conditions", conditions));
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
    struct write *write = workload_patch(
        job, workload, arena_json(job->arena, json_pack("{s:O}", "status", status)), why);
    write->action = action;
    write->is_of_status = true;
    return write;
}

void workload_report_ready(struct job *job, const struct workload *workload)
{
    const char *why = "its first pod runs";
    json_t *status = status_of(job, workload);
    set_condition(job, status, "PodsReady", true, "Started", why);
    patch_status(job, workload, status, "ready", why);
}

struct write *workload_finish(struct job *job, const struct workload *workload, bool succeeded)
{
    const char *why = "its driver has finished";
    json_t *status = status_of(job, workload);
    set_condition(job, status, "Finished", true, succeeded ? "Succeeded" : "Failed", why);
    return patch_status(job, workload, status, "finish", why);
}

struct write *workload_count_fewer(struct job *job, const struct workload *workload,
                                   int32_t executors)
{
    json_auto_t *status =
        json_pack("{s:[{s:s, s:i}]}", "reclaimablePods", "name", spark_role_name(SPARK_EXECUTOR),
                  "count", workload->sets[SPARK_EXECUTOR]->count - executors);
    return patch_status(job, workload, status, "update",
                        "it gives back the room of some executors");
}

struct write *workload_requeue(struct job *job, const struct workload *workload)
{
    const char *reason = workload->eviction_reason;
    json_t *status = status_of(job, workload);
    json_put(status, json_null(), "admission");
    set_condition(job, status, "QuotaReserved", false, "Pending", workload->eviction);
    set_condition(job, status, "Admitted", false, "NoReservation",
                  "The workload has no reservation");
    set_condition(job, status, "PodsReady", false, "WaitForStart", "its pods are gone");
    /* After any other eviction, Kueue itself says when it is due again. */
    set_condition(job, status, "Requeued",
                  text_is(reason, "Preempted") || text_is(reason, "NodeFailures"), reason,
                  workload->eviction);
    return patch_status(job, workload, status, "requeue", "it was evicted, and its pods are gone");
}
