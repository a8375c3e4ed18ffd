#include "webhook/cluster/cluster.h"

#include "lib/base/text.h"
#include "lib/base/thread.h"
#include "lib/registry/records.h"

#include <stdlib.h>

#define RECENT_TIME (2 * SECOND)

enum { REMEMBERED = 4096 };

/* The holding groups that we have created in a namespace since the watch last kept up with us. */
struct unseen {
    const char *latest;
    int count;
};

static struct unseen find_unseen(const struct cluster *cluster, struct arena *arena,
                                 const struct group *group)
{
    const void *noted = NULL;
    memo_get(cluster->holding, arena, group->namespace, &noted);
    return noted ? *(const struct unseen *)noted : (struct unseen){0};
}

int cluster_expect_holding(const struct cluster *cluster, const struct group *group)
{
    ARENA(earlier);
    ARENA(arena);
    int count = find_unseen(cluster, earlier, group).count;
    memo_put(cluster->holding, group->namespace, arena,
             ARENA_MAKE(arena, struct unseen, arena_strdup(arena, group->name), count + 1));
    return count;
}

static void note_holding_seen(const struct cluster *cluster, const struct group *group)
{
    ARENA(arena);
    if (group->held_since && text_is(find_unseen(cluster, arena, group).latest, group->name))
        memo_put(cluster->holding, group->namespace, NULL, NULL);
}

static void on_record(void *context, const struct store_kind *store_kind, const void *record)
{
    struct cluster *cluster = context;
    const struct kind *kind = (const struct kind *)store_kind;
    if (kind->type == RECORD_GROUP)
        note_holding_seen(cluster, record);
    if (kind->type == RECORD_AUTOSCALER)
        cluster->has_autoscaler_status = store_count(cluster_store(cluster, kind)) > 0;
    if (cluster->listener)
        cluster->listener(cluster->context, kind, record);
}

struct cluster *cluster_new(const struct settings *settings, struct kube_client *client)
{
    struct cluster *cluster = must(malloc(sizeof *cluster));
    *cluster = (struct cluster){settings,
                                client,
                                .recent = memo_new(REMEMBERED, RECENT_TIME),
                                .owners = memo_new(REMEMBERED, DAY),
                                .holding = memo_new(REMEMBERED, HOUR),
                                .nodes_lock = PTHREAD_MUTEX_INITIALIZER,
                                .lines_lock = PTHREAD_MUTEX_INITIALIZER};
    list_each(const struct kind, kind, kinds_all())
        cluster->stores[kind->index] = store_new(&kind->store, on_record, cluster);
    return cluster;
}

void cluster_free(struct cluster **cluster)
{
    struct cluster *self = *cluster;
    if (!self)
        return;
    list_each(const struct kind, kind, kinds_all())
        store_free(cluster_store(self, kind));
    memo_free(self->recent);
    memo_free(self->owners);
    memo_free(self->holding);
    arena_release(&self->nodes_arena);
    for (size_t i = 0; i < MAX_SCHEDULERS; i++) {
        arena_release(&self->queues[i].arena);
        arena_release(&self->lines[i].arena);
    }
    free(self);
    *cluster = NULL;
}

static bool is_needed(const struct settings *settings, const struct kind *kind)
{
    if (kind->type == RECORD_AUTOSCALER)
        return settings->autoscaling == AUTOSCALING_IF_FOUND;
    return !kind->gatekeeper || kind->gatekeeper == settings_gatekeeper(settings);
}

void cluster_watch(struct cluster *cluster, cluster_listener *listener, void *context)
{
    struct list namespaces = cluster->settings->namespaces;
    cluster->listener = listener;
    cluster->context = context;
    list_each(const struct kind, kind, kinds_all()) {
        struct store *store = cluster_store(cluster, kind);
        bool is_namespace = kind->type == RECORD_NAMESPACE;
        if (!is_needed(cluster->settings, kind))
            continue;
        if (!namespaces.count || (kind->kube->cluster_wide && !is_namespace)) {
            store_watch(store, cluster->client, NULL, NULL);
            continue;
        }
        list_each(const char, name, namespaces)
            store_watch(store, cluster->client, is_namespace ? NULL : name,
                        is_namespace ? name : NULL);
    }
}

void cluster_join(struct cluster *cluster)
{
    list_each(const struct kind, kind, kinds_all())
        store_join(cluster_store(cluster, kind));
}

