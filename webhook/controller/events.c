#include "webhook/controller/events.h"

#include "lib/base/log.h"
#include "lib/base/text.h"

#include <inttypes.h>
#include <string.h>

enum { LONGEST_MESSAGE = 1024 };

static const struct kube_resource resource = {"/api/v1", "events"};

static json_t *reference_to(const struct decision *decision)
{
    const struct spark_app *app = decision->app;
    const char *format = "{s:s, s:s, s:s, s:s, s:s}";
    if (app)
        return json_pack(format, "apiVersion", app->launcher->kind.api_version, "kind",
                         app->launcher->kind.kind, "namespace", app->namespace, "name", app->name,
                         "uid", app->uid);
    return json_pack(format, "apiVersion", "v1", "kind", "Pod", "namespace",
                     decision->pod->namespace, "name", decision->pod->name, "uid",
                     decision->pod->uid);
}

static json_t *new_event(struct arena *arena, const char *name, json_t *subject,
                         const struct notice *notice)
{
    struct timestamp now = clock_format_time(time(NULL));
    const char *text = notice_text(arena, notice);
    const char *message = arena_strndup(arena, text, strnlen(text, LONGEST_MESSAGE));
    return arena_json(
        arena, json_pack("{s:{s:s}, s:O, s:s, s:o, s:s, s:{s:s}, s:s, s:s, s:i}", "metadata",
                         "name", name, "involvedObject", subject, "reason", notice->code->reason,
                         "message", text_json(text_printable(arena, message)), "type",
                         notice->code->severity == SEVERITY_INFO ? "Normal" : "Warning", "source",
                         "component", MANAGER_NAME, "firstTimestamp", now.text, "lastTimestamp",
                         now.text, "count", 1));
}

static bool create_once(struct kube_client *client, json_t *subject, const char *name,
                        const struct notice *notice, millis deadline, struct error *error)
{
    ARENA(arena);
    struct kube_call read = {.path =
                                 kube_path(arena, &resource, json_text(subject, "namespace"), name),
                             .deadline = deadline};
    if (kube_send(client, &read, NULL, error))
        return true;
    if (error->status != HTTP_NOT_FOUND)
        return false;
    struct kube_call create = {"POST",
                               kube_path(arena, &resource, json_text(subject, "namespace"), NULL),
                               new_event(arena, name, subject, notice), .deadline = deadline};
    if (kube_send(client, &create, NULL, error))
        return true;
    /* Another replica was first, or the namespace is being deleted. */
    return error->status == HTTP_CONFLICT || error->status == HTTP_NOT_FOUND ||
           (error->status == HTTP_FORBIDDEN && text_is(error->cause, "NamespaceTerminating"));
}

bool events_emit(const struct cluster *cluster, struct memo *reported,
                 const struct decision *decision, const struct notice *notice, millis deadline,
                 struct error *error)
{
    if (!decision->app && !decision->pod)
        return true;
    ARENA(arena);
    json_auto_t *subject = reference_to(decision);

    /* The pod may be just any executor, so it is the run that counts. */
    uint64_t id = text_hash(TEXT_HASH_SEED, json_text(subject, "namespace"));
    id = text_hash(id, decision->app ? decision->app->uid : NULL);
    id = text_hash(id, decision->pod ? text_or(decision->pod->run, decision->pod->uid) : NULL);
    id = text_hash(id, notice->code->reason) + (uint64_t)notice->instance;
    const char *name = arena_printf(arena, MANAGER_NAME ".%016" PRIx64, id);
    if (memo_get(reported, arena, name, NULL))
        return true;
    if (cluster->settings->audit)
        log_info("audit: would report", "namespace", json_text(subject, "namespace"), "name",
                 json_text(subject, "name"), "reason", notice->code->reason, "message",
                 notice_text(arena, notice));
    else if (!create_once(cluster->client, subject, name, notice, deadline, error))
        return fail_in(error, "cannot report %s", notice->code->reason);
    memo_put(reported, name, NULL, NULL);
    return true;
}
