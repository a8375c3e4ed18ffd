#include "lib/schedulers/kueue/pods.h"

#include "lib/base/text.h"
#include "lib/schedulers/kueue/migration.h"

#include <string.h>

/* A kubelet needs a moment past the grace period to kill a pod and report that. */
#define OVERDUE_TIME (30 * SECOND)

static const char *const places[] = {
    [PLACE_RESERVED] = "job", [PLACE_OWN] = "own", [PLACE_OWN_FIXED] = "own-for-good"};

static void read_gates(struct keeper *keeper, const json_t *spec, struct gated_pod *pod)
{
    json_each(gate, json_at(spec, "schedulingGates"))
        if (!text_is(json_text(gate, "name"), KUEUE_GATE))
            keep_item(keeper, "scheduling gates", &pod->other_gates, json_text(gate, "name"));
}

static const void *read_pod(struct own_reading reading)
{
    ARENA(scratch);
    struct arena *arena = reading.arena;
    const json_t *spec = json_at(reading.object, "spec");
    struct gated_pod *pod = ARENA_NEW(arena, struct gated_pod);
    pod->is_gated = json_find(json_at(spec, "schedulingGates"), "name", KUEUE_GATE) != NULL;
    const struct spark_pod *whole =
        reading.read_pod(pod->is_gated ? arena : scratch, reading.object);
    /* Our own marks are read from the object, where no number of others can crowd them out. */
    const json_t *notes = json_at(reading.object, "metadata", "annotations");
    long limit = INT32_MAX;
    text_to_count(json_text(notes, ADMITTED_NOTE), INT32_MAX, &limit);

    pod->namespace = arena_strdup(arena, whole->namespace);
    pod->name = arena_strdup(arena, whole->name);
    pod->uid = arena_strdup(arena, whole->uid);
    pod->version = json_keep(arena, reading.object, "metadata", "resourceVersion");
    pod->job = json_keep(arena, reading.object, "metadata", "labels", GATED_JOB_LABEL);
    pod->is_driver = whole->role == SPARK_DRIVER;
    pod->driver_uid = pod->is_driver ? pod->uid : json_keep(arena, notes, DRIVER_NOTE);
    pod->requests = pod->is_gated ? whole->requests : resources_copy(arena, whole->requests);
    pod->gone_by = whole->gone_by;
    pod->places = migration_places(notes, (int32_t)limit);
    pod->place = (enum pod_place)text_index(json_text(notes, PLACE_NOTE), places, COUNT(places));
    pod->default_profile = whole->default_profile;
    pod->started = whole->started;
    pod->finished = whole->finished;
    pod->succeeded = text_is(json_text(reading.object, "status", "phase"), "Succeeded");
    pod->launcher = whole->launcher;
    pod->app = pod->is_driver ? arena_strdup(arena, whole->app) : NULL;
    pod->admission = pod->is_driver ? json_keep(arena, notes, ADMISSION_NOTE) : NULL;
    if (pod->is_gated) {
        pod->whole = whole;
        struct keeper keeper = keeper_open(arena);
        read_gates(&keeper, spec, pod);
        pod->placement = spark_pod_keep_placement(&keeper, spec);
        pod->left_out = text_or(whole->left_out, keeper.left_out);
    }
    /* A scheduler's placeholder can copy our label, and is none of the job's pods. */
    if (whole->role != SPARK_NO_ROLE && pod->job && pod->uid && pod->version)
        *reading.keys =
            (struct store_keys){pod->namespace,
                                pod->uid,
                                {pod->name, pod->job},
                                .keeps_version = pod->is_gated || pod->place == PLACE_OWN};
    return pod;
}

static struct own_place place_of(const void *record)
{
    const struct gated_pod *pod = record;
    return (struct own_place){pod->namespace, pod->job};
}

const struct own_kind kueue_pods = {
    {"gated_pods", "v1", "Pod", {"/api/v1", "pods"}}, read_pod, place_of};

/* A gated pod's selector can be added to, but not changed. */
bool pods_can_take(struct arena *arena, const struct gated_pod *pod, const json_t *additions)
{
    const json_t *wanted = json_at(additions, "spec", "nodeSelector");
    const json_t *own = wanted ? json_at(json_parse(arena, pod->placement), "nodeSelector") : NULL;
    json_each_field(key, value, wanted)
        if (json_at(own, key) && !json_equal(json_at(own, key), value))
            return false;
    return true;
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
    json_array_extend(all, json_at(json_parse(arena, pod->placement), "tolerations"));
    json_each(toleration, added) {
        bool is_new = true;
        json_each(present, all)
            is_new &= !json_equal(present, toleration);
        if (is_new)
            json_array_append(all, toleration);
    }
    return all;
}

struct write *pods_let_go(struct job *job, const struct gated_pod *pod, enum pod_place place,
                          const json_t *additions, const char *why)
{
    json_t *body = arena_json(job->arena, additions && pod->is_gated ? json_deep_copy(additions)
                                                                     : json_object());
    if (json_at(body, "spec", "tolerations"))
        json_put(body, all_tolerations(job->arena, pod, json_at(body, "spec", "tolerations")),
                 "spec", "tolerations");
    if (pod->is_gated) {
        json_t *gates = json_array();
        list_each(const char, name, pod->other_gates)
            json_array_append_new(gates, json_pack("{s:s}", "name", name));
        json_put(body, gates, "spec", "schedulingGates");
    }
    if (place != PLACE_NONE)
        json_put(body, json_string(places[place]), "metadata", "annotations", PLACE_NOTE);
    return patch(job, pod, pod->is_gated ? "let_go" : "move", body, why);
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
    /* One in a Workload of its own may be moving into the job's, where that eviction spares it. */
    const char *version = pod->place == PLACE_OWN ? pod->version : NULL;
    const json_t *body = arena_json(job->arena, json_pack("{s:{s:s, s:s*}}", "preconditions", "uid",
                                                          pod->uid, "resourceVersion", version));
    return job_write(job, (struct write){"evict", "DELETE", &kube_pods, .name = pod->name,
                                         .body = body, pod->version, why});
}

bool pods_takes_room(struct job *job, const struct gated_pod *pod)
{
    if (!pod || pod->finished || pod->is_gated)
        return false;
    return !pod->gone_by || !job_has_lasted(job, pod->gone_by, OVERDUE_TIME);
}

/* Versions are decimal numbers, which grow with every change to a pod. */
bool pods_changed_before(const struct gated_pod *a, const struct gated_pod *b)
{
    if (strlen(a->version) != strlen(b->version))
        return strlen(a->version) < strlen(b->version);
    return strcmp(a->version, b->version) < 0;
}
