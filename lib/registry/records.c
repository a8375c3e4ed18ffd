#include "lib/registry/records.h"

#include "lib/base/text.h"

#include <assert.h>
#include <string.h>

#define NUMBER_LABEL "spark-exec-id"
#define PROFILE_LABEL "spark-exec-resourceprofile-id"

struct shape records_marks_shape[32] = {{"spark-gang/*"}};

/* Runs before main(). */
__attribute__((constructor)) static void collect_marks(void)
{
    size_t count = 1;
    registry_each_scheduler(scheduler)
        for (const struct shape *key = scheduler->pod_keys; key->name; key++)
            records_marks_shape[count++] = *key;
    assert(count < COUNT(records_marks_shape));
}

static bool concerns_scheduling(const char *key)
{
    return shape_find(records_marks_shape, key, strlen(key)) != NULL;
}

struct spark_marks records_read_marks(struct keeper *keeper, const json_t *metadata)
{
    /* Labels come first, since they say whose job a pod is. */
    struct pairs labels = keep_pairs(keeper, json_at(metadata, "labels"), concerns_scheduling);
    return (struct spark_marks){
        labels, keep_pairs(keeper, json_at(metadata, "annotations"), concerns_scheduling)};
}

static const struct shape container_shape[] = {{"resources"}, {"restartPolicy"}, {0}};
static const struct shape stored_container_shape[] = {
    {"resources"}, {"restartPolicy"}, {"name"}, {"image"}, {"ports", SHAPE({"name"})}, {0}};
static const struct shape container_status_shape[] = {
    {"name"}, {"state", SHAPE({"waiting"}, {"terminated", SHAPE({"exitCode"})})}, {0}};
static const struct shape owner_shape[] = {{"kind"}, {"name"}, {"uid"}, {0}};

/* The fields of a pod that matter both before and after it is stored. */
#define POD_METADATA                                                                               \
    {"namespace"}, {"name"}, {"generateName"}, {"labels"}, {"annotations", records_marks_shape},   \
    {                                                                                              \
        "ownerReferences", owner_shape                                                             \
    }
#define POD_SPEC(containers)                                                                       \
    {"containers", containers}, {"initContainers", containers}, {"resources"}, {"overhead"},       \
        {"activeDeadlineSeconds"}, {"schedulerName"}, {"priorityClassName"}, {"priority"},         \
        {"nodeName"}, {"nodeSelector"}, {"tolerations"}, {"affinity"},                             \
        {"topologySpreadConstraints"},                                                             \
    {                                                                                              \
        "schedulingGates"                                                                          \
    }

const struct shape records_new_pod_shape[] = {{"metadata", SHAPE(POD_METADATA, {"finalizers"})},
                                              {"spec", SHAPE(POD_SPEC(container_shape))},
                                              {0}};

const struct shape records_pod_shape[] = {
    {"metadata", SHAPE(POD_METADATA, {"uid"}, {"resourceVersion"}, {"creationTimestamp"},
                       {"deletionTimestamp"}, {"managedFields", SHAPE({"subresource"})})},
    {"spec", SHAPE(POD_SPEC(stored_container_shape), {"runtimeClassName"}, {"resourceClaims"},
                   {"restartPolicy"}, {"volumes", SHAPE({"configMap", SHAPE({"name"})})})},
    {"status",
     SHAPE({"phase"}, {"reason"}, {"message"},
           {"conditions", SHAPE({"type"}, {"reason"}, {"message"}, {"lastTransitionTime"})},
           {"containerStatuses", container_status_shape},
           {"initContainerStatuses", container_status_shape})},
    {0},
};

/* At admission an object may have only the start of its name. */
static const char *read_name(struct arena *arena, const json_t *metadata)
{
    return json_keep(arena, metadata, json_text(metadata, "name") ? "name" : "generateName");
}

static enum spark_role read_role(const json_t *labels, const struct spark_pod *pod)
{
    const char *name = json_text(labels, SPARK_ROLE_LABEL);
    registry_each_scheduler(scheduler)
        if (scheduler->is_own_pod && scheduler->is_own_pod(pod->marks))
            return SPARK_NO_ROLE;
    for (enum spark_role role = 0; role < SPARK_ROLES; role++)
        if (text_is(name, spark_role_name(role)))
            return role;
    bool is_server = name && pod->launcher && text_is(name, pod->launcher->server_role);
    return is_server ? SPARK_DRIVER : SPARK_NO_ROLE;
}

