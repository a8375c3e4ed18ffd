/*
 * A ceiling on what one record keeps of its object.
 *
 * Tenants write most of the objects that we cache, and one may hold a megabyte. So json_keep cuts
 * each single string, and everything else that can grow is copied through a keeper. What does not
 * fit is left out, and the keeper notes which field that was, so that the owner can be told.
 */
#pragma once

#include "lib/base/json.h"
#include "lib/base/resources.h"

enum { KEEP_LIMIT = 8 * 1024 };

struct keeper {
    struct arena *arena;
    size_t end;           /* The size that the arena may reach. */
    const char *left_out; /* The first field that did not fit, or NULL. */
};

/* Whatever is put in `arena` from now on counts, also without the keeper. */
struct keeper keeper_open(struct arena *arena);

/* Whether `size` more bytes fit. In these functions `field` is a constant, for messages. */
bool keeper_has_room(struct keeper *keeper, const char *field, size_t size);

/* NULL stays NULL, and so does text that does not fit. */
const char *keep_text(struct keeper *keeper, const char *field, const char *text);
const char *keep_json(struct keeper *keeper, const char *field, const json_t *json);

/* Appends a copy of `text` to a list, if it fits. */
void keep_item(struct keeper *keeper, const char *field, struct list *list, const char *text);

/* Of a list that does not fit, only cpu and memory are kept. The second reads it from JSON. */
struct resources keep_resources(struct keeper *keeper, const char *field, struct resources all);
struct resources keep_resources_at(struct keeper *keeper, const char *field, const json_t *json);

/* The string fields of `object` whose key `wanted` accepts, or with NULL all, as far as they fit.
 */
struct pairs keep_pairs(struct keeper *keeper, const json_t *object, bool (*wanted)(const char *));
