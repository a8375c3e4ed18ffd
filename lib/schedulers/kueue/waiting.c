/* A run's Workload until it has quota: creating it, keeping it right, and asking for less. */
#include "lib/schedulers/kueue/run.h"

#include "lib/base/text.h"
#include "lib/plan/submitted.h"
#include "lib/schedulers/kueue/queues.h"
#include "lib/schedulers/kueue/request.h"

/* Quota that was just freed takes a moment to reach the next Workload. */
#define SETTLING_TIME (3 * SECOND)

static const struct notice_code gated = {"SchedulingGated", SEVERITY_INFO};

/* What the job is sized by: its driver, else its first executor of the usual kind. */
static const struct gated_pod *first_pod(const struct run *run)
{
    if (run->driver_uid)
        return run->driver;
    const struct gated_pod *found = NULL;
    list_each(const struct gated_pod, executor, run->executors)
        if (pods_is_live(executor) && executor->is_gated &&
            (!found || (executor->default_profile && !found->default_profile)))
            found = executor;
    return found;
}

/* The Workload that the run should have. NULL while it should have none, or that cannot be told. */
static json_t *find_request(struct run *run)
{
    struct job *job = run->job;
    const struct gated_pod *first = first_pod(run);
    if (!first || first->left_out)
        return NULL;
    /* It has been let go if someone deleted a running job's Workload. That is counted again. */
    const struct spark_pod *pod = run_introduce_whole(run, first);
    if (!pod || !queues_asked(job, pod))
        return NULL;

    if (first->other_gates.count) {
        job_notice(job, &gated, NULL,
                   "%s waits behind scheduling gate %s, and asks for no quota until that is lifted",
                   job_describe(job), (const char *)first->other_gates.items[0]);
        return NULL;
    }
    const struct notice *problem = queues_check(job, pod);
    if (problem) {
        list_append(job->arena, &job->decision.notices, problem);
        return NULL;
    }
    submitted_find(job, NULL);
    return submitted_is_due(job) ? NULL : request_for_job(job, pod, first->placement);
}

static void update(struct job *job, const struct workload *cached, const json_t *request)
{
    const struct workload *workload = workload_reread(job, cached);
    const json_t *notes = json_at(request, "metadata", "annotations");
    if (!workload || workload->has_quota || text_is(workload->digest, json_text(notes, SPEC_NOTE)))
        return;
    json_t *body = arena_json(job->arena,
                              json_pack("{s:o}", "spec", json_deep_copy(json_at(request, "spec"))));
    if (!json_at(body, "spec", "priorityClassRef"))
        json_put(body, json_null(), "spec", "priorityClassRef");
    json_put(body, json_string(json_text(notes, SPEC_NOTE)), "metadata", "annotations", SPEC_NOTE);
    workload_patch(job, workload, body, "it differed from its job");
}

/* Kueue then admits as many executors as fit, down to that number. */
static void settle_for(struct job *job, const struct workload *cached, const json_t *request,
                       int32_t fewest, const char *why)
{
    const struct pod_set *set = cached->sets[SPARK_EXECUTOR];
    if (!set || fewest >= (set->min_count ? set->min_count : set->count))
        return;
    const struct workload *workload = workload_reread(job, cached);
    if (!workload || workload->has_quota)
        return;
    json_t *sets = json_deep_copy(json_at(request, "spec", "podSets"));
    if (fewest)
        json_put(json_find(sets, "name", spark_role_name(SPARK_EXECUTOR)), json_integer(fewest),
                 "minCount");
    else
        json_array_remove(sets, json_array_size(sets) - 1);
    workload_patch(job, workload,
                   arena_json(job->arena, json_pack("{s:{s:o}}", "spec", "podSets", sets)), why);
}

/* A busy ClusterQueue is idle for a moment too, whenever its jobs end together. */
static bool has_been_idle(struct job *job, const struct workload *workload)
{
    const struct cluster_queue *queue = queues_behind(job, workload->queue);
    bool is_idle = queue && queue->is_idle;
    if (is_idle == (workload->idle_since != 0))
        return is_idle && job_has_lasted(job, workload->idle_since, SETTLING_TIME);
    const struct workload *now = workload_reread(job, workload);
    if (now && !now->has_quota && is_idle != (now->idle_since != 0))
        workload_note(job, now, IDLE_NOTE, is_idle ? clock_format_time(job->view->now).text : NULL,
                      is_idle ? "its ClusterQueue is idle" : "its ClusterQueue is busy again");
    return false;
}

/* Only the first in line asks for less, so that a backlog stays whole. */
static void step_down(struct job *job, const struct workload *workload, const json_t *request)
{
    if (!workload->is_refused || !workload_is_first(job, workload))
        return;
    if (!workload->first_since) {
        const struct workload *now = workload_reread(job, workload);
        if (now && !now->has_quota && !now->first_since)
            workload_note(job, now, FIRST_NOTE, clock_format_time(job->view->now).text,
                          "it is the first in line");
        return;
    }
    job_look_again(job, SECOND); /* Nothing tells us when its ClusterQueue falls idle. */
    millis max_wait = job->view->settings->max_wait;
    struct demand demand = request_demand(job, job->driver ? job->driver : job->executor);
    if (has_been_idle(job, workload))
        settle_for(job, workload, request, demand.minimum ? 1 : 0,
                   "no other job's end would make room for all of it");
    else if (demand.mode == MODE_AUTO && max_wait &&
             job_has_lasted(job, workload->first_since, max_wait))
        settle_for(job, workload, request, demand.minimum,
                   "it has been first in line for too long");
}

void run_wait(struct run *run)
{
    struct job *job = run->job;
    json_t *request = find_request(run);
    if (!request)
        return;
    if (!run->workload)
        workload_create(job, request, "its first pod is stored");
    else if (!text_is(run->workload->digest,
                      json_text(request, "metadata", "annotations", SPEC_NOTE)))
        update(job, run->workload, request);
    else
        step_down(job, run->workload, request);
}
