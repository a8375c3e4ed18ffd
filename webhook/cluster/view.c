#include "webhook/cluster/view.h"

#include "lib/base/text.h"

#include <string.h>

enum { LONGEST_NAME = 253 };

struct answer {
    const char *key;
    struct arena *arena;
    const void *record; /* NULL if the object does not exist. */
};

static struct view *view_of(struct plan_view *plan)
{
    struct view *view = (struct view *)plan;
    view->consulted = true;
    return view;
}

static const void *cached(struct view *view, const struct kind *kind, const char *namespace,
                          const char *name)
{
    view->forbidden[kind->type] |= view->cluster->forbidden[kind->index];
    return store_get(cluster_store(view->cluster, kind), view->plan.arena, BY_NAME, namespace,
                     name);
}

static bool can_read(const struct view *view)
{
    return view->mode != VIEW_CACHED && view->cluster->client && !view->failed;
}

static bool is_for_write(const struct view *view)
{
    return view->mode == VIEW_BRIEF || view->mode == VIEW_NAMED || view->mode == VIEW_LIVE;
}

static bool reads_live(const struct view *view)
{
    return is_for_write(view) && can_read(view);
}

static bool lists_live(const struct view *view)
{
    return view->mode == VIEW_LIVE && can_read(view);
}

/* A review can hold any text. What no object could be called needs no call to rule out. */
static bool is_possible_name(const char *name)
{
    static const char allowed[] =
        "abcdefghijklmnopqrstuvwxyz0123456789-.ABCDEFGHIJKLMNOPQRSTUVWXYZ_";
    return name && *name != '.' && strlen(name) <= LONGEST_NAME && !name[strspn(name, allowed)];
}

/* An object that does not exist is an answer. Anything else fails the view. */
static bool note_read(struct view *view, bool succeeded, const char *what)
{
    view->failed = !succeeded && view->error.status != HTTP_NOT_FOUND;
    return !view->failed || fail_in(&view->error, "reading %s", what);
}

static const struct answer *fetch(struct view *view, const struct kind *kind, const char *namespace,
                                  const char *name)
{
    struct arena *arena = view->plan.arena;
    const struct store_kind *how = &kind->store;
    const char *path = kube_path(arena, how->query.resource, namespace, name);
    /* Two kinds may read the same pod into different records. */
    const char *key = arena_printf(arena, "%s %s", kind->kube->name, path);
    list_each(const struct answer, answer, view->answers)
        if (text_is(answer->key, key))
            return answer;

    ARENA(scratch);
    const json_t *object = kube_get(view->cluster->client, scratch, path, how->query.shape,
                                    view->deadline, &view->error);
    if (!note_read(view, object, path))
        return NULL;

    ARENA(own); /* So that a memo can keep the record and nothing else. */
    arena_hold(arena, own);
    struct answer *answer = ARENA_MAKE(arena, struct answer, key, own);
    if (object)
        answer->record = kinds_read_for_write(kind, own, object);
    list_append(arena, &view->answers, answer);
    return answer;
}

static const void *read_object(struct view *view, const struct kind *kind, const char *namespace,
                               const char *name)
{
    if (!is_possible_name(name))
        return NULL;
    const struct answer *answer = NULL;
    if (reads_live(view) && !store_absent(cluster_store(view->cluster, kind)))
        answer = fetch(view, kind, namespace, name);
    return answer ? answer->record : cached(view, kind, namespace, name);
}

/*
 * Reads an object that a pod refers to and the cache may not have yet. A read is remembered under
 * `key` for a moment, for the sake of the job's other pods. Returns whether there is an answer.
 */
static bool recall_or_fetch(struct view *view, const struct kind *kind, const char *namespace,
                            const char *name, const char *key, struct answer *answer)
{
    if (!is_for_write(view) && view->recent &&
        memo_get(view->recent, view->plan.arena, key, &answer->record))
        return true;
    const struct answer *fetched = can_read(view) ? fetch(view, kind, namespace, name) : NULL;
    if (fetched)
        *answer = *fetched;
    if (fetched && view->recent)
        memo_put(view->recent, key, fetched->arena, fetched->record);
    return fetched != NULL;
}

