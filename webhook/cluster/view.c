#include "webhook/cluster/view.h"

#include "lib/base/text.h"

#include <string.h>

#define OBJECT_LIMIT (8 * MIB)

enum { LONGEST_NAME = 253 };

struct answer {
    const char *key;
    struct arena *arena;
    const void *record; /* NULL if the object does not exist. */
};

static struct view *view_of(struct gang_view *facts)
{
    struct view *view = (struct view *)facts;
    view->consulted = true;
    return view;
}

static struct store *store_of(const struct view *view, enum cluster_kind kind)
{
    return cluster_store(view->backend->cluster, kind);
}

static const void *cached(const struct view *view, enum cluster_kind kind, const char *namespace,
                          const char *name)
{
    return store_get(store_of(view, kind), view->context.arena, BY_NAME, namespace, name);
}

static bool reads_live(const struct view *view, enum view_mode from)
{
    return view->mode >= from && view->backend->client && !view->failed;
}

/* A review can hold any text. What no object could be called needs no call to rule out. */
static bool is_possible_name(const char *name)
{
    static const char allowed[] =
        "abcdefghijklmnopqrstuvwxyz0123456789-.ABCDEFGHIJKLMNOPQRSTUVWXYZ_";
    return name && *name != '.' && strlen(name) <= LONGEST_NAME && !name[strspn(name, allowed)];
}

/* An object that does not exist is an answer. Anything else fails the view. */
static bool is_answer(struct view *view, bool succeeded, const char *what)
{
    view->failed = !succeeded && view->error.status != HTTP_NOT_FOUND;
    return !view->failed || fail_in(&view->error, "reading %s", what);
}

static const struct answer *fetch(struct view *view, enum cluster_kind kind, const char *namespace,
                                  const char *name)
{
    struct arena *arena = view->context.arena;
    const struct store_kind *how = &cluster_kinds[kind];
    const char *path = kube_path(arena, how->query.resource, namespace, name);
    for (size_t i = 0; i < view->answers.count; i++)
        if (text_is(((const struct answer *)view->answers.items[i])->key, path))
            return view->answers.items[i];

    AUTO(buffer_free) struct buffer body = {.limit = OBJECT_LIMIT};
    struct kube_call call = {.path = path, .deadline = view->deadline};
    json_auto_t *object = NULL;
    if (kube_send(view->backend->client, &call, &body, &view->error))
        object = pick(body.data, body.length, how->query.shape, &view->error);
    if (!is_answer(view, object, path))
        return NULL;

    ARENA(own); /* So that a memo can keep the record and nothing else. */
    arena_hold(arena, own);
    struct answer *answer = ARENA_NEW(arena, struct answer);
    *answer = (struct answer){path, own};
    if (object)
        answer->record = how->read(how, own, object, &(struct store_keys){0});
    list_append(arena, &view->answers, answer);
    return answer;
}

static const void *read_object(struct view *view, enum cluster_kind kind, const char *namespace,
                               const char *name)
{
    if (!is_possible_name(name))
        return NULL;
    const struct answer *answer = NULL;
    if (reads_live(view, VIEW_LIVE) && !store_absent(store_of(view, kind)))
        answer = fetch(view, kind, namespace, name);
    return answer ? answer->record : cached(view, kind, namespace, name);
}

static bool recall(const struct view *view, struct memo *memo, const char *key, const void **record)
{
    return memo && memo_get(memo, view->context.arena, key, record);
}

static void remember(struct memo *memo, const char *key, const struct answer *answer,
                     const void *record)
{
    if (memo)
        memo_put(memo, key, answer->arena, record);
}

static const struct spark_app *find_app(struct gang_view *facts, enum spark_operator launcher,
                                        const char *namespace, const char *name)
{
    struct view *view = view_of(facts);
    enum cluster_kind kind = kind_of_apps(launcher);
    bool fresh = view->mode == VIEW_LIVE && view->backend->client;
    const void *app = fresh ? NULL : cached(view, kind, namespace, name);
    if (app || !view->backend->client || !is_possible_name(name))
        return app;
    const char *key = arena_printf(view->context.arena, "app%d/%s/%s", launcher, namespace, name);
    if (!fresh && recall(view, view->recent, key, &app))
        return app;

    const struct answer *answer =
        reads_live(view, VIEW_FILLING) ? fetch(view, kind, namespace, name) : NULL;
    view->app_unknown |= !answer;
    if (answer)
        remember(view->recent, key, answer, answer->record);
    return answer ? answer->record : NULL;
}

static const struct spark_pod *if_owner(const struct spark_pod *pod,
                                        const struct spark_pod *executor)
{
    /* A new run's driver has the old one's name. Pods from files may have no UID. */
    return pod && (!pod->uid || text_is(pod->uid, executor->owner_uid)) ? pod : NULL;
}

