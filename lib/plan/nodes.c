#include "lib/plan/nodes.h"

#include "lib/base/keep.h"
#include "lib/base/text.h"

struct taint {
    const char *key, *value, *effect;
};

const struct shape nodes_shape[] = {
    {"metadata", SHAPE({"name"}, {"resourceVersion"}, {"labels"})},
    {"spec", SHAPE({"unschedulable"}, {"taints", SHAPE({"key"}, {"value"}, {"effect"})})},
    {"status", SHAPE({"allocatable"}, {"conditions", SHAPE({"type"}, {"status"})})},
    {0},
};

static uint64_t hash_label(const char *key, const json_t *value)
{
    return text_hash(text_hash(TEXT_HASH_SEED, key), json_string_value(value));
}

static void read_labels(struct keeper *keeper, const json_t *labels, struct node *node)
{
    if (!keeper_has_room(keeper, "labels", json_object_size(labels) * sizeof *node->labels))
        return;
    node->labels = arena_alloc(keeper->arena, json_object_size(labels), sizeof *node->labels);
    json_each_field(key, value, labels)
        node->labels[node->label_count++] = hash_label(key, value);
}

struct node *nodes_read(struct arena *arena, const json_t *object)
{
    struct keeper keeper = keeper_open(arena);
    struct node *node = ARENA_NEW(arena, struct node);
    const json_t *ready = json_find(json_at(object, "status", "conditions"), "type", "Ready");
    node->takes_pods = !json_is_true(json_at(object, "spec", "unschedulable")) &&
                       (!ready || text_is(json_text(ready, "status"), "True"));
    if (node->takes_pods)
        node->allocatable =
            keep_resources_at(&keeper, "allocatable", json_at(object, "status", "allocatable"));
    read_labels(&keeper, json_at(object, "metadata", "labels"), node);
    json_each(taint, json_at(object, "spec", "taints"))
        if (json_text(taint, "key") && !text_is(json_text(taint, "effect"), "PreferNoSchedule") &&
            keeper_has_room(&keeper, "taints", sizeof(struct taint)))
            list_append(arena, &node->taints,
                        ARENA_MAKE(arena, struct taint, json_keep(arena, taint, "key"),
                                   json_keep(arena, taint, "value"),
                                   json_keep(arena, taint, "effect")));
    return node;
}

/* A node with too many labels to keep is given the benefit of the doubt. */
static bool has_label(const struct node *node, const char *key, const json_t *value)
{
    uint64_t wanted = hash_label(key, value);
    for (size_t i = 0; i < node->label_count; i++)
        if (node->labels[i] == wanted)
            return true;
    return !node->labels;
}

static bool is_selected(const struct node *node, const json_t *selector)
{
    json_each_field(key, value, selector)
        if (!has_label(node, key, value))
            return false;
    return true;
}

static bool tolerates(const json_t *toleration, const struct taint *taint)
{
    const char *key = json_text(toleration, "key");
    const char *effect = json_text(toleration, "effect");
    if ((key && !text_is(key, taint->key)) || (effect && !text_is(effect, taint->effect)))
        return false;
    /* Any other operator, such as Exists, is not about equal values. */
    return !text_is(text_or(json_text(toleration, "operator"), "Equal"), "Equal") ||
           text_is(json_text(toleration, "value"), taint->value);
}

static const struct taint *untolerated(const struct node *node, const json_t *tolerations)
{
    list_each(const struct taint, taint, node->taints) {
        bool is_tolerated = false;
        json_each(toleration, tolerations)
            is_tolerated |= tolerates(toleration, taint);
        if (!is_tolerated)
            return taint;
    }
    return NULL;
}

bool nodes_are_tolerated(const struct node *node, const json_t *tolerations)
{
    return !untolerated(node, tolerations);
}

/* The label that no node has at all, if there is one, and otherwise all of them. */
static const char *missing_labels(struct arena *arena, struct list nodes, const json_t *selector)
{
    const char *all = NULL;
    json_each_field(key, value, selector) {
        const char *label =
            arena_printf(arena, "%s=%s", key, text_or(json_string_value(value), ""));
        bool exists = false;
        list_each(const struct node, node, nodes)
            exists |= has_label(node, key, value);
        if (!exists)
            return label;
        all = all ? arena_printf(arena, "%s,%s", all, label) : label;
    }
    return all;
}

static struct node_problem too_large(struct arena *arena, struct resources requests,
                                     struct resources largest)
{
    const char *fix = "make the pod smaller and submit again, or add a larger node";
    resources_each(need, requests)
        if (need->value > resources_get(largest, need->name))
            return (struct node_problem){
                "no-node-large-enough",
                arena_printf(
                    arena, "needs %s %s, but no node that it may use has more than %s",
                    resources_format(arena, need->name, need->value), need->name,
                    resources_format(arena, need->name, resources_get(largest, need->name))),
                fix};
    return (struct node_problem){
        "no-node-large-enough",
        arena_printf(arena, "needs %s, which no one node has", resources_describe(arena, requests)),
        fix};
}

static struct node_problem tainted(struct arena *arena, const struct taint *taint)
{
    return (struct node_problem){
        "taints",
        arena_printf(arena, "does not tolerate %s%s%s:%s, and no node without a taint suits it",
                     taint->key, taint->value ? "=" : "", text_or(taint->value, ""),
                     text_or(taint->effect, "")),
        "add that toleration and submit again, or remove the taint from a node"};
}

struct node_problem nodes_check(struct arena *arena, const struct capacity *capacity,
                                struct resources requests, const char *placement)
{
    if (!capacity->all_nodes.count)
        return (struct node_problem){0};
    const json_t *spec = json_parse(arena, placement);
    const json_t *selector = json_at(spec, "nodeSelector");
    bool any_is_selected = false;
    bool any_takes_pods = false;
    const struct taint *in_the_way = NULL;
    struct resources largest = {0};
    list_each(const struct node, node, capacity->all_nodes) {
        bool selected = is_selected(node, selector);
        any_is_selected |= selected;
        if (!selected || !node->takes_pods)
            continue;
        any_takes_pods = true;
        const struct taint *taint = untolerated(node, json_at(spec, "tolerations"));
        bool fits = resources_fit(requests, node->allocatable);
        if (fits && !taint)
            return (struct node_problem){0};
        if (fits)
            in_the_way = taint;
        if (!resources_fit(node->allocatable, largest))
            largest = resources_max(arena, largest, node->allocatable);
    }
    if (!any_is_selected)
        return (struct node_problem){
            "node-selector",
            arena_printf(arena, "selects %s, which no node has",
                         missing_labels(arena, capacity->all_nodes, selector)),
            "correct the node selector and submit again, or give a node that label"};
    if (!any_takes_pods)
        return (struct node_problem){"no-nodes",
                                     "may use only nodes that are cordoned or not ready",
                                     "uncordon or repair one of them"};
    return in_the_way ? tainted(arena, in_the_way) : too_large(arena, requests, largest);
}
