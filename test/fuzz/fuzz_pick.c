/* lib/base/pick.c against jansson: the same texts are accepted, and they have the same values. */
#include "lib/base/pick.h"
#include "test/fuzz/fuzz.h"

#include <fnmatch.h>

static const struct shape shape[] = {
    {"a"}, {"x.*"}, {"b", SHAPE({"a"}, {"c", SHAPE({"é/"})})}, {0}};

struct reference {
    json_t *object; /* NULL if the text is not a JSON object. */
    bool widened;   /* Its integers were read as reals, since one is beyond 64 bits. */
    bool repeats_keys, beyond_limits;
};

/* Measured in the text, because a repeated key hides its first value from the result. */
static bool is_too_deep(const char *text, size_t length)
{
    int depth = 0;
    bool quoted = false;
    for (size_t i = 0; i < length && depth <= PICK_MAX_DEPTH; i++) {
        quoted ^= text[i] == '"';
        if (quoted)
            i += text[i] == '\\';
        else
            depth += (text[i] == '{' || text[i] == '[') - (text[i] == '}' || text[i] == ']');
    }
    return depth > PICK_MAX_DEPTH;
}

static struct reference ask_jansson(struct arena *arena, const char *text, size_t length)
{
    json_error_t why;
    size_t flags = JSON_ALLOW_NUL;
    json_t *json = arena_json(arena, json_loadb(text, length, flags, &why));
    bool widened = !json && json_error_code(&why) == json_error_numeric_overflow;
    if (widened)
        json = arena_json(arena, json_loadb(text, length, flags |= JSON_DECODE_INT_AS_REAL, NULL));

    /* jansson overlooks one NUL byte after a number or a word. That is not JSON. */
    if (!json_is_object(json) || memchr(text, '\0', length))
        return (struct reference){0};
    json_auto_t *strict = json_loadb(text, length, flags | JSON_REJECT_DUPLICATES, NULL);
    return (struct reference){json, widened, !strict, is_too_deep(text, length)};
}

static const struct shape *field_of(const struct shape *fields, const char *key)
{
    while (fields->name && fnmatch(fields->name, key, FNM_NOESCAPE) != 0)
        fields++;
    return fields->name ? fields : NULL;
}

/* Whether `picked` is `whole` without the fields that `fields` leaves out. */
static bool agree(json_t *picked, json_t *whole, const struct shape *fields, bool widened)
{
    if (widened && json_is_integer(picked) && json_is_real(whole))
        return json_number_value(picked) == json_real_value(whole);
    if (!picked || json_typeof(picked) != json_typeof(whole))
        return false;
    if (!json_is_array(whole) && !json_is_object(whole))
        return json_equal(picked, whole);

    bool same = json_array_size(picked) == json_array_size(whole);
    json_each(item, whole)
        same &= agree(json_array_get(picked, item_index), item, fields, widened);
    size_t kept = 0;
    const char *key;
    json_t *value;
    json_object_foreach(whole, key, value) {
        const struct shape *field = fields ? field_of(fields, key) : &(struct shape){0};
        kept += field != NULL;
        same &= !field || agree(json_object_get(picked, key), value, field->fields, widened);
    }
    return same && kept == json_object_size(picked);
}

static void check_pick(const char *text, size_t length, const struct shape *fields,
                       struct reference reference)
{
    struct error error = {0};
    json_auto_t *picked = pick(text, length, fields, &error);
    assert(picked || error.message[0]);
    if (!reference.object || reference.beyond_limits)
        assert(!picked);
    else
        assert(agree(picked, reference.object, fields, reference.widened));
}

/* The items of a text that arrives `step` bytes at a time. One that cannot be read is a null. */
static json_t *split(const char *text, size_t length, size_t step)
{
    json_t *items = json_array();
    struct pick_splitter splitter = {0};
    struct error error;
    for (size_t at = 0, start = 0; at < length;) {
        struct pick_part part =
            pick_split(&splitter, text + at, step < length - at ? step : length - at);
        at += part.length;
        assert(at <= length);
        if (part.type == PICK_ITEM_END) {
            json_t *item = pick(text + start, at - start, NULL, &error);
            json_array_append_new(items, item ? item : json_null());
        }
        if (part.type != PICK_ITEM)
            start = at;
    }
    return items;
}

static void check_list(const char *text, size_t length, struct reference reference)
{
    json_auto_t *seen = split(text, length, length);
    json_auto_t *seen_in_steps = split(text, length, 1 + length % 11);
    assert(json_equal(seen, seen_in_steps));
    if (!reference.object || reference.repeats_keys || reference.beyond_limits)
        return;
    json_auto_t *expected = json_array();
    json_each_field(key, field, reference.object)
        json_each(item, field)
            if (json_is_object(item))
                json_array_append(expected, item);
    assert(agree(seen, expected, NULL, reference.widened));
}

static void fuzz(struct arena *arena, const char *data, size_t size)
{
    if (size > PICK_MAX_VALUES)
        return;
    struct reference reference = ask_jansson(arena, data, size);
    check_pick(data, size, NULL, reference);
    check_pick(data, size, shape, reference);
    check_list(data, size, reference);
}
