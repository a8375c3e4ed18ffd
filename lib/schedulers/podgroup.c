#include "lib/schedulers/podgroup.h"

#include "lib/base/text.h"
#include "lib/plan/launcher.h"

/* What we store. Later releases must keep reading all of it; docs/groups.md has the formats. */
#define MANAGED_LABEL "app.kubernetes.io/managed-by"
#define MODE_NOTE "spark-gang/reserved-mode"
#define EXECUTORS_NOTE "spark-gang/reserved-executors"
#define MEASURED_NOTE "spark-gang/executor-requests"
#define REDUCED_NOTE "spark-gang/reduced-to"
#define RUN_NOTE "spark-gang/run"
#define HELD_NOTE "spark-gang/held-since"
#define HELD_FOR_NOTE "spark-gang/held-for"
#define GATED_NOTE "spark-gang/gated"
#define STEPPING_NOTE "spark-gang/stepping-since"
#define MINIMUM_NOTE "spark-gang/minimum"
#define GIVES_WAY_NOTE "spark-gang/gives-way"
#define WHOLE_NOTE "spark-gang/whole"
#define FIRST_NOTE "spark-gang/first-since"
#define UNUSED_NOTE "spark-gang/unused-since"
#define GUESSED_NOTE "spark-gang/executor-guessed"
#define IDLE_NOTE "spark-gang/idle-since"
#define RELEASED_NOTE "spark-gang/released"
#define NAMED_NOTE "spark-gang/named-by-spark"
#define PREPARED_NOTE "spark-gang/prepared-after"

static const char *const reductions[] = {
    [FEWER_EXECUTORS] = "fewer-executors", [NOTHING_RESERVED] = "nothing"};

static const char *const ways[] = {[GIVES_WAY_TO_SHARE] = "to-share",
                                   [GIVES_WAY_TO_NODES] = "to-nodes",
                                   [GIVES_WAY_IN_LINE] = "in-line"};

const struct shape podgroup_shape[] = {
    {"metadata",
     SHAPE({"namespace"}, {"name"}, {"uid"}, {"resourceVersion"}, {"creationTimestamp"},
           {"deletionTimestamp"}, {"ownerReferences"}, {"labels", SHAPE({MANAGED_LABEL})},
           {"annotations", SHAPE({"spark-gang/*"})})},
    {"spec", SHAPE({"queue"}, {"priorityClassName"}, {"minMember"}, {"minResources"})},
    {"status", SHAPE({"phase"}, {"succeeded"}, {"running"}, {"conditions", SHAPE({"type"})})},
    {0},
};

static struct resources read_resources(struct keeper *keeper, const json_t *notes, const char *key)
{
    ARENA(scratch);
    return keep_resources_at(keeper, key, json_parse(scratch, json_text(notes, key)));
}

static struct sizing read_sizing(struct keeper *keeper, const json_t *notes)
{
    long executors = SIZE_DICTATED;
    text_to_count(json_text(notes, EXECUTORS_NOTE), INT32_MAX, &executors);
    return (struct sizing){
        reservation_mode_parse(json_text(notes, MODE_NOTE)), (int32_t)executors,
        read_resources(keeper, notes, MEASURED_NOTE),
        (enum reduction)text_index(json_text(notes, REDUCED_NOTE), reductions, COUNT(reductions)),
        json_text(notes, GUESSED_NOTE) != NULL};
}

struct group *podgroup_read(struct keeper *keeper, const json_t *object)
{
    struct arena *arena = keeper->arena;
    const json_t *metadata = json_at(object, "metadata");
    const json_t *notes = json_at(metadata, "annotations");
    struct group *group = ARENA_NEW(arena, struct group);
    *group = (struct group){
        .namespace = json_keep(arena, metadata, "namespace"),
        .name = json_keep(arena, metadata, "name"),
        .uid = json_keep(arena, metadata, "uid"),
        .version = json_keep(arena, metadata, "resourceVersion"),
        .key.name = json_keep(arena, notes, RUN_NOTE),
        .created = clock_parse_time(json_text(metadata, "creationTimestamp")),
        .terminating = json_text(metadata, "deletionTimestamp") != NULL,
        .managed = text_is(json_text(metadata, "labels", MANAGED_LABEL), MANAGER_NAME),
        .min_member = json_integer_value(json_at(object, "spec", "minMember")),
        .min_resources =
            keep_resources_at(keeper, "minResources", json_at(object, "spec", "minResources")),
        .pod_settings =
            keep_text(keeper, PODGROUP_SETTINGS_NOTE, json_text(notes, PODGROUP_SETTINGS_NOTE)),
        .phase =
            text_is(json_text(object, "status", "phase"), "Running") ? GROUP_RUNNING : GROUP_UNSEEN,
        .sizing = read_sizing(keeper, notes),
        .minimum = read_resources(keeper, notes, MINIMUM_NOTE),
        .gives_way =
            (enum giving_way)text_index(json_text(notes, GIVES_WAY_NOTE), ways, COUNT(ways)),
        .whole = read_resources(keeper, notes, WHOLE_NOTE),
        .first_since = clock_parse_time(json_text(notes, FIRST_NOTE)),
        .unused_since = clock_parse_time(json_text(notes, UNUSED_NOTE)),
        .held_since = clock_parse_time(json_text(notes, HELD_NOTE)),
        .held_for = json_keep(arena, notes, HELD_FOR_NOTE),
        .parked = json_text(notes, GATED_NOTE) != NULL,
        .stepping_since = clock_parse_time(json_text(notes, STEPPING_NOTE)),
        .running = json_integer_value(json_at(object, "status", "running")),
        .idle_since = clock_parse_time(json_text(notes, IDLE_NOTE)),
        .released = json_text(notes, RELEASED_NOTE) != NULL,
        .named_by_spark = json_text(notes, NAMED_NOTE) != NULL,
        .submitted = keep_text(keeper, SUBMITTED_NOTE, json_text(notes, SUBMITTED_NOTE)),
        .prepared_after = json_keep(arena, notes, PREPARED_NOTE),
    };
    return group;
}

