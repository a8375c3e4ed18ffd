#include "lib/spark/predict.h"

#include "lib/base/text.h"

/* A pod under construction. It shares values with the application, and copies what it changes. */
struct draft {
    struct spark_conf *conf;
    const struct spark_submission_role *given;
    const char *role;
    json_t *metadata, *spec;
    json_t *resources; /* Of the Spark container. */
};

static json_t *copy_object(const json_t *json)
{
    return json_is_object(json) ? json_copy((json_t *)json) : json_object();
}

/* Adds an object's fields, or an array's items, to a copy of parent[name]. */
static void extend(json_t *parent, const char *name, json_t *more)
{
    if (!json_object_size(more) && !json_array_size(more))
        return;
    json_t *old = json_object_get(parent, name);
    json_t *new = json_is_object(more) ? copy_object(old) : json_array();
    if (json_is_object(more)) {
        json_object_update(new, more);
    } else {
        json_array_extend(new, old);
        json_array_extend(new, more);
    }
    json_object_set_new(parent, name, new);
}

static json_t *role_settings(const struct draft *draft, const char *kind)
{
    return spark_conf_under(draft->conf, arena_printf(draft->conf->arena, "spark.kubernetes.%s.%s.",
                                                      draft->role, kind));
}

static const char *role_setting(const struct draft *draft, const char *name, const char *fallback)
{
    struct spark_conf *conf = draft->conf;
    return spark_conf_text(conf, spark_conf_find(conf, "spark.kubernetes.%s.%s", draft->role, name),
                           fallback);
}

static void check_containers(const struct draft *draft, const json_t *containers)
{
    static const char *const kinds[] = {"requests", "limits"};
    struct arena *arena = draft->conf->arena;
    json_each(container, containers)
        for (size_t i = 0; i < COUNT(kinds); i++) {
            struct spark_setting at = {.source = json_at(container, "resources", kinds[i])};
            struct resources parsed;
            struct error error;
            if (resources_parse(arena, at.source, &parsed, &error))
                continue;
            at.field = arena_printf(arena, "%s: container %s: resources.%s", draft->given->field,
                                    text_or(json_text(container, "name"), "\"\""), kinds[i]);
            spark_conf_refuse(draft->conf, &at, "%s", error.message);
        }
}

/* Spark takes the container of the configured name, else the first, and moves it to the end. */
static const json_t *take_spark_container(struct draft *draft)
{
    const char *name = role_setting(draft, "podTemplateContainerName", NULL);
    json_t *containers = json_array();
    json_array_extend(containers, json_at(draft->spec, "containers"));
    json_object_set_new(draft->spec, "containers", containers);
    size_t chosen = 0;
    json_each(container, containers)
        if (name && text_is(json_text(container, "name"), name))
            chosen = container_index;
    json_t *container = copy_object(json_array_get(containers, chosen));
    json_array_remove(containers, chosen);
    json_array_append_new(containers, container);

    const json_t *written = json_at(container, "resources");
    draft->resources = json_pack("{s:o,s:o}", "requests", copy_object(json_at(written, "requests")),
                                 "limits", copy_object(json_at(written, "limits")));
    json_object_set_new(container, "resources", draft->resources);
    return container;
}

/* Spark replaces a template's CPU request and its memory, but not its CPU limit. */
static void apply_size(const struct draft *draft, const struct spark_size *size)
{
    struct arena *arena = draft->conf->arena;
    json_t *limits = json_at(draft->resources, "limits");
    struct spark_setting limit = {.source = json_at(limits, "cpu"), .field = draft->given->field};
    quantity most;
    const char *cores = role_setting(draft, "limit.cores", NULL);
    if (!cores && quantity_from_json(limit.source, &most) && most < size->cpu)
        spark_conf_refuse(draft->conf, &limit,
                          "the template's cpu limit is below the request of %s (%s); raise it",
                          quantity_format(arena, size->cpu, false), size->cpu_rule);
    json_t *requests = json_at(draft->resources, "requests");
    json_object_del(requests, "cpu");
    json_object_update_new(requests, resources_json(size->requests));
    json_object_set(limits, "memory", json_at(requests, "memory"));
    if (cores)
        json_put(limits, text_json(cores), "cpu");
    if (!quantity_from_json(json_at(limits, "cpu"), &most))
        json_object_del(limits, "cpu");
}

