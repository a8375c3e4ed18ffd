#include "lib/plan/group.h"

#include "lib/base/text.h"
#include "lib/plan/launcher.h"
#include "lib/plan/scheduler.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#define RUN_SUFFIX "-podgroup" /* As Spark names the groups that it makes itself. */

enum { NAME_LENGTH = 253, LABEL_LENGTH = 63, DIGEST_LENGTH = 9 };

static const char *const mode_names[] = {
    [MODE_FULL] = "full", [MODE_ELASTIC] = "elastic", [MODE_AUTO] = "auto"};

const char *reservation_mode_name(enum reservation_mode mode)
{
    return mode_names[mode];
}

enum reservation_mode reservation_mode_parse(const char *name)
{
    return (enum reservation_mode)text_index(name, mode_names, COUNT(mode_names));
}

uint64_t group_stamp(const struct group *group)
{
    uint64_t stamp = text_hash(text_hash(TEXT_HASH_SEED, group->uid), group->queue);
    const int64_t fields[] = {group->hold, group->sizing.executors, group->sizing.reduction,
                              group->asked_again,
                              group->hold == HOLD_NONE && group_is_enqueued(group)};
    for (size_t i = 0; i < COUNT(fields); i++)
        stamp = text_hash(stamp + (uint64_t)fields[i], "");
    return stamp;
}

const char *group_describe(struct arena *arena, const struct group *group)
{
    return arena_printf(arena, "%s %s/%s", group->scheduler->groups->kind.kind, group->namespace,
                        group->name);
}

/* Between its dots, each part of a name starts and ends with a letter or digit. */
static bool can_be_in_name(const char *id)
{
    return !strpbrk(id, "_ABCDEFGHIJKLMNOPQRSTUVWXYZ") && !strstr(id, "..") && !strstr(id, ".-") &&
           !strstr(id, "-.");
}

/*
 * An application id is any label value, so it may hold capitals and underscores, which a name may
 * not; and a name may be too long for the label that refers to it. A digest keeps those unique.
 */
const char *group_name(struct arena *arena, const struct scheduler *scheduler, struct job_key key)
{
    if (!key.name)
        return NULL;
    const struct group_rules *rules = scheduler->groups;
    const char *prefix = key.scope == SCOPE_RUN ? "" : rules->prefix;
    const char *suffix = key.scope == SCOPE_RUN ? RUN_SUFFIX : rules->suffix;
    if (key.scope == SCOPE_APPLICATION && key.launcher)
        suffix = text_or(key.launcher->group_suffix, suffix);
    size_t room = (rules->by_label ? LABEL_LENGTH : NAME_LENGTH) - strlen(prefix) - strlen(suffix);
    if (strlen(key.name) <= room && can_be_in_name(key.name))
        return arena_printf(arena, "%s%s%s", prefix, key.name, suffix);

    char *stem = arena_strndup(arena, key.name, room - DIGEST_LENGTH);
    for (char *c = stem; *c; c++)
        *c = isalnum((unsigned char)*c) ? (char)tolower((unsigned char)*c) : '-';
    return arena_printf(arena, "%s%s-%08" PRIx32 "%s", prefix, stem,
                        (uint32_t)text_hash(TEXT_HASH_SEED, key.name), suffix);
}

static const char *between(struct arena *arena, const char *name, const char *prefix,
                           const char *suffix)
{
    size_t affixes = strlen(prefix) + strlen(suffix);
    if (!text_starts(name, prefix) || !text_ends(name, suffix) || strlen(name) <= affixes)
        return NULL;
    return arena_strndup(arena, name + strlen(prefix), strlen(name) - affixes);
}

struct job_key group_key_in_name(struct arena *arena, const struct group *group,
                                 const struct launcher *launcher)
{
    const struct group_rules *rules = group->scheduler->groups;
    const char *run = between(arena, group->name, "", RUN_SUFFIX);
    if (run)
        return (struct job_key){SCOPE_RUN, group->namespace, text_or(group->key.name, run)};
    return (struct job_key){SCOPE_APPLICATION, group->namespace,
                            between(arena, group->name, rules->prefix, rules->suffix), launcher};
}

json_t *group_request_body(struct arena *arena, const struct group *stored,
                           const struct group *wanted)
{
    const struct group_rules *rules = wanted->scheduler->groups;
    struct group current = *wanted;
    current.outdated_notes = 0;
    json_t *patch = arena_json(arena, json_difference(stored ? rules->spell(arena, stored) : NULL,
                                                      rules->spell(arena, &current)));
    if (stored && wanted->version)
        json_put(patch, json_string(wanted->version), "metadata", "resourceVersion");
    if (stored)
        return patch;
    json_t *object =
        arena_json(arena, json_pack("{s:s, s:s, s:{s:s, s:s}}", "apiVersion",
                                    rules->kind.api_version, "kind", rules->kind.kind, "metadata",
                                    "name", wanted->name, "namespace", wanted->namespace));
    json_object_update_recursive(object, patch);
    return object;
}