void cluster_add(struct cluster *cluster, const json_t *object)
{
    const struct kind *kind =
        kinds_named(json_text(object, "apiVersion"), json_text(object, "kind"));
    if (!kind)
        return;
    const char *role = json_text(object, "metadata", "labels", SPARK_ROLE_LABEL);
    if (kind->type == RECORD_DRIVER && text_is(role, spark_role_name(SPARK_EXECUTOR)))
        kind = kinds_of_pods(SPARK_EXECUTOR);
    json_auto_t *placed = NULL;
    if (!kind->kube->cluster_wide && !json_text(object, "metadata", "namespace")) {
        placed = json_deep_copy(object);
        json_put(placed, json_string("default"), "metadata", "namespace");
    }
    object = placed ? placed : object;
    store_put(cluster_store(cluster, kind), object);
    /* A gated pod is of a second kind too. */
    list_each(const struct kind, own, kinds_all())
        if (own != kind && own->type == RECORD_OWN && text_is(own->kube->kind, kind->kube->kind))
            store_put(cluster_store(cluster, own), object);
}

void cluster_resample(struct cluster *cluster, const struct spark_pod *executor, millis deadline)
{
    ARENA(arena);
    const struct kind *kind = kinds_of_pods(SPARK_EXECUTOR);
    struct store *store = cluster_store(cluster, kind);
    const struct spark_pod *sample = kinds_get_pod(store, arena, planner_run_key(executor));
    if (sample && !spark_pod_better(executor, sample))
        return;
    struct error error;
    const char *path = kube_path(arena, &kind->kube->resource, executor->namespace, executor->name);
    const json_t *object =
        kube_get(cluster->client, arena, path, kind->kube->shape, deadline, &error);
    if (!object || !spark_pod_is_live(records_read_pod(arena, object)))
        return;
    store_put(store, object);
    /* If it went just before that, the watch has already told of it, and will not do so again. */
    const json_t *again =
        kube_get(cluster->client, arena, path, kind->kube->shape, deadline, &error);
    const struct spark_pod *now = again ? records_read_pod(arena, again) : NULL;
    if (!spark_pod_is_live(now) || !text_is(now->uid, json_text(object, "metadata", "uid")))
        store_remove(store, object);
}

struct list cluster_all(const struct cluster *cluster, struct arena *arena, enum record_type type)
{
    struct list all = {0};
    list_each(const struct kind, kind, kinds_all()) {
        if (kind->type != type)
            continue;
        struct list records = store_all(cluster_store(cluster, kind), arena);
        list_each(const void, record, records)
            list_append(arena, &all, record);
    }
    return all;
}

static bool is_a_job(const struct cluster *cluster, const struct spark_pod *pod)
{
    ARENA(arena);
    struct store *apps =
        pod->app ? cluster_store(cluster, kinds_find(RECORD_APP, pod->launcher)) : NULL;
    if (pod->role == SPARK_NO_ROLE ||
        (apps && store_get(apps, arena, BY_NAME, pod->namespace, pod->app)))
        return false;
    const struct spark_pod *driver = kinds_get_pod(
        cluster_store(cluster, kinds_of_pods(SPARK_DRIVER)), arena, planner_run_key(pod));
    return !driver || text_is(driver->name, pod->name) ||
           (pod->role == SPARK_DRIVER && spark_pod_is_live(pod));
}

struct list cluster_jobs(const struct cluster *cluster, struct arena *arena)
{
    struct list jobs = {0};
    struct list apps = cluster_all(cluster, arena, RECORD_APP);
    list_each(const struct spark_app, app, apps)
        list_append(arena, &jobs, ARENA_MAKE(arena, struct cluster_job, app));
    for (enum spark_role role = 0; role < SPARK_ROLES; role++) {
        struct list pods = store_all(cluster_store(cluster, kinds_of_pods(role)), arena);
        list_each(const struct spark_pod, pod, pods)
            if (is_a_job(cluster, pod))
                list_append(arena, &jobs, ARENA_MAKE(arena, struct cluster_job, .pod = pod));
    }
    return jobs;
}

bool cluster_synced(const struct cluster *cluster)
{
    list_each(const struct kind, kind, kinds_all())
        if (!kinds_is_optional(kind) && !store_synced(cluster_store(cluster, kind)))
            return false;
    return true;
}

