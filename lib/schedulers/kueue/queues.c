#include "lib/schedulers/kueue/queues.h"

#include "lib/base/text.h"

static const struct notice_code unusable = {"QueueUnusable", SEVERITY_ERROR, CHECK_UNUSABLE_QUEUE};
static const struct notice_code no_class = {"InvalidPriorityClass", SEVERITY_ERROR,
                                            CHECK_JOB_SETTINGS};

const struct shape queues_identity[] = {{"namespace"}, {"name"}, {"resourceVersion"}, {0}};

const void *queues_keep_by_name(struct own_reading reading, const void *record)
{
    const json_t *metadata = json_at(reading.object, "metadata");
    *reading.keys = (struct store_keys){json_keep(reading.arena, metadata, "namespace"),
                                        .keys = {json_keep(reading.arena, metadata, "name")}};
    return record;
}

static struct resources plus(struct arena *arena, struct resources sum, const char *name,
                             quantity value)
{
    return resources_with(arena, sum, name, resources_get(sum, name) + value);
}

static struct resources read_reserved(struct arena *arena, const json_t *status)
{
    struct resources reserved = {0};
    json_each(flavor, json_at(status, "flavorsReservation"))
        json_each(usage, json_at(flavor, "resources")) {
            quantity total = 0;
            quantity_from_json(json_at(usage, "total"), &total);
            reserved = plus(arena, reserved, text_or(json_text(usage, "name"), ""), total);
        }
    return reserved;
}

static const void *read_local_queue(struct own_reading reading)
{
    ARENA(scratch);
    const json_t *spec = json_at(reading.object, "spec");
    struct keeper keeper = keeper_open(reading.arena);
    struct resources reserved = read_reserved(scratch, json_at(reading.object, "status"));
    return queues_keep_by_name(reading,
                               ARENA_MAKE(reading.arena, struct local_queue,
                                          json_keep(reading.arena, spec, "clusterQueue"),
                                          text_starts(json_text(spec, "stopPolicy"), "Hold"),
                                          keep_resources(&keeper, "status", reserved)));
}

static const struct shape local_queue_shape[] = {{"metadata", queues_identity},
                                                 {"spec", SHAPE({"clusterQueue"}, {"stopPolicy"})},
                                                 {"status", SHAPE({"flavorsReservation"})},
                                                 {0}};

const struct own_kind kueue_local_queues = {KUBE_KIND("kueue_localqueues", KUEUE_API, "LocalQueue",
                                                      "localqueues", local_queue_shape,
                                                      .quiet_field = "flavorsReservation"),
                                            read_local_queue};

/* What one flavor could give of a resource. What a cohort would lend is not worked out. */
static quantity most_of(const json_t *quota, bool can_borrow)
{
    quantity nominal = 0;
    quantity borrowed = 0;
    quantity_from_json(json_at(quota, "nominalQuota"), &nominal);
    if (can_borrow && !quantity_from_json(json_at(quota, "borrowingLimit"), &borrowed))
        return QUANTITY_MAX;
    return quantity_clamp(nominal + borrowed);
}

static void read_quotas(struct arena *arena, const json_t *spec, struct cluster_queue *queue)
{
    json_each(group, json_at(spec, "resourceGroups"))
        json_each(flavor, json_at(group, "flavors"))
            json_each(quota, json_at(flavor, "resources")) {
                const char *name = text_or(json_text(quota, "name"), "");
                quantity most = most_of(quota, json_text(spec, "cohortName") != NULL);
                if (most > resources_get(queue->most, name))
                    queue->most = resources_with(arena, queue->most, name, most);
                queue->limit = plus(arena, queue->limit, name, most);
                queue->nominal = plus(arena, queue->nominal, name, most_of(quota, false));
            }
}

static struct list read_groups(struct keeper *keeper, const json_t *spec)
{
    struct list groups = {0};
    json_each(stored, json_at(spec, "resourceGroups")) {
        if (!keeper_has_room(keeper, "resourceGroups", sizeof(struct resource_group)))
            break;
        struct resource_group *group = ARENA_NEW(keeper->arena, struct resource_group);
        json_each(resource, json_at(stored, "coveredResources"))
            keep_item(keeper, "resourceGroups", &group->resources, json_nonempty(resource));
        json_each(flavor, json_at(stored, "flavors"))
            keep_item(keeper, "resourceGroups", &group->flavors, json_text(flavor, "name"));
        list_append(keeper->arena, &groups, group);
    }
    return keeper->left_out ? (struct list){0} : groups;
}

