#include "lib/plan/membership.h"

#include "lib/base/text.h"
#include "lib/plan/state.h"

#include <string.h>

static const char *asked_for(const struct job *job, struct spark_marks marks)
{
    const char *name = scheduler_group_of(job->scheduler, marks);
    if (name || !job->scheduler->groups->alias)
        return name;
    /* The scheduler ignores the alias, so without us a missing group would hold nothing up. */
    const char *alias = pairs_get(marks.annotations, job->scheduler->groups->alias);
    return job_find_group(job, alias) ? alias : NULL;
}

const char *membership_declared(const struct job *job)
{
    for (int role = 0; job->app && role < SPARK_ROLES; role++) {
        const char *name = asked_for(job, job->app->roles[role].marks);
        /* Spark fills in {{APP_ID}}, so only the pod knows such a name. */
        if (name && !strstr(name, "{{"))
            return name;
    }
    return NULL;
}

/* A group that the user chose, as opposed to one that Spark or the operator named. */
static const char *users_group(const struct job *job)
{
    const char *declared = membership_declared(job);
    const char *name = asked_for(job, job->incoming->marks);
    if (declared || !name)
        return declared;
    struct job_key key = {SCOPE_APPLICATION};
    if (job->app && job->app->launcher->chooses_scheduler)
        key = (struct job_key){SCOPE_APPLICATION, NULL, job->app->name, job->app->launcher};
    bool is_generated = text_is(name, group_name(job->arena, job->scheduler, key)) ||
                        text_is(name, job_run_group(job, job->run));
    return is_generated ? NULL : name;
}

/*
 * An executor may have to be admitted before the ordinary pod that owns it can be read. So that the
 * run stays together either way, such executors follow any that is already stored.
 */
static const char *fellows_group(const struct job *job)
{
    const struct spark_pod *owner = job->driver;
    if (!job->incoming->owner || job_spans_runs(job) ||
        (owner &&
         (owner->role == SPARK_DRIVER || !scheduler_group_of(job->scheduler, owner->marks))))
        return NULL;
    const struct spark_pod *fellow = job->view->pod(job->view, SPARK_EXECUTOR, job->key);
    if (!spark_pod_is_live(fellow) || !text_is(fellow->owner_uid, job->incoming->owner_uid))
        return NULL;
    const char *name = scheduler_group_of(job->scheduler, fellow->marks);
    return scheduler_made_group(job->scheduler, name) ? NULL : name;
}

/* Executors follow their stored driver, so that installing us in mid-job splits nothing. */
static const char *drivers_group(const struct job *job)
{
    const char *name = scheduler_group_of(job->scheduler, job->driver->marks);
    if (!scheduler_made_group(job->scheduler, name))
        return name;
    /* Nobody chose that group, and it was sized for a notebook or a server alone. */
    if (job->driver->role != SPARK_DRIVER || !job->driver->run)
        return NULL;
    const char *queue =
        pairs_get(job->incoming->marks.annotations, job->scheduler->queues->annotation);
    const struct group *group = queue ? job_find_group(job, name) : NULL;
    return group && !text_is(group->queue, queue) ? NULL : name;
}

bool membership_choose(struct job *job)
{
    const char *own = group_name(job->arena, job->scheduler, job->key);
    const char *name = job->incoming == job->executor ? fellows_group(job) : NULL;
    if (name) {
        job->decision.group_name = name;
        return text_is(name, own);
    }
    name = job->incoming == job->executor && job->driver ? drivers_group(job) : NULL;
    name = name ? name : users_group(job);
    job->decision.group_name = name ? name : own;
    return !name && own;
}

bool membership_operator_made(const struct job *job, const struct group *group)
{
    /* Ours, or an earlier attempt's, says only what the application used to ask for. */
    return group && !group->managed && group->owner.kind == OWNER_APPLICATION &&
           text_is(group->owner.uid, job->app->uid) && !state_is_of_last_attempt(job, group);
}
