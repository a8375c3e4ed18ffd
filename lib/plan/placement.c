#include "lib/plan/placement.h"

#include "lib/base/text.h"
#include "lib/plan/access.h"

static const struct notice_code unusable = {"QueueUnusable", SEVERITY_ERROR, CHECK_UNUSABLE_QUEUE,
                                            true};

static const char *annotation_of(const struct job *job, const char *whose)
{
    return arena_printf(job->arena, "the %s %s annotation", whose,
                        job->scheduler->queues->annotation);
}

/* The user's group of a notebook or a task, which its executors would normally have followed. */
static const struct group *owners_group(const struct job *job)
{
    if (!job->driver || job->driver->role == SPARK_DRIVER || job_has_member(job, job->driver))
        return NULL;
    const char *name = scheduler_group_of(job->scheduler, job->driver->marks);
    return scheduler_made_group(job->scheduler, name) ? NULL : job_find_group(job, name);
}

static struct placement find_queue(const struct job *job, struct placement template)
{
    const struct queue_rules *rules = job->scheduler->queues;
    const struct spark_app *app = job->app;
    /* Where the job's group is Spark's own, what its template sets is kept. */
    if (template.queue && !job_spans_runs(job))
        return template;
    if (app && app->queue)
        return (struct placement){app->queue, .source = app->launcher->queue_field};

    const enum spark_role roles[] = {job_first_role(job), SPARK_DRIVER, SPARK_EXECUTOR};
    for (size_t i = 0; i < COUNT(roles); i++) {
        const char *queue = job_annotation(job, roles[i], rules->annotation);
        if (!queue)
            continue;
        bool declared = app && pairs_get(app->roles[roles[i]].marks.annotations, rules->annotation);
        /* A second invocation finds the template's queue where the first one put it. */
        declared |= !template.unverified && text_is(queue, template.queue);
        return (struct placement){
            queue,
            .source = annotation_of(job, roles[i] == SPARK_DRIVER ? "driver's" : "executors'"),
            .unverified = !declared && !job_verified_pod(job, roles[i])};
    }
    if (template.queue)
        return template;
    /* An application with no field for a queue may have the annotation itself. */
    if (app && job_spans_runs(job) && !app->launcher->queue_field &&
        pairs_get(app->annotations, rules->annotation))
        return (struct placement){pairs_get(app->annotations, rules->annotation),
                                  .source = annotation_of(job, "application's")};
    const struct group *owners = owners_group(job);
    if (owners)
        return (struct placement){owners->queue, .source = "the group of the executors' owner"};
    const struct spark_marks *marks =
        job->view->namespace_marks(job->view, job->key.namespace, FRESH_IF_WRITING);
    const char *queue = marks ? pairs_get(marks->annotations, rules->annotation) : NULL;
    if (queue)
        return (struct placement){queue, .source = annotation_of(job, "namespace's")};
    return (struct placement){rules->default_queue};
}

static const char *priority_of(const struct job *job, enum spark_role role)
{
    const struct spark_pod *pod = job_verified_pod(job, role);
    if (pod)
        return pod->priority_class;
    return job->app ? job->app->roles[role].priority_class : NULL;
}

struct placement placement_find(const struct job *job)
{
    const struct queue_rules *rules = job->scheduler->queues;
    if (!rules)
        return (struct placement){0};
    struct placement template = rules->template ? rules->template(job) : (struct placement){0};
    struct placement placement = find_queue(job, template);
    placement.priority_class = job->app ? job->app->priority_class : NULL;
    if (template.priority_class && (!placement.priority_class || !job_spans_runs(job))) {
        placement.priority_class = template.priority_class;
        placement.unverified |= template.unverified;
    }
    /* A scheduler takes a job's priority from its group alone, whatever its pods have. */
    if (!placement.priority_class)
        placement.priority_class =
            text_or(priority_of(job, job_first_role(job)), priority_of(job, SPARK_DRIVER));
    return placement;
}

const struct notice *placement_check(const struct job *job, struct placement placement)
{
    if (!placement.queue)
        return NULL;
    struct queue_problem problem =
        capacity_check_queue(job->arena, job_capacity(job), placement.queue);
    if (!problem.cause)
        return access_check_job(job, placement.queue);
    const char *field = job_spans_runs(job) ? job->key.launcher->queue_field : NULL;
    const char *setting = text_or(field, annotation_of(job, "driver's"));
    return ARENA_MAKE(job->arena, struct notice, &unusable,
                      arena_printf(job->arena, "queue \"%.253s\" of %s %s", placement.queue,
                                   job_describe(job), problem.cause),
                      arena_printf(job->arena, "%s or %s %s", problem.fix,
                                   placement.source ? "change" : "set",
                                   text_or(placement.source, setting)));
}
