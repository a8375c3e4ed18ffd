/* A run's Workload until it has quota: creating it, keeping it right, and asking for less. */
#include "lib/schedulers/kueue/run.h"

#include "lib/base/text.h"
#include "lib/plan/submitted.h"
#include "lib/schedulers/kueue/queues.h"
#include "lib/schedulers/kueue/request.h"

static const struct notice_code gated = {"SchedulingGated", SEVERITY_INFO};

/* The Workload that the run should have. NULL while it should have none, or that cannot be told. */
static json_t *find_request(struct run *run)
{
    struct job *job = run->job;
    const struct gated_pod *first = run_first_pod(run);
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
                       int32_t fewest)
{
    if (fewest >= cached->sets[SPARK_EXECUTOR]->count)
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
                   arena_json(job->arena, json_pack("{s:{s:o}}", "spec", "podSets", sets)),
                   "it is to start with what fits");
}

/* Kueue looks first, since it may preempt for the whole job. */
static void follow_verdict(struct job *job, const struct workload *workload, const json_t *request)
{
    const struct pod_set *set = workload->sets[SPARK_EXECUTOR];
    if (!workload->is_refused || !set || set->min_count)
        return;
    const struct verdict *verdict =
        workload_verdict(job->view->line(job->view, job->scheduler), workload);
    if (!verdict || verdict->ruling != RULING_START ||
        (verdict->part >= set->count && verdict->cause != CAUSE_REFUSED))
        return;
    struct demand demand = request_demand(job, job->driver ? job->driver : job->executor);
    settle_for(job, workload, request, demand.minimum ? 1 : 0);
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
        follow_verdict(job, run->workload, request);
}