static const struct spark_pod *find_owner(struct gang_view *facts, const struct spark_pod *executor)
{
    struct view *view = view_of(facts);
    const struct backend *backend = view->backend;
    bool fresh = reads_live(view, VIEW_LIVE);
    const void *pod =
        if_owner(cached(view, KIND_DRIVERS, executor->namespace, executor->owner), executor);
    if (!backend->client || (pod && !fresh) || !is_possible_name(executor->owner) ||
        !is_possible_name(executor->owner_uid))
        return pod;
    const char *key = arena_printf(view->context.arena, "pod/%s/%s/%s", executor->namespace,
                                   executor->owner, executor->owner_uid);
    if (!fresh &&
        (recall(view, view->recent, key, &pod) || recall(view, backend->owners, key, &pod)))
        return pod;

    const struct answer *answer = NULL;
    if (reads_live(view, VIEW_FILLING))
        answer = fetch(view, KIND_DRIVERS, executor->namespace, executor->owner);
    view->owner_unknown |= !answer && !pod;
    if (!answer)
        return pod;
    const struct spark_pod *owner = if_owner(answer->record, executor);
    bool unwatched = owner && owner->role != SPARK_DRIVER;
    remember(unwatched ? backend->owners : view->recent, key, answer, owner);
    return owner;
}

static void put_in_store(void *store, const json_t *object)
{
    store_put(store, object);
}

/* Reads a list into a store of its own, which ranks and indexes it exactly as the cache does. */
static bool list_into(struct view *view, struct store *store, const struct kube_query *query)
{
    bool listed =
        kube_list(view->backend->client, query, view->deadline, put_in_store, store, &view->error);
    return is_answer(view, listed, query->resource->plural);
}

static const struct spark_pod *find_member(struct gang_view *facts, enum spark_role role,
                                           struct gang_key key)
{
    struct view *view = view_of(facts);
    struct arena *arena = view->context.arena;
    const struct store_kind *kind = &cluster_kinds[kind_of_pods(role)];
    const char *value = text_or(key.app, key.run);
    if (!is_possible_name(value))
        return NULL;
    struct store *live = NULL;
    if (reads_live(view, VIEW_LIVE)) {
        struct kube_query query = kind->query;
        query.namespace = key.namespace;
        query.source = KUBE_MEMORY_WHOLE;
        query.labels = arena_printf(arena, "%s,%s=%s", query.labels,
                                    key.app ? SPARK_KUBEFLOW_LABEL : SPARK_RUN_LABEL, value);
        live = store_new(kind, NULL, NULL);
        list_into(view, live, &query);
    }
    const struct spark_pod *pod =
        store_get(live && !view->failed ? live : store_of(view, kind_of_pods(role)), arena,
                  key.app ? BY_APP : BY_RUN, key.namespace, value);
    if (live)
        store_free(live);

    /* That list may be a moment old, and much hangs on whether the driver is bound, or is gone. */
    if (live && pod && role == SPARK_DRIVER) {
        const struct spark_pod *now = read_object(view, KIND_DRIVERS, key.namespace, pod->name);
        bool same_job =
            now && now->role == SPARK_DRIVER && text_is(key.app ? now->app : now->run, value);
        pod = same_job ? now : NULL;
    }
    return pod && (key.run || pod->launcher == SPARK_KUBEFLOW) ? pod : NULL;
}

static const struct gang_group *find_group(struct gang_view *facts, enum gang_scheduler scheduler,
                                           const char *namespace, const char *name)
{
    return read_object(view_of(facts), kind_of_groups(scheduler), namespace, name);
}

static const struct gang_capacity *find_capacity(struct gang_view *facts)
{
    struct view *view = view_of(facts);
    struct arena *arena = view->context.arena;
    if (view->capacity)
        return view->capacity;
    view->capacity = cluster_capacity(view->backend->cluster, arena);
    if (!reads_live(view, VIEW_LIVE))
        return view->capacity;

    struct store *live = store_new(&cluster_kinds[KIND_QUEUES], NULL, NULL);
    if (list_into(view, live, &cluster_kinds[KIND_QUEUES].query)) {
        struct gang_capacity *capacity = ARENA_NEW(arena, struct gang_capacity);
        *capacity = *view->capacity;
        capacity->queues_known = true;
        capacity->queues = store_all(live, arena);
        view->capacity = capacity;
    }
    store_free(live);
    return view->capacity;
}

static const char *find_namespace_queue(struct gang_view *facts, const char *namespace)
{
    const struct cluster_namespace *record =
        read_object(view_of(facts), KIND_NAMESPACES, NULL, namespace);
    return record ? record->queue : NULL;
}

static struct list find_turns(struct gang_view *facts)
{
    struct view *view = view_of(facts);
    return cluster_turns(view->backend->cluster, view->context.arena,
                         view->mode == VIEW_LIVE ? 0 : TURNS_MAX_AGE);
}

void view_open(struct view *view, const struct backend *backend, struct arena *arena,
               enum view_mode mode, millis deadline)
{
    *view = (struct view){
        .facts = {find_app, find_owner, find_member, find_group, find_capacity,
                  find_namespace_queue, find_turns},
        .context = {arena, &backend->settings, &view->facts, time(NULL)},
        .backend = backend,
        .mode = mode,
        .deadline = deadline,
        .recent = backend->recent,
    };
}
