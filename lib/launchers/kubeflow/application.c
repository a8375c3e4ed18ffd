/* The SparkApplication of Kubeflow's Spark operator, and its schedules. */
#include "lib/base/text.h"
#include "lib/launchers/kubeflow/options.h"

#define API_VERSION "sparkoperator.k8s.io/v1beta2"

static const struct shape role_shape[] = {{"cores"},
                                          {"coreRequest"},
                                          {"coreLimit"},
                                          {"memory"},
                                          {"memoryOverhead"},
                                          {"instances"},
                                          {"gpu"},
                                          {"labels"},
                                          {"annotations"},
                                          {"schedulerName"},
                                          {"priorityClassName"},
                                          {"nodeSelector"},
                                          {"tolerations"},
                                          {"affinity"},
                                          {"sidecars", spark_container_shape},
                                          {"initContainers", spark_container_shape},
                                          {"template", spark_template_shape},
                                          {0}};

static const struct shape spec_shape[] = {{"sparkConf"},
                                          {"suspend"},
                                          {"type"},
                                          {"mode"},
                                          {"sparkVersion"},
                                          {"mainApplicationFile"},
                                          {"memoryOverheadFactor"},
                                          {"nodeSelector"},
                                          {"dynamicAllocation"},
                                          {"batchScheduler"},
                                          {"batchSchedulerOptions"},
                                          {"driver", role_shape},
                                          {"executor", role_shape},
                                          {0}};

static const struct shape shape[] = {
    {"metadata", spark_app_metadata_shape},
    {"spec", spec_shape},
    {"status", SHAPE({"submissionID"}, {"applicationState", SHAPE({"state"})})},
    {0},
};

static const struct shape schedule_shape[] = {
    {"metadata", spark_app_metadata_shape}, {"spec", SHAPE({"template", spec_shape})}, {0}};

static const struct kube_kind schedules =
    KUBE_KIND("kubeflow_schedules", API_VERSION, "ScheduledSparkApplication",
              "scheduledsparkapplications", schedule_shape);

static void read_role(struct spark_submission *submission, const json_t *application,
                      struct spark_section spec, enum spark_role role)
{
    struct spark_conf *conf = submission->conf;
    const char *name = spark_role_name(role);
    const char *core = arena_printf(conf->arena, "spark.%s.", name);
    const char *kubernetes = arena_printf(conf->arena, "spark.kubernetes.%s.", name);
    struct spark_section pod = spark_enter(conf, spec, name);

    kubeflow_pass_role(conf, application, pod, role);
    spark_pass_field(conf, pod, "memoryOverhead", core, "memoryOverhead");
    spark_pass_field(conf, pod, "coreRequest", kubernetes, "request.cores");
    spark_pass_field(conf, pod, "coreLimit", kubernetes, "limit.cores");
    spark_pass_map(conf, spark_enter(conf, pod, "labels"), kubernetes, "label.");
    spark_pass_map(conf, spark_enter(conf, pod, "annotations"), kubernetes, "annotation.");

    submission->roles[role] = (struct spark_submission_role){
        .spark_3 = spark_is_3(spark_scalar_text(conf->arena, json_at(spec.json, "sparkVersion"))),
        .field = pod.field,
        .template = spark_enter(conf, pod, "template").json,
        .additions = pod.json,
    };
}

static void check_declared_type(const struct spark_submission *submission, const json_t *spec)
{
    const json_t *type = json_at(spec, "type");
    struct spark_setting declared = {
        .value = json_string_value(type),
        .field = arena_printf(submission->conf->arena, "%s.type", submission->field),
        .source = type};
    bool script = text_is(declared.value, "Python") || text_is(declared.value, "R");
    if (script && submission->language == SPARK_JVM)
        spark_conf_warn(submission->conf, &declared,
                        "has no effect: mainApplicationFile does not end in .py or .R, so "
                        "Spark sizes the job as a JVM one");
}

/* In the order of the operator's arguments to spark-submit, where the last one wins. */
static void read_submission(struct spark_submission *submission, const json_t *application,
                            struct spark_section spec)
{
    struct spark_conf *conf = submission->conf;
    submission->language = spark_language_of(json_text(spec.json, "mainApplicationFile"));
    submission->client_mode = text_ends(json_text(spec.json, "mode"), "client");
    check_declared_type(submission, spec.json);

    if (!text_is(json_string_value(json_at(spec.json, "memoryOverheadFactor")), ""))
        spark_pass_field(conf, spec, "memoryOverheadFactor", "spark.kubernetes.",
                         "memoryOverheadFactor");
    kubeflow_pass_conf(conf, spec);
    read_role(submission, application, spec, SPARK_DRIVER);
    read_role(submission, application, spec, SPARK_EXECUTOR);
    spark_pass_map(conf, spark_enter(conf, spec, "nodeSelector"), "spark.kubernetes.",
                   "node.selector.");
    kubeflow_pass_dynamic_allocation(conf, spec);
}

static void read_app(struct keeper *keeper, struct spark_app *app, const json_t *object,
                     const struct spark_submission *submission)
{
    struct spark_conf *conf = submission->conf;
    const json_t *options = json_at(object, "spec", "batchSchedulerOptions");
    const char *field = arena_printf(conf->arena, "%s.batchSchedulerOptions", submission->field);
    app->state = json_keep(keeper->arena, object, "status", "applicationState", "state");
    app->attempt = json_keep(keeper->arena, object, "status", "submissionID");
    app->batch_scheduler = json_keep(keeper->arena, object, "spec", "batchScheduler");
    app->queue = json_keep(keeper->arena, options, "queue");
    app->priority_class = json_keep(keeper->arena, options, "priorityClassName");
    spark_check_text(conf, field, "queue", json_at(options, "queue"));

    struct spark_setting resources = {.field = arena_printf(conf->arena, "%s.resources", field),
                                      .source = json_at(options, "resources")};
    struct error error;
    struct resources given;
    if (!resources_parse(conf->arena, resources.source, &given, &error))
        spark_conf_refuse(conf, &resources, "%s", error.message);
    app->resources = keep_resources(keeper, "batchSchedulerOptions.resources", given);
}

const struct launcher kubeflow_launcher = {
    .kind = KUBE_KIND("kubeflow_applications", API_VERSION, "SparkApplication", "sparkapplications",
                      shape),
    .schedules = &schedules,
    .schedule_label = "sparkoperator.k8s.io/scheduled-app-name",
    .app_label = "sparkoperator.k8s.io/app-name",
    .attempt_label = "sparkoperator.k8s.io/submission-id",
    .states = {[APP_STARTING] = "RESUMING",
               [APP_RERUNNING] = "PENDING_RERUN INVALIDATING",
               [APP_SUBMIT_FAILED] = "SUBMISSION_FAILED",
               [APP_IDLE] = "SUCCEEDING COMPLETED FAILING FAILED SUSPENDING SUSPENDED"},
    .suspended_states = "SUSPENDING SUSPENDED",
    .chooses_scheduler = true,
    .scheduler_field = "batchScheduler",
    .queue_field = "spec.batchSchedulerOptions.queue",
    .resources_field = "batchSchedulerOptions.resources",
    .default_executors = "Spark's default; the operator's webhook, where it runs, makes it 1",
    .read_submission = read_submission,
    .read_app = read_app,
};