static void read_settings_maps(struct arena *arena, const json_t *spec, struct spark_pod *pod)
{
    json_each(volume, json_at(spec, "volumes")) {
        const char *name = json_text(volume, "configMap", "name");
        if (text_ends(name, "-podspec-conf-map"))
            pod->template_map = json_keep_text(arena, name);
        else if (text_starts(name, "spark-drv-") && text_ends(name, "-conf-map"))
            pod->properties_map = json_keep_text(arena, name);
    }
}

static const char *read_gate(const json_t *spec)
{
    json_each(gate, json_at(spec, "schedulingGates")) {
        bool is_schedulers = false;
        registry_each_scheduler(scheduler)
            is_schedulers |= text_is(json_text(gate, "name"), scheduler->own_gate);
        if (!is_schedulers)
            return json_text(gate, "name");
    }
    return NULL;
}

static void read_launcher(struct arena *arena, const json_t *labels, struct spark_pod *pod)
{
    registry_each_launcher(launcher) {
        pod->app = json_keep(arena, labels, launcher->app_label);
        if (!pod->app)
            continue;
        pod->launcher = launcher;
        if (launcher->attempt_label)
            pod->attempt = json_keep(arena, labels, launcher->attempt_label);
        if (launcher->schedule_label)
            pod->schedule = json_keep(arena, labels, launcher->schedule_label);
        return;
    }
}

static const json_t *waiting_container(const json_t *statuses)
{
    json_each(container, statuses)
        if (json_at(container, "state", "waiting"))
            return json_at(container, "state", "waiting");
    return NULL;
}

/* The API server gives every pod two tolerations, for taints that only a node that is down has. */
static const char *read_own_placement(struct keeper *keeper, const json_t *spec)
{
    json_auto_t *own =
        json_pack("{s:O*, s:[]}", "nodeSelector", json_at(spec, "nodeSelector"), "tolerations");
    json_each(toleration, json_at(spec, "tolerations"))
        if (!text_is(json_text(toleration, "key"), "node.kubernetes.io/not-ready") &&
            !text_is(json_text(toleration, "key"), "node.kubernetes.io/unreachable"))
            json_array_append(json_at(own, "tolerations"), toleration);
    return spark_pod_keep_placement(keeper, own);
}

/* It only helps to say why a pod waits, so nobody need be told if some of it is left out. */
static const struct pod_wait *read_wait(struct keeper keeper, const json_t *object, bool bound)
{
    struct arena *arena = keeper.arena;
    const json_t *status = json_at(object, "status");
    const json_t *said = json_find(json_at(status, "conditions"), "type", "PodScheduled");
    time_t bound_at = bound ? clock_parse_time(json_text(said, "lastTransitionTime")) : 0;
    if (bound)
        said = waiting_container(json_at(status, "initContainerStatuses"));
    if (bound && !said)
        said = waiting_container(json_at(status, "containerStatuses"));
    struct pod_wait wait = {
        bound ? NULL : read_own_placement(&keeper, json_at(object, "spec")),
        json_keep(arena, said, "reason"),
        json_keep(arena, said, "message"),
        bound_at,
    };
    return wait.placement || wait.reason || wait.message || wait.bound_at ? ARENA_COPY(arena, wait)
                                                                          : NULL;
}

/* A template may give Spark's container any name, but Spark gives it this port. */
static bool is_sparks(const json_t *container)
{
    return text_is(json_text(container, "name"), "spark-kubernetes-driver") ||
           json_find(json_at(container, "ports"), "name", "driver-rpc-port");
}

static bool spark_has_exited(const json_t *spec, const json_t *status)
{
    json_each(container, json_at(spec, "containers"))
        if (is_sparks(container) && text_is(json_text(spec, "restartPolicy"), "Never"))
            return json_at(json_find(json_at(status, "containerStatuses"), "name",
                                     json_text(container, "name")),
                           "state", "terminated") != NULL;
    return false;
}

static void read_started_driver(const json_t *spec, const json_t *status, struct spark_pod *pod)
{
    pod->exited = spark_has_exited(spec, status);
    pod->started_at = pod->created;
    json_each(condition, json_at(status, "conditions")) {
        time_t changed = clock_parse_time(json_text(condition, "lastTransitionTime"));
        pod->started_at = changed > pod->started_at ? changed : pod->started_at;
    }
}

