#include "lib/base/text.h"
#include "lib/plan/advice.h"
#include "lib/registry/records.h"
#include "webhook/commands/explain/explain.h"

#include <string.h>

static bool is_schedule(const struct launcher *launcher, const char *kind)
{
    return launcher && launcher->schedules && text_is(kind, launcher->schedules->kind);
}

static void add_settings(struct spark_conf *conf, const struct explain_request *request)
{
    /* Backwards, so that of a key's defaults it is still the last that wins. */
    for (size_t i = request->defaults->settings.count; i-- > 0;) {
        const struct spark_setting *setting = request->defaults->settings.items[i];
        if (!spark_conf_find(conf, "%s", setting->key))
            spark_conf_set(conf, *setting);
    }
    list_each(const struct spark_remark, warning, request->defaults->warnings)
        list_append(conf->arena, &conf->warnings, warning);
    list_each(const struct spark_setting, setting, request->overrides->settings)
        spark_conf_set(conf, *setting);
}

static void warn_of_unseen_templates(const struct spark_submission *submission)
{
    for (enum spark_role role = SPARK_DRIVER; role < SPARK_ROLES; role++) {
        const struct spark_setting *file = spark_template_file(submission->conf, role);
        if (file && !submission->roles[role].template)
            spark_conf_warn(submission->conf, file,
                            "was not read, so any sidecars and resources in it are not counted");
    }
}

static struct list locate(struct arena *arena, const struct manifest *manifest, struct list remarks)
{
    struct list texts = {0};
    list_each(const struct spark_remark, remark, remarks)
        list_append(arena, &texts,
                    manifest
                        ? arena_printf(arena, "%s:%zu: %s", manifest->file,
                                       manifest_line(manifest, remark->source), remark->message)
                        : remark->message);
    return texts;
}

static const struct group *read_group_template(struct spark_conf *conf, bool is_plain)
{
    registry_each_scheduler(scheduler) {
        const char *key = scheduler->groups ? scheduler->groups->template_setting : NULL;
        struct spark_setting *file = key ? spark_conf_find(conf, "%s", key) : NULL;
        const json_t *object = spark_read_local_file(conf, file).json;
        if (object)
            return records_read_group(conf->arena, scheduler, object);
        /* An operator's is in its own pod, so nobody expects it here. */
        if (file && !file->refused && is_plain)
            spark_conf_warn(conf, file, "was not read, so any queue and size in it are not shown");
    }
    return NULL;
}

static struct spark_app *size_job(struct explanation *self, const json_t *object,
                                  const struct spark_submission *submission)
{
    struct arena *arena = submission->conf->arena;
    warn_of_unseen_templates(submission);
    self->prediction = spark_predict(submission);
    struct spark_app *app =
        records_app_of(arena, self->launcher, object, submission, &self->prediction);
    app->group_template = read_group_template(submission->conf, !self->manifest);
    self->errors = locate(arena, self->manifest, submission->conf->errors);
    self->warnings = locate(arena, self->manifest, submission->conf->warnings);
    return app;
}

/* Says so if the job asks for a gatekeeper that the flags leave off. */
static void check_gatekeepers(struct explanation *self, struct plan_view *view,
                              const struct spark_app *app)
{
    const struct settings *given = view->settings;
    for (size_t i = 0; given->schedulers[i].scheduler && !settings_gatekeeper(given); i++) {
        const struct scheduler *scheduler = given->schedulers[i].scheduler;
        struct settings turned_on = *given;
        turned_on.schedulers[i].gates = true;
        view->settings = &turned_on;
        if (scheduler->gate && planner_preview(view, app).gatekeeper)
            list_append(
                view->arena, &self->warnings,
                arena_printf(view->arena,
                             "the job asks for %s, which counts its executors only if spark-gang "
                             "runs with --%s; if it does, give explain that flag too",
                             scheduler->title, scheduler->gate->option));
        view->settings = given;
    }
}

