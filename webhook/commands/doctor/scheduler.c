#include "webhook/commands/doctor/scheduler.h"

#include "lib/base/manifest.h"
#include "lib/base/text.h"
#include "webhook/commands/doctor/exam.h"

#include <string.h>

#define CONFIG_SUFFIX "-scheduler-configmap"
#define CONFIG_KEY "volcano-scheduler.conf"
#define SKIPPED "reclaim-config and queue-hierarchy"

static const struct kube_resource deployments = {"/apis/apps/v1", "deployments"};
static const struct kube_resource config_maps = {"/api/v1", "configmaps"};

struct installation {
    struct arena *arena;
    const char *namespace, *config_map;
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

/* Anyone can label a Deployment, so the ConfigMap must also be named as Volcano's chart does. */
static void note_deployment(void *context, const json_t *deployment)
{
    struct installation *found = context;
    const json_t *spec = json_at(deployment, "spec", "template", "spec");
    json_each(volume, json_at(spec, "volumes")) {
        const char *name = json_text(volume, "configMap", "name");
        if (!text_ends(name, CONFIG_SUFFIX))
            continue;
        found->namespace =
            arena_strdup(found->arena, json_text(deployment, "metadata", "namespace"));
        found->config_map = arena_strdup(found->arena, name);
        found->minor = minor_of(found->arena,
                                json_text(json_array_get(json_at(spec, "containers"), 0), "image"));
    }
}

static struct installation find_installation(struct exam *exam, const char *config_map)
{
    struct installation found = {exam->arena, "volcano-system", "volcano" CONFIG_SUFFIX};
    struct kube_query query = {&deployments, .labels = "app=volcano-scheduler"};
    struct error error = {0};
    if (!kube_list(exam->survey.client, &query, clock_now() + MINUTE, note_deployment, &found,
                   &error))
        exam_skip(exam, "list", &deployments, NULL, &error,
                  "what holds for only some of Volcano's releases");
    if (config_map) {
        struct list parts = text_split(exam->arena, config_map, "/");
        found.namespace = parts.items[0];
        found.config_map = parts.items[1];
    }
    return found;
}

static void parse(struct exam *exam, const char *text)
{
    struct volcano_scheduler *volcano = &exam->volcano;
    struct list documents = {0};
    struct error error;
    fail(&error, CONFIG_KEY " is missing or empty");
    if (!manifests_parse(exam->arena, CONFIG_KEY, text, strlen(text), &documents, &error) ||
        !documents.count) {
        findings_add(&exam->findings,
                     (struct finding){CHECK_RECLAIM, SEVERITY_WARNING, volcano->object,
                                      error.message, "correct it; docs/reclaim.md has an example"});
        return;
    }
    volcano->conf = ((const struct manifest *)documents.items[0])->object;
    volcano->actions =
        text_split(exam->arena, text_or(json_text(volcano->conf, "actions"), ""), ",");
}

void volcano_read(struct exam *exam, const char *config_map)
{
    struct arena *arena = exam->arena;
    struct installation found = find_installation(exam, config_map);
    exam->volcano.object = object_name(arena, "ConfigMap", found.namespace, found.config_map);
    exam->volcano.minor = found.minor;

    struct error error = {0};
    struct kube_call call = {.path =
                                 kube_path(arena, &config_maps, found.namespace, found.config_map),
                             .deadline = clock_now() + MINUTE};
    const json_t *object = kube_send_json(exam->survey.client, arena, &call, &error);
    if (object)
        parse(exam, text_or(json_text(object, "data", CONFIG_KEY), ""));
    else if (error.status != HTTP_NOT_FOUND)
        exam_skip(exam, "get", &config_maps, found.namespace, &error, SKIPPED);
    else if (config_map || queues_share(exam->capacity))
        findings_add(&exam->findings,
                     (struct finding){CHECK_SKIPPED, SEVERITY_INFO, exam->volcano.object,
                                      "not checked: " SKIPPED " (there is no such ConfigMap)",
                                      "name the scheduler's with --scheduler-config"});
}

bool volcano_runs(const struct volcano_scheduler *volcano, const char *action)
{
    return text_among(action, volcano->actions);
}

bool volcano_may_evict(const struct volcano_scheduler *volcano)
{
    static const char *const evicting[] = {"reclaim", "gangreclaim", "preempt", "gangpreempt"};
    for (size_t i = 0; i < COUNT(evicting); i++)
        if (volcano_runs(volcano, evicting[i]))
            return true;
    return !volcano->conf;
}

struct volcano_plugin volcano_plugin(const struct volcano_scheduler *volcano, const char *name)
{
    json_each(tier, json_at(volcano->conf, "tiers"))
        json_each(plugin, json_at(tier, "plugins"))
            if (text_is(json_text(plugin, "name"), name))
                return (struct volcano_plugin){plugin, tier_index};
    return (struct volcano_plugin){0};
}

bool volcano_enables(struct volcano_plugin plugin, const char *option)
{
    const json_t *value = json_at(plugin.options, option);
    return value ? json_is_true(value) : plugin.options && !text_is(option, "enableHierarchy");
}
