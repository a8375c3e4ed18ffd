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
        key.name = job->app->name;
    bool is_generated = text_is(name, group_name(job->arena, job->scheduler, key)) ||
                        text_is(name, job_run_group(job, job->run));
    return is_generated ? NULL : name;
}

/* As one is if it had to be admitted before its owner could be read. */
static bool has_executor_in_own_group(const struct job *job)
{
    const struct spark_pod *sample = job->view->pod(job->view, SPARK_EXECUTOR, job->key);
    return spark_pod_is_live(sample) && text_is(scheduler_group_of(job->scheduler, sample->marks),
                                                group_name(job->arena, job->scheduler, job->key));
}

/* Executors follow their stored driver, so that installing us in mid-job splits nothing. */
static const char *drivers_group(const struct job *job)
{
    const char *name = scheduler_group_of(job->scheduler, job->driver->marks);
    bool is_automatic = scheduler_made_group(job->scheduler, name);
    /* Nobody chose an automatic group, and it was sized for a notebook or a server alone. */
    if (name && job->driver->role != SPARK_DRIVER)
        return is_automatic || has_executor_in_own_group(job) ? NULL : name;
    if (!is_automatic)
        return name;
    const char *queue =
        pairs_get(job->incoming->marks.annotations, job->scheduler->queues->annotation);
    const struct group *group = queue ? job_find_group(job, name) : NULL;
    return group && !text_is(group->queue, queue) ? NULL : name;
}

bool membership_choose(struct job *job)
{
    const char *name = job->incoming == job->executor && job->driver ? drivers_group(job) : NULL;
    name = name ? name : users_group(job);
    job->decision.group_name = name ? name : group_name(job->arena, job->scheduler, job->key);
    return !name && job->decision.group_name;
}

bool membership_operator_made(const struct job *job, const struct group *group)
{
    /* Ours, or an earlier attempt's, says only what the application used to ask for. */
    return group && !group->managed && group->owner.kind == OWNER_APPLICATION &&
           text_is(group->owner.uid, job->app->uid) && !state_is_of_last_attempt(job, group);
}