static const struct spark_app *find_app(struct plan_view *plan, const struct launcher *launcher,
                                        const char *namespace, const char *name)
{
    struct view *view = view_of(plan);
    const struct kind *kind = kinds_find(RECORD_APP, launcher);
    struct answer answer = {.record = cached(view, kind, namespace, name)};
    /* An operator deletes a finished driver before it runs the application again. */
    bool is_over = view->confirmed_driver && view->confirmed_driver->finished;
    if ((answer.record && (!reads_live(view) || is_over)) || !view->cluster->client ||
        !is_possible_name(name))
        return answer.record;
    const char *key = arena_printf(plan->arena, "%s/%s/%s", launcher->kind.name, namespace, name);
    if (!recall_or_fetch(view, kind, namespace, name, key, &answer)) {
        answer.record = cached(view, kind, namespace, name); /* The watch has had time meanwhile. */
        view->app_unknown |= !answer.record;
    }
    return answer.record;
}

/* Always from the cache: a mode that is a moment old is corrected like any other change of it. */
static struct pairs find_schedule_annotations(struct plan_view *plan, const struct spark_app *app)
{
    const struct spark_app *schedule = NULL;
    if (app->schedule)
        schedule = cached(view_of(plan), kinds_find(RECORD_SCHEDULE, app->launcher), app->namespace,
                          app->schedule);
    return schedule ? schedule->annotations : (struct pairs){0};
}

static const struct spark_pod *if_owner(const struct spark_pod *pod,
                                        const struct spark_pod *executor)
{
    /* A new run's driver has the old one's name. Pods from files may have no UID. */
    return pod && (!pod->uid || text_is(pod->uid, executor->owner_uid)) ? pod : NULL;
}

static const struct spark_pod *find_owner(struct plan_view *plan, const struct spark_pod *executor)
{
    struct view *view = view_of(plan);
    const struct kind *drivers = kinds_of_pods(SPARK_DRIVER);
    const void *pod =
        if_owner(cached(view, drivers, executor->namespace, executor->owner), executor);
    if (!view->cluster->client || (pod && !reads_live(view)) ||
        !is_possible_name(executor->owner) || !is_possible_name(executor->owner_uid))
        return pod;
    const char *key = arena_printf(plan->arena, "pod/%s/%s/%s", executor->namespace,
                                   executor->owner, executor->owner_uid);
    if (!reads_live(view) && memo_get(view->cluster->owners, plan->arena, key, &pod))
        return pod;
    struct answer answer = {.record = pod};
    view->owner_unknown |=
        !recall_or_fetch(view, drivers, executor->namespace, executor->owner, key, &answer) && !pod;
    const struct spark_pod *owner = if_owner(answer.record, executor);
    if (owner && owner->role != SPARK_DRIVER && answer.arena)
        memo_put(view->cluster->owners, key, answer.arena, owner);
    return owner;
}

/* Reads a list into a new store, which ranks and indexes it just as the cache does. May be NULL. */
static struct store *list_live(struct view *view, const struct kind *kind,
                               const struct kube_query *query)
{
    struct store *store = store_new(&kind->store, NULL, NULL);
    bool listed =
        kube_list(view->cluster->client, query, view->deadline, store_put, store, &view->error);
    if (note_read(view, listed, query->resource->plural))
        return store;
    store_free(store);
    return NULL;
}

