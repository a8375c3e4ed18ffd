/*
 * A cache of one kind of object, holding a small record for each instead of its JSON.
 *
 * Records are immutable. A reader gets one for the life of its own arena, so it never sees a
 * record change or vanish, and never holds up the watch. Any thread may read.
 */
#pragma once

#include "lib/kube/census.h"
#include "lib/kube/watch.h"

enum { STORE_KEYS = 3 };

/* Pointers into a record. keys[0] is its identity; the others are indexes, and may be NULL. */
struct store_keys {
    const char *namespace, *uid;
    const char *keys[STORE_KEYS];
    bool keeps_version; /* The record must be renewed even if only its resourceVersion changes. */
    bool is_unwanted;   /* It is not worth keeping as it now is, so any earlier record goes too. */

    /* If not 0, the object is counted in this set, kept or not. A negative state takes it out. */
    uint64_t census_set;
    int census_state;
};

struct store_kind {
    const char *name;
    struct kube_query query;

    /* Builds a record in `arena` and says how it is found. Without keys[0] it is not kept. */
    const void *(*read)(const struct store_kind *kind, struct arena *arena, const json_t *object,
                        struct store_keys *keys);

    /* Whether `a` is the better of two records that share a key. May be NULL. */
    bool (*better)(const void *a, const void *b);

    /*
     * Many objects share keys[0], and only the best is kept, to stand for them all. When that one
     * is deleted there is no record until another of them changes.
     */
    bool is_sample;

    const char *quiet_field; /* As in struct kube_kind. */
};

/* Told of each record that was added, changed or deleted, on a watch's thread and with no lock. */
typedef void store_listener(void *context, const struct store_kind *kind, const void *record);

struct store;

struct store *store_new(const struct store_kind *kind, store_listener *listener, void *context);

/* Waits for the store's watches to end, after threads_stop(). Without that it cannot be freed. */
void store_join(struct store *store);
void store_free(struct store *store);

/* Adds a watch for a namespace, or for one object's `name`, or with both NULL for everything. */
void store_watch(struct store *store, struct kube_client *client, const char *namespace,
                 const char *name);

/* For an object that no watch delivers. A watch's next list drops it. The first is a kube_visitor.
 */
void store_put(void *store, const json_t *object);
void store_remove(struct store *store, const json_t *object);

/* Whether every watch has finished its first list, and whether that kind's CRD is missing. */
bool store_synced(struct store *store);
bool store_absent(struct store *store);

/* The best record whose keys[index] is `key`, or NULL. */
const void *store_get(struct store *store, struct arena *arena, int index, const char *namespace,
                      const char *key);

/*
 * Appends every record whose keys[index] is `key`, as they all were at one moment. There is no such
 * moment while a list is under way, and it then fails.
 */
bool store_select(struct store *store, struct arena *arena, int index, const char *namespace,
                  const char *key, struct list *records);

/* Appends every record of one namespace. */
void store_select_namespace(struct store *store, struct arena *arena, const char *namespace,
                            struct list *records);

/* Every record, sorted with strcmp by namespace and then by keys[0]. No namespace comes first. */
struct list store_all(struct store *store, struct arena *arena);

/* Counts an object, of which only its keys are given, without keeping a record of it. */
void store_count_in(struct store *store, const struct store_keys *keys);
struct census_counts store_census(struct store *store, uint64_t set);

/* A number that grows with each change to a record or a count. */
uint64_t store_changes(struct store *store);
size_t store_count(struct store *store);
size_t store_bytes(struct store *store); /* What its records hold. */
