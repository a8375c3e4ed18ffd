/*
 * The SparkConnect of Kubeflow's Spark operator. The operator builds a server pod from its
 * template alone, and Spark runs there in client mode.
 */
#include "lib/base/text.h"
#include "lib/launchers/kubeflow/options.h"

static const struct shape role_shape[] = {
    {"cores"}, {"memory"}, {"instances"}, {"template", spark_template_shape}, {0}};

static const struct shape shape[] = {
    {"metadata", spark_app_metadata_shape},
    {"spec", SHAPE({"sparkConf"}, {"sparkVersion"}, {"dynamicAllocation"}, {"server", role_shape},
                   {"executor", role_shape})},
    {"status", SHAPE({"state"})},
    {0},
};

static void read_submission(struct spark_submission *submission, const json_t *application,
                            struct spark_section spec)
{
    struct spark_conf *conf = submission->conf;
    submission->client_mode = submission->has_server = true;
    kubeflow_pass_conf(conf, spec);
    for (enum spark_role role = 0; role < SPARK_ROLES; role++) {
        struct spark_section pod =
            spark_enter(conf, spec, role == SPARK_DRIVER ? "server" : "executor");
        kubeflow_pass_role(conf, application, pod, role);
        submission->roles[role] = (struct spark_submission_role){
            .spark_3 =
                spark_is_3(spark_scalar_text(conf->arena, json_at(spec.json, "sparkVersion"))),
            .field = pod.field,
            .template = spark_enter(conf, pod, "template").json,
        };
    }
    kubeflow_pass_dynamic_allocation(conf, spec);
}

/* It has no field for a batch scheduler, so it asks for the one that its roles agree on. */
static const char *scheduler_of(const struct spark_app *app)
{
    const char *server = app->roles[SPARK_DRIVER].scheduler_name;
    const char *executors = app->roles[SPARK_EXECUTOR].scheduler_name;
    if (server && executors && !text_is(server, executors))
        return NULL;
    const char *name = text_or(server, executors);
    return text_is(name, DEFAULT_SCHEDULER) ? NULL : name;
}

static void read_app(struct keeper *keeper, struct spark_app *app, const json_t *object,
                     const struct spark_submission *submission)
{
    (void)submission;
    app->state = json_keep(keeper->arena, object, "status", "state");
    app->batch_scheduler = scheduler_of(app);
}

const struct launcher kubeflow_connect_launcher = {
    .kind = KUBE_KIND("kubeflow_connect_servers", "sparkoperator.k8s.io/v1alpha1", "SparkConnect",
                      "sparkconnects", shape),
    .app_label = "sparkoperator.k8s.io/connect-name",
    .states = {[APP_IDLE] = "Failed"},
    .chooses_scheduler = true,
    .group_suffix = "-connect", /* A SparkApplication may have the same name. */
    .server_role = "connect-server",
    .scheduler_field = "schedulerName",
    .read_submission = read_submission,
    .read_app = read_app,
};
