#include "lib/spark/app.h"

#include "lib/base/text.h"
#include "lib/spark/predict.h"

static const struct shape container[] = {{"name"}, {"resources"}, {"restartPolicy"}, {0}};

static const struct shape pod_template[] = {
    {"metadata", SHAPE({"labels"}, {"annotations"})},
    {"spec", SHAPE({"containers", container}, {"initContainers", container}, {"resources"},
                   {"overhead"}, {"schedulerName"}, {"priorityClassName"}, {"nodeSelector"},
                   {"tolerations"}, {"affinity"}, {"topologySpreadConstraints"})},
    {0},
};

static const struct shape kubeflow_role[] = {
    {"cores"},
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
    {"sidecars", container},
    {"initContainers", container},
    {"template", pod_template},
    {0},
};

static const struct shape apache_role[] = {{"podTemplateSpec", pod_template}, {0}};

const struct shape spark_app_shape[] = {
    {"apiVersion"},
    {"metadata", SHAPE({"namespace"}, {"name"}, {"uid"}, {"resourceVersion"}, {"labels"},
                       {"annotations"}, {"deletionTimestamp"})},
    {"spec",
     SHAPE({"sparkConf"}, {"suspend"},
           /* Kubeflow's */
           {"type"}, {"mode"}, {"sparkVersion"}, {"mainApplicationFile"}, {"memoryOverheadFactor"},
           {"nodeSelector"}, {"dynamicAllocation"}, {"batchScheduler"}, {"batchSchedulerOptions"},
           {"driver", kubeflow_role}, {"executor", kubeflow_role},
           /* Apache's */
           {"deploymentMode"}, {"runtimeVersions"}, {"jars"}, {"pyFiles"}, {"sparkRFiles"},
           {"driverSpec", apache_role}, {"executorSpec", apache_role})},
    {"status", SHAPE({"submissionID"}, {"applicationState", SHAPE({"state"})},
                     {"currentState", SHAPE({"currentStateSummary"})})},
    {0},
};

/* The two operators' names never collide. */
static const struct {
    const char *state;
    enum spark_app_phase phase;
} phases[] = {
    {NULL, APP_STARTING},
    {"RESUMING", APP_STARTING},
    {"PENDING_RERUN", APP_RERUNNING},
    {"INVALIDATING", APP_RERUNNING},
    {"SUBMISSION_FAILED", APP_SUBMIT_FAILED},
    {"SUCCEEDING", APP_IDLE},
    {"COMPLETED", APP_IDLE},
    {"FAILING", APP_IDLE},
    {"FAILED", APP_IDLE},
    {"SUSPENDING", APP_IDLE},
    {"SUSPENDED", APP_IDLE},

    {"Submitted", APP_STARTING},
    {"ScheduledToRestart", APP_SUBMIT_FAILED}, /* The next driver appears in this state. */
    {"DriverStartTimedOut", APP_IDLE},
    {"ExecutorsStartTimedOut", APP_IDLE},
    {"DriverReadyTimedOut", APP_IDLE},
    {"Succeeded", APP_IDLE},
    {"Failed", APP_IDLE},
    {"SchedulingFailure", APP_IDLE},
    {"DriverEvicted", APP_IDLE},
    {"ResourceReleased", APP_IDLE},
    {"TerminatedWithoutReleaseResources", APP_IDLE},
};

static enum spark_app_phase phase_of(const json_t *object, const char *state, bool suspended)
{
    if (suspended || json_at(object, "metadata", "deletionTimestamp"))
        return APP_IDLE;
    for (size_t i = 0; i < COUNT(phases); i++)
        if (text_is(state, phases[i].state))
            return phases[i].phase;
    return APP_ACTIVE;
}

static const char *placement_of(struct arena *arena, const json_t *spec)
{
    json_auto_t *placement = json_object();
    for (const char *const *field = spark_placement_fields; *field; field++) {
        json_t *value = json_at(spec, *field);
        if (json_object_size(value) || json_array_size(value))
            json_object_set(placement, *field, value);
    }
    return json_object_size(placement) ? json_format(arena, placement) : NULL;
}

