#include "webhook/controller/events.h"

#include "lib/base/log.h"
#include "lib/base/text.h"

#include <inttypes.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

enum { SETS = 8192, WAYS = 4, LONGEST_MESSAGE = 1024 };

/* What has been reported. Forgetting one costs a read, not a repeat: an Event's name is its id. */
struct events {
    const struct backend *backend;
    atomic_uint turn;
    _Atomic uint64_t seen[SETS][WAYS];
};

struct subject {
    const char *api_version, *kind, *namespace, *name, *uid;
};

static const struct kube_resource resource = {"/api/v1", "events"};

struct events *events_new(const struct backend *backend)
{
    struct events *events = must(calloc(1, sizeof *events));
    events->backend = backend;
    return events;
}

void events_free(struct events *events)
{
    free(events);
}

static _Atomic uint64_t *find(struct events *events, uint64_t id, uint64_t wanted)
{
    _Atomic uint64_t *set = events->seen[(id >> 32) % SETS];
    for (size_t way = 0; way < WAYS; way++)
        if (set[way] == wanted)
            return &set[way];
    return NULL;
}

bool events_first_time(struct events *events, uint64_t id)
{
    if (find(events, id, id))
        return false;
    _Atomic uint64_t *empty = find(events, id, 0);
    *(empty ? empty : &events->seen[(id >> 32) % SETS][events->turn++ % WAYS]) = id;
    return true;
}

static struct subject subject_of(const struct gang_plan *plan)
{
    const struct spark_app *app = plan->app;
    if (app)
        return (struct subject){app->launcher == SPARK_KUBEFLOW ? "sparkoperator.k8s.io/v1beta2"
                                                                : "spark.apache.org/v1",
                                "SparkApplication", app->namespace, app->name, app->uid};
    return (struct subject){"v1", "Pod", plan->pod->namespace, plan->pod->name, plan->pod->uid};
}

static json_t *new_event(struct arena *arena, const char *name, struct subject subject,
                         const struct gang_notice *notice)
{
    struct timestamp now = clock_format_time(time(NULL));
    const char *message =
        arena_strndup(arena, notice->message, strnlen(notice->message, LONGEST_MESSAGE));
    return arena_json(
        arena,
        json_pack("{s:{s:s}, s:{s:s, s:s, s:s, s:s, s:s}, s:s, s:o, s:s, s:{s:s}, s:s, s:s, s:i}",
                  "metadata", "name", name, "involvedObject", "apiVersion", subject.api_version,
                  "kind", subject.kind, "namespace", subject.namespace, "name", subject.name, "uid",
                  subject.uid, "reason", notice->reason, "message",
                  text_json(text_printable(arena, message)), "type",
                  notice->advice ? "Normal" : "Warning", "source", "component", GANG_MANAGER,
                  "firstTimestamp", now.text, "lastTimestamp", now.text, "count", 1));
}

static bool create_once(struct kube_client *client, struct subject subject, uint64_t id,
                        const struct gang_notice *notice, millis deadline, struct error *error)
{
    ARENA(arena);
    const char *name = arena_printf(arena, GANG_MANAGER ".%016" PRIx64, id);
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
           (error->status == HTTP_FORBIDDEN && strstr(error->message, "being terminated"));
}

bool events_emit(struct events *events, const struct gang_plan *plan,
                 const struct gang_notice *notice, millis deadline, struct error *error)
{
    if (!plan->app && !plan->pod)
        return true;
    struct subject subject = subject_of(plan);

    /* The pod may be just any executor, so it is the run that counts. */
    uint64_t id = text_hash(TEXT_HASH_SEED, subject.namespace);
    id = text_hash(id, plan->app ? plan->app->uid : NULL);
    id = text_hash(id, plan->pod ? plan->pod->run : NULL);
    id = text_hash(id, notice->reason) + (uint64_t)notice->instance;
    if (find(events, id, id))
        return true;
    if (events->backend->audit)
        log_info("audit: would report", "namespace", subject.namespace, "name", subject.name,
                 "reason", notice->reason, "message", notice->message);
    else if (!create_once(events->backend->client, subject, id, notice, deadline, error))
        return fail_in(error, "cannot report %s", notice->reason);
    events_first_time(events, id);
    return true;
}
