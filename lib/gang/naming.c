/* Which group a job's pods belong to. */
#include "lib/gang/podgroups.h"

#include "lib/base/text.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#define RUN_SUFFIX "-podgroup" /* As VolcanoFeatureStep names them. */

enum { NAME_LENGTH = 253, LABEL_LENGTH = 63, DIGEST_LENGTH = 9 };

/* Between its dots, each part of a name starts and ends with a letter or digit. */
static bool can_be_in_name(const char *id)
{
    return !strpbrk(id, "_ABCDEFGHIJKLMNOPQRSTUVWXYZ") && !strstr(id, "..") && !strstr(id, ".-") &&
           !strstr(id, "-.");
}

/*
 * An application id is any label value, so it may hold capitals and underscores, which a name may
 * not; and a name may be too long for the label that refers to it. A digest keeps those unique.
 */
static const char *legal_name(const struct job *job, const char *prefix, const char *id,
                              const char *suffix)
{
    size_t room = job->scheduler->groups->by_label ? LABEL_LENGTH : NAME_LENGTH;
    room -= strlen(prefix) + strlen(suffix);
    if (strlen(id) <= room && can_be_in_name(id))
        return arena_printf(job->arena, "%s%s%s", prefix, id, suffix);

    char *stem = arena_strndup(job->arena, id, strnlen(id, room - DIGEST_LENGTH));
    for (char *c = stem; *c; c++)
        *c = isalnum((unsigned char)*c) ? (char)tolower((unsigned char)*c) : '-';
    return arena_printf(job->arena, "%s%s-%08" PRIx32 "%s", prefix, stem,
                        (uint32_t)text_hash(TEXT_HASH_SEED, id), suffix);
}

const char *podgroup_name(const struct job *job, struct gang_key key)
{
    const struct group_style *style = job->scheduler->groups;
    if (key.app)
        return legal_name(job, style->prefix, key.app, style->suffix);
    return key.run ? legal_name(job, "", key.run, RUN_SUFFIX) : NULL;
}

static const char *between(struct arena *arena, const char *name, const char *prefix,
                           const char *suffix)
{
    size_t affixes = strlen(prefix) + strlen(suffix);
    if (!text_starts(name, prefix) || !text_ends(name, suffix) || strlen(name) <= affixes)
        return NULL;
    return arena_strndup(arena, name + strlen(prefix), strlen(name) - affixes);
}

struct gang_key podgroup_key(struct arena *arena, const struct group_style *style,
                             const struct gang_group *group)
{
    if (group->owner.kind == GANG_APP_OWNER)
        return (struct gang_key){group->namespace, .app = group->owner.name};
    struct gang_key key = {group->namespace, .run = between(arena, group->name, "", RUN_SUFFIX)};
    if (key.run)
        key.run = text_or(group->run, key.run);
    else
        key.app = between(arena, group->name, style->prefix, style->suffix);
    return key;
}

const char *podgroup_named(const struct group_style *style, struct spark_marks marks)
{
    return pairs_get(style->by_label ? marks.labels : marks.annotations, style->key);
}

static const char *asked_for(const struct job *job, struct spark_marks marks)
{
    const struct group_style *style = job->scheduler->groups;
    const char *name = podgroup_named(style, marks);
    if (name || !style->alias)
        return name;
    /* The scheduler ignores the alias, so without us a missing group would hold nothing up. */
    const char *alias = pairs_get(marks.annotations, style->alias);
    return podgroup_stored(job, alias) ? alias : NULL;
}

const char *podgroup_declared(const struct job *job)
{
    for (int role = 0; job->app && role < SPARK_ROLES; role++) {
        const char *name = asked_for(job, job->app->roles[role].marks);
        /* Spark fills in {{APP_ID}}, so only the pod knows such a name. */
        if (name && !strstr(name, "{{"))
            return name;
    }
    return NULL;
}

static const char *app_group_name(const struct job *job)
{
    bool kubeflow = job->app && job->app->launcher == SPARK_KUBEFLOW;
    return podgroup_name(job, (struct gang_key){.app = kubeflow ? job->app->name : NULL});
}

static const char *own_group(const struct job *job)
{
    const char *declared = podgroup_declared(job);
    const char *name = asked_for(job, job->incoming->marks);
    if (declared || !name)
        return declared;
    bool ours = text_is(name, app_group_name(job)) || text_is(name, podgroup_name(job, job->key));
    return ours ? NULL : name;
}

/* Executors follow their stored driver, so that installing us in mid-job splits nothing. */
static const char *drivers_group(const struct job *job)
{
    const char *name = podgroup_named(job->scheduler->groups, job->driver->marks);
    if (!gang_group_is_automatic(name))
        return name;
    /* Nobody chose that group, and it was sized for a notebook or a server alone. */
    if (job->driver->role != SPARK_DRIVER)
        return NULL;
    const char *queue = pairs_get(job->incoming->marks.annotations, GANG_QUEUE_ANNOTATION);
    const struct gang_group *group = queue ? podgroup_stored(job, name) : NULL;
    return group && !text_is(group->queue, queue) ? NULL : name;
}

bool podgroup_choose(struct job *job)
{
    if (job->incoming == job->executor && job->driver)
        job->plan.group = drivers_group(job);
    if (!job->plan.group)
        job->plan.group = own_group(job);
    if (job->plan.group)
        return false;
    if (job->app_asks)
        job->key = (struct gang_key){job->key.namespace, .app = job->app->name};
    job->plan.group = podgroup_name(job, job->key);
    return job->plan.group != NULL;
}

bool podgroup_has(const struct job *job, const struct spark_pod *pod)
{
    return spark_pod_is_live(pod) &&
           (pod == job->incoming ||
            text_is(podgroup_named(job->scheduler->groups, pod->marks), job->plan.group));
}

enum spark_role podgroup_first_role(const struct job *job)
{
    bool driver_is_outside = job->executor && !podgroup_has(job, job->driver);
    return driver_is_outside ? SPARK_EXECUTOR : SPARK_DRIVER;
}

const struct gang_group *podgroup_stored(const struct job *job, const char *name)
{
    return name ? job->view->group(job->view, job->scheduler->id, job->key.namespace, name) : NULL;
}

bool podgroup_is_operators(const struct job *job, const struct gang_group *group)
{
    /* Ours, or an earlier attempt's, says only what the application used to ask for. */
    return group && !group->managed && group->owner.kind == GANG_APP_OWNER &&
           text_is(group->owner.uid, job->app->uid) && !gang_is_of_last_attempt(job, group);
}

bool podgroup_is_marked(struct job *job, const struct spark_pod *pod)
{
    const char *name = app_group_name(job);
    return text_is(podgroup_named(job->scheduler->groups, pod->marks), name) ||
           podgroup_is_operators(job, podgroup_stored(job, name));
}
