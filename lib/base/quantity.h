/*
 * Kubernetes quantities, counted in thousandths and rounded up as the API server does.
 *
 * None is negative or above QUANTITY_MAX, Kubernetes' own ceiling. That leaves room in 128 bits
 * to multiply by any pod count before clamping, so arithmetic on them cannot overflow.
 */
#pragma once

#include "lib/base/arena.h"

#include <stdbool.h>
#include <stdint.h>

__extension__ typedef __int128 quantity __attribute__((aligned(8))); /* As arenas align. */

#define QUANTITY_ONE ((quantity)1000)
#define QUANTITY_MIB (QUANTITY_ONE * 1024 * 1024)
#define QUANTITY_MAX (QUANTITY_ONE * INT64_MAX)

static inline quantity quantity_clamp(quantity value)
{
    if (value < 0)
        return 0;
    return value > QUANTITY_MAX ? QUANTITY_MAX : value;
}

/* Accepts what Kubernetes accepts ("500m", "1.5Gi", "2e3"), except negative values. */
bool quantity_parse(const char *text, quantity *value);

/* The same for a JSON string or number. */
bool quantity_from_json(const json_t *json, quantity *value);

/* "2", "1500m", and with `binary` "2816Mi". */
const char *quantity_format(struct arena *arena, quantity value, bool binary);
