/* The cluster as we know it: a cache of each kind that the planner reads, and the way to ask. */
#pragma once

#include "lib/base/memo.h"
#include "webhook/cluster/kinds.h"

#include <pthread.h>
#include <stdatomic.h>

/* Told of each record that was added, changed or deleted, on a watch's thread. */
typedef void cluster_listener(void *context, const struct kind *kind, const void *record);

struct cluster {
    /* Set before any thread starts. */
    const struct settings *settings;
    struct kube_client *client; /* NULL if the cache is all there is. */
    struct store *stores[MAX_KINDS];
    bool forbidden[MAX_KINDS]; /* We were not allowed to list it, so its store proves nothing. */
    bool listed[MAX_KINDS];    /* Without a watch: a list has filled its store. */
    struct memo *recent;       /* What was just read or written, until the watch has caught up. */
    struct memo *owners;       /* Drivers that are not labelled as such, and so are not watched. */
    struct memo *holding;      /* By namespace: the holding groups that we have just created. */
    cluster_listener *listener;
    void *context;

    atomic_bool has_autoscaler_status, has_karpenter;

    /* These take a pass over thousands of records, so they are kept for all to use. */
    pthread_mutex_t nodes_lock;
    struct arena *nodes_arena;
    struct capacity nodes;
    uint64_t nodes_changes; /* Of their store, when they were summed. */
    struct kept_queues {
        struct arena *arena;
        struct list all;
        uint64_t changes;
    } queues[MAX_SCHEDULERS];

    pthread_mutex_t lines_lock;
    struct kept_line {
        struct arena *arena;
        const struct line *line;
    } lines[MAX_SCHEDULERS];
};

/* It borrows both. `client` may be NULL. */
struct cluster *cluster_new(const struct settings *settings, struct kube_client *client);
void cluster_free(struct cluster **cluster);

/* Follows the API server, in the namespaces of the settings, until threads_stop() and a join. */
void cluster_watch(struct cluster *cluster, cluster_listener *listener, void *context);
void cluster_join(struct cluster *cluster);

/* Adds one object. A kind that we do not keep is ignored, and the namespace may be left out. */
void cluster_add(struct cluster *cluster, const json_t *object);

/*
 * The cache has no executor of a run once its sample is deleted. This makes `executor`, which a
 * list has shown, the new sample, so that the next look at the job needs no list. It may fail
 * silently.
 */
void cluster_resample(struct cluster *cluster, const struct spark_pod *executor, millis deadline);

/* Notes that we are creating this holding group. Returns how many before it the watch still owes.
 */
int cluster_expect_holding(const struct cluster *cluster, const struct group *group);

static inline struct store *cluster_store(const struct cluster *cluster, const struct kind *kind)
{
    return cluster->stores[kind->index];
}

/* Every record of one type, whichever scheduler's or launcher's. */
struct list cluster_all(const struct cluster *cluster, struct arena *arena, enum record_type type);

/* True from the end of the first lists onwards, whatever happens to the API server later. */
bool cluster_synced(const struct cluster *cluster);

/* Whether nodes are added on demand: as the settings say, or as far as we have seen. */
bool cluster_grows(const struct cluster *cluster);

/* Fails if there was no answer. */
bool cluster_look_for_karpenter(struct cluster *cluster, struct kube_client *client,
                                millis deadline);

/* A job is an application, or else a run, for which its best driver or an executor stands. */
struct cluster_job {
    const struct spark_app *app;
    const struct spark_pod *pod;
};

struct list cluster_jobs(const struct cluster *cluster, struct arena *arena);

struct capacity cluster_capacity(struct cluster *cluster, struct arena *arena,
                                 const struct scheduler *scheduler);

/* A number that grows with each change to the cache. */
uint64_t cluster_changes(const struct cluster *cluster);

/* A scheduler's latest line, which may be NULL; see lines.h. The first takes over `arena`. */
void cluster_keep_line(struct cluster *cluster, const struct scheduler *scheduler,
                       struct arena *arena, const struct line *line);
const struct line *cluster_line(struct cluster *cluster, struct arena *arena,
                                const struct scheduler *scheduler);
