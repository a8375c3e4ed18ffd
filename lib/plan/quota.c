#include "lib/plan/quota.h"

#include "lib/base/keep.h"
#include "lib/base/text.h"

#include <string.h>

const struct shape quota_shape[] = {
    {"metadata", SHAPE({"namespace"}, {"name"}, {"resourceVersion"})},
    {"spec", SHAPE({"scopes"}, {"scopeSelector"})},
    {"status", SHAPE({"hard"}, {"used"})},
    {0},
};

static bool can_count_pods(const char *key)
{
    return text_is(key, "count/pods") ||
           !(text_starts(key, "count/") || strstr(key, ".storageclass.storage.k8s.io/"));
}

struct quota *quota_read(struct arena *arena, const json_t *object)
{
    const json_t *hard = json_at(object, "status", "hard");
    struct keeper keeper = keeper_open(arena);
    struct quota *quota =
        ARENA_MAKE(arena, struct quota, json_keep(arena, object, "metadata", "namespace"),
                   json_keep(arena, object, "metadata", "name"));
    /* Quotas also limit Services, volumes and much else that no pod counts for. */
    json_auto_t *limits = json_object();
    json_auto_t *used = json_object();
    json_each_field(key, value, hard)
        if (can_count_pods(key)) {
            json_object_set(limits, key, value);
            json_object_set(used, key, json_at(object, "status", "used", key));
            keep_item(&keeper, "hard", &quota->keys, key);
        }
    quota->hard = keep_resources_at(&keeper, "hard", limits);
    quota->used = keep_resources_at(&keeper, "used", used);
    if (keeper.left_out)
        quota->keys = (struct list){0}; /* The API server still enforces it. */
    if (json_at(object, "spec", "scopeSelector"))
        quota->applies = QUOTA_MAY_APPLY;
    /* Spark's pods are NotBestEffort and NotTerminating. */
    json_each(scope, json_at(object, "spec", "scopes"))
        if (text_is(json_string_value(scope), "BestEffort") ||
            text_is(json_string_value(scope), "Terminating"))
            quota->applies = QUOTA_IS_FOR_OTHERS;
    return quota;
}

/* Spark gives a pod a memory limit that equals its request, and no limit is below a request. */
static quantity quota_counts(const char *key, int64_t pods, struct resources needed)
{
    if (text_is(key, "pods") || text_is(key, "count/pods"))
        return pods * QUANTITY_ONE;
    bool has_prefix = text_starts(key, "requests.") || text_starts(key, "limits.");
    /* A scheduler holds a reservation only against the keys that the reservation itself has. */
    return resources_get(needed, has_prefix && pods ? strchr(key, '.') + 1 : key);
}

struct quota_shortage quota_shortage(struct list quotas, int64_t pods, struct resources needed)
{
    struct quota_shortage found = {0};
    list_each(const struct quota, quota, quotas)
        list_each(const char, key, quota->keys) {
            quantity need = quota_counts(key, pods, needed);
            quantity left =
                quantity_clamp(resources_get(quota->hard, key) - resources_get(quota->used, key));
            bool is_surer = !found.quota || quota->applies < found.quota->applies;
            if (quota->applies != QUOTA_IS_FOR_OTHERS && need > left && is_surer)
                found = (struct quota_shortage){quota, key, need, left};
        }
    return found;
}
