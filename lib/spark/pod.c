#include "lib/spark/pod.h"

#include "lib/base/text.h"

#include <string.h>

const char *const spark_placement_fields[] = {"nodeSelector", "tolerations", "affinity",
                                              "topologySpreadConstraints", NULL};

const char *spark_role_name(enum spark_role role)
{
    return role == SPARK_DRIVER ? "driver" : "executor";
}

const char *spark_pod_placement(struct arena *arena, const json_t *spec)
{
    json_auto_t *placement = json_object();
    for (const char *const *field = spark_placement_fields; *field; field++) {
        json_t *value = json_at(spec, *field);
        if (json_object_size(value) || json_array_size(value))
            json_object_set(placement, *field, value);
    }
    return json_object_size(placement) ? json_format(arena, placement) : NULL;
}

const char *spark_pod_keep_placement(struct keeper *keeper, const json_t *spec)
{
    ARENA(scratch);
    return keep_text(keeper, "affinity, tolerations and node selector",
                     spark_pod_placement(scratch, spec));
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
    json_each_field(name, limit, limits)
        if (!json_object_get(requests, name))
            return overridden(arena, resources_read(arena, limits), requests);
    return resources_read(arena, requests);
}

static struct resources container_limits(struct arena *arena, const json_t *container)
{
    return resources_read(arena, json_at(container, "resources", "limits"));
}

static const char *const container_lists[] = {"containers", "initContainers"};
static const char *const other_parts[] = {"resources", "overhead", "runtimeClassName",
                                          "resourceClaims"};

const char *spark_pod_keep_parts(struct keeper keeper, const json_t *spec)
{
    ARENA(scratch);
    json_auto_t *parts = json_object();
    for (size_t i = 0; i < COUNT(container_lists); i++) {
        json_auto_t *kept = json_array();
        json_each(container, json_at(spec, container_lists[i]))
            json_array_append_new(
                kept,
                json_pack("{s:s*, s:s*, s:s*, s:{s:o, s:o}}", "name", json_text(container, "name"),
                          "image", json_text(container, "image"), "restartPolicy",
                          json_text(container, "restartPolicy"), "resources", "requests",
                          resources_json(container_requests(scratch, container)), "limits",
                          resources_json(container_limits(scratch, container))));
        if (json_array_size(kept))
            json_object_set(parts, container_lists[i], kept);
    }
    for (size_t i = 0; i < COUNT(other_parts); i++)
        json_object_set(parts, other_parts[i], json_at(spec, other_parts[i]));
    return keep_json(&keeper, "containers", parts);
}

bool spark_pod_is_plain(const json_t *spec)
{
    for (size_t i = 0; i < COUNT(other_parts); i++)
        if (json_at(spec, other_parts[i]))
            return false;
    return json_array_size(json_at(spec, "containers")) <= 1 &&
           !json_array_size(json_at(spec, "initContainers"));
}

/* One container's request for one resource. */
struct claim {
    struct amount amount;
    size_t turn;
    bool keeps_running;
};

