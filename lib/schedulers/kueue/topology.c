#include "lib/schedulers/kueue/topology.h"

#include "lib/base/text.h"
#include "lib/plan/gang.h"

static void add_slices(struct arena *arena, json_t *request, struct pairs annotations)
{
    const char *layers =
        pairs_get(annotations, TOPOLOGY_PREFIX "slice-required-topology-constraints");
    const char *level = pairs_get(annotations, TOPOLOGY_PREFIX "slice-required-topology");
    long size;
    if (layers) {
        const json_t *parsed = json_parse(arena, arena_printf(arena, "{\"items\":%s}", layers));
        json_object_set(request, "podsetSliceRequiredTopologyConstraints",
                        json_at(parsed, "items"));
    } else if (level &&
               text_to_count(pairs_get(annotations, TOPOLOGY_PREFIX "slice-size"), INT32_MAX,
                             &size) &&
               size) {
        json_put(request, text_json(level), "podSetSliceRequiredTopology");
        json_put(request, json_integer(size), "podSetSliceSize");
    }
}

void topology_drop_slices(json_t *request)
{
    json_object_del(request, "podsetSliceRequiredTopologyConstraints");
    json_object_del(request, "podSetSliceRequiredTopology");
    json_object_del(request, "podSetSliceSize");
}

/* Of the outermost layer, which the others divide. 0 if there are none. */
static json_int_t slice_size(const json_t *request)
{
    const json_t *layer =
        json_array_get(json_at(request, "podsetSliceRequiredTopologyConstraints"), 0);
    return json_integer_value(layer ? json_at(layer, "size") : json_at(request, "podSetSliceSize"));
}

json_t *topology_request(struct arena *arena, struct pairs annotations, int32_t whole)
{
    const char *required = pairs_get(annotations, REQUIRED_TOPOLOGY);
    const char *preferred = pairs_get(annotations, PREFERRED_TOPOLOGY);
    const char *group = pairs_get(annotations, TOPOLOGY_GROUP);
    json_auto_t *request = json_object();
    if (required || preferred)
        json_put(request, text_json(text_or(required, preferred)),
                 required ? "required" : "preferred");
    else if (text_is(pairs_get(annotations, ANY_TOPOLOGY), "true"))
        json_put(request, json_true(), "unconstrained");
    if (whole && group && (required || preferred))
        json_put(request, text_json(group), "podSetGroupName");
    if (whole)
        add_slices(arena, request, annotations);
    if (slice_size(request) <= 0 || whole % slice_size(request))
        topology_drop_slices(request);
    return json_object_size(request) ? json_incref(request) : NULL;
}

/* Some nodes, and how many of a pod set's pods are assigned to them. */
struct domain {
    struct list values; /* One for each level. */
    int32_t assigned, kept;
};

/* Kueue spells what all domains of a slice have in common only once. */
static const char *value_of(struct arena *arena, const json_t *level, size_t domain)
{
    const json_t *each = json_at(level, "individual");
    if (!each)
        return text_or(json_text(level, "universal"), "");
    return arena_printf(arena, "%s%s%s", text_or(json_text(each, "prefix"), ""),
                        text_or(json_nonempty(json_array_get(json_at(each, "roots"), domain)), ""),
                        text_or(json_text(each, "suffix"), ""));
}

static struct list read_domains(struct arena *arena, const json_t *topology)
{
    struct list domains = {0};
    json_each(slice, json_at(topology, "slices")) {
        const json_t *counts = json_at(slice, "podCounts");
        for (size_t i = 0; (json_int_t)i < json_integer_value(json_at(slice, "domainCount")); i++) {
            const json_t *count = json_array_get(json_at(counts, "individual"), i);
            struct domain *domain = ARENA_NEW(arena, struct domain);
            domain->assigned =
                (int32_t)json_integer_value(count ? count : json_at(counts, "universal"));
            json_each(level, json_at(slice, "valuesPerLevel"))
                list_append(arena, &domain->values, value_of(arena, level, i));
            list_append(arena, &domains, domain);
        }
    }
    return domains;
}

static json_t *one_slice(struct list domains, size_t levels)
{
    json_t *slice = json_pack("{s:[], s:{s:[]}}", "valuesPerLevel", "podCounts", "individual");
    json_t *counts = json_at(slice, "podCounts", "individual");
    for (size_t level = 0; level < levels; level++)
        json_array_append_new(json_at(slice, "valuesPerLevel"),
                              json_pack("{s:{s:[]}}", "individual", "roots"));
    list_each(const struct domain, domain, domains) {
        if (!domain->kept)
            continue;
        json_array_append_new(counts, json_integer(domain->kept));
        list_each(const char, value, domain->values)
            json_array_append_new(
                json_at(json_array_get(json_at(slice, "valuesPerLevel"), value_index), "individual",
                        "roots"),
                text_json(value));
    }
    json_put(slice, json_integer((json_int_t)json_array_size(counts)), "domainCount");
    return slice;
}

static bool is_pinned_to(const json_t *selector, const json_t *levels, const struct domain *domain)
{
    list_each(const char, value, domain->values)
        if (!text_is(json_text(selector,
                               text_or(json_nonempty(json_array_get(levels, value_index)), "")),
                     value))
            return false;
    return true;
}

static struct domain *domain_of(const json_t *selector, const json_t *levels, struct list domains)
{
    list_each(const struct domain, domain, domains)
        if (domain->kept < domain->assigned && is_pinned_to(selector, levels, domain))
            return (struct domain *)domain;
    return NULL;
}

void topology_keep(struct arena *arena, json_t *assignment, int32_t places, struct list placed)
{
    json_t *topology = json_at(assignment, "topologyAssignment");
    if (!topology || !places) {
        json_object_del(assignment, "topologyAssignment");
        return;
    }
    const json_t *levels = json_at(topology, "levels");
    struct list domains = read_domains(arena, topology);
    list_each(const struct gated_pod, pod, placed) {
        struct domain *domain = domain_of(json_parse(arena, pod->domain), levels, domains);
        if (domain && places) {
            domain->kept++;
            places--;
        }
    }
    for (size_t i = 0; i < domains.count; i++) {
        struct domain *domain = (struct domain *)domains.items[i];
        int32_t more = gang_lesser(places, domain->assigned - domain->kept);
        domain->kept += more;
        places -= more;
    }
    json_put(topology, json_pack("[o]", one_slice(domains, json_array_size(levels))), "slices");
}
