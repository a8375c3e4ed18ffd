#include "lib/base/memo.h"

#include "lib/base/table.h"
#include "lib/base/thread.h"

#include <stdlib.h>

struct entry {
    UT_hash_handle hh;
    struct arena *owner;
    const void *value;
    millis expires;
    char key[];
};

struct memo {
    size_t capacity;
    millis lifetime;
    pthread_mutex_t lock;
    struct entry *entries; /* Oldest first, which is also the order in which they expire. */
};

struct memo *memo_new(size_t capacity, millis lifetime)
{
    struct memo *memo = must(malloc(sizeof *memo));
    *memo = (struct memo){capacity, lifetime, PTHREAD_MUTEX_INITIALIZER};
    return memo;
}

static void forget(struct memo *memo, struct entry *entry)
{
    HASH_DEL(memo->entries, entry);
    arena_release(&entry->owner);
    free(entry);
}

void memo_free(struct memo *memo)
{
    while (memo->entries)
        forget(memo, memo->entries);
    free(memo);
}

void memo_put(struct memo *memo, const char *key, struct arena *owner, const void *value)
{
    millis now = clock_now();
    size_t size = strlen(key) + 1;
    struct entry *entry = must(malloc(sizeof *entry + size));
    *entry = (struct entry){.owner = owner, .value = value, .expires = now + memo->lifetime};
    memcpy(entry->key, key, size);
    if (owner)
        arena_retain(owner);

    LOCK(&memo->lock);
    struct entry *old;
    HASH_FIND_STR(memo->entries, key, old);
    if (old)
        forget(memo, old);
    while (memo->entries &&
           (HASH_COUNT(memo->entries) >= memo->capacity || memo->entries->expires <= now))
        forget(memo, memo->entries);
    HASH_ADD_STR(memo->entries, key, entry);
}

bool memo_get(struct memo *memo, struct arena *arena, const char *key, const void **value)
{
    LOCK(&memo->lock);
    struct entry *entry;
    HASH_FIND_STR(memo->entries, key, entry);
    if (!entry || entry->expires <= clock_now())
        return false;
    if (entry->owner)
        arena_hold(arena, entry->owner);
    if (value)
        *value = entry->value;
    return true;
}
