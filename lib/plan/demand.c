#include "lib/plan/demand.h"

#include "lib/base/text.h"

static const struct notice_code invalid_hint = {"InvalidHint", SEVERITY_WARNING,
                                                CHECK_JOB_SETTINGS};
static const struct notice_code invalid_mode = {"InvalidReservation", SEVERITY_WARNING,
                                                CHECK_JOB_SETTINGS};
static const struct notice_code invalid_setting = {"InvalidSparkSetting", SEVERITY_ERROR,
                                                   CHECK_JOB_SETTINGS};

static const char *hint(const struct job *job, const char *key)
{
    return text_or(job_annotation(job, SPARK_DRIVER, key),
                   job_annotation(job, SPARK_EXECUTOR, key));
}

/* Refuses less than `least`, which catches Spark's "512m": to Kubernetes that is half a byte. */
static bool read_size_hint(struct job *job, const char *key, const char *resource, quantity least,
                           const char *example, struct resources *requests)
{
    quantity value;
    const char *text = hint(job, key);
    if (!text)
        return true;
    if (quantity_parse(text, &value) && value >= least) {
        *requests = resources_with(job->arena, *requests, resource, value);
        return true;
    }
    job_notice(job, &invalid_hint,
               arena_printf(job->arena,
                            "give the executor pod's request as a Kubernetes quantity, such as %s",
                            example),
               "annotation %s of %s is \"%s\"", key, job_describe(job), text);
    return false;
}

static void read_hints(struct job *job, struct demand *demand)
{
    const char *text = hint(job, EXECUTORS_HINT);
    long count;
    if (!text)
        return;
    if (!text_to_count(text, INT32_MAX, &count)) {
        job_notice(job, &invalid_hint, "give a whole number", "annotation %s of %s is \"%s\"",
                   EXECUTORS_HINT, job_describe(job), text);
        return;
    }
    demand->declared = true;
    demand->executors = demand->mode == MODE_ELASTIC || !count ? 1 : (int32_t)count;
    struct resources requests = resources_with(job->arena, demand->executor, "cpu", QUANTITY_ONE);
    if (!read_size_hint(job, CPU_HINT, "cpu", 1, "2 or 500m", &requests) ||
        !read_size_hint(job, MEMORY_HINT, "memory", QUANTITY_MIB, "4505Mi", &requests))
        return;
    if (resources_get(requests, "memory"))
        demand->executor = requests;
    else if (!count)
        demand->executors = 0;
    else if (!job->executor)
        job_notice(job, &invalid_hint, "`spark-gang explain --conf ...` prints both",
                   "%s has annotation %s but not %s, so its executors' size is unknown",
                   job_describe(job), EXECUTORS_HINT, MEMORY_HINT);
}

static void read_application(struct job *job, struct demand *demand)
{
    const struct spark_app *app = job->app;
    if (app->error)
        job_notice(job, &invalid_setting,
                   "correct that field; `spark-gang explain FILE` checks a manifest",
                   "%s cannot be sized: %s", job_describe(job), app->error);
    int32_t count = demand->mode == MODE_ELASTIC ? app->min_executors : app->initial_executors;
    demand->declared = true;
    demand->executor = app->roles[SPARK_EXECUTOR].requests;
    if (!app->no_executor_pods)
        demand->executors = count > 1 ? count : 1;
}

static const char *mode_of_pod(const struct job *job, enum spark_role role)
{
    /* A group is written before its pod is stored. Without one, all is said on that very pod. */
    const struct spark_pod *pod =
        job->scheduler->groups ? job_verified_pod(job, role) : job_pod(job, role);
    return pod ? pairs_get(pod->marks.annotations, MODE_ANNOTATION) : NULL;
}

static enum reservation_mode find_mode(struct job *job, const char *queue_name)
{
    const struct queue *queue = queue_name ? capacity_queue(job_capacity(job), queue_name) : NULL;
    const struct spark_app *app = job->app;
    bool has_own_driver = job->driver && job->driver->role == SPARK_DRIVER;
    const char *asked[] = {
        app ? pairs_get(app->annotations, MODE_ANNOTATION) : NULL,
        app ? pairs_get(app->roles[SPARK_DRIVER].marks.annotations, MODE_ANNOTATION) : NULL,
        mode_of_pod(job, SPARK_DRIVER),
        has_own_driver ? NULL : mode_of_pod(job, SPARK_EXECUTOR),
        queue ? queue->mode : NULL,
    };
    for (size_t i = 0; i < COUNT(asked); i++) {
        enum reservation_mode mode = reservation_mode_parse(asked[i]);
        if (mode != MODE_UNSET)
            return mode;
        if (asked[i])
            job_notice(job, &invalid_mode, "set it to full or elastic",
                       "annotation %s is \"%s\" for %s and is ignored", MODE_ANNOTATION, asked[i],
                       job_describe(job));
    }
    return job->view->settings->reservation;
}

struct demand demand_find(struct job *job, const char *queue)
{
    struct demand demand = {.mode = find_mode(job, queue)};
    if (job->app)
        read_application(job, &demand);
    else
        read_hints(job, &demand);
    return demand;
}
