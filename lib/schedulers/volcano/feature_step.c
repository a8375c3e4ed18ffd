#include "lib/schedulers/volcano/feature_step.h"

#include "lib/base/text.h"
#include "lib/plan/state.h"

#include <string.h>

#define TEMPLATE_QUEUE "spark-gang/template-queue"
#define TEMPLATE_PRIORITY "spark-gang/template-priority-class"

/* Spark applies its group again right after creating the driver. By now it never will. */
#define APPLY_TIME MINUTE

bool feature_step_is_on(const struct spark_app *app)
{
    ARENA(arena);
    /* Distributions keep the class in different packages. */
    return text_among("VolcanoFeatureStep",
                      text_split(arena, text_or(app->feature_steps, ""), ",."));
}

struct placement feature_step_template(const struct job *job)
{
    struct placement found = {.source = "the queue in Spark's podGroupTemplateFile"};
    const struct spark_pod *driver = job->driver;
    if (!driver)
        return found;
    const struct group *group = job_find_group(job, job_run_group(job, driver->run));
    /* Spark gives it an owner after creating the driver, so for a new driver it is another's. */
    bool is_earlier_runs = group && driver == job->incoming && group->owner.kind != OWNER_NONE;
    if (group && !group_is_ours(group) && !is_earlier_runs) {
        /* The API server fills in the default for a template that names no queue. */
        found.queue =
            text_is(group->queue, job->scheduler->queues->default_queue) ? NULL : group->queue;
        found.priority_class = group->priority_class;
    } else {
        found.queue = pairs_get(driver->marks.annotations, TEMPLATE_QUEUE);
        found.priority_class = pairs_get(driver->marks.annotations, TEMPLATE_PRIORITY);
        found.unverified = driver == job->unverified && (found.queue || found.priority_class);
    }
    return found;
}

void feature_step_remember_template(struct job *job)
{
    const char *sparks = job_run_group(job, job->run);
    if (!text_is(scheduler_group_of(job->scheduler, job->driver->marks), sparks) &&
        !text_is(job->decision.group_name, sparks))
        return;
    struct placement template = feature_step_template(job);
    if (template.queue && !(job->app && job->app->queue))
        job_mark(job, "annotations", TEMPLATE_QUEUE, template.queue);
    if (template.priority_class && !(job->app && job->app->priority_class))
        job_mark(job, "annotations", TEMPLATE_PRIORITY, template.priority_class);
}

/* Spark's own ids are "spark-" and 32 hex digits, which no person would choose. */
static bool is_generated_id(const char *run)
{
    const char *digits = run + strlen("spark-");
    return text_starts(run, "spark-") && strlen(digits) == 32 &&
           strspn(digits, "0123456789abcdef") == 32;
}

static const char *why_useless(struct job *job, const struct group *group)
{
    const struct spark_pod *driver = job->driver;
    const char *named = driver ? scheduler_group_of(job->scheduler, driver->marks) : NULL;
    bool never_applied_again = group->owner.kind == OWNER_NONE && is_generated_id(job->run);
    if (!named || text_is(named, group->name))
        return never_applied_again && state_is_orphaned(job, group->created)
                   ? "Spark made it, and no pod ever came for it"
                   : NULL;
    bool spark_is_done = text_is(group->owner.uid, driver->uid) ||
                         (never_applied_again && job_has_lasted(job, driver->created, APPLY_TIME));
    return spark_is_done ? "Spark made it, and the job's pods are in another group" : NULL;
}

void feature_step_sweep(struct job *job)
{
    const struct group *group = job->decision.stored;
    if (job_spans_runs(job) || !group || group_is_ours(group) || job_has_member(job, job->driver) ||
        job_has_member(job, job->executor))
        return;
    job->decision.why = why_useless(job, group);
    if (job->decision.why)
        job->decision.action = ACTION_DELETE;
}
