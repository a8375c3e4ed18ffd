#include "lib/base/patch.h"

#include "lib/base/json.h"

#include <string.h>

struct writer {
    struct arena *arena;
    struct buffer *out;
    size_t operations;
    bool fits;
};

static void put(struct writer *writer, const char *text)
{
    writer->fits &= buffer_append(writer->out, text, strlen(text));
}

/* A JSON Pointer spells "~" as "~0" and "/" as "~1". */
static const char *child_pointer(struct arena *arena, const char *parent, const char *key)
{
    char *pointer = arena_alloc(arena, strlen(parent) + 2 * strlen(key) + 2, 1);
    char *end = stpcpy(pointer, parent);
    *end++ = '/';
    for (; *key; key++) {
        if (*key == '~' || *key == '/')
            end = stpcpy(end, *key == '~' ? "~0" : "~1");
        else
            *end++ = *key;
    }
    return pointer;
}

/* "add" also replaces. A NULL value is a removal. */
static void write_operation(struct writer *writer, const char *pointer, const json_t *value)
{
    put(writer, writer->operations++ ? "," : "[");
    put(writer, value ? "{\"op\":\"add\",\"path\":" : "{\"op\":\"remove\",\"path\":");
    writer->fits &= buffer_quote(writer->out, pointer);
    if (value)
        put(writer, ",\"value\":");
    if (json_is_string(value))
        writer->fits &= buffer_quote(writer->out, json_string_value(value));
    else if (value)
        put(writer, json_format(writer->arena, value));
    put(writer, "}");
}

/* What a merge patch makes out of nothing. NULL if it only removes. */
static json_t *additions(json_t *change)
{
    if (!json_is_object(change))
        return json_is_null(change) ? NULL : json_incref(change);
    json_auto_t *object = json_object();
    json_each_field(key, value, change)
        json_object_set_new(object, key, additions(value));
    return json_object_size(object) ? json_incref(object) : NULL;
}

static void write_changes(struct writer *writer, const char *pointer, const json_t *document,
                          const json_t *changes)
{
    json_each_field(key, change, changes) {
        const json_t *current = json_at(document, key);
        if (json_is_object(change) && json_is_object(current)) {
            write_changes(writer, child_pointer(writer->arena, pointer, key), current, change);
            continue;
        }
        json_auto_t *value = additions(change);
        bool sets = value && !json_equal(value, current);
        bool removes = current && json_is_null(change);
        if (sets || removes)
            write_operation(writer, child_pointer(writer->arena, pointer, key), value);
    }
}

bool patch_write(struct buffer *out, const json_t *document, const json_t *changes)
{
    ARENA(arena);
    struct writer writer = {arena, out, .fits = true};
    write_changes(&writer, "", document, changes);
    if (writer.operations)
        put(&writer, "]");
    return writer.fits;
}