struct spark_pod *records_read_pod(struct arena *arena, const json_t *object)
{
    const json_t *metadata = json_at(object, "metadata");
    const json_t *labels = json_at(metadata, "labels");
    const json_t *owner = json_find(json_at(metadata, "ownerReferences"), "kind", "Pod");
    const json_t *spec = json_at(object, "spec");
    const json_t *status = json_at(object, "status");
    const char *phase = json_text(status, "phase");

    ARENA(scratch);
    struct keeper keeper = keeper_open(arena);
    struct spark_pod *pod = ARENA_NEW(arena, struct spark_pod);
    *pod = (struct spark_pod){
        .namespace = json_keep(arena, metadata, "namespace"),
        .name = read_name(arena, metadata),
        .uid = json_keep(arena, metadata, "uid"),
        .run = json_keep(arena, labels, SPARK_RUN_LABEL),
        .owner = json_keep(arena, owner, "name"),
        .owner_uid = json_keep(arena, owner, "uid"),
        .scheduler_name = json_keep(arena, spec, "schedulerName"),
        .priority_class = json_keep(arena, spec, "priorityClassName"),
        .priority = (int32_t)json_integer_value(json_at(spec, "priority")),
        .gate = json_keep_text(arena, read_gate(spec)),
        .created = clock_parse_time(json_text(metadata, "creationTimestamp")),
        .gone_by = clock_parse_time(json_text(metadata, "deletionTimestamp")),
        .default_profile = text_is(text_or(json_text(labels, PROFILE_LABEL), "0"), "0"),
        .resized = json_find(json_at(metadata, "managedFields"), "subresource", "resize") != NULL,
        .bound = json_text(spec, "nodeName") != NULL,
        .unschedulable =
            json_find(json_at(status, "conditions"), "reason", "Unschedulable") != NULL,
        .started = text_is(phase, "Running"),
        .finished = text_is(phase, "Succeeded") || text_is(phase, "Failed"),
    };
    pod->requests = keep_resources(&keeper, "resources", spark_pod_requests(scratch, spec));
    pod->marks = records_read_marks(&keeper, metadata);
    pod->left_out = keeper.left_out;
    read_launcher(arena, labels, pod);
    pod->role = read_role(labels, pod);
    pod->opens_run = pod->role == SPARK_DRIVER || text_is(json_text(labels, NUMBER_LABEL), "1");
    if (pod->uid && !pod->started && !pod->finished)
        pod->wait = read_wait(keeper, object, pod->bound);
    if (pod->finished && !pod->bound) {
        pod->failure_reason = json_keep(arena, status, "reason");
        pod->failure_message = json_keep(arena, status, "message");
    }
    if (pod->role == SPARK_DRIVER || pod->uid)
        pod->terms = spark_pod_keep_terms(arena, spec, pod->requests);
    if (pod->role == SPARK_DRIVER && pod->started)
        read_started_driver(spec, status, pod);
    if (pod->role == SPARK_DRIVER && !pod->started && !pod->finished) {
        read_settings_maps(arena, spec, pod);
        pod->spark_3 = spark_is_3(json_text(labels, "spark-version"));
    }
    return pod;
}

#define PROPERTIES_KEY "spark.properties"
#define TEMPLATE_KEY "podspec-configmap-key"

const struct shape records_settings_shape[] = {
    {"metadata", SHAPE({"namespace"}, {"name"}, {"ownerReferences", owner_shape})},
    {"data", SHAPE({PROPERTIES_KEY}, {TEMPLATE_KEY})},
    {0},
};

struct settings_map records_read_settings(const json_t *object)
{
    const json_t *metadata = json_at(object, "metadata");
    const json_t *owner = json_find(json_at(metadata, "ownerReferences"), "kind", "Pod");
    return (struct settings_map){
        json_text(metadata, "namespace"),
        json_text(metadata, "name"),
        json_text(owner, "name"),
        json_text(owner, "uid"),
        json_text(object, "data", PROPERTIES_KEY),
        json_text(object, "data", TEMPLATE_KEY),
    };
}

static struct group_owner read_owner(struct arena *arena, const json_t *reference)
{
    struct group_owner owner = {OWNER_OTHER, json_keep(arena, reference, "name"),
                                json_keep(arena, reference, "uid")};
    const char *kind = json_text(reference, "kind");
    if (text_is(kind, "Pod"))
        owner.kind = OWNER_POD;
    registry_each_launcher(launcher)
        if (launcher->chooses_scheduler && json_is_true(json_at(reference, "controller")) &&
            kube_kind_is(&launcher->kind, json_text(reference, "apiVersion"), kind))
            return (struct group_owner){OWNER_APPLICATION, owner.name, owner.uid, launcher};
    return owner;
}

