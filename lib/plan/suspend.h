/*
 * Keeping drivers from filling a ResourceQuota. An application that can be suspended waits that
 * way. Of other jobs, only the driver that would complete a deadlock is refused.
 *
 * Each function needs a view that answers from the cache.
 */
#pragma once

#include "lib/plan/job.h"

/* Adds to the preview of a new application: a patch that suspends it, if it has to wait. */
void suspend_admit(struct plan_view *view, const struct spark_app *app, struct decision *preview);

/* The same for an update by which its owner suspends one that we hold. It is then theirs to resume.
 */
void suspend_leave_to_owner(struct plan_view *view, struct decision *preview);

/* Adds to the decision on a new driver: a denial, if no job could get an executor beside it. */
void suspend_check_driver(struct plan_view *view, const struct spark_pod *driver,
                          struct decision *decision);

/* Resumes a namespace's applications whose turn has come, and suspends any that came in a race. */
struct decision suspend_reconcile(struct plan_view *view, const char *namespace);

/* Resumes an application that we hold, whatever its quota. This one takes any view. */
struct decision suspend_hand_back(struct plan_view *view, const struct spark_app *listed);
