/* Kueue's queues, admission checks and priority classes, and what a job asks of them. */
#pragma once

#include "lib/plan/job.h"
#include "lib/schedulers/kueue/marks.h"

struct local_queue {
    const char *cluster_queue;
    bool is_on_hold;
    struct resources reserved;
};

/* A pod set gets all of these resources from one of these flavors. Both are lists of names. */
struct resource_group {
    struct list resources, flavors;
};

struct cluster_queue {
    const char *name, *cohort;
    struct resources most; /* What one pod set could ever have of the resources that are bounded. */
    struct resources nominal, limit, reserved; /* Summed over its flavors. */
    struct list groups;                        /* Empty if they are too many to keep. */
    struct list checks;                        /* Its AdmissionChecks' names. */
    const char *namespace_selector;            /* As JSON text of its spec, or NULL if not known. */
    const char *inactive;                      /* Why it admits nothing, or NULL. */
    bool is_on_hold, is_strict, has_waiting;
    bool preempts_by_priority;
    bool has_variants; /* It admits copies of a Workload, one for each flavor. */
};

extern const struct own_kind kueue_local_queues, kueue_cluster_queues, kueue_priority_classes,
    kueue_admission_checks;

/* For Kueue's kinds that are found by name alone: the fields that say which, and their keys. */
extern const struct shape queues_identity[];
const void *queues_keep_by_name(struct own_reading reading, const void *record);

/* One of those. If the cache lacks it, it is read if the decision is to be written. */
const void *queues_find(const struct job *job, const struct own_kind *kind, const char *name);

/* A label of the job's application, else of `pod`. */
const char *queues_label(const struct job *job, const struct spark_pod *pod, const char *key);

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
int32_t queues_priority(const struct job *job, const struct spark_pod *pod);

/* Why the jobs of a LocalQueue must be left to Kueue, or NULL. */
const char *queues_left_to_kueue(const struct job *job, const char *local_queue);
