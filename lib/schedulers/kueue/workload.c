#include "lib/schedulers/kueue/workload.h"

#include "lib/base/text.h"
#include "lib/schedulers/kueue/migration.h"
#include "lib/schedulers/kueue/refusal.h"

#include <inttypes.h>
#include <stdlib.h>

/* Kueue gives a reason for each resource of each flavor. */
enum { LONGEST_REFUSAL = 1500 };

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

/* Kueue adds a LimitRange's defaults and a RuntimeClass's overhead, as the API server does. */
static struct resources counted_for_each(struct arena *arena, const json_t *assignment,
                                         int32_t count)
{
    struct resources each = {0};
    struct resources all = resources_read(arena, json_at(assignment, "resourceUsage"));
    resources_each(amount, all)
        each = resources_with(arena, each, amount->name, count > 0 ? amount->value / count : 0);
    return each;
}

static struct pod_set *read_set(struct keeper *keeper, const json_t *object, const char *name)
{
    const json_t *asked = json_find(json_at(object, "spec", "podSets"), "name", name);
    if (!asked)
        return NULL;
    ARENA(scratch);
    const json_t *spec = json_at(asked, "template", "spec");
    const json_t *status = json_at(object, "status");
    const json_t *assignment =
        json_find(json_at(status, "admission", "podSetAssignments"), "name", name);
    struct pod_set set = {
        .requests = keep_resources(keeper, "resources", spark_pod_requests(scratch, spec)),
        .count = count_at(asked, "count"),
        .min_count = count_at(asked, "minCount"),
        .flavors = read_flavors(keeper, assignment),
        .updates = read_updates(keeper, status, name),
        .where = pods_hash_where(spec, json_text(asked, "topologyRequest", "required")),
        .claims = pods_count_claims(spec),
        .has_topology = json_at(assignment, "topologyAssignment") != NULL,
    };
    set.admitted = json_at(assignment, "count") ? count_at(assignment, "count") : set.count;
    int32_t kept =
        set.count - count_at(json_find(json_at(status, "reclaimablePods"), "name", name), "count");
    set.counted = assignment ? gang_lesser(set.admitted, kept) : 0;
    struct resources place =
        resources_max(scratch, set.requests, counted_for_each(scratch, assignment, set.admitted));
    set.place = resources_equal(place, set.requests) ? set.requests
                                                     : keep_resources(keeper, "resources", place);
    return ARENA_COPY(keeper->arena, set);
}

static const json_t *condition_if(const json_t *status, const char *type, const char *value)
{
    const json_t *condition = json_find(json_at(status, "conditions"), "type", type);
    return text_is(json_text(condition, "status"), value) ? condition : NULL;
}

static void read_refusal(struct arena *arena, const json_t *status, struct workload *workload)
{
    const json_t *refused = condition_if(status, "QuotaReserved", "False");
    const char *reason = json_text(refused, "reason");
    workload->is_inadmissible = text_is(reason, "Inadmissible") || text_is(reason, "Misconfigured");
    if (refused)
        workload->refusal =
            arena_strndup(arena, text_or(json_text(refused, "message"), ""), LONGEST_REFUSAL);
    const json_t *check = json_find(json_at(status, "admissionChecks"), "state", "Pending");
    if (!refused && json_text(check, "name"))
        workload->refusal =
            arena_printf(arena, "\"%.*s\"%s%.*s", LONGEST_KEPT_TEXT, json_text(check, "name"),
                         json_text(check, "message") ? ": " : "", LONGEST_KEPT_TEXT,
                         text_or(json_text(check, "message"), ""));
}

static void read_preemption(const json_t *status, struct workload *workload)
{
    const json_t *evicted = json_find(json_at(status, "conditions"), "type", "Evicted");
    const char *reason = json_text(evicted, "reason");
    workload->evicted_at = clock_parse_time(json_text(evicted, "lastTransitionTime"));
    workload->was_preempted = text_is(reason, "Preempted") || text_is(reason, GAVE_BACK);
    workload->is_out_of_line =
        !workload->has_quota &&
        text_is(json_text(condition_if(status, "Requeued", "False"), "reason"), "Preempted");
}

static void read_status(struct own_reading reading, struct keeper keeper, struct workload *workload)
{
    const json_t *status = json_at(reading.object, "status");
    workload->cluster_queue = json_keep(reading.arena, status, "admission", "clusterQueue");
    workload->has_quota = condition_if(status, "QuotaReserved", "True");
    /* Without all of its record, its pods could not be given their placement. */
    workload->is_admitted =
        workload->has_quota && condition_if(status, "Admitted", "True") && !keeper.left_out;
    workload->pods_are_ready = condition_if(status, "PodsReady", "True");
    workload->is_finished = condition_if(status, "Finished", "True");
    const json_t *evicted = workload->has_quota ? condition_if(status, "Evicted", "True") : NULL;
    if (evicted) {
        workload->eviction_reason = text_or(json_keep(reading.arena, evicted, "reason"), "Evicted");
        workload->eviction =
            text_or(json_keep(reading.arena, evicted, "message"), workload->eviction_reason);
    }
    read_preemption(status, workload);
    if (!workload->is_admitted)
        read_refusal(reading.arena, status, workload);
    if (workload->is_admitted && !workload->pods_are_ready) {
        json_auto_t *kept = json_pack("{s:O*}", "conditions", json_at(status, "conditions"));
        workload->conditions = keep_json(&keeper, "conditions", kept);
    }
    if (reading.is_for_write)
        workload->status = arena_json(reading.arena, json_deep_copy(status));
}

