#include "lib/spark/submission.h"

#include "lib/base/text.h"

#include <stdlib.h>

enum spark_operator spark_operator_of(const json_t *application)
{
    return text_starts(json_text(application, "apiVersion"), "spark.apache.org/") ? SPARK_APACHE
                                                                                  : SPARK_KUBEFLOW;
}

enum spark_language spark_language_of(const char *main_file)
{
    if (text_ends(main_file, ".py") || text_is(main_file, "pyspark-shell"))
        return SPARK_PYTHON;
    return text_ends(main_file, ".R") || text_ends(main_file, ".r") ? SPARK_R : SPARK_JVM;
}

bool spark_is_3(const char *version)
{
    long major = version ? strtol(version + (*version == 'v'), NULL, 10) : 0;
    return major > 0 && major < 4;
}

/* An object of the application, and its path for messages. */
struct section {
    const json_t *json;
    const char *field;
};

static struct section enter(struct spark_conf *conf, struct section parent, const char *name)
{
    const json_t *json = json_at(parent.json, name);
    if (!json)
        return (struct section){0};
    const char *field = arena_printf(conf->arena, "%s.%s", parent.field, name);
    if (!json_is_object(json))
        spark_conf_refuse(conf, &(struct spark_setting){.field = field, .source = json},
                          "must be a mapping, with a `key: value` on each line");
    return (struct section){json, field};
}

/* A list or mapping is passed on as its JSON, which is refused only where the value matters. */
static void set(struct spark_conf *conf, const char *key, const json_t *value, const char *field)
{
    const char *text = spark_scalar_text(conf->arena, value);
    spark_conf_set(conf, (struct spark_setting){
                             .key = key,
                             .value = text ? text : json_format(conf->arena, value),
                             .field = field,
                             .source = value,
                         });
}

/* The key is `prefix` followed by `suffix`. */
static void pass_field(struct spark_conf *conf, struct section section, const char *name,
                       const char *prefix, const char *suffix)
{
    const json_t *value = json_at(section.json, name);
    if (value)
        set(conf, arena_printf(conf->arena, "%s%s", prefix, suffix), value,
            arena_printf(conf->arena, "%s.%s", section.field, name));
}

static void pass_map(struct spark_conf *conf, struct section map, const char *prefix,
                     const char *infix)
{
    const char *key;
    json_t *value;
    json_object_foreach((json_t *)map.json, key, value)
        if (!json_is_null(value))
            set(conf, *prefix ? arena_printf(conf->arena, "%s%s%s", prefix, infix, key) : key,
                value, arena_printf(conf->arena, "%s[%s]", map.field, key));
}

static void read_kubeflow_role(struct spark_submission *submission, const json_t *application,
                               struct section spec, enum spark_role role)
{
    struct spark_conf *conf = submission->conf;
    const char *name = spark_role_name(role);
    const char *core = arena_printf(conf->arena, "spark.%s.", name);
    const char *kubernetes = arena_printf(conf->arena, "spark.kubernetes.%s.", name);
    struct section pod = enter(conf, spec, name);
    struct section metadata = {json_at(application, "metadata"), "metadata"};

    pass_field(conf, pod, "cores", core, "cores");
    pass_field(conf, pod, "memory", core, "memory");
    pass_field(conf, pod, "memoryOverhead", core, "memoryOverhead");
    pass_field(conf, pod, "instances", core, "instances");
    pass_field(conf, pod, "coreRequest", kubernetes, "request.cores");
    pass_field(conf, pod, "coreLimit", kubernetes, "limit.cores");
    pass_map(conf, enter(conf, metadata, "labels"), kubernetes, "label.");
    pass_map(conf, enter(conf, pod, "labels"), kubernetes, "label.");
    pass_map(conf, enter(conf, pod, "annotations"), kubernetes, "annotation.");
    set(conf, arena_printf(conf->arena, "%spodTemplateContainerName", kubernetes),
        arena_json(conf->arena, json_sprintf("spark-kubernetes-%s", name)), "spec");