static const struct spark_pod *find_pod(struct plan_view *plan, enum spark_role role,
                                        struct job_key key)
{
    struct view *view = view_of(plan);
    struct arena *arena = plan->arena;
    const struct kind *kind = kinds_of_pods(role);
    /* A job's pods have its name in a label, and the API server refuses to select by any other. */
    if (!key.name || !kube_is_label_value(key.name))
        return NULL;
    bool by_run = key.scope == SCOPE_RUN;
    struct store *live = NULL;
    if (lists_live(view)) {
        struct kube_query query = kind->store.query;
        query.namespace = key.namespace;
        query.source = KUBE_MEMORY_WHOLE;
        query.labels =
            arena_printf(arena, "%s,%s%s", query.labels, by_run ? SPARK_RUN_LABEL "=" : "",
                         by_run ? key.name : kinds_app_selector(arena, key.launcher, key.name));
        live = list_live(view, kind, &query);
    }
    const struct spark_pod *pod =
        kinds_get_pod(live ? live : cluster_store(view->cluster, kind), arena, key);
    if (live)
        store_free(live);
    if (!pod || role != SPARK_DRIVER || !reads_live(view))
        return pod;

    /* Even a list may be a moment old, and much hangs on whether the driver is bound, or is gone.
     */
    const struct spark_pod *now = read_object(view, kind, key.namespace, pod->name);
    bool same_job =
        now && now->role == SPARK_DRIVER && text_is(by_run ? now->run : now->app, key.name);
    if (!live && same_job && text_is(now->uid, pod->uid))
        view->confirmed_driver = now;
    return same_job ? now : NULL;
}

static const struct group *find_group(struct plan_view *plan, const struct scheduler *scheduler,
                                      const char *namespace, const char *name)
{
    struct view *view = view_of(plan);
    const struct kind *kind = kinds_find(RECORD_GROUP, scheduler);
    return view->mode == VIEW_BRIEF ? cached(view, kind, namespace, name)
                                    : read_object(view, kind, namespace, name);
}

static const struct spark_marks *find_namespace_marks(struct plan_view *plan, const char *namespace,
                                                      enum freshness freshness)
{
    const struct kind *kind = kinds_find(RECORD_NAMESPACE, NULL);
    return (freshness == FROM_CACHE ? cached : read_object)(view_of(plan), kind, NULL, namespace);
}

static const char *find_node_label(struct plan_view *plan, const char *node, const char *key)
{
    struct view *view = view_of(plan);
    if (!reads_live(view) || !is_possible_name(node))
        return NULL;
    const struct kube_query *nodes = &kinds_find(RECORD_NODE, NULL)->store.query;
    const char *path = kube_path(plan->arena, nodes->resource, NULL, node);
    const json_t *object = kube_get(view->cluster->client, plan->arena, path, nodes->shape,
                                    view->deadline, &view->error);
    note_read(view, object, path);
    return json_text(object, "metadata", "labels", key);
}

static struct list find_all_in(struct plan_view *plan, enum listed listed, const char *namespace)
{
    static const enum record_type types[] = {[ALL_QUOTAS] = RECORD_QUOTA,
                                             [ALL_LIMIT_RANGES] = RECORD_LIMIT_RANGE,
                                             [ALL_MOUNT_FAILURES] = RECORD_MOUNT_FAILURE,
                                             [ALL_APPS] = RECORD_APP,
                                             [ALL_DRIVERS] = RECORD_DRIVER};
    const struct cluster *cluster = ((struct view *)plan)->cluster; /* No read could improve it. */
    struct list records = {0};
    list_each(const struct kind, kind, kinds_all())
        if (kind->type == types[listed])
            store_select_namespace(cluster_store(cluster, kind), plan->arena, namespace, &records);
    return records;
}

static int32_t count_executors(struct plan_view *plan, const struct spark_pod *driver)
{
    struct store *store =
        cluster_store(((struct view *)plan)->cluster, kinds_of_pods(SPARK_EXECUTOR));
    struct census_counts counts = store_census(store, kinds_census_set_of(driver));
    return counts.in_state[EXECUTOR_UNBOUND] + counts.in_state[EXECUTOR_BOUND];
}

