#include "lib/plan/quota.h"

#include "lib/base/json.h"
#include "lib/base/text.h"

const struct shape quota_shape[] = {
    {"metadata", SHAPE({"namespace"}, {"name"}, {"resourceVersion"})},
    {"spec", SHAPE({"scopes"}, {"scopeSelector"})},
    {"status", SHAPE({"hard"}, {"used"})},
    {0},
};

struct quota *quota_read(struct arena *arena, const json_t *object)
{
    const json_t *hard = json_at(object, "status", "hard");
    struct quota *quota =
        ARENA_MAKE(arena, struct quota, json_keep(arena, object, "metadata", "namespace"),
                   json_keep(arena, object, "metadata", "name"), resources_read(arena, hard),
                   resources_read(arena, json_at(object, "status", "used")));
    json_each_field(key, value, hard)
        list_append(arena, &quota->keys, arena_strdup(arena, key));
    if (json_at(object, "spec", "scopeSelector"))
        quota->applies = QUOTA_MAY_APPLY;
    /* Spark's pods are NotBestEffort and NotTerminating. */
    json_each(scope, json_at(object, "spec", "scopes"))
        if (text_is(json_string_value(scope), "BestEffort") ||
            text_is(json_string_value(scope), "Terminating"))
            quota->applies = QUOTA_IS_FOR_OTHERS;
    return quota;
}