/* The owner is the controller, else the first reference. */
static void read_owners(struct keeper *keeper, const json_t *references, struct group *group)
{
    if (!json_array_size(references))
        return;
    size_t chosen = 0;
    json_each(reference, references)
        if (json_is_true(json_at(reference, "controller")))
            chosen = reference_index;
    group->owner = read_owner(keeper->arena, json_array_get(references, chosen));
    if (json_array_size(references) > 1) {
        json_auto_t *others = json_pack("{s:o}", "items", json_copy((json_t *)references));
        json_array_remove(json_at(others, "items"), chosen);
        group->other_owners = keep_json(keeper, "ownerReferences", others);
    }
}

struct group *records_read_group(struct arena *arena, const struct scheduler *scheduler,
                                 const json_t *object)
{
    struct keeper keeper = keeper_open(arena);
    struct group *group = scheduler->groups->read(&keeper, object);
    group->scheduler = scheduler;
    read_owners(&keeper, json_at(object, "metadata", "ownerReferences"), group);
    group->left_out = keeper.left_out;
    if (group->owner.kind == OWNER_APPLICATION)
        group->key = (struct job_key){SCOPE_APPLICATION, group->namespace, group->owner.name,
                                      group->owner.launcher};
    else
        group->key = group_key_in_name(arena, group, registry_group_launcher);
    return group;
}

struct spark_submission records_read_submission(const struct launcher *launcher,
                                                struct spark_conf *conf, const json_t *object,
                                                const char *field)
{
    struct spark_submission submission = {conf, field};
    struct spark_section spec = {json_at(object, "spec"), field};
    if (!json_is_object(spec.json))
        spark_conf_refuse(conf, &(struct spark_setting){.field = field},
                          "is missing or not a mapping; check its spelling and indentation");
    launcher->read_submission(&submission, object, spec);
    return submission;
}

static bool may_select_pods(const struct spark_prediction *prediction)
{
    for (int role = 0; role < SPARK_ROLES; role++) {
        const json_t *spec = prediction->pods[role].spec;
        if (json_at(spec, "affinity", "podAffinity") ||
            json_at(spec, "affinity", "podAntiAffinity") ||
            json_at(spec, "topologySpreadConstraints"))
            return true;
    }
    return false;
}

static struct spark_app_role
role_of(struct keeper *keeper, const struct spark_prediction *prediction, enum spark_role role)
{
    const struct spark_predicted_pod *pod = &prediction->pods[role];
    const json_t *labels = json_at(pod->metadata, "labels");
    struct spark_app_role kept = {
        .scheduler_name = json_keep(keeper->arena, pod->spec, "schedulerName"),
        .priority_class = json_keep(keeper->arena, pod->spec, "priorityClassName"),
    };
    kept.marks = records_read_marks(keeper, pod->metadata);
    kept.requests = keep_resources(keeper, "resources", pod->requests);
    kept.terms = pod->sized ? spark_pod_keep_terms(keeper->arena, pod->spec, pod->requests) : NULL;
    kept.placement = spark_pod_keep_placement(keeper, pod->spec);
    kept.labels = keep_json(keeper, "labels", may_select_pods(prediction) ? labels : NULL);
    return kept;
}

static bool is_in_state(const struct spark_app *app, const char *states)
{
    ARENA(arena);
    return app->state && states && text_among(app->state, text_split(arena, states, " "));
}

static enum spark_app_phase phase_of(const struct spark_app *app, const json_t *metadata)
{
    if (app->suspended || json_at(metadata, "deletionTimestamp"))
        return APP_IDLE;
    if (!app->state)
        return APP_STARTING;
    for (enum spark_app_phase phase = 0; phase < APP_PHASES; phase++)
        if (is_in_state(app, app->launcher->states[phase]))
            return phase;
    return APP_ACTIVE;
}

