/*
 * Spark's VolcanoFeatureStep. It applies a group from a template, creates the driver in it, and
 * then applies the group again with the driver as its owner.
 */
#pragma once

#include "lib/plan/job.h"

bool feature_step_is_on(const struct spark_app *app);

/* The queue and priority class that Spark's podGroupTemplateFile gave this run. */
struct placement feature_step_template(const struct job *job);

/* Copies those to the incoming driver, since Spark's group may go. */
void feature_step_remember_template(struct job *job);

/* After groups_reconcile: deletes a run's group that is provably Spark's, and of no use. */
void feature_step_sweep(struct job *job);