static bool may_select_pods(const struct spark_prediction *prediction)
{
    for (int role = 0; role < SPARK_ROLES; role++) {
        const json_t *spec = prediction->pods[role].spec;
        if (json_at(spec, "affinity", "podAffinity") ||
            json_at(spec, "affinity", "podAntiAffinity") ||
            json_at(spec, "topologySpreadConstraints"))
            return true;
    }
    return false;
}

static struct spark_app_role role_of(struct arena *arena, const struct spark_prediction *prediction,
                                     enum spark_role role)
{
    const struct spark_predicted_pod *pod = &prediction->pods[role];
    const json_t *labels = json_at(pod->metadata, "labels");
    return (struct spark_app_role){
        .requests = resources_copy(arena, pod->requests),
        .marks = spark_marks_read(arena, pod->metadata),
        .scheduler_name = arena_strdup(arena, json_text(pod->spec, "schedulerName")),
        .priority_class = arena_strdup(arena, json_text(pod->spec, "priorityClassName")),
        .placement = placement_of(arena, pod->spec),
        .labels = labels && may_select_pods(prediction) ? json_format(arena, labels) : NULL,
    };
}

static bool has_feature_step(const struct spark_conf *conf)
{
    const struct spark_setting *steps =
        spark_conf_find(conf, "spark.kubernetes.driver.pod.featureSteps");
    /* Distributions keep the class in different packages. */
    return steps && text_among("VolcanoFeatureStep", text_split(conf->arena, steps->value, ",."));
}

static void read_batch_options(struct arena *arena, struct spark_app *app, const json_t *spec,
                               const struct spark_submission *submission)
{
    struct spark_conf *conf = submission->conf;
    const json_t *options = json_at(spec, "batchSchedulerOptions");
    app->batch_scheduler = arena_strdup(arena, json_text(spec, "batchScheduler"));
    app->queue = arena_strdup(arena, json_text(options, "queue"));
    app->priority_class = arena_strdup(arena, json_text(options, "priorityClassName"));
    struct spark_setting resources = {
        .field = arena_printf(conf->arena, "%s.batchSchedulerOptions.resources", submission->field),
        .source = json_at(options, "resources")};
    struct error error;
    if (!resources_parse(arena, resources.source, &app->resources, &error))
        spark_conf_refuse(conf, &resources, "%s", error.message);
}

struct spark_app *spark_app_of(struct arena *arena, const json_t *object,
                               const struct spark_submission *submission,
                               const struct spark_prediction *prediction)
{
    const json_t *metadata = json_at(object, "metadata");
    const json_t *status = json_at(object, "status");
    bool suspended = json_is_true(json_at(object, "spec", "suspend"));
    const char *state = text_or(json_text(status, "applicationState", "state"),
                                json_text(status, "currentState", "currentStateSummary"));
    struct spark_conf *conf = submission->conf;
    struct spark_app *app = ARENA_NEW(arena, struct spark_app);
    *app = (struct spark_app){
        .launcher = spark_operator_of(object),
        .namespace = arena_strdup(arena, json_text(metadata, "namespace")),
        .name = arena_strdup(arena, json_text(metadata, "name")),
        .uid = arena_strdup(arena, json_text(metadata, "uid")),
        .annotations = spark_marks_read(arena, metadata).annotations,
        .roles = {role_of(arena, prediction, SPARK_DRIVER),
                  role_of(arena, prediction, SPARK_EXECUTOR)},
        .initial_executors = prediction->executors.initial,
        .min_executors = prediction->executors.minimum,
        .no_executor_pods = prediction->executors.no_pods,
        .client_mode = submission->client_mode,
        .feature_step = has_feature_step(conf),
        .phase = phase_of(object, state, suspended),
        .suspended = suspended,
        .state = arena_strdup(arena, state),
        .submission = arena_strdup(arena, json_text(status, "submissionID")),
    };
    if (app->launcher == SPARK_KUBEFLOW)
        read_batch_options(arena, app, json_at(object, "spec"), submission);
    if (conf->errors.count) {
        const struct spark_remark *first = conf->errors.items[0];
        app->error = arena_strdup(arena, first->message);
    }
    return app;
}

struct spark_app *spark_app_read(struct arena *arena, const json_t *object)
{
    ARENA(scratch);
    struct spark_submission submission = spark_submission_read(scratch, object, "spec");
    struct spark_prediction prediction = spark_predict(&submission);
    return spark_app_of(arena, object, &submission, &prediction);
}
