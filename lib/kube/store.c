#include "lib/kube/store.h"

#include "lib/base/json.h"
#include "lib/base/table.h"
#include "lib/base/text.h"
#include "lib/base/thread.h"

#include <stdlib.h>

enum { FIRST_BUCKETS = 64 };

struct source {
    struct source *next;
    struct store *store;
    struct kube_watch *watch;
    bool synced, absent;
};

/* Lives in its own arena, with its record. It is chained into one hash table per key. */
struct entry {
    struct entry *next[STORE_KEYS];
    struct arena *arena;
    const void *record;
    struct store_keys keys;
    const struct source *source;
    uint64_t digest;  /* Of the fields that the record was read from. */
    bool unconfirmed; /* A list is under way and has not shown it yet. */
};

struct store {
    const struct store_kind *kind;
    store_listener *listener;
    void *context;
    struct arena *arena;

    pthread_mutex_t lock; /* Guards the rest, and the flags of sources and entries. */
    struct source *sources;
    struct entry **buckets; /* `width` of them for each key. */
    size_t width, count;
};

static struct entry **bucket(const struct store *store, int index, const char *namespace,
                             const char *key)
{
    uint64_t hash = text_hash(text_hash(TEXT_HASH_SEED, namespace), key);
    return &store->buckets[(size_t)index * store->width + (hash >> 32) % store->width];
}

static void chain(struct store *store, struct entry *entry)
{
    for (int i = 0; i < STORE_KEYS; i++)
        if (entry->keys.keys[i]) {
            struct entry **head = bucket(store, i, entry->keys.namespace, entry->keys.keys[i]);
            LL_PREPEND2(*head, entry, next[i]);
        }
}

static void widen(struct store *store, size_t width)
{
    struct entry **old = store->buckets;
    size_t old_width = store->width;
    store->buckets = must(calloc(STORE_KEYS * width, sizeof(struct entry *)));
    store->width = width;
    for (size_t i = 0; i < old_width; i++)
        for (struct entry *entry = old[i], *next; entry; entry = next) {
            next = entry->next[0];
            chain(store, entry);
        }
    free(old);
}

static void insert(struct store *store, struct entry *entry)
{
    if (++store->count > store->width)
        widen(store, 2 * store->width);
    arena_retain(entry->arena);
    chain(store, entry);
}

static void evict(struct store *store, struct entry *entry)
{
    for (int i = 0; i < STORE_KEYS; i++)
        if (entry->keys.keys[i]) {
            struct entry **head = bucket(store, i, entry->keys.namespace, entry->keys.keys[i]);
            LL_DELETE2(*head, entry, next[i]);
        }
    store->count--;
    struct arena *arena = entry->arena;
    arena_release(&arena);
}

static struct entry *find(const struct store *store, int index, const char *namespace,
                          const char *key)
{
    struct entry *best = NULL;
    for (struct entry *entry = *bucket(store, index, namespace, key); entry;
         entry = entry->next[index]) {
        if (!text_is(entry->keys.keys[index], key) || !text_is(entry->keys.namespace, namespace))
            continue;
        if (!best || (store->kind->better && store->kind->better(entry->record, best->record)))
            best = entry;
    }
    return best;
}

/* The entries of one source or, for NULL, of all. They are held by `arena`. */
static struct list entries_of(const struct store *store, struct arena *arena,
                              const struct source *source)
{
    struct list entries = {0};
    for (size_t i = 0; i < store->width; i++)
        for (struct entry *entry = store->buckets[i]; entry; entry = entry->next[0])
            if (!source || entry->source == source) {
                arena_hold(arena, entry->arena);
                list_append(arena, &entries, entry);
            }
    return entries;
}

/* Most updates, such as a node's heartbeat, change nothing that we keep but the version. */
static uint64_t digest(uint64_t hash, const json_t *json)
{
    const char *key;
    json_t *value;
    json_object_foreach((json_t *)json, key, value)
        if (!text_is(key, "resourceVersion"))
            hash = digest(text_hash(hash, key), value);
    json_each(item, json)
        hash = digest(hash, item);
    if (json_is_string(json) || json_is_array(json) || json_is_object(json))
        return text_hash(hash, json_string_value(json));
    ARENA(arena);
    return text_hash(hash, json ? json_format(arena, json) : NULL);
}

static struct entry *read_entry(const struct store *store, struct arena *arena,
                                const json_t *object)
{
    struct entry *entry = ARENA_NEW(arena, struct entry);
    entry->arena = arena;
    entry->record = store->kind->read(store->kind, arena, object, &entry->keys);
    return entry->keys.keys[0] ? entry : NULL;
}

static void notify(const struct store *store, const struct entry *entry)
{
    if (store->listener)
        store->listener(store->context, store->kind, entry->record);
}

static bool is_news(struct store *store, const struct entry *entry)
{
    LOCK(&store->lock);
    struct entry *old = find(store, 0, entry->keys.namespace, entry->keys.keys[0]);
    if (old && old->digest == entry->digest) {
        old->unconfirmed = false;
        return false;
    }
    return !old || old->unconfirmed || !store->kind->is_sample ||
           text_is(old->keys.uid, entry->keys.uid) ||
           store->kind->better(entry->record, old->record);
}

