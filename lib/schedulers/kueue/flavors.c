#include "lib/schedulers/kueue/flavors.h"

#include "lib/base/text.h"
#include "lib/plan/nodes.h"

struct flavor {
    const char *additions;   /* Its selector and tolerations as JSON text. NULL if too large. */
    const struct node *node; /* One that has only its taints. */
    bool has_topology;
};

static const void *read_flavor(struct own_reading reading)
{
    const json_t *spec = json_at(reading.object, "spec");
    json_auto_t *additions = json_pack("{s:O*, s:O*}", "nodeSelector", json_at(spec, "nodeLabels"),
                                       "tolerations", json_at(spec, "tolerations"));
    json_auto_t *node = json_pack("{s:{s:O*}}", "spec", "taints", json_at(spec, "nodeTaints"));
    struct keeper keeper = keeper_open(reading.arena);
    struct flavor flavor = {keep_json(&keeper, "spec", additions)};
    flavor.node = nodes_read(reading.arena, node);
    flavor.has_topology = json_text(spec, "topologyName") != NULL;
    return queues_keep_by_name(reading, ARENA_COPY(reading.arena, flavor));
}

static const struct shape shape[] = {
    {"metadata", queues_identity},
    {"spec", SHAPE({"nodeLabels"}, {"nodeTaints"}, {"tolerations"}, {"topologyName"})},
    {0},
};

const struct own_kind kueue_flavors = {KUBE_KIND("kueue_resourceflavors", KUEUE_API,
                                                 "ResourceFlavor", "resourceflavors", shape,
                                                 .cluster_wide = true),
                                       read_flavor};

bool flavors_have_topology(const struct job *job)
{
    struct list flavors = job->view->own_all(job->view, &kueue_flavors);
    list_each(const struct flavor, flavor, flavors)
        if (flavor->has_topology)
            return true;
    return false;
}

bool flavors_offer_topology(const struct job *job, const struct cluster_queue *queue)
{
    if (!queue || !queue->groups.count)
        return true;
    list_each(const struct resource_group, group, queue->groups)
        list_each(const char, name, group->flavors) {
            const struct flavor *flavor =
                job->view->own(job->view, &kueue_flavors, OWN_BY_NAME, NULL, name, FROM_CACHE);
            if (!flavor || flavor->has_topology)
                return true;
        }
    return false;
}

static void add_to_pod(json_t *pod, const json_t *source)
{
    static const char *const maps[][2] = {
        {"metadata", "labels"}, {"metadata", "annotations"}, {"spec", "nodeSelector"}};
    for (size_t i = 0; i < COUNT(maps); i++)
        json_each_field(key, value, json_at(source, maps[i][1]))
            json_put(pod, json_incref(value), maps[i][0], maps[i][1], key);
    json_each(toleration, json_at(source, "tolerations")) {
        if (!json_at(pod, "spec", "tolerations"))
            json_put(pod, json_array(), "spec", "tolerations");
        json_array_append(json_at(pod, "spec", "tolerations"), toleration);
    }
}

static void add_label(json_t *pod, const char *key, const char *value)
{
    if (value && kube_is_label_value(value))
        json_put(pod, json_string(value), "metadata", "labels", key);
}

json_t *flavors_additions(const struct job *job, const struct workload *workload,
                          enum spark_role role)
{
    const struct pod_set *set = workload->sets[role];
    json_t *pod = arena_json(job->arena, json_object());
    struct list flavors = text_split(job->arena, set->flavors, ",");
    list_each(const char, name, flavors) {
        const struct flavor *flavor = queues_find(job, &kueue_flavors, name);
        if (!flavor || !flavor->additions)
            return NULL;
        add_to_pod(pod, json_parse(job->arena, flavor->additions));
    }
    const json_t *updates = json_at(json_parse(job->arena, set->updates), "items");
    json_each(update, updates)
        add_to_pod(pod, update);

