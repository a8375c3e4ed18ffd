#include "webhook/server/review.h"

#include "lib/base/text.h"
#include "lib/registry/records.h"

#include <string.h>

#define API_VERSION "admission.k8s.io/v1"

enum { LONGEST_ID = 253, MOST_WARNINGS = 8, LONGEST_MESSAGE = 2048 };

const char *const review_hook_names[] = {[HOOK_DRIVER] = "driver",
                                         [HOOK_EXECUTOR] = "executor",
                                         [HOOK_PODGROUP] = "podgroup",
                                         [HOOK_APPLICATION] = "application",
                                         [HOOK_SETTINGS] = "settings",
                                         [HOOK_OTHER] = "other",
                                         NULL};

const char *review_hook_name(enum hook hook)
{
    return review_hook_names[hook];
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

/* What a request is about. Its hook is HOOK_DRIVER for any pod, until that has been read. */
struct subject {
    enum hook hook;
    const struct shape *shape;
    const void *source; /* As in struct kind. */
    bool is_update;
};

static struct subject subject_of(struct arena *arena, const json_t *request)
{
    const char *group = json_text(request, "kind", "group");
    const char *name = json_text(request, "kind", "kind");
    const struct kind *kind = kinds_named(group ? arena_printf(arena, "%s/", group) : "v1", name);
    bool creates = text_is(json_text(request, "operation"), "CREATE");
    bool updates = text_is(json_text(request, "operation"), "UPDATE");
    if (json_text(request, "subResource") || !(creates || updates))
        return (struct subject){HOOK_OTHER};
    if (creates && !group && text_is(name, "ConfigMap"))
        return (struct subject){HOOK_SETTINGS, records_settings_shape};
    if (creates && kind && kind->type == RECORD_DRIVER)
        return (struct subject){HOOK_DRIVER};
    if (kind && kind->type == RECORD_APP)
        return (struct subject){HOOK_APPLICATION, kind->kube->shape, kind->source, updates};
    if (kind && kind->type == RECORD_GROUP)
        return (struct subject){HOOK_PODGROUP, kind->kube->shape, kind->source, updates};
    return (struct subject){HOOK_OTHER};
}

static enum hook read_object(struct arena *arena, struct subject subject, struct review *review)
{
    if (subject.hook == HOOK_APPLICATION) {
        review->app = records_read_app(arena, subject.source, review->object);
    } else if (subject.hook == HOOK_SETTINGS) {
        review->settings = records_read_settings(review->object);
    } else if (subject.hook == HOOK_PODGROUP) {
        review->group = records_read_group(arena, subject.source, review->object);
        /* Of updates, only Spark's second apply of a group that we hold is our business. */
        if (subject.is_update &&
            !(review->group->held_since && review->group->key.scope == SCOPE_RUN))
            return HOOK_OTHER;
    } else {
        review->pod = records_read_pod(arena, review->object);
        if (review->pod->role != SPARK_DRIVER)
            return review->pod->role == SPARK_EXECUTOR ? HOOK_EXECUTOR : HOOK_OTHER;
    }
    return subject.hook;
}

/*
 * An owner who suspends what is already suspended changes nothing, and that is all that shows.
 * Tools that apply manifests also make empty updates, but they name themselves.
 */
static bool is_empty_patch(struct arena *arena, const char *body, size_t length)
{
    const struct shape *object =
        SHAPE({"spec"}, {"metadata",
                         SHAPE({"labels"}, {"annotations"}, {"finalizers"}, {"ownerReferences"})});
    const struct shape *shape =
        SHAPE({"request", SHAPE({"options"}, {"object", object}, {"oldObject", object})});
    const json_t *request =
        json_at(arena_json(arena, pick(body, length, shape, &(struct error){0})), "request");
    return text_is(text_or(json_text(request, "options", "fieldManager"), "kubectl-patch"),
                   "kubectl-patch") &&
           json_equal(json_at(request, "object"), json_at(request, "oldObject"));
}

bool review_read(struct arena *arena, const char *body, size_t length, struct review *review,
                 struct error *error)
{
    /* Nearly every review is of a pod. The others are read a second time, in their own shape. */
    *review = (struct review){.hook = HOOK_OTHER};
    const json_t *request = pick_request(arena, body, length, records_new_pod_shape, error);
    struct subject subject = subject_of(arena, request);
    if (subject.shape)
        request = pick_request(arena, body, length, subject.shape, error);
    if (!request)
        return false;
    review->uid = json_text(request, "uid");
    review->dry_run = json_is_true(json_at(request, "dryRun"));
    if (subject.hook == HOOK_OTHER)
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
    review->hook = read_object(arena, subject, review);
    review->is_update = subject.is_update;
    review->repeats_suspend = review->app && review->app->hold == APP_HOLD_OURS &&
                              subject.is_update && is_empty_patch(arena, body, length);
    return true;
}

static void put(struct buffer *out, const char *text)
{
    buffer_append(out, text, strlen(text));
}

/* These reach a user's terminal, and the API server drops warnings with control characters. */
static void put_message(struct arena *arena, struct buffer *out, const char *message)
{
    const char *cut = arena_strndup(arena, message, LONGEST_MESSAGE);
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
