#include "lib/spark/submission.h"

#include "lib/base/manifest.h"
#include "lib/base/text.h"

#include <stdlib.h>
#include <unistd.h>

static const struct shape manager_shape[] = {
    {"manager"}, {"operation"}, {"fieldsV1", SHAPE({"f:spec", SHAPE({"f:suspend"})})}, {0}};

const struct shape spark_app_metadata_shape[] = {{"namespace"},
                                                 {"name"},
                                                 {"uid"},
                                                 {"resourceVersion"},
                                                 {"labels"},
                                                 {"annotations"},
                                                 {"deletionTimestamp"},
                                                 {"creationTimestamp"},
                                                 {"generateName"},
                                                 {"managedFields", manager_shape},
                                                 {0}};

const struct shape spark_container_shape[] = {{"name"}, {"resources"}, {"restartPolicy"}, {0}};

const struct shape spark_template_shape[] = {
    {"metadata", SHAPE({"labels"}, {"annotations"})},
    {"spec", SHAPE({"containers", spark_container_shape}, {"initContainers", spark_container_shape},
                   {"resources"}, {"overhead"}, {"runtimeClassName"}, {"resourceClaims"},
                   {"activeDeadlineSeconds"}, {"schedulerName"}, {"priorityClassName"},
                   {"nodeSelector"}, {"tolerations"}, {"affinity"}, {"topologySpreadConstraints"})},
    {0},
};

enum spark_language spark_language_of(const char *main_file)
{
    if (text_ends(main_file, ".py") || text_is(main_file, "pyspark-shell"))
        return SPARK_PYTHON;
    return text_ends(main_file, ".R") || text_ends(main_file, ".r") ? SPARK_R : SPARK_JVM;
}

long spark_major_version(const char *version)
{
    long major = version ? strtol(version + (*version == 'v'), NULL, 10) : 0;
    return major > 0 ? major : 0;
}

bool spark_is_3(const char *version)
{
    return spark_major_version(version) && spark_major_version(version) < 4;
}

struct spark_section spark_enter(struct spark_conf *conf, struct spark_section parent,
                                 const char *name)
{
    const json_t *json = json_at(parent.json, name);
    if (!json)
        return (struct spark_section){0};
    const char *field = arena_printf(conf->arena, "%s.%s", parent.field, name);
    if (!json_is_object(json))
        spark_conf_refuse(conf, &(struct spark_setting){.field = field, .source = json},
                          "must be a mapping, with a `key: value` on each line");
    return (struct spark_section){json, field};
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

void spark_pass_field(struct spark_conf *conf, struct spark_section section, const char *name,
                      const char *prefix, const char *suffix)
{
    const json_t *value = json_at(section.json, name);
    if (value)
        set(conf, arena_printf(conf->arena, "%s%s", prefix, suffix), value,
            arena_printf(conf->arena, "%s.%s", section.field, name));
}

void spark_pass_map(struct spark_conf *conf, struct spark_section map, const char *prefix,
                    const char *infix)
{
    json_each_field(key, value, map.json)
        if (!json_is_null(value))
            set(conf, *prefix ? arena_printf(conf->arena, "%s%s%s", prefix, infix, key) : key,
                value, arena_printf(conf->arena, "%s[%s]", map.field, key));
}

void spark_check_text(struct spark_conf *conf, const char *parent, const char *name,
                      const json_t *value)
{
    if (!value || json_is_string(value))
        return;
    struct spark_setting at = {.field = arena_printf(conf->arena, "%s.%s", parent, name),
                               .source = value};
    spark_conf_refuse(conf, &at, "must be text; put it in quotes");
}

struct spark_setting *spark_template_file(const struct spark_conf *conf, enum spark_role role)
{
    return spark_conf_find(conf, "spark.kubernetes.%s.podTemplateFile", spark_role_name(role));
}

struct spark_section spark_read_local_file(struct spark_conf *conf, struct spark_setting *file)
{
    const char *path = spark_conf_text(conf, file, NULL);
    if (text_starts(path, "file://"))
        path += sizeof "file://" - 1;
    if (!path || access(path, R_OK) != 0)
        return (struct spark_section){0};
    struct list manifests = {0};
    struct error error;
    if (!manifests_read(conf->arena, path, &manifests, &error))
        spark_conf_refuse(conf, file, "cannot be read: %s", error.message);
    else if (manifests.count)
        return (struct spark_section){((const struct manifest *)manifests.items[0])->object, path};
    return (struct spark_section){0};
}
