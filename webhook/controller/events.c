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
    const char *message = arena_strndup(arena, text, LONGEST_MESSAGE);
    return arena_json(
        arena, json_pack("{s:{s:s}, s:O, s:s, s:o, s:s, s:{s:s}, s:s, s:s, s:i}", "metadata",
                         "name", name, "involvedObject", subject, "reason", notice->code->reason,
                         "message", text_json(text_printable(arena, message)), "type",
                         notice->code->severity == SEVERITY_INFO ? "Normal" : "Warning", "source",
                         "component", MANAGER_NAME, "firstTimestamp", now.text, "lastTimestamp",
                         now.text, "count", 1));
}

/* One Event, which may or may not be stored yet. */
struct event {
    const struct cluster *cluster;
    struct arena *arena;
    json_t *subject;
    const char *namespace, *name;
    const struct notice *notice;
    millis deadline;
};

static struct event event_of(const struct cluster *cluster, struct arena *arena,
                             const struct decision *decision, const struct notice *notice,
                             millis deadline)
{
    json_t *subject = arena_json(arena, reference_to(decision));
    /* The pod may be just any executor, so it is the run that counts. */
    uint64_t id = text_hash(TEXT_HASH_SEED, json_text(subject, "namespace"));
    id = text_hash(id, decision->app ? decision->app->uid : NULL);
    id = text_hash(id, decision->pod ? text_or(decision->pod->run, decision->pod->uid) : NULL);
    id = text_hash(id, notice->code->reason) + (uint64_t)notice->instance;
    return (struct event){cluster,
                          arena,
                          subject,
                          json_text(subject, "namespace"),
                          arena_printf(arena, MANAGER_NAME ".%016" PRIx64, id),
                          notice,
                          deadline};
}

/* Creates it, or with `stored` makes that the latest. */
static bool write_event(const struct event *event, const json_t *stored, struct error *error)
{
    json_t *body = new_event(event->arena, event->name, event->subject, event->notice);
    if (stored) {
        json_object_del(body, "firstTimestamp");
        json_object_del(body, "involvedObject");
        json_put(body, json_integer(json_integer_value(json_at(stored, "count")) + 1), "count");
        json_put(body, json_incref(json_at(stored, "metadata", "resourceVersion")), "metadata",
                 "resourceVersion");
    }
    struct kube_call call = {
        stored ? "PATCH" : "POST",
        kube_path(event->arena, &resource, event->namespace, stored ? event->name : NULL), body,
        .deadline = event->deadline};
    if (kube_send(event->cluster->client, &call, NULL, error))
        return true;
    /* Another replica was first, or the namespace is being deleted. */
    return error->status == HTTP_CONFLICT || error->status == HTTP_NOT_FOUND ||
           (error->status == HTTP_FORBIDDEN && text_is(error->cause, "NamespaceTerminating"));
}

static bool report(const struct event *event, time_t renew_before, struct error *error)
{
    if (event->cluster->settings->audit) {
        log_info("audit: would report", "namespace", event->namespace, "name",
                 json_text(event->subject, "name"), "reason", event->notice->code->reason,
                 "message", notice_text(event->arena, event->notice));
        return true;
    }
    if (event->notice->is_news)
        return write_event(event, NULL, error) ||
               fail_in(error, "cannot report %s", event->notice->code->reason);
    const json_t *stored =
        kube_get(event->cluster->client, event->arena,
                 kube_path(event->arena, &resource, event->namespace, event->name), NULL,
                 event->deadline, error);
    if (stored && clock_parse_time(json_text(stored, "lastTimestamp")) >= renew_before)
        return true;
    return ((stored || error->status == HTTP_NOT_FOUND) && write_event(event, stored, error)) ||
           fail_in(error, "cannot report %s", event->notice->code->reason);
}

bool events_emit(const struct cluster *cluster, struct memo *reported,
                 const struct decision *decision, const struct notice *notice, millis deadline,
                 struct error *error)
{
    if (!decision->app && !decision->pod)
        return true;
    ARENA(arena);
    struct event event = event_of(cluster, arena, decision, notice, deadline);
    if (memo_get(reported, arena, event.name, NULL))
        return true;
    if (!report(&event, 0, error))
        return false;
    memo_put(reported, event.name, NULL, NULL);
    return true;
}

bool events_keep_up(const struct cluster *cluster, const struct decision *decision,
                    const struct notice *notice, time_t renew_before, millis deadline,
                    struct error *error)
{
    ARENA(arena);
    struct event event = event_of(cluster, arena, decision, notice, deadline);
    return report(&event, renew_before, error);
}
