/*
 * This file knows JSON's punctuation, and which strings and integers are plainly valid. Whatever
 * needs decoding, or is in any doubt, goes to jansson. Throughout, a NULL `out` means "check it and
 * step over it".
 */
#include "lib/base/pick.h"

#include "lib/base/memory.h"

#include <ctype.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

struct reader {
    const char *start, *at, *end;
    int depth;
    size_t built, built_text;
    struct error *error;
};

static bool read_value(struct reader *reader, const struct shape *shape, json_t **out);

static bool expected(struct reader *reader, const char *what)
{
    return fail(reader->error, "invalid JSON: expected %s at byte %td", what,
                reader->at - reader->start);
}

static char skip_space(struct reader *reader)
{
    for (; reader->at < reader->end; reader->at++) {
        char c = *reader->at;
        if (c != ' ' && c != '\n' && c != '\r' && c != '\t')
            return c;
    }
    return '\0';
}

/* The next byte that is not white space, or NUL at the end. The API server sends no white space. */
static inline char peek(struct reader *reader)
{
    if (reader->at < reader->end && ' ' < *reader->at)
        return *reader->at;
    return skip_space(reader);
}

static inline bool take(struct reader *reader, char c)
{
    if (peek(reader) != c)
        return false;
    reader->at++;
    return true;
}

/* Has jansson read the scalar that ends at `end`. */
static bool decode(struct reader *reader, const char *end, json_t **out)
{
    const size_t flags = JSON_DECODE_ANY | JSON_ALLOW_NUL;
    size_t length = (size_t)(end - reader->at);
    json_error_t why;
    json_auto_t *value = json_loadb(reader->at, length, flags, &why);
    if (!value && json_error_code(&why) == json_error_numeric_overflow)
        value = json_loadb(reader->at, length, flags | JSON_DECODE_INT_AS_REAL, &why);
    if (!value)
        return expected(reader, *reader->at == '"' ? "a valid string" : "a value");
    if (out)
        *out = json_incref(value);
    reader->at = end;
    return true;
}

/* The first quote, backslash, control character or byte outside ASCII, eight bytes at a time. */
static const char *skip_plain(const char *at, const char *end)
{
    const uint64_t ones = UINT64_MAX / 0xff;
    _Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the first byte must be the lowest");
    for (uint64_t word; end - at >= (ptrdiff_t)sizeof word; at += sizeof word) {
        memcpy(&word, at, sizeof word);
        uint64_t quote = (word ^ (ones * '"')) - ones;
        uint64_t backslash = (word ^ (ones * '\\')) - ones;
        uint64_t special = (quote | backslash | (word - ones * ' ') | word) & (ones * 0x80);
        if (special)
            return at + __builtin_ctzll(special) / 8;
    }
    while (at < end && *at != '"' && *at != '\\' && (signed char)*at >= ' ')
        at++;
    return at;
}

/*
 * The length of the escape or character at `at`, if it is valid whatever follows. That leaves out
 * NUL, surrogates, and the corners of UTF-8 where the second byte has a narrower range.
 */
static inline size_t surely_valid(const char *at, const char *end)
{
    const unsigned char *c = (const unsigned char *)at;
    ptrdiff_t left = end - at;
    if (c[0] == '\\' && left >= 2 && c[1] == '"')
        return 2; /* By far the most common: managedFields is full of them. */
    if (c[0] == '\\' && left >= 6 && c[1] == 'u') {
        bool hex = isxdigit(c[2]) && isxdigit(c[3]) && isxdigit(c[4]) && isxdigit(c[5]);
        return hex && tolower(c[2]) != 'd' && memcmp(c + 2, "0000", 4) != 0 ? 6 : 0;
    }
    if (c[0] == '\\')
        return left >= 2 && c[1] && strchr("\\/bfnrt", c[1]) ? 2 : 0;
    if (left < 3 || (c[1] & 0xc0) != 0x80)
        return 0;
    if (c[0] >= 0xc2 && c[0] <= 0xdf)
        return 2;
    return c[0] > 0xe0 && c[0] <= 0xef && c[0] != 0xed && (c[2] & 0xc0) == 0x80 ? 3 : 0;
}

enum spelling { PLAIN, ESCAPED, DOUBTFUL };

