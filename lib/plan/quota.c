#include "lib/plan/quota.h"

#include "lib/base/keep.h"
#include "lib/base/text.h"

#include <string.h>

const struct shape quota_shape[] = {
    {"metadata", SHAPE({"namespace"}, {"name"}, {"resourceVersion"})},
    {"spec", SHAPE({"hard"}, {"scopes"}, {"scopeSelector"})},
    {"status", SHAPE({"hard"}, {"used"})},
    {0},
};

static bool can_count_pods(const char *key)
{
    return text_is(key, "count/pods") ||
           !(text_starts(key, "count/") || strstr(key, ".storageclass.storage.k8s.io/"));
}

static const char *read_scopes(struct keeper *keeper, const json_t *spec)
{
    json_auto_t *all = json_pack("{s:[]}", "matchExpressions");
    json_t *expressions = json_at(all, "matchExpressions");
    json_array_extend(expressions, json_at(spec, "scopeSelector", "matchExpressions"));
    json_each(scope, json_at(spec, "scopes"))
        json_array_append_new(expressions,
                              json_pack("{s:O, s:s}", "scopeName", scope, "operator", "Exists"));
    return json_array_size(expressions) ? keep_json(keeper, "scopes", all) : NULL;
}

struct quota *quota_read(struct arena *arena, const json_t *object)
{
    /* One from a file has no status. */
    const json_t *hard = json_at(object, json_at(object, "status") ? "status" : "spec", "hard");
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
    quota->scopes = read_scopes(&keeper, json_at(object, "spec"));
    if (keeper.left_out)
        quota->keys = (struct list){0}; /* The API server still enforces it. */
    return quota;
}

static bool has_class(const json_t *expression, const char *class)
{
    const char *relation = json_text(expression, "operator");
    bool is_among = false;
    json_each(value, json_at(expression, "values"))
        is_among |= class && text_is(class, json_string_value(value));
    if (text_is(relation, "In") || text_is(relation, "NotIn"))
        return is_among == text_is(relation, "In");
    return (class != NULL) == text_is(relation, "Exists");
}

static bool is_in_scope(const json_t *expression, struct pod_cost cost)
{
    const char *scope = json_text(expression, "scopeName");
    bool has_deadline = cost.terms && cost.terms->has_deadline;
    bool is_best_effort =
        !resources_get(cost.requests, "cpu") && !resources_get(cost.requests, "memory");
    if (text_is(scope, "PriorityClass"))
        return has_class(expression, cost.priority_class);
    if (text_is(scope, "CrossNamespacePodAffinity"))
        return cost.terms && cost.terms->spans_namespaces;
    return text_is(scope, has_deadline ? "Terminating" : "NotTerminating") ||
           text_is(scope, is_best_effort ? "BestEffort" : "NotBestEffort");
}

bool quota_applies(const struct quota *quota, struct pod_cost cost)
{
    if (!quota->scopes)
        return true;
    ARENA(scratch);
    const json_t *expressions = json_at(json_parse(scratch, quota->scopes), "matchExpressions");
    json_each(expression, expressions)
        if (!is_in_scope(expression, cost))
            return false;
    return true;
}

static quantity counts_for(const char *key, struct pod_cost cost)
{
    if (text_is(key, "pods") || text_is(key, "count/pods"))
        return QUANTITY_ONE;
    if (text_starts(key, "requests."))
        return resources_get(cost.requests, key + strlen("requests."));
    if (!text_starts(key, "limits."))
        return strchr(key, '/') ? 0 : resources_get(cost.requests, key);
    const char *resource = key + strlen("limits.");
    quantity limit = cost.terms ? resources_get(cost.terms->limits, resource) : 0;
    /* A pod is stored only if it has these two, and no limit is below its request. */
    bool is_required = text_is(resource, "cpu") || text_is(resource, "memory");
    return limit || !is_required ? limit : resources_get(cost.requests, resource);
}

const char *quota_key(struct arena *arena, const struct quota *quota, const char *key)
{
    return arena_printf(arena, "/%s/%s", text_or(quota->name, ""), key);
}

struct resources quota_charge(struct arena *arena, struct list quotas, struct pod_cost cost)
{
    struct resources charge = {0};
    list_each(const struct quota, quota, quotas) {
        if (!cost.requests.count || !quota_applies(quota, cost))
            continue;
        list_each(const char, key, quota->keys)
            charge =
                resources_with(arena, charge, quota_key(arena, quota, key), counts_for(key, cost));
    }
    return charge;
}

static struct resources sum_up(struct arena *arena, struct list quotas, bool of_used)
{
    struct resources sum = {0};
    list_each(const struct quota, quota, quotas)
        list_each(const char, key, quota->keys)
            sum = resources_with(arena, sum, quota_key(arena, quota, key),
                                 resources_get(of_used ? quota->used : quota->hard, key));
    return sum;
}

struct resources quota_hard(struct arena *arena, struct list quotas)
{
    return sum_up(arena, quotas, false);
}

struct resources quota_used(struct arena *arena, struct list quotas)
{
    return sum_up(arena, quotas, true);
}

struct quota_shortage quota_shortage(struct list quotas, struct resources taken,
                                     struct resources charge)
{
    ARENA(scratch);
    list_each(const struct quota, quota, quotas)
        list_each(const char, key, quota->keys) {
            const char *name = quota_key(scratch, quota, key);
            quantity left =
                quantity_clamp(resources_get(quota->hard, key) - resources_get(taken, name));
            if (resources_get(charge, name) > left)
                return (struct quota_shortage){quota, key, resources_get(charge, name), left};
        }
    return (struct quota_shortage){0};
}

struct quota_shortage quota_shortage_of_group(struct list quotas, struct resources reserved)
{
    ARENA(scratch);
    struct resources charge = {0};
    list_each(const struct quota, quota, quotas)
        resources_each(amount, reserved)
            charge = resources_with(scratch, charge, quota_key(scratch, quota, amount->name),
                                    amount->value);
    return quota_shortage(quotas, quota_used(scratch, quotas), charge);
}

const char *quota_describe(struct arena *arena, struct quota_shortage shortage, const char *who)
{
    const char *key = shortage.key;
    bool has_prefix = text_starts(key, "requests.") || text_starts(key, "limits.");
    const char *unit = has_prefix ? strchr(key, '.') + 1 : key;
    return arena_printf(arena, "ResourceQuota \"%s\" has %s of its %s %s free, and %s needs %s",
                        shortage.quota->name, resources_format(arena, unit, shortage.left),
                        resources_format(arena, unit, resources_get(shortage.quota->hard, key)),
                        key, who, resources_format(arena, unit, shortage.need));
}
