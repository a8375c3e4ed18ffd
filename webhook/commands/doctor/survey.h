/* One look at the cluster: the planner's cache, filled by lists, and who is in which group. */
#pragma once

#include "lib/base/table.h"
#include "webhook/cluster/backend.h"

/* A group, stored or merely named, with the live pods that name it. */
struct roster {
    const struct gang_group *group; /* NULL if it is not stored. */
    size_t members, executors, strangers, bound;
    const struct spark_pod *spark_pod; /* A driver if it has one, else an executor, else NULL. */
    struct resources allocated;        /* What the bound pods request. */
    bool wanted;                       /* A pod of the job that the user asked about is in it. */
    bool left_over;                    /* It has been reported as one that can go. */
    UT_hash_handle hh;
};

/* Pods of all roles come from one list, which goes by this name. */
#define KIND_PODS KIND_DRIVERS

struct survey {
    struct arena *arena;
    struct kube_client *client;
    const char *namespace; /* NULL for all. */
    const char *job;       /* The application, driver pod or run to look at; NULL for all. */

    struct cluster *cluster;
    int refusals[CLUSTER_KINDS]; /* 0, HTTP_FORBIDDEN, or HTTP_NOT_FOUND for an absent CRD. */
    struct list pods;            /* Every live driver and executor. */
    struct store *other_pods;    /* The unfinished ones that are not labelled as Spark's. */
    struct roster *rosters;
    bool may_lag; /* A list came from the API server's cache, and may lack the newest objects. */
};

#define SURVEY_TIME (5 * MINUTE)

/* Fails on anything but a refusal. With `usage_only` it reads just what fills the rosters. */
bool survey_take(struct survey *survey, bool usage_only, struct error *error);
void survey_free(struct survey *survey);

/* Whether an object of that kind that the survey lacks really does not exist. */
static inline bool survey_knows(const struct survey *survey, enum cluster_kind kind)
{
    return survey->refusals[kind] != HTTP_FORBIDDEN;
}

const struct kube_resource *survey_resource(enum cluster_kind kind);

struct list survey_all(const struct survey *survey, struct arena *arena, enum cluster_kind kind);

struct roster *survey_roster(const struct survey *survey, enum gang_scheduler scheduler,
                             const char *namespace, const char *name);

/* Whether the user asked about the job that goes by `name`, which may be NULL; or about `pod`. */
bool survey_wants(const struct survey *survey, const char *name);
bool survey_wants_pod(const struct survey *survey, const struct spark_pod *pod);
