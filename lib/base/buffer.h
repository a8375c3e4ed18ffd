/*
 * Bytes that grow up to a ceiling: `struct buffer body = {.limit = 4 * MIB}`.
 *
 * `data` is NULL until the first append, and NUL-terminated after it. An append that would pass
 * the ceiling adds nothing.
 */
#pragma once

#include "lib/base/error.h"

#define MIB ((size_t)1024 * 1024)

struct buffer {
    char *data;
    size_t length, capacity, limit;
};

bool buffer_append(struct buffer *buffer, const void *bytes, size_t length);
bool buffer_printf(struct buffer *buffer, const char *format, ...) PRINTF(2, 3);

/* Appends `text` as a JSON string. Bytes that are not UTF-8 become question marks. */
bool buffer_quote(struct buffer *buffer, const char *text);

/* Appends a whole file, or standard input for "-". On success `data` is not NULL. */
bool buffer_read_file(struct buffer *buffer, const char *path, struct error *error);

/* Leaves an empty buffer with the same ceiling. */
void buffer_free(struct buffer *buffer);
