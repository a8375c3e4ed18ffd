#include "webhook/cluster/kinds.h"

#include "lib/base/text.h"
#include "lib/gang/quota.h"

#define UNFINISHED "status.phase!=Succeeded,status.phase!=Failed"

static const void *read_group(struct arena *arena, enum gang_scheduler scheduler,
                              const json_t *object, struct store_keys *keys)
{
    const struct gang_group *group = gang_group_read(arena, scheduler, object);
    *keys = (struct store_keys){group->namespace, group->uid, {group->name}};
    return group;
}

static const void *read_volcano_group(const struct store_kind *kind, struct arena *arena,
                                      const json_t *object, struct store_keys *keys)
{
    (void)kind;
    return read_group(arena, GANG_VOLCANO, object, keys);
}

static const void *read_coscheduling_group(const struct store_kind *kind, struct arena *arena,
                                           const json_t *object, struct store_keys *keys)
{
    (void)kind;
    return read_group(arena, GANG_COSCHEDULING, object, keys);
}

static const void *read_pod(const struct store_kind *kind, struct arena *arena,
                            const json_t *object, struct store_keys *keys)
{
    (void)kind;
    const struct spark_pod *pod = spark_pod_read(arena, object);
    const char *identity = pod->role == SPARK_EXECUTOR ? pod->run : pod->name;
    *keys = (struct store_keys){pod->namespace, pod->uid, {identity, pod->run, pod->app}};
    if (pod->role == SPARK_NO_ROLE)
        keys->keys[BY_NAME] = NULL;
    return pod;
}

static bool better_pod(const void *a, const void *b)
{
    return gang_pod_better(a, b);
}

static const void *read_app(const struct store_kind *kind, struct arena *arena,
                            const json_t *object, struct store_keys *keys)
{
    (void)kind;
    const struct spark_app *app = spark_app_read(arena, object);
    *keys = (struct store_keys){app->namespace, app->uid, {app->name}};
    return app;
}

static const void *read_quota(const struct store_kind *kind, struct arena *arena,
                              const json_t *object, struct store_keys *keys)
{
    (void)kind;
    const struct gang_quota *quota = gang_quota_read(arena, object);
    *keys = (struct store_keys){quota->namespace, .keys = {quota->name}};
    return quota;
}

static const void *read_queue(const struct store_kind *kind, struct arena *arena,
                              const json_t *object, struct store_keys *keys)
{
    (void)kind;
    const struct gang_queue *queue = gang_queue_read(arena, object);
    *keys = (struct store_keys){.keys = {queue->name}};
    return queue;
}

static struct store_keys keys_by_name(struct arena *arena, const json_t *object)
{
    return (struct store_keys){
        .keys = {arena_strdup(arena, json_text(object, "metadata", "name"))}};
}

static const struct shape node_shape[] = {
    {"metadata", SHAPE({"name"}, {"resourceVersion"})},
    {"spec", SHAPE({"unschedulable"})},
    {"status", SHAPE({"allocatable"}, {"conditions", SHAPE({"type"}, {"status"})})},
    {0},
};

static const void *read_node(const struct store_kind *kind, struct arena *arena,
                             const json_t *object, struct store_keys *keys)
{
    (void)kind;
    bool usable = !json_is_true(json_at(object, "spec", "unschedulable"));
    json_each(condition, json_at(object, "status", "conditions"))
        if (text_is(json_text(condition, "type"), "Ready"))
            usable &= text_is(json_text(condition, "status"), "True");
    struct cluster_node *node = ARENA_NEW(arena, struct cluster_node);
    if (usable)
        node->allocatable = resources_read(arena, json_at(object, "status", "allocatable"));
    *keys = keys_by_name(arena, object);
    return node;
}

static const struct shape namespace_shape[] = {
    {"metadata",
     SHAPE({"name"}, {"resourceVersion"}, {"annotations", SHAPE({GANG_QUEUE_ANNOTATION})})},
    {0},
};

