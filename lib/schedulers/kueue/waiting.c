/* A run's Workload until it has quota: creating it, keeping it right, and asking for less. */
#include "lib/schedulers/kueue/run.h"

#include "lib/base/text.h"
#include "lib/plan/submitted.h"
#include "lib/schedulers/kueue/queues.h"
#include "lib/schedulers/kueue/refusal.h"
#include "lib/schedulers/kueue/request.h"
#include "lib/schedulers/kueue/topology.h"
#include "lib/schedulers/kueue/writes.h"

static const struct notice_code gated = {"SchedulingGated", SEVERITY_INFO};

/* The Workload that the run should have. NULL while it should have none, or that cannot be told. */
static json_t *find_request(struct run *run)
{
    struct job *job = run->job;
    const struct gated_pod *first = run_first_pod(run);
    if (!first || first->left_out)
        return NULL;
    /* It has been let go if someone deleted a running job's Workload. That is counted again. */
    if (!first->is_gated && (run->own.workload || !(first = pods_reread(job, first))))
        return NULL;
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
    if (submitted_is_due(job))
        return NULL;
    const struct spark_app_role bare = {pod->requests};
    return request_for_job(job, pod, first->template ? &first->template->role : &bare);
}

static void update(struct job *job, const struct workload *cached, const json_t *request)
{
    static const char *const optional[] = {"priorityClassRef", "maximumExecutionTimeSeconds"};
    const struct workload *workload = workload_read(job, cached->name);
    const char *digest = json_text(request, "metadata", "annotations", SPEC_NOTE);
    if (!workload || workload->has_quota || text_is(workload->digest, digest))
        return;
    json_t *body = arena_json(job->arena, json_deep_copy(request));
    for (size_t i = 0; i < COUNT(optional); i++)
        if (!json_at(body, "spec", optional[i]))
            json_put(body, json_null(), "spec", optional[i]);
    /* Kueue lets a hold be lifted, on the job or on its Workload, but not be put back. */
    if (!workload->is_held || !json_at(body, "metadata", "annotations", HELD_BY_NOTE))
        json_put(body, json_null(), "metadata", "annotations", HELD_BY_NOTE);
    writes_patch(job, workload, body, "it differed from its job");
}

/* Kueue still tries the whole job first. It then admits as many executors as fit. */
static void settle_for(struct job *job, const struct workload *workload, const json_t *request,
                       int32_t fewest)
{
    json_t *sets = json_deep_copy(json_at(request, "spec", "podSets"));
    json_t *executors = json_find(sets, "name", spark_role_name(SPARK_EXECUTOR));
    json_t *topology = json_at(executors, "topologyRequest");
    topology_drop_slices(topology);
    if (!json_object_size(topology))
        json_object_del(executors, "topologyRequest");
    if (fewest)
        json_put(executors, json_integer(fewest), "minCount");
    else
        json_array_remove(sets, json_array_size(sets) - 1);
    writes_patch(job, workload,
                 arena_json(job->arena, json_pack("{s:{s:o}}", "spec", "podSets", sets)),
                 "it is to start with what fits")
        ->cache_suffices = true;
}

/* Returns whether the job now asks for less. */
static bool follow_verdict(struct job *job, const struct workload *workload, const json_t *request)
{
    const struct pod_set *set = workload->sets[SPARK_EXECUTOR];
    const struct verdict *verdict =
        workload_verdict(job->view->line(job->view, job->scheduler), workload);
    if (!set || set->min_count || !verdict || verdict->ruling != RULING_START ||
        verdict->part >= set->count)
        return false;
    settle_for(job, workload, request, verdict->part);
    return true;
}

/* Under StrictFIFO, a Workload that can never be admitted would hold up all that are behind it. */
static bool blocks_queue(const struct job *job, const struct workload *workload)
{
    const struct cluster_queue *queue = queues_behind(job, workload->queue);
    return queue && queue->is_strict && !workload->has_quota &&
           refusal_diagnose(job->arena, workload).is_fault;
}

bool run_go_last_if_hopeless(struct run *run, const struct workload *workload)
{
    if (workload->priority == LAST_IN_LINE || !blocks_queue(run->job, workload))
        return false;
    writes_set_priority(run->job, workload, LAST_IN_LINE,
                        "it cannot be admitted, and holds up its queue");
    return true;
}

bool run_restore_priority(struct run *run)
{
    const struct workload *workload = run->own.workload;
    if (workload->priority != LAST_IN_LINE || blocks_queue(run->job, workload))
        return false;
    const struct gated_pod *first = run_first_pod(run);
    const struct spark_pod *pod = first ? run_introduce_whole(run, first) : NULL;
    int32_t priority = pod ? queues_priority(run->job, pod) : LAST_IN_LINE;
    if (priority != LAST_IN_LINE)
        writes_set_priority(run->job, workload, priority, "it no longer holds up its queue");
    return priority != LAST_IN_LINE;
}

void run_wait(struct run *run)
{
    struct job *job = run->job;
    const struct workload *workload = run->own.workload;
    json_t *request = find_request(run);
    if (!request)
        return;
    if (!workload)
        writes_create(job, request, "its first pod is stored");
    else if (!text_is(workload->digest, json_text(request, "metadata", "annotations", SPEC_NOTE)))
        update(job, workload, request);
    else if (!follow_verdict(job, workload, request) && !run_go_last_if_hopeless(run, workload))
        run_restore_priority(run);
}
