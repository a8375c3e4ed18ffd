/*
 * Letting go of the jobs that we have changed, when we are uninstalled or only audit.
 *
 * A job's later executors are then admitted as Spark makes them. They may name a group that we
 * deleted, or name none and get one from Volcano, which the job's own reservation can keep out of
 * the queue. And nobody is left to complete a holding group.
 */
#include "lib/gang/podgroups.h"

#include "lib/base/text.h"

#define REPLACED_GROUP "spark-gang/replaced-group"

void hand_back_remember_group(struct job *job)
{
    const char *named = podgroup_named(job->scheduler->groups, job->incoming->marks);
    if (named && !text_is(named, job->plan.group))
        job_mark(job, "annotations", REPLACED_GROUP, named);
}

/* The group that a stored pod named until we put it in another, or NULL. */
static const char *replaced_group(const struct job *job, const struct spark_pod *pod)
{
    const struct group_style *style = job->scheduler->groups;
    const char *present = spark_pod_is_live(pod) ? podgroup_named(style, pod->marks) : NULL;
    if (!present)
        return NULL;
    const char *original = pairs_get(pod->marks.annotations, REPLACED_GROUP);
    /* Release 0.1.0 kept no note, but VolcanoFeatureStep always gives a driver the same name. */
    if (!original && pod->role == SPARK_DRIVER && style->has_queues && job->app &&
        job->app->feature_step)
        original = podgroup_name(job, (struct gang_key){.run = pod->run});
    return text_is(original, present) ? NULL : original;
}

/* Whether it waits for its first pod to be stored, or for a scheduling gate to be lifted. */
static bool is_holding(const struct gang_group *group)
{
    return group->min_member == GANG_HOLDING_MEMBERS;
}

/* An operator's group that we have never written to has none of these. */
static bool has_our_marks(const struct gang_group *group)
{
    return group && gang_group_is_ours(group) &&
           (group->managed || group->basis.mode || is_holding(group));
}

bool hand_back_job_needs_us(const struct job *job)
{
    if (job->incoming->role != SPARK_EXECUTOR)
        return false;
    /* The driver is outside its application's group, so that group is left from an earlier run. */
    if (job->key.app && job->driver)
        return false;
    const struct gang_group *group = podgroup_stored(job, job->plan.group);
    if (!group || is_holding(group))
        return false;
    return has_our_marks(group) || replaced_group(job, job->driver);
}

void hand_back_restore(struct job *job, const struct spark_pod *pod)
{
    job->plan.group = replaced_group(job, pod);
    if (!job->plan.group || podgroup_stored(job, job->plan.group))
        return;
    const struct gang_group *present =
        podgroup_stored(job, podgroup_named(job->scheduler->groups, pod->marks));
    if (!present)
        return; /* The job cannot run anyway, and nothing says which queue it is in. */
    struct desired empty = {{present->queue, present->priority_class}};
    if (pod->role == SPARK_DRIVER)
        empty.owner = (struct gang_owner){GANG_POD_OWNER, pod->name, pod->uid};
    else if (pod->owner)
        empty.owner = (struct gang_owner){GANG_POD_OWNER, pod->owner, pod->owner_uid};
    desired_write(job, &empty, NULL, "created, because later executors will name it");

    /* It stands in for Spark's own. As ours, it would get a second reservation if we came back. */
    json_object_del(json_at(job->plan.write.body, "metadata"), "labels");
}

/* The operator names the group that it made on every pod, unless Spark then names another. */
static bool executors_will_join(const struct job *job, const struct gang_group *group)
{
    return !group->managed && !replaced_group(job, job->driver) &&
           !replaced_group(job, job->executor);
}

void hand_back_release(struct job *job, const struct gang_group *group)
{
    if (!has_our_marks(group) || group->terminating)
        return;
    job->plan.group = group->name;
    struct desired empty = desired_empty(group);
    /* A plain job's holding group has no owner yet, and nobody else would ever delete it. */
    if (!group->owner.kind && podgroup_has(job, job->driver))
        empty.owner = (struct gang_owner){GANG_POD_OWNER, job->driver->name, job->driver->uid};
    if (is_holding(group))
        desired_write(job, &empty, group, "minMember set to 1, so that its pods can start");
    else if (group->min_resources.count && !executors_will_join(job, group))
        desired_write(job, &empty, group,
                      "minResources removed, because later executors may be in another group");
}
