#include "lib/kube/store.h"

#include "lib/base/json.h"
#include "lib/base/text.h"
#include "lib/base/thread.h"

#include <stdlib.h>

enum { INDEX_GROWTH = 256 };

/* One watch that fills the store, as in client-go. */
struct reflector {
    struct reflector *next;
    struct store *store;
    struct kube_watch *watch;
    unsigned lists; /* How many it has begun. */
    bool is_listing, synced, absent;
};

/* Lives in its own arena, with its record. */
struct entry {
    struct arena *arena;
    const void *record;
    struct store_keys keys;
    const struct reflector *reflector; /* NULL after store_put. */
    uint64_t digest;                   /* Of the fields that the record was read from. */
    uint64_t loud_digest;              /* Of those whose change the listener is told of. */
    unsigned last_list;                /* The reflector's `lists` when the object was last seen. */
};

/*
 * The entries that have one of the keys, sorted by namespace and that key. An array costs 8 bytes
 * for each, and shifting even tens of thousands takes less time than parsing one object.
 */
struct index {
    struct entry **entries;
    size_t count;
};

struct store {
    const struct store_kind *kind;
    store_listener *listener;
    void *context;
    struct arena *arena;

    pthread_mutex_t lock; /* Guards the rest, and whatever changes in reflectors and entries. */
    struct reflector *reflectors;
    struct index indexes[STORE_KEYS];
    struct census census;
    uint64_t changes;
};

static int compare(const struct store_keys *a, const struct store_keys *b, int key)
{
    int order = strcmp(text_or(a->namespace, ""), text_or(b->namespace, ""));
    return order ? order : strcmp(a->keys[key], b->keys[key]);
}