static void replace(struct store *store, struct entry *entry)
{
    LOCK(&store->lock);
    struct entry *old = find(store, 0, entry->keys.namespace, entry->keys.keys[0]);
    if (old)
        evict(store, old);
    insert(store, entry);
}

/* One thread writes any one key, so nothing comes between is_news and replace. */
static void put(struct store *store, const struct source *source, const json_t *object)
{
    ARENA(scratch);
    struct entry *draft = read_entry(store, scratch, object);
    if (!draft)
        return;
    draft->digest = digest(TEXT_HASH_SEED, object);
    if (!is_news(store, draft))
        return;

    /* It will be kept, so it is worth reading again into an arena of just its size. */
    AUTO(arena_release) struct arena *arena = arena_sized(arena_size(scratch));
    struct entry *entry = must(read_entry(store, arena, object));
    entry->source = source;
    entry->digest = draft->digest;
    replace(store, entry);
    notify(store, entry);
}

void store_put(struct store *store, const json_t *object)
{
    put(store, NULL, object);
}

static void on_changed(void *context, const json_t *object)
{
    struct source *source = context;
    put(source->store, source, object);
}

static void withdraw(struct store *store, const struct entry *entry)
{
    LOCK(&store->lock);
    struct entry *old = find(store, 0, entry->keys.namespace, entry->keys.keys[0]);
    if (old && text_is(old->keys.uid, entry->keys.uid))
        evict(store, old);
}

static void on_deleted(void *context, const json_t *object)
{
    struct store *store = ((struct source *)context)->store;
    ARENA(arena);
    struct entry *entry = read_entry(store, arena, object);
    if (entry) {
        withdraw(store, entry);
        notify(store, entry);
    }
}

static void on_list_begun(void *context)
{
    struct source *source = context;
    ARENA(arena);
    LOCK(&source->store->lock);
    struct list entries = entries_of(source->store, arena, source);
    for (size_t i = 0; i < entries.count; i++)
        ((struct entry *)entries.items[i])->unconfirmed = true;
}

static struct list end_list(struct source *source, struct arena *arena, bool installed)
{
    LOCK(&source->store->lock);
    struct list entries = entries_of(source->store, arena, source);
    struct list gone = {0};
    for (size_t i = 0; i < entries.count; i++) {
        struct entry *entry = (struct entry *)entries.items[i];
        if (entry->unconfirmed) {
            evict(source->store, entry);
            list_append(arena, &gone, entry);
        }
    }
    source->synced = true;
    source->absent = !installed;
    return gone;
}

static void on_list_ended(void *context, bool installed)
{
    struct source *source = context;
    ARENA(arena);
    struct list gone = end_list(source, arena, installed);
    for (size_t i = 0; i < gone.count; i++)
        notify(source->store, gone.items[i]);
}

struct store *store_new(const struct store_kind *kind, store_listener *listener, void *context)
{
    struct arena *arena = arena_new();
    struct store *store = ARENA_NEW(arena, struct store);
    *store = (struct store){kind, listener, context, arena, PTHREAD_MUTEX_INITIALIZER};
    widen(store, FIRST_BUCKETS);
    return store;
}

void store_watch(struct store *store, struct kube_client *client, const char *namespace,
                 const char *name)
{
    struct kube_query query = store->kind->query;
    query.namespace = arena_strdup(store->arena, namespace);
    if (name)
        query.fields = arena_printf(store->arena, "metadata.name=%s", name);
    struct source *source = ARENA_NEW(store->arena, struct source);
    source->store = store;
    struct kube_watcher watcher = {source,        on_changed,    on_deleted,
                                   on_list_begun, on_list_ended, store->kind->name};
    LOCK(&store->lock);
    LL_PREPEND(store->sources, source);
    source->watch = kube_watch_start(client, &query, &watcher);
}

void store_join(struct store *store)
{
    for (struct source *source = store->sources; source; source = source->next)
        kube_watch_join(source->watch);
}

void store_free(struct store *store)
{
    for (size_t i = 0; i < store->width; i++)
        while (store->buckets[i])
            evict(store, store->buckets[i]);
    free(store->buckets);
    struct arena *arena = store->arena;
    arena_release(&arena);
}

bool store_synced(struct store *store)
{
    LOCK(&store->lock);
    for (struct source *source = store->sources; source; source = source->next)
        if (!source->synced)
            return false;
    return true;
}

bool store_absent(struct store *store)
{
    LOCK(&store->lock);
    return store->sources && store->sources->absent;
}

const void *store_get(struct store *store, struct arena *arena, int index, const char *namespace,
                      const char *key)
{
    LOCK(&store->lock);
    const struct entry *entry = key ? find(store, index, namespace, key) : NULL;
    if (!entry)
        return NULL;
    arena_hold(arena, entry->arena);
    return entry->record;
}

struct list store_all(struct store *store, struct arena *arena)
{
    LOCK(&store->lock);
    struct list records = entries_of(store, arena, NULL);
    for (size_t i = 0; i < records.count; i++)
        records.items[i] = ((const struct entry *)records.items[i])->record;
    return records;
}

size_t store_count(struct store *store)
{
    LOCK(&store->lock);
    return store->count;
}
