#include "webhook/cluster/cluster.h"

#include "lib/base/manifest.h"
#include "lib/base/text.h"
#include "lib/base/thread.h"

#include <stdatomic.h>
#include <stdlib.h>

struct cluster {
    struct store *stores[CLUSTER_KINDS];
    cluster_listener *listener;
    void *context;
    bool watched;

    /* Summing thousands of nodes for every plan would be slow, so it is done once per change. */
    atomic_bool capacity_changed;
    pthread_mutex_t lock; /* Guards these two. */
    struct arena *capacity_arena;
    const struct gang_capacity *capacity;

    /* The turns take a pass over every group, so they are worked out for all jobs at once. */
    pthread_mutex_t turns_lock; /* Guards the rest. */
    struct arena *turns_arena;
    struct list turns;
    millis turns_taken;
};

static void on_record(void *context, const struct store_kind *store_kind, const void *record)
{
    struct cluster *cluster = context;
    enum cluster_kind kind = (enum cluster_kind)(store_kind - cluster_kinds);
    if (kind == KIND_QUEUES || kind == KIND_NODES)
        cluster->capacity_changed = true;
    if (cluster->listener)
        cluster->listener(cluster->context, kind, record);
}

struct cluster *cluster_new(cluster_listener *listener, void *context)
{
    struct cluster *cluster = must(malloc(sizeof *cluster));
    *cluster = (struct cluster){.listener = listener,
                                .context = context,
                                .lock = PTHREAD_MUTEX_INITIALIZER,
                                .turns_lock = PTHREAD_MUTEX_INITIALIZER};
    for (size_t kind = 0; kind < CLUSTER_KINDS; kind++)
        cluster->stores[kind] = store_new(&cluster_kinds[kind], on_record, cluster);
    return cluster;
}

void cluster_free(struct cluster **cluster)
{
    struct cluster *self = *cluster;
    if (!self)
        return;
    /* A listener on one store's thread may read any other store. */
    for (size_t kind = 0; kind < CLUSTER_KINDS; kind++)
        store_join(self->stores[kind]);
    for (size_t kind = 0; kind < CLUSTER_KINDS; kind++)
        store_free(self->stores[kind]);
    arena_release(&self->capacity_arena);
    arena_release(&self->turns_arena);
    free(self);
    *cluster = NULL;
}

void cluster_watch(struct cluster *cluster, struct kube_client *client, struct list namespaces)
{
    cluster->watched = true;
    for (size_t kind = 0; kind < CLUSTER_KINDS; kind++) {
        struct store *store = cluster->stores[kind];
        if (!namespaces.count || kind == KIND_QUEUES || kind == KIND_NODES) {
            store_watch(store, client, NULL, NULL);
            continue;
        }
        for (size_t i = 0; i < namespaces.count; i++) {
            if (kind == KIND_NAMESPACES)
                store_watch(store, client, NULL, namespaces.items[i]);
            else
                store_watch(store, client, namespaces.items[i], NULL);
        }
    }
}

static void add_object(struct cluster *cluster, const json_t *object)
{
    enum cluster_kind kind =
        cluster_kind_of(json_text(object, "apiVersion"), json_text(object, "kind"));
    if (kind == CLUSTER_KINDS)
        return;
    if (kind == KIND_DRIVERS && text_is(json_text(object, "metadata", "labels", SPARK_ROLE_LABEL),
                                        spark_role_name(SPARK_EXECUTOR)))
        kind = KIND_EXECUTORS;
    json_auto_t *placed = NULL;
    if (kind < KIND_QUEUES && !json_text(object, "metadata", "namespace")) {
        placed = json_deep_copy(object);
        json_put(placed, json_string("default"), "metadata", "namespace");
    }
    store_put(cluster->stores[kind], placed ? placed : object);
}

void cluster_add_manifests(struct cluster *cluster, struct list manifests)
{
    for (size_t i = 0; i < manifests.count; i++)
        add_object(cluster, ((const struct manifest *)manifests.items[i])->object);
}

struct store *cluster_store(struct cluster *cluster, enum cluster_kind kind)
{
    return cluster->stores[kind];
}

bool cluster_synced(struct cluster *cluster)
{
    /* Quotas only say sooner why a group is refused, so nothing waits for the right to list them.
     */
    for (size_t kind = 0; kind < CLUSTER_KINDS; kind++)
        if (kind != KIND_QUOTAS && !store_synced(cluster->stores[kind]))
            return false;
    return true;
}

