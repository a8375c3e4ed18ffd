/* Where a job stands. This is the one place that interprets an application's phase. */
#pragma once

#include "lib/plan/job.h"

/*
 * Sets the decision's state and, for a job that is over, its `why`. `job` holds only stored
 * objects, and `group`, which may be NULL, is the one called job->decision.group_name.
 */
enum job_state state_find(struct job *job, const struct group *group);

/* "WAITING", as in docs/architecture.md. */
const char *state_name(enum job_state state);

/* Whether, by its status, no run is under way. One that has ended counts only if asked. */
bool state_awaits_driver(const struct spark_app *app, bool even_if_ended);

/*
 * An operator submits again while the status still describes the attempt that failed. A group
 * prepared in that time notes the status that it saw, which tells it from the failed attempt's
 * group. This is that note, and NULL at any other time.
 */
const char *state_attempt(const struct job *job);

/* Whether the application is between attempts, and `group` is left from the one that is over. */
bool state_is_of_last_attempt(const struct job *job, const struct group *group);

/* Whether a group that was made at `since` has waited long enough for a pod to be given up. */
bool state_is_orphaned(struct job *job, time_t since);