static bool preempts_by_priority(const json_t *preemption)
{
    return text_starts(json_text(preemption, "withinClusterQueue"), "Lower") ||
           text_starts(json_text(preemption, "reclaimWithinCohort"), "Lower") ||
           text_starts(json_text(preemption, "borrowWithinCohort", "policy"), "Lower");
}

static const void *read_cluster_queue(struct own_reading reading)
{
    ARENA(scratch);
    struct arena *arena = reading.arena;
    const json_t *spec = json_at(reading.object, "spec");
    const json_t *status = json_at(reading.object, "status");
    const json_t *active = json_find(json_at(status, "conditions"), "type", "Active");
    struct keeper keeper = keeper_open(arena);
    struct cluster_queue quotas = {0};
    read_quotas(scratch, spec, &quotas);
    struct cluster_queue queue = {
        .name = json_keep(arena, reading.object, "metadata", "name"),
        .cohort = json_keep(arena, spec, "cohortName"),
        .most = keep_resources(&keeper, "quotas", quotas.most),
        .nominal = keep_resources(&keeper, "quotas", quotas.nominal),
        .limit = keep_resources(&keeper, "quotas", quotas.limit),
        .reserved = keep_resources(&keeper, "quotas", read_reserved(scratch, status)),
        .is_on_hold = text_starts(json_text(spec, "stopPolicy"), "Hold"),
        .is_strict = text_is(json_text(spec, "queueingStrategy"), "StrictFIFO"),
        .has_waiting = json_integer_value(json_at(status, "pendingWorkloads")) > 0,
        .preempts_by_priority = preempts_by_priority(json_at(spec, "preemption")),
        .has_variants = json_at(spec, "concurrentAdmissionPolicy") != NULL,
    };
    json_each(check, json_at(spec, "admissionChecksStrategy", "admissionChecks"))
        keep_item(&keeper, "admissionChecks", &queue.checks, json_text(check, "name"));
    json_auto_t *selector =
        json_pack("{s:O*}", "namespaceSelector", json_at(spec, "namespaceSelector"));
    queue.namespace_selector = keep_json(&keeper, "namespaceSelector", selector);
    queue.groups = read_groups(&keeper, spec);
    if (text_is(json_text(active, "status"), "False"))
        queue.inactive = text_or(json_keep(arena, active, "message"), "it is not active");
    return queues_keep_by_name(reading, ARENA_COPY(arena, queue));
}

static const struct shape cluster_queue_shape[] = {
    {"metadata", queues_identity},
    {"spec",
     SHAPE({"resourceGroups"}, {"cohortName"}, {"stopPolicy"}, {"queueingStrategy"}, {"preemption"},
           {"namespaceSelector"}, {"admissionChecksStrategy"}, {"concurrentAdmissionPolicy"})},
    {"status", SHAPE({"pendingWorkloads"}, {"flavorsReservation"},
                     {"conditions", SHAPE({"type"}, {"status"}, {"message"})})},
    {0},
};

const struct own_kind kueue_cluster_queues = {KUBE_KIND("kueue_clusterqueues", KUEUE_API,
                                                        "ClusterQueue", "clusterqueues",
                                                        cluster_queue_shape, .cluster_wide = true),
                                              read_cluster_queue, .is_quiet = true};

/* Its record is the name of its controller. */
static const void *read_admission_check(struct own_reading reading)
{
    return queues_keep_by_name(
        reading, text_or(json_keep(reading.arena, reading.object, "spec", "controllerName"), ""));
}

static const struct shape admission_check_shape[] = {
    {"metadata", queues_identity}, {"spec", SHAPE({"controllerName"})}, {0}};

const struct own_kind kueue_admission_checks = {
    KUBE_KIND("kueue_admissionchecks", KUEUE_API, "AdmissionCheck", "admissionchecks",
              admission_check_shape, .cluster_wide = true),
    read_admission_check};

static const void *read_priority_class(struct own_reading reading)
{
    return queues_keep_by_name(reading,
                               ARENA_MAKE(reading.arena, json_int_t,
                                          json_integer_value(json_at(reading.object, "value"))));
}

static const struct shape priority_class_shape[] = {{"metadata", queues_identity}, {"value"}, {0}};

const struct own_kind kueue_priority_classes = {
    KUBE_KIND("kueue_workloadpriorityclasses", KUEUE_API, "WorkloadPriorityClass",
              "workloadpriorityclasses", priority_class_shape, .cluster_wide = true),
    read_priority_class};

