#include "lib/schedulers/volcano/config.h"

#include "lib/base/manifest.h"
#include "lib/base/text.h"

#include <string.h>

#define CONFIG_SUFFIX "-scheduler-configmap"
#define SKIPPED "reclaim-config and queue-hierarchy"

static const struct kube_resource deployments = {"/apis/apps/v1", "deployments"};
static const struct kube_resource config_maps = {"/api/v1", "configmaps"};

struct location {
    const char *namespace, *name;
};

static long minor_of(struct arena *arena, const char *image)
{
    const char *tag = image ? text_or(strstr(image, ":v1."), strstr(image, ":1.")) : NULL;
    struct list numbers = text_split(arena, text_or(tag, ""), ".-@");
    long minor = 0;
    if (numbers.count > 1)
        text_to_count(numbers.items[1], INT16_MAX, &minor);
    return minor;
}

/* Anyone can label a Deployment, so the ConfigMap must also be named as Volcano's chart does. */
static struct location find_installation(struct config *config)
{
    struct location found = {"volcano-system", "volcano" CONFIG_SUFFIX};
    struct kube_query query = {&deployments, .labels = "app=volcano-scheduler"};
    const json_t *listed =
        findings_list(config->findings, &query, "what holds for only some of Volcano's releases");
    json_each(deployment, listed) {
        const json_t *spec = json_at(deployment, "spec", "template", "spec");
        const char *image = json_text(json_array_get(json_at(spec, "containers"), 0), "image");
        json_each(volume, json_at(spec, "volumes")) {
            const char *name = json_text(volume, "configMap", "name");
            if (!text_ends(name, CONFIG_SUFFIX))
                continue;
            found = (struct location){json_text(deployment, "metadata", "namespace"), name};
            config->minor = minor_of(config->arena, image);
        }
    }
    return found;
}

static void parse(struct config *config, const char *text)
{
    struct list documents = {0};
    struct error error;
    fail(&error, CONFIG_KEY " is missing or empty");
    if (!manifests_parse(config->arena, CONFIG_KEY, text, strlen(text), &documents, &error) ||
        !documents.count) {
        findings_add(config->findings, CHECK_RECLAIM, SEVERITY_WARNING, config->object,
                     "correct it; docs/reclaim.md has an example", "%s", error.message);
        return;
    }
    config->conf = ((const struct manifest *)documents.items[0])->object;
    config->actions =
        text_split(config->arena, text_or(json_text(config->conf, "actions"), ""), ",");
}

static void fetch(struct config *config)
{
    const char *config_map = config->checkup->config_map;
    struct arena *arena = config->arena;
    struct location found = find_installation(config);
    if (config_map) {
        struct list parts = text_split(arena, config_map, "/");
        found = (struct location){parts.items[0], parts.items[1]};
    }
    config->object = findings_object(arena, "ConfigMap", found.namespace, found.name);

    struct error error = {0};
    struct kube_call call = {.path = kube_path(arena, &config_maps, found.namespace, found.name),
                             .deadline = clock_now() + MINUTE};
    const json_t *object = kube_send_json(config->findings->client, arena, &call, &error);
    config->config_map = object;
    if (object)
        parse(config, text_or(json_text(object, "data", CONFIG_KEY), ""));
    else if (error.status != HTTP_NOT_FOUND)
        findings_skip(config->findings, "get", &config_maps, found.namespace, &error, SKIPPED);
    else if (config_map || config_has_shares(config))
        findings_add(config->findings, CHECK_SKIPPED, SEVERITY_INFO, config->object,
                     "name the scheduler's with --scheduler-config",
                     "not checked: " SKIPPED " (there is no such ConfigMap)");
}

struct config config_read(struct checkup *checkup)
{
    struct config config = {checkup->findings->arena, checkup, checkup->findings};
    fetch(&config);
    if (!config.conf)
        return config;
    checkup->setup.ignores_hierarchy =
        !config_enables(config_plugin(&config, "capacity"), "enableHierarchy");
    checkup->setup.never_enqueues = !config_runs(&config, "enqueue");
    checkup->setup.never_evicts =
        !config_runs(&config, "reclaim") && !config_runs(&config, "gangreclaim") &&
        !config_runs(&config, "preempt") && !config_runs(&config, "gangpreempt");
    return config;
}

bool config_has_shares(const struct config *config)
{
    list_each(const struct queue, queue, config->checkup->capacity->queues)
        if (queue->parent && queue->deserved.count)
            return true;
    return false;
}

bool config_runs(const struct config *config, const char *action)
{
    return text_among(action, config->actions);
}

struct config_plugin config_plugin(const struct config *config, const char *name)
{
    json_each(tier, json_at(config->conf, "tiers"))
        json_each(plugin, json_at(tier, "plugins"))
            if (text_is(json_text(plugin, "name"), name))
                return (struct config_plugin){plugin, tier_index, plugin_index};
    return (struct config_plugin){0};
}

bool config_enables(struct config_plugin plugin, const char *option)
{
    const json_t *value = json_at(plugin.options, option);
    return value ? json_is_true(value) : plugin.options && !text_is(option, "enableHierarchy");
}
