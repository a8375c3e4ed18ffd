#include "webhook/commands/doctor/snapshot.h"

#include "lib/base/text.h"
#include "lib/registry/records.h"

enum { MANY_OBJECTS = 500 };

/* One kind's list. */
struct reading {
    struct snapshot *snapshot;
    const struct kind *kind;
    millis deadline;
    struct error error;
};

struct members *snapshot_members(const struct snapshot *snapshot, const struct scheduler *scheduler,
                                 const char *namespace, const char *name)
{
    const json_t *place =
        name ? json_at(snapshot->places, scheduler->title, namespace, name) : NULL;
    return place ? (struct members *)snapshot->groups.items[json_integer_value(place)] : NULL;
}

static void add_group(struct snapshot *snapshot, const struct group *group)
{
    json_put(snapshot->places, json_integer((json_int_t)snapshot->groups.count),
             group->scheduler->title, group->namespace, group->name);
    list_append(snapshot->arena, &snapshot->groups,
                ARENA_MAKE(snapshot->arena, struct members, {group},
                           group_describe(snapshot->arena, group)));
}

static void join(struct snapshot *snapshot, const struct scheduler *scheduler,
                 const struct spark_pod *pod)
{
    struct members *members = snapshot_members(snapshot, scheduler, pod->namespace,
                                               scheduler_group_of(scheduler, pod->marks));
    if (!members)
        return;
    members->count++;
    members->executors += pod->role == SPARK_EXECUTOR;
    members->has_other_pods |= pod->role == SPARK_NO_ROLE;
    members->wanted |= pod->role != SPARK_NO_ROLE && snapshot_wants_pod(snapshot, pod);
    members->entry.bound += pod->bound;
    if (pod->bound)
        members->entry.allocated =
            resources_add(snapshot->arena, members->entry.allocated, 1, pod->requests);
}

static void keep_pod(struct snapshot *snapshot, const json_t *object)
{
    ARENA(scratch);
    const struct spark_pod *pod = records_read_pod(snapshot->arena, object);
    if (spark_pod_is_live(pod)) {
        if (pod->role != SPARK_NO_ROLE)
            list_append(snapshot->arena, &snapshot->pods, pod);
        registry_each_scheduler(scheduler)
            join(snapshot, scheduler, pod);
    }
    if (pod->finished && pod->role != SPARK_DRIVER)
        return;
    snapshot->has_wanted_pod |= pod->role != SPARK_NO_ROLE && snapshot_wants_pod(snapshot, pod);
    struct store *store = cluster_store(snapshot->cluster, kinds_of_pods(pod->role));
    /* The store would turn most executors away too, but only after reading them again. */
    const struct spark_pod *sample =
        pod->role == SPARK_EXECUTOR ? kinds_get_pod(store, scratch, planner_run_key(pod)) : NULL;
    if (!sample || spark_pod_better(pod, sample))
        store_put(store, object);
}

static void keep(void *context, const json_t *object)
{
    struct reading *reading = context;
    if (reading->kind->type == RECORD_DRIVER)
        keep_pod(reading->snapshot, object);
    else
        store_put(cluster_store(reading->snapshot->cluster, reading->kind), object);
}

static const json_t *get(const struct reading *reading, const char *path, struct error *error)
{
    struct kube_call call = {.path = path, .deadline = reading->deadline};
    return kube_send_json(reading->snapshot->client, reading->snapshot->arena, &call, error);
}

/* Most of the time of a long list is the API server's, decoding what it gets from etcd. */
static bool is_long(const struct reading *reading, const struct kube_query *query)
{
    struct arena *arena = reading->snapshot->arena;
    const char *path = kube_path(arena, query->resource, query->namespace, NULL);
    const json_t *page = get(reading, arena_printf(arena, "%s?limit=1", path), &(struct error){0});
    return json_integer_value(json_at(page, "metadata", "remainingItemCount")) >= MANY_OBJECTS;
}

