#include "lib/gang/job.h"

#include "lib/base/text.h"

bool job_scheduler_is(const struct job *job, const char *name)
{
    return text_among(name, job->settings->names[job->scheduler->id]);
}

void job_mark(struct job *job, const char *map, const char *key, const char *value)
{
    json_put(job->plan.changes, json_string_or_null(value), "metadata", map, key);
}

const char *job_describe(const struct job *job)
{
    if (job->app)
        return arena_printf(job->arena, "SparkApplication %s/%s", job->key.namespace,
                            text_or(job->app->name, ""));
    const struct spark_pod *pod = job->driver ? job->driver : job->executor;
    return arena_printf(job->arena, "pod %s/%s", job->key.namespace,
                        text_or(pod ? pod->name : NULL, ""));
}

PRINTF(4, 0)
static struct gang_notice *add_notice(struct job *job, bool advice, const char *reason,
                                      const char *format, va_list arguments)
{
    struct gang_notice *notice = ARENA_NEW(job->arena, struct gang_notice);
    *notice = (struct gang_notice){reason, arena_vprintf(job->arena, format, arguments), advice};
    list_append(job->arena, &job->plan.notices, notice);
    return notice;
}

struct gang_notice *job_warn(struct job *job, const char *reason, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    struct gang_notice *notice = add_notice(job, false, reason, format, arguments);
    va_end(arguments);
    return notice;
}

void job_advise(struct job *job, const char *reason, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    add_notice(job, true, reason, format, arguments);
    va_end(arguments);
}

bool job_has_lasted(struct job *job, time_t since, millis duration)
{
    time_t due = since + (time_t)((duration + SECOND - 1) / SECOND);
    if (job->now < due)
        job->plan.again_at = due;
    return job->now >= due;
}

const char *job_annotation(const struct job *job, enum spark_role role, const char *key)
{
    const struct spark_pod *pod = job_pod(job, role);
    const char *value = job->app ? pairs_get(job->app->roles[role].marks.annotations, key) : NULL;
    return value || !pod ? value : pairs_get(pod->marks.annotations, key);
}

static const char *hint(const struct job *job, const char *key)
{
    return text_or(job_annotation(job, SPARK_DRIVER, key),
                   job_annotation(job, SPARK_EXECUTOR, key));
}

/* Refuses less than `least`, which catches Spark's "512m": to Kubernetes that is half a byte. */
static bool read_hint(struct job *job, const char *key, const char *resource, quantity least,
                      const char *example, struct resources *requests)
{
    quantity value;
    const char *text = hint(job, key);
    if (!text)
        return true;
    if (!quantity_parse(text, &value) || value < least) {
        job_warn(job, "InvalidHint",
                 "annotation %s of %s is \"%s\"; give the executor pod's request as a Kubernetes "
                 "quantity, such as %s",
                 key, job_describe(job), text, example);
        return false;
    }
    *requests = resources_with(job->arena, *requests, resource, value);
    return true;
}

static struct executors hinted_executors(struct job *job)
{
    const char *text = hint(job, GANG_EXECUTORS_HINT);
    long count;
    if (!text)
        return (struct executors){0};
    if (!text_to_count(text, INT32_MAX, &count)) {
        job_warn(job, "InvalidHint", "annotation %s of %s is \"%s\"; give a whole number",
                 GANG_EXECUTORS_HINT, job_describe(job), text);
        return (struct executors){0};
    }
    struct executors executors = {.initial = (int32_t)count, .declared = true};
    struct resources requests = resources_with(job->arena, executors.requests, "cpu", QUANTITY_ONE);
    if (!read_hint(job, GANG_CPU_HINT, "cpu", 1, "2 or 500m", &requests) ||
        !read_hint(job, GANG_MEMORY_HINT, "memory", QUANTITY_MIB, "4505Mi", &requests))
        return executors;
    if (resources_get(requests, "memory"))
        executors.requests = requests;
    else if (!count)
        executors.no_pods = true;
    else if (!job->executor)
        job_warn(job, "InvalidHint",
                 "%s has annotation %s but not %s, so its executors' size is unknown; "
                 "`spark-gang explain --conf ...` prints both",
                 job_describe(job), GANG_EXECUTORS_HINT, GANG_MEMORY_HINT);
    return executors;
}

struct executors job_executors(struct job *job)
{
    const struct spark_app *app = job->app;
    if (!app)
        return hinted_executors(job);
    if (app->error)
        job_warn(job, "InvalidSparkSetting", "%s cannot be sized: %s", job_describe(job),
                 app->error);
    return (struct executors){app->roles[SPARK_EXECUTOR].requests, app->initial_executors,
                              app->min_executors, true, app->no_executor_pods};
}

int32_t executors_wanted(struct executors executors, enum gang_mode mode)
{
    if (executors.no_pods)
        return 0;
    int32_t count = mode == GANG_ELASTIC ? executors.minimum : executors.initial;
    return count > 1 ? count : 1;
}

static const char *mode_of_pod(const struct job *job, const struct spark_pod *pod)
{
    /* A group is written before its pod is stored. Task groups are part of that very pod. */
    bool believed = pod && (pod != job->incoming || !job->scheduler->groups);
    return believed ? pairs_get(pod->marks.annotations, GANG_MODE_ANNOTATION) : NULL;
}

enum gang_mode job_mode(struct job *job, const char *queue_name)
{
    const struct gang_queue *queue = gang_queue_find(job->view->capacity(job->view), queue_name);
    bool has_own_driver = job->driver && job->driver->role == SPARK_DRIVER;
    const char *asked[] = {
        job->app ? pairs_get(job->app->annotations, GANG_MODE_ANNOTATION) : NULL,
        job->app ? pairs_get(job->app->roles[SPARK_DRIVER].marks.annotations, GANG_MODE_ANNOTATION)
                 : NULL,
        mode_of_pod(job, job->driver),
        has_own_driver ? NULL : mode_of_pod(job, job->executor),
        queue ? queue->mode : NULL,
    };
    for (size_t i = 0; i < COUNT(asked); i++) {
        enum gang_mode mode = gang_mode_parse(asked[i]);
        if (mode)
            return mode;
        if (asked[i])
            job_warn(job, "InvalidReservation",
                     "annotation %s is \"%s\" for %s and is ignored; set it to full or elastic",
                     GANG_MODE_ANNOTATION, asked[i], job_describe(job));
    }
    return job->settings->reservation;
}
