#include "webhook/commands/snapshot.h"

#include "lib/base/manifest.h"
#include "lib/base/terminal.h"
#include "lib/base/thread.h"
#include "lib/registry/records.h"

enum { MANY_OBJECTS = 500 };

/* One kind's list. */
struct reading {
    struct snapshot *snapshot;
    const struct kind *kind;
    millis deadline;
    struct arena *arena; /* The snapshot's is for one thread. */
    size_t count;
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
    if (snapshot->namespace && !text_is(group->namespace, snapshot->namespace))
        return;
    json_put(snapshot->places, json_integer((json_int_t)snapshot->groups.count),
             group->scheduler->title, group->namespace, group->name);
    list_append(snapshot->arena, &snapshot->groups,
                ARENA_MAKE(snapshot->arena, struct members, {group, .are_all_counted = true},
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
    members->entry.bound_executors += pod->bound && pod->role == SPARK_EXECUTOR;
    members->entry.unbound += !pod->bound;
    members->entry.has_spark_pods |= pod->role != SPARK_NO_ROLE;
    if (pod->bound)
        members->entry.allocated =
            resources_add(snapshot->arena, members->entry.allocated, 1, pod->requests);
}

static bool is_of_gated_pods(const struct kind *kind)
{
    return kind->type == RECORD_OWN && !kind->kube->shape;
}

static bool is_placeholder(const struct spark_pod *pod)
{
    registry_each_scheduler(scheduler)
        if (scheduler->is_own_pod && scheduler->is_own_pod(pod->marks))
            return true;
    return false;
}

static void keep_pod(struct snapshot *snapshot, const json_t *object)
{
    ARENA(scratch);
    const struct spark_pod *pod = records_read_pod(snapshot->arena, object);
    if (spark_pod_is_live(pod)) {
        if (pod->role != SPARK_NO_ROLE)
            list_append(snapshot->arena, &snapshot->pods, pod);
        else if (is_placeholder(pod))
            list_append(snapshot->arena, &snapshot->placeholders, pod);
        registry_each_scheduler(scheduler)
            join(snapshot, scheduler, pod);
    }
    list_each(const struct kind, kind, kinds_all())
        if (is_of_gated_pods(kind) && pairs_get(pod->marks.labels, GATED_JOB_LABEL))
            store_put(cluster_store(snapshot->cluster, kind), object);
    if (pod->finished && pod->role != SPARK_DRIVER)
        return;
    snapshot->has_wanted_pod |= pod->role != SPARK_NO_ROLE && snapshot_wants_pod(snapshot, pod);
    struct store *store = cluster_store(snapshot->cluster, kinds_of_pods(pod->role));
    /* The store would turn most executors away too, but only after reading them again. */
    const struct spark_pod *sample =
        pod->role == SPARK_EXECUTOR ? kinds_get_pod(store, scratch, planner_run_key(pod)) : NULL;
    if (!sample || spark_pod_better(pod, sample))
        store_put(store, object);
    if (pod->role == SPARK_EXECUTOR) {
        struct store_keys keys = {pod->namespace, pod->uid};
        kinds_count_executor(pod, &keys);
        store_count_in(store, &keys);
    }
}

static void show_progress(const struct reading *reading)
{
    ARENA(arena);
    terminal_progress(arena_printf(arena, "Reading %s... %zu", reading->kind->kube->resource.plural,
                                   reading->count));
}

static void keep(void *context, const json_t *object)
{
    struct reading *reading = context;
    if (++reading->count % MANY_OBJECTS == 0)
        show_progress(reading);
    if (reading->kind->type == RECORD_DRIVER)
        keep_pod(reading->snapshot, object);
    else
        store_put(cluster_store(reading->snapshot->cluster, reading->kind), object);
}

static const json_t *get(const struct reading *reading, const char *path, struct error *error)
{
    struct kube_call call = {.path = path, .deadline = reading->deadline};
    return kube_send_json(reading->snapshot->client, reading->arena, &call, error);
}

/* Most of the time of a long list is the API server's, decoding what it gets from etcd. */
static bool is_long(const struct reading *reading, const struct kube_query *query)
{
    struct arena *arena = reading->arena;
    const char *path = kube_path(arena, query->resource, query->namespace, NULL);
    const json_t *page = get(reading, arena_printf(arena, "%s?limit=1", path), &(struct error){0});
    return json_integer_value(json_at(page, "metadata", "remainingItemCount")) >= MANY_OBJECTS;
}

static bool list(struct reading *reading, const char *namespace)
{
    struct snapshot *snapshot = reading->snapshot;
    struct kube_query query = reading->kind->store.query;
    /* A namespace's own users may get it, but not list it. */
    if (reading->kind->type == RECORD_NAMESPACE && snapshot->namespace) {
        const json_t *object =
            get(reading, kube_path(reading->arena, query.resource, NULL, snapshot->namespace),
                &reading->error);
        if (object)
            keep(reading, object);
        return object != NULL;
    }
    /* For each selector, the API server may decode every pod again. */
    if (reading->kind->type == RECORD_DRIVER)
        query.labels = NULL;
    if (!reading->kind->kube->cluster_wide) {
        query.namespace = namespace;
        query.source = is_long(reading, &query) ? KUBE_MEMORY_PAGED : KUBE_ETCD;
        if (query.source == KUBE_MEMORY_PAGED)
            snapshot->may_lag = true;
    }
    return kube_list(snapshot->client, &query, reading->deadline, keep, reading, &reading->error);
}

/* Queues span namespaces, so what is in them cannot be told from one. */
static bool fills_queues(const struct kind *kind)
{
    return kind->type == RECORD_GROUP || kind->type == RECORD_OWN;
}

static bool list_widely(struct reading *reading)
{
    struct snapshot *snapshot = reading->snapshot;
    const struct kind *kind = reading->kind;

    if (!snapshot->namespace || kind->kube->cluster_wide || !fills_queues(kind))
        return list(reading, snapshot->namespace);
    if (list(reading, NULL))
        return true;
    if (reading->error.status != HTTP_FORBIDDEN || !list(reading, snapshot->namespace))
        return false;
    snapshot->lacks_groups = true;
    return true;
}

static bool read_kind(struct snapshot *snapshot, const struct kind *kind, struct error *error)
{
    ARENA(arena);
    struct reading reading = {snapshot, kind, clock_now() + SNAPSHOT_TIME, arena};
    show_progress(&reading);
    snapshot->cluster->listed[kind->index] = list_widely(&reading);
    terminal_progress(NULL);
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

/* The list of drivers is read without its selector, and so has all other pods too. */
static bool has_own_list(const struct kind *kind)
{
    return kind->type != RECORD_EXECUTOR && !is_of_gated_pods(kind);
}

static void begin(struct snapshot *snapshot, const struct settings *settings)
{
    snapshot->cluster = cluster_new(settings, NULL);
    snapshot->places = arena_json(snapshot->arena, json_object());
}

/* Groups come before pods: against an older list of pods, a new job's would look left over. */
static void end_kind(struct snapshot *snapshot, const struct kind *kind)
{
    if (kind->type != RECORD_GROUP)
        return;
    struct list groups = store_all(cluster_store(snapshot->cluster, kind), snapshot->arena);
    list_each(const struct group, group, groups)
        add_group(snapshot, group);
}

/* Some of the kinds, in order. */
struct share {
    struct snapshot *snapshot;
    bool (*has)(const struct kind *);
    bool has_failed;
    struct error error;
};

static void *read_share(void *context)
{
    struct share *share = context;
    struct snapshot *snapshot = share->snapshot;
    list_each(const struct kind, kind, kinds_all()) {
        if (!share->has(kind) || share->has_failed)
            continue;
        /* A scheduler that is not installed has no other kind either. */
        const struct kind *first =
            kind->gatekeeper ? kinds_find(RECORD_OWN, kind->gatekeeper->gate->kinds[0]) : kind;
        snapshot->absent[kind->index] = snapshot->absent[first->index];
        if (has_own_list(kind) && !snapshot->absent[kind->index])
            share->has_failed = !read_kind(snapshot, kind, &share->error);
        end_kind(snapshot, kind);
    }
    return NULL;
}

static bool is_of_groups(const struct kind *kind)
{
    return kind->type == RECORD_GROUP;
}

static bool is_of_pods(const struct kind *kind)
{
    return kind->type == RECORD_DRIVER;
}

static bool is_of_rest(const struct kind *kind)
{
    return !is_of_groups(kind) && !is_of_pods(kind);
}

/* Pods take about as long as everything else, so the two are read side by side. */
bool snapshot_take(struct snapshot *snapshot, const struct settings *settings, struct error *error)
{
    struct share shares[] = {
        {snapshot, is_of_groups}, {snapshot, is_of_pods}, {snapshot, is_of_rest}};
    begin(snapshot, settings);
    read_share(&shares[0]);
    if (!shares[0].has_failed) {
        pthread_t rest = thread_start("snapshot", read_share, &shares[2]);
        read_share(&shares[1]);
        pthread_join(rest, NULL);
    }
    for (size_t i = 0; i < COUNT(shares); i++)
        if (shares[i].has_failed) {
            *error = shares[i].error;
            return false;
        }
    cluster_look_for_karpenter(snapshot->cluster, snapshot->client, clock_now() + SNAPSHOT_TIME);
    return true;
}

static void load_object(struct reading *reading, const json_t *object)
{
    const struct kind *kind = reading->kind;
    const char *namespace = json_text(object, "metadata", "namespace");
    const char *wanted = reading->snapshot->namespace;
    if (kinds_named(json_text(object, "apiVersion"), json_text(object, "kind")) != kind ||
        !json_text(object, "metadata", "name"))
        return;
    json_auto_t *placed = json_deep_copy(object);
    if (!namespace && !kind->kube->cluster_wide)
        json_put(placed, json_string(namespace = "default"), "metadata", "namespace");
    if (!namespace || !wanted || text_is(namespace, wanted) || fills_queues(kind))
        keep(reading, placed);
}

bool snapshot_load(struct snapshot *snapshot, const struct settings *settings, const char *path,
                   struct error *error)
{
    ARENA(arena);
    struct list manifests = {0};
    begin(snapshot, settings);
    if (!manifests_read(arena, path, &manifests, error))
        return false;
    list_each(const struct kind, kind, kinds_all()) {
        struct reading reading = {snapshot, kind};
        list_each(const struct manifest, manifest, manifests)
            load_object(&reading, manifest->object);
        end_kind(snapshot, kind);
    }
    terminal_progress(NULL);
    return true;
}

const char *snapshot_scope(const struct snapshot *snapshot)
{
    return snapshot->namespace ? arena_printf(snapshot->arena, "namespace %s", snapshot->namespace)
                               : "all namespaces";
}

/* Whether jobs of this kind cannot be examined without it. */
static bool is_needed(const struct snapshot *snapshot, const struct kind *kind)
{
    bool knows_applications = false;
    list_each(const struct kind, other, kinds_all())
        knows_applications |= other->type == RECORD_APP && snapshot->cluster->listed[other->index];
    if (kind->type == RECORD_DRIVER ||
        (kind->type == RECORD_APP && !knows_applications && !snapshot->has_wanted_pod))
        return true;
    list_each(const struct spark_pod, pod, snapshot->pods) {
        bool refers_to_it =
            (kind->type == RECORD_APP && pod->launcher == kind->source) ||
            (kind->type == RECORD_GROUP && scheduler_group_of(kind->source, pod->marks));
        if (refers_to_it && snapshot_wants_pod(snapshot, pod))
            return true;
    }
    return false;
}

bool snapshot_check_rights(const struct snapshot *snapshot, struct error *error)
{
    list_each(const struct kind, kind, kinds_all())
        if (snapshot->cluster->forbidden[kind->index] && is_needed(snapshot, kind))
            return fail(error,
                        "you may not list %s in %s; ask for that right, or look in another with -n",
                        kube_resource_name(snapshot->arena, &kind->kube->resource),
                        snapshot_scope(snapshot));
    return true;
}

bool snapshot_check_job(const struct snapshot *snapshot, struct error *error)
{
    if (!snapshot->job || snapshot->has_wanted_pod)
        return true;
    const struct kind *unseen = NULL;
    list_each(const struct kind, kind, kinds_all()) {
        if (kind->type != RECORD_APP && kind->type != RECORD_SCHEDULE &&
            kind->type != RECORD_DRIVER)
            continue;
        if (!unseen && snapshot->cluster->forbidden[kind->index])
            unseen = kind;
        struct list apps = store_all(cluster_store(snapshot->cluster, kind), snapshot->arena);
        list_each(const struct spark_app, app, apps)
            if (kind->type != RECORD_DRIVER && text_is(app->name, snapshot->job))
                return true;
    }
    return fail(error, "no SparkApplication, driver pod or application id \"%s\" in %s%s%s",
                snapshot->job, snapshot_scope(snapshot), unseen ? "; you may not list " : "",
                unseen ? kube_resource_name(snapshot->arena, &unseen->kube->resource) : "");
}

/* Who waits and who gives way is the webhook's business, and no fault in a group. */
static const struct line *find_no_line(struct plan_view *view, const struct scheduler *scheduler)
{
    (void)view;
    (void)scheduler;
    return NULL;
}

void snapshot_open_view(const struct snapshot *snapshot, struct view *view, struct arena *arena)
{
    view_open(view, snapshot->cluster, arena, VIEW_CACHED, 0);
    view->plan.line = find_no_line;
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
