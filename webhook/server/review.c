#include "webhook/server/review.h"

#include "lib/base/text.h"

#include <string.h>

#define API_VERSION "admission.k8s.io/v1"

enum { LONGEST_ID = 253, MOST_WARNINGS = 8, LONGEST_MESSAGE = 2048 };

const char *hook_name(enum hook hook)
{
    static const char *const names[] = {"driver", "executor", "podgroup", "application", "other"};
    return names[hook];
}

static const json_t *pick_request(struct arena *arena, const char *body, size_t length,
                                  const struct shape *object, struct error *error)
{
    const struct shape *request = SHAPE({"uid"}, {"kind"}, {"namespace"}, {"operation"},
                                        {"subResource"}, {"dryRun"}, {"object", object});
    const json_t *review = arena_json(
        arena, pick(body, length, SHAPE({"apiVersion"}, {"kind"}, {"request", request}), error));
    if (!review)
        return NULL;
    if (!text_is(json_text(review, "kind"), "AdmissionReview"))
        fail(error, "kind is not AdmissionReview");
    else if (!text_is(json_text(review, "apiVersion"), API_VERSION))
        fail(error, "apiVersion is not " API_VERSION);
    else if (!json_text(review, "request", "uid"))
        fail(error, "request.uid is missing");
    else if (strlen(json_text(review, "request", "uid")) > LONGEST_ID)
        fail(error, "request.uid is longer than %d bytes", LONGEST_ID);
    else
        return json_at(review, "request");
    return NULL;
}

/* CLUSTER_KINDS for a request that we have no hook for. */
static enum cluster_kind hooked_kind(struct arena *arena, const json_t *request)
{
    const char *group = json_text(request, "kind", "group");
    enum cluster_kind kind = cluster_kind_of(group ? arena_printf(arena, "%s/", group) : "v1",
                                             json_text(request, "kind", "kind"));
    const char *operation = json_text(request, "operation");
    bool app = kind == KIND_KUBEFLOW_APPS || kind == KIND_APACHE_APPS;
    bool hooked = text_is(operation, "CREATE") || (app && text_is(operation, "UPDATE"));
    return hooked && kind < KIND_QUEUES && !json_text(request, "subResource") ? kind
                                                                              : CLUSTER_KINDS;
}

static void read_object(struct arena *arena, enum cluster_kind kind, struct review *review)
{
    const void *record = cluster_kinds[kind].read(&cluster_kinds[kind], arena, review->object,
                                                  &(struct store_keys){0});
    if (kind == KIND_DRIVERS) {
        review->pod = record;
        if (review->pod->role != SPARK_NO_ROLE)
            review->hook = review->pod->role == SPARK_DRIVER ? HOOK_DRIVER : HOOK_EXECUTOR;
    } else if (kind == KIND_KUBEFLOW_APPS || kind == KIND_APACHE_APPS) {
        review->app = record;
        review->hook = HOOK_APPLICATION;
    } else {
        review->group = record;
        review->hook = HOOK_PODGROUP;
    }
}

bool review_read(struct arena *arena, const char *body, size_t length, struct review *review,
                 struct error *error)
{
    /* Nearly every review is of a pod. The others are read a second time, in their own shape. */
    *review = (struct review){.hook = HOOK_OTHER};
    const json_t *request = pick_request(arena, body, length, spark_pod_shape, error);
    enum cluster_kind kind = hooked_kind(arena, request);
    if (kind != CLUSTER_KINDS && kind != KIND_DRIVERS)
        request = pick_request(arena, body, length, cluster_kinds[kind].query.shape, error);
    if (!request)
        return false;
    review->uid = json_text(request, "uid");
    review->dry_run = json_is_true(json_at(request, "dryRun"));
    if (kind == CLUSTER_KINDS)
        return true;

    json_t *object = json_at(request, "object");
    json_t *metadata = json_at(object, "metadata");
    if (!json_is_object(metadata))
        return fail(error, "request.object is missing or has no metadata");
    review->namespace = text_or(json_text(request, "namespace"), json_text(metadata, "namespace"));
    if (!review->namespace || strlen(review->namespace) > LONGEST_ID)
        return fail(error, "request.namespace is missing or too long");
    if (!text_is(review->namespace, json_text(metadata, "namespace")))
        json_object_set_new(metadata, "namespace", json_string(review->namespace));
    review->name = json_text(metadata, "name");
    review->object = object;
    read_object(arena, kind, review);
    return true;
}

static void put(struct buffer *out, const char *text)
{
    buffer_append(out, text, strlen(text));
}

/* These reach a user's terminal, and the API server drops warnings with control characters. */
static void put_message(struct arena *arena, struct buffer *out, const char *message)
{
    const char *cut = arena_strndup(arena, message, strnlen(message, LONGEST_MESSAGE));
    buffer_quote(out, text_printable(arena, cut));
}

void review_answer(struct arena *arena, const struct review *review, const struct verdict *verdict,
                   struct buffer *out)
{
    put(out,
        "{\"apiVersion\":\"" API_VERSION "\",\"kind\":\"AdmissionReview\",\"response\":{\"uid\":");
    buffer_quote(out, review->uid);
    if (verdict->denial) {
        put(out,
            ",\"allowed\":false,\"status\":{\"code\":403,\"reason\":\"Forbidden\",\"message\":");
        put_message(arena, out, verdict->denial);
        put(out, "}");
    } else if (verdict->patch && verdict->patch->length) {
        put(out, ",\"allowed\":true,\"patchType\":\"JSONPatch\",\"patch\":\"");
        put(out, text_base64(arena, verdict->patch->data, verdict->patch->length));
        put(out, "\"");
    } else {
        put(out, ",\"allowed\":true");
    }
    for (size_t i = 0; i < verdict->notices.count && i < MOST_WARNINGS; i++) {
        put(out, i ? "," : ",\"warnings\":[");
        put_message(arena, out, ((const struct gang_notice *)verdict->notices.items[i])->message);
    }
    put(out, verdict->notices.count ? "]}}" : "}}");
}
