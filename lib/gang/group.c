#include "lib/gang/group.h"

#include "lib/base/json.h"
#include "lib/base/text.h"
#include "lib/gang/queue.h"

#include <string.h>

const struct shape gang_group_shape[] = {
    {"metadata", SHAPE({"namespace"}, {"name"}, {"uid"}, {"resourceVersion"}, {"creationTimestamp"},
                       {"deletionTimestamp"}, {"ownerReferences"},
                       {"labels", SHAPE({GANG_MANAGED_LABEL}, {GANG_HOLDING_LABEL})},
                       {"annotations", SHAPE({"spark-gang/*"})})},
    {"spec", SHAPE({"queue"}, {"priorityClassName"}, {"minMember"}, {"minResources"})},
    {"status", SHAPE({"phase"}, {"conditions", SHAPE({"type"})})},
    {0},
};

const char *gang_mode_name(enum gang_mode mode)
{
    static const char *const names[] = {[GANG_FULL] = "full", [GANG_ELASTIC] = "elastic"};
    return names[mode];
}

enum gang_mode gang_mode_parse(const char *name)
{
    for (enum gang_mode mode = GANG_FULL; mode <= GANG_ELASTIC; mode++)
        if (text_is(name, gang_mode_name(mode)))
            return mode;
    return GANG_NO_MODE;
}

const char *gang_reduction_name(enum gang_reduction reduction)
{
    static const char *const names[] = {
        [GANG_FEWER_EXECUTORS] = "fewer-executors", [GANG_NOTHING_RESERVED] = "nothing"};
    return names[reduction];
}

static enum gang_reduction parse_reduction(const char *name)
{
    if (!name)
        return GANG_WHOLE;
    bool nothing = text_is(name, gang_reduction_name(GANG_NOTHING_RESERVED));
    return nothing ? GANG_NOTHING_RESERVED : GANG_FEWER_EXECUTORS;
}

static struct gang_owner read_owner(struct arena *arena, const json_t *reference)
{
    struct gang_owner owner = {GANG_OTHER_OWNER, arena_strdup(arena, json_text(reference, "name")),
                               arena_strdup(arena, json_text(reference, "uid"))};
    const char *kind = json_text(reference, "kind");
    if (text_is(kind, "Pod"))
        owner.kind = GANG_POD_OWNER;
    else if (text_is(kind, "SparkApplication") && json_is_true(json_at(reference, "controller")) &&
             text_starts(json_text(reference, "apiVersion"), "sparkoperator.k8s.io/"))
        owner.kind = GANG_APP_OWNER;
    return owner;
}

/* The owner is the controller, else the first reference. */
static void read_owners(struct arena *arena, const json_t *references, struct gang_group *group)
{
    if (!json_array_size(references))
        return;
    size_t chosen = 0;
    json_each(reference, references)
        if (json_is_true(json_at(reference, "controller")))
            chosen = reference_index;
    group->owner = read_owner(arena, json_array_get(references, chosen));
    if (json_array_size(references) > 1) {
        json_auto_t *others = json_copy((json_t *)references);
        json_array_remove(others, chosen);
        group->other_owners = json_format(arena, others);
    }
}

static struct gang_basis read_basis(struct arena *arena, const json_t *annotations)
{
    long executors = GANG_DICTATED;
    text_to_count(json_text(annotations, GANG_EXECUTORS_NOTE), INT32_MAX, &executors);
    const char *text = json_text(annotations, GANG_MEASURED_NOTE);
    struct error ignored;
    json_auto_t *measured = text ? pick(text, strlen(text), NULL, &ignored) : NULL;
    return (struct gang_basis){gang_mode_parse(json_text(annotations, GANG_MODE_NOTE)),
                               (int32_t)executors, resources_read(arena, measured),
                               parse_reduction(json_text(annotations, GANG_REDUCED_NOTE))};
}

struct gang_group *gang_group_read(struct arena *arena, enum gang_scheduler scheduler,
                                   const json_t *object)
{
    const json_t *metadata = json_at(object, "metadata");
    const json_t *annotations = json_at(metadata, "annotations");
    const json_t *spec = json_at(object, "spec");
    struct gang_group *group = ARENA_NEW(arena, struct gang_group);
    *group = (struct gang_group){
        .scheduler = scheduler,
        .namespace = arena_strdup(arena, json_text(metadata, "namespace")),
        .name = arena_strdup(arena, json_text(metadata, "name")),
        .uid = arena_strdup(arena, json_text(metadata, "uid")),
        .version = arena_strdup(arena, json_text(metadata, "resourceVersion")),
        .created = clock_parse_time(json_text(metadata, "creationTimestamp")),
        .terminating = json_text(metadata, "deletionTimestamp") != NULL,
        .managed = text_is(json_text(metadata, "labels", GANG_MANAGED_LABEL), GANG_MANAGER),
        .min_member = json_integer_value(json_at(spec, "minMember")),
        .min_resources = resources_read(arena, json_at(spec, "minResources")),
        .basis = read_basis(arena, annotations),
        .run = arena_strdup(arena, json_text(annotations, GANG_RUN_NOTE)),
        .held_since = clock_parse_time(json_text(annotations, GANG_HELD_NOTE)),
        .prepared_after = arena_strdup(arena, json_text(annotations, GANG_PREPARED_NOTE)),
        .pod_settings = arena_strdup(arena, json_text(annotations, GANG_SETTINGS_NOTE)),
        .stepping_since = clock_parse_time(json_text(annotations, GANG_STEPPING_NOTE)),
        .gated = json_text(annotations, GANG_GATED_NOTE) != NULL,
        .phase = arena_strdup(arena, json_text(object, "status", "phase")),
        .refused =
            json_find(json_at(object, "status", "conditions"), "type", "Unschedulable") != NULL,
    };
    if (scheduler == GANG_VOLCANO) {
        group->queue = arena_strdup(arena, text_or(json_text(spec, "queue"), GANG_DEFAULT_QUEUE));
        group->priority_class = arena_strdup(arena, json_text(spec, "priorityClassName"));
    }
    read_owners(arena, json_at(metadata, "ownerReferences"), group);
    return group;
}

bool gang_group_is_ours(const struct gang_group *group)
{
    return group->managed || group->owner.kind == GANG_APP_OWNER;
}

bool gang_group_is_automatic(const char *name)
{
    return text_starts(name, "podgroup-") &&
           strlen(name) == strlen("podgroup-00000000-0000-0000-0000-000000000000");
}
