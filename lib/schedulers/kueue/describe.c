#include "lib/schedulers/kueue/describe.h"

#include "lib/schedulers/kueue/queues.h"
#include "lib/schedulers/kueue/refusal.h"
#include "lib/schedulers/kueue/run.h"

static void add_cluster_queue(struct status *status, const struct scheduler *kueue,
                              const struct cluster_queue *source)
{
    struct arena *arena = status->arena;
    struct queue_status *queue = status_queue(status, kueue, source->name);
    queue->has_sums = true;
    queue->problem = source->inactive ? "is not active" : NULL;
    queue->share = source->nominal;
    queue->used = queue->reserved = source->reserved;
    queue->limit = queues_limit(arena, source);
    if (!source->cohort)
        return;
    struct queue_status *cohort = queue->parent =
        status_queue(status, kueue, arena_printf(arena, "cohort/%s", source->cohort));
    cohort->has_sums = cohort->has_children = true;
    cohort->share = resources_add(arena, cohort->share, 1, source->nominal);
    cohort->used = cohort->reserved = resources_add(arena, cohort->reserved, 1, source->reserved);
}

/* A tenant may not read ClusterQueues, but has their own part of them in their LocalQueues. */
static void add_local_queue(struct status *status, const struct scheduler *kueue,
                            const struct local_queue *source)
{
    struct queue_status *queue = status_queue(status, kueue, text_or(source->cluster_queue, ""));
    queue->has_sums = true;
    queue->used = queue->reserved =
        resources_add(status->arena, queue->reserved, 1, source->reserved);
}

void describe_queues(struct status *status, struct plan_view *view, const struct scheduler *kueue)
{
    struct list queues = view->own_all(view, &kueue_cluster_queues);
    list_each(const struct cluster_queue, queue, queues)
        add_cluster_queue(status, kueue, queue);
    if (view->knows(view, &kueue_cluster_queues) == KIND_UNKNOWN) {
        struct list locals = view->own_all(view, &kueue_local_queues);
        list_each(const struct local_queue, local, locals)
            add_local_queue(status, kueue, local);
    }
}

static struct resources let_go_by(const struct run *run)
{
    struct resources total = {0};
    if (pods_takes_room(run->job, run->driver))
        total = run->driver->requests;
    list_each(const struct gated_pod, executor, run->own.placed)
        total = resources_add(run->job->arena, total, 1, executor->requests);
    return total;
}

/* Kueue counts whole Workloads, so what is in use is that less the places that stand empty. */
static void hold(struct status *status, const struct run *run, struct queue_status *queue,
                 struct job_status *described)
{
    struct resources unused = resources_add(
        run->job->arena, workload_total(run->job->arena, run->own.workload), -1, let_go_by(run));
    if (status->input->lists_jobs)
        list_append(status->arena, &queue->holding, described);
    for (; queue && unused.count; queue = queue->parent)
        queue->used = resources_add(status->arena, queue->used, -1, unused);
}

static struct resources reserved_by(const struct run *run)
{
    struct arena *arena = run->job->arena;
    struct resources total =
        run->own.workload ? workload_total(arena, run->own.workload) : (struct resources){0};
    list_each(const struct allotment, batch, run->batches)
        if (batch->workload->has_quota)
            total = resources_add(arena, total, 1, workload_total(arena, batch->workload));
    return total;
}

/* The one that the job's gated pods wait for. */
static const struct workload *waiting_workload(const struct run *run)
{
    list_each(const struct allotment, batch, run->batches)
        if (run->own.workload->is_admitted && !batch->workload->is_admitted && batch->members.count)
            return batch->workload;
    return run->own.workload;
}

/* Returns false if nothing keeps Kueue from considering it. */
static bool explain_hold(const struct job *job, const struct workload *workload,
                         struct job_status *described)
{
    struct arena *arena = job->arena;
    const struct local_queue *local = queues_find(job, &kueue_local_queues, workload->queue);
    const struct cluster_queue *behind = queues_behind(job, workload->queue);
    const char *name = local ? local->cluster_queue : NULL;
    bool is_missing =
        name && !behind && job->view->knows(job->view, &kueue_cluster_queues) == KIND_KNOWN;
    struct diagnosis on_hold = {"on-hold", .fix = "wait, or set its stopPolicy to None"};
    if (workload->is_inactive) {
        const char *command = arena_printf(arena,
                                           "kubectl patch workloads.kueue.x-k8s.io -n %s %s --type "
                                           "merge -p '{\"spec\":{\"active\":true}}'",
                                           workload->namespace, workload->name);
        return status_explain(arena, described,
                              (struct diagnosis){"deactivated", true, .fix = command},
                              "its Workload is deactivated");
    }
    if (workload->is_held)
        return status_explain(arena, described,
                              (struct diagnosis){"gated", .fix = "whoever set it must remove it"},
                              "it has the annotation " HELD_BY_NOTE);
    if (local && local->is_on_hold)
        return status_explain(arena, described, on_hold, "LocalQueue \"%s\" is on hold",
                              workload->queue);
    if (behind && behind->is_on_hold)
        return status_explain(arena, described, on_hold, "ClusterQueue \"%s\" is on hold", name);
    const char *fix = behind ? "correct that ClusterQueue" : "create it, or use another queue";
    return (is_missing || (behind && behind->inactive)) &&
           status_explain(arena, described, (struct diagnosis){"refused", true, .fix = fix},
                          "ClusterQueue \"%s\" admits nothing: %s", name,
                          behind ? behind->inactive : "it does not exist");
}

