#include "lib/schedulers/volcano/config.h"

#include "lib/base/manifest.h"
#include "lib/base/text.h"

#include <string.h>

#define USUAL_NAMESPACE "volcano-system"
#define CONFIG_SUFFIX "-scheduler-configmap"
#define SKIPPED "reclaim-config and queue-hierarchy"

static const struct kube_resource deployments = {"/apis/apps/v1", "deployments"};
static const struct kube_resource config_maps = {"/api/v1", "configmaps"};

/* A scheduler's ConfigMap, and the release that reads it. */
struct installation {
    const char *namespace, *name;
    long minor;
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

/* One for each ConfigMap that a Deployment with the scheduler's label mounts. */
static struct list list_installations(struct config *config)
{
    struct list installations = {0};
    struct kube_query query = {&deployments, .labels = "app=volcano-scheduler"};
    const json_t *listed =
        findings_list(config->findings, &query, "what holds for only some of Volcano's releases");
    json_each(deployment, listed) {
        const json_t *spec = json_at(deployment, "spec", "template", "spec");
        const char *image = json_text(json_array_get(json_at(spec, "containers"), 0), "image");
        json_each(volume, json_at(spec, "volumes")) {
            struct installation one = {json_text(deployment, "metadata", "namespace"),
                                       json_text(volume, "configMap", "name"),
                                       minor_of(config->arena, image)};
            list_append(config->arena, &installations, ARENA_COPY(config->arena, one));
        }
    }
    return installations;
}

static bool share_config_map(const struct installation *a, const struct installation *b)
{
    return text_is(a->namespace, b->namespace) && text_is(a->name, b->name);
}

/* `path` is NAMESPACE/NAME. */
static struct installation named_installation(struct config *config, const char *path)
{
    struct list parts = text_split(config->arena, path, "/");
    struct installation named = {parts.items[0], parts.items[1]};
    struct list installations = list_installations(config);
    list_each(const struct installation, installation, installations)
        if (share_config_map(installation, &named))
            return *installation;
    return named;
}

/*
 * Anyone can label a Deployment, so one in Volcano's usual namespace comes first. Among several
 * others none is chosen, and the result has no name.
 */
static struct installation find_installation(struct config *config)
{
    const struct installation *found = NULL;
    bool are_several = false;
    struct list installations = list_installations(config);
    list_each(const struct installation, installation, installations) {
        if (!text_ends(installation->name, CONFIG_SUFFIX))
            continue;
        if (text_is(installation->namespace, USUAL_NAMESPACE))
            return *installation;
        are_several |= found && !share_config_map(found, installation);
        found = installation;
    }
    if (are_several)
        return (struct installation){0};
    return found ? *found : (struct installation){USUAL_NAMESPACE, "volcano" CONFIG_SUFFIX};
}

static void skip_until_named(struct config *config, const char *object, const char *cause)
{
    findings_add(config->findings, CHECK_SKIPPED, SEVERITY_INFO, object,
                 "name the scheduler's ConfigMap with --scheduler-config",
                 "not checked: " SKIPPED " (%s)", cause);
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
    struct installation found =
        config_map ? named_installation(config, config_map) : find_installation(config);
    if (!found.name) {
        skip_until_named(config, "Volcano", "several schedulers are installed");
        return;
    }
    config->minor = found.minor;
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
        skip_until_named(config, config->object, "there is no such ConfigMap");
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
