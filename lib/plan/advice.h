/*
 * Settings that Spark and its operator accept, but that will not do what their author meant.
 * Admission, `explain` and `doctor` all give these notices. They change nothing that is written.
 */
#pragma once

#include "lib/plan/decision.h"
#include "lib/plan/launcher.h"
#include "lib/plan/view.h"

/* Appends the notices that hold whether or not the job has started. */
void advice_on_settings(struct plan_view *view, const struct spark_app *app, struct list *notices);

/* Adds to a job's preview a notice for pods that no present node could take, and none is to come.
 */
void advice_on_nodes(struct plan_view *view, const struct spark_app *app, struct decision *preview);

/* The same for pods that the API server would refuse, and for a limit on how long the job may wait.
 */
void advice_on_namespace(struct plan_view *view, const struct spark_app *app,
                         struct decision *preview);

/* The known name that `name` differs from only in case, or NULL. */
const char *advice_respell_scheduler(const struct settings *settings, const char *name);

/* An operator whose applications have options for a scheduler can be given a default one. */
static inline bool advice_may_have_default(const struct launcher *launcher)
{
    return launcher->queue_field != NULL;
}

/* Whether `app` has options for a batch scheduler, which only its operator's default can name. */
bool advice_needs_default(const struct plan_view *view, const struct spark_app *app);

/*
 * `app` with its operator's default scheduler filled in, if it needs one and any of `drivers` in
 * its namespace shows it. An operator's flags cannot be read, so its pods are the only evidence.
 */
const struct spark_app *advice_with_default(struct plan_view *view, const struct spark_app *app,
                                            struct list drivers);
