/* The group that a job should have. Each starts from `stored`, which may be NULL. */
#pragma once

#include "lib/plan/job.h"

/* These two also set the decision's placement. The second goes by the decision's state. */
struct group *wanted_for_new_run(struct job *job, const struct group *stored);
struct group *wanted_for_live_job(struct job *job, const struct group *stored);

/* One that reserves nothing, and holds no pod back. */
struct group *wanted_emptied(const struct job *job, const struct group *stored);

/* Makes such a group hold its pods back. */
struct group *wanted_held(struct group *emptied, enum hold hold);

/* The group as it is, but for what spark-submit's settings say. A new one lets nothing run. */
struct group *wanted_with_note(struct job *job, const struct group *stored);

/* Turns `wanted` into a holding group, with nothing in it that only an unverified pod asks for. */
void wanted_hold(const struct job *job, struct group *wanted, const struct group *stored);

/* Decides to create or update the group, unless `stored` is already as wanted. */
void wanted_compare(struct job *job, const struct group *stored, struct group *wanted,
                    const char *why);
