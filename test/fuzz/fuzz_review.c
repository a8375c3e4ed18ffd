/*
 * An admission from its body to its answer. The first line is the review, and each further line is
 * an object that the cluster holds.
 */
#include "lib/base/patch.h"
#include "lib/registry/records.h"
#include "test/fuzz/mutate_json.h"
#include "test/settings.h"
#include "webhook/cluster/view.h"
#include "webhook/server/review.h"

static struct decision decide(struct arena *arena, struct cluster *cluster,
                              const struct review *review)
{
    struct view view;
    view_open(&view, cluster, arena, VIEW_CACHED, 0);
    view.plan.now = clock_parse_time("2026-01-01T00:00:00Z");
    if (review->pod)
        return planner_admit_pod(&view.plan, review->pod, review->object);
    if (review->group)
        return planner_admit_group(&view.plan, review->group);
    if (review->app)
        return (struct decision){.notices = planner_preview(&view.plan, review->app).notices};
    return (struct decision){0};
}

/* Takes the next step of a JSON Pointer. */
static const char *next_key(struct arena *arena, const char **pointer)
{
    char *key = arena_strdup(arena, *pointer);
    char *out = key;
    const char *in = *pointer;
    assert(*in == '/');
    for (in++; *in && *in != '/'; in++)
        *out++ = (char)(*in != '~' ? *in : *++in == '0' ? '~' : '/');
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
            struct keeper keeper = keeper_open(arena);
            assert(records_read_marks(&keeper, one).labels.count == 1);
        }
    }
}

/* A request alone reserves nothing and deletes nothing. */
static void check_write(struct arena *arena, const struct decision *decision)
{
    if (decision->action == ACTION_NONE)
        return;
    const struct group *wanted = decision->wanted;
    assert(decision->action == ACTION_CREATE || decision->action == ACTION_UPDATE);
    assert(!decision->denial && text_is(wanted->name, decision->group_name));
    assert(!decision->stored || group_is_ours(decision->stored));
    const json_t *body = group_request_body(arena, decision->stored, wanted);
    const json_t *reserved = json_at(body, "spec", "minResources");
    assert(wanted->held_since ? !reserved : decision->app != NULL);
    check_resources(arena, resources_read(arena, reserved));
}

/* Returns the patch, as the API server would get it. */
static const json_t *answer(struct arena *arena, const struct review *review,
                            const struct decision *decision)
{
    AUTO(buffer_free) struct buffer patch = {.limit = MIB};
    AUTO(buffer_free) struct buffer reply = {.limit = 2 * MIB};
    assert(patch_write(&patch, review->object, decision->patch));
    struct review_response given = {decision->denial ? notice_text(arena, decision->denial) : NULL,
                                    &patch};
    list_each(const struct notice, notice, decision->notices)
        list_append(arena, &given.warnings, notice_text(arena, notice));
    review_answer(arena, review, &given, &reply);
    const json_t *response = json_at(parse(arena, reply.data, reply.length), "response");
    assert(text_is(json_text(response, "uid"), review->uid));
    assert(json_is_true(json_at(response, "allowed")) == !decision->denial);
    if (!json_text(response, "patch"))
        return NULL;
    const char *text = text_unbase64(arena, json_text(response, "patch"));
    const json_t *operations = parse(arena, text, strlen(text));
    assert(json_array_size(operations));
    return operations;
}

/* Returns the review with its object patched, or NULL if there is no patch. */
static const char *admit(struct arena *arena, struct cluster *cluster, const char *body)
{
    struct review review;
    struct error error = {0};
    if (!review_read(arena, body, strlen(body), &review, &error)) {
        assert(error.message[0]);
        return NULL;
    }
    struct decision decision = decide(arena, cluster, &review);
    assert(!decision.denial || review.hook == HOOK_DRIVER || review.hook == HOOK_PODGROUP);
    check_write(arena, &decision);
    if (review.pod && json_object_size(decision.patch))
        check_only_scheduling_marks(arena, decision.patch);
    const json_t *operations = answer(arena, &review, &decision);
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
    AUTO(cluster_free) struct cluster *cluster = cluster_new(test_settings(arena), NULL);
    for (size_t i = 1; i < lines.count; i++)
        cluster_add(cluster, parse(arena, lines.items[i], strlen(lines.items[i])));
    const char *patched = admit(arena, cluster, lines.count ? lines.items[0] : "");
    assert(!patched || !admit(arena, cluster, patched));
}
