/*
 * Each rule looks for one fault and mends it on the spot, so no fault is reported without its
 * remedy. A rule sees the work of those before it, and must not undo it.
 *
 * Volcano asks its plugins tier by tier, and the first tier with an answer decides. That holds for
 * who may be enqueued, who is starving and who may be evicted.
 */
#include "lib/schedulers/volcano/repair.h"

#include "lib/base/text.h"

struct draft {
    struct arena *arena;
    struct config *config;
    json_t *conf; /* The same as config->conf, to write to. */
    const char *tight_parent;
    struct list *changes;
};

static void record(struct draft *draft, const char *cause, const char *edit)
{
    list_append(draft->arena, draft->changes,
                ARENA_MAKE(draft->arena, struct repair_change, cause, edit));
}

static const char *join(struct arena *arena, struct list names)
{
    const char *text = NULL;
    list_each(const char, name, names)
        text = text ? arena_printf(arena, "%s, %s", text, name) : name;
    return text;
}

/* Editing the actions. */

/* The number of actions if it is not among them. */
static size_t action_position(const struct draft *draft, const char *action)
{
    struct list actions = draft->config->actions;
    size_t position = 0;
    while (position < actions.count && !text_is(actions.items[position], action))
        position++;
    return position;
}

/* Puts `replacement` wherever `action` is, or at the end. It may name several actions, or none. */
static void replace_action(struct draft *draft, const char *action, const char *replacement)
{
    struct list actions = {0};
    list_each(const char, old, draft->config->actions)
        list_append(draft->arena, &actions, text_is(old, action) ? replacement : old);
    if (!config_runs(draft->config, action))
        list_append(draft->arena, &actions, replacement);
    draft->config->actions = text_split(draft->arena, join(draft->arena, actions), ",");
    json_put(draft->conf, text_json(text_or(join(draft->arena, draft->config->actions), "")),
             "actions");
}

/* Editing the tiers. */

static struct config_plugin find(const struct draft *draft, const char *name)
{
    return config_plugin(draft->config, name);
}

static bool enables(const struct draft *draft, const char *name, const char *option)
{
    return config_enables(find(draft, name), option);
}

static void set_switch(struct draft *draft, const char *name, const char *option, bool on)
{
    json_put((json_t *)find(draft, name).options, json_boolean(on), option);
}

static json_t *plugins_of(const struct draft *draft, size_t tier)
{
    return json_at(json_array_get(json_at(draft->conf, "tiers"), tier), "plugins");
}

/* Removes a plugin, and its tier if that leaves it empty. The arena keeps the plugin. */
static json_t *take(struct draft *draft, const char *name)
{
    struct config_plugin plugin = find(draft, name);
    json_t *options = arena_json(draft->arena, json_incref((json_t *)plugin.options));
    json_t *plugins = plugins_of(draft, plugin.tier);
    json_array_remove(plugins, plugin.position);
    if (!json_array_size(plugins))
        json_array_remove(json_at(draft->conf, "tiers"), plugin.tier);
    return options;
}

static void move_before_capacity(struct draft *draft, const char *name)
{
    json_t *options = take(draft, name);
    struct config_plugin capacity = find(draft, "capacity");
    json_array_insert(plugins_of(draft, capacity.tier), capacity.position, options);
}

static void append_to_first_tier(struct draft *draft, const char *name)
{
    if (!json_is_array(json_at(draft->conf, "tiers")))
        json_put(draft->conf, json_array(), "tiers");
    if (!json_is_array(plugins_of(draft, 0)))
        json_array_insert_new(json_at(draft->conf, "tiers"), 0, json_pack("{s:[]}", "plugins"));
    json_array_append_new(plugins_of(draft, 0), json_pack("{s:s}", "name", name));
}

