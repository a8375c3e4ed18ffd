#include "lib/gang/pod_settings.h"

#include "lib/base/text.h"
#include "lib/gang/podgroups.h"

#include <strings.h>

#define TOPOLOGY_MODE "volcano.sh/network-topology-mode"
#define TOPOLOGY_TIER "volcano.sh/network-topology-highest-tier"

static const char *const keys[] = {
    GANG_PREEMPTABLE,
    "volcano.sh/cooldown-time",
    "volcano.sh/revocable-zone",
    "volcano.sh/jdb-min-available",
    "volcano.sh/jdb-max-unavailable",
    TOPOLOGY_MODE,
    TOPOLOGY_TIER,
};

static const char *marked(struct spark_marks marks, const char *key)
{
    return text_or(pairs_get(marks.annotations, key), pairs_get(marks.labels, key));
}

static const char *asked_by(const struct job *job, enum spark_role role, const char *key)
{
    const struct spark_pod *pod = job_pod(job, role);
    const char *value = job->app ? marked(job->app->roles[role].marks, key) : NULL;
    /* By the time that an executor shows it, the driver may run outside any place that suits. */
    bool is_too_late =
        role != podgroup_first_role(job) && text_starts(key, "volcano.sh/network-topology-");
    if (!value && !is_too_late && pod != job->incoming && podgroup_has(job, pod))
        value = marked(pod->marks, key);
    /* On the group, the driver's protection would keep its executors from being reclaimed too. */
    bool protects_driver =
        role == SPARK_DRIVER && text_is(key, GANG_PREEMPTABLE) && !text_is(value, "true");
    return protects_driver ? NULL : value;
}

static json_t *parse(const char *text)
{
    json_t *settings = text ? json_loads(text, 0, NULL) : NULL;
    if (json_is_object(settings))
        return settings;
    json_decref(settings);
    return json_object();
}

const char *pod_settings_find(const struct job *job, const char *kept)
{
    json_auto_t *settings = parse(kept);
    for (size_t i = 0; i < COUNT(keys); i++) {
        const char *value =
            text_or(asked_by(job, SPARK_DRIVER, keys[i]), asked_by(job, SPARK_EXECUTOR, keys[i]));
        if (value)
            json_put(settings, text_json(value), keys[i]);
    }
    return json_object_size(settings) ? json_format(job->arena, settings) : NULL;
}

/* As Volcano reads them: any mode but "soft" is hard, and a tier that is no number is dropped. */
static json_t *network_topology(const json_t *settings)
{
    const char *mode = json_text(settings, TOPOLOGY_MODE);
    const char *tier = json_text(settings, TOPOLOGY_TIER);
    if (!mode && !tier)
        return json_null();
    long highest;
    return json_pack("{s:s, s:o}", "mode", mode && !strcasecmp(mode, "soft") ? "soft" : "hard",
                     "highestTierAllowed",
                     text_to_count(tier, INT32_MAX, &highest) ? json_integer(highest)
                                                              : json_null());
}

void pod_settings_change(json_t *changes, const char *old, const char *new)
{
    if (text_is(old, new))
        return;
    json_auto_t *before = parse(old);
    json_auto_t *after = parse(new);
    for (size_t i = 0; i < COUNT(keys); i++) {
        const char *value = json_text(after, keys[i]);
        if (text_is(json_text(before, keys[i]), value))
            continue;
        if (text_is(keys[i], TOPOLOGY_MODE) || text_is(keys[i], TOPOLOGY_TIER))
            json_put(changes, network_topology(after), "spec", "networkTopology");
        else
            json_put(changes, json_string_or_null(value), "metadata", "annotations", keys[i]);
    }
    json_put(changes, json_string_or_null(new), "metadata", "annotations", GANG_SETTINGS_NOTE);
}
