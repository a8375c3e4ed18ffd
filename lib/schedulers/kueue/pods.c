#include "lib/schedulers/kueue/pods.h"

#include "lib/base/text.h"
#include "lib/schedulers/kueue/migration.h"

#include <stdlib.h>

/* A kubelet needs a moment past the grace period to kill a pod and report that. */
#define OVERDUE_TIME (30 * SECOND)

static bool is_assigned_nodes(const json_t *annotations)
{
    return json_at(annotations, REQUIRED_TOPOLOGY) || json_at(annotations, PREFERRED_TOPOLOGY) ||
           json_at(annotations, ANY_TOPOLOGY);
}

size_t pods_count_claims(const json_t *spec)
{
    size_t count = 0;
    json_each(claim, json_at(spec, "resourceClaims"))
        count += json_text(claim, "resourceClaimTemplateName") != NULL;
    return count;
}

uint64_t pods_hash_where(const json_t *spec, const char *level)
{
    json_auto_t *where = json_pack("[O*, O*, s*]", json_at(spec, "nodeSelector"),
                                   json_at(spec, "affinity", "nodeAffinity"), level);
    char *text = must(json_dumps(where, JSON_COMPACT | JSON_SORT_KEYS));
    uint64_t hash = text_hash(TEXT_HASH_SEED, text);
    free(text);
    return hash;
}

static void read_template(struct arena *arena, const json_t *spec, struct gated_pod *pod)
{
    struct keeper keeper = keeper_open(arena);
    json_each(gate, json_at(spec, "schedulingGates")) {
        const char *name = json_text(gate, "name");
        if (text_is(name, TOPOLOGY_GATE))
            pod->has_topology_gate = true;
        else if (!text_is(name, KUEUE_GATE))
            keep_item(&keeper, "scheduling gates", &pod->other_gates, name);
    }
    struct spark_app_role role = {pod->whole->requests, pod->whole->marks,
                                  .placement = spark_pod_keep_placement(&keeper, spec)};
    role.parts = spark_pod_keep_parts(keeper, spec);
    pod->template =
        ARENA_MAKE(arena, struct pod_template, role,
                   pods_hash_where(spec, pairs_get(role.marks.annotations, REQUIRED_TOPOLOGY)),
                   pods_count_claims(spec));
    pod->left_out = text_or(pod->whole->left_out, keeper.left_out);
}

static void read_domain(struct arena *arena, const json_t *spec, struct gated_pod *pod)
{
    struct keeper keeper = keeper_open(arena);
    pod->domain = text_or(keep_json(&keeper, "node selector", json_at(spec, "nodeSelector")), "{}");
    pod->node = json_keep(arena, spec, "nodeName");
}

static void read_driver(struct own_reading reading, const struct spark_pod *whole,
                        struct gated_pod *pod)
{
    const json_t *notes = json_at(reading.object, "metadata", "annotations");
    pod->driver_uid = pod->uid;
    pod->app = arena_strdup(reading.arena, whole->app);
    pod->admission = json_keep(reading.arena, notes, ADMISSION_NOTE);
    pod->places = migration_places(notes);
    pod->started_at = whole->started_at;
    pod->exited = whole->exited;
}

static const void *read_pod(struct own_reading reading)
{
    ARENA(scratch);
    struct arena *arena = reading.arena;
    const json_t *metadata = json_at(reading.object, "metadata");
    const json_t *spec = json_at(reading.object, "spec");
    bool is_gated = json_find(json_at(spec, "schedulingGates"), "name", KUEUE_GATE) != NULL;
    bool keeps_all = is_gated || reading.is_for_write;
    const struct spark_pod *whole = reading.read_pod(keeps_all ? arena : scratch, reading.object);
    /* Our own marks are read from the object, where no number of others can crowd them out. */
    const json_t *notes = json_at(metadata, "annotations");
    struct gated_pod *pod = ARENA_NEW(arena, struct gated_pod);
    *pod = (struct gated_pod){
        .namespace = arena_strdup(arena, whole->namespace),
        .name = arena_strdup(arena, whole->name),
        .uid = arena_strdup(arena, whole->uid),
        .version = json_keep(arena, metadata, "resourceVersion"),
        .revision = strtoull(text_or(json_text(metadata, "resourceVersion"), ""), NULL, 10),
        .job = json_keep(arena, metadata, "labels", GATED_JOB_LABEL),
        .driver_uid = json_keep(arena, notes, DRIVER_NOTE),
        .counted_in = json_keep(arena, notes, WORKLOAD_NOTE),
        .requests = keeps_all ? whole->requests : resources_copy(arena, whole->requests),
        .created = whole->created,
        .gone_by = whole->gone_by,
        .is_driver = whole->role == SPARK_DRIVER,
        .is_gated = is_gated,
        .default_profile = whole->default_profile,
        .resized = whole->resized,
        .started = whole->started,
        .finished = whole->finished,
        .succeeded = text_is(json_text(reading.object, "status", "phase"), "Succeeded"),
        .launcher = whole->launcher,
        .whole = keeps_all ? whole : NULL,
    };
    pod->counted_in = text_or(pod->counted_in, migration_counted_in(arena, metadata));
    if (pod->is_driver)
        read_driver(reading, whole, pod);
    if (keeps_all)
        read_template(arena, spec, pod);
    if (!is_gated && is_assigned_nodes(notes))
        read_domain(arena, spec, pod);
    /* A scheduler's placeholder can copy our label, and is none of the job's pods. */
    if (whole->role != SPARK_NO_ROLE && pod->job && pod->uid && pod->version)
        *reading.keys = (struct store_keys){
            pod->namespace, pod->uid, {pod->name, pod->job}, .keeps_version = true};
    return pod;
}

