/* A group's queue and priority class. */
#include "lib/gang/podgroups.h"

#include "lib/base/text.h"

#define TEMPLATE_QUEUE "spark-gang/template-queue"
#define TEMPLATE_PRIORITY "spark-gang/template-priority-class"

static const char by_default[] = "the default";

/* What the group that Spark made from its podGroupTemplateFile says. */
static struct placing read_template(const struct job *job)
{
    struct placing found = {.source = "the queue in Spark's podGroupTemplateFile"};
    const struct spark_pod *driver = job->driver;
    if (!driver)
        return found;
    const struct gang_group *group =
        podgroup_stored(job, podgroup_name(job, (struct gang_key){.run = driver->run}));
    /* Spark gives it an owner after creating the driver, so for a new driver it is another's. */
    if (group && !gang_group_is_ours(group) && !(driver == job->incoming && group->owner.kind)) {
        /* The API server fills in "default" for a template that names no queue. */
        found.queue = text_is(group->queue, GANG_DEFAULT_QUEUE) ? NULL : group->queue;
        found.priority_class = group->priority_class;
    } else {
        found.queue = pairs_get(driver->marks.annotations, TEMPLATE_QUEUE);
        found.priority_class = pairs_get(driver->marks.annotations, TEMPLATE_PRIORITY);
        found.unverified = driver == job->incoming && (found.queue || found.priority_class);
    }
    return found;
}

void placing_remember_template(struct job *job)
{
    const char *spark_name = podgroup_name(job, (struct gang_key){.run = job->driver->run});
    if (!text_is(podgroup_named(job->scheduler->groups, job->driver->marks), spark_name) &&
        !text_is(job->plan.group, spark_name))
        return;
    struct placing template = read_template(job);
    if (template.queue && !(job->app && job->app->queue))
        job_mark(job, "annotations", TEMPLATE_QUEUE, template.queue);
    if (template.priority_class && !(job->app && job->app->priority_class))
        job_mark(job, "annotations", TEMPLATE_PRIORITY, template.priority_class);
}

static struct placing annotated_queue(const struct job *job, enum spark_role role)
{
    bool declared =
        job->app && pairs_get(job->app->roles[role].marks.annotations, GANG_QUEUE_ANNOTATION);
    return (struct placing){
        .queue = job_annotation(job, role, GANG_QUEUE_ANNOTATION),
        .source = role == SPARK_DRIVER ? "the driver's " GANG_QUEUE_ANNOTATION " annotation"
                                       : "the executors' " GANG_QUEUE_ANNOTATION " annotation",
        .unverified = !declared && job->incoming && job->incoming->role == role,
    };
}

static struct placing choose_queue(const struct job *job, struct placing template)
{
    if (job->app && job->app->queue)
        return (struct placing){job->app->queue, .source = "spec.batchSchedulerOptions.queue"};
    const enum spark_role roles[] = {podgroup_first_role(job), SPARK_DRIVER, SPARK_EXECUTOR};
    for (size_t i = 0; i < COUNT(roles); i++) {
        struct placing annotated = annotated_queue(job, roles[i]);
        if (annotated.queue)
            return annotated;
    }
    if (template.queue)
        return template;
    const char *queue = job->view->namespace_queue(job->view, job->key.namespace);
    if (queue)
        return (struct placing){queue,
                                .source = "the namespace's " GANG_QUEUE_ANNOTATION " annotation"};
    return (struct placing){GANG_DEFAULT_QUEUE, .source = by_default};
}

static const char *priority_of(const struct job *job, enum spark_role role)
{
    const struct spark_pod *pod = job_pod(job, role);
    if (pod && pod != job->incoming)
        return pod->priority_class;
    return job->app ? job->app->roles[role].priority_class : NULL;
}

struct placing placing_decide(struct job *job)
{
    if (!job->scheduler->groups->has_queues)
        return (struct placing){0};
    struct placing template = read_template(job);
    struct placing placing = choose_queue(job, template);
    placing.priority_class = job->app ? job->app->priority_class : NULL;
    if (!placing.priority_class && template.priority_class) {
        placing.priority_class = template.priority_class;
        placing.unverified |= template.unverified;
    }
    /* Volcano takes a job's priority from its group alone, whatever its pods have. */
    if (!placing.priority_class)
        placing.priority_class =
            text_or(priority_of(job, podgroup_first_role(job)), priority_of(job, SPARK_DRIVER));
    return placing;
}

const char *placing_problem(const struct job *job, struct placing placing)
{
    if (!placing.queue)
        return NULL;
    struct gang_queue_problem problem =
        gang_queue_check(job->arena, job->view->capacity(job->view), placing.queue);
    if (!problem.cause)
        return NULL;
    const char *otherwise = arena_printf(job->arena, "change %s", placing.source);
    if (placing.source == by_default)
        otherwise = job->app_asks ? "set spec.batchSchedulerOptions.queue"
                                  : "set the driver's " GANG_QUEUE_ANNOTATION " annotation";
    return arena_printf(job->arena, "queue \"%s\" of %s %s; %s or %s", placing.queue,
                        job_describe(job), problem.cause, problem.fix, otherwise);
}