/* The application's comes first: Kueue may have given the pod its namespace's default. */
const char *queues_label(const struct job *job, const struct spark_pod *pod, const char *key)
{
    return text_or(job->app ? pairs_get(job->app->labels, key) : NULL,
                   pairs_get(pod->marks.labels, key));
}

const char *queues_asked(const struct job *job, const struct spark_pod *pod)
{
    const char *queue = queues_label(job, pod, QUEUE_LABEL);
    if (queue || !job->driver || job->driver->role == SPARK_DRIVER)
        return queue;
    /* Kueue takes a notebook's Workload to cover the pods that it owns, and gives them no queue. */
    struct pairs owners = job->driver->marks.labels;
    return text_or(pairs_get(owners, QUEUE_LABEL), pairs_get(owners, LOCAL_QUEUE_LABEL));
}

const void *queues_find(const struct job *job, const struct own_kind *kind, const char *name)
{
    if (!name)
        return NULL;
    const char *namespace = kind->kind.cluster_wide ? NULL : job->key.namespace;
    const void *cached = job->view->own(job->view, kind, OWN_BY_NAME, namespace, name, FROM_CACHE);
    return cached ? cached
                  : job->view->own(job->view, kind, OWN_BY_NAME, namespace, name, FRESH_IF_WRITING);
}

static bool is_missing(const struct job *job, const struct own_kind *kind, const char *name)
{
    return name && job->view->knows(job->view, kind) == KIND_KNOWN && !queues_find(job, kind, name);
}

const struct notice *queues_check(const struct job *job, const struct spark_pod *pod)
{
    struct arena *arena = job->arena;
    const char *name = queues_asked(job, pod);
    const char *class = queues_label(job, pod, PRIORITY_LABEL);
    if (is_missing(job, &kueue_priority_classes, class))
        return ARENA_MAKE(arena, struct notice, &no_class,
                          arena_printf(arena, "WorkloadPriorityClass \"%s\" of %s does not exist",
                                       class, job_describe(job)),
                          "create it or change the label " PRIORITY_LABEL);
    if (is_missing(job, &kueue_local_queues, name))
        return ARENA_MAKE(
            arena, struct notice, &unusable,
            arena_printf(arena, "LocalQueue \"%s\" of %s does not exist", name, job_describe(job)),
            "create it or change the label " QUEUE_LABEL);
    return NULL;
}

const char *queues_cluster_queue_name(const struct job *job, const char *local_queue)
{
    const struct local_queue *queue = queues_find(job, &kueue_local_queues, local_queue);
    return queue ? queue->cluster_queue : NULL;
}

const struct cluster_queue *queues_behind(const struct job *job, const char *local_queue)
{
    return queues_find(job, &kueue_cluster_queues, queues_cluster_queue_name(job, local_queue));
}

struct resources queues_limit(struct arena *arena, const struct cluster_queue *queue)
{
    struct resources limit = {0};
    resources_each(most, queue->limit)
        if (most->value != QUANTITY_MAX)
            limit = resources_with(arena, limit, most->name, most->value);
    return limit;
}

int32_t queues_priority(const struct job *job, const struct spark_pod *pod)
{
    const json_int_t *value =
        queues_find(job, &kueue_priority_classes, queues_label(job, pod, PRIORITY_LABEL));
    return value ? (int32_t)*value : pod->priority;
}

void queues_spell_priority(const struct job *job, const struct spark_pod *pod, json_t *spec)
{
    const char *class = queues_label(job, pod, PRIORITY_LABEL);
    const json_int_t *value = queues_find(job, &kueue_priority_classes, class);
    json_put(spec, json_integer(queues_priority(job, pod)), "priority");
    if (value || pod->priority_class)
        json_put(spec,
                 json_pack("{s:s, s:s, s:o}", "group",
                           value ? "kueue.x-k8s.io" : "scheduling.k8s.io", "kind",
                           value ? "WorkloadPriorityClass" : "PriorityClass", "name",
                           text_json(value ? class : pod->priority_class)),
                 "priorityClassRef");
}

const char *queues_left_to_kueue(const struct job *job, const char *local_queue)
{
    const struct cluster_queue *queue = queues_behind(job, local_queue);
    if (!queue)
        return NULL;
    list_each(const char, check, queue->checks)
        if (text_is(queues_find(job, &kueue_admission_checks, check), KUEUE_PREFIX "multikueue"))
            return "sends its jobs to other clusters with MultiKueue";
    return queue->has_variants ? "has a concurrentAdmissionPolicy" : NULL;
}
