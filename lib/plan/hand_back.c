#include "lib/plan/hand_back.h"

#include "lib/base/text.h"
#include "lib/plan/wanted.h"

/* The group that a stored pod named until we put it in another, or NULL. */
static const char *replaced_group(const struct job *job, const struct spark_pod *pod)
{
    const struct group_rules *rules = job->scheduler->groups;
    const char *present =
        spark_pod_is_live(pod) ? scheduler_group_of(job->scheduler, pod->marks) : NULL;
    if (!present)
        return NULL;
    const char *original = pairs_get(pod->marks.annotations, REPLACED_GROUP);
    /* Release 0.1.0 kept no note, but Spark always gives its own group the same name. */
    if (!original && pod->role == SPARK_DRIVER && job->app && rules->spark_makes_group &&
        rules->spark_makes_group(job->app))
        original = job_run_group(job, pod->run);
    return text_is(original, present) ? NULL : original;
}

/* An operator's group that we have never written to has none of these. */
static bool has_our_marks(const struct group *group)
{
    if (group && group->hold != HOLD_NONE)
        return true;
    return group && group_is_ours(group) &&
           (group->managed || group->sizing.mode != MODE_UNSET || group_lets_nothing_run(group));
}

static bool is_needed_to_finish(const struct job *job)
{
    if (job->incoming->role != SPARK_EXECUTOR)
        return false;
    /* If the driver is outside its application's group, that group is left from an earlier run. */
    if (job_spans_runs(job) && job->driver && !job_has_member(job, job->driver))
        return false;
    const struct group *group = job_find_group(job, job->decision.group_name);
    if (!group || group_lets_nothing_run(group))
        return false;
    return has_our_marks(group) || replaced_group(job, job->driver);
}

void hand_back_admit(struct job *job)
{
    const char *named = scheduler_group_of(job->scheduler, job->incoming->marks);
    if (named && !text_is(named, job->decision.group_name))
        job_mark(job, "annotations", REPLACED_GROUP, named);
    job->decision.needed_to_finish = job->view->settings->audit && is_needed_to_finish(job);
}

void hand_back_restore(struct job *job, const struct spark_pod *pod)
{
    job->decision.group_name = replaced_group(job, pod);
    if (!job->decision.group_name || job_find_group(job, job->decision.group_name))
        return;
    const struct group *present =
        job_find_group(job, scheduler_group_of(job->scheduler, pod->marks));
    if (!present)
        return; /* The job cannot run anyway, and nothing says which queue it is in. */
    struct group *wanted = wanted_emptied(job, NULL);
    wanted->queue = present->queue;
    wanted->priority_class = present->priority_class;
    /* It stands in for Spark's own. As ours, it would get a second reservation if we came back. */
    wanted->managed = false;
    if (pod->role == SPARK_DRIVER)
        wanted->owner = (struct group_owner){OWNER_POD, pod->name, pod->uid};
    else if (pod->owner)
        wanted->owner = (struct group_owner){OWNER_POD, pod->owner, pod->owner_uid};
    wanted_compare(job, NULL, wanted, "created, because later executors will name it");
}

/* The operator names the group that it made on every pod, unless Spark then names another. */
static bool executors_will_join(const struct job *job, const struct group *group)
{
    return !group->managed && !replaced_group(job, job->driver) &&
           !replaced_group(job, job->executor);
}

void hand_back_release(struct job *job, const struct group *group)
{
    if (!has_our_marks(group) || group->terminating)
        return;
    job->decision.group_name = group->name;
    struct group *wanted = wanted_emptied(job, group);
    /* A plain job's holding group has no owner yet, and nobody else would ever delete it. */
    if (group->owner.kind == OWNER_NONE && job_has_member(job, job->driver))
        wanted->owner = (struct group_owner){OWNER_POD, job->driver->name, job->driver->uid};
    if (group_lets_nothing_run(group))
        wanted_compare(job, group, wanted, "minMember set to 1, so that its pods can start");
    else if (group->min_resources.count && !executors_will_join(job, group))
        wanted_compare(job, group, wanted,
                       "minResources removed, because later executors may be in another group");
}
