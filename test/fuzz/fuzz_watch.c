/* A watch's lines, read as every kind in turn: each store ends as a plain map of them would. */
#include "test/fuzz/mutate_json.h"
#include "webhook/cluster/kinds.h"

static void check_event(struct arena *arena, const char *line, bool read, struct kube_event event,
                        const struct error *error)
{
    struct error ignored;
    const json_t *whole = arena_json(arena, pick(line, strlen(line), NULL, &ignored));
    const char *type = json_text(whole, "type");
    if (event.type == KUBE_OVERSIZED)
        assert(!whole && error->message[0] && json_text(event.object, "metadata", "name"));
    /* The whole line may be beyond the limits while the fields that are read are not. */
    if (!whole && event.type != KUBE_UNREADABLE)
        return;
    assert(read != text_is(type, "ERROR"));
    if (!read || event.type == KUBE_UNREADABLE)
        assert(error->message[0]);
    assert((event.type == KUBE_CHANGED) == (text_is(type, "ADDED") || text_is(type, "MODIFIED")));
    assert((event.type == KUBE_DELETED) == text_is(type, "DELETED"));

    /* Without it the watch could not resume. */
    if (read)
        assert(text_is(json_text(event.object, "metadata", "resourceVersion"),
                       json_text(whole, "object", "metadata", "resourceVersion")));
}

static void check_put(struct arena *arena, const struct store_kind *kind, struct store *store,
                      const json_t *object, json_t *identities)
{
    struct store_keys keys = {0};
    const void *record = kind->read(kind, arena, object, &keys);
    store_put(store, object);
    if (keys.keys[0]) {
        const char *identity = arena_printf(arena, "%zu %s%s", strlen(keys.keys[0]), keys.keys[0],
                                            text_or(keys.namespace, ""));
        const void *kept = store_get(store, arena, BY_NAME, keys.namespace, keys.keys[0]);
        if (!keys.is_unwanted) {
            json_put(identities, keys.uid ? json_string(keys.uid) : json_false(), identity);
            assert(kept && !(kind->better && kind->better(record, kept)));
        } else if (text_is(json_text(identities, identity), keys.uid)) {
            json_object_del(identities, identity);
        }
    }
    assert(store_count(store) == json_object_size(identities));
}

/* The JSON is gone by now, so this also catches a record that borrowed from it. */
static void check_indexes(struct arena *arena, struct store *store)
{
    struct list pods = store_all(store, arena);
    for (size_t i = 0; i < pods.count; i++) {
        const struct spark_pod *pod = pods.items[i];
        check_resources(arena, pod->requests);
        if (pod->role == SPARK_NO_ROLE)
            continue;
        const struct spark_pod *of_run = store_get(store, arena, BY_RUN, pod->namespace, pod->run);
        const struct spark_pod *of_app = kinds_get_pod(
            store, arena,
            (struct job_key){SCOPE_APPLICATION, pod->namespace, pod->app, pod->launcher});
        assert(pod->run ? text_is(of_run->run, pod->run) : !of_run);
        assert(pod->app ? text_is(of_app->app, pod->app) : !of_app);
        if (of_run && of_run->role == pod->role)
            assert(!spark_pod_better(pod, of_run) || !spark_pod_better(of_run, pod));
    }
}

static void follow(struct arena *arena, const struct store_kind *kind, struct list lines)
{
    struct store *store = store_new(kind, NULL, NULL);
    json_auto_t *identities = json_object();
    for (size_t i = 0; i < lines.count; i++) {
        const char *line = lines.items[i];
        struct kube_event event;
        struct error error = {0};
        bool read = kube_event_read(line, strlen(line), kind->query.shape, &event, &error);
        json_auto_t *object = event.object;
        check_event(arena, line, read, event, &error);
        if (event.type == KUBE_CHANGED)
            check_put(arena, kind, store, object, identities);
    }
    assert(store_all(store, arena).count == store_count(store));
    if (kind->better)
        check_indexes(arena, store);
    store_free(store);
}

static void fuzz(struct arena *arena, const char *data, size_t size)
{
    struct list lines = text_split(arena, arena_strndup(arena, data, size), "\n");
    list_each(const struct kind, kind, kinds_all())
        follow(arena, &kind->store, lines);
}
