#include "lib/schedulers/podgroup.h"

#include "lib/base/text.h"
#include "lib/plan/launcher.h"
#include "lib/schedulers/migration.h"

/* What we store. Later releases must keep reading all of it; docs/architecture.md has the formats.
 */
#define MANAGED_LABEL "app.kubernetes.io/managed-by"
#define MODE_NOTE "spark-gang/reserved-mode"
#define EXECUTORS_NOTE "spark-gang/reserved-executors"
#define REDUCED_NOTE "spark-gang/reduced-for"
#define RUN_NOTE "spark-gang/run"
#define HELD_NOTE "spark-gang/held-since"
#define HELD_FOR_NOTE "spark-gang/held-for"
#define NAMED_NOTE "spark-gang/named-by-spark"
#define ASKED_NOTE "spark-gang/asked-again"
#define PREPARED_NOTE "spark-gang/prepared-after"

static const char *const reductions[] = {
    [REDUCED_TO_START] = "start", [REDUCED_FOR_OTHERS] = "others"};

/* The values of HOLDING_LABEL. */
static const char *const holds[] = {[HOLD_FOR_POD] = "true",
                                    [HOLD_FOR_SETTINGS] = "settings",
                                    [HOLD_FOR_GATE] = "gate",
                                    [HOLD_FOR_QUEUE] = "queue",
                                    [HOLD_IN_LINE] = "line"};

const struct shape podgroup_shape[] = {
    {"metadata", SHAPE({"namespace"}, {"name"}, {"uid"}, {"resourceVersion"}, {"creationTimestamp"},
                       {"deletionTimestamp"}, {"ownerReferences"},
                       {"labels", SHAPE({MANAGED_LABEL}, {HOLDING_LABEL})},
                       {"annotations", SHAPE({"spark-gang/*"})})},
    {"spec", SHAPE({"queue"}, {"priorityClassName"}, {"minMember"}, {"minResources"})},
    {"status", SHAPE({"phase"}, {"succeeded"}, {"running"}, {"conditions", SHAPE({"type"})})},
    {0},
};

static struct sizing read_sizing(const json_t *notes, bool has_size)
{
    size_t reduction = text_index(json_text(notes, REDUCED_NOTE), reductions, COUNT(reductions));
    long executors = reduction && !has_size ? SIZE_NOTHING : SIZE_DICTATED;
    text_to_count(json_text(notes, EXECUTORS_NOTE), INT32_MAX, &executors);
    return (struct sizing){reservation_mode_parse(json_text(notes, MODE_NOTE)), (int32_t)executors,
                           (enum reduction)reduction};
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
        .hold = (enum hold)text_index(json_text(metadata, "labels", HOLDING_LABEL), holds,
                                      COUNT(holds)),
        .held_since = clock_parse_time(json_text(notes, HELD_NOTE)),
        .held_for = json_keep(arena, notes, HELD_FOR_NOTE),
        .running = json_integer_value(json_at(object, "status", "running")),
        .named_by_spark = json_text(notes, NAMED_NOTE) != NULL,
        .asked_again = json_text(notes, ASKED_NOTE) != NULL,
        .submitted = keep_text(keeper, SUBMITTED_NOTE, json_text(notes, SUBMITTED_NOTE)),
        .prepared_after = json_keep(arena, notes, PREPARED_NOTE),
    };
    group->sizing = read_sizing(notes, group->min_resources.count > 0);
    if (group->held_since)
        group->hold = HOLD_FOR_POD;
    migration_read(notes, group);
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

static void note_sizing(struct arena *arena, json_t *object, struct sizing sizing)
{
    note(object, MODE_NOTE, reservation_mode_name(sizing.mode));
    if (sizing.mode != MODE_UNSET && sizing.executors >= 0)
        note(object, EXECUTORS_NOTE, arena_printf(arena, "%d", sizing.executors));
    note(object, REDUCED_NOTE, reductions[sizing.reduction]);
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
    if (group->hold != HOLD_NONE)
        json_put(object, json_string(holds[group->hold]), "metadata", "labels", HOLDING_LABEL);
    if (group->held_since) {
        note(object, HELD_NOTE, clock_format_time(group->held_since).text);
        note(object, HELD_FOR_NOTE, group->held_for);
    }
    note(object, NAMED_NOTE, group->named_by_spark ? "true" : NULL);
    note(object, ASKED_NOTE, group->asked_again ? "true" : NULL);
    note(object, SUBMITTED_NOTE, group->submitted);
    note(object, PREPARED_NOTE, group->prepared_after);
    note(object, PODGROUP_SETTINGS_NOTE, group->pod_settings);
    note_sizing(arena, object, group->sizing);
    migration_serialise(object, group);
    return object;
}
