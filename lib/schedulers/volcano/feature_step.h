/*
 * Spark's VolcanoFeatureStep. It applies a group from a template, creates the driver in it, and
 * then applies the group again with the driver as its owner.
 *
 * If the job's pods stay in that group, we fill in what the template leaves unset. Volcano would
 * start the driver before that, so such a group is made a holding group as it is created.
 */
#pragma once

#include "lib/plan/job.h"

#define FEATURE_STEP_TEMPLATE_SETTING "spark.kubernetes.scheduler.volcano.podGroupTemplateFile"

bool feature_step_is_on(const struct spark_app *app);

/* The queue and priority class that Spark's podGroupTemplateFile gave this run. */
struct placement feature_step_template(const struct job *job);

/* Spark is applying `group`, or someone else is storing a run's group. */
void feature_step_admit_group(struct job *job, const struct group *group);

/* These come after groups_admit of a driver, groups_reconcile, and groups_preview. */
void feature_step_admit_driver(struct job *job);
void feature_step_reconcile(struct job *job);
void feature_step_preview(struct job *job);