static const struct capacity *find_capacity(struct plan_view *plan,
                                            const struct scheduler *scheduler)
{
    struct view *view = view_of(plan);
    if (scheduler && view->capacity_of == scheduler)
        return &view->capacity;
    view->capacity_of = scheduler;
    view->capacity = cluster_capacity(view->cluster, plan->arena, scheduler);
    const struct kind *queues = kinds_find(RECORD_QUEUE, scheduler);
    struct store *live =
        queues && lists_live(view) ? list_live(view, queues, &queues->store.query) : NULL;
    if (live) {
        view->capacity.queues_known = true;
        view->capacity.queues = store_all(live, plan->arena);
        store_free(live);
    }
    return &view->capacity;
}

/* Audit mode holds no job back, and is to log the size that each would have. */
static const struct line *find_line(struct plan_view *plan, const struct scheduler *scheduler)
{
    struct cluster *cluster = ((struct view *)plan)->cluster; /* No read could improve it. */
    return cluster->settings->audit ? NULL : cluster_line(cluster, plan->arena, scheduler);
}

static int32_t find_priority(struct plan_view *plan, const char *class, int32_t otherwise)
{
    if (!class)
        return otherwise;
    const struct cluster *cluster = ((struct view *)plan)->cluster;
    const int32_t *value = store_get(cluster_store(cluster, kinds_find(RECORD_PRIORITY, NULL)),
                                     plan->arena, BY_NAME, NULL, class);
    return value ? *value : otherwise;
}

static const void *find_own(struct plan_view *plan, const struct own_kind *own, int index,
                            const char *namespace, const char *key, enum freshness freshness)
{
    struct view *view = view_of(plan);
    const struct kind *kind = kinds_find(RECORD_OWN, own);
    if (freshness == FRESH_IF_WRITING && index == OWN_BY_NAME)
        return read_object(view, kind, namespace, key);
    return store_get(cluster_store(view->cluster, kind), plan->arena, index, namespace, key);
}

static bool find_own_of_job(struct plan_view *plan, const struct own_kind *own, struct job_key key,
                            enum freshness freshness, struct list *records)
{
    struct view *view = view_of(plan);
    const struct kind *kind = kinds_find(RECORD_OWN, own);
    if (freshness == FROM_CACHE || view->mode != VIEW_LIVE || !view->cluster->client)
        return store_select(cluster_store(view->cluster, kind), plan->arena, OWN_BY_JOB,
                            key.namespace, key.name, records);
    struct kube_query query = kind->store.query;
    query.namespace = key.namespace;
    query.labels = arena_printf(plan->arena, GATED_JOB_LABEL "=%s", key.name);
    struct store *live = can_read(view) ? list_live(view, kind, &query) : NULL;
    if (!live)
        return false;
    *records = store_all(live, plan->arena);
    store_free(live);
    return true;
}

static struct list find_own_all(struct plan_view *plan, const struct own_kind *own)
{
    return store_all(cluster_store(view_of(plan)->cluster, kinds_find(RECORD_OWN, own)),
                     plan->arena);
}

static enum knowledge find_knowledge(struct plan_view *plan, const struct own_kind *own)
{
    const struct cluster *cluster = view_of(plan)->cluster;
    const struct kind *kind = kinds_find(RECORD_OWN, own);
    struct store *store = cluster_store(cluster, kind);
    if (store_absent(store))
        return KIND_NOT_INSTALLED;
    /* Files that show no such object say nothing about them. A watch or a list that shows none
     * does. */
    bool is_known = cluster->listener ? store_synced(store)
                                      : cluster->listed[kind->index] || store_count(store);
    return is_known ? KIND_KNOWN : KIND_UNKNOWN;
}

void view_open(struct view *view, struct cluster *cluster, struct arena *arena, enum view_mode mode,
               millis deadline)
{
    *view = (struct view){
        .plan = {arena, cluster->settings, time(NULL), find_app, find_schedule_annotations,
                 find_owner, find_pod, find_group, find_namespace_marks, find_node_label,
                 find_all_in, count_executors, find_capacity, find_line, find_priority, find_own,
                 find_own_of_job, find_own_all, find_knowledge},
        .cluster = cluster,
        .mode = mode,
        .deadline = deadline,
        .recent = cluster->recent,
    };
}