bool cluster_grows(const struct cluster *cluster)
{
    if (cluster->settings->autoscaling != AUTOSCALING_IF_FOUND)
        return cluster->settings->autoscaling == AUTOSCALING_ON;
    return cluster->has_autoscaler_status || cluster->has_karpenter;
}

/* Anyone may ask which APIs there are. If the question fails, the last answer stands. */
bool cluster_look_for_karpenter(struct cluster *cluster, struct kube_client *client,
                                millis deadline)
{
    if (cluster->settings->autoscaling != AUTOSCALING_IF_FOUND)
        return true;
    struct error error = {0};
    struct kube_call call = {.path = "/apis/karpenter.sh", .deadline = deadline};
    bool is_served = kube_send(client, &call, NULL, &error);
    if (!is_served && error.status != HTTP_NOT_FOUND)
        return false;
    cluster->has_karpenter = is_served;
    return true;
}

static void sum_nodes(struct cluster *cluster)
{
    struct store *store = cluster_store(cluster, kinds_find(RECORD_NODE, NULL));
    uint64_t changes = store_changes(store);
    if (cluster->nodes_arena && changes == cluster->nodes_changes)
        return;
    ARENA(scratch);
    arena_release(&cluster->nodes_arena);
    struct arena *arena = cluster->nodes_arena = arena_new();
    cluster->nodes_changes = changes;
    struct capacity draft = {0};
    struct list nodes = store_all(store, arena);
    list_each(const struct node, node, nodes)
        capacity_add_node(scratch, &draft, &node->allocatable);
    cluster->nodes =
        (struct capacity){.nodes = resources_copy(arena, draft.nodes), .all_nodes = nodes};
    list_each(const struct resources, node, draft.largest_nodes)
        list_append(arena, &cluster->nodes.largest_nodes, node);
}

static struct list list_queues(struct kept_queues *kept, struct store *store, struct arena *arena)
{
    uint64_t changes = store_changes(store);
    if (!kept->arena || changes != kept->changes) {
        arena_release(&kept->arena);
        *kept = (struct kept_queues){arena_new(), .changes = changes};
        kept->all = store_all(store, kept->arena);
    }
    arena_hold(arena, kept->arena);
    return kept->all;
}

struct capacity cluster_capacity(struct cluster *cluster, struct arena *arena,
                                 const struct scheduler *scheduler)
{
    /* Half a list would make queues look missing and the cluster look small. */
    const struct kind *queues = kinds_find(RECORD_QUEUE, scheduler);
    bool queues_listed = queues && store_synced(cluster_store(cluster, queues));
    bool nodes_listed = store_synced(cluster_store(cluster, kinds_find(RECORD_NODE, NULL)));

    LOCK(&cluster->nodes_lock);
    sum_nodes(cluster);
    arena_hold(arena, cluster->nodes_arena);
    struct capacity capacity = nodes_listed ? cluster->nodes : (struct capacity){0};
    capacity.grows = cluster_grows(cluster);
    if (queues)
        capacity.queues =
            list_queues(&cluster->queues[settings_index(cluster->settings, scheduler)],
                        cluster_store(cluster, queues), arena);
    /* Files that show no queue say nothing about queues. A watch that shows none does. */
    capacity.queues_known = cluster->listener ? queues_listed : capacity.queues.count > 0;
    return capacity;
}

uint64_t cluster_changes(const struct cluster *cluster)
{
    uint64_t changes = cluster_grows(cluster);
    list_each(const struct kind, kind, kinds_all())
        changes += store_changes(cluster_store(cluster, kind));
    return changes;
}

void cluster_keep_line(struct cluster *cluster, const struct scheduler *scheduler,
                       struct arena *arena, const struct line *line)
{
    LOCK(&cluster->lines_lock);
    struct kept_line *kept = &cluster->lines[settings_index(cluster->settings, scheduler)];
    arena_release(&kept->arena);
    *kept = (struct kept_line){arena, line};
}

const struct line *cluster_line(struct cluster *cluster, struct arena *arena,
                                const struct scheduler *scheduler)
{
    LOCK(&cluster->lines_lock);
    const struct kept_line *kept = &cluster->lines[settings_index(cluster->settings, scheduler)];
    if (kept->line)
        arena_hold(arena, kept->arena);
    return kept->line;
}