static void plan_job(struct explanation *self, struct plan_view *view, const struct spark_app *app)
{
    self->decision = planner_preview(view, app);
    check_gatekeepers(self, view, app);
    if (app->batch_scheduler && !self->decision.scheduler &&
        !advice_respell_scheduler(view->settings, app->batch_scheduler)) {
        const char *options = NULL;
        registry_each_scheduler(scheduler)
            if (scheduler->names_option)
                options = arena_printf(view->arena, "%s%s--%s", text_or(options, ""),
                                       options ? " or " : "", scheduler->names_option);
        list_append(view->arena, &self->warnings,
                    arena_printf(view->arena,
                                 "%s \"%s\" is not a name that spark-gang knows; "
                                 "correct it, or add it to %s",
                                 app->launcher->scheduler_field, app->batch_scheduler, options));
    }
    list_each(const struct notice, notice, self->decision.notices)
        list_append(view->arena, &self->warnings, notice_text(view->arena, notice));
}

/* The application as it would be stored: in a namespace, with no status; of a schedule, one run. */
static const json_t *stored_application(struct arena *arena, const struct explanation *self)
{
    json_t *written = (json_t *)self->manifest->object;
    json_t *metadata = json_at(written, "metadata");
    bool scheduled = is_schedule(self->launcher, self->kind);
    json_t *spec = scheduled ? json_at(written, "spec", "template") : json_at(written, "spec");
    const char *name = scheduled ? arena_printf(arena, "%s-timestamp", self->name) : self->name;
    json_t *annotations = json_at(metadata, "annotations");
    return arena_json(arena,
                      json_pack("{s:O*,s:{s:o,s:o,s:O*,s:O*,s:O*}}", "spec", spec, "metadata",
                                "name", text_json(name), "namespace", text_json(self->namespace),
                                "uid", json_at(metadata, "uid"), "labels",
                                json_at(metadata, "labels"), "annotations", annotations));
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

struct explanation explain_application(struct plan_view *view,
                                       const struct explain_request *request,
                                       const struct manifest *manifest)
{
    struct arena *arena = view->arena;
    const json_t *metadata = json_at(manifest->object, "metadata");
    struct explanation self = {
        .kind = json_text(manifest->object, "kind"),
        .namespace = text_or(json_text(metadata, "namespace"), request->namespace),
        .name = text_or(json_text(metadata, "name"),
                        text_or(json_text(metadata, "generateName"), "unnamed")),
        .manifest = manifest,
        .launcher = explain_launcher_of(manifest),
    };
    const json_t *object = stored_application(arena, &self);
    const char *field = is_schedule(self.launcher, self.kind) ? "spec.template" : "spec";
    struct spark_submission submission =
        records_read_submission(self.launcher, spark_conf_new(arena), object, field);
    check_name(submission.conf, metadata);
    spark_check_text(submission.conf, "metadata", "namespace", json_at(metadata, "namespace"));
    add_settings(submission.conf, request);
    struct spark_app *app = size_job(&self, object, &submission);
    if (advice_may_have_default(self.launcher) && !app->batch_scheduler)
        app->batch_scheduler = request->default_scheduler;
    if (!self.errors.count)
        plan_job(&self, view, app);
    return self;
}

struct explanation explain_submit(struct plan_view *view, const struct explain_request *request)
{
    struct arena *arena = view->arena;
    struct spark_conf *conf = spark_conf_new(arena);
    add_settings(conf, request);
    struct explanation self = {
        .kind = registry_plain_launcher->kind.kind,
        .namespace = spark_conf_text(conf, spark_conf_find(conf, "spark.kubernetes.namespace"),
                                     request->namespace),
        .name = spark_conf_text(conf, spark_conf_find(conf, "spark.app.name"), "job"),
        .launcher = registry_plain_launcher,
    };
    const json_t *object =
        arena_json(arena, json_pack("{s:{s:o,s:o},s:{s:o,s:s*,s:o}}", "metadata", "name",
                                    text_json(self.name), "namespace", text_json(self.namespace),
                                    "spec", "mainFile", text_json(text_or(request->main_file, "")),
                                    "deployMode", request->deploy_mode, "sparkVersion",
                                    text_json(text_or(request->spark_version, ""))));
    struct spark_submission submission = records_read_submission(self.launcher, conf, object, NULL);
    struct spark_app *app = size_job(&self, object, &submission);
    if (!self.errors.count) {
        self.hints = explain_add_hints(view, app);
        plan_job(&self, view, app);
    }
    return self;
}
