/* What the planner is given: settings, and a way to ask for facts. It does no I/O of its own. */
#pragma once

#include "lib/base/text.h"
#include "lib/plan/capacity.h"
#include "lib/plan/group.h"
#include "lib/spark/app.h"

struct own_kind;
struct line;

enum { MAX_SCHEDULERS = 8 };

struct settings {
    struct scheduler_names {
        const struct scheduler *scheduler; /* NULL after the last. */
        struct list names; /* What pods call it. We set the first. None turns it off. */
        bool gates;        /* For one that has a gate instead: it is turned on. */
    } schedulers[MAX_SCHEDULERS + 1];
    enum reservation_mode reservation;
    bool protect_drivers;
    bool suspends;       /* Applications, while a ResourceQuota has no room for them. */
    bool reads_settings; /* spark-submit's ConfigMaps are sent to us. */
    millis orphan_age;
    millis max_wait; /* 0 for ever. */
    enum { AUTOSCALING_OFF, AUTOSCALING_ON, AUTOSCALING_IF_FOUND } autoscaling;

    struct list namespaces; /* Those that we watch and change. Empty for all. */
    bool audit;             /* Write nothing, and report what would have been done. */
};

/* The scheduler that is turned on to gate pods, or NULL. */
static inline const struct scheduler *settings_gatekeeper(const struct settings *settings)
{
    const struct scheduler_names *entry = settings->schedulers;
    while (entry->scheduler && !entry->gates)
        entry++;
    return entry->scheduler;
}

/* A scheduler's place among those of the settings. */
static inline size_t settings_index(const struct settings *settings,
                                    const struct scheduler *scheduler)
{
    size_t index = 0;
    while (settings->schedulers[index].scheduler &&
           settings->schedulers[index].scheduler != scheduler)
        index++;
    return index;
}

/* The scheduler that pods call `name`, or NULL. */
static inline const struct scheduler *settings_scheduler_called(const struct settings *settings,
                                                                const char *name)
{
    const struct scheduler_names *entry = settings->schedulers;
    while (entry->scheduler && !text_among(name, entry->names))
        entry++;
    return entry->scheduler;
}

/* Whether an answer may come from the cache even when the decision is to be written. */
enum freshness { FROM_CACHE, FRESH_IF_WRITING };

/* Whether an object that the view lacks really does not exist, or the whole kind does not. */
enum knowledge { KIND_UNKNOWN, KIND_KNOWN, KIND_NOT_INSTALLED };

/* Of struct quota, limit_range, mount_failure, spark_app and spark_pod. */
enum listed { ALL_QUOTAS, ALL_LIMIT_RANGES, ALL_MOUNT_FAILURES, ALL_APPS, ALL_DRIVERS };

/* Each function answers NULL for an object that does not exist. */
struct plan_view {
    struct arena *arena; /* Owns the answers and the decision. */
    const struct settings *settings;
    time_t now;

    const struct spark_app *(*app)(struct plan_view *, const struct launcher *,
                                   const char *namespace, const char *name);
    /* The annotations of the schedule that `app` is a run of. */
    struct pairs (*schedule_annotations)(struct plan_view *, const struct spark_app *app);
    /* The pod that owns `executor`, whatever its labels. */
    const struct spark_pod *(*owner)(struct plan_view *, const struct spark_pod *executor);
    /* The job's best stored pod of that role, as spark_pod_better ranks them. */
    const struct spark_pod *(*pod)(struct plan_view *, enum spark_role, struct job_key);
    const struct group *(*group)(struct plan_view *, const struct scheduler *,
                                 const char *namespace, const char *name);
    /* With all of its labels. */
    const struct spark_marks *(*namespace_marks)(struct plan_view *, const char *namespace,
                                                 enum freshness);
    /* The cache keeps no label's text, so this is known only if the decision is to be written. */
    const char *(*node_label)(struct plan_view *, const char *node, const char *key);
    /* These two answer from the cache. The second counts the live executors of a driver's job. */
    struct list (*all_in)(struct plan_view *, enum listed, const char *namespace);
    int32_t (*executors)(struct plan_view *, const struct spark_pod *driver);
    const struct capacity *(*capacity)(struct plan_view *, const struct scheduler *);
    /* The latest, or NULL where none is kept; see line.h. */
    const struct line *(*line)(struct plan_view *, const struct scheduler *);
    /* The value of a PriorityClass, or `otherwise` if it is not known. */
    int32_t (*priority)(struct plan_view *, const char *class, int32_t otherwise);

    /* A scheduler's own kinds; see gate.h. The second fails while there is no consistent answer. */
    const void *(*own)(struct plan_view *, const struct own_kind *, int index,
                       const char *namespace, const char *key, enum freshness);
    bool (*own_of_job)(struct plan_view *, const struct own_kind *, struct job_key, enum freshness,
                       struct list *records);
    struct list (*own_all)(struct plan_view *, const struct own_kind *); /* From the cache. */
    enum knowledge (*knows)(struct plan_view *, const struct own_kind *);
};
