/* One look at the cluster: the planner's cache, filled by lists, and who is in which group. */
#pragma once

#include "lib/plan/status/status.h"
#include "webhook/cluster/view.h"

/* A stored group, and the live pods that name it. */
struct members {
    struct group_pods entry;
    const char *name; /* As a finding's object. */
    int64_t count, executors;
    bool has_other_pods; /* Some are not Spark's. */
    bool wanted;         /* One is of the job that the user asked about. */
};

struct snapshot {
    struct arena *arena;
    struct kube_client *client;
    const char *namespace; /* NULL for all. */
    const char *job;       /* The application, driver pod or run to look at; NULL for all. */

    struct cluster *cluster;  /* For the caller to free. */
    bool absent[MAX_KINDS];   /* Its CRD is not installed. */
    struct list pods;         /* Every live driver and executor. */
    struct list placeholders; /* And the pods that a scheduler has made for them. */
    struct list groups;       /* The struct members of every group in the namespace. */
    json_t *places;           /* In that list, by scheduler, namespace and name. */
    bool has_wanted_pod;      /* The job has a live pod, or a finished driver. */
    bool lacks_groups;        /* Or what stands for them, of other namespaces. */
    atomic_bool
        may_lag; /* A list came from the API server's cache, and may lack the newest objects. */
};

#define SNAPSHOT_TIME (5 * MINUTE)

/* Fails on anything but a refusal. */
bool snapshot_take(struct snapshot *snapshot, const struct settings *settings, struct error *error);

/* The same from files, as `kubectl get -o yaml` writes them. */
bool snapshot_load(struct snapshot *snapshot, const struct settings *settings, const char *path,
                   struct error *error);

/* Fails, saying which right is lacking, if jobs that were asked about cannot have been seen. */
bool snapshot_check_rights(const struct snapshot *snapshot, struct error *error);

/* Fails if the user asked about a job that is not to be found. */
bool snapshot_check_job(const struct snapshot *snapshot, struct error *error);

/* "namespace data" */
const char *snapshot_scope(const struct snapshot *snapshot);

void snapshot_open_view(const struct snapshot *snapshot, struct view *view, struct arena *arena);

/* Whether an object of that kind that the snapshot lacks really does not exist. */
static inline bool snapshot_knows(const struct snapshot *snapshot, enum record_type type,
                                  const void *source)
{
    const struct kind *kind = kinds_find(type, source);
    return !kind || !snapshot->cluster->forbidden[kind->index];
}

/* NULL if there is no such group. */
struct members *snapshot_members(const struct snapshot *snapshot, const struct scheduler *scheduler,
                                 const char *namespace, const char *name);

/* Whether the user asked about the job that goes by `name`, which may be NULL; or about `pod`. */
bool snapshot_wants(const struct snapshot *snapshot, const char *name);
bool snapshot_wants_pod(const struct snapshot *snapshot, const struct spark_pod *pod);

/* Whether a stored group is a Spark job's, and one that the user asked about. */
bool snapshot_wants_group(const struct snapshot *snapshot, const struct members *members);
