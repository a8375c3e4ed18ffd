/* The kinds of object that the planner reads: how each is asked for, read and indexed. */
#pragma once

#include "lib/gang/gang.h"
#include "lib/kube/store.h"

enum cluster_kind {
    KIND_VOLCANO_GROUPS,
    KIND_COSCHEDULING_GROUPS,
    KIND_DRIVERS,
    KIND_EXECUTORS, /* One for each run, never one for each executor. */
    KIND_KUBEFLOW_APPS,
    KIND_APACHE_APPS,
    KIND_QUOTAS,
    KIND_QUEUES, /* From here on they have no namespace. */
    KIND_NODES,
    KIND_NAMESPACES,
    CLUSTER_KINDS,
};

/* Everything is found by name, except executors, which are found by run. Pods have two more keys.
 */
enum { BY_NAME, BY_RUN, BY_APP };

extern const struct store_kind cluster_kinds[CLUSTER_KINDS];

/* CLUSTER_KINDS for any other kind of object. Every pod is KIND_DRIVERS. */
enum cluster_kind cluster_kind_of(const char *api_version, const char *kind);

static inline enum cluster_kind kind_of_groups(enum gang_scheduler scheduler)
{
    return scheduler == GANG_VOLCANO ? KIND_VOLCANO_GROUPS : KIND_COSCHEDULING_GROUPS;
}

static inline enum cluster_kind kind_of_pods(enum spark_role role)
{
    return role == SPARK_DRIVER ? KIND_DRIVERS : KIND_EXECUTORS;
}

static inline enum cluster_kind kind_of_apps(enum spark_operator launcher)
{
    return launcher == SPARK_KUBEFLOW ? KIND_KUBEFLOW_APPS : KIND_APACHE_APPS;
}

/* The records of KIND_NODES and KIND_NAMESPACES. */
struct cluster_node {
    struct resources allocatable; /* Empty if it takes no pods. */
};

struct cluster_namespace {
    const char *queue;
};
