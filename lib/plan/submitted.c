#include "lib/plan/submitted.h"

#include "lib/base/buffer.h"
#include "lib/base/manifest.h"
#include "lib/base/text.h"
#include "lib/spark/predict.h"
#include "lib/spark/properties.h"

/* Settings mostly follow the driver within a second. Later ones still resize the job. */
#define SETTINGS_TIME (5 * SECOND)

/* Real jobs are far below these. Parsed settings take many times the memory of their text. */
enum { MOST_SETTINGS = 8192, LONGEST_TEMPLATE = 256 * 1024, MOST_TEMPLATE_VALUES = 8192 };

/* The note has to fit the record of its group or driver, beside what else is kept of those. */
enum { LONGEST_NOTE = KEEP_LIMIT * 3 / 4 };

#define TEMPLATE_UNREAD "templateUnread" /* In the note. */

static const struct notice_code unread = {"TemplateUnread", SEVERITY_WARNING, CHECK_JOB_SETTINGS};

bool submitted_is_genuine(const struct settings_map *map, const struct spark_pod *driver)
{
    if (!spark_pod_is_live(driver) || !map->name || !map->owner_uid ||
        !text_is(map->owner_uid, driver->uid))
        return false;
    return (map->properties && text_is(map->name, driver->properties_map)) ||
           (map->template && text_is(map->name, driver->template_map));
}

static int append_text(const char *text, size_t length, void *buffer)
{
    return buffer_append(buffer, text, length) ? 0 : -1;
}

/* NULL if the text would be longer than `limit`, as YAML's aliases can make it. */
static const char *format_within(struct arena *arena, const json_t *json, size_t limit)
{
    AUTO(buffer_free) struct buffer text = {.limit = limit};
    bool fits = json_dump_callback(json, append_text, &text, JSON_COMPACT) == 0;
    return fits ? arena_strdup(arena, text.data) : NULL;
}

static json_t *asking_annotations(const struct job *job, const json_t *metadata)
{
    json_t *kept = json_object();
    struct list keys = job_asking_keys(job);
    list_each(const char, key, keys)
        if (json_text(metadata, "annotations", key))
            json_object_set(kept, key, json_at(metadata, "annotations", key));
    const struct scheduler *gatekeeper = settings_gatekeeper(job->view->settings);
    json_each_field(key, value, gatekeeper ? json_at(metadata, "annotations") : NULL)
        if (json_is_string(value) && text_starts(key, gatekeeper->gate->placement_prefix))
            json_object_set(kept, key, value);
    return kept;
}

/* A quantity is a number. Whatever else stands in the place of one is not to be noted. */
static void keep_only_quantities(struct arena *arena, json_t *parent, const char *name)
{
    if (json_at(parent, name))
        json_put(parent, resources_json(resources_read(arena, json_at(parent, name))), name);
}

static void clean_resources(struct arena *arena, json_t *holder)
{
    keep_only_quantities(arena, json_at(holder, "resources"), "requests");
    keep_only_quantities(arena, json_at(holder, "resources"), "limits");
}

static json_t *cleaned_spec(struct arena *arena, json_t *spec)
{
    json_each(container, json_at(spec, "containers"))
        clean_resources(arena, container);
    json_each(container, json_at(spec, "initContainers"))
        clean_resources(arena, container);
    clean_resources(arena, spec);
    keep_only_quantities(arena, spec, "overhead");
    return spec;
}

/* The template waits in the note for the settings, without its environment or anything else. */
static void note_template(const struct job *job, json_t *note, const char *yaml)
{
    ARENA(arena);
    struct list documents = {0};
    struct error error;
    if (strlen(yaml) > LONGEST_TEMPLATE ||
        !manifests_parse_within(arena, "template", yaml, strlen(yaml), MOST_TEMPLATE_VALUES,
                                &documents, &error) ||
        !documents.count) {
        json_put(note, json_true(), TEMPLATE_UNREAD);
        return;
    }
    const json_t *whole = ((const struct manifest *)documents.items[0])->object;
    const char *text = format_within(job->arena, whole, LONGEST_TEMPLATE);
    json_auto_t *trimmed = text ? pick(text, strlen(text), spark_template_shape, &error) : NULL;
    json_put(note,
             json_pack("{s:{s:o}, s:O*}", "metadata", "annotations",
                       asking_annotations(job, json_at(trimmed, "metadata")), "spec",
                       cleaned_spec(job->arena, json_at(trimmed, "spec"))),
             "template");
}

