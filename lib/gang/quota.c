#include "lib/gang/quota.h"

#include "lib/base/json.h"

const struct shape gang_quota_shape[] = {
    {"metadata", SHAPE({"namespace"}, {"name"}, {"resourceVersion"})},
    {"status", SHAPE({"hard"}, {"used"})},
    {0},
};

struct gang_quota *gang_quota_read(struct arena *arena, const json_t *object)
{
    struct gang_quota *quota = ARENA_NEW(arena, struct gang_quota);
    *quota = (struct gang_quota){
        .namespace = arena_strdup(arena, json_text(object, "metadata", "namespace")),
        .name = arena_strdup(arena, json_text(object, "metadata", "name")),
        .hard = resources_read(arena, json_at(object, "status", "hard")),
        .used = resources_read(arena, json_at(object, "status", "used")),
    };
    return quota;
}
