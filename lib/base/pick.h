/*
 * Parsing JSON, but building only the fields that will be read.
 *
 * Most of a pod is of no interest to us, and building it is most of the cost of parsing it. The
 * result is what jansson would return with the other fields removed, and text that jansson would
 * refuse is refused too; test/fuzz holds the two against each other. The exceptions are the limits
 * below, and that an integer beyond 64 bits, which the API server can send, is read as a real.
 * A raw NUL is always refused, though jansson overlooks one after a number.
 */
#pragma once

#include "lib/base/error.h"

#include <jansson.h>

/*
 * A shape lists the fields to keep of an object, or of each object in an array, and ends with {0}.
 * A field with a shape of its own is trimmed in turn. A NULL shape keeps everything. A name that
 * ends in an asterisk stands for every key that starts that way.
 */
struct shape {
    const char *name;
    const struct shape *fields;
};

#define SHAPE(...) ((const struct shape[]){__VA_ARGS__, {0}})

/* The field that `key` belongs to, or NULL. */
const struct shape *shape_find(const struct shape *shape, const char *key, size_t length);

/* Only the values and text that are kept count. No object in etcd is larger than 1.5 MiB. */
enum { PICK_MAX_DEPTH = 128, PICK_MAX_VALUES = 16384, PICK_MAX_TEXT = 2 * 1024 * 1024 };

/* Returns a new reference. The text must be an object. */
json_t *pick(const char *text, size_t length, const struct shape *shape, struct error *error);

/*
 * Finds the items of a list, such as {"items": [{...}, {...}]}, in text that arrives in pieces.
 * An item is an object in an array that is a field of the outermost object. It only counts
 * brackets, and leaves it to pick() to check each part. Start from {0}.
 */
struct pick_splitter {
    long depth;
    bool quoted, escaped, in_array, in_item;
};

struct pick_part {
    enum { PICK_OUTSIDE, PICK_ITEM, PICK_ITEM_END } type; /* An item may come in many parts. */
    size_t length;                                        /* May be 0. */
};

/* Says what `text` starts with. Call it again with what follows that part. */
struct pick_part pick_split(struct pick_splitter *splitter, const char *text, size_t length);
