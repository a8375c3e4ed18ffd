/* Volcano: its PodGroups and Queues, and the protection of drivers. */
#include "lib/base/text.h"
#include "lib/plan/findings.h"
#include "lib/plan/groups.h"
#include "lib/schedulers/podgroup.h"
#include "lib/schedulers/volcano/config.h"
#include "lib/schedulers/volcano/feature_step.h"
#include "lib/schedulers/volcano/pod_settings.h"

#include <string.h>

#define API_VERSION "scheduling.volcano.sh/v1beta1"
#define GROUP_ANNOTATION "scheduling.k8s.io/group-name"
#define GROUP_ALIAS "scheduling.volcano.sh/group-name"
#define QUEUE_ANNOTATION "scheduling.volcano.sh/queue-name"
#define DEFAULT_QUEUE "default"

static const char *const phases[] = {[GROUP_PENDING] = "Pending",
                                     [GROUP_ENQUEUED] = "Inqueue",
                                     [GROUP_RUNNING] = "Running",
                                     [GROUP_COMPLETED] = "Completed"};

static struct group *read_group(struct keeper *keeper, const json_t *object)
{
    struct group *group = podgroup_read(keeper, object);
    const char *phase = json_text(object, "status", "phase");
    group->queue = text_or(json_keep(keeper->arena, object, "spec", "queue"), DEFAULT_QUEUE);
    group->priority_class = json_keep(keeper->arena, object, "spec", "priorityClassName");
    group->phase = (enum group_phase)text_index(phase, phases, COUNT(phases));
    if (text_is(phase, "Unknown")) /* Only some of its minMember run. */
        group->phase = GROUP_RUNNING;
    group->succeeded = json_integer_value(json_at(object, "status", "succeeded"));
    group->refused = json_find(json_at(object, "status", "conditions"), "type", "Unschedulable");
    return group;
}

/* Its status is no subresource, so it is written with the rest. */
static json_t *spell_group(struct arena *arena, const struct group *group)
{
    json_t *object = podgroup_spell(arena, group);
    json_put(object, text_json(group->queue), "spec", "queue");
    if (group->priority_class)
        json_put(object, text_json(group->priority_class), "spec", "priorityClassName");
    pod_settings_spell(arena, object, group->pod_settings);
    json_put(object, json_pack("{s:s*}", "phase", phases[group->phase]), "status");
    if (group->refused) /* A stand-in, so that clearing it puts a null in the patch. */
        json_put(object, json_array(), "status", "conditions");
    return object;
}

/* Volcano's controller puts a pod that names no group into "podgroup-<its owner's UID>". */
static bool is_automatic(const char *name)
{
    return text_starts(name, "podgroup-") &&
           strlen(name) == strlen("podgroup-00000000-0000-0000-0000-000000000000");
}

static const struct group_rules groups = {
    .kind = KUBE_KIND("volcano_podgroups", API_VERSION, "PodGroup", "podgroups", podgroup_shape),
    .read = read_group,
    .spell = spell_group,
    .key = GROUP_ANNOTATION,
    .alias = GROUP_ALIAS,
    .prefix = "spark-",
    .suffix = "-pg",
    .reserves = true,
    .is_automatic = is_automatic,
    .spark_makes_group = feature_step_is_on,
    .template_setting = FEATURE_STEP_TEMPLATE_SETTING,
    .admit_run_group = feature_step_admit_group,
    .pod_settings = pod_settings_find,
};

static const struct shape queue_shape[] = {
    {"metadata", SHAPE({"name"}, {"resourceVersion"},
                       {"annotations",
                        SHAPE({MODE_ANNOTATION}, {MAX_WAIT_ANNOTATION}, {NAMESPACES_ANNOTATION})})},
    {"spec",
     SHAPE({"parent"}, {"capability"}, {"guarantee"}, {"deserved"}, {"reclaimable"}, {"weight"})},
    {"status", SHAPE({"state"}, {"allocated"})},
    {0},
};

/* Volcano enforces a zero for devices and the like. For cpu and memory it means no limit. */
static struct list read_barred(struct keeper *keeper, json_t *capability)
{
    struct list barred = {0};
    json_each_field(name, written, capability) {
        quantity value;
        bool zero = quantity_from_json(written, &value) && !value;
        if (zero && !text_is(name, "cpu") && !text_is(name, "memory"))
            keep_item(keeper, "capability", &barred, name);
    }
    return barred;
}

