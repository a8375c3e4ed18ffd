#include "webhook/controller/references.h"

#include "lib/registry/records.h"

#define LIST_TIME (2 * MINUTE)
#define SHELF_LIFE (20 * SECOND)

bool references_are_fresh(const struct references *references, const char *namespace, millis since)
{
    const json_t *listing = json_at(references->namespaces, namespace);
    return listing && json_integer_value(json_at(listing, "started")) > since &&
           json_integer_value(json_at(listing, "ended")) + SHELF_LIFE > clock_now();
}

static void note_pod(void *listing, const json_t *object)
{
    ARENA(arena);
    const struct spark_pod *pod = records_read_pod(arena, object);
    registry_each_scheduler(scheduler) {
        const char *group = scheduler_group_of(scheduler, pod->marks);
        if (group && spark_pod_is_live(pod))
            json_put(listing, json_true(), scheduler->title, group);
    }
}

bool references_list(struct references *references, struct kube_client *client,
                     const char *namespace, struct error *error)
{
    struct kube_query query = kinds_of_pods(SPARK_EXECUTOR)->store.query;
    query.namespace = namespace;
    query.labels = NULL;
    query.metadata_only = true;
    json_auto_t *listing = json_pack("{s:I}", "started", (json_int_t)clock_now());
    if (!kube_list(client, &query, clock_now() + LIST_TIME, note_pod, listing, error))
        return fail_in(error, "listing the pods of namespace %s", namespace);
    json_put(listing, json_integer(clock_now()), "ended");
    references->namespaces = references->namespaces ? references->namespaces : json_object();
    json_object_set(references->namespaces, namespace, listing);
    return true;
}

bool references_include(const struct references *references, const struct group *group)
{
    return json_at(references->namespaces, group->namespace, group->scheduler->title, group->name);
}

void references_clear(struct references *references)
{
    json_decref(references->namespaces);
    references->namespaces = NULL;
}
