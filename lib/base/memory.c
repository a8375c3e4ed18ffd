#include "lib/base/memory.h"

#include <jansson.h>
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>

void memory_exhausted(void)
{
    fputs("{\"level\":\"error\",\"msg\":\"out of memory\"}\n", stderr);
    _Exit(EXIT_OUT_OF_MEMORY);
}

static void *allocate(size_t size)
{
    return must(malloc(size));
}

void memory_init(void)
{
    json_set_alloc_funcs(allocate, free);

    /*
     * Where malloc has been replaced, as by a sanitizer, glibc's own is first set up by a call like
     * this one, and two threads that make it at once crash.
     */
    malloc_trim(0);
}
