#include "lib/schedulers/yunikorn/task_groups.h"

#include "lib/base/json.h"
#include "lib/base/text.h"
#include "lib/spark/pod.h"

#include <stdlib.h>
#include <string.h>

#define REQUIRED "requiredDuringSchedulingIgnoredDuringExecution"
#define PREFERRED "preferredDuringSchedulingIgnoredDuringExecution"

static bool check_types(const json_t *group, struct error *error)
{
    static const struct {
        const char *name;
        json_type type;
    } fields[] = {{"labels", JSON_OBJECT},       {"annotations", JSON_OBJECT},
                  {"nodeSelector", JSON_OBJECT}, {"affinity", JSON_OBJECT},
                  {"tolerations", JSON_ARRAY},   {"topologySpreadConstraints", JSON_ARRAY}};
    for (size_t i = 0; i < COUNT(fields); i++) {
        const json_t *value = json_at(group, fields[i].name);
        if (value && json_typeof(value) != fields[i].type)
            return fail(error, "%s must be an %s", fields[i].name,
                        fields[i].type == JSON_ARRAY ? "array" : "object");
    }
    return true;
}

static bool check_group(struct arena *arena, const json_t *group, struct error *error)
{
    struct resources size;
    json_int_t members = json_integer_value(json_at(group, "minMember"));
    if (!json_text(group, "name"))
        return fail(error, "it has no name");
    if (members <= 0 || members > INT32_MAX)
        return fail(error, "minMember must be a whole number above 0");
    if (!json_at(group, "minResource"))
        return fail(error, "it has no minResource");
    if (!resources_parse(arena, json_at(group, "minResource"), &size, error))
        return fail_in(error, "minResource");
    return check_types(group, error);
}

static bool check_groups(struct arena *arena, const json_t *groups, struct error *error)
{
    if (!json_is_array(groups))
        return fail(error, "it must be an array of task groups");
    json_each(group, groups)
        if (!check_group(arena, group, error))
            return fail_in(error, "entry %zu (%s)", group_index + 1,
                           text_or(json_text(group, "name"), "unnamed"));
    return true;
}

json_t *task_groups_parse(struct arena *arena, const char *text, struct error *error)
{
    json_error_t why;
    json_auto_t *groups = json_loads(text, 0, &why);
    if (!groups)
        fail(error, "line %d, column %d: %s", why.line, why.column, why.text);
    bool valid = groups && check_groups(arena, groups, error);
    return valid ? arena_json(arena, json_incref(groups)) : NULL;
}

struct resources task_groups_size(struct arena *arena, const json_t *group)
{
    return resources_read(arena, json_at(group, "minResource"));
}

void task_groups_resize(struct arena *arena, json_t *group, struct resources size)
{
    struct resources old = task_groups_size(arena, group);
    for (size_t i = 0; i < old.count; i++)
        if (!resources_get(size, old.items[i].name))
            json_object_del(json_at(group, "minResource"), old.items[i].name);
    resources_each(amount, size)
        if (amount->value != resources_get(old, amount->name))
            json_put(group, json_string(resources_format(arena, amount->name, amount->value)),
                     "minResource", amount->name);
}

/* The API server gives these two to every pod, placeholders included. */
static bool is_default_toleration(const json_t *toleration)
{
    const char *key = json_text(toleration, "key");
    return json_at(toleration, "tolerationSeconds") &&
           (text_is(key, "node.kubernetes.io/not-ready") ||
            text_is(key, "node.kubernetes.io/unreachable"));
}

/* Adds `value` to a set, and returns whether it was new. */
static bool is_new(json_t *seen, const json_t *value)
{
    char *text = must(json_dumps(value, JSON_ENCODE_ANY | JSON_COMPACT | JSON_SORT_KEYS));
    size_t before = json_object_size(seen);
    json_object_set(seen, text, json_true());
    free(text);
    return json_object_size(seen) > before;
}

static void add_tolerations(json_t *group, const json_t *tolerations)
{
    json_auto_t *seen = json_object();
    json_each(toleration, json_at(group, "tolerations"))
        is_new(seen, toleration);
    json_each(toleration, tolerations) {
        if (is_default_toleration(toleration) || !is_new(seen, toleration))
            continue;
        if (!json_at(group, "tolerations"))
            json_object_set_new(group, "tolerations", json_array());
        json_array_append(json_at(group, "tolerations"), toleration);
    }
}

static void add_constraints(json_t *group, const json_t *spec)
{
    for (const char *const *field = spark_placement_fields; *field; field++) {
        json_t *value = json_at(spec, *field);
        if (!json_object_size(value) && !json_array_size(value))
            continue;
        if (text_is(*field, "tolerations"))
            add_tolerations(group, value);
        else if (text_is(*field, "nodeSelector") && json_at(group, *field))
            json_object_update(json_at(group, *field), value);
        else
            json_object_set_new(group, *field, json_deep_copy(value));
    }
}

void task_groups_place(json_t *group, const json_t *real, const json_t *declared)
{
    add_constraints(group, real);
    add_constraints(group, declared);
}

static void copy_label(json_t *group, const json_t *labels, const char *key)
{
    json_t *value = key ? json_at(labels, key) : NULL;
    if (json_is_string(value))
        json_put(group, json_incref(value), "labels", key);
}

/* `term` is an affinity term or a spread constraint. They select pods in the same way. */
static void copy_selected_labels(json_t *group, const json_t *labels, const json_t *term)
{
    json_each_field(key, value, json_at(term, "labelSelector", "matchLabels"))
        copy_label(group, labels, key);
    json_each(expression, json_at(term, "labelSelector", "matchExpressions"))
        copy_label(group, labels, json_text(expression, "key"));
    json_each(name, json_at(term, "matchLabelKeys"))
        copy_label(group, labels, json_string_value(name));
}

void task_groups_label(json_t *group, json_t *groups, const json_t *labels, bool keep_apart)
{
    json_each(selecting, groups) {
        const json_t *affinity = json_at(selecting, "affinity");
        json_each(term, json_at(selecting, "topologySpreadConstraints"))
            copy_selected_labels(group, labels, term);
        json_each(term, json_at(affinity, "podAffinity", REQUIRED))
            copy_selected_labels(group, labels, term);
        json_each(term, json_at(affinity, "podAffinity", PREFERRED))
            copy_selected_labels(group, labels, json_at(term, "podAffinityTerm"));
        json_each(term, json_at(affinity, "podAntiAffinity", PREFERRED))
            copy_selected_labels(group, labels, json_at(term, "podAffinityTerm"));

        json_auto_t *avoided = json_object();
        json_each(term, json_at(affinity, "podAntiAffinity", REQUIRED))
            copy_selected_labels(keep_apart ? group : avoided, labels, term);
        if (json_object_size(avoided))
            json_object_del(json_at(affinity, "podAntiAffinity"), REQUIRED);
    }
    /* Spark's driver takes any pod with these two labels for one of its executors. */
    if (json_at(group, "labels", SPARK_RUN_LABEL) &&
        text_is(json_text(group, "labels", SPARK_ROLE_LABEL), spark_role_name(SPARK_EXECUTOR))) {
        json_object_del(json_at(group, "labels"), SPARK_ROLE_LABEL);
        json_object_del(json_at(group, "affinity"), "podAffinity");
    }
}
