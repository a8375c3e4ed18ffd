#include "webhook/controller/census.h"

#define LIST_TIME (2 * MINUTE)
#define SHELF_LIFE (20 * SECOND)

static const char *const kinds[GANG_GROUP_KINDS] = {GANG_VOLCANO_API, GANG_COSCHEDULING_API};

bool census_is_fresh(const struct census *census, const char *namespace, millis since)
{
    const json_t *count = json_at(census->namespaces, namespace);
    return count && json_integer_value(json_at(count, "started")) > since &&
           json_integer_value(json_at(count, "ended")) + SHELF_LIFE > clock_now();
}

static void count_pod(void *count, const json_t *object)
{
    ARENA(arena);
    const struct spark_pod *pod = spark_pod_read(arena, object);
    for (int kind = 0; spark_pod_is_live(pod) && kind < GANG_GROUP_KINDS; kind++) {
        const char *group = gang_group_named((enum gang_scheduler)kind, pod->marks);
        if (group)
            json_put(count, json_true(), kinds[kind], group);
    }
}

bool census_take(struct census *census, struct kube_client *client, const char *namespace,
                 struct error *error)
{
    struct kube_query query = cluster_kinds[KIND_EXECUTORS].query;
    query.namespace = namespace;
    query.labels = NULL;
    query.metadata_only = true;
    json_auto_t *count = json_pack("{s:I}", "started", (json_int_t)clock_now());
    if (!kube_list(client, &query, clock_now() + LIST_TIME, count_pod, count, error))
        return fail_in(error, "listing the pods of namespace %s", namespace);
    json_put(count, json_integer(clock_now()), "ended");
    census->namespaces = census->namespaces ? census->namespaces : json_object();
    json_object_set(census->namespaces, namespace, count);
    return true;
}

bool census_names(const struct census *census, const struct gang_write *write)
{
    return json_at(census->namespaces, write->namespace, kinds[write->scheduler], write->name);
}

void census_clear(struct census *census)
{
    json_decref(census->namespaces);
    census->namespaces = NULL;
}
