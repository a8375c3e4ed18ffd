#include "webhook/cluster.h"

#include "lib/manifest.h"
#include "lib/text.h"
#include "lib/thread.h"

#include <stdatomic.h>
#include <stdlib.h>

struct cluster {
    struct store *stores[CLUSTER_KINDS];
    cluster_listener *listener;
    void *context;
    bool watched;

    /* Summing thousands of nodes for every plan would be slow, so it is done once per change. */
    atomic_bool capacity_changed;
    pthread_mutex_t lock; /* Guards the rest. */
    struct arena *capacity_arena;
    const struct gang_capacity *capacity;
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
    *cluster = (struct cluster){
        .listener = listener, .context = context, .lock = PTHREAD_MUTEX_INITIALIZER};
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
    for (size_t kind = 0; kind < CLUSTER_KINDS; kind++)
        if (!store_synced(cluster->stores[kind]))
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