static struct queue *read_queue(struct arena *arena, const json_t *object)
{
    const json_t *spec = json_at(object, "spec");
    const char *name = json_text(object, "metadata", "name");
    const char *state = json_text(object, "status", "state");
    json_int_t weight = json_integer_value(json_at(spec, "weight"));
    struct keeper keeper = keeper_open(arena);
    struct queue *queue = ARENA_NEW(arena, struct queue);
    *queue = (struct queue){
        .name = arena_strdup(arena, name),
        .mode = json_keep(arena, object, "metadata", "annotations", MODE_ANNOTATION),
        .max_wait = json_keep(arena, object, "metadata", "annotations", MAX_WAIT_ANNOTATION),
        /* An empty list is not an absent one: it lets nobody in. */
        .namespaces = keep_text(
            &keeper, NAMESPACES_ANNOTATION,
            json_string_value(json_at(object, "metadata", "annotations", NAMESPACES_ANNOTATION))),
        .capability = keep_resources_at(&keeper, "capability", json_at(spec, "capability")),
        .guarantee =
            keep_resources_at(&keeper, "guarantee", json_at(spec, "guarantee", "resource")),
        .deserved = keep_resources_at(&keeper, "deserved", json_at(spec, "deserved")),
        .barred = read_barred(&keeper, json_at(spec, "capability")),
        .weight = weight > 0 && weight <= INT32_MAX ? (int32_t)weight : 1,
        .reclaimable = !json_is_false(json_at(spec, "reclaimable")),
    };
    /* Without its limits or its list of namespaces, nothing says who may have what. */
    if (keeper.left_out)
        queue->closed = (struct queue_problem){
            arena_printf(arena, "has more in its %s than spark-gang keeps of one object",
                         keeper.left_out),
            "shorten that"};
    queue->allocated =
        keep_resources_at(&keeper, "allocated", json_at(object, "status", "allocated"));
    if (!text_is(name, VOLCANO_ROOT_QUEUE))
        queue->parent = text_or(json_keep(arena, spec, "parent"), VOLCANO_ROOT_QUEUE);
    if (text_is(state, "Closed") || text_is(state, "Closing"))
        queue->closed = (struct queue_problem){
            arena_printf(arena, "is not open (its state is %s)", state),
            arena_printf(arena, "open it (vcctl queue operate -a open -n %s)", text_or(name, ""))};
    return queue;
}

static const struct queue_rules queues = {
    .kind = KUBE_KIND("queues", API_VERSION, "Queue", "queues", queue_shape, .cluster_wide = true,
                      .quiet_field = "allocated"),
    .read = read_queue,
    .annotation = QUEUE_ANNOTATION,
    .default_queue = DEFAULT_QUEUE,
    .template = feature_step_template,
};

static void admit(struct job *job)
{
    groups_admit(job);
    if (job->incoming->role != SPARK_DRIVER)
        return;
    feature_step_admit_driver(job);

    /* Pods are preemptable by default, and minMember does not say which pod is to be spared. */
    struct spark_marks marks = job->incoming->marks;
    if (job->view->settings->protect_drivers && !pairs_get(marks.annotations, PREEMPTABLE) &&
        !pairs_get(marks.labels, PREEMPTABLE))
        job_mark(job, "annotations", PREEMPTABLE, "false");
}

static void reconcile(struct job *job)
{
    groups_reconcile(job);
    feature_step_reconcile(job);
}

static void preview(struct job *job)
{
    groups_preview(job);
    feature_step_preview(job);
}

static void check_setup(struct checkup *checkup)
{
    struct config config = config_read(checkup);
    if (config.conf) {
        config_check_hierarchy(&config);
        config_check_reclaim(&config);
    }
}

static void check_driver(const struct pod_checkup *checkup)
{
    const struct spark_pod *pod = checkup->pod;
    struct findings *findings = checkup->cluster->findings;
    if (!json_at(checkup->decision->patch, "metadata", "annotations", PREEMPTABLE) ||
        checkup->cluster->setup.never_evicts ||
        !text_is(pod->scheduler_name, checkup->decision->scheduler_name))
        return;
    const char *annotation = PREEMPTABLE "=false";
    findings_add(
        findings, CHECK_UNPROTECTED_DRIVER, SEVERITY_WARNING,
        findings_object(checkup->arena, "Pod", pod->namespace, pod->name),
        findings_kubectl(findings, pod->namespace, "annotate", "pod", pod->name, annotation),
        "Volcano may evict this driver to make room, which ends its whole job");
}

static const struct shape pod_keys[] = {
    {GROUP_ANNOTATION}, {GROUP_ALIAS}, {QUEUE_ANNOTATION}, POD_SETTINGS_KEYS, {0}};

const struct scheduler volcano_scheduler = {
    .title = "Volcano",
    .names_option = "volcano-names",
    .default_name = "volcano",
    .groups = &groups,
    .queues = &queues,
    .pod_keys = pod_keys,
    .own_gate = "scheduling.volcano.sh/queue-allocation-gate",
    .is_marked = groups_is_marked,
    .admit = admit,
    .reconcile = reconcile,
    .preview = preview,
    .check_setup = check_setup,
    .check_driver = check_driver,
};