    submission->roles[role] = (struct spark_submission_role){
        .spark_3 = spark_is_3(spark_scalar_text(conf->arena, json_at(spec.json, "sparkVersion"))),
        .field = pod.field,
        .template = enter(conf, pod, "template").json,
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
static void read_kubeflow(struct spark_submission *submission, const json_t *application,
                          struct section spec)
{
    struct spark_conf *conf = submission->conf;
    submission->language = spark_language_of(json_text(spec.json, "mainApplicationFile"));
    submission->client_mode = text_ends(json_text(spec.json, "mode"), "client");
    check_declared_type(submission, spec.json);

    if (!text_is(json_string_value(json_at(spec.json, "memoryOverheadFactor")), ""))
        pass_field(conf, spec, "memoryOverheadFactor", "spark.kubernetes.", "memoryOverheadFactor");
    pass_map(conf, enter(conf, spec, "sparkConf"), "", "");
    /* The operator passes --master, which beats spark.master. */
    spark_conf_set(conf, (struct spark_setting){"spark.master", "k8s://", spec.field});
    read_kubeflow_role(submission, application, spec, SPARK_DRIVER);
    read_kubeflow_role(submission, application, spec, SPARK_EXECUTOR);
    pass_map(conf, enter(conf, spec, "nodeSelector"), "spark.kubernetes.", "node.selector.");

    static const char *const fields[] = {"enabled", "initialExecutors", "minExecutors",
                                         "maxExecutors"};
    struct section dynamic = enter(conf, spec, "dynamicAllocation");
    const json_t *enabled = json_at(dynamic.json, "enabled");
    if (enabled && !text_is(spark_scalar_text(conf->arena, enabled), "false"))
        for (size_t i = 0; i < COUNT(fields); i++)
            pass_field(conf, dynamic, fields[i], "spark.dynamicAllocation.", fields[i]);
}

static enum spark_language apache_language(const json_t *spec)
{
    if (json_text(spec, "jars"))
        return SPARK_JVM;
    if (json_text(spec, "pyFiles"))
        return SPARK_PYTHON;
    return json_text(spec, "sparkRFiles") ? SPARK_R : SPARK_JVM;
}

static void read_apache(struct spark_submission *submission, struct section spec)
{
    struct spark_conf *conf = submission->conf;
    submission->language = apache_language(spec.json);
    submission->client_mode = text_is(json_text(spec.json, "deploymentMode"), "ClientMode");
    pass_map(conf, enter(conf, spec, "sparkConf"), "", "");
    for (enum spark_role role = 0; role < SPARK_NO_ROLE; role++) {
        struct section pod =
            enter(conf, spec, role == SPARK_DRIVER ? "driverSpec" : "executorSpec");
        submission->roles[role].field = pod.field;
        submission->roles[role].template = enter(conf, pod, "podTemplateSpec").json;
    }
    /* The operator builds the driver with the Spark 4 library inside it, whatever the job runs. */
    const json_t *version = json_at(spec.json, "runtimeVersions", "sparkVersion");
    submission->roles[SPARK_EXECUTOR].spark_3 = spark_is_3(spark_scalar_text(conf->arena, version));
}

struct spark_submission spark_submission_read(struct arena *arena, const json_t *application,
                                              const char *field)
{
    struct spark_submission submission = {.conf = spark_conf_new(arena), .field = field};
    struct section spec = {json_at(application, "spec"), field};
    if (!json_is_object(spec.json))
        spark_conf_refuse(submission.conf, &(struct spark_setting){.field = field},
                          "is missing or not a mapping; check its spelling and indentation");
    if (spark_operator_of(application) == SPARK_APACHE)
        read_apache(&submission, spec);
    else
        read_kubeflow(&submission, application, spec);
    return submission;
}