/* blockOwnerDeletion stays unset: on OpenShift it needs rights over the owner's finalizers. */
static json_t *spell_owners(struct arena *arena, const struct group *group)
{
    struct group_owner owner = group->owner;
    json_t *references = json_pack("[{s:s, s:s, s:s?, s:s*, s:b}]", "apiVersion",
                                   owner.launcher ? owner.launcher->kind.api_version : "v1", "kind",
                                   owner.launcher ? owner.launcher->kind.kind : "Pod", "name",
                                   owner.name, "uid", owner.uid, "controller", true);
    json_array_extend(references, json_at(json_parse(arena, group->other_owners), "items"));
    return references;
}

static void note(json_t *object, const char *key, const char *value)
{
    if (value)
        json_put(object, text_json(value), "metadata", "annotations", key);
}

static void note_time(json_t *object, const char *key, time_t time)
{
    if (time)
        note(object, key, clock_format_time(time).text);
}

static void note_flag(json_t *object, const char *key, bool is_set)
{
    note(object, key, is_set ? "true" : NULL);
}

static void note_resources(struct arena *arena, json_t *object, const char *key,
                           struct resources resources)
{
    if (resources.count)
        note(object, key, json_format(arena, arena_json(arena, resources_json(resources))));
}

static void note_sizing(struct arena *arena, json_t *object, struct sizing sizing)
{
    note(object, MODE_NOTE, reservation_mode_name(sizing.mode));
    if (sizing.mode != MODE_UNSET && sizing.executors != SIZE_DICTATED)
        note(object, EXECUTORS_NOTE, arena_printf(arena, "%d", sizing.executors));
    note_resources(arena, object, MEASURED_NOTE, sizing.measured);
    note(object, REDUCED_NOTE, reductions[sizing.reduction]);
    note_flag(object, GUESSED_NOTE, sizing.guessed);
}

json_t *podgroup_spell(struct arena *arena, const struct group *group)
{
    json_t *object = arena_json(arena, json_pack("{s:{s:{}, s:{}}, s:{s:I}}", "metadata", "labels",
                                                 "annotations", "spec", "minMember",
                                                 (json_int_t)group->min_member));
    if (group->min_resources.count)
        json_put(object, resources_json(group->min_resources), "spec", "minResources");
    if (group->owner.kind == OWNER_APPLICATION || group->owner.kind == OWNER_POD)
        json_put(object, spell_owners(arena, group), "metadata", "ownerReferences");
    if (group->managed)
        json_put(object, json_string(MANAGER_NAME), "metadata", "labels", MANAGED_LABEL);
    if (group->key.scope == SCOPE_RUN && group->key.name &&
        !text_starts(group->name, group->key.name))
        note(object, RUN_NOTE, group->key.name);
    if (group->held_since) {
        json_put(object, json_string("true"), "metadata", "labels", HOLDING_LABEL);
        note_time(object, HELD_NOTE, group->held_since);
        note(object, HELD_FOR_NOTE, group->held_for);
    }
    note_time(object, STEPPING_NOTE, group->stepping_since);
    note_resources(arena, object, MINIMUM_NOTE, group->minimum);
    note(object, GIVES_WAY_NOTE, ways[group->gives_way]);
    note_resources(arena, object, WHOLE_NOTE, group->whole);
    note_time(object, FIRST_NOTE, group->first_since);
    note_time(object, UNUSED_NOTE, group->unused_since);
    note_time(object, IDLE_NOTE, group->idle_since);
    note_flag(object, GATED_NOTE, group->parked);
    note_flag(object, RELEASED_NOTE, group->released);
    note_flag(object, NAMED_NOTE, group->named_by_spark);
    note(object, SUBMITTED_NOTE, group->submitted);
    note(object, PREPARED_NOTE, group->prepared_after);
    note(object, PODGROUP_SETTINGS_NOTE, group->pod_settings);
    note_sizing(arena, object, group->sizing);
    return object;
}