/* The names of the plugins that `wanted` accepts, in the order in which Volcano asks them. */
static struct list select_plugins(const struct draft *draft,
                                  bool (*wanted)(const struct draft *, const char *))
{
    struct list names = {0};
    json_each(tier, json_at(draft->conf, "tiers"))
        json_each(plugin, json_at(tier, "plugins")) {
            const char *name = json_text(plugin, "name");
            if (name && wanted(draft, name))
                list_append(draft->arena, &names, name);
        }
    return names;
}

/* Which plugins vote on what. */

static const struct voter {
    const char *name;
    bool in_reclaim;     /* It names victims, unless enableReclaimable is off. */
    bool in_gangreclaim; /* It names victims, whatever its switches. */
    bool only_shields;   /* In preempt it offers every pod but those that it protects. */
    bool guards_enqueue; /* It refuses jobs for a reason that capacity does not know. */
} voters[] = {
    {"priority", .in_gangreclaim = true},
    {"gang", .in_reclaim = true, .in_gangreclaim = true, .only_shields = true},
    {"conformance", .in_reclaim = true, .in_gangreclaim = true, .only_shields = true},
    {"pdb", .in_reclaim = true, .only_shields = true},
    {"cdp", .in_reclaim = true, .only_shields = true},
    {"resourcequota", .guards_enqueue = true},
    {"extender", .guards_enqueue = true},
};

static struct voter voter_named(const char *name)
{
    for (size_t i = 0; i < COUNT(voters); i++)
        if (text_is(voters[i].name, name))
            return voters[i];
    return (struct voter){0};
}

static bool names_reclaim_victims(const struct draft *draft, const char *name)
{
    struct voter voter = voter_named(name);
    if (voter.in_gangreclaim && config_runs(draft->config, "gangreclaim"))
        return true;
    if (text_is(name, "drf"))
        voter.in_reclaim = enables(draft, name, "enableHierarchy");
    if (text_is(name, "extender"))
        voter.in_reclaim =
            json_text(find(draft, name).options, "arguments", "extender.reclaimableVerb");
    return voter.in_reclaim && enables(draft, name, "enableReclaimable");
}

/* Within a tier, a plugin starts afresh when those before it agree on no victim. */
static bool overrules_capacity(const struct draft *draft, const char *name)
{
    struct config_plugin plugin = find(draft, name);
    struct config_plugin capacity = find(draft, "capacity");
    return names_reclaim_victims(draft, name) &&
           (plugin.tier != capacity.tier || plugin.position > capacity.position);
}

static bool is_heard_at_enqueue(const struct draft *draft, const char *name)
{
    return config_runs(draft->config, "enqueue") && enables(draft, name, "enableJobEnqueued") &&
           find(draft, name).tier <= find(draft, "capacity").tier;
}

static bool guards_enqueue(const struct draft *draft, const char *name)
{
    return voter_named(name).guards_enqueue && is_heard_at_enqueue(draft, name);
}

static bool preempts_in_tier(const struct draft *draft, const char *name, size_t tier)
{
    return enables(draft, name, "enablePreemptable") && find(draft, name).tier == tier;
}

static bool shields_from_preempt(const struct draft *draft, const char *name)
{
    return voter_named(name).only_shields && enables(draft, name, "enablePreemptable");
}

static bool preempts_blindly(const struct draft *draft, const char *name)
{
    size_t tier = find(draft, name).tier;
    return shields_from_preempt(draft, name) && !preempts_in_tier(draft, "priority", tier) &&
           !preempts_in_tier(draft, "drf", tier);
}

/* The rules. */

static void drop_unknown_action(struct draft *draft)
{
    long minor = draft->config->minor;
    if (!config_runs(draft->config, "gangreclaim") || !minor || minor >= GANGRECLAIM_SINCE)
        return;
    replace_action(draft, "gangreclaim", "");
    record(draft, "actions has gangreclaim, which Volcano lacks before 1.15",
           "removes gangreclaim");
}

