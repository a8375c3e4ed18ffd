#include "webhook/cluster/kinds.h"

#include "lib/base/text.h"
#include "lib/plan/limit_range.h"
#include "lib/plan/nodes.h"
#include "lib/plan/obstacle.h"
#include "lib/plan/quota.h"
#include "lib/registry/records.h"

#include <assert.h>
#include <stdio.h>

static const struct shape namespace_shape[] = {
    {"metadata",
     SHAPE({"name"}, {"resourceVersion"}, {"labels"}, {"annotations", records_marks_shape})},
    {0},
};

static const struct kube_kind drivers = {
    "drivers", "v1", "Pod", {"/api/v1", "pods"}, records_pod_shape};
static const struct kube_kind executors = {
    "executor_samples", "v1", "Pod", {"/api/v1", "pods"}, records_pod_shape};
static const struct kube_kind quotas = {
    "resourcequotas", "v1", "ResourceQuota", {"/api/v1", "resourcequotas"}, quota_shape};
static const struct kube_kind limit_ranges = {
    "limitranges", "v1", "LimitRange", {"/api/v1", "limitranges"}, limit_range_shape};
static const struct kube_kind mount_failures = {
    "mount_failures", "v1", "Event", {"/api/v1", "events"}, obstacle_event_shape};
static const struct kube_kind nodes = {"nodes",     "v1", "Node", {"/api/v1", "nodes"},
                                       nodes_shape, true};
static const struct kube_kind namespaces = {
    "namespaces", "v1", "Namespace", {"/api/v1", "namespaces"}, namespace_shape, true};

static const struct shape priority_shape[] = {
    {"metadata", SHAPE({"name"}, {"resourceVersion"})}, {"value"}, {0}};
static const struct kube_kind priorities =
    KUBE_KIND("priorityclasses", "scheduling.k8s.io/v1", "PriorityClass", "priorityclasses",
              priority_shape, .cluster_wide = true);

static const struct shape identity_shape[] = {
    {"metadata", SHAPE({"namespace"}, {"name"}, {"resourceVersion"})}, {0}};

#define AUTOSCALER_STATUS "cluster-autoscaler-status"

/* It is looked for in all namespaces, whichever of them Spark runs in. */
static const struct kube_kind autoscalers = {
    "autoscalers", "v1", "ConfigMap", {"/api/v1", "configmaps"}, identity_shape, true};

const char *kinds_app_selector(struct arena *arena, const struct launcher *launcher,
                               const char *name)
{
    return arena_printf(arena, "%s=%s", launcher->app_label, name);
}

uint64_t kinds_census_set(const char *namespace, const char *group)
{
    return text_hash(text_hash(TEXT_HASH_SEED, namespace), group);
}

uint64_t kinds_census_set_of(const struct spark_pod *pod)
{
    registry_each_scheduler(scheduler)
        if (scheduler_group_of(scheduler, pod->marks))
            return kinds_census_set(pod->namespace, scheduler_group_of(scheduler, pod->marks));
    bool has_server = pod->launcher && pod->launcher->server_role;
    return kinds_census_set(pod->namespace, has_server ? pod->app : pod->run);
}

void kinds_count_executor(const struct spark_pod *pod, struct store_keys *keys)
{
    keys->census_set = kinds_census_set_of(pod);
    keys->census_state = pod->bound ? EXECUTOR_BOUND : EXECUTOR_UNBOUND;
    if (!spark_pod_is_live(pod))
        keys->census_state = -1;
}

static const void *read_pod(const struct kind *kind, struct arena *arena, const json_t *object,
                            struct store_keys *keys)
{
    const struct spark_pod *pod = records_read_pod(arena, object);
    *keys = (struct store_keys){pod->namespace, pod->uid};
    if (kind->type == RECORD_DRIVER)
        keys->keys[BY_NAME] = pod->name;
    if (pod->role == SPARK_NO_ROLE)
        return pod;
    if (kind->type == RECORD_EXECUTOR) {
        keys->keys[BY_NAME] = pod->run;
        kinds_count_executor(pod, keys);
    }
    keys->keys[BY_RUN] = pod->run;
    keys->keys[BY_APP] = pod->app ? kinds_app_selector(arena, pod->launcher, pod->app) : NULL;
    return pod;
}