static const struct gang_capacity *measure_capacity(struct cluster *cluster, struct arena *arena)
{
    ARENA(scratch);
    struct gang_capacity draft = {0};
    struct list nodes = store_all(cluster->stores[KIND_NODES], arena);
    for (size_t i = 0; i < nodes.count; i++)
        gang_capacity_add_node(scratch, &draft,
                               &((const struct cluster_node *)nodes.items[i])->allocatable);
    struct gang_capacity *capacity = ARENA_NEW(arena, struct gang_capacity);
    capacity->queues = store_all(cluster->stores[KIND_QUEUES], arena);
    capacity->nodes = resources_copy(arena, draft.nodes);
    for (size_t i = 0; i < draft.largest_nodes.count; i++)
        list_append(arena, &capacity->largest_nodes, draft.largest_nodes.items[i]);
    return capacity;
}

const struct gang_capacity *cluster_capacity(struct cluster *cluster, struct arena *arena)
{
    /* Half a list would make queues look missing and the cluster look small. */
    bool queues_listed = store_synced(cluster->stores[KIND_QUEUES]);
    bool nodes_listed = store_synced(cluster->stores[KIND_NODES]);

    LOCK(&cluster->lock);
    if (atomic_exchange(&cluster->capacity_changed, false) || !cluster->capacity) {
        arena_release(&cluster->capacity_arena);
        cluster->capacity_arena = arena_new();
        cluster->capacity = measure_capacity(cluster, cluster->capacity_arena);
    }
    arena_hold(arena, cluster->capacity_arena);
    struct gang_capacity *capacity = ARENA_NEW(arena, struct gang_capacity);
    if (nodes_listed)
        *capacity = *cluster->capacity;
    capacity->queues = cluster->capacity->queues;
    capacity->queues_known = cluster->watched ? queues_listed : capacity->queues.count > 0;
    return capacity;
}

static bool pods_are_leaving(struct cluster *cluster, time_t now)
{
    ARENA(arena);
    for (enum spark_role role = SPARK_DRIVER; role < SPARK_NO_ROLE; role++) {
        struct list pods = store_all(cluster->stores[kind_of_pods(role)], arena);
        for (size_t i = 0; i < pods.count; i++) {
            const struct spark_pod *pod = pods.items[i];
            /* One that is overdue is on a node that no longer answers. */
            if (pod->bound && !pod->finished && now < pod->gone_by)
                return true;
        }
    }
    return false;
}

static struct resources driver_size(void *context, struct arena *arena,
                                    const struct gang_group *group)
{
    struct gang_key key = gang_group_key(arena, group);
    const struct spark_pod *driver =
        store_get(cluster_store(context, KIND_DRIVERS), arena, key.run ? BY_RUN : BY_APP,
                  key.namespace, text_or(key.run, key.app));
    return driver ? driver->requests : (struct resources){0};
}

static struct list find_turns(struct cluster *cluster, struct arena *arena)
{
    struct gang_ledger_input input = {
        .now = time(NULL), .driver_size = driver_size, .context = cluster};
    bool any_waits = false;
    for (int kind = 0; kind < GANG_GROUP_KINDS; kind++) {
        struct list groups =
            store_all(cluster->stores[kind_of_groups((enum gang_scheduler)kind)], arena);
        for (size_t i = 0; i < groups.count; i++) {
            list_append(arena, &input.groups, groups.items[i]);
            any_waits |= gang_ledger_may_lower(groups.items[i]);
        }
    }
    if (!any_waits)
        return (struct list){0};
    input.capacity = cluster_capacity(cluster, arena);
    input.quotas = store_all(cluster->stores[KIND_QUOTAS], arena);
    input.pods_are_leaving = pods_are_leaving(cluster, input.now);
    return gang_ledger_turns(arena, &input);
}

struct list cluster_turns(struct cluster *cluster, struct arena *arena, millis max_age)
{
    LOCK(&cluster->turns_lock);
    if (!cluster->turns_arena || clock_now() - cluster->turns_taken >= max_age) {
        arena_release(&cluster->turns_arena);
        cluster->turns_arena = arena_new();
        cluster->turns = find_turns(cluster, cluster->turns_arena);
        cluster->turns_taken = clock_now();
    }
    arena_hold(arena, cluster->turns_arena);
    return cluster->turns;
}