static void run_reclaim(struct draft *draft)
{
    if (config_runs(draft->config, "reclaim"))
        return;
    bool by_gang = config_runs(draft->config, "gangreclaim");
    replace_action(draft, "reclaim", "reclaim");
    record(draft,
           by_gang ? "gangreclaim alone gives nothing to a job that wants more than its share"
                   : "queues have deserved shares, but actions lacks reclaim",
           "adds reclaim");
}

/* An unknown release is not given it: Volcano refuses a configuration with an unknown action. */
static void run_gangreclaim_first(struct draft *draft)
{
    if (!draft->tight_parent)
        return;
    if (config_runs(draft->config, "gangreclaim")) {
        if (action_position(draft, "gangreclaim") < action_position(draft, "reclaim"))
            return;
        replace_action(draft, "gangreclaim", "");
        record(draft, "reclaim comes first, and hides from gangreclaim the pods that fit a node",
               "lists gangreclaim before reclaim");
    } else if (draft->config->minor >= GANGRECLAIM_SINCE) {
        record(draft, repair_idle_reclaim(draft->arena, draft->tight_parent), "adds gangreclaim");
    } else {
        return;
    }
    replace_action(draft, "reclaim", "gangreclaim, reclaim");
}

static void use_capacity(struct draft *draft)
{
    const char *cause = "only the capacity plugin reads deserved shares";
    bool has_capacity = find(draft, "capacity").options;
    json_t *proportion = (json_t *)find(draft, "proportion").options;
    if (has_capacity && proportion) {
        take(draft, "proportion");
        record(draft, "proportion conflicts with capacity", "removes proportion");
    } else if (proportion) {
        json_put(proportion, json_string("capacity"), "name");
        record(draft, cause,
               "replaces proportion with capacity (weights then count for nothing, and a queue "
               "without spec.deserved only borrows)");
    } else if (!has_capacity) {
        append_to_first_tier(draft, "capacity");
        record(draft, cause, "adds capacity");
    }
}

static void let_capacity_name_victims(struct draft *draft)
{
    if (enables(draft, "capacity", "enableReclaimable"))
        return;
    set_switch(draft, "capacity", "enableReclaimable", true);
    record(draft, "capacity has no say in who is evicted", "sets enableReclaimable: true on it");
}

/* capacity admits or refuses every job, so guards that it overtakes must come along. */
static void move_capacity_up(struct draft *draft, size_t tier)
{
    struct list guards = select_plugins(draft, guards_enqueue);
    json_t *plugins = plugins_of(draft, tier);
    json_array_append(plugins, take(draft, "capacity"));
    list_each(const char, guard, guards)
        if (!is_heard_at_enqueue(draft, guard))
            move_before_capacity(draft, guard);
}

static void give_capacity_the_last_word(struct draft *draft)
{
    struct list rivals = select_plugins(draft, overrules_capacity);
    if (!rivals.count)
        return;
    bool heard_overcommit = is_heard_at_enqueue(draft, "overcommit");
    size_t first = find(draft, rivals.items[0]).tier;
    if (first < find(draft, "capacity").tier)
        move_capacity_up(draft, first);
    struct list left = select_plugins(draft, overrules_capacity);
    list_each(const char, name, left)
        move_before_capacity(draft, name);
    record(draft,
           arena_printf(draft->arena,
                        "other plugins (%s) overrule capacity, so a queue can be taken below its "
                        "share",
                        join(draft->arena, rivals)),
           heard_overcommit && !is_heard_at_enqueue(draft, "overcommit")
               ? "puts capacity in one tier with them, last (overcommit is then no longer asked)"
               : "puts capacity in one tier with them, last");
}

static void silence_overcommit(struct draft *draft)
{
    if (!is_heard_at_enqueue(draft, "overcommit"))
        return;
    set_switch(draft, "overcommit", "enableJobEnqueued", false);
    record(draft,
           "overcommit counts borrowed room as taken, so on full nodes it keeps out the job that "
           "would reclaim it",
           "sets enableJobEnqueued: false on overcommit");
}

