#include "lib/plan/obstacle.h"

#include "lib/base/text.h"
#include "lib/plan/cost.h"
#include "lib/plan/nodes.h"

#include <string.h>

/* spark-submit creates a driver's ConfigMaps, Secrets and claims just after the driver. */
#define SUBMITTING_TIME (10 * SECOND)

const struct shape obstacle_event_shape[] = {
    {"metadata", SHAPE({"namespace"}, {"name"}, {"resourceVersion"})},
    {"involvedObject", SHAPE({"uid"})},
    {"message"},
    {"firstTimestamp"},
    {"lastTimestamp"},
    {0},
};

/* The kubelet renews the Event each time that it tries again, and says nothing once it succeeds. */
struct mount_failure *obstacle_read_event(struct arena *arena, const json_t *event)
{
    const char *message = text_or(json_text(event, "message"), "");
    time_t lasted = clock_parse_time(json_text(event, "lastTimestamp")) -
                    clock_parse_time(json_text(event, "firstTimestamp"));
    bool is_lasting = text_ends(message, " not found") && !strstr(message, "-conf-map\"") &&
                      lasted * SECOND >= SUBMITTING_TIME;
    return ARENA_MAKE(arena, struct mount_failure, json_keep(arena, event, "involvedObject", "uid"),
                      is_lasting ? json_keep_text(arena, message) : NULL);
}

static const char *mount_failure_of(const struct job *job, const struct spark_pod *pod)
{
    struct list failures = job->view->all_in(job->view, ALL_MOUNT_FAILURES, pod->namespace);
    list_each(const struct mount_failure, failure, failures)
        if (text_is(failure->pod_uid, pod->uid))
            return failure->message;
    return NULL;
}

/* The words of a scheduler's message that name a missing claim, or NULL. */
static const char *missing_claim(struct arena *arena, const char *message)
{
    const char *ending = "\" not found";
    const char *start = message ? strstr(message, "persistentvolumeclaim \"") : NULL;
    const char *end = start ? strstr(start, ending) : NULL;
    return end ? arena_strndup(arena, start, (size_t)(end - start) + strlen(ending)) : NULL;
}

struct obstacle obstacle_of_pod(const struct job *job, const struct spark_pod *pod)
{
    struct arena *arena = job->arena;
    if (pod->started || pod->finished)
        return (struct obstacle){0};
    const char *message = pod->wait ? pod->wait->message : NULL;
    if (pod->wait && spark_pod_cannot_start(pod))
        return (struct obstacle){"cannot-start",
                                 arena_printf(arena, "cannot start: %s%s%s", pod->wait->reason,
                                              message ? ": " : "", text_or(message, "")),
                                 "correct what is named and submit again, or create it"};
    const char *missing = pod->bound ? mount_failure_of(job, pod) : missing_claim(arena, message);
    if (!missing)
        return (struct obstacle){0};
    return (struct obstacle){"cannot-start", arena_printf(arena, "cannot start: %s", missing),
                             "correct that name and submit again, or create it",
                             pod->bound ? 0 : SUBMITTING_TIME};
}

struct obstacle obstacle_of_executors(const struct job *job)
{
    struct cost cost = cost_refusal_of_executors(job);
    if (!cost.refusal)
        return (struct obstacle){0};
    return (struct obstacle){"executors-refused",
                             arena_printf(job->arena, "cannot be created: %s", cost.refusal),
                             cost.fix};
}

struct obstacle obstacle_of_job(const struct job *job)
{
    const struct spark_pod *driver = job->driver;
    bool has_driver = spark_pod_is_live(driver) && driver->role == SPARK_DRIVER;
    if (has_driver && !driver->started)
        return obstacle_of_pod(job, driver);
    /* The sample is a bound one if there is any. */
    if (job->executor)
        return job->executor->bound ? (struct obstacle){0} : obstacle_of_pod(job, job->executor);
    return has_driver && !job->view->executors(job->view, driver) ? obstacle_of_executors(job)
                                                                  : (struct obstacle){0};
}

struct obstacle obstacle_of_job_on_nodes(const struct job *job)
{
    const struct spark_pod *driver = job->driver;
    /* Every scheduler has the same nodes. A gated pod may yet be given tolerations. */
    const struct capacity *capacity =
        job->view->capacity(job->view, job->view->settings->schedulers[0].scheduler);
    struct node_problem problem = {0};
    /* While no node is ready, no other job could use its room either. */
    if (spark_pod_is_live(driver) && !driver->bound && !driver->gate && !capacity->grows &&
        capacity->nodes.count)
        problem = nodes_check(job->arena, capacity, driver->requests,
                              driver->wait ? driver->wait->placement : NULL);
    return problem.cause ? (struct obstacle){problem.code, problem.cause, problem.fix}
                         : obstacle_of_job(job);
}
