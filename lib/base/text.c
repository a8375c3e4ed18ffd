#include "lib/base/text.h"

#include <ctype.h>
#include <openssl/evp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

bool text_is(const char *text, const char *other)
{
    return text && other ? strcmp(text, other) == 0 : text == other;
}

bool text_starts(const char *text, const char *prefix)
{
    return text && strncmp(text, prefix, strlen(prefix)) == 0;
}

bool text_ends(const char *text, const char *suffix)
{
    return text && strlen(text) >= strlen(suffix) &&
           text_is(text + strlen(text) - strlen(suffix), suffix);
}

struct list text_split(struct arena *arena, const char *text, const char *separators)
{
    struct list items = {0};
    while (text && *text) {
        const char *end = text + strcspn(text, separators);
        const char *next = *end ? end + 1 : end;
        while (text < end && isspace((unsigned char)*text))
            text++;
        while (text < end && isspace((unsigned char)end[-1]))
            end--;
        if (text < end)
            list_append(arena, &items, arena_strndup(arena, text, (size_t)(end - text)));
        text = next;
    }
    return items;
}

bool text_among(const char *text, struct list texts)
{
    for (size_t i = 0; i < texts.count; i++)
        if (text_is(text, texts.items[i]))
            return true;
    return false;
}

size_t text_index(const char *text, const char *const *names, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (text_is(text, names[i]))
            return i;
    return 0;
}

bool text_to_count(const char *text, long max, long *count)
{
    if (!text || !isdigit((unsigned char)*text))
        return false;
    char *end;
    unsigned long value = strtoul(text, &end, 10);
    if (*end || value > (unsigned long)max)
        return false;
    *count = (long)value;
    return true;
}

/* U+2028 to U+202E and U+2066 to U+2069, which break a line or turn the rest of it round. */
static bool is_layout_control(const unsigned char *in)
{
    return in[0] == 0xe2 && ((in[1] == 0x80 && in[2] >= 0xa8 && in[2] <= 0xae) ||
                             (in[1] == 0x81 && in[2] >= 0xa6 && in[2] <= 0xa9));
}

const char *text_printable(struct arena *arena, const char *text)
{
    char *copy = arena_alloc(arena, strlen(text) + 1, sizeof "\\xNN");
    char *out = copy;
    for (const unsigned char *in = (const unsigned char *)text; *in; in++) {
        bool c1_control = in[0] == 0xc2 && in[1] >= 0x80 && in[1] < 0xa0;
        in += c1_control;
        if (c1_control || iscntrl(*in)) {
            out += snprintf(out, sizeof "\\xNN", "\\x%02x", *in);
        } else if (is_layout_control(in)) {
            out += snprintf(out, sizeof "\\uNNNN", "\\u20%02x", (in[1] & 1) << 6 | (in[2] & 0x3f));
            in += 2;
        } else {
            *out++ = (char)*in;
        }
    }
    return copy;
}

json_t *text_json(const char *text)
{
    json_t *string = json_string(text);
    if (string)
        return string;
    ARENA(arena);
    char *ascii = arena_strdup(arena, text);
    for (char *c = ascii; *c; c++)
        if (!isascii(*c))
            *c = '?';
    return json_string(ascii);
}

uint64_t text_hash(uint64_t seed, const char *text)
{
    /* The terminator is hashed too, so that ("ab", "c") and ("a", "bc") differ. */
    const unsigned char *c = (const unsigned char *)text_or(text, "");
    do
        seed = (seed ^ *c) * UINT64_C(0x100000001b3);
    while (*c++);
    return seed;
}

const char *text_base64(struct arena *arena, const void *bytes, size_t length)
{
    unsigned char *text = arena_alloc(arena, length / 3 + 2, 4);
    EVP_EncodeBlock(text, bytes, (int)length);
    return (const char *)text;
}

const char *text_unbase64(struct arena *arena, const char *text)
{
    size_t size = strlen(text);
    unsigned char *bytes = arena_alloc(arena, size + 1, 1);
    EVP_ENCODE_CTX *context = must(EVP_ENCODE_CTX_new());
    int most = 0;
    int rest = 0;
    EVP_DecodeInit(context);
    bool valid =
        EVP_DecodeUpdate(context, bytes, &most, (const unsigned char *)text, (int)size) >= 0 &&
        EVP_DecodeFinal(context, bytes + most, &rest) == 1;
    EVP_ENCODE_CTX_free(context);
    bytes[most + rest] = '\0';
    return valid ? (const char *)bytes : NULL;
}