/* The place of the first entry with that key, or where one would go. bsearch tells neither. */
static size_t place_of(const struct index *index, const struct store_keys *keys, int key)
{
    size_t low = 0;
    for (size_t high = index->count; low < high;) {
        size_t middle = (low + high) / 2;
        if (compare(&index->entries[middle]->keys, keys, key) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void insert(struct store *store, struct entry *entry)
{
    for (int key = 0; key < STORE_KEYS; key++) {
        struct index *index = &store->indexes[key];
        if (!entry->keys.keys[key])
            continue;
        if (index->count % INDEX_GROWTH == 0)
            index->entries = must(
                reallocarray(index->entries, index->count + INDEX_GROWTH, sizeof(struct entry *)));
        size_t at = place_of(index, &entry->keys, key);
        memmove(index->entries + at + 1, index->entries + at,
                (index->count++ - at) * sizeof(struct entry *));
        index->entries[at] = entry;
    }
    arena_retain(entry->arena);
    store->changes++;
}

static void evict(struct store *store, struct entry *entry)
{
    for (int key = 0; key < STORE_KEYS; key++) {
        struct index *index = &store->indexes[key];
        if (!entry->keys.keys[key])
            continue;
        size_t at = place_of(index, &entry->keys, key);
        while (index->entries[at] != entry)
            at++;
        memmove(index->entries + at, index->entries + at + 1,
                (--index->count - at) * sizeof(struct entry *));
    }
    arena_release(&entry->arena);
    store->changes++;
}

static struct entry *find(const struct store *store, const struct store_keys *keys, int key)
{
    const struct index *index = &store->indexes[key];
    struct entry *best = NULL;
    for (size_t at = place_of(index, keys, key); at < index->count; at++) {
        struct entry *entry = index->entries[at];
        if (compare(&entry->keys, keys, key) != 0)
            break;
        if (!best || (store->kind->better && store->kind->better(entry->record, best->record)))
            best = entry;
    }
    return best;
}

/* Most updates, such as a node's heartbeat, change nothing that we keep but the version. */
static uint64_t digest(uint64_t hash, const json_t *json, const char *left_out)
{
    json_each_field(key, value, json)
        if (!text_is(key, "resourceVersion") && !text_is(key, left_out))
            hash = digest(text_hash(hash, key), value, left_out);
    json_each(item, json)
        hash = digest(hash, item, left_out);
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

/* Whether a list has begun that has not shown the object so far. */
static bool is_unconfirmed(const struct entry *entry)
{
    return entry->reflector && entry->last_list != entry->reflector->lists;
}

/* Confirms the stored entry if the object has not changed. */
static bool is_worth_storing(struct store *store, const struct entry *entry)
{
    LOCK(&store->lock);
    struct entry *old = find(store, &entry->keys, 0);
    if (!old)
        return true;
    if (old->digest == entry->digest) {
        old->reflector = old->reflector ? old->reflector : entry->reflector;
        old->last_list = old->reflector ? old->reflector->lists : 0;
        return false;
    }
    if (!store->kind->is_sample || text_is(old->keys.uid, entry->keys.uid))
        return true;
    /* A sample gives way to another object if that is better, or if it may be gone itself. */
    return is_unconfirmed(old) || store->kind->better(entry->record, old->record);
}

/* Returns whether that is news. */
static bool replace(struct store *store, struct entry *entry)
{
    LOCK(&store->lock);
    struct entry *old = find(store, &entry->keys, 0);
    bool is_news = !old || old->loud_digest != entry->loud_digest;
    if (old)
        evict(store, old);
    entry->last_list = entry->reflector ? entry->reflector->lists : 0;
    insert(store, entry);
    return is_news;
}

static void count(struct store *store, const struct entry *entry, bool exists)
{
    const struct store_keys *keys = &entry->keys;
    if (!keys->census_set)
        return;
    LOCK(&store->lock);
    struct census_member member = {text_hash(TEXT_HASH_SEED, keys->uid), entry->reflector,
                                   entry->reflector ? entry->reflector->lists : 0,
                                   keys->census_state};
    store->changes += exists && member.state >= 0
                          ? census_put(&store->census, keys->census_set, member)
                          : census_remove(&store->census, keys->census_set, member.id);
}

static void withdraw(struct store *store, const struct entry *entry)
{
    LOCK(&store->lock);
    struct entry *old = find(store, &entry->keys, 0);
    if (old && text_is(old->keys.uid, entry->keys.uid))
        evict(store, old);
}

/* If another thread puts the same key between the two steps, the later one stays. */
static void put(struct store *store, const struct reflector *reflector, const json_t *object)
{
    ARENA(scratch);
    struct entry *draft = read_entry(store, scratch, object);
    if (draft && draft->keys.is_unwanted)
        withdraw(store, draft);
    if (!draft || draft->keys.is_unwanted)
        return;
    draft->reflector = reflector;
    count(store, draft, true);
    draft->digest = digest(TEXT_HASH_SEED, object, NULL);
    if (draft->keys.keeps_version)
        draft->digest = text_hash(draft->digest, json_text(object, "metadata", "resourceVersion"));
    if (!is_worth_storing(store, draft))
        return;

    /* It will be kept, so it is worth reading again into an arena of just its size. */
    AUTO(arena_release) struct arena *arena = arena_sized(arena_size(scratch));
    struct entry *entry = must(read_entry(store, arena, object));
    entry->reflector = reflector;
    entry->digest = draft->digest;
    const char *quiet = store->kind->quiet_field;
    entry->loud_digest = quiet ? digest(TEXT_HASH_SEED, object, quiet) : entry->digest;
    if (replace(store, entry))
        notify(store, entry);
}

void store_put(void *store, const json_t *object)
{
    put(store, NULL, object);
}

static void on_changed(void *context, const json_t *object)
{
    struct reflector *reflector = context;
    put(reflector->store, reflector, object);
}

void store_remove(struct store *store, const json_t *object)
{
    ARENA(arena);
    struct entry *entry = read_entry(store, arena, object);
    if (entry) {
        count(store, entry, false);
        withdraw(store, entry);
        notify(store, entry);
    }
}

static void on_deleted(void *context, const json_t *object)
{
    store_remove(((struct reflector *)context)->store, object);
}

static void on_list_begun(void *context)
{
    struct reflector *reflector = context;
    LOCK(&reflector->store->lock);
    reflector->lists++;
    reflector->is_listing = true;
}

static struct list end_list(struct reflector *reflector, struct arena *arena, bool installed)
{
    LOCK(&reflector->store->lock);
    const struct index *all = &reflector->store->indexes[0];
    struct list gone = {0};
    for (size_t i = all->count; i-- > 0;) {
        struct entry *entry = all->entries[i];
        if (!entry->reflector || (entry->reflector == reflector && is_unconfirmed(entry))) {
            arena_hold(arena, entry->arena);
            list_append(arena, &gone, entry);
            evict(reflector->store, entry);
        }
    }
    census_end_list(&reflector->store->census, reflector, reflector->lists);
    census_end_list(&reflector->store->census, NULL, 1);
    reflector->store->changes++;
    reflector->is_listing = false;
    reflector->synced = true;
    reflector->absent = !installed;
    return gone;
}

static void on_list_ended(void *context, bool installed)
{
    struct reflector *reflector = context;
    ARENA(arena);
    struct list gone = end_list(reflector, arena, installed);
    list_each(const struct entry, entry, gone)
        notify(reflector->store, entry);
}

struct store *store_new(const struct store_kind *kind, store_listener *listener, void *context)
{
    struct arena *arena = arena_new();
    return ARENA_MAKE(arena, struct store, kind, listener, context, arena,
                      PTHREAD_MUTEX_INITIALIZER);
}

void store_watch(struct store *store, struct kube_client *client, const char *namespace,
                 const char *name)
{
    struct kube_query query = store->kind->query;
    query.namespace = arena_strdup(store->arena, namespace);
    query.source = KUBE_MEMORY_PAGED; /* etcd counts all that remain for each page. */
    if (name)
        query.fields = arena_printf(store->arena, "metadata.name=%s", name);
    struct reflector *reflector =
        ARENA_MAKE(store->arena, struct reflector, store->reflectors, store);
    struct kube_watcher watcher = {reflector,     on_changed,    on_deleted,
                                   on_list_begun, on_list_ended, store->kind->name};
    LOCK(&store->lock);
    store->reflectors = reflector;
    reflector->watch = kube_watch_start(client, &query, &watcher);
}

void store_join(struct store *store)
{
    for (struct reflector *reflector = store->reflectors; reflector; reflector = reflector->next)
        kube_watch_join(reflector->watch);
}

void store_free(struct store *store)
{
    for (size_t i = 0; i < store->indexes[0].count; i++)
        arena_release(&store->indexes[0].entries[i]->arena);
    for (int key = 0; key < STORE_KEYS; key++)
        free(store->indexes[key].entries);
    census_free(&store->census);
    arena_release(&store->arena);
}

bool store_synced(struct store *store)
{
    LOCK(&store->lock);
    for (struct reflector *reflector = store->reflectors; reflector; reflector = reflector->next)
        if (!reflector->synced)
            return false;
    return true;
}

bool store_absent(struct store *store)
{
    LOCK(&store->lock);
    return store->reflectors && store->reflectors->absent;
}

const void *store_get(struct store *store, struct arena *arena, int index, const char *namespace,
                      const char *key)
{
    struct store_keys keys = {namespace};
    keys.keys[index] = key;
    LOCK(&store->lock);
    const struct entry *entry = key ? find(store, &keys, index) : NULL;
    if (!entry)
        return NULL;
    arena_hold(arena, entry->arena);
    return entry->record;
}

bool store_select(struct store *store, struct arena *arena, int index, const char *namespace,
                  const char *key, struct list *records)
{
    struct store_keys keys = {namespace};
    keys.keys[index] = key;
    LOCK(&store->lock);
    const struct index *all = &store->indexes[index];
    for (size_t at = place_of(all, &keys, index);
         at < all->count && compare(&all->entries[at]->keys, &keys, index) == 0; at++) {
        arena_hold(arena, all->entries[at]->arena);
        list_append(arena, records, all->entries[at]->record);
    }
    for (struct reflector *reflector = store->reflectors; reflector; reflector = reflector->next)
        if (reflector->is_listing)
            return false;
    return true;
}

void store_select_namespace(struct store *store, struct arena *arena, const char *namespace,
                            struct list *records)
{
    LOCK(&store->lock);
    const struct index *all = &store->indexes[0];
    for (size_t at = place_of(all, &(struct store_keys){namespace, .keys = {""}}, 0);
         at < all->count && text_is(all->entries[at]->keys.namespace, namespace); at++) {
        arena_hold(arena, all->entries[at]->arena);
        list_append(arena, records, all->entries[at]->record);
    }
}

struct list store_all(struct store *store, struct arena *arena)
{
    LOCK(&store->lock);
    const struct index *all = &store->indexes[0];
    struct list records = {0};
    for (size_t i = 0; i < all->count; i++) {
        arena_hold(arena, all->entries[i]->arena);
        list_append(arena, &records, all->entries[i]->record);
    }
    return records;
}

void store_count_in(struct store *store, const struct store_keys *keys)
{
    count(store, &(struct entry){.keys = *keys}, true);
}

struct census_counts store_census(struct store *store, uint64_t set)
{
    LOCK(&store->lock);
    return census_count(&store->census, set);
}

uint64_t store_changes(struct store *store)
{
    LOCK(&store->lock);
    return store->changes;
}

size_t store_count(struct store *store)
{
    LOCK(&store->lock);
    return store->indexes[0].count;
}

size_t store_bytes(struct store *store)
{
    LOCK(&store->lock);
    size_t bytes = 0;
    for (size_t i = 0; i < store->indexes[0].count; i++)
        bytes += arena_size(store->indexes[0].entries[i]->arena);
    return bytes;
}