static bool list(struct reading *reading)
{
    struct snapshot *snapshot = reading->snapshot;
    struct kube_query query = reading->kind->store.query;
    /* A namespace's own users may get it, but not list it. */
    if (reading->kind->type == RECORD_NAMESPACE && snapshot->namespace) {
        const json_t *object =
            get(reading, kube_path(snapshot->arena, query.resource, NULL, snapshot->namespace),
                &reading->error);
        if (object)
            keep(reading, object);
        return object != NULL;
    }
    /* For each selector, the API server may decode every pod again. */
    if (reading->kind->type == RECORD_DRIVER)
        query.labels = NULL;
    if (!reading->kind->kube->cluster_wide) {
        query.namespace = snapshot->namespace;
        query.source = is_long(reading, &query) ? KUBE_MEMORY_PAGED : KUBE_ETCD;
        snapshot->may_lag |= query.source == KUBE_MEMORY_PAGED;
    }
    return kube_list(snapshot->client, &query, reading->deadline, keep, reading, &reading->error);
}

static bool read_kind(struct snapshot *snapshot, const struct kind *kind, struct error *error)
{
    struct reading reading = {snapshot, kind, clock_now() + SNAPSHOT_TIME};
    snapshot->cluster->listed[kind->index] = list(&reading);
    if (snapshot->cluster->listed[kind->index])
        return true;
    int status = reading.error.status;
    /* Rights are checked before existence, but anyone may ask whether an API is there at all. */
    struct error probe = {0};
    if (status == HTTP_FORBIDDEN && !get(&reading, kind->kube->resource.api, &probe) &&
        probe.status == HTTP_NOT_FOUND)
        status = HTTP_NOT_FOUND;
    snapshot->cluster->forbidden[kind->index] = status == HTTP_FORBIDDEN;
    /* Only a CRD can be absent. For a namespace it means a mistyped name. */
    snapshot->absent[kind->index] = status == HTTP_NOT_FOUND && kind->type != RECORD_NAMESPACE;
    if (status == HTTP_FORBIDDEN || snapshot->absent[kind->index])
        return true;
    *error = reading.error;
    return fail_in(error, "reading %s", kind->kube->resource.plural);
}

bool snapshot_take(struct snapshot *snapshot, const struct settings *settings, bool groups_only,
                   struct error *error)
{
    snapshot->cluster = cluster_new(settings, NULL);
    snapshot->places = arena_json(snapshot->arena, json_object());
    /* Groups come first: against an older list of pods, a new job's group would look left over. */
    list_each(const struct kind, kind, kinds_all()) {
        /* The list of drivers is read without its selector, and so has the executors too. */
        bool is_needed = groups_only ? kind->type == RECORD_GROUP || kind->type == RECORD_DRIVER
                                     : kind->type != RECORD_EXECUTOR && !kinds_is_optional(kind);
        /* A scheduler that is not installed has no other kind either. */
        const struct kind *first =
            kind->gatekeeper ? kinds_find(RECORD_OWN, kind->gatekeeper->gate->kinds[0]) : kind;
        snapshot->absent[kind->index] = snapshot->absent[first->index];
        if (is_needed && !snapshot->absent[kind->index] && !read_kind(snapshot, kind, error))
            return false;
        if (kind->type != RECORD_GROUP)
            continue;
        struct list groups = store_all(cluster_store(snapshot->cluster, kind), snapshot->arena);
        list_each(const struct group, group, groups)
            add_group(snapshot, group);
    }
    return true;
}

bool snapshot_wants(const struct snapshot *snapshot, const char *name)
{
    return !snapshot->job || text_is(name, snapshot->job);
}

bool snapshot_wants_pod(const struct snapshot *snapshot, const struct spark_pod *pod)
{
    return snapshot_wants(snapshot, pod->app) || snapshot_wants(snapshot, pod->run) ||
           snapshot_wants(snapshot, pod->schedule) ||
           snapshot_wants(snapshot, pod->role == SPARK_DRIVER ? pod->name : pod->owner);
}

bool snapshot_wants_group(const struct snapshot *snapshot, const struct members *members)
{
    const struct group *group = members->entry.group;
    if (group->terminating)
        return false;
    return members->wanted || (group_is_ours(group) && snapshot_wants(snapshot, group->owner.name));
}
