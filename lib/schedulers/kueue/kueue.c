/*
 * Kueue. By itself it counts a labelled driver and none of its executors. So both roles get our
 * scheduling gate in place of its marks, and we make the Workloads that stand for them; see run.h.
 */
#include "lib/base/text.h"
#include "lib/plan/findings.h"
#include "lib/schedulers/kueue/describe.h"
#include "lib/schedulers/kueue/flavors.h"
#include "lib/schedulers/kueue/foresee.h"
#include "lib/schedulers/kueue/lineup.h"
#include "lib/schedulers/kueue/request.h"
#include "lib/schedulers/kueue/run.h"
#include "lib/schedulers/kueue/writes.h"

#include <inttypes.h>

#define MANAGED KUEUE_PREFIX "managed" /* A label, and a finalizer. */

/* Kueue already counts such a pod as part of something larger. */
static bool is_claimed(const struct job *job)
{
    struct spark_marks marks = job->incoming->marks;
    return pairs_get(marks.annotations, KUEUE_PREFIX "pod-suspending-parent") ||
           pairs_get(marks.labels, KUEUE_PREFIX "pod-group-name") ||
           pairs_get(marks.annotations, KUEUE_PREFIX "pod-group-name") ||
           pairs_get(marks.labels, KUEUE_PREFIX "prebuilt-workload-name") ||
           workload_is_made_for(job, job->app);
}

static bool follows_driver(const struct job *job)
{
    return job->incoming->role == SPARK_EXECUTOR && job->driver &&
           job->driver->role == SPARK_DRIVER &&
           pairs_get(job->driver->marks.labels, GATED_JOB_LABEL);
}

static bool asks_for_kueue(const struct job *job)
{
    const struct spark_pod *pod = job->incoming;
    /* An application's label does not gate the executors of a driver that started without us. */
    bool app_speaks =
        pod->role == SPARK_DRIVER || !job->driver || job->driver->role != SPARK_DRIVER;
    if (!(app_speaks ? queues_asked(job, pod) : pairs_get(pod->marks.labels, QUEUE_LABEL)))
        return false;
    return job->view->knows(job->view, &kueue_workloads) != KIND_NOT_INSTALLED && !is_claimed(job);
}

/* The value of GATED_JOB_LABEL. A server has no application id, but its name is as good. */
static const char *job_label(const struct job *job)
{
    if (follows_driver(job))
        return pairs_get(job->driver->marks.labels, GATED_JOB_LABEL);
    if (job->incoming->run || !job->incoming->app)
        return job->incoming->run;
    return arena_printf(job->arena, "server-%016" PRIx64,
                        text_hash(TEXT_HASH_SEED, job->incoming->app));
}

static void take_from_kueue(struct job *job)
{
    json_t *gates = json_array();
    json_each(gate, json_at(job->incoming_json, "spec", "schedulingGates"))
        if (!text_is(json_text(gate, "name"), KUEUE_PREFIX "admission") &&
            !text_is(json_text(gate, "name"), TOPOLOGY_GATE) &&
            !text_is(json_text(gate, "name"), KUEUE_GATE))
            json_array_append(gates, gate);
    json_array_append_new(gates, json_pack("{s:s}", "name", KUEUE_GATE));
    /* A gate cannot be added later, when the pod's flavor is known. */
    if (flavors_have_topology(job))
        json_array_append_new(gates, json_pack("{s:s}", "name", TOPOLOGY_GATE));
    json_put(job->decision.patch, gates, "spec", "schedulingGates");

    const json_t *finalizers = json_at(job->incoming_json, "metadata", "finalizers");
    json_auto_t *kept = json_array();
    json_each(finalizer, finalizers)
        if (!text_is(json_string_value(finalizer), MANAGED))
            json_array_append(kept, finalizer);
    if (json_array_size(kept) != json_array_size(finalizers))
        json_put(job->decision.patch, json_incref(kept), "metadata", "finalizers");
    job_mark(job, "labels", MANAGED, NULL);
}

