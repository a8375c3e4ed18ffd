#include "lib/base/arena.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#if MEMORY_IS_CHECKED
enum { CHUNK_MIN = 0, CHUNK_MAX = 0 }; /* A block per allocation, so that overruns are seen. */
#else
enum { CHUNK_MIN = 960, CHUNK_MAX = 16384 };
#endif

enum { ALIGNMENT = 8 }; /* Enough for all of our types. */

struct chunk {
    struct chunk *next;
    char bytes[];
};

struct held {
    struct held *next;
    struct arena *arena;
    json_t *json;
};

struct arena {
    atomic_uint references;
    struct chunk *chunks; /* After `first` is full. */
    struct held *held;
    char *at, *end; /* The free part of the newest chunk. */
    size_t taken;
    char first[];
};

struct arena *arena_sized(size_t size)
{
    size = size > CHUNK_MAX ? CHUNK_MAX : size;
    struct arena *arena = must(malloc(sizeof *arena + size));
    *arena = (struct arena){.references = 1, .at = arena->first, .end = arena->first + size};
    return arena;
}

struct arena *arena_new(void)
{
    return arena_sized(CHUNK_MIN);
}

size_t arena_size(const struct arena *arena)
{
    return arena->taken;
}

void arena_retain(struct arena *arena)
{
    atomic_fetch_add(&arena->references, 1);
}

void arena_release(struct arena **arena)
{
    struct arena *self = *arena;
    *arena = NULL;
    if (!self || atomic_fetch_sub(&self->references, 1) != 1)
        return;
    for (struct held *held = self->held; held; held = held->next) {
        arena_release(&held->arena);
        json_decref(held->json);
    }
    for (struct chunk *chunk = self->chunks, *next; chunk; chunk = next) {
        next = chunk->next;
        free(chunk);
    }
    free(self);
}

static void add_chunk(struct arena *arena, size_t needed)
{
    size_t size = arena->taken > CHUNK_MAX ? CHUNK_MAX : arena->taken;
    size = size <= CHUNK_MIN ? CHUNK_MIN : size;
    size = size < needed ? needed : size;
    struct chunk *chunk = must(malloc(sizeof *chunk + size));
    chunk->next = arena->chunks;
    arena->chunks = chunk;
    arena->at = chunk->bytes;
    arena->end = chunk->bytes + size;
}

/* Text comes off the far end of the free space, so that it never makes the rest need padding. */
static void *take(struct arena *arena, size_t size, bool is_text)
{
    size = is_text ? size : (size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    if (size > (size_t)(arena->end - arena->at))
        add_chunk(arena, size);
    arena->taken += size;
    if (is_text)
        return arena->end -= size;
    arena->at += size;
    return arena->at - size;
}

void *arena_alloc(struct arena *arena, size_t count, size_t size)
{
    if (size && count > PTRDIFF_MAX / 2 / size)
        memory_exhausted();
    return memset(take(arena, count * size, false), 0, count * size);
}

static struct held *add_held(struct arena *arena)
{
    struct held *held = ARENA_NEW(arena, struct held);
    held->next = arena->held;
    arena->held = held;
    return held;
}

void arena_hold(struct arena *arena, struct arena *other)
{
    arena_retain(other);
    add_held(arena)->arena = other;
}

json_t *arena_json(struct arena *arena, json_t *json)
{
    add_held(arena)->json = json;
    return json;
}

char *arena_strndup(struct arena *arena, const char *text, size_t length)
{
    length = strnlen(text, length);
    char *copy = take(arena, length + 1, true);
    memcpy(copy, text, length);
    copy[length] = '\0';
    return copy;
}

char *arena_strdup(struct arena *arena, const char *text)
{
    return text ? arena_strndup(arena, text, strlen(text)) : NULL;
}

char *arena_vprintf(struct arena *arena, const char *format, va_list arguments)
{
    char small[256];
    va_list again;
    va_copy(again, arguments);
    int length = vsnprintf(small, sizeof small, format, arguments);
    if (length < 0)
        memory_exhausted();
    size_t size = (size_t)length + 1;
    char *text = take(arena, size, true);
    if (size <= sizeof small)
        memcpy(text, small, size);
    else
        vsnprintf(text, size, format, again);
    va_end(again);
    return text;
}

char *arena_printf(struct arena *arena, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = arena_vprintf(arena, format, arguments);
    va_end(arguments);
    return text;
}

void list_append(struct arena *arena, struct list *list, const void *item)
{
    /* The capacity is the next power of two, so it need not be stored. */
    if ((list->count & (list->count - 1)) == 0) {
        const void **items = arena_alloc(arena, list->count ? 2 * list->count : 1, sizeof *items);
        for (size_t i = 0; i < list->count; i++)
            items[i] = list->items[i];
        list->items = items;
    }
    list->items[list->count++] = item;
}

void list_sort(struct list list, int (*compare)(const void *, const void *))
{
    if (list.count)
        qsort(list.items, list.count, sizeof *list.items, compare);
}

const void *list_find(struct list list, const void *like,
                      int (*compare)(const void *, const void *))
{
    const void *const *found =
        list.count ? bsearch(&like, list.items, list.count, sizeof *list.items, compare) : NULL;
    return found ? *found : NULL;
}
