/* Inside lib/gang: the job being planned, and the interface that each scheduler implements. */
#pragma once

#include "lib/gang/gang.h"

struct job {
    struct arena *arena;
    const struct gang_settings *settings;
    struct gang_view *view;
    time_t now;
    struct gang_plan plan;

    struct gang_key key;
    const struct scheduler *scheduler;
    const struct spark_app *app;
    bool app_asks; /* The Kubeflow application chose the scheduler, rather than just its pods. */

    /*
     * The pods that are known. One of them may be `incoming`, the pod under admission, which
     * anyone could have sent and which may never be stored. It justifies no reservation.
     */
    const struct spark_pod *driver, *executor, *incoming;
    const json_t *incoming_json;
};

/* How a scheduler that has PodGroups spells things. */
struct group_style {
    const char *api_version;
    bool by_label;               /* Pods name their group in a label, not an annotation. */
    const char *key, *alias;     /* The alias looks like a reference but makes no pod a member. */
    const char *prefix, *suffix; /* Around an application's name, as the operator does it. */
    bool has_queues;
    /* minResources holds room for pods to come. Otherwise it is a check of free room for each. */
    bool reserves;
};

struct scheduler {
    enum gang_scheduler id;
    const struct group_style *groups; /* NULL if it has no PodGroups. */

    /* Whether the operator has prepared `pod` for this scheduler, as its cluster-wide default. */
    bool (*is_marked)(struct job *job, const struct spark_pod *pod);

    void (*admit)(struct job *job);
    void (*reconcile)(struct job *job);
    void (*preview)(struct job *job, struct gang_preview *preview);
};

extern const struct scheduler volcano, coscheduling, yunikorn;

static inline const struct spark_pod *job_pod(const struct job *job, enum spark_role role)
{
    return role == SPARK_DRIVER ? job->driver : job->executor;
}

/* Whether `name` is one that the job's scheduler goes by. */
bool job_scheduler_is(const struct job *job, const char *name);

/* Sets a label or annotation of the object under admission, or with NULL removes it. */
void job_mark(struct job *job, const char *map, const char *key, const char *value);

/* "SparkApplication data/nightly", or "pod data/report-driver". */
const char *job_describe(const struct job *job);

struct gang_notice *job_warn(struct job *job, const char *reason, const char *format, ...)
    PRINTF(3, 4);
void job_advise(struct job *job, const char *reason, const char *format, ...) PRINTF(3, 4);

/* If not, the plan asks to be made again when it has. */
bool job_has_lasted(struct job *job, time_t since, millis duration);

/* An annotation of one role: as the application declares it, else as that role's pod has it. */
const char *job_annotation(const struct job *job, enum spark_role role, const char *key);

struct executors {
    struct resources requests; /* Empty if nothing tells. */
    int32_t initial, minimum;
    bool declared; /* By an application or by hints. */
    bool no_pods;  /* The job will never have any. */
};

/* What the job says that its executors will be. Hints that cannot be read cause a warning. */
struct executors job_executors(struct job *job);

/* How many a reservation should cover. Without one a driver can do nothing but hold its room. */
int32_t executors_wanted(struct executors executors, enum gang_mode mode);

/* The first that is asked for: by the application, its pods, `queue` (may be NULL), our flag. */
enum gang_mode job_mode(struct job *job, const char *queue);