static void let_priority_decide_starving(struct draft *draft)
{
    if (enables(draft, "priority", "enableJobStarving"))
        return;
    const char *cause =
        "only a starving job reclaims, and only priority calls a job starving for its executors";
    if (find(draft, "priority").options) {
        set_switch(draft, "priority", "enableJobStarving", true);
        record(draft, cause, "sets enableJobStarving: true on priority");
    } else {
        json_array_insert_new(plugins_of(draft, find(draft, "capacity").tier), 0,
                              json_pack("{s:s}", "name", "priority"));
        record(draft, cause, "adds priority");
    }
}

/* Once a pending executor makes a job starve, preempt looks for victims in that same job too. */
static void restrain_preempt(struct draft *draft)
{
    if (!config_runs(draft->config, "preempt") || !select_plugins(draft, preempts_blindly).count)
        return;
    if (!enables(draft, "priority", "enablePreemptable"))
        set_switch(draft, "priority", "enablePreemptable", true);
    struct list names = select_plugins(draft, shields_from_preempt);
    list_append(draft->arena, &names, "priority");
    list_each(const char, name, names)
        if (find(draft, name).tier != find(draft, "capacity").tier)
            move_before_capacity(draft, name);
    record(draft, "preempt would let a waiting executor evict any other, even of its own job",
           "has priority choose whom to preempt");
}

static void keep_gang_from_deciding_starving(struct draft *draft)
{
    if (!enables(draft, "gang", "enableJobStarving") ||
        find(draft, "gang").tier > find(draft, "priority").tier)
        return;
    set_switch(draft, "gang", "enableJobStarving", false);
    bool preempts =
        config_runs(draft->config, "preempt") || config_runs(draft->config, "gangpreempt");
    record(draft, "to gang, a job whose driver runs is not starving, so executors never reclaim",
           arena_printf(draft->arena,
                        "sets enableJobStarving: false on gang (any job can then %s for pods "
                        "beyond minMember)",
                        preempts ? "reclaim and preempt" : "reclaim"));
}

/* Alone, this fault is hierarchy.c's to report. It is mended here so that one command is enough. */
static void heed_hierarchy(struct draft *draft)
{
    if (!draft->changes->count || enables(draft, "capacity", "enableHierarchy"))
        return;
    list_each(const struct queue, queue, draft->config->checkup->capacity->queues)
        if (queue->parent && !text_is(queue->parent, VOLCANO_ROOT_QUEUE)) {
            set_switch(draft, "capacity", "enableHierarchy", true);
            record(draft, "parent queues are ignored", "sets enableHierarchy: true on capacity");
            return;
        }
}

const char *repair_idle_reclaim(struct arena *arena, const char *tight_parent)
{
    return arena_printf(arena,
                        "from Volcano 1.14, reclaim evicts nothing while a pod fits a node, even "
                        "if queue \"%s\" is full",
                        tight_parent);
}

struct repair repair_plan(const struct config *config, const char *tight_parent)
{
    /* The actions decide which plugins vote, and the switches depend on where plugins end up. */
    static void (*const rules[])(struct draft *) = {
        drop_unknown_action,
        run_reclaim,
        run_gangreclaim_first,
        use_capacity,
        let_capacity_name_victims,
        give_capacity_the_last_word,
        silence_overcommit,
        let_priority_decide_starving,
        restrain_preempt,
        keep_gang_from_deciding_starving,
        heed_hierarchy,
    };
    json_t *conf = arena_json(config->arena, json_deep_copy(config->conf));
    struct repair repair = {*config};
    repair.config.conf = conf;
    struct draft draft = {config->arena, &repair.config, conf, tight_parent, &repair.changes};
    for (size_t i = 0; i < COUNT(rules); i++)
        rules[i](&draft);
    return repair;
}
