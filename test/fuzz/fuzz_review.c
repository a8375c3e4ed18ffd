/*
 * An admission from its body to its answer. The first line is the review, and each further line is
 * an object that the cluster holds.
 */
#include "lib/base/manifest.h"
#include "lib/base/patch.h"
#include "test/fuzz/mutate_json.h"
#include "webhook/cluster/view.h"
#include "webhook/server/review.h"

static const struct gang_settings settings = {
    GANG_FULL,
    true,
    {[GANG_VOLCANO] = {(const void *[]){"volcano"}, 1},
     [GANG_COSCHEDULING] = {(const void *[]){"coscheduling"}, 1},
     [GANG_YUNIKORN] = {(const void *[]){"yunikorn"}, 1}},
    10 * MINUTE,
};

static struct cluster *read_cluster(struct arena *arena, struct list lines)
{
    struct list manifests = {0};
    for (size_t i = 1; i < lines.count; i++) {
        struct manifest *manifest = ARENA_NEW(arena, struct manifest);
        manifest->object = parse(arena, lines.items[i], strlen(lines.items[i]));
        list_append(arena, &manifests, manifest);
    }
    struct cluster *cluster = cluster_new(NULL, NULL);
    cluster_add_manifests(cluster, manifests);
    return cluster;
}

static struct gang_plan plan_for(struct arena *arena, const struct backend *backend,
                                 const struct review *review)
{
    struct view view;
    view_open(&view, backend, arena, VIEW_CACHED, 0);
    view.context.now = clock_parse_time("2026-01-01T00:00:00Z");
    if (review->pod)
        return gang_admit_pod(&view.context, review->pod, review->object);
    if (review->group)
        return gang_admit_group(&view.context, review->group);
    if (review->app)
        return (struct gang_plan){.notices = gang_preview(&view.context, review->app).plan.notices};
    return (struct gang_plan){0};
}

/* Takes the next step of a JSON Pointer. */
static const char *next_key(struct arena *arena, const char **pointer)
{
    char *key = arena_strdup(arena, *pointer);
    char *out = key;
    const char *in = *pointer;
    assert(*in == '/');
    for (in++; *in && *in != '/'; in++)
        *out++ = *in != '~' ? *in : *++in == '0' ? '~' : '/';
    *out = '\0';
    *pointer = in;
    return key;
}

static void apply(struct arena *arena, json_t *object, const json_t *operation)
{
    const char *pointer = json_text(operation, "path");
    const char *key = next_key(arena, &pointer);
    for (; *pointer; key = next_key(arena, &pointer))
        object = json_object_get(object, key);
    if (text_is(json_text(operation, "op"), "remove"))
        assert(json_object_del(object, key) == 0);
    else
        assert(json_object_set(object, key, json_at(operation, "value")) == 0);
}

static void check_only_scheduling_marks(struct arena *arena, const json_t *changes)
{
    const json_t *metadata = json_at(changes, "metadata");
    assert(json_object_size(changes) == 1U + (metadata != NULL));
    assert(json_object_size(json_at(changes, "spec")) == 1);
    assert(json_text(changes, "spec", "schedulerName"));
    const char *map;
    json_t *marks;
    json_object_foreach((json_t *)metadata, map, marks) {
        assert(text_is(map, "labels") || text_is(map, "annotations"));
        const char *key;
        json_t *value;
        json_object_foreach(marks, key, value) {
            json_auto_t *one = json_pack("{s:{s:s}}", "labels", key, "value");
            assert(spark_marks_read(arena, one).labels.count == 1);
        }
    }
}

/* A request alone reserves nothing and deletes nothing. */
static void check_write(struct arena *arena, const struct gang_plan *plan)
{
    const struct gang_write *write = &plan->write;
    if (!write->action)
        return;
    assert(write->action != GANG_DELETE && !plan->denial && text_is(write->name, plan->group));
    assert(!write->stored || gang_group_is_ours(write->stored));
    const json_t *reserved = json_at(write->body, "spec", "minResources");
    assert(write->holding ? !reserved : plan->app != NULL);
    check_resources(arena, resources_read(arena, reserved));
}

/* Returns the patch, as the API server would get it. */
static const json_t *answer(struct arena *arena, const struct review *review,
                            const struct gang_plan *plan)
{
    AUTO(buffer_free) struct buffer patch = {.limit = MIB};
    AUTO(buffer_free) struct buffer reply = {.limit = 2 * MIB};
    assert(patch_write(&patch, review->object, plan->changes));
    review_answer(arena, review, &(struct verdict){plan->denial, &patch, plan->notices}, &reply);
    const json_t *response = json_at(parse(arena, reply.data, reply.length), "response");
    assert(text_is(json_text(response, "uid"), review->uid));
    assert(json_is_true(json_at(response, "allowed")) == !plan->denial);
    if (!json_text(response, "patch"))
        return NULL;
    size_t length;
    const char *text = text_unbase64(arena, json_text(response, "patch"), &length);
    const json_t *operations = parse(arena, text, length);
    assert(json_array_size(operations));
    return operations;
}

/* Returns the review with its object patched, or NULL if there is no patch. */
static const char *admit(struct arena *arena, const struct backend *backend, const char *body)
{
    struct review review;
    struct error error = {0};
    if (!review_read(arena, body, strlen(body), &review, &error)) {
        assert(error.message[0]);
        return NULL;
    }
    struct gang_plan plan = plan_for(arena, backend, &review);
    assert(!plan.denial || review.hook == HOOK_DRIVER || review.hook == HOOK_PODGROUP);
    check_write(arena, &plan);
    if (review.pod && plan.changes)
        check_only_scheduling_marks(arena, plan.changes);
    const json_t *operations = answer(arena, &review, &plan);
    if (!operations)
        return NULL;
    json_t *whole = arena_json(arena, pick(body, strlen(body), NULL, &error));
    json_each(operation, operations)
        apply(arena, json_at(whole, "request", "object"), operation);
    return json_format(arena, whole);
}

static void fuzz(struct arena *arena, const char *data, size_t size)
{
    struct list lines = text_split(arena, arena_strndup(arena, data, size), "\n");
    AUTO(cluster_free) struct cluster *cluster = read_cluster(arena, lines);
    struct backend backend = {settings, .cluster = cluster};
    const char *patched = admit(arena, &backend, lines.count ? lines.items[0] : "");
    assert(!patched || !admit(arena, &backend, patched));
}
