#include "lib/launchers/kubeflow/options.h"

#include "lib/base/text.h"

void kubeflow_pass_conf(struct spark_conf *conf, struct spark_section spec)
{
    spark_pass_map(conf, spark_enter(conf, spec, "sparkConf"), "", "");
    /* The operator passes --master, which beats spark.master. */
    spark_conf_set(conf, (struct spark_setting){"spark.master", "k8s://", spec.field});
}

void kubeflow_pass_role(struct spark_conf *conf, const json_t *application,
                        struct spark_section pod, enum spark_role role)
{
    const char *name = spark_role_name(role);
    const char *core = arena_printf(conf->arena, "spark.%s.", name);
    const char *kubernetes = arena_printf(conf->arena, "spark.kubernetes.%s.", name);
    struct spark_section metadata = {json_at(application, "metadata"), "metadata"};
    spark_pass_field(conf, pod, "cores", core, "cores");
    spark_pass_field(conf, pod, "memory", core, "memory");
    spark_pass_field(conf, pod, "instances", core, "instances");
    spark_pass_map(conf, spark_enter(conf, metadata, "labels"), kubernetes, "label.");
    spark_conf_set(conf,
                   (struct spark_setting){
                       arena_printf(conf->arena, "%spodTemplateContainerName", kubernetes),
                       arena_printf(conf->arena, "spark-kubernetes-%s", name), "the operator"});
}

void kubeflow_pass_dynamic_allocation(struct spark_conf *conf, struct spark_section spec)
{
    static const char *const fields[] = {"enabled", "initialExecutors", "minExecutors",
                                         "maxExecutors"};
    struct spark_section dynamic = spark_enter(conf, spec, "dynamicAllocation");
    const json_t *enabled = json_at(dynamic.json, "enabled");
    if (enabled && !text_is(spark_scalar_text(conf->arena, enabled), "false"))
        for (size_t i = 0; i < COUNT(fields); i++)
            spark_pass_field(conf, dynamic, fields[i], "spark.dynamicAllocation.", fields[i]);
}
