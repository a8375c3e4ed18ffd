#include "lib/spark/pod.h"

#include "lib/base/clock.h"
#include "lib/base/text.h"

#include <stdlib.h>
#include <string.h>

#define SUBMISSION_LABEL "sparkoperator.k8s.io/submission-id"
#define PLACEHOLDER_ANNOTATION "yunikorn.apache.org/placeholder"
#define PLACEHOLDER_LABEL "placeholder"
#define PROFILE_LABEL "spark-exec-resourceprofile-id"

/* Volcano lifts this gate itself once the pod's group is enqueued, so it must not delay that. */
#define VOLCANO_GATE "scheduling.volcano.sh/queue-allocation-gate"

const char *const spark_placement_fields[] = {"nodeSelector", "tolerations", "affinity",
                                              "topologySpreadConstraints", NULL};

#define MARKS                                                                                      \
    {"scheduling.*"}, {"spark-gang/*"}, {"yunikorn.apache.org/*"}, {"volcano.sh/*"},               \
    {                                                                                              \
        "queue"                                                                                    \
    }

static const struct shape marks_shape[] = {MARKS, {0}};
static const struct shape annotations_shape[] = {MARKS, {"internal." PLACEHOLDER_ANNOTATION}, {0}};
static const struct shape container_shape[] = {{"resources"}, {"restartPolicy"}, {0}};

const struct shape spark_pod_shape[] = {
    {"metadata",
     SHAPE({"namespace"}, {"name"}, {"uid"}, {"resourceVersion"}, {"labels"},
           {"annotations", annotations_shape}, {"creationTimestamp"}, {"deletionTimestamp"},
           {"ownerReferences", SHAPE({"kind"}, {"name"}, {"uid"})},
           {"managedFields", SHAPE({"subresource"})})},
    {"spec",
     SHAPE({"containers", container_shape}, {"initContainers", container_shape}, {"resources"},
           {"overhead"}, {"schedulerName"}, {"priorityClassName"}, {"nodeName"}, {"nodeSelector"},
           {"tolerations"}, {"affinity"}, {"topologySpreadConstraints"}, {"schedulingGates"})},
    {"status", SHAPE({"phase"}, {"reason"}, {"message"}, {"conditions", SHAPE({"reason"})})},
    {0},
};

const char *spark_role_name(enum spark_role role)
{
    return role == SPARK_DRIVER ? "driver" : "executor";
}

static bool concerns_scheduling(const char *key)
{
    return shape_find(marks_shape, key, strlen(key)) != NULL;
}

struct spark_marks spark_marks_read(struct arena *arena, const json_t *metadata)
{
    return (struct spark_marks){
        .labels = pairs_read(arena, json_at(metadata, "labels"), concerns_scheduling),
        .annotations = pairs_read(arena, json_at(metadata, "annotations"), concerns_scheduling),
    };
}

/* `base`, with the entries that `written` has put in their place, zeros included. */
static struct resources overridden(struct arena *arena, struct resources base, json_t *written)
{
    json_auto_t *merged = resources_json(base);
    json_object_update(merged, written);
    return resources_read(arena, merged);
}

static struct resources container_requests(struct arena *arena, const json_t *container)
{
    json_t *requests = json_at(container, "resources", "requests");
    json_t *limits = json_at(container, "resources", "limits");
    const char *name;
    json_t *limit;
    json_object_foreach(limits, name, limit)
        if (!json_object_get(requests, name))
            return overridden(arena, resources_read(arena, limits), requests);
    return resources_read(arena, requests);
}

/* One container's request for one resource. */
struct claim {
    struct amount amount;
    size_t turn;
    bool keeps_running;
};

static void add_claims(struct arena *arena, struct list *claims, const json_t *container,
                       bool keeps_running)
{
    struct resources requests = container_requests(arena, container);
    for (size_t i = 0; i < requests.count; i++) {
        struct claim *claim = ARENA_NEW(arena, struct claim);
        *claim = (struct claim){requests.items[i], claims->count, keeps_running};
        list_append(arena, claims, claim);
    }
}

static int by_name_and_turn(const void *a, const void *b)
{
    const struct claim *first = *(const void *const *)a;
    const struct claim *second = *(const void *const *)b;
    int order = strcmp(first->amount.name, second->amount.name);
    return order ? order : (first->turn > second->turn) - (first->turn < second->turn);
}

/* Adding whole lists instead would cost the number of containers times the number of names. */
static struct resources peak_of(struct arena *arena, struct list claims)
{
    if (claims.count)
        qsort(claims.items, claims.count, sizeof *claims.items, by_name_and_turn);
    struct amount *peaks = arena_alloc(arena, claims.count, sizeof *peaks);
    size_t count = 0;
    quantity running = 0;
    for (size_t i = 0; i < claims.count; i++) {
        const struct claim *claim = claims.items[i];
        if (!count || !text_is(claim->amount.name, peaks[count - 1].name)) {
            peaks[count++].name = claim->amount.name;
            running = 0;
        }
        quantity during = quantity_clamp(running + claim->amount.value);
        if (during > peaks[count - 1].value)
            peaks[count - 1].value = during;
        running = claim->keeps_running ? during : running;
    }
    return (struct resources){peaks, count};
}

