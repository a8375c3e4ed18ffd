#include "lib/plan/demand.h"

#include "lib/base/text.h"

static const struct notice_code invalid_hint = {"InvalidHint", SEVERITY_WARNING,
                                                CHECK_JOB_SETTINGS};
static const struct notice_code invalid_mode = {"InvalidReservation", SEVERITY_WARNING,
                                                CHECK_JOB_SETTINGS};
static const struct notice_code invalid_setting = {"InvalidSparkSetting", SEVERITY_ERROR,
                                                   CHECK_JOB_SETTINGS};

enum { MOST_HINTED_RESOURCES = 64 };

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

/* A pod can request only these, and a scheduler would wait for ever for any other. */
static bool is_resource_name(const char *name)
{
    const char *slash = strchr(name, '/');
    if (slash)
        return slash != name && kube_is_label_value(slash + 1) && slash[1] && !strchr(name, ' ');
    return text_is(name, "ephemeral-storage") || text_starts(name, "hugepages-");
}

/* "nvidia.com/gpu=1,ephemeral-storage=10Gi" */
static bool read_resources_hint(struct job *job, struct resources *requests)
{
    const char *text = hint(job, RESOURCES_HINT);
    struct list items = text_split(job->arena, text_or(text, ""), ",");
    bool is_valid = items.count <= MOST_HINTED_RESOURCES;
    for (size_t i = 0; is_valid && i < items.count; i++) {
        struct list sides = text_split(job->arena, items.items[i], "=");
        quantity value;
        is_valid = sides.count == 2 && is_resource_name(sides.items[0]) &&
                   quantity_parse(sides.items[1], &value);
        if (is_valid)
            *requests = resources_with(job->arena, *requests, sides.items[0], value);
    }
    if (!is_valid)
        job_notice(job, &invalid_hint, "list each as NAME=QUANTITY, such as nvidia.com/gpu=1",
                   "annotation %s of %s is \"%s\"", RESOURCES_HINT, job_describe(job), text);
    return is_valid;
}

static void read_count_hint(struct job *job, struct demand *demand)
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
    demand->executors = count ? (int32_t)count : 1;
    if (hint(job, MEMORY_HINT))
        return;
    if (!count)
        demand->executors = 0;
    else if (!job->executor && !demand->executor.count)
        job_notice(job, &invalid_hint, "`spark-gang explain --conf ...` prints both",
                   "%s has annotation %s but not %s, so its executors' size is unknown",
                   job_describe(job), EXECUTORS_HINT, MEMORY_HINT);
}

/* Each hint takes the place of what the job's settings say of the same thing. */
static void read_hints(struct job *job, struct demand *demand)
{
    read_count_hint(job, demand);
    struct resources requests = demand->executor;
    if (!requests.count)
        requests = resources_with(job->arena, requests, "cpu", QUANTITY_ONE);
    if (read_size_hint(job, CPU_HINT, "cpu", 1, "2 or 500m", &requests) &&
        read_size_hint(job, MEMORY_HINT, "memory", QUANTITY_MIB, "4505Mi", &requests) &&
        read_resources_hint(job, &requests) && resources_get(requests, "memory"))
        demand->executor = requests;
}

static void read_description(struct job *job, struct demand *demand)
{
    const struct spark_app *app = job_description(job);
    if (app->error)
        job_notice(job, &invalid_setting,
                   "correct that field; `spark-gang explain FILE` checks a manifest",
                   "%s cannot be sized: %s", job_describe(job), app->error);
    demand->minimum = app->min_executors > 1 ? app->min_executors : 1;
    demand->executor = app->roles[SPARK_EXECUTOR].requests;
    demand->declared = job->app || app->no_executor_pods || demand->executor.count;
    if (app->no_executor_pods)
        demand->executors = 0;
    else if (app->initial_executors > 1)
        demand->executors = app->initial_executors;
}

static const char *annotation_of_pod(const struct job *job, enum spark_role role, const char *key)
{
    /* A group is written before its pod is stored. Without one, all is said on that very pod. */
    const struct spark_pod *pod =
        job->scheduler && job->scheduler->groups ? job_verified_pod(job, role) : job_pod(job, role);
    return pod ? pairs_get(pod->marks.annotations, key) : NULL;
}

static bool read_mode(const char *text, struct demand *demand)
{
    enum reservation_mode mode = reservation_mode_parse(text);
    demand->mode = mode == MODE_UNSET ? demand->mode : mode;
    return mode != MODE_UNSET;
}

static bool read_max_wait(const char *text, struct demand *demand)
{
    millis duration;
    bool is_valid = clock_parse_duration(text, &duration);
    demand->max_wait = is_valid ? duration : demand->max_wait;
    return is_valid;
}

/* Takes the first valid value of an annotation, from the application down to the queue. */
static void read_choice(struct job *job, const char *key, const char *of_queue,
                        bool (*read)(const char *, struct demand *), const char *fix,
                        struct demand *demand)
{
    const struct spark_app *app = job->app;
    bool has_own_driver = job->driver && job->driver->role == SPARK_DRIVER;
    const char *asked[] = {
        app ? pairs_get(app->annotations, key) : NULL,
        app ? pairs_get(job->view->schedule_annotations(job->view, app), key) : NULL,
        app ? pairs_get(app->roles[SPARK_DRIVER].marks.annotations, key) : NULL,
        annotation_of_pod(job, SPARK_DRIVER, key),
        has_own_driver ? NULL : annotation_of_pod(job, SPARK_EXECUTOR, key),
        of_queue,
    };
    for (size_t i = 0; i < COUNT(asked); i++) {
        if (!asked[i])
            continue;
        if (read(asked[i], demand))
            return;
        job_notice(job, &invalid_mode, fix, "annotation %s is \"%s\" for %s and is ignored", key,
                   asked[i], job_describe(job))
            ->instance = read == read_max_wait;
    }
}

/* A batch scheduler is not to hold room for executors that a gatekeeper has not admitted. */
static void keep_to_admitted(const struct job *job, struct demand *demand)
{
    const struct spark_pod *driver = job_verified_pod(job, SPARK_DRIVER);
    long admitted;
    if (driver && job->scheduler && !job->scheduler->gate &&
        text_to_count(pairs_get(driver->marks.annotations, ADMITTED_NOTE), demand->executors,
                      &admitted) &&
        demand->executors)
        demand->executors = admitted ? (int32_t)admitted : 1;
}

struct demand demand_find(struct job *job, const char *queue)
{
    const struct settings *settings = job->view->settings;
    const struct queue *stored = queue ? capacity_queue(job_capacity(job), queue) : NULL;
    struct demand demand = {
        .mode = settings->reservation, settings->max_wait, .executors = 1, .minimum = 1};
    read_choice(job, MODE_ANNOTATION, stored ? stored->mode : NULL, read_mode,
                "set it to auto, full or elastic", &demand);
    read_choice(job, MAX_WAIT_ANNOTATION, stored ? stored->max_wait : NULL, read_max_wait,
                "give a duration such as 30s or 5m, or 0 for ever", &demand);
    if (job_description(job))
        read_description(job, &demand);
    if (!job->app)
        read_hints(job, &demand);
    demand.initial = demand.executors;
    keep_to_admitted(job, &demand);
    if (demand.minimum > demand.executors)
        demand.minimum = demand.executors;

    if (demand.mode == MODE_ELASTIC)
        demand.executors = demand.minimum;
    return demand;
}
