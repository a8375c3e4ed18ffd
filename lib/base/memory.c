#include "lib/base/memory.h"

#include <jansson.h>
#include <malloc.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

void memory_exhausted(void)
{
    fputs("{\"level\":\"error\",\"msg\":\"out of memory\"}\n", stderr);
    _Exit(EXIT_OUT_OF_MEMORY);
}

/*
 * jansson makes and frees a hundred small blocks for each review. glibc keeps only seven of a size
 * for a thread, and sorting the others took a sixth of a review's time.
 */
enum { SIZE_STEP = 16, OVERHEAD = 8, SIZES = 12, MOST_SPARE = 64 };

static _Thread_local struct spare_blocks {
    void *blocks[MOST_SPARE];
    size_t count;
} * spare; /* By size. */

static void *allocate(size_t size)
{
    size_t steps = size <= SIZE_STEP ? 2 : (size + OVERHEAD + SIZE_STEP - 1) / SIZE_STEP;
    if (spare && steps < SIZES && spare[steps].count)
        return spare[steps].blocks[--spare[steps].count];
    return must(malloc(size));
}

static void release(void *block)
{
    size_t steps = spare && block ? (malloc_usable_size(block) + OVERHEAD) / SIZE_STEP : SIZES;
    if (steps < SIZES && spare[steps].count < MOST_SPARE)
        spare[steps].blocks[spare[steps].count++] = block;
    else
        free(block);
}

void memory_keep_spare_blocks(void)
{
    if (!spare && !MEMORY_IS_CHECKED)
        spare = must(calloc(SIZES, sizeof *spare));
}

void memory_init(void)
{
    json_set_alloc_funcs(allocate, release);

    /*
     * Where malloc has been replaced, as by a sanitizer, glibc's own is first set up by a call like
     * this one, and two threads that make it at once crash.
     */
    malloc_trim(0);
}