struct resources spark_pod_requests(struct arena *arena, const json_t *spec)
{
    ARENA(scratch);
    struct list claims = {0};
    json_each(container, json_at(spec, "initContainers"))
        add_claims(scratch, &claims, container,
                   text_is(json_text(container, "restartPolicy"), "Always"));
    json_each(container, json_at(spec, "containers"))
        add_claims(scratch, &claims, container, true);

    struct resources total = peak_of(scratch, claims);
    json_t *pod_level = json_at(spec, "resources", "requests");
    if (pod_level)
        total = overridden(scratch, total, pod_level);
    struct resources overhead = resources_read(scratch, json_at(spec, "overhead"));
    return resources_copy(arena, resources_add(scratch, total, 1, overhead));
}

/* YuniKorn has marked them in three ways over its releases. */
static bool is_placeholder(const json_t *metadata)
{
    const json_t *annotations = json_at(metadata, "annotations");
    return text_is(json_text(annotations, "internal." PLACEHOLDER_ANNOTATION), "true") ||
           text_is(json_text(annotations, PLACEHOLDER_ANNOTATION), "true") ||
           text_is(json_text(metadata, "labels", PLACEHOLDER_LABEL), "true");
}

static enum spark_role read_role(const json_t *metadata)
{
    const json_t *labels = json_at(metadata, "labels");
    if (is_placeholder(metadata))
        return SPARK_NO_ROLE;
    for (enum spark_role role = SPARK_DRIVER; role < SPARK_NO_ROLE; role++)
        if (text_is(json_text(labels, SPARK_ROLE_LABEL), spark_role_name(role)))
            return role;
    return SPARK_NO_ROLE;
}

static const char *read_gate(const json_t *spec)
{
    json_each(gate, json_at(spec, "schedulingGates"))
        if (!text_is(json_text(gate, "name"), VOLCANO_GATE))
            return json_text(gate, "name");
    return NULL;
}

struct spark_pod *spark_pod_read(struct arena *arena, const json_t *pod)
{
    const json_t *metadata = json_at(pod, "metadata");
    const json_t *labels = json_at(metadata, "labels");
    const json_t *spec = json_at(pod, "spec");
    const char *phase = json_text(pod, "status", "phase");
    const char *kubeflow = json_text(labels, SPARK_KUBEFLOW_LABEL);

    struct spark_pod *self = ARENA_NEW(arena, struct spark_pod);
    *self = (struct spark_pod){
        .namespace = arena_strdup(arena, json_text(metadata, "namespace")),
        .name = arena_strdup(arena, json_text(metadata, "name")),
        .uid = arena_strdup(arena, json_text(metadata, "uid")),
        .role = read_role(metadata),
        .run = arena_strdup(arena, json_text(labels, SPARK_RUN_LABEL)),
        .app = arena_strdup(arena, text_or(kubeflow, json_text(labels, SPARK_APACHE_LABEL))),
        .launcher = kubeflow ? SPARK_KUBEFLOW : SPARK_APACHE,
        .submission = arena_strdup(arena, json_text(labels, SUBMISSION_LABEL)),
        .scheduler_name = arena_strdup(arena, json_text(spec, "schedulerName")),
        .priority_class = arena_strdup(arena, json_text(spec, "priorityClassName")),
        .gate = arena_strdup(arena, read_gate(spec)),
        .marks = spark_marks_read(arena, metadata),
        .requests = spark_pod_requests(arena, spec),
        .created = clock_parse_time(json_text(metadata, "creationTimestamp")),
        .gone_by = clock_parse_time(json_text(metadata, "deletionTimestamp")),
        .default_profile = text_is(text_or(json_text(labels, PROFILE_LABEL), "0"), "0"),
        .resized = json_find(json_at(metadata, "managedFields"), "subresource", "resize") != NULL,
        .bound = json_text(spec, "nodeName") != NULL,
        .unschedulable =
            json_find(json_at(pod, "status", "conditions"), "reason", "Unschedulable") != NULL,
        .finished = text_is(phase, "Succeeded") || text_is(phase, "Failed"),
        .terminating = json_text(metadata, "deletionTimestamp") != NULL,
    };
    if (text_is(json_text(pod, "status", "reason"), "ApplicationRejected"))
        self->rejection = arena_strdup(arena, json_text(pod, "status", "message"));
    const json_t *owner = json_find(json_at(metadata, "ownerReferences"), "kind", "Pod");
    self->owner = arena_strdup(arena, json_text(owner, "name"));
    self->owner_uid = arena_strdup(arena, json_text(owner, "uid"));
    return self;
}