/* A tenant could make a ConfigMap of that name, but not in such a namespace. */
static const void *read_autoscaler(struct arena *arena, const json_t *metadata,
                                   struct store_keys *keys)
{
    const char *namespace = text_or(json_keep(arena, metadata, "namespace"), "");
    bool is_systems = text_is(namespace, "kube-system") ||
                      text_is(namespace, "openshift-machine-api") ||
                      strstr(namespace, "autoscaler");
    if (is_systems && text_is(json_text(metadata, "name"), AUTOSCALER_STATUS))
        *keys = (struct store_keys){namespace, .keys = {AUTOSCALER_STATUS}};
    return namespace;
}

const void *kinds_read_for_write(const struct kind *kind, struct arena *arena, const json_t *object)
{
    struct store_keys keys = {0};
    if (kind->type != RECORD_OWN)
        return kind->store.read(&kind->store, arena, object, &keys);
    const struct own_kind *own = kind->source;
    const void *record =
        own->read((struct own_reading){arena, object, &keys, true, records_read_pod});
    return keys.keys[OWN_BY_NAME] ? record : NULL;
}

static const void *read_record(const struct store_kind *store_kind, struct arena *arena,
                               const json_t *object, struct store_keys *keys)
{
    const struct kind *kind = (const struct kind *)store_kind;
    const json_t *metadata = json_at(object, "metadata");
    if (kind->type == RECORD_DRIVER || kind->type == RECORD_EXECUTOR)
        return read_pod(kind, arena, object, keys);
    if (kind->type == RECORD_OWN)
        return ((const struct own_kind *)kind->source)
            ->read((struct own_reading){arena, object, keys, false, records_read_pod});
    if (kind->type == RECORD_GROUP) {
        const struct group *group = records_read_group(arena, kind->source, object);
        *keys = (struct store_keys){group->namespace,
                                    group->uid,
                                    {group->name, group->held_since ? HOLDING_LABEL : NULL},
                                    .keeps_version = true};
        return group;
    }
    if (kind->type == RECORD_APP || kind->type == RECORD_SCHEDULE) {
        const struct spark_app *app = kind->type == RECORD_APP
                                          ? records_read_app(arena, kind->source, object)
                                          : records_read_schedule(arena, kind->source, object);
        *keys = (struct store_keys){
            app->namespace, app->uid, {app->name}, .keeps_version = app->hold != APP_HOLD_BARRED};
        return app;
    }
    if (kind->type == RECORD_AUTOSCALER)
        return read_autoscaler(arena, metadata, keys);
    *keys = (struct store_keys){.keys = {json_keep(arena, metadata, "name")}};
    if (kind->type == RECORD_QUEUE)
        return ((const struct scheduler *)kind->source)->queues->read(arena, object);
    if (kind->type == RECORD_NODE)
        return nodes_read(arena, object);
    if (kind->type == RECORD_PRIORITY)
        return ARENA_MAKE(arena, int32_t, (int32_t)json_integer_value(json_at(object, "value")));
    if (kind->type == RECORD_NAMESPACE) {
        struct keeper keeper = keeper_open(arena);
        struct spark_marks marks = records_read_marks(&keeper, metadata);
        marks.labels = keep_pairs(&keeper, json_at(metadata, "labels"), NULL);
        return ARENA_COPY(arena, marks);
    }
    keys->namespace = json_keep(arena, metadata, "namespace");
    if (kind->type == RECORD_QUOTA)
        return quota_read(arena, object);
    if (kind->type == RECORD_LIMIT_RANGE)
        return limit_range_read(arena, object);
    const struct mount_failure *failure = obstacle_read_event(arena, object);
    keys->is_unwanted = !failure->message;
    return failure;
}

static bool better_pod(const void *a, const void *b)
{
    return spark_pod_better(a, b);
}

static struct kind kinds[MAX_KINDS];
static const void *items[MAX_KINDS];
static struct list all = {items};

