#include "webhook/controller/events.h"

#include "lib/base/log.h"
#include "lib/base/text.h"

#include <inttypes.h>
#include <string.h>

enum { LONGEST_MESSAGE = 1024 };

struct subject {
    const char *api_version, *kind, *namespace, *name, *uid;
};

static const struct kube_resource resource = {"/api/v1", "events"};

static struct subject subject_of(const struct decision *decision)
{
    const struct spark_app *app = decision->app;
    const struct spark_pod *pod = decision->pod;
    if (!app)
        return (struct subject){"v1", "Pod", pod->namespace, pod->name, pod->uid};
    const struct kube_kind *kind = &app->launcher->kind;
    return (struct subject){kind->api_version, kind->kind, app->namespace, app->name, app->uid};
}

static json_t *new_event(struct arena *arena, const char *name, struct subject subject,
                         const struct notice *notice)
{
    struct timestamp now = clock_format_time(time(NULL));
    const char *text = notice_text(arena, notice);
    const char *message = arena_strndup(arena, text, strnlen(text, LONGEST_MESSAGE));
    return arena_json(
        arena,
        json_pack("{s:{s:s}, s:{s:s, s:s, s:s, s:s, s:s}, s:s, s:o, s:s, s:{s:s}, s:s, s:s, s:i}",
                  "metadata", "name", name, "involvedObject", "apiVersion", subject.api_version,
                  "kind", subject.kind, "namespace", subject.namespace, "name", subject.name, "uid",
                  subject.uid, "reason", notice->code->reason, "message",
                  text_json(text_printable(arena, message)), "type",
                  notice->code->severity == SEVERITY_INFO ? "Normal" : "Warning", "source",
                  "component", MANAGER_NAME, "firstTimestamp", now.text, "lastTimestamp", now.text,
                  "count", 1));
}

static bool create_once(struct kube_client *client, struct subject subject, const char *name,
                        const struct notice *notice, millis deadline, struct error *error)
{
    ARENA(arena);
    struct kube_call read = {.path = kube_path(arena, &resource, subject.namespace, name),
                             .deadline = deadline};
    if (kube_send(client, &read, NULL, error))
        return true;
    if (error->status != HTTP_NOT_FOUND)
        return false;
    struct kube_call create = {"POST", kube_path(arena, &resource, subject.namespace, NULL),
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
    struct subject subject = subject_of(decision);

    /* The pod may be just any executor, so it is the run that counts. */
    uint64_t id = text_hash(TEXT_HASH_SEED, subject.namespace);
    id = text_hash(id, decision->app ? decision->app->uid : NULL);
    id = text_hash(id, decision->pod ? decision->pod->run : NULL);
    id = text_hash(id, notice->code->reason) + (uint64_t)notice->instance;
    const char *name = arena_printf(arena, MANAGER_NAME ".%016" PRIx64, id);
    if (memo_get(reported, arena, name, NULL))
        return true;
    if (cluster->settings->audit)
        log_info("audit: would report", "namespace", subject.namespace, "name", subject.name,
                 "reason", notice->code->reason, "message", notice_text(arena, notice));
    else if (!create_once(cluster->client, subject, name, notice, deadline, error))
        return fail_in(error, "cannot report %s", notice->code->reason);
    memo_put(reported, name, NULL, NULL);
    return true;
}
