/* Apache's Spark operator. It passes settings through to Spark, and makes no groups. */
#include "lib/base/text.h"
#include "lib/plan/launcher.h"

static const struct shape role_shape[] = {{"podTemplateSpec", spark_template_shape}, {0}};

static const struct shape shape[] = {
    {"metadata", spark_app_metadata_shape},
    {"spec",
     SHAPE({"sparkConf"}, {"suspend"}, {"deploymentMode"}, {"runtimeVersions"}, {"jars"},
           {"pyFiles"}, {"sparkRFiles"}, {"driverSpec", role_shape}, {"executorSpec", role_shape},
           {"applicationTolerations", SHAPE({"applicationTimeoutConfig"})})},
    {"status", SHAPE({"currentState", SHAPE({"currentStateSummary"})})},
    {0},
};

static enum spark_language language_of(const json_t *spec)
{
    if (json_text(spec, "jars"))
        return SPARK_JVM;
    if (json_text(spec, "pyFiles"))
        return SPARK_PYTHON;
    return json_text(spec, "sparkRFiles") ? SPARK_R : SPARK_JVM;
}

static void read_submission(struct spark_submission *submission, const json_t *application,
                            struct spark_section spec)
{
    (void)application;
    struct spark_conf *conf = submission->conf;
    submission->language = language_of(spec.json);
    submission->client_mode = text_is(json_text(spec.json, "deploymentMode"), "ClientMode");
    spark_pass_map(conf, spark_enter(conf, spec, "sparkConf"), "", "");
    for (enum spark_role role = 0; role < SPARK_ROLES; role++) {
        struct spark_section pod =
            spark_enter(conf, spec, role == SPARK_DRIVER ? "driverSpec" : "executorSpec");
        submission->roles[role].field = pod.field;
        submission->roles[role].template = spark_enter(conf, pod, "podTemplateSpec").json;
    }
    /* The operator builds the driver with the Spark 4 library inside it, whatever the job runs. */
    const json_t *version = json_at(spec.json, "runtimeVersions", "sparkVersion");
    submission->roles[SPARK_EXECUTOR].spark_3 = spark_is_3(spark_scalar_text(conf->arena, version));
}

static void read_app(struct keeper *keeper, struct spark_app *app, const json_t *object,
                     const struct spark_submission *submission)
{
    (void)submission;
    app->state = json_keep(keeper->arena, object, "status", "currentState", "currentStateSummary");
    const json_t *limit = json_at(object, "spec", "applicationTolerations",
                                  "applicationTimeoutConfig", "driverStartTimeoutMillis");
    app->start_limit = limit ? json_integer_value(limit) : 5 * MINUTE;
}

static const char idle_states[] =
    "DriverStartTimedOut ExecutorsStartTimedOut DriverReadyTimedOut Succeeded Failed "
    "SchedulingFailure DriverEvicted ResourceReleased TerminatedWithoutReleaseResources";

const struct launcher apache_launcher = {
    .kind = KUBE_KIND("apache_applications", "spark.apache.org/v1", "SparkApplication",
                      "sparkapplications", shape),
    .app_label = "spark.operator/spark-app-name",
    .states = {[APP_STARTING] = "Submitted",
               [APP_SUBMIT_FAILED] =
                   "ScheduledToRestart", /* The next driver appears in this state. */
               [APP_IDLE] = idle_states},
    .start_limit_field =
        "spec.applicationTolerations.applicationTimeoutConfig.driverStartTimeoutMillis",
    .read_submission = read_submission,
    .read_app = read_app,
};