static void read_members(struct arena *arena, const char *text, struct workload *workload)
{
    ARENA(scratch);
    struct list versions = text_split(scratch, text_or(text, ""), ",");
    workload->member_count = versions.count < MOST_MEMBERS ? versions.count : MOST_MEMBERS;
    uint64_t *members = arena_alloc(arena, workload->member_count, sizeof *members);
    for (size_t i = 0; i < workload->member_count; i++)
        members[i] = strtoull(versions.items[i], NULL, 10);
    workload->members = members;
}

/* Of someone else's, it only matters that it is a Spark application's, or that it preempts. */
static void read_others(struct own_reading reading, struct workload *workload)
{
    const json_t *owners = json_at(reading.object, "metadata", "ownerReferences");
    const char *app =
        json_keep(reading.arena, json_find(owners, "kind", "SparkApplication"), "uid");
    read_refusal(reading.arena, json_at(reading.object, "status"), workload);
    *reading.keys = (struct store_keys){workload->namespace,
                                        workload->uid,
                                        {workload->name, app},
                                        .is_unwanted = !app && !refusal_is_preempting(workload)};
}

static const void *read_workload(struct own_reading reading)
{
    struct arena *arena = reading.arena;
    const json_t *metadata = json_at(reading.object, "metadata");
    const json_t *notes = json_at(metadata, "annotations");
    const json_t *spec = json_at(reading.object, "spec");
    const json_t *template = json_at(json_array_get(json_at(spec, "podSets"), 0), "template");
    struct workload *workload = ARENA_NEW(arena, struct workload);
    *workload = (struct workload){
        .namespace = json_keep(arena, metadata, "namespace"),
        .name = json_keep(arena, metadata, "name"),
        .uid = json_keep(arena, metadata, "uid"),
        .version = json_keep(arena, metadata, "resourceVersion"),
        .job = json_keep(arena, metadata, "labels", GATED_JOB_LABEL),
        .driver_uid = text_or(json_keep(arena, notes, DRIVER_NOTE),
                              json_keep(arena, template, "metadata", "annotations", DRIVER_NOTE)),
        .queue = json_keep(arena, spec, "queueName"),
        .digest = json_keep(arena, notes, SPEC_NOTE),
        .priority = count_at(spec, "priority"),
        .places = migration_places(notes),
        .created = clock_parse_time(json_text(metadata, "creationTimestamp")),
        .is_inactive = json_is_false(json_at(spec, "active")),
        .is_held = json_text(notes, HELD_BY_NOTE) != NULL,
        .is_deleted = json_text(metadata, "deletionTimestamp") != NULL,
    };
    if (!workload->job) {
        read_others(reading, workload);
        return workload;
    }
    struct keeper keeper = keeper_open(arena);
    read_members(arena, json_text(notes, MEMBERS_NOTE), workload);
    for (enum spark_role role = 0; role < SPARK_ROLES; role++)
        workload->sets[role] = read_set(&keeper, reading.object, spark_role_name(role));
    read_status(reading, keeper, workload);
    *reading.keys = (struct store_keys){
        workload->namespace, workload->uid, {workload->name, workload->job}, .keeps_version = true};
    return workload;
}

static struct own_place place_of(const void *record)
{
    const struct workload *workload = record;
    return (struct own_place){workload->namespace, workload->job};
}

static const struct shape container_shape[] = {{"resources"}, {"restartPolicy"}, {0}};

static const struct shape template_shape[] = {
    {"metadata", SHAPE({"annotations", SHAPE({DRIVER_NOTE})})},
    {"spec", SHAPE({"containers", container_shape}, {"initContainers", container_shape},
                   {"resources"}, {"overhead"}, {"resourceClaims"}, {"nodeSelector"},
                   {"affinity", SHAPE({"nodeAffinity"})})},
    {0},
};

static const struct shape shape[] = {
    {"metadata", SHAPE({"namespace"}, {"name"}, {"uid"}, {"resourceVersion"}, {"creationTimestamp"},
                       {"deletionTimestamp"}, {"ownerReferences", SHAPE({"kind"}, {"uid"})},
                       {"labels", SHAPE({GATED_JOB_LABEL})},
                       {"annotations", SHAPE({"spark-gang/*"}, {HELD_BY_NOTE})})},
    {"spec", SHAPE({"queueName"}, {"priority"}, {"active"},
                   {"podSets", SHAPE({"name"}, {"count"}, {"minCount"},
                                     {"topologyRequest", SHAPE({"required"})},
                                     {"template", template_shape})})},
    {"status", SHAPE({"conditions"}, {"reclaimablePods"}, {"admissionChecks"}, {"admission"})},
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

int32_t workload_executors(const struct workload *workload)
{
    return workload && workload->sets[SPARK_EXECUTOR] ? workload->sets[SPARK_EXECUTOR]->counted : 0;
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

const struct workload *workload_read(const struct job *job, const char *name)
{
    const struct workload *now = job->view->own(job->view, &kueue_workloads, OWN_BY_NAME,
                                                job->key.namespace, name, FRESH_IF_WRITING);
    return now && text_is(now->job, job->key.name) ? now : NULL;
}

const char *workload_admission(struct arena *arena, const struct workload *workload)
{
    const struct pod_set *set = workload->sets[SPARK_EXECUTOR];
    uint64_t hash = text_hash(TEXT_HASH_SEED, workload->uid);
    if (set)
        hash = text_hash(text_hash(hash, set->flavors), text_or(set->updates, ""));
    return arena_printf(arena, "%d-%016" PRIx64, set ? set->admitted : 0, hash);
}
