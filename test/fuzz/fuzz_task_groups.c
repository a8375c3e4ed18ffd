/* YuniKorn's task groups: what we accept, we can resize and place without losing anything. */
#include "lib/schedulers/yunikorn/task_groups.h"
#include "lib/spark/pod.h"
#include "test/fuzz/mutate_json.h"

static json_t *without_our_fields(struct arena *arena, const json_t *group)
{
    json_t *rest = arena_json(arena, json_deep_copy(group));
    json_object_del(rest, "minResource");
    for (const char *const *field = spark_placement_fields; *field; field++)
        json_object_del(rest, *field);
    return rest;
}

/* Another entry serves as the pod, since it has a size and the same placement fields. */
static void check_fitting(struct arena *arena, json_t *group, const json_t *pod)
{
    struct resources size = task_groups_size(arena, pod);
    check_resources(arena, size);
    const json_t *before = without_our_fields(arena, group);
    task_groups_resize(arena, group, size);
    task_groups_place(group, pod, NULL);
    assert(resources_equal(task_groups_size(arena, group), size));
    assert(json_equal(before, without_our_fields(arena, group)));

    json_auto_t *once = json_deep_copy(group);
    task_groups_resize(arena, group, size);
    task_groups_place(group, pod, pod);
    assert(json_equal(group, once));
}

static void fuzz(struct arena *arena, const char *data, size_t size)
{
    struct error error = {0};
    json_t *groups = task_groups_parse(arena, arena_strndup(arena, data, size), &error);
    assert(groups ? json_is_array(groups) : error.message[0]);
    json_auto_t *pod = json_deep_copy(json_array_get(groups, json_array_size(groups) - 1));
    json_each(group, groups) {
        assert(task_groups_find(groups, json_text(group, "name")));
        assert(json_integer_value(json_at(group, "minMember")) > 0);
        check_fitting(arena, group, pod);
    }
    assert(!groups || task_groups_parse(arena, json_format(arena, groups), &error));
}
