#include "lib/schedulers/volcano/pod_settings.h"

#include "lib/base/text.h"

#include <strings.h>

static const struct shape keys[] = {POD_SETTINGS_KEYS};

static bool is_topology(const char *key)
{
    return text_is(key, TOPOLOGY_MODE) || text_is(key, TOPOLOGY_TIER);
}

static const char *marked(struct spark_marks marks, const char *key)
{
    return text_or(pairs_get(marks.annotations, key), pairs_get(marks.labels, key));
}

static const char *asked_by(const struct job *job, enum spark_role role, const char *key)
{
    const struct spark_pod *pod = job_verified_pod(job, role);
    const char *value = job->app ? marked(job->app->roles[role].marks, key) : NULL;
    /* By the time that an executor shows it, the driver may run outside any place that suits. */
    bool is_too_late = role != job_first_role(job) && is_topology(key);
    if (!value && !is_too_late && job_has_member(job, pod))
        value = marked(pod->marks, key);
    /* On the group, one role's protection would keep the other from being reclaimed too. */
    bool protects = text_is(key, PREEMPTABLE) && !text_is(value, "true");
    return protects ? NULL : value;
}

const char *pod_settings_find(const struct job *job, const char *kept)
{
    json_auto_t *settings = json_object();
    json_object_update(settings, json_parse(job->arena, kept));
    for (size_t i = 0; i < COUNT(keys); i++) {
        const char *value = text_or(asked_by(job, SPARK_DRIVER, keys[i].name),
                                    asked_by(job, SPARK_EXECUTOR, keys[i].name));
        if (value)
            json_put(settings, text_json(value), keys[i].name);
    }
    return json_object_size(settings) ? json_format(job->arena, settings) : NULL;
}

void pod_settings_spell(struct arena *arena, json_t *object, const char *text)
{
    const json_t *settings = json_parse(arena, text);
    for (size_t i = 0; i < COUNT(keys); i++)
        if (json_text(settings, keys[i].name) && !is_topology(keys[i].name))
            json_put(object, json_incref(json_at(settings, keys[i].name)), "metadata",
                     "annotations", keys[i].name);
    /* To Volcano any mode but "soft" is hard, and a tier that is no number is dropped. */
    const char *mode = json_text(settings, TOPOLOGY_MODE);
    const char *tier = json_text(settings, TOPOLOGY_TIER);
    long highest;
    if (mode || tier)
        json_put(object, json_string(mode && !strcasecmp(mode, "soft") ? "soft" : "hard"), "spec",
                 "networkTopology", "mode");
    if (text_to_count(tier, INT32_MAX, &highest))
        json_put(object, json_integer(highest), "spec", "networkTopology", "highestTierAllowed");
}
