/*
 * YuniKorn's task-groups annotation. It stays JSON throughout, so that the fields we do not know
 * survive.
 */
#pragma once

#include "lib/base/json.h"
#include "lib/base/resources.h"

#define TASK_GROUPS_ANNOTATION "yunikorn.apache.org/task-groups"
#define TASK_GROUP_NAME_ANNOTATION "yunikorn.apache.org/task-group-name"

/* Returns the array, or NULL where YuniKorn would discard it, as it does for one bad entry. */
json_t *task_groups_parse(struct arena *arena, const char *text, struct error *error);

static inline json_t *task_groups_find(const json_t *groups, const char *name)
{
    return json_find(groups, "name", name);
}

struct resources task_groups_size(struct arena *arena, const json_t *group);

/* Sets minResource. Amounts that are already right keep their spelling. */
void task_groups_resize(struct arena *arena, json_t *group, struct resources size);

/*
 * Gives the placeholders the constraints of the pods they stand for. `real` is a pod's spec, and
 * `declared` is what its application adds, perhaps not until after us. Either may be NULL.
 */
void task_groups_place(json_t *group, const json_t *real, const json_t *declared);

/*
 * Gives the placeholders those of their pods' `labels` that an affinity or a spread constraint of
 * any of `groups` selects by. Other labels would only make Services and operators take them for
 * real pods.
 *
 * A required anti-affinity to those labels would keep each real pod off its placeholder's node
 * until the placeholder times out. It is removed from `groups`, unless `keep_apart` accepts that.
 */
void task_groups_label(json_t *group, json_t *groups, const json_t *labels, bool keep_apart);
