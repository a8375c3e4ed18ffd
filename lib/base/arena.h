/*
 * Memory with one owner and one end: a request, a reconciliation, a cached record.
 *
 * A function that takes an arena returns values that live as long as it does, and nobody frees
 * them. One thread fills an arena; once it is full, any thread may hold and release it.
 */
#pragma once

#include "lib/base/memory.h"

#include <jansson.h>
#include <stdarg.h>
#include <string.h>

struct arena;

struct arena *arena_new(void);

/* To keep something without waste, build it in `a` and then in arena_sized(arena_size(a)). */
struct arena *arena_sized(size_t size);
size_t arena_size(const struct arena *arena);

void arena_retain(struct arena *arena);

/* Sets `*arena`, which may live in the arena, to NULL. The last reference frees everything. */
void arena_release(struct arena **arena);

/* Declares a new arena that ends with the enclosing scope. */
#define ARENA(name) AUTO(arena_release) struct arena *name = arena_new()

/* Keeps `other` alive for as long as `arena`. */
void arena_hold(struct arena *arena, struct arena *other);

/* Takes over the caller's reference to `json`, which may be NULL, and returns it. */
json_t *arena_json(struct arena *arena, json_t *json);

/* Zeroed memory for `count` elements. */
void *arena_alloc(struct arena *arena, size_t count, size_t size) __attribute__((returns_nonnull));
#define ARENA_NEW(arena, type) ((type *)arena_alloc(arena, 1, sizeof(type)))
#define ARENA_COPY(arena, value)                                                                   \
    ((__typeof__(value) *)memcpy(arena_alloc(arena, 1, sizeof(value)), &(value), sizeof(value)))

/* ARENA_MAKE(arena, struct pair, "key", "value") is a new struct with those fields. */
#define ARENA_MAKE(arena, type, ...)                                                               \
    ((type *)memcpy(ARENA_NEW(arena, type), &(type){__VA_ARGS__}, sizeof(type)))

/* NULL stays NULL. */
char *arena_strdup(struct arena *arena, const char *text);

/* As strndup: at most `length` bytes, and none after a NUL. */
char *arena_strndup(struct arena *arena, const char *text, size_t length);
char *arena_printf(struct arena *arena, const char *format, ...) PRINTF(2, 3);
char *arena_vprintf(struct arena *arena, const char *format, va_list arguments) PRINTF(2, 0);

/* A growing array of pointers. Start from {0}. */
struct list {
    const void **items;
    size_t count;
};

void list_append(struct arena *arena, struct list *list, const void *item);

/* `compare` is given pointers to two items, as by qsort. */
void list_sort(struct list list, int (*compare)(const void *, const void *));

/* The item that is equal to `like` in a list that was sorted by `compare`, or NULL. */
const void *list_find(struct list list, const void *like,
                      int (*compare)(const void *, const void *));

/* `list_each(const struct queue, queue, queues)` declares `queue`. Do not `break` out of it. */
#define list_each(type, item, list)                                                                \
    for (size_t item##_index = 0; item##_index < (list).count; item##_index++)                     \
        for (type *item = (list).items[item##_index], *item##_once = item; item##_once;            \
             item##_once = NULL)
