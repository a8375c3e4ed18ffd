/* Kueue's queues, flavors and priority classes, and what a job asks of them. */
#pragma once

#include "lib/plan/job.h"

#define KUEUE_API "kueue.x-k8s.io/v1beta2"
#define QUEUE_LABEL "kueue.x-k8s.io/queue-name"

struct local_queue {
    const char *cluster_queue;
    bool is_stopped;
    struct resources reserved;
};

struct cluster_queue {
    const char *name;
    struct resources most; /* What one pod set could ever have of the resources that are bounded. */
    bool is_idle;          /* It admits Workloads, and none has quota. */
    bool has_waiting;

    /* Summed over its flavors. */
    const char *cohort;
    struct resources nominal, limit, reserved;
    const char *inactive; /* Why it admits nothing, or NULL. */
};

extern const struct own_kind kueue_local_queues, kueue_cluster_queues, kueue_flavors,
    kueue_priority_classes;

/* The LocalQueue that the job of `pod` asks for, or NULL. */
const char *queues_asked(const struct job *job, const struct spark_pod *pod);

/* Why the job cannot use it, or its priority class. NULL if it can. Not added to the decision. */
const struct notice *queues_check(const struct job *job, const struct spark_pod *pod);

/* The ClusterQueue behind a LocalQueue, or NULL. */
const char *queues_cluster_queue_name(const struct job *job, const char *local_queue);
const struct cluster_queue *queues_behind(const struct job *job, const char *local_queue);

/* Its `limit`, without the resources of which it may borrow any amount. */
struct resources queues_limit(struct arena *arena, const struct cluster_queue *queue);

/* Sets a Workload's priority: by Kueue's label, else by the pod's class. */
void queues_spell_priority(const struct job *job, const struct spark_pod *pod, json_t *spec);

/* A flavor's selector and tolerations, as part of a pod. NULL if there is no such flavor. */
const json_t *queues_flavor(const struct job *job, const char *name);