static void apply_selectors(const struct draft *draft)
{
    extend(draft->spec, "nodeSelector",
           spark_conf_under(draft->conf, "spark.kubernetes.node.selector."));
    extend(draft->spec, "nodeSelector", role_settings(draft, "node.selector"));
}

/* What a job asks of a scheduler: its name, and the marks that choose a queue. */
static void apply_asks(const struct draft *draft)
{
    struct spark_conf *conf = draft->conf;
    extend(draft->metadata, "labels", role_settings(draft, "label"));
    extend(draft->metadata, "annotations", role_settings(draft, "annotation"));
    struct spark_setting *shared = spark_conf_find(conf, "spark.kubernetes.scheduler.name");
    const char *name = role_setting(draft, "scheduler.name", spark_conf_text(conf, shared, NULL));
    if (name)
        json_put(draft->spec, text_json(name), "schedulerName");
}

/* The operator skips a container whose name the pod already has. */
static void add_containers(const struct draft *draft, const char *field, const json_t *containers)
{
    json_auto_t *names = json_object();
    json_auto_t *added = json_array();
    json_each(container, json_at(draft->spec, field))
        json_object_set(names, text_or(json_text(container, "name"), ""), container);
    json_each(container, containers) {
        const char *name = json_text(container, "name");
        if (!name || !json_object_get(names, name))
            json_array_append(added, container);
    }
    extend(draft->spec, field, added);
}

static void apply_additions(const struct draft *draft, const json_t *additions)
{
    add_containers(draft, "containers", json_at(additions, "sidecars"));
    add_containers(draft, "initContainers", json_at(additions, "initContainers"));
    extend(draft->spec, "nodeSelector", json_at(additions, "nodeSelector"));
    extend(draft->spec, "tolerations", json_at(additions, "tolerations"));
    if (json_at(additions, "affinity"))
        json_object_set(draft->spec, "affinity", json_at(additions, "affinity"));
    static const char *const names[] = {"schedulerName", "priorityClassName"};
    for (size_t i = 0; i < COUNT(names); i++)
        if (json_text(additions, names[i]))
            json_object_set(draft->spec, names[i], json_at(additions, names[i]));

    const char *gpu = json_text(additions, "gpu", "name");
    json_t *count = json_at(additions, "gpu", "quantity");
    quantity value;
    if (gpu && quantity_from_json(count, &value) && value)
        json_put(draft->resources, json_incref(count), "requests", gpu);
}

static struct spark_predicted_pod predict_pod(const struct spark_submission *submission,
                                              enum spark_role role)
{
    struct spark_conf *conf = submission->conf;
    const struct spark_submission_role *given = &submission->roles[role];
    struct draft draft = {
        .conf = conf,
        .given = given,
        .role = spark_role_name(role),
        .metadata = arena_json(conf->arena, copy_object(json_at(given->template, "metadata"))),
        .spec = arena_json(conf->arena, copy_object(json_at(given->template, "spec"))),
    };
    size_t refusals = conf->refusals;
    struct spark_predicted_pod pod = {.metadata = draft.metadata, .spec = draft.spec};
    bool is_built_by_spark = role == SPARK_EXECUTOR || !submission->has_server;
    if (is_built_by_spark) {
        pod.size = spark_size_container(submission, role);
        pod.container = take_spark_container(&draft);
        apply_size(&draft, &pod.size);
        apply_selectors(&draft);
    }
    apply_asks(&draft);
    apply_additions(&draft, given->additions);
    check_containers(&draft, json_at(draft.spec, "containers"));
    check_containers(&draft, json_at(draft.spec, "initContainers"));
    pod.sized = conf->refusals == refusals;
    if (pod.sized)
        pod.requests = spark_pod_requests(conf->arena, draft.spec);
    return pod;
}

struct spark_prediction spark_predict(const struct spark_submission *submission)
{
    struct spark_prediction prediction = {0};
    if (submission->client_mode)
        spark_check_client_driver(submission->conf);
    if (!submission->client_mode || submission->has_server)
        prediction.pods[SPARK_DRIVER] = predict_pod(submission, SPARK_DRIVER);
    prediction.pods[SPARK_EXECUTOR] = predict_pod(submission, SPARK_EXECUTOR);
    size_t refusals = submission->conf->refusals;
    struct spark_executors executors = spark_count_executors(submission->conf);
    if (submission->conf->refusals == refusals)
        prediction.executors = executors;
    return prediction;
}