static struct store_kind *add(enum record_type type, const void *source,
                              const struct kube_kind *kube)
{
    assert(all.count < MAX_KINDS);
    struct kind *kind = &kinds[all.count];
    *kind = (struct kind){{kube->name, {&kube->resource, .shape = kube->shape}, read_record},
                          type,
                          source,
                          kube,
                          .index = all.count};
    kind->store.quiet_field = kube->quiet_field;
    items[all.count++] = kind;
    return &kind->store;
}

/* "spark-role in (driver,connect-server)" */
static const char *driver_selector(void)
{
    static char selector[256];
    ARENA(arena);
    const char *roles = spark_role_name(SPARK_DRIVER);
    registry_each_launcher(launcher)
        if (launcher->server_role)
            roles = arena_printf(arena, "%s,%s", roles, launcher->server_role);
    snprintf(selector, sizeof selector, SPARK_ROLE_LABEL " in (%s)", roles);
    return selector;
}

static void add_own_kinds(const struct scheduler *scheduler)
{
    for (const struct own_kind *const *own = scheduler->gate->kinds; *own; own++) {
        struct store_kind *store = add(RECORD_OWN, *own, &(*own)->kind);
        ((struct kind *)store)->gatekeeper = scheduler;
        if (!store->query.shape) {
            store->query.shape = records_pod_shape;
            store->query.labels = GATED_JOB_LABEL;
        }
    }
}

/* Runs before main(). */
__attribute__((constructor)) static void list_kinds(void)
{
    registry_each_scheduler(scheduler) {
        /* A write may be conditional on a cached group's version. */
        if (scheduler->groups)
            add(RECORD_GROUP, scheduler, &scheduler->groups->kind)->quiet_field = "resourceVersion";
        if (scheduler->queues)
            add(RECORD_QUEUE, scheduler, &scheduler->queues->kind);
    }
    struct store_kind *pods = add(RECORD_DRIVER, NULL, &drivers);
    struct store_kind *samples = add(RECORD_EXECUTOR, NULL, &executors);
    pods->better = samples->better = better_pod;
    pods->query.labels = driver_selector();
    samples->query.labels = SPARK_ROLE_LABEL "=executor";
    samples->query.fields = "status.phase!=Succeeded,status.phase!=Failed";
    samples->is_sample = true;
    registry_each_launcher(launcher) {
        add(RECORD_APP, launcher, &launcher->kind)->quiet_field = "resourceVersion";
        if (launcher->schedules)
            add(RECORD_SCHEDULE, launcher, launcher->schedules);
    }
    add(RECORD_QUOTA, NULL, &quotas);
    add(RECORD_LIMIT_RANGE, NULL, &limit_ranges);
    add(RECORD_MOUNT_FAILURE, NULL, &mount_failures)->query.fields = "reason=FailedMount";
    add(RECORD_NODE, NULL, &nodes);
    add(RECORD_PRIORITY, NULL, &priorities);
    add(RECORD_NAMESPACE, NULL, &namespaces);
    struct store_kind *statuses = add(RECORD_AUTOSCALER, NULL, &autoscalers);
    statuses->query.fields = "metadata.name=" AUTOSCALER_STATUS;
    statuses->query.metadata_only = true;
    registry_each_scheduler(scheduler)
        if (scheduler->gate)
            add_own_kinds(scheduler);
}

struct list kinds_all(void)
{
    return all;
}

const struct kind *kinds_find(enum record_type type, const void *source)
{
    list_each(const struct kind, kind, all)
        if (kind->type == type && kind->source == source)
            return kind;
    return NULL;
}

const struct kind *kinds_named(const char *api_version, const char *name)
{
    list_each(const struct kind, kind, all)
        if (kube_kind_is(kind->kube, api_version, name))
            return kind;
    return NULL;
}

const struct kind *kinds_of_pods(enum spark_role role)
{
    return kinds_find(role == SPARK_EXECUTOR ? RECORD_EXECUTOR : RECORD_DRIVER, NULL);
}

const struct spark_pod *kinds_get_pod(struct store *store, struct arena *arena, struct job_key key)
{
    if (!key.name)
        return NULL;
    if (key.scope == SCOPE_RUN)
        return store_get(store, arena, BY_RUN, key.namespace, key.name);
    return store_get(store, arena, BY_APP, key.namespace,
                     kinds_app_selector(arena, key.launcher, key.name));
}
