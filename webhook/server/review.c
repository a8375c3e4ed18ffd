#include "webhook/server/review.h"

#include "lib/base/text.h"
#include "lib/registry/records.h"

#include <string.h>

#define API_VERSION "admission.k8s.io/v1"

enum { LONGEST_ID = 253, MOST_WARNINGS = 8, LONGEST_MESSAGE = 2048 };

const char *review_hook_name(enum hook hook)
{
    static const char *const names[] = {[HOOK_DRIVER] = "driver",
                                        [HOOK_EXECUTOR] = "executor",
                                        [HOOK_PODGROUP] = "podgroup",
                                        [HOOK_APPLICATION] = "application",
                                        [HOOK_OTHER] = "other"};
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

/* NULL for a request that we have no hook for. */
static const struct kind *hooked_kind(struct arena *arena, const json_t *request)
{
    const char *group = json_text(request, "kind", "group");
    const struct kind *kind = kinds_named(group ? arena_printf(arena, "%s/", group) : "v1",
                                          json_text(request, "kind", "kind"));
    const char *operation = json_text(request, "operation");
    if (!kind || json_text(request, "subResource"))
        return NULL;
    if (kind->type == RECORD_APP)
        return text_is(operation, "CREATE") || text_is(operation, "UPDATE") ? kind : NULL;
    bool hooked = kind->type == RECORD_DRIVER || kind->type == RECORD_GROUP;
    return hooked && text_is(operation, "CREATE") ? kind : NULL;
}

static void read_object(struct arena *arena, const struct kind *kind, struct review *review)
{
    if (kind->type == RECORD_APP) {
        review->app = records_read_app(arena, kind->source, review->object);
        review->hook = HOOK_APPLICATION;
    } else if (kind->type == RECORD_GROUP) {
        review->group = records_read_group(arena, kind->source, review->object);
        review->hook = HOOK_PODGROUP;
    } else {
        review->pod = records_read_pod(arena, review->object);
        if (review->pod->role != SPARK_NO_ROLE)
            review->hook = review->pod->role == SPARK_DRIVER ? HOOK_DRIVER : HOOK_EXECUTOR;
    }
}

bool review_read(struct arena *arena, const char *body, size_t length, struct review *review,
                 struct error *error)
{
    /* Nearly every review is of a pod. The others are read a second time, in their own shape. */
    *review = (struct review){.hook = HOOK_OTHER};
    const json_t *request = pick_request(arena, body, length, records_pod_shape, error);
    const struct kind *kind = hooked_kind(arena, request);
    if (kind && kind->type != RECORD_DRIVER)
        request = pick_request(arena, body, length, kind->kube->shape, error);
    if (!request)
        return false;
    review->uid = json_text(request, "uid");
    review->dry_run = json_is_true(json_at(request, "dryRun"));
    if (!kind)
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

void review_answer(struct arena *arena, const struct review *review,
                   const struct review_response *response, struct buffer *out)
{
    put(out,
        "{\"apiVersion\":\"" API_VERSION "\",\"kind\":\"AdmissionReview\",\"response\":{\"uid\":");
    buffer_quote(out, review->uid);
    if (response->denial) {
        put(out,
            ",\"allowed\":false,\"status\":{\"code\":403,\"reason\":\"Forbidden\",\"message\":");
        put_message(arena, out, response->denial);
        put(out, "}");
    } else if (response->patch && response->patch->length) {
        put(out, ",\"allowed\":true,\"patchType\":\"JSONPatch\",\"patch\":\"");
        put(out, text_base64(arena, response->patch->data, response->patch->length));
        put(out, "\"");
    } else {
        put(out, ",\"allowed\":true");
    }
    for (size_t i = 0; i < response->warnings.count && i < MOST_WARNINGS; i++) {
        put(out, i ? "," : ",\"warnings\":[");
        put_message(arena, out, response->warnings.items[i]);
    }
    put(out, response->warnings.count ? "]}}" : "}}");
}
