/* What every fuzz target shares. Each is one file, which defines fuzz() and asserts invariants. */
#pragma once

#undef NDEBUG
#include "lib/base/json.h"
#include "lib/base/resources.h"
#include "lib/base/text.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

/* `data` is not terminated, so that reading past its end is seen. */
static void fuzz(struct arena *arena, const char *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    ARENA(arena);
    fuzz(arena, (const char *)data, size);
    return 0;
}

/* NULL for what jansson refuses. */
static inline json_t *parse(struct arena *arena, const char *text, size_t length)
{
    return arena_json(arena, json_loadb(text, length, JSON_ALLOW_NUL, NULL));
}

/* Sorted, in range, and the same after being written and read again. */
static inline void check_resources(struct arena *arena, struct resources resources)
{
    for (size_t i = 0; i < resources.count; i++) {
        assert(resources.items[i].value > 0 && resources.items[i].value <= QUANTITY_MAX);
        assert(i == 0 || strcmp(resources.items[i - 1].name, resources.items[i].name) < 0);
    }
    const json_t *written = arena_json(arena, resources_json(resources));
    assert(resources_equal(resources, resources_read(arena, written)));
}
