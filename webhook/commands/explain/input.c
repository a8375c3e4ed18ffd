/* The files that `explain` is given, sorted into jobs and the cluster that they would run in. */
#include "lib/base/text.h"
#include "lib/registry/registry.h"
#include "webhook/cluster/cluster.h"
#include "webhook/commands/commands.h"
#include "webhook/commands/explain/explain.h"

#include <string.h>

enum { MOST_KINDS_NAMED = 8 };

static bool is_of_kind(const struct manifest *manifest, const struct kube_kind *kind)
{
    /* A fragment with no apiVersion is taken for the first kind of its name. */
    return kind && kind->api_version &&
           kube_kind_is(kind, text_or(json_text(manifest->object, "apiVersion"), kind->api_version),
                        json_text(manifest->object, "kind"));
}

const struct launcher *explain_launcher_of(const struct manifest *manifest)
{
    registry_each_launcher(launcher)
        if (is_of_kind(manifest, &launcher->kind) || is_of_kind(manifest, launcher->schedules))
            return launcher;
    return NULL;
}

static bool has_name(const struct kube_kind *kind, const char *name)
{
    return kind && kind->api_version && text_is(kind->kind, name);
}

/* The API versions in which a kind of this name is a job, or NULL if there are none. */
static const char *versions_read(struct arena *arena, const char *name)
{
    const char *versions = NULL;
    registry_each_launcher(launcher)
        if (has_name(&launcher->kind, name) || has_name(launcher->schedules, name))
            versions = arena_printf(arena, "%s%s%s", text_or(versions, ""), versions ? " and " : "",
                                    launcher->kind.api_version);
    return versions;
}

/* Other vendors use the same kinds' names for other fields, and the webhook never sees theirs. */
static bool add_object(struct arena *arena, struct explain_input *input,
                       const struct manifest *manifest, struct error *error)
{
    const char *kind = json_text(manifest->object, "kind");
    const char *version = json_text(manifest->object, "apiVersion");
    bool is_job = explain_launcher_of(manifest) != NULL;
    const char *known = is_job ? NULL : versions_read(arena, kind);
    if (known)
        return fail(error,
                    "%s:%zu: this %s is of API group %.*s, which spark-gang does not read, here or "
                    "in a cluster; it reads %s",
                    manifest->file, manifest->line, kind, (int)strcspn(version, "/"), version,
                    known);
    list_append(arena, is_job ? &input->jobs : &input->others, manifest);
    input->shows_cluster |= !is_job && kinds_named(version, kind);
    return true;
}

static void report(struct explain_input *input, const struct error *error)
{
    cannot_run("%s", error->message);
    input->incomplete = true;
}

void explain_read(struct arena *arena, const char *path, struct explain_input *input)
{
    struct list files = manifests_files(arena, path);
    list_each(const char, file, files) {
        struct list manifests = {0};
        struct error error;
        if (!manifests_read(arena, file, &manifests, &error))
            report(input, &error);
        list_each(const struct manifest, manifest, manifests)
            if (!add_object(arena, input, manifest, &error))
                report(input, &error);
    }
}

const char *explain_kinds_read(struct arena *arena, const struct explain_input *input)
{
    struct list kinds = {0};
    const char *text = NULL;
    list_each(const struct manifest, manifest, input->others) {
        const char *kind = text_or(json_text(manifest->object, "kind"), "objects with no kind");
        if (text_among(kind, kinds))
            continue;
        if (kinds.count == MOST_KINDS_NAMED)
            return arena_printf(arena, "%s and more", text);
        list_append(arena, &kinds, kind);
        text = text ? arena_printf(arena, "%s, %s", text, kind) : kind;
    }
    return text_or(text, "nothing");
}

/* A scheduler makes its default queue itself, so people's files seldom have it. */
static void add_default_queue(struct cluster *cluster, const struct scheduler *scheduler)
{
    ARENA(arena);
    const struct queue_rules *rules = scheduler->queues;
    struct capacity capacity = cluster_capacity(cluster, arena, scheduler);
    if (!capacity.queues_known || capacity_queue(&capacity, rules->default_queue))
        return;
    json_auto_t *queue =
        json_pack("{s:s,s:s,s:{s:s}}", "apiVersion", rules->kind.api_version, "kind",
                  rules->kind.kind, "metadata", "name", rules->default_queue);
    cluster_add(cluster, queue);
}

void explain_fill_cluster(struct cluster *cluster, const struct explain_input *input)
{
    list_each(const struct manifest, manifest, input->others)
        cluster_add(cluster, manifest->object);
    registry_each_scheduler(scheduler)
        if (scheduler->queues)
            add_default_queue(cluster, scheduler);
}
