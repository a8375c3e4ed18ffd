/*
 * Letting go of the jobs that we have changed, when we are uninstalled or only audit.
 *
 * A job's later executors are then admitted as Spark makes them. They may name a group that we
 * deleted, or name none and get an automatic one, which the job's own reservation can keep out of
 * the queue. And nobody is left to complete a holding group.
 */
#pragma once

#include "lib/plan/job.h"

/* On a pod: the group that it named before we put it in another. */
#define REPLACED_GROUP "spark-gang/replaced-group"

/* Notes on the incoming pod which group it named instead, and whether its job now needs us. */
void hand_back_admit(struct job *job);

/* See planner_restore_group and planner_release_group. */
void hand_back_restore(struct job *job, const struct spark_pod *pod);
void hand_back_release(struct job *job, const struct group *group);