static struct own_place place_of(const void *record)
{
    const struct gated_pod *pod = record;
    return (struct own_place){pod->namespace, pod->job};
}

const struct own_kind kueue_pods = {
    {"gated_pods", "v1", "Pod", {"/api/v1", "pods"}}, read_pod, place_of};

const struct gated_pod *pods_reread(const struct job *job, const struct gated_pod *pod)
{
    const struct gated_pod *now = job->view->own(job->view, &kueue_pods, OWN_BY_NAME,
                                                 pod->namespace, pod->name, FRESH_IF_WRITING);
    return now && text_is(now->uid, pod->uid) ? now : NULL;
}

bool pods_are_alike(const struct gated_pod *a, const struct gated_pod *b)
{
    return resources_equal(a->requests, b->requests) && a->template->where == b->template->where &&
           text_is(a->template->role.parts, b->template->role.parts) &&
           text_is(a->template->role.placement, b->template->role.placement);
}

static struct write *patch(struct job *job, const struct gated_pod *pod, const char *action,
                           json_t *body, const char *why)
{
    json_put(body, json_string(pod->version), "metadata", "resourceVersion");
    return job_write(job, (struct write){action, "PATCH", &kube_pods, .name = pod->name,
                                         .body = body, pod->version, why});
}

/* A merge patch replaces a list, so it has to repeat the pod's own. */
static json_t *all_tolerations(struct arena *arena, const struct gated_pod *pod,
                               const json_t *added)
{
    json_t *all = json_array();
    json_array_extend(all,
                      json_at(json_parse(arena, pod->template->role.placement), "tolerations"));
    json_each(toleration, added) {
        bool is_new = true;
        json_each(present, all)
            is_new &= !json_equal(present, toleration);
        if (is_new)
            json_array_append(all, toleration);
    }
    return all;
}

static json_t *remaining_gates(const struct gated_pod *pod, const json_t *additions)
{
    json_t *gates = json_array();
    list_each(const char, name, pod->other_gates)
        json_array_append_new(gates, json_pack("{s:s}", "name", name));
    if (pod->has_topology_gate && json_at(additions, "spec", "schedulingGates"))
        json_array_append_new(gates, json_pack("{s:s}", "name", TOPOLOGY_GATE));
    return gates;
}

struct write *pods_let_go(struct job *job, const struct gated_pod *pod, const json_t *additions,
                          const char *why)
{
    json_t *body = arena_json(job->arena, additions ? json_deep_copy(additions) : json_object());
    if (additions && !pod->is_gated) {
        json_object_del(body, "spec");
        return patch(job, pod, "move", body, why);
    }
    /* Kueue refuses a pod that has two of its annotations for topology. */
    struct pairs asked = pod->template->role.marks.annotations;
    if (pairs_get(asked, REQUIRED_TOPOLOGY) || pairs_get(asked, PREFERRED_TOPOLOGY))
        json_object_del(json_at(body, "metadata", "annotations"), ANY_TOPOLOGY);
    if (json_at(body, "spec", "tolerations"))
        json_put(body, all_tolerations(job->arena, pod, json_at(body, "spec", "tolerations")),
                 "spec", "tolerations");
    json_put(body, remaining_gates(pod, additions), "spec", "schedulingGates");
    return patch(job, pod, "let_go", body, why);
}

struct write *pods_note(struct job *job, const struct gated_pod *pod, const char *key,
                        const char *value, const char *why)
{
    json_t *body = arena_json(job->arena, json_object());
    json_put(body, json_string(value), "metadata", "annotations", key);
    return patch(job, pod, "note", body, why);
}

struct write *pods_delete(struct job *job, const struct gated_pod *pod, const char *why)
{
    const json_t *body =
        arena_json(job->arena, json_pack("{s:{s:s}}", "preconditions", "uid", pod->uid));
    return job_write(job, (struct write){"evict", "DELETE", &kube_pods, .name = pod->name,
                                         .body = body, pod->version, why});
}

bool pods_takes_room(struct job *job, const struct gated_pod *pod)
{
    if (!pod || pod->finished || pod->is_gated)
        return false;
    return !pod->gone_by || !job_has_lasted(job, pod->gone_by, OVERDUE_TIME);
}