/* Returns the end of the string that starts at `at`: past its closing quote, if it has one. */
static inline const char *scan_string(const char *at, const char *end, enum spelling *spelling)
{
    *spelling = PLAIN;
    for (at++; (at = skip_plain(at, end)) < end;) {
        if (*at == '"')
            return at + 1;
        size_t length = surely_valid(at, end);
        if (!length) {
            *spelling = DOUBTFUL;
            length = *at == '\\' && at + 1 < end ? 2 : 1;
        } else if (*at == '\\' && *spelling == PLAIN) {
            *spelling = ESCAPED;
        }
        at += length;
    }
    *spelling = DOUBTFUL;
    return end;
}

static bool has_room_for(struct reader *reader, size_t length)
{
    reader->built_text += length;
    return reader->built_text <= PICK_MAX_TEXT ||
           fail(reader->error, "more than %d bytes of text in the fields that are read",
                PICK_MAX_TEXT);
}

static bool read_string(struct reader *reader, json_t **out)
{
    enum spelling spelling;
    const char *end = scan_string(reader->at, reader->end, &spelling);
    if (out && !has_room_for(reader, (size_t)(end - reader->at)))
        return false;
    if (spelling == DOUBTFUL || (out && spelling != PLAIN))
        return decode(reader, end, out);
    if (out)
        *out = json_stringn_nocheck(reader->at + 1, (size_t)(end - reader->at) - 2);
    reader->at = end;
    return true;
}

static bool is_word(const char *text, size_t length, const char *word)
{
    return *text == *word && length == strlen(word) && memcmp(text, word, length) == 0;
}

/* A number, true, false or null. */
static bool read_word(struct reader *reader, json_t **out)
{
    const char *text = reader->at;
    const char *end = text;
    bool digits = true;
    for (; end < reader->end && ' ' < *end && *end != ',' && *end != '}' && *end != ']'; end++)
        digits &= *end >= '0' && *end <= '9';
    size_t length = (size_t)(end - text);
    if (!length)
        return expected(reader, "a value");

    bool plain_integer = digits && length <= 18 && (*text != '0' || length == 1);
    json_t *value = NULL;
    if (is_word(text, length, "true") || is_word(text, length, "false"))
        value = json_boolean(*text == 't');
    else if (is_word(text, length, "null"))
        value = json_null();
    else if (out || !plain_integer)
        return decode(reader, end, out);
    if (out)
        *out = value;
    reader->at = end;
    return true;
}

static bool read_array(struct reader *reader, const struct shape *shape, json_t *array)
{
    if (take(reader, ']'))
        return true;
    do {
        json_t *element = NULL;
        if (!read_value(reader, shape, array ? &element : NULL))
            return false;
        if (array)
            json_array_append_new(array, element);
    } while (take(reader, ','));
    return take(reader, ']') || expected(reader, "a comma or ]");
}

struct key {
    const char *text;
    size_t length;
    json_t *decoded; /* Owns `text` if the key had to be decoded. */
};

static void key_free(struct key *key)
{
    json_decref(key->decoded);
}

static bool read_key(struct reader *reader, bool needed, struct key *key)
{
    if (peek(reader) != '"')
        return expected(reader, "a key");
    enum spelling spelling;
    const char *end = scan_string(reader->at, reader->end, &spelling);
    if (spelling == DOUBTFUL || (needed && spelling != PLAIN)) {
        if (!decode(reader, end, &key->decoded))
            return false;
        key->text = json_string_value(key->decoded);
        key->length = json_string_length(key->decoded);
        if (strlen(key->text) != key->length)
            return expected(reader, "a key without NUL");
    } else {
        key->text = reader->at + 1;
        key->length = (size_t)(end - reader->at) - 2;
        reader->at = end;
    }
    return take(reader, ':') || expected(reader, "a colon");
}

const struct shape *shape_find(const struct shape *shape, const char *key, size_t length)
{
    static const struct shape everything;
    if (!shape)
        return &everything;
    for (; shape->name; shape++) {
        const char *name = shape->name;
        size_t same = 0;
        while (same < length && name[same] == key[same] && name[same] != '*')
            same++;
        if (name[same] == '*' || (same == length && !name[same]))
            return shape;
    }
    return NULL;
}

