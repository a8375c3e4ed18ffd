/* The job being planned: what is known of it, and what has been decided so far. */
#pragma once

#include "lib/plan/launcher.h"
#include "lib/plan/scheduler.h"
#include "lib/plan/view.h"

/* With these a job that has no application says what its executors will be. */
#define EXECUTORS_HINT "spark-gang/executors"
#define CPU_HINT "spark-gang/executor-cpu"
#define MEMORY_HINT "spark-gang/executor-memory"
#define RESOURCES_HINT "spark-gang/executor-resources"

struct settings_map;

struct job {
    struct arena *arena;
    struct plan_view *view;
    struct job_key key;
    const struct scheduler *scheduler;
    struct list scheduler_names;

    const char *run; /* Spark's application id. NULL when an application is reconciled. */
    const struct spark_app *app;
    const struct spark_pod *driver, *executor; /* The latter is a sample of them. */

    /* The one of those two that is being admitted or imagined, if either is. */
    const struct spark_pod *incoming;
    const json_t *incoming_json;
    bool will_be_gated; /* By the gatekeeper, once its scheduler has had its say. */

    /* `incoming` at admission. Anyone could have sent it, so it justifies no reservation. */
    const struct spark_pod *unverified;

    /* What the pods are imagined from. It is also `app`, if its launcher stores applications. */
    const struct spark_app *previewed;

    /* For a job with no application, what spark-submit's settings say; see submitted.h. */
    const struct settings_map *settings_map; /* Under admission, or NULL. */
    const struct spark_app *submitted;
    const char *submitted_note;

    struct decision decision;
};

/* What describes the job's executors: its application, else its settings. May be NULL. */
static inline const struct spark_app *job_description(const struct job *job)
{
    return job->app ? job->app : job->submitted;
}

/* Whether the application chose the scheduler and owns the group, rather than just one run. */
static inline bool job_spans_runs(const struct job *job)
{
    return job->key.scope == SCOPE_APPLICATION;
}

static inline const struct spark_pod *job_pod(const struct job *job, enum spark_role role)
{
    return role == SPARK_DRIVER ? job->driver : job->executor;
}

/* The same, but NULL for the unverified pod. */
const struct spark_pod *job_verified_pod(const struct job *job, enum spark_role role);

/* Whether `name` is one that the job's scheduler goes by. */
bool job_scheduler_is(const struct job *job, const char *name);

/* Whether `pod` is live and in the job's group, or as the incoming pod is about to be. */
bool job_has_member(const struct job *job, const struct spark_pod *pod);

/* The same, and its scheduler will place it. Spark names a group on pods of any scheduler. */
bool job_schedules(const struct job *job, const struct spark_pod *pod);

/* The role that the group is first made for: the executors, if the driver runs outside it. */
enum spark_role job_first_role(const struct job *job);

/* A stored group in the job's namespace, or NULL. */
const struct group *job_find_group(const struct job *job, const char *name);

/* The name of the group that the run called `run` has, or would have, to itself. */
const char *job_run_group(const struct job *job, const char *run);

const struct capacity *job_capacity(const struct job *job);

/* An annotation of one role: as the job's description has it, else as that role's pod does. */
const char *job_annotation(const struct job *job, enum spark_role role, const char *key);

/* The annotations with which a pod asks for its queue, its mode and its executors. */
struct list job_asking_keys(const struct job *job);

/* A hash of what a pod has in those. */
uint64_t job_hash_asks(const struct job *job, const struct spark_pod *pod);

/* "SparkApplication data/nightly", or "pod data/report-driver". */
const char *job_describe(const struct job *job);

/* Adds a notice to the decision. The format is its cause. */
struct notice *job_notice(struct job *job, const struct notice_code *code, const char *fix,
                          const char *format, ...) PRINTF(4, 5);

/* That one of the job's objects has more in `field` than is kept of it. Not added to the decision.
 */
const struct notice *job_too_much(const struct job *job, const char *field);

/* Sets a label or annotation of the incoming pod, or with NULL removes it. */
void job_mark(struct job *job, const char *map, const char *key, const char *value);

/* Adds a write to the decision. */
struct write *job_write(struct job *job, struct write write);

/* Asks for the decision to be made again no later than `delay` from now. */
void job_look_again(struct job *job, millis delay);

/* If not, the decision asks to be made again when it has. */
bool job_has_lasted(struct job *job, time_t since, millis duration);
