#include "lib/base/text.h"
#include "webhook/commands/explain/explain.h"

#include <string.h>
#include <unistd.h>

#define SCHEDULED_KIND "ScheduledSparkApplication"

bool explain_is_application(const struct manifest *manifest)
{
    const char *kind = json_text(manifest->object, "kind");
    return text_is(kind, "SparkApplication") || text_is(kind, SCHEDULED_KIND);
}

static void add_settings(struct spark_conf *conf, const struct explain_request *request)
{
    /* Backwards, so that of a key's defaults it is still the last that wins. */
    for (size_t i = request->defaults->settings.count; i-- > 0;) {
        const struct spark_setting *setting = request->defaults->settings.items[i];
        if (!spark_conf_find(conf, "%s", setting->key))
            spark_conf_set(conf, *setting);
    }
    for (size_t i = 0; i < request->defaults->warnings.count; i++)
        list_append(conf->arena, &conf->warnings, request->defaults->warnings.items[i]);
    for (size_t i = 0; i < request->overrides->settings.count; i++)
        spark_conf_set(conf, *(const struct spark_setting *)request->overrides->settings.items[i]);
}

static struct spark_setting *template_file(const struct spark_conf *conf, enum spark_role role)
{
    return spark_conf_find(conf, "spark.kubernetes.%s.podTemplateFile", spark_role_name(role));
}

static void warn_of_unseen_templates(const struct spark_submission *submission)
{
    for (enum spark_role role = SPARK_DRIVER; role < SPARK_NO_ROLE; role++) {
        const struct spark_setting *file = template_file(submission->conf, role);
        if (file && !submission->roles[role].template)
            spark_conf_warn(submission->conf, file,
                            "was not read, so any sidecars and resources in it are not counted");
    }
}

static struct list locate(struct arena *arena, const struct manifest *manifest, struct list remarks)
{
    struct list texts = {0};
    for (size_t i = 0; i < remarks.count; i++) {
        const struct spark_remark *remark = remarks.items[i];
        list_append(arena, &texts,
                    manifest
                        ? arena_printf(arena, "%s:%zu: %s", manifest->file,
                                       manifest_line(manifest, remark->source), remark->message)
                        : remark->message);
    }
    return texts;
}

static struct spark_app *size_job(struct explanation *self, const json_t *object,
                                  const struct spark_submission *submission)
{
    struct arena *arena = submission->conf->arena;
    warn_of_unseen_templates(submission);
    self->prediction = spark_predict(submission);
    struct spark_app *app = spark_app_of(arena, object, submission, &self->prediction);
    self->launcher = app->launcher;
    self->errors = locate(arena, self->manifest, submission->conf->errors);
    self->warnings = locate(arena, self->manifest, submission->conf->warnings);
    return app;
}

static void plan_job(struct explanation *self, const struct gang_context *context,
                     const struct spark_app *app)
{
    self->preview = gang_preview(context, app);
    if (app->batch_scheduler && !self->preview.plan.scheduler)
        list_append(
            context->arena, &self->warnings,
            arena_printf(context->arena,
                         "batchScheduler \"%s\" is not a name that spark-gang knows; correct it, "
                         "or add it to --volcano-names, --yunikorn-names or --coscheduling-names",
                         app->batch_scheduler));
    for (size_t i = 0; i < self->preview.plan.notices.count; i++) {
        const struct gang_notice *notice = self->preview.plan.notices.items[i];
        list_append(context->arena, &self->warnings, notice->message);
    }
}

/* The application as it would be stored: in a namespace, with no status, and for a schedule a run.
 */
static const json_t *stored_application(struct arena *arena, const struct explanation *self)
{
    json_t *written = (json_t *)self->manifest->object;
    json_t *metadata = json_at(written, "metadata");
    bool scheduled = text_is(self->kind, SCHEDULED_KIND);
    json_t *spec = scheduled ? json_at(written, "spec", "template") : json_at(written, "spec");
    const char *name = scheduled ? arena_printf(arena, "%s-timestamp", self->name) : self->name;
    /* A run gets its schedule's labels, but not its annotations. */
    json_t *annotations = scheduled ? NULL : json_at(metadata, "annotations");
    return arena_json(arena,
                      json_pack("{s:O*,s:O*,s:{s:o,s:o,s:O*,s:O*,s:O*}}", "apiVersion",
                                json_at(written, "apiVersion"), "spec", spec, "metadata", "name",
                                text_json(name), "namespace", text_json(self->namespace), "uid",
                                json_at(metadata, "uid"), "labels", json_at(metadata, "labels"),
                                "annotations", annotations));
}

/* The API server refuses a number where it wants text. Taken as absent, it would mislead. */
static void check_text(struct spark_conf *conf, const char *parent, const char *path,
                       const json_t *value)
{
    if (value && !json_is_string(value))
        spark_conf_refuse(conf,
                          &(struct spark_setting){
                              .field = arena_printf(conf->arena, "%s.%s", parent, path),
                              .source = value,
                          },
                          "must be text; put it in quotes");
}

static void check_name(struct spark_conf *conf, const json_t *metadata)
{
    const json_t *name = json_at(metadata, "name");
    struct spark_setting at = {
        .value = json_nonempty(name), .field = "metadata.name", .source = name ? name : metadata};
    if (at.value && at.value[strspn(at.value, "abcdefghijklmnopqrstuvwxyz0123456789-.")])
        spark_conf_refuse(conf, &at, "may hold only lower-case letters, digits, - and .");
    else if (!at.value && !json_text(metadata, "generateName"))
        spark_conf_refuse(conf, &at, "is missing, or is not text");
}

