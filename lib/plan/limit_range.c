#include "lib/plan/limit_range.h"

#include "lib/base/text.h"

const struct shape limit_range_shape[] = {
    {"metadata", SHAPE({"namespace"}, {"name"}, {"resourceVersion"})}, {"spec"}, {0}};

struct limit_range *limit_range_read(struct arena *arena, const json_t *object)
{
    struct keeper keeper = keeper_open(arena);
    return ARENA_MAKE(arena, struct limit_range, json_keep(arena, object, "metadata", "name"),
                      keep_json(&keeper, "spec", json_at(object, "spec")));
}

/* One item of one range. */
struct rule {
    struct arena *arena;
    const char *range;
    const json_t *item;
};

static struct resources amounts(struct rule rule, const json_t *object, const char *field)
{
    return resources_read(rule.arena, json_at(object, field));
}

/* The API server fills in a range's `default` from its `max`, and so on, but a file lacks them. */
static const char *give_defaults(struct rule rule, json_t *container)
{
    static const char *const sources[][2] = {
        {"limits", "default"},   {"limits", "max"},   {"requests", "defaultRequest"},
        {"requests", "default"}, {"requests", "max"}, {"requests", "min"}};
    json_t *resources = json_at(container, "resources");
    struct resources own = amounts(rule, resources, "limits");
    for (size_t i = 0; i < COUNT(sources); i++)
        json_each_field(name, value, json_at(rule.item, sources[i][1]))
            if (!json_at(resources, sources[i][0], name))
                json_put(resources, json_incref(value), sources[i][0], name);
    struct resources requests = amounts(rule, resources, "requests");
    struct resources limits = amounts(rule, resources, "limits");
    resources_each(limit, limits)
        if (!resources_get(own, limit->name) && resources_get(requests, limit->name) > limit->value)
            return arena_printf(
                rule.arena,
                "LimitRange \"%s\" gives a container a %s limit of %s, below its request of %s",
                rule.range, limit->name, resources_format(rule.arena, limit->name, limit->value),
                resources_format(rule.arena, limit->name, resources_get(requests, limit->name)));
    return NULL;
}

static const char *beyond(struct rule rule, const char *bound, const struct amount *allowed,
                          quantity asked)
{
    struct arena *arena = rule.arena;
    return arena_printf(arena, "LimitRange \"%s\" allows a %s %s %s %s, and not %s", rule.range,
                        text_is(json_text(rule.item, "type"), "Pod") ? "pod" : "container", bound,
                        resources_format(arena, allowed->name, allowed->value), allowed->name,
                        asked ? resources_format(arena, allowed->name, asked) : "an unset amount");
}

static const char *check(struct rule rule, struct resources requests, struct resources limits)
{
    struct resources minima = amounts(rule, rule.item, "min");
    struct resources maxima = amounts(rule, rule.item, "max");
    struct resources ratios = amounts(rule, rule.item, "maxLimitRequestRatio");
    resources_each(least, minima)
        if (resources_get(requests, least->name) < least->value)
            return beyond(rule, "at least", least, resources_get(requests, least->name));
    resources_each(most, maxima) {
        quantity limit = resources_get(limits, most->name);
        quantity request = resources_get(requests, most->name);
        if (!limit || limit > most->value || request > most->value)
            return beyond(rule, "at most", most, limit && request > limit ? request : limit);
    }
    resources_each(ratio, ratios) {
        double limit = (double)resources_get(limits, ratio->name);
        double request = (double)resources_get(requests, ratio->name);
        if (limit <= 0 || limit * (double)QUANTITY_ONE > request * (double)ratio->value)
            return arena_printf(
                rule.arena, "LimitRange \"%s\" needs a %s limit of at most %s times the request",
                rule.range, ratio->name, quantity_format(rule.arena, ratio->value, false));
    }
    return NULL;
}

static const char *check_container(struct rule rule, json_t *container)
{
    const json_t *resources = json_at(container, "resources");
    return check(rule, amounts(rule, resources, "requests"), amounts(rule, resources, "limits"));
}

/* Returns the first refusal. */
static const char *for_each_container(struct list rules, json_t *spec,
                                      const char *(*step)(struct rule, json_t *))
{
    struct list containers = {0};
    ARENA(scratch);
    json_each(container, json_at(spec, "containers"))
        list_append(scratch, &containers, container);
    json_each(container, json_at(spec, "initContainers"))
        list_append(scratch, &containers, container);
    const char *refusal = NULL;
    list_each(const struct rule, rule, rules)
        if (text_is(json_text(rule->item, "type"), "Container"))
            list_each(const json_t, container, containers)
                refusal = text_or(refusal, step(*rule, (json_t *)container));
    return refusal;
}

const char *limit_range_apply(struct arena *arena, struct list ranges, json_t *spec)
{
    struct list rules = {0};
    list_each(const struct limit_range, range, ranges) {
        const json_t *items = json_at(json_parse(arena, range->spec), "limits");
        json_each(item, items)
            list_append(arena, &rules, ARENA_MAKE(arena, struct rule, arena, range->name, item));
    }
    const char *invalid = for_each_container(rules, spec, give_defaults);
    const char *refusal = for_each_container(rules, spec, check_container);
    list_each(const struct rule, rule, rules)
        if (!refusal && text_is(json_text(rule->item, "type"), "Pod"))
            refusal =
                check(*rule, spark_pod_requests(arena, spec), spark_pod_terms(arena, spec).limits);
    return text_or(refusal, invalid);
}
