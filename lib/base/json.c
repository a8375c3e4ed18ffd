#include "lib/base/json.h"

#include "lib/base/pick.h"
#include "lib/base/text.h"

#include <stdlib.h>

json_t *json_follow(const json_t *json, const char *const *path)
{
    json_t *found = json_object_get(json, *path);
    while (found && *++path)
        found = json_object_get(found, *path);
    return json_is_null(found) ? NULL : found;
}

const char *json_nonempty(const json_t *string)
{
    const char *text = json_string_value(string);
    return text && *text ? text : NULL;
}

const char *json_keep_text(struct arena *arena, const char *text)
{
    if (!text)
        return NULL;
    size_t length = strnlen(text, LONGEST_KEPT_TEXT);
    while (length && (text[length] & 0xc0) == 0x80) /* Not in the middle of a UTF-8 character. */
        length--;
    return arena_strndup(arena, text, length);
}

json_t *json_find(const json_t *array, const char *field, const char *value)
{
    json_each(item, array)
        if (value && text_is(json_text(item, field), value))
            return item;
    return NULL;
}

void json_place(json_t *json, json_t *value, const char *const *path)
{
    for (; path[1]; path++) {
        json_t *child = json_object_get(json, *path);
        if (!json_is_object(child))
            json_object_set_new(json, *path, child = json_object());
        json = child;
    }
    json_object_set_new(json, *path, value);
}

json_t *json_string_or_null(const char *text)
{
    return text ? text_json(text) : json_null();
}

json_t *json_difference(const json_t *before, const json_t *after)
{
    json_t *patch = json_object();
    json_each_field(key, value, after) {
        const json_t *old = json_object_get(before, key);
        if (json_is_object(value)) {
            json_auto_t *change = json_difference(old, value);
            if (json_object_size(change))
                json_object_set(patch, key, change);
        } else if (!json_equal(old, value)) {
            json_object_set(patch, key, value);
        }
    }
    json_each_field(key, value, before)
        if (!json_object_get(after, key))
            json_object_set_new(patch, key, json_null());
    return patch;
}

json_t *json_parse(struct arena *arena, const char *text)
{
    return text ? arena_json(arena, pick(text, strlen(text), NULL, &(struct error){0})) : NULL;
}

const char *json_format(struct arena *arena, const json_t *json)
{
    char *dumped = must(json_dumps(json, JSON_COMPACT | JSON_ENCODE_ANY));
    const char *text = arena_strdup(arena, dumped);
    free(dumped);
    return text;
}

size_t json_most_values(const char *text)
{
    size_t count = 1;
    for (; *text; text++)
        count += *text == ',' || *text == '[' || *text == '{';
    return count;
}

const char *pairs_get(struct pairs pairs, const char *key)
{
    for (size_t i = 0; i < pairs.count; i++)
        if (text_is(pairs.items[i].key, key))
            return *pairs.items[i].value ? pairs.items[i].value : NULL;
    return NULL;
}