static const void *read_namespace(const struct store_kind *kind, struct arena *arena,
                                  const json_t *object, struct store_keys *keys)
{
    (void)kind;
    struct cluster_namespace *record = ARENA_NEW(arena, struct cluster_namespace);
    record->queue =
        arena_strdup(arena, json_text(object, "metadata", "annotations", GANG_QUEUE_ANNOTATION));
    *keys = keys_by_name(arena, object);
    return record;
}

#define RESOURCE(api, plural) (&(const struct kube_resource){api, plural})

const struct store_kind cluster_kinds[CLUSTER_KINDS] = {
    [KIND_VOLCANO_GROUPS] = {"volcano_podgroups",
                             {RESOURCE("/apis/" GANG_VOLCANO_API, "podgroups"),
                              .shape = gang_group_shape},
                             read_volcano_group},
    [KIND_COSCHEDULING_GROUPS] = {"coscheduling_podgroups",
                                  {RESOURCE("/apis/" GANG_COSCHEDULING_API, "podgroups"),
                                   .shape = gang_group_shape},
                                  read_coscheduling_group},
    [KIND_DRIVERS] = {"drivers",
                      {RESOURCE("/api/v1", "pods"), .labels = SPARK_ROLE_LABEL "=driver",
                       .shape = spark_pod_shape},
                      read_pod,
                      better_pod},
    [KIND_EXECUTORS] = {"executor_samples",
                        {RESOURCE("/api/v1", "pods"), .labels = SPARK_ROLE_LABEL "=executor",
                         .fields = UNFINISHED, .shape = spark_pod_shape},
                        read_pod,
                        better_pod,
                        .is_sample = true},
    [KIND_KUBEFLOW_APPS] = {"kubeflow_applications",
                            {RESOURCE("/apis/sparkoperator.k8s.io/v1beta2", "sparkapplications"),
                             .shape = spark_app_shape},
                            read_app},
    [KIND_APACHE_APPS] = {"apache_applications",
                          {RESOURCE("/apis/spark.apache.org/v1", "sparkapplications"),
                           .shape = spark_app_shape},
                          read_app},
    [KIND_QUOTAS] = {"resourcequotas",
                     {RESOURCE("/api/v1", "resourcequotas"), .shape = gang_quota_shape},
                     read_quota},
    [KIND_QUEUES] = {"queues",
                     {RESOURCE("/apis/" GANG_VOLCANO_API, "queues"), .shape = gang_queue_shape},
                     read_queue},
    [KIND_NODES] = {"nodes", {RESOURCE("/api/v1", "nodes"), .shape = node_shape}, read_node},
    [KIND_NAMESPACES] = {"namespaces",
                         {RESOURCE("/api/v1", "namespaces"), .shape = namespace_shape},
                         read_namespace},
};

enum cluster_kind cluster_kind_of(const char *api_version, const char *kind)
{
    static const struct {
        const char *api, *kind;
    } spellings[CLUSTER_KINDS] = {
        [KIND_VOLCANO_GROUPS] = {"scheduling.volcano.sh/", "PodGroup"},
        [KIND_COSCHEDULING_GROUPS] = {"scheduling.x-k8s.io/", "PodGroup"},
        [KIND_DRIVERS] = {"v1", "Pod"},
        [KIND_KUBEFLOW_APPS] = {"sparkoperator.k8s.io/", "SparkApplication"},
        [KIND_APACHE_APPS] = {"spark.apache.org/", "SparkApplication"},
        [KIND_QUOTAS] = {"v1", "ResourceQuota"},
        [KIND_QUEUES] = {"scheduling.volcano.sh/", "Queue"},
        [KIND_NODES] = {"v1", "Node"},
        [KIND_NAMESPACES] = {"v1", "Namespace"},
    };
    enum cluster_kind found = 0;
    while (found < CLUSTER_KINDS && !(kind && text_is(kind, spellings[found].kind) &&
                                      text_starts(api_version, spellings[found].api)))
        found++;
    return found;
}
