#include "lib/plan/access.h"

#include "lib/base/text.h"

#include <fnmatch.h>

enum { MOST_QUEUES_LISTED = 10 };

static const struct notice_code not_allowed = {"QueueNotAllowed", SEVERITY_ERROR,
                                               CHECK_UNUSABLE_QUEUE, true};

static bool lists(const char *patterns, const char *namespace)
{
    ARENA(arena);
    struct list all = text_split(arena, patterns, ",");
    /* The asterisk is the only wildcard, and no name has fnmatch's others. */
    list_each(const char, pattern, all)
        if (!strpbrk(pattern, "?[\\") && fnmatch(pattern, namespace, 0) == 0)
            return true;
    return false;
}

const struct queue *access_barrier(const struct capacity *capacity, const char *name,
                                   const char *namespace)
{
    const struct queue *queue = capacity_queue(capacity, name);
    for (int depth = 0; queue && depth <= QUEUE_DEPTH; depth++) {
        if (queue->namespaces && !lists(queue->namespaces, namespace))
            return queue;
        queue = capacity_queue(capacity, queue->parent);
    }
    return NULL;
}

static const char *suggest_queues(struct arena *arena, const struct capacity *capacity,
                                  const char *namespace, const struct queue *barrier)
{
    const char *names = NULL;
    size_t count = 0;
    list_each(const struct queue, queue, capacity->queues) {
        if (count > MOST_QUEUES_LISTED || access_barrier(capacity, queue->name, namespace) ||
            capacity_check_queue(arena, capacity, queue->name).cause)
            continue;
        const char *name = ++count > MOST_QUEUES_LISTED ? "and others" : queue->name;
        names = names ? arena_printf(arena, "%s, %s", names, name) : name;
    }
    const char *ask = arena_printf(arena, "have it added to the annotation %s of queue \"%s\"",
                                   NAMESPACES_ANNOTATION, barrier->name);
    return names ? arena_printf(arena, "choose a queue that the namespace may use (%s), or %s",
                                names, ask)
                 : arena_printf(arena, "the namespace may use no queue, so %s", ask);
}

const struct notice *access_check(struct arena *arena, const struct capacity *capacity,
                                  const char *queue, const char *namespace, const char *subject)
{
    const struct queue *barrier = access_barrier(capacity, queue, namespace);
    if (!barrier)
        return NULL;
    return ARENA_MAKE(arena, struct notice, &not_allowed,
                      arena_printf(arena, "queue \"%s\" of %s may not be used by namespace %s",
                                   queue, subject, namespace),
                      suggest_queues(arena, capacity, namespace, barrier));
}

static bool was_placed(const struct job *job, const struct spark_pod *pod)
{
    return pod != job->incoming && job_schedules(job, pod) && pod->bound &&
           pod->role != SPARK_NO_ROLE;
}

static bool is_running(const struct job *job)
{
    return was_placed(job, job->driver) || was_placed(job, job->executor);
}

/* Only its group shows where a job runs. What it asks for can be edited after it has started. */
static bool is_running_in(const struct job *job, const char *queue)
{
    const struct group *group =
        is_running(job) ? job_find_group(job, job->decision.group_name) : NULL;
    return group && text_is(group->queue, queue);
}

const struct notice *access_check_job(const struct job *job, const char *queue)
{
    if (!access_barrier(job_capacity(job), queue, job->key.namespace) || is_running_in(job, queue))
        return NULL;
    return access_check(job->arena, job_capacity(job), queue, job->key.namespace,
                        job_describe(job));
}

/* A group that does not exist yet could be created in any queue, and we would not see it. */
static const struct notice *check_missing_group(const struct job *job)
{
    const struct capacity *capacity = job_capacity(job);
    list_each(const struct queue, queue, capacity->queues)
        if (queue->namespaces && !lists(queue->namespaces, job->key.namespace))
            return ARENA_MAKE(job->arena, struct notice, &not_allowed,
                              arena_printf(job->arena,
                                           "%s names the group %s, which does not exist, and "
                                           "namespace %s may not use every queue",
                                           job_describe(job), job->decision.group_name,
                                           job->key.namespace),
                              "create the group first");
    return NULL;
}

const struct notice *access_check_group(const struct job *job)
{
    if (!job->scheduler->queues || is_running(job))
        return NULL;
    const struct group *group = job_find_group(job, job->decision.group_name);
    const struct notice *problem = group ? access_check_job(job, group->queue) : NULL;
    if (!group && !job->previewed)
        problem = check_missing_group(job);
    if (!problem || job->incoming->role != SPARK_EXECUTOR)
        return problem;
    /* In client mode it takes another executor to show that the job is running. */
    const struct job_key run = {SCOPE_RUN, job->key.namespace, job->run};
    return was_placed(job, job->view->pod(job->view, SPARK_EXECUTOR, run)) ? NULL : problem;
}
