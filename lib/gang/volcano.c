#include "lib/gang/podgroups.h"

static const struct group_style style = {
    .api_version = GANG_VOLCANO_API,
    .key = "scheduling.k8s.io/group-name",
    .alias = "scheduling.volcano.sh/group-name",
    .prefix = "spark-",
    .suffix = "-pg",
    .has_queues = true,
    .reserves = true,
};

static void admit(struct job *job)
{
    podgroup_admit(job);
    if (job->incoming->role != SPARK_DRIVER)
        return;
    placing_remember_template(job);

    /* Pods are preemptable by default, and minMember does not say which pod is to be spared. */
    struct spark_marks marks = job->incoming->marks;
    if (job->settings->protect_drivers && !pairs_get(marks.annotations, GANG_PREEMPTABLE) &&
        !pairs_get(marks.labels, GANG_PREEMPTABLE))
        job_mark(job, "annotations", GANG_PREEMPTABLE, "false");
}

static void preview(struct job *job, struct gang_preview *result)
{
    podgroup_preview(job, result);
    if (job->app_asks && job->app->feature_step)
        job_advise(job, "TwoVolcanoIntegrations",
                   "%s turns on both batchScheduler and VolcanoFeatureStep; Spark's own group will "
                   "be replaced by %s, so remove the feature step",
                   job_describe(job), job->plan.group);
}

const struct scheduler volcano = {
    .id = GANG_VOLCANO,
    .groups = &style,
    .is_marked = podgroup_is_marked,
    .admit = admit,
    .reconcile = podgroup_reconcile,
    .preview = preview,
};
