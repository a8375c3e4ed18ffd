#include "lib/schedulers/kueue/names.h"

#include "lib/base/text.h"

#include <inttypes.h>
#include <string.h>

enum { LONGEST_STEM = 50 };

const char *names_for_workload(struct arena *arena, const char *pod, const char *unique)
{
    size_t length = strnlen(pod, LONGEST_STEM);
    while (length && strchr(".-", pod[length - 1]))
        length--;
    return arena_printf(arena, "%.*s-%08" PRIx32, (int)length, pod,
                        (uint32_t)text_hash(TEXT_HASH_SEED, unique));
}
