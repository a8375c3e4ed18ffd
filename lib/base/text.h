/* Strings that may be absent. NULL means "not set", and equals only NULL. */
#pragma once

#include "lib/base/arena.h"

#include <stdbool.h>
#include <stdint.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

bool text_is(const char *text, const char *other);
bool text_starts(const char *text, const char *prefix);
bool text_ends(const char *text, const char *suffix);

static inline const char *text_or(const char *text, const char *fallback)
{
    return text ? text : fallback;
}

/* The non-empty items of `text` between separators, without the spaces around them. */
struct list text_split(struct arena *arena, const char *text, const char *separators);

/* Whether a list of strings holds `text`. */
bool text_among(const char *text, struct list texts);

/* Where `text` is in a table of names for an enum. 0, whose name is NULL, if it is not there. */
size_t text_index(const char *text, const char *const *names, size_t count);

/* A whole number from 0 to `max`, in decimal digits only. */
bool text_to_count(const char *text, long max, long *count);

/* A copy that is safe to show on a terminal: control characters are spelled as \xNN. */
const char *text_printable(struct arena *arena, const char *text);

/* A new JSON string. Bytes that are not UTF-8 (a cut message, say) become question marks. */
json_t *text_json(const char *text);

/* FNV-1a. Chain calls by passing the last result as `seed`; start with TEXT_HASH_SEED. */
#define TEXT_HASH_SEED UINT64_C(0xcbf29ce484222325)
uint64_t text_hash(uint64_t seed, const char *text);

const char *text_base64(struct arena *arena, const void *bytes, size_t length);

/* Returns NUL-terminated bytes, or NULL if `text` is not base64. */
const char *text_unbase64(struct arena *arena, const char *text);
