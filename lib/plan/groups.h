/*
 * For a scheduler that has groups: one for each job, from its first pod to its last. The first four
 * are the parts of struct scheduler.
 */
#pragma once

#include "lib/plan/job.h"

bool groups_is_marked(struct job *job, const struct spark_pod *pod);
void groups_admit(struct job *job);
void groups_reconcile(struct job *job);
void groups_preview(struct job *job);

/* The job's operator is creating `group`. */
void groups_admit_group(struct job *job, const struct group *group);

/* The last steps of the above, for a scheduler that has a further kind of group to look after. */
void groups_align(struct job *job, const struct group *group);
void groups_show(struct job *job, const struct group *wanted);
void groups_patch(struct job *job, const struct group *group, struct group *wanted);