/* Such a manager would put `suspend` back as its manifest has it, or would conflict with us. */
static bool suspend_is_declared(const json_t *metadata)
{
    json_each(entry, json_at(metadata, "managedFields")) {
        const char *manager = json_text(entry, "manager");
        if (json_at(entry, "fieldsV1", "f:spec", "f:suspend") &&
            (text_is(json_text(entry, "operation"), "Apply") || text_starts(manager, "argocd") ||
             text_is(manager, "helm-controller")))
            return true;
    }
    const char *applied =
        json_text(metadata, "annotations", "kubectl.kubernetes.io/last-applied-configuration");
    return applied && strstr(applied, "\"suspend\":true");
}

/* Our note on an application that is not suspended shows that someone has overruled us. */
static enum app_hold hold_of(const struct spark_app *app, const json_t *metadata)
{
    bool has_note = json_text(metadata, "annotations", SUSPENDED_NOTE) != NULL;
    if (!app->launcher->suspended_states || app->client_mode || has_note != app->suspended ||
        suspend_is_declared(metadata) || json_at(metadata, "deletionTimestamp"))
        return APP_HOLD_BARRED;
    return has_note ? APP_HOLD_OURS : APP_HOLD_NONE;
}

struct spark_app *records_app_of(struct arena *arena, const struct launcher *launcher,
                                 const json_t *object, const struct spark_submission *submission,
                                 const struct spark_prediction *prediction)
{
    const json_t *metadata = json_at(object, "metadata");
    struct spark_conf *conf = submission->conf;
    const struct spark_setting *steps =
        spark_conf_find(conf, "spark.kubernetes.driver.pod.featureSteps");
    struct keeper keeper = keeper_open(arena);
    struct spark_marks marks = records_read_marks(&keeper, metadata);
    struct spark_app *app = ARENA_NEW(arena, struct spark_app);
    *app = (struct spark_app){
        .launcher = launcher,
        .namespace = json_keep(arena, metadata, "namespace"),
        .name = read_name(arena, metadata),
        .uid = json_keep(arena, metadata, "uid"),
        .version = json_keep(arena, metadata, "resourceVersion"),
        .created = clock_parse_time(json_text(metadata, "creationTimestamp")),
        .labels = marks.labels,
        .annotations = marks.annotations,
        .initial_executors = prediction->executors.initial,
        .min_executors = prediction->executors.minimum,
        .dynamic = prediction->executors.dynamic,
        .no_executor_pods = prediction->executors.no_pods,
        .client_mode = submission->client_mode && !submission->has_server,
        .suspended = json_is_true(json_at(object, "spec", "suspend")),
    };
    for (enum spark_role role = 0; role < SPARK_ROLES; role++)
        app->roles[role] = role_of(&keeper, prediction, role);
    app->feature_steps = keep_text(&keeper, "feature steps", steps ? steps->value : NULL);
    if (launcher->schedule_label)
        app->schedule = json_keep(arena, metadata, "labels", launcher->schedule_label);
    if (launcher->read_app)
        launcher->read_app(&keeper, app, object, submission);
    /* These come last, since a job can do without them. */
    for (enum spark_role role = 0; role < SPARK_ROLES; role++)
        if (!spark_pod_is_plain(prediction->pods[role].spec))
            app->roles[role].parts = spark_pod_keep_parts(keeper, prediction->pods[role].spec);
    app->left_out = keeper.left_out;
    app->phase = phase_of(app, metadata);
    app->hold = hold_of(app, metadata);
    app->is_resuming = !app->suspended && is_in_state(app, launcher->suspended_states);
    if (conf->errors.count)
        app->error =
            json_keep_text(arena, ((const struct spark_remark *)conf->errors.items[0])->message);
    return app;
}

static struct spark_app *read_app(struct arena *arena, const struct launcher *launcher,
                                  const json_t *object, const char *field)
{
    ARENA(scratch);
    struct spark_submission submission =
        records_read_submission(launcher, spark_conf_new(scratch), object, field);
    struct spark_prediction prediction = spark_predict(&submission);
    return records_app_of(arena, launcher, object, &submission, &prediction);
}

struct spark_app *records_read_app(struct arena *arena, const struct launcher *launcher,
                                   const json_t *object)
{
    return read_app(arena, launcher, object, "spec");
}

struct spark_app *records_read_schedule(struct arena *arena, const struct launcher *launcher,
                                        const json_t *object)
{
    json_auto_t *run = json_pack("{s:O*, s:O*}", "metadata", json_at(object, "metadata"), "spec",
                                 json_at(object, "spec", "template"));
    return read_app(arena, launcher, run, "spec.template");
}
