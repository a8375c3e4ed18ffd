#include "lib/base/buffer.h"

#include "lib/base/text.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { FIRST_CAPACITY = 512 };

bool buffer_append(struct buffer *buffer, const void *bytes, size_t length)
{
    if (length > buffer->limit - buffer->length)
        return false;
    size_t needed = buffer->length + length + 1;
    if (!buffer->data || needed > buffer->capacity) {
        size_t capacity = buffer->data ? buffer->capacity + buffer->capacity / 2 : FIRST_CAPACITY;
        buffer->capacity = capacity > needed ? capacity : needed;
        buffer->data = must(realloc(buffer->data, buffer->capacity));
    }
    if (length)
        memcpy(buffer->data + buffer->length, bytes, length);
    buffer->length += length;
    buffer->data[buffer->length] = '\0';
    return true;
}

bool buffer_printf(struct buffer *buffer, const char *format, ...)
{
    ARENA(arena);
    va_list arguments;
    va_start(arguments, format);
    const char *text = arena_vprintf(arena, format, arguments);
    va_end(arguments);
    return buffer_append(buffer, text, strlen(text));
}

static bool needs_no_escape(const char *text, size_t length)
{
    unsigned char special = 0;
    for (size_t i = 0; i < length; i++) {
        unsigned char c = (unsigned char)text[i];
        special |= c < ' ' || c > '~' || c == '"' || c == '\\';
    }
    return !special;
}

bool buffer_quote(struct buffer *buffer, const char *text)
{
    size_t length = strlen(text);
    if (needs_no_escape(text, length))
        return length + 2 <= buffer->limit - buffer->length && buffer_append(buffer, "\"", 1) &&
               buffer_append(buffer, text, length) && buffer_append(buffer, "\"", 1);
    json_auto_t *string = text_json(text);
    char *quoted = must(json_dumps(string, JSON_ENCODE_ANY));
    bool fits = buffer_append(buffer, quoted, strlen(quoted));
    free(quoted);
    return fits;
}

static bool read_stream(struct buffer *buffer, FILE *file, struct error *error)
{
    char block[16384];
    size_t length;
    do {
        length = fread(block, 1, sizeof block, file);
        if (!buffer_append(buffer, block, length))
            return fail(error, "larger than %zu bytes", buffer->limit);
    } while (length == sizeof block);
    return !ferror(file) || fail(error, "%s", strerror(errno));
}

bool buffer_read_file(struct buffer *buffer, const char *path, struct error *error)
{
    if (text_is(path, "-"))
        return read_stream(buffer, stdin, error) || fail_in(error, "standard input");
    FILE *file = fopen(path, "rbe");
    if (!file)
        return fail(error, "%s: %s", path, strerror(errno));
    bool read = read_stream(buffer, file, error);
    fclose(file);
    return read || fail_in(error, "%s", path);
}

void buffer_free(struct buffer *buffer)
{
    free(buffer->data);
    *buffer = (struct buffer){.limit = buffer->limit};
}