static size_t count_lines(const char *text)
{
    size_t count = 1;
    for (; (text = strpbrk(text, "\r\n")); text++)
        count++;
    return count;
}

/* spark-submit has already turned the main file's name into this setting. */
static enum spark_language language_of(struct spark_conf *conf)
{
    const char *type =
        spark_conf_text(conf, spark_conf_find(conf, "spark.kubernetes.resource.type"), NULL);
    if (text_is(type, "python"))
        return SPARK_PYTHON;
    return text_is(type, "r") ? SPARK_R : SPARK_JVM;
}

/* Settings that cannot be read leave the executors without a size, and so end the wait for them. */
static json_t *describe_executors(const struct job *job, const char *properties,
                                  const json_t *template)
{
    if (count_lines(properties) > MOST_SETTINGS)
        return json_object();
    ARENA(arena);
    struct spark_submission submission = {spark_conf_new(arena)};
    spark_properties_parse(submission.conf, "settings", properties);
    submission.language = language_of(submission.conf);
    submission.roles[SPARK_EXECUTOR] =
        (struct spark_submission_role){job->driver->spark_3, "template", template};
    struct spark_prediction prediction = spark_predict(&submission);
    if (prediction.executors.no_pods)
        return json_pack("{s:b}", "noPods", true);
    const struct spark_predicted_pod *pod = &prediction.pods[SPARK_EXECUTOR];
    const char *parts =
        spark_pod_is_plain(pod->spec) ? NULL : spark_pod_keep_parts(keeper_open(arena), pod->spec);
    struct pod_terms terms = spark_pod_terms(arena, pod->spec);
    return json_pack(
        "{s:o, s:O*, s:s*, s:O*, s:i, s:i, s:o, s:o, s:s, s:O*, s:O*}", "limits",
        resources_json(terms.limits), "deadline", terms.has_deadline ? json_true() : NULL,
        "priorityClass", json_text(pod->spec, "priorityClassName"), "dynamic",
        prediction.executors.dynamic ? json_true() : NULL, "initial", prediction.executors.initial,
        "minimum", prediction.executors.minimum, "requests", resources_json(pod->requests),
        "annotations", asking_annotations(job, pod->metadata), "schedulerName",
        text_or(json_text(pod->spec, "schedulerName"), DEFAULT_SCHEDULER), "placement",
        json_parse(arena, spark_pod_placement(arena, pod->spec)), "parts",
        json_parse(arena, parts));
}

/* The note after job->settings_map has been taken into `before`. */
static const char *next_note(const struct job *job, const json_t *before)
{
    const struct settings_map *map = job->settings_map;
    json_auto_t *note = json_pack("{s:s}", "driver", job->driver->uid);
    if (text_is(map->name, job->driver->template_map)) {
        note_template(job, note, map->template);
        if (!format_within(job->arena, note, LONGEST_NOTE)) {
            json_object_del(note, "template");
            json_put(note, json_true(), TEMPLATE_UNREAD);
        }
        return format_within(job->arena, note, LONGEST_NOTE);
    }
    json_put(note, describe_executors(job, map->properties, json_at(before, "template")),
             "executors");
    if (json_at(before, TEMPLATE_UNREAD))
        json_put(note, json_true(), TEMPLATE_UNREAD);
    if (!format_within(job->arena, note, LONGEST_NOTE))
        json_object_del(json_at(note, "executors"), "parts");
    return format_within(job->arena, note, LONGEST_NOTE);
}

