#include "lib/schedulers/kueue/pod_sets.h"

#include "lib/base/text.h"

#define SPARK_CONTAINER "spark-kubernetes-"

static const char *const container_lists[] = {"containers", "initContainers"};

static const char *image_of(struct arena *arena, const struct spark_app_role *pod)
{
    const json_t *containers = json_at(json_parse(arena, pod ? pod->parts : NULL), "containers");
    const json_t *sparks = json_find(containers, "name", SPARK_CONTAINER "driver");
    return text_or(json_text(sparks ? sparks : json_array_get(containers, 0), "image"), "spark");
}

/* With no limits Kueue would take a LimitRange's default ones, and refuse any request above them.
 */
static void complete(json_t *container, const char *name, const char *image)
{
    if (!json_text(container, "name"))
        json_put(container, json_string(name), "name");
    if (!json_text(container, "image"))
        json_put(container, text_json(image), "image");
    json_object_set(json_at(container, "resources"), "limits",
                    json_at(container, "resources", "requests"));
}

json_t *pod_sets_spec(struct arena *arena, enum spark_role role, const struct spark_app_role *pod,
                      const struct spark_app_role *sibling)
{
    json_t *spec = json_parse(arena, pod->parts);
    if (!spec || !resources_equal(spark_pod_requests(arena, spec), pod->requests))
        spec = arena_json(arena, json_pack("{s:[{s:{s:o}}]}", "containers", "resources", "requests",
                                           resources_json(pod->requests)));
    const char *name = arena_printf(arena, SPARK_CONTAINER "%s", spark_role_name(role));
    const char *image = image_of(arena, sibling);
    for (size_t i = 0; i < COUNT(container_lists); i++)
        json_each(container, json_at(spec, container_lists[i]))
            complete(container, name, image);
    json_object_update(spec, json_parse(arena, pod->placement));
    return spec;
}

static bool has_container(const json_t *spec, const char *name)
{
    return json_find(json_at(spec, "containers"), "name", name) ||
           json_find(json_at(spec, "initContainers"), "name", name);
}

/* Spark puts its own container after those of a template. An injector appends, or adds a native
 * one. */
void pod_sets_add_injected(struct arena *arena, json_t *spec, const struct spark_app_role *driver,
                           const struct spark_app_role *foreseen)
{
    const json_t *real = pod_sets_spec(arena, SPARK_DRIVER, driver, driver);
    const json_t *declared = json_parse(arena, foreseen ? foreseen->parts : NULL);
    for (size_t i = 0; i < COUNT(container_lists); i++) {
        bool follows_spark = false;
        json_each(container, json_at(real, container_lists[i])) {
            const char *name = json_text(container, "name");
            bool is_sidecar = follows_spark || json_text(container, "restartPolicy");
            follows_spark |= text_is(name, SPARK_CONTAINER "driver");
            if (!is_sidecar || has_container(declared, name) || has_container(spec, name))
                continue;
            if (!json_at(spec, container_lists[i]))
                json_put(spec, json_array(), container_lists[i]);
            json_array_append(json_at(spec, container_lists[i]), container);
        }
    }
}

json_t *pod_sets_add(json_t *workload, enum spark_role role, int32_t count, json_t *spec,
                     json_t *topology)
{
    json_t *set = json_pack("{s:s, s:i, s:{s:O}, s:o*}", "name", spark_role_name(role), "count",
                            count, "template", "spec", spec, "topologyRequest", topology);
    json_array_append_new(json_at(workload, "spec", "podSets"), set);
    return set;
}
