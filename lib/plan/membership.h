/* Which group a job's pods belong to. */
#pragma once

#include "lib/plan/job.h"

/* Sets the decision's group_name for the incoming pod. Returns whether we keep that group. */
bool membership_choose(struct job *job);

/* The group that the application's spec names as its own, or NULL. */
const char *membership_declared(const struct job *job);

/* Whether the operator made `group`, which may be NULL, for the application's present attempt. */
bool membership_operator_made(const struct job *job, const struct group *group);