static void add_claims(struct arena *arena, struct list *claims, struct resources requests,
                       bool keeps_running)
{
    resources_each(request, requests) {
        struct claim claim = {*request, claims->count, keeps_running};
        list_append(arena, claims, ARENA_COPY(arena, claim));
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
    list_sort(claims, by_name_and_turn);
    struct amount *peaks = arena_alloc(arena, claims.count, sizeof *peaks);
    size_t count = 0;
    quantity running = 0;
    list_each(const struct claim, claim, claims) {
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

/* `field` is "requests" or "limits", and `of_container` reads it. */
static struct resources total_of(struct arena *arena, const json_t *spec, const char *field,
                                 struct resources (*of_container)(struct arena *, const json_t *))
{
    struct list claims = {0};
    json_each(container, json_at(spec, "initContainers"))
        add_claims(arena, &claims, of_container(arena, container),
                   text_is(json_text(container, "restartPolicy"), "Always"));
    json_each(container, json_at(spec, "containers"))
        add_claims(arena, &claims, of_container(arena, container), true);
    struct resources total = peak_of(arena, claims);
    json_t *pod_level = json_at(spec, "resources", field);
    return pod_level ? overridden(arena, total, pod_level) : total;
}

struct resources spark_pod_requests(struct arena *arena, const json_t *spec)
{
    ARENA(scratch);
    struct resources total = total_of(scratch, spec, "requests", container_requests);
    struct resources overhead = resources_read(scratch, json_at(spec, "overhead"));
    return resources_copy(arena, resources_add(scratch, total, 1, overhead));
}

static bool spans_namespaces(const json_t *affinity)
{
    bool spans =
        json_array_size(json_at(affinity, "namespaces")) || json_at(affinity, "namespaceSelector");
    json_each_field(key, value, affinity)
        spans |= spans_namespaces(value);
    json_each(item, affinity)
        spans |= spans_namespaces(item);
    return spans;
}

struct pod_terms spark_pod_terms(struct arena *arena, const json_t *spec)
{
    static const char *const limited[] = {"cpu", "memory", "ephemeral-storage"};
    struct pod_terms terms = {.has_deadline = json_at(spec, "activeDeadlineSeconds") != NULL,
                              .spans_namespaces = spans_namespaces(json_at(spec, "affinity"))};
    struct resources all = total_of(arena, spec, "limits", container_limits);
    struct resources overhead = resources_read(arena, json_at(spec, "overhead"));
    for (size_t i = 0; i < COUNT(limited); i++)
        if (resources_get(all, limited[i]))
            terms.limits = resources_with(arena, terms.limits, limited[i],
                                          resources_get(all, limited[i]) +
                                              resources_get(overhead, limited[i]));
    return terms;
}

const struct pod_terms *spark_pod_keep_terms(struct arena *arena, const json_t *spec,
                                             struct resources requests)
{
    ARENA(scratch);
    struct pod_terms terms = spark_pod_terms(scratch, spec);
    if (!terms.has_deadline && !terms.spans_namespaces && terms.limits.count == 1 &&
        resources_get(terms.limits, "memory") == resources_get(requests, "memory"))
        return NULL;
    terms.limits = resources_copy(arena, terms.limits);
    return ARENA_COPY(arena, terms);
}

bool spark_pod_cannot_start(const struct spark_pod *pod)
{
    const char *reason = pod->bound && pod->wait ? pod->wait->reason : NULL;
    return reason && !text_is(reason, "ContainerCreating") && !text_is(reason, "PodInitializing");
}

static int compare(quantity a, quantity b)
{
    return (a > b) - (a < b);
}

/* A typical executor that can run; of those the largest, and then a bound one. */
static int compare_executors(const struct spark_pod *a, const struct spark_pod *b)
{
    const int orders[] = {
        a->default_profile - b->default_profile,
        b->resized - a->resized,
        (b->gate != NULL) - (a->gate != NULL),
        compare(resources_get(a->requests, "memory"), resources_get(b->requests, "memory")),
        compare(resources_get(a->requests, "cpu"), resources_get(b->requests, "cpu")),
        a->bound - b->bound,
    };
    for (size_t i = 0; i < COUNT(orders); i++)
        if (orders[i])
            return orders[i];
    /* UIDs are random, so a job that lets its executors go in some order seldom loses this one. */
    return strcmp(text_or(b->uid, ""), text_or(a->uid, ""));
}

/* The newer is the current one. Timestamps are whole seconds; within one, the older got further. */
static int compare_runs(const struct spark_pod *a, const struct spark_pod *b)
{
    return a->created == b->created ? b->bound - a->bound : compare(a->created, b->created);
}

bool spark_pod_better(const struct spark_pod *a, const struct spark_pod *b)
{
    bool peers =
        a->role == SPARK_EXECUTOR && text_is(a->run, b->run) && text_is(a->owner_uid, b->owner_uid);
    int order = spark_pod_is_live(a) - spark_pod_is_live(b);
    if (!order)
        order = peers ? compare_executors(a, b) : compare_runs(a, b);
    return order ? order > 0 : strcmp(text_or(a->name, ""), text_or(b->name, "")) < 0;
}