    add_label(pod, POD_SET_LABEL, spark_role_name(role));
    add_label(pod, LOCAL_QUEUE_LABEL, workload->queue);
    add_label(pod, CLUSTER_QUEUE_LABEL, workload->cluster_queue);
    json_put(pod, text_json(workload->name), "metadata", "annotations", WORKLOAD_NOTE);
    if (set->has_topology) {
        json_put(pod, json_string("true"), "metadata", "annotations", ANY_TOPOLOGY);
        json_put(pod, json_pack("[{s:s}]", "name", TOPOLOGY_GATE), "spec", "schedulingGates");
    }
    return pod;
}

/* A gated pod's selector can be added to, but not changed. */
static bool selectors_agree(const json_t *spec, const json_t *additions)
{
    const json_t *own = json_at(spec, "nodeSelector");
    json_each_field(key, value, json_at(additions, "nodeSelector"))
        if (json_at(own, key) && !json_equal(json_at(own, key), value))
            return false;
    return true;
}

static bool is_tolerated(const struct flavor *flavor, const json_t *spec, const json_t *additions)
{
    json_auto_t *all = json_array();
    json_array_extend(all, json_at(spec, "tolerations"));
    json_array_extend(all, json_at(additions, "tolerations"));
    return nodes_are_tolerated(flavor->node, all);
}

bool flavors_can_take(const struct job *job, const struct workload *workload,
                      const json_t *additions, const struct pod_template *pod)
{
    const struct pod_set *set = workload->sets[SPARK_EXECUTOR];
    const json_t *spec = json_parse(job->arena, pod->role.placement);
    const json_t *added = json_at(additions, "spec");
    /* Only Kueue could tell whether the nodes that it chose suit another pod than it was shown. */
    bool needs_kueue =
        set->has_topology ||
        (pairs_get(pod->role.marks.annotations, REQUIRED_TOPOLOGY) &&
         flavors_offer_topology(job, queues_behind(job, workload->queue))) ||
        (json_at(spec, "affinity", "nodeAffinity") && json_at(added, "nodeSelector"));
    if ((needs_kueue && pod->where != set->where) || pod->claims != set->claims)
        return false;
    struct list flavors = text_split(job->arena, set->flavors, ",");
    list_each(const char, name, flavors) {
        const struct flavor *flavor = queues_find(job, &kueue_flavors, name);
        if (flavor && !is_tolerated(flavor, spec, added))
            return false;
    }
    return selectors_agree(spec, added);
}

static const struct resource_group *group_of(const struct cluster_queue *queue,
                                             const char *resource)
{
    list_each(const struct resource_group, group, queue->groups)
        if (text_among(resource, group->resources))
            return group;
    return NULL;
}

bool flavors_cover(const struct cluster_queue *queue, const char *resource)
{
    return !queue->groups.count || group_of(queue, resource);
}

/* A flavor that is not known is given the benefit of the doubt. */
static struct misfit misfit_in(const struct job *job, const struct resource_group *group,
                               const json_t *spec)
{
    struct misfit misfit = {0};
    list_each(const char, name, group->flavors) {
        const struct flavor *flavor =
            job->view->own(job->view, &kueue_flavors, OWN_BY_NAME, NULL, name, FROM_CACHE);
        const json_t *additions = flavor ? json_parse(job->arena, flavor->additions) : NULL;
        if (additions && !selectors_agree(spec, additions))
            misfit.by_selector = true;
        else if (additions && !is_tolerated(flavor, spec, additions))
            misfit.by_taints = true;
        else
            return (struct misfit){0};
    }
    return misfit;
}

struct misfit flavors_misfit(const struct job *job, const struct cluster_queue *queue,
                             struct resources requests, const json_t *spec)
{
    struct misfit found = {0};
    resources_each(request, requests) {
        const struct resource_group *group = group_of(queue, request->name);
        struct misfit here = group ? misfit_in(job, group, spec) : (struct misfit){0};
        found.by_selector |= here.by_selector;
        found.by_taints |= here.by_taints;
        if (!flavors_cover(queue, request->name))
            found.uncovered = request->name;
    }
    return found;
}