struct explanation explain_application(const struct gang_context *context,
                                       const struct explain_request *request,
                                       const struct manifest *manifest)
{
    struct arena *arena = context->arena;
    const json_t *metadata = json_at(manifest->object, "metadata");
    struct explanation self = {
        .kind = json_text(manifest->object, "kind"),
        .namespace = text_or(json_text(metadata, "namespace"), request->namespace),
        .name = text_or(json_text(metadata, "name"),
                        text_or(json_text(metadata, "generateName"), "unnamed")),
        .manifest = manifest,
    };
    const json_t *object = stored_application(arena, &self);
    const char *field = text_is(self.kind, SCHEDULED_KIND) ? "spec.template" : "spec";
    struct spark_submission submission = spark_submission_read(arena, object, field);
    check_name(submission.conf, metadata);
    check_text(submission.conf, "metadata", "namespace", json_at(metadata, "namespace"));
    check_text(submission.conf, field, "batchSchedulerOptions.queue",
               json_at(object, "spec", "batchSchedulerOptions", "queue"));
    add_settings(submission.conf, request);
    const struct spark_app *app = size_job(&self, object, &submission);
    if (!self.errors.count)
        plan_job(&self, context, app);
    return self;
}

/* spark-submit reads a template from the machine that it runs on, so it may well be here. */
static void read_template(struct spark_submission *submission, enum spark_role role)
{
    struct spark_conf *conf = submission->conf;
    struct spark_setting *file = template_file(conf, role);
    const char *path = spark_conf_text(conf, file, NULL);
    if (text_starts(path, "file://"))
        path += sizeof "file://" - 1;
    if (!path || access(path, R_OK) != 0)
        return;
    struct list manifests = {0};
    struct error error;
    if (!manifests_read(conf->arena, path, &manifests, &error))
        spark_conf_refuse(conf, file, "cannot be read: %s", error.message);
    else if (manifests.count)
        submission->roles[role].template = ((const struct manifest *)manifests.items[0])->object;
    submission->roles[role].field = path;
}

static void add_hint(struct arena *arena, struct explanation *self, struct spark_app *app,
                     const char *annotation, const char *value)
{
    enum spark_role role = app->client_mode ? SPARK_EXECUTOR : SPARK_DRIVER;
    struct pairs *marks = &app->roles[role].marks.annotations;
    struct pair *items = arena_alloc(arena, marks->count + 1, sizeof *items);
    items[0] = (struct pair){annotation, value};
    for (size_t i = 0; i < marks->count; i++)
        items[i + 1] = marks->items[i];
    *marks = (struct pairs){items, marks->count + 1};

    struct pair *hint = ARENA_NEW(arena, struct pair);
    *hint = (struct pair){
        arena_printf(arena, "spark.kubernetes.%s.annotation.%s", spark_role_name(role), annotation),
        value};
    list_append(arena, &self->hints, hint);
}

/* Also makes `app` say just what its hints will, so that the plan is the one the webhook makes. */
static void add_hints(struct arena *arena, struct explanation *self, struct spark_app *app)
{
    if (app->no_executor_pods) {
        add_hint(arena, self, app, GANG_EXECUTORS_HINT, "0");
        return;
    }
    struct resources *executor = &app->roles[SPARK_EXECUTOR].requests;
    quantity cpu = resources_get(*executor, "cpu");
    quantity memory = resources_get(*executor, "memory");
    add_hint(arena, self, app, GANG_EXECUTORS_HINT,
             arena_printf(arena, "%d", app->initial_executors));
    add_hint(arena, self, app, GANG_CPU_HINT, resources_format(arena, "cpu", cpu));
    add_hint(arena, self, app, GANG_MEMORY_HINT, resources_format(arena, "memory", memory));

    struct resources hinted = resources_with(arena, (struct resources){0}, "cpu", cpu);
    hinted = resources_with(arena, hinted, "memory", memory);
    struct resources rest = resources_add(arena, *executor, -1, hinted);
    app->min_executors = 0;
    if (!rest.count || app->client_mode)
        return;
    *executor = hinted;
    list_append(arena, &self->warnings,
                arena_printf(arena, "hints cover cpu and memory only, not each executor's %s",
                             resources_describe(arena, rest)));
}

struct explanation explain_submit(const struct gang_context *context,
                                  const struct explain_request *request)
{
    struct arena *arena = context->arena;
    struct spark_conf *conf = spark_conf_new(arena);
    add_settings(conf, request);
    const char *mode =
        spark_conf_text(conf, spark_conf_find(conf, "spark.submit.deployMode"), NULL);
    struct spark_submission submission = {
        .conf = conf,
        .language = spark_language_of(request->main_file),
        .client_mode = text_is(text_or(request->deploy_mode, mode), "client"),
    };
    for (enum spark_role role = SPARK_DRIVER; role < SPARK_NO_ROLE; role++) {
        submission.roles[role].spark_3 = spark_is_3(request->spark_version);
        read_template(&submission, role);
    }
    struct explanation self = {
        .kind = "spark-submit",
        .namespace = spark_conf_text(conf, spark_conf_find(conf, "spark.kubernetes.namespace"),
                                     request->namespace),
        .name = spark_conf_text(conf, spark_conf_find(conf, "spark.app.name"), "job"),
    };
    /* With its hints, such a job is planned like one of Apache's operator, which makes no groups.
     */
    const json_t *object = arena_json(
        arena, json_pack("{s:s,s:{s:o,s:o}}", "apiVersion", "spark.apache.org/v1", "metadata",
                         "name", text_json(self.name), "namespace", text_json(self.namespace)));
    struct spark_app *app = size_job(&self, object, &submission);
    if (!self.errors.count) {
        add_hints(arena, &self, app);
        plan_job(&self, context, app);
    }
    return self;
}