static int32_t count_at(const json_t *executors, const char *name)
{
    json_int_t count = json_integer_value(json_at(executors, name));
    return count > 0 && count <= INT32_MAX ? (int32_t)count : 0;
}

static const struct spark_app *read_executors(struct arena *arena, const json_t *executors)
{
    const json_t *placement = json_at(executors, "placement");
    struct spark_app *app = ARENA_NEW(arena, struct spark_app);
    struct keeper keeper = keeper_open(arena);
    app->initial_executors = count_at(executors, "initial");
    app->min_executors = count_at(executors, "minimum");
    app->dynamic = json_is_true(json_at(executors, "dynamic"));
    app->no_executor_pods = json_is_true(json_at(executors, "noPods"));
    app->roles[SPARK_EXECUTOR] = (struct spark_app_role){
        .requests = resources_read(arena, json_at(executors, "requests")),
        .marks.annotations = keep_pairs(&keeper, json_at(executors, "annotations"), NULL),
        .scheduler_name = json_text(executors, "schedulerName"),
        .placement = spark_pod_placement(arena, placement),
        .parts = keep_json(&keeper, "parts", json_at(executors, "parts")),
        .priority_class = json_text(executors, "priorityClass"),
    };
    struct pod_terms terms = spark_pod_terms(arena, placement);
    terms.has_deadline = json_is_true(json_at(executors, "deadline"));
    /* A note with no limits says nothing of them, so it must not look as if the pods had none. */
    terms.limits = json_at(executors, "limits")
                       ? resources_read(arena, json_at(executors, "limits"))
                       : app->roles[SPARK_EXECUTOR].requests;
    app->roles[SPARK_EXECUTOR].terms = ARENA_COPY(arena, terms);
    return app;
}

void submitted_find(struct job *job, const char *stored)
{
    if (job->app || !job->driver)
        return;
    stored = text_or(pairs_get(job->driver->marks.annotations, SUBMITTED_NOTE), stored);
    const json_t *note = json_parse(job->arena, stored);
    /* With a fixed application id, the group may be left from another driver. */
    if (!text_is(json_text(note, "driver"), job->driver->uid))
        note = NULL;
    job->submitted_note = note ? stored : NULL;

    /* Spark stores each only once, so the first stands. */
    const struct settings_map *map = job->settings_map;
    bool takes_map = map && submitted_is_genuine(map, job->driver) && !job->driver->started &&
                     !json_at(note, "executors") &&
                     !(note && text_is(map->name, job->driver->template_map));
    if (takes_map) {
        job->submitted_note = next_note(job, note);
        note = json_parse(job->arena, job->submitted_note);
    }
    if (json_at(note, TEMPLATE_UNREAD))
        job_notice(job, &unread, "shorten or correct it",
                   "the executor pod template is not counted in the job's size: it must be YAML of "
                   "at most %d KiB and %d values, counting all that aliases repeat, with at most "
                   "%d KiB of "
                   "resources and placement",
                   LONGEST_TEMPLATE / 1024, MOST_TEMPLATE_VALUES, LONGEST_NOTE / 1024);
    if (json_at(note, "executors"))
        job->submitted = read_executors(job->arena, json_at(note, "executors"));
}

bool submitted_is_due(struct job *job)
{
    return job->view->settings->reads_settings && !job_description(job) && job->driver &&
           job->driver->properties_map && !job_has_lasted(job, job->driver->created, SETTINGS_TIME);
}

void submitted_note_on_driver(struct job *job)
{
    const char *before = pairs_get(job->driver->marks.annotations, SUBMITTED_NOTE);
    submitted_find(job, NULL);
    if (!job->submitted_note || text_is(job->submitted_note, before))
        return;
    const json_t *body =
        arena_json(job->arena, json_pack("{s:{s:s, s:{s:s}}}", "metadata", "uid", job->driver->uid,
                                         "annotations", SUBMITTED_NOTE, job->submitted_note));
    job_write(job, (struct write){"note", "PATCH", &kube_pods, .name = job->driver->name,
                                  .body = body, .why = "spark-submit stored its settings"});
}
