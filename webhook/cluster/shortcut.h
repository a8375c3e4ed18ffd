/*
 * Which decisions may be written without lists.
 *
 * A list of a job's pods makes the API server go through the whole namespace. In a job's ordinary
 * life none is needed: every write is conditional on the group's version, and one or two objects
 * that are read by name rule out the rest. Whatever is out of the ordinary, such as a denial, a
 * smaller reservation, a rerun or a job with no driver, is decided again from VIEW_LIVE.
 *
 * Queues come from the cache here, so a change to one takes effect once its watch shows it. The
 * reconciler then looks at every job again, but a job that has started by then goes on.
 */
#pragma once

#include "webhook/cluster/view.h"

/* Each is about a decision from `view`, which is VIEW_BRIEF or VIEW_NAMED. */
bool shortcut_admits_driver(const struct view *view, const struct decision *decision,
                            const struct spark_pod *driver);
bool shortcut_admits_group(const struct decision *decision);
bool shortcut_reconciles(const struct view *view, const struct decision *decision);

/* Whether that last one could hold for a decision from the cache, once its driver is read again. */
bool shortcut_may_reconcile(const struct decision *decision);

/* Whether a deletion needs no read but the list of pods that name the group. */
bool shortcut_deletes(const struct decision *decision);
