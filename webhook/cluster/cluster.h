/* What we know of the cluster without asking: a store for each kind that the planner reads. */
#pragma once

#include "webhook/cluster/kinds.h"

/* Told of each record that was added, changed or deleted, on a watch's thread. */
typedef void cluster_listener(void *context, enum cluster_kind kind, const void *record);

struct cluster;

struct cluster *cluster_new(cluster_listener *listener, void *context);

/* After cluster_watch, call threads_stop() first. */
void cluster_free(struct cluster **cluster);

/* Follows the API server, in the given namespaces or with none in all. */
void cluster_watch(struct cluster *cluster, struct kube_client *client, struct list namespaces);

/* Adds a list of `struct manifest`. Other kinds are ignored, and the namespace is "default". */
void cluster_add_manifests(struct cluster *cluster, struct list manifests);

struct store *cluster_store(struct cluster *cluster, enum cluster_kind kind);

/* True from the end of the first lists onwards, whatever happens to the API server later. */
bool cluster_synced(struct cluster *cluster);

const struct gang_capacity *cluster_capacity(struct cluster *cluster, struct arena *arena);

/* gang_ledger_turns for the cache as it was no more than `max_age` ago. */
struct list cluster_turns(struct cluster *cluster, struct arena *arena, millis max_age);
#define TURNS_MAX_AGE SECOND /* Good enough to tell whether a job needs a closer look. */