/* Before 2.14, jansson takes only keys that end with a NUL. */
static void set_field(json_t *object, struct key key, json_t *value)
{
    char usual[128];
    char *name = key.length < sizeof usual ? usual : must(malloc(key.length + 1));
    *(char *)mempcpy(name, key.text, key.length) = '\0';
    json_object_set_new_nocheck(object, name, value);
    if (name != usual)
        free(name);
}

static bool read_field(struct reader *reader, const struct shape *shape, json_t *object)
{
    AUTO(key_free) struct key key = {.text = ""};
    if (!read_key(reader, object, &key))
        return false;
    const struct shape *field = object ? shape_find(shape, key.text, key.length) : NULL;
    if (!field)
        return read_value(reader, NULL, NULL);
    json_t *value = NULL;
    if (!has_room_for(reader, key.length) || !read_value(reader, field->fields, &value))
        return false;
    set_field(object, key, value);
    return true;
}

static bool read_object(struct reader *reader, const struct shape *shape, json_t *object)
{
    if (take(reader, '}'))
        return true;
    do {
        if (!read_field(reader, shape, object))
            return false;
    } while (take(reader, ','));
    return take(reader, '}') || expected(reader, "a comma or }");
}

static bool read_value(struct reader *reader, const struct shape *shape, json_t **out)
{
    if (out && ++reader->built > PICK_MAX_VALUES)
        return fail(reader->error, "more than %d values in the fields that are read",
                    PICK_MAX_VALUES);
    char first = peek(reader);
    if (first == '"')
        return read_string(reader, out);
    if (first != '{' && first != '[')
        return read_word(reader, out);
    if (++reader->depth > PICK_MAX_DEPTH)
        return fail(reader->error, "nested more than %d levels deep", PICK_MAX_DEPTH);

    reader->at++;
    json_t *container = NULL;
    if (out)
        container = first == '{' ? json_object() : json_array();
    bool valid = (first == '{' ? read_object : read_array)(reader, shape, container);
    reader->depth--;
    if (valid && out)
        *out = container;
    else
        json_decref(container);
    return valid;
}

json_t *pick(const char *text, size_t length, const struct shape *shape, struct error *error)
{
    text = text ? text : "";
    struct reader reader = {text, text, text + length, .error = error};
    json_auto_t *object = NULL;
    bool valid = (peek(&reader) == '{' || expected(&reader, "an object")) &&
                 read_value(&reader, shape, &object) &&
                 ((!peek(&reader) && reader.at == reader.end) || expected(&reader, "the end"));
    return valid ? json_incref(object) : NULL;
}

/* Returns the next bracket that is outside any string, or `end`. */
static const char *find_bracket(struct pick_splitter *splitter, const char *at, const char *end)
{
    bool quoted = splitter->quoted;
    if (splitter->escaped)
        at++;
    splitter->escaped = false;
    for (; (at = quoted ? skip_plain(at, end) : at) < end; at++) {
        if (*at == '"')
            quoted = !quoted;
        else if (quoted && *at == '\\' && at + 1 == end)
            splitter->escaped = true;
        else if (quoted && *at == '\\')
            at++;
        else if (!quoted && (*at == '{' || *at == '}' || *at == '[' || *at == ']'))
            break;
    }
    splitter->quoted = quoted;
    return at;
}

struct pick_part pick_split(struct pick_splitter *splitter, const char *text, size_t length)
{
    enum { IN_LIST = 1, IN_FIELD };
    const char *end = text + length;
    for (const char *at = text; at < end && (at = find_bracket(splitter, at, end)) < end; at++) {
        if (splitter->depth == IN_LIST)
            splitter->in_array = *at == '[';
        if (splitter->depth == IN_FIELD && splitter->in_array && *at == '{' && !splitter->in_item) {
            splitter->in_item = true;
            return (struct pick_part){PICK_OUTSIDE, (size_t)(at - text)};
        }
        splitter->depth += *at == '{' || *at == '[' ? 1 : -1;
        if (splitter->depth == IN_FIELD && splitter->in_item) {
            splitter->in_item = false;
            return (struct pick_part){PICK_ITEM_END, (size_t)(at + 1 - text)};
        }
    }
    return (struct pick_part){splitter->in_item ? PICK_ITEM : PICK_OUTSIDE, length};
}