/* Returns whether the job is ours to gate. A pod that names its node can have no gate. */
static bool choose(struct job *job)
{
    const struct spark_pod *pod = job->incoming;
    if (pod->bound || !(follows_driver(job) || asks_for_kueue(job)) || !job_label(job))
        return false;
    const char *queue = follows_driver(job) ? NULL : queues_asked(job, pod);
    if (queues_left_to_kueue(job, queue))
        return false;
    job->decision.gatekeeper = job->scheduler;
    job->decision.gate_queue = queue;
    return true;
}

/* Its Workload is made from what the cache keeps of it. */
static const struct notice *check_driver_is_kept(const struct job *job)
{
    struct keeper keeper = keeper_open(job->arena);
    spark_pod_keep_placement(&keeper, json_at(job->incoming_json, "spec"));
    return keeper.left_out ? job_too_much(job, keeper.left_out) : NULL;
}

static void admit(struct job *job)
{
    if (!choose(job))
        return;
    if (job->incoming->role == SPARK_DRIVER)
        job->decision.denial = queues_check(job, job->incoming);
    if (job->incoming->role == SPARK_DRIVER && !job->decision.denial)
        job->decision.denial = check_driver_is_kept(job);
    take_from_kueue(job);
    job_mark(job, "labels", GATED_JOB_LABEL, job_label(job));
    job_mark(job, "annotations", DRIVER_NOTE, follows_driver(job) ? job->driver->uid : NULL);
    job_mark(job, "annotations", WORKLOAD_NOTE, NULL);
    /* The pod that owns a notebook's executors is not looked at again. */
    if (job->incoming->role == SPARK_EXECUTOR && job->decision.gate_queue && !job->app)
        job_mark(job, "labels", QUEUE_LABEL, job->decision.gate_queue);
}

static void report_left_out(const struct run *run)
{
    const char *field = run->driver ? run->driver->left_out : NULL;
    list_each(const struct gated_pod, executor, run->executors)
        field = text_or(field, executor->left_out);
    if (!field)
        return;
    run_introduce(run);
    list_append(run->job->arena, &run->job->decision.notices, job_too_much(run->job, field));
}

static void report_left_to_kueue(struct job *job)
{
    const struct spark_pod *driver = job->view->pod(job->view, SPARK_DRIVER, job->key);
    if (!spark_pod_is_live(driver) || pairs_get(driver->marks.labels, GATED_JOB_LABEL))
        return;
    job->driver = driver;
    if (foresee_left_to_kueue(job, pairs_get(driver->marks.labels, QUEUE_LABEL)))
        job->decision.pod = driver;
}

static void reconcile(struct job *job)
{
    struct list runs = {0};
    if (!run_find_all(job, &runs))
        return;
    if (!runs.count && job->scheduler == settings_gatekeeper(job->view->settings))
        report_left_to_kueue(job);
    job->decision.gatekeeper = runs.count ? job->scheduler : NULL;
    list_each(const struct run, run, runs) {
        job->driver = job->executor = NULL;
        job->app = job->submitted = NULL;
        run_reconcile((struct run *)run);
        report_left_out(run);
    }
}

static void describe_sets(struct job *job, const json_t *workload)
{
    json_each(set, json_at(workload, "spec", "podSets")) {
        struct resources each = spark_pod_requests(job->arena, json_at(set, "template", "spec"));
        list_append(job->arena, &job->decision.written_lines,
                    ARENA_MAKE(job->arena, struct pair, "Pod set",
                               arena_printf(job->arena, "%s: %lld x %s", json_text(set, "name"),
                                            json_integer_value(json_at(set, "count")),
                                            resources_describe(job->arena, each))));
    }
}

