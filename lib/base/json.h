/*
 * Reading and building JSON by path. Every reader accepts NULL and any type, and answers NULL for
 * what is not there, so a malformed object needs no checks of its own.
 */
#pragma once

#include "lib/base/arena.h"

#include <stdbool.h>

#define JSON_PATH(...) ((const char *const[]){__VA_ARGS__, NULL})

/* json_at(pod, "metadata", "name") is borrowed from `pod`. A JSON null reads as absent. */
#define json_at(json, ...) json_follow(json, JSON_PATH(__VA_ARGS__))
json_t *json_follow(const json_t *json, const char *const *path);

/* The string there. As in Kubernetes, an empty one reads as absent. */
#define json_text(json, ...) json_nonempty(json_at(json, __VA_ARGS__))
const char *json_nonempty(const json_t *string);

/* A copy of that string, to outlive `json`. It is cut, but no valid name is ever that long. */
#define json_keep(arena, json, ...) json_keep_text(arena, json_text(json, __VA_ARGS__))
const char *json_keep_text(struct arena *arena, const char *text);
enum { LONGEST_KEPT_TEXT = 400 };

/* The first object of `array` whose `field` is the string `value`. */
json_t *json_find(const json_t *array, const char *field, const char *value);

/* json_put(patch, value, "spec", "queue") takes over `value` and makes the objects on the way. */
#define json_put(json, value, ...) json_place(json, value, JSON_PATH(__VA_ARGS__))
void json_place(json_t *json, json_t *value, const char *const *path);

/* A new string, or for NULL the JSON null with which a merge patch removes a field. */
json_t *json_string_or_null(const char *text);

/* The merge patch that turns one object into another. `before` may be NULL. A new reference. */
json_t *json_difference(const json_t *before, const json_t *after);

/* An object from text that we made or keep, within the limits of pick.h. NULL for anything else. */
json_t *json_parse(struct arena *arena, const char *text);

/* Compact JSON text. */
const char *json_format(struct arena *arena, const json_t *json);

/* How many values parsing `text` could build, at the most. Each costs far more than its text. */
size_t json_most_values(const char *text);

/* json_array_foreach, declaring its own variables: `item` and `item_index`. */
#define json_each(item, array)                                                                     \
    for (size_t item##_index = 0, item##_more = 1;                                                 \
         item##_more && item##_index < json_array_size(array); item##_index++)                     \
        for (json_t *item = (item##_more = 0, json_array_get(array, item##_index)); !item##_more;  \
             item##_more = 1)

/* json_object_foreach, likewise: it declares `key` and `value`. Do not `break` out of it. */
#define json_each_field(key, value, object)                                                        \
    for (const char *key = json_object_iter_key(json_object_iter((json_t *)(object))); key;        \
         key = json_object_iter_key(                                                               \
             json_object_iter_next((json_t *)(object), json_object_key_to_iter(key))))             \
        for (json_t *value = json_object_iter_value(json_object_key_to_iter(key)); value;          \
             value = NULL)

/* A string map such as labels, kept without its JSON; see keep_pairs. */
struct pairs {
    const struct pair {
        const char *key, *value;
    } * items;
    size_t count;
};

/* NULL if the key is absent or its value is empty. */
const char *pairs_get(struct pairs pairs, const char *key);
