/* JSON Patch (RFC 6902), which is the only kind of patch that an admission webhook may answer. */
#pragma once

#include "lib/base/buffer.h"

#include <jansson.h>

/*
 * Appends the fewest operations that do to `document` what the merge patch `changes` would, or
 * nothing if it would change nothing. They always apply: a missing parent is added whole, and only
 * what exists is removed. `document` may be trimmed, but not along the paths in `changes`.
 *
 * Returns false if they do not fit the buffer.
 */
bool patch_write(struct buffer *out, const json_t *document, const json_t *changes);