static void preview(struct job *job)
{
    const struct spark_pod *first = job->incoming;
    if (!asks_for_kueue(job) || foresee_left_to_kueue(job, queues_asked(job, first)))
        return;
    job->decision.gatekeeper = job->scheduler;
    job->decision.gate_queue = queues_asked(job, first);
    job->decision.denial = queues_check(job, first);
    job->submitted = !job->app && job->view->settings->reads_settings && first->role == SPARK_DRIVER
                         ? job->previewed
                         : NULL;
    job->key.name = first->run;
    /* The scheduler's own preview has already said whatever is wrong with the job's settings. */
    struct list said = job->decision.notices;
    job->decision.notices = (struct list){0};
    /* spark-submit's settings size only the executors. */
    struct spark_app_role template = job->previewed->roles[first->role];
    template.requests = first->requests;
    json_t *workload = request_for_job(job, first, &template);
    list_each(const struct notice, notice, job->decision.notices) {
        bool is_new = true;
        list_each(const struct notice, earlier, said)
            is_new &= !text_is(earlier->cause, notice->cause);
        if (is_new)
            list_append(job->arena, &said, notice);
    }
    job->decision.notices = said;
    job->decision.gate_written_name = "workload";
    job->decision.gate_written = json_at(workload, "spec");
    describe_sets(job, workload);
    foresee_refusal(job, job->decision.gate_queue);
}

/* Nobody would be left to end a Workload, so it would hold its quota for ever. */
static void hand_back(struct job *job)
{
    struct list runs = {0};
    run_find_all(job, &runs);
    list_each(const struct run, run, runs) {
        struct list pods = {0};
        if (run->driver)
            list_append(job->arena, &pods, run->driver);
        list_each(const struct gated_pod, executor, run->executors)
            list_append(job->arena, &pods, executor);
        list_each(const struct gated_pod, cached, pods) {
            /* With its Workload gone, Kueue would not lift the gate for topology either. */
            bool may_wait = cached->is_gated || (cached->domain && !cached->node);
            const struct gated_pod *pod = may_wait ? pods_reread(job, cached) : NULL;
            if (pods_is_live(pod) && (pod->is_gated || pod->has_topology_gate))
                pods_let_go(job, pod, NULL, "let go, since nobody else would lift its gate");
        }
        const char *why = "deleted, since nobody else would end it";
        list_each(const struct allotment, batch, run->batches)
            writes_discard(job, batch->workload, why);
        if (run->own.workload)
            writes_discard(job, run->own.workload, why);
    }
}

/* `doctor`: a driver that Kueue manages by itself. */
static void check_driver(const struct pod_checkup *checkup)
{
    const struct spark_pod *pod = checkup->pod;
    if (pairs_get(pod->marks.labels, MANAGED) &&
        !pairs_get(pod->marks.labels, KUEUE_PREFIX "pod-group-name"))
        findings_add(
            checkup->cluster->findings, CHECK_BYPASSED, SEVERITY_WARNING, checkup->job,
            "run the job again once every replica has kueue.enabled, as after helm upgrade --wait; "
            "in a ClusterQueue that spark-gang leaves to Kueue, there is nothing to do",
            "Kueue counts pod %s by itself, so the job does not wait for its executors' quota",
            pod->name);
}

static const struct own_kind *const kinds[] = {&kueue_workloads,        &kueue_pods,
                                               &kueue_local_queues,     &kueue_cluster_queues,
                                               &kueue_flavors,          &kueue_priority_classes,
                                               &kueue_admission_checks, NULL};

static const struct gate_rules gate = {
    .option = "kueue",
    .queue_label = QUEUE_LABEL,
    .placement_prefix = TOPOLOGY_PREFIX,
    .kinds = kinds,
    .takes = choose,
    .hand_back = hand_back,
    .line_up = lineup_fill,
    .describe_queues = describe_queues,
    .describe_job = describe_job,
};

static const struct shape pod_keys[] = {{KUEUE_PREFIX "*"}, {PROVISIONING_PREFIX "*"}, {0}};

const struct scheduler kueue_scheduler = {
    .title = "Kueue",
    .gate = &gate,
    .pod_keys = pod_keys,
    .admit = admit,
    .reconcile = reconcile,
    .preview = preview,
    .check_driver = check_driver,
};