static void explain_workload(const struct run *run, const struct workload *workload,
                             struct queue_status *queue, struct job_status *described)
{
    struct arena *arena = run->job->arena;
    if (!workload->is_admitted && explain_hold(run->job, workload, described))
        return;
    if (workload->has_quota && !workload->is_admitted) {
        status_explain(
            arena, described,
            (struct diagnosis){"admission-check", .fix = "its Workload's status says more"},
            "it has quota, and waits for Kueue's admission check %s",
            text_or(workload->refusal, "to pass"));
        return;
    }
    const struct cluster_queue *behind = queues_behind(run->job, workload->queue);
    struct diagnosis diagnosis = refusal_diagnose(arena, workload);
    diagnosis.queue = text_is(diagnosis.code, "queue-full") ? queue : NULL;
    /* Kueue looks only at the first in a strict line, so it has said nothing of the others. */
    if (behind && behind->is_strict && workload_is_batch(workload) && !workload->refusal)
        status_explain(
            arena, described,
            (struct diagnosis){"strict-order", .fix =
                                                   "wait for the Workload ahead to start, "
                                                   "or set the queueingStrategy to BestEffortFIFO"},
            "ClusterQueue \"%s\" is StrictFIFO, so further executors wait behind the first "
            "Workload in its line, even where they would fit",
            queue->name);
    else if (run->own.workload->is_admitted && !workload->refusal)
        status_explain(arena, described, diagnosis,
                       "executors beyond its reservation wait for quota in ClusterQueue \"%s\"",
                       queue->name);
    else
        status_explain(arena, described, diagnosis, "ClusterQueue \"%s\": %s", queue->name,
                       diagnosis.reason);
}

static const struct run *run_of_pod(struct job *job, const struct spark_pod *pod)
{
    struct list runs = {0};
    job->key =
        (struct job_key){SCOPE_RUN, pod->namespace, pairs_get(pod->marks.labels, GATED_JOB_LABEL)};
    if (job->key.name)
        run_find_all(job, &runs);
    list_each(const struct run, run, runs)
        if (pod->role == SPARK_DRIVER ? text_is(run->driver_uid, pod->uid) : !run->driver_uid)
            return run;
    return NULL;
}

/* Only a running spark-gang makes the Workload, and lets the driver go once that is admitted. */
static void explain_idle_gate(const struct job *job, struct job_status *described)
{
    bool is_overdue = (job->view->now - described->pod->created) * SECOND >= STATUS_PATIENCE;
    status_explain(job->arena, described,
                   (struct diagnosis){"gated", is_overdue,
                                      .fix = "run spark-gang with --kueue, or let the job go with "
                                             "`spark-gang hand-back`"},
                   "it is behind spark-gang's gate, with no Workload that waits for it");
}

static int32_t place_in_line(struct status *status, const struct job *job,
                             const struct workload *workload)
{
    const struct line *line = status_ledger(status, job->scheduler)->line;
    const struct verdict *verdict = workload ? workload_verdict(line, workload) : NULL;
    return verdict && !status->input->lacks_groups ? verdict->place : 0;
}

/* One that has no pod yet waits in the queue that it asks for. */
static void describe_application(struct status *status, struct job *job,
                                 struct job_status *described)
{
    const char *local = text_or(pairs_get(job->app->labels, QUEUE_LABEL),
                                pairs_get(job->app->roles[SPARK_DRIVER].marks.labels, QUEUE_LABEL));
    if (!local || job->view->knows(job->view, &kueue_workloads) == KIND_NOT_INSTALLED)
        return;
    described->gatekeeper = job->scheduler;
    described->queue = local;
    described->counted_in =
        status_queue(status, job->scheduler, text_or(queues_cluster_queue_name(job, local), local));
}

void describe_job(struct status *status, struct job *job, struct job_status *described)
{
    const struct spark_pod *first = described->pod;
    const struct run *run = first ? run_of_pod(job, first) : NULL;
    if (!first && job->app)
        describe_application(status, job, described);
    if (!run)
        return;
    described->gatekeeper = job->scheduler;
    const struct workload *workload = run->own.workload;
    const char *local = workload ? workload->queue : queues_asked(job, first);
    struct queue_status *queue = status_queue(
        status, job->scheduler, text_or(queues_cluster_queue_name(job, local), text_or(local, "")));
    if (workload && workload->has_quota)
        hold(status, run, queue, described);

    /* Once it is let go, a batch scheduler's queue is the one that matters. */
    bool is_held_back = first->gate != NULL;
    if (is_held_back || !described->scheduler) {
        described->queue = text_or(local, "");
        described->counted_in = queue;
        described->holds_room = workload && workload->has_quota;
        described->reserves = reserved_by(run);
        described->place = place_in_line(status, job, workload);
    }
    bool has_gated = run->driver && run->driver->is_gated;
    bool has_other_gate = has_gated && run->driver->other_gates.count;
    list_each(const struct gated_pod, executor, run->executors)
        has_gated |= pods_is_live(executor) && executor->is_gated;
    if (!has_gated || has_other_gate)
        return;
    bool driver_is_due = run->driver && run->driver->is_gated && workload_lets_pods_go(workload);
    if (workload && !driver_is_due)
        explain_workload(run, waiting_workload(run), queue, described);
    else if (job->view->knows(job->view, &kueue_workloads) != KIND_UNKNOWN)
        explain_idle_gate(job, described);
}
