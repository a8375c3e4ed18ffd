/*
 * A resource list: cpu, memory, GPUs and the rest. Lists are immutable values, sorted by name,
 * and hold no zeros. Results borrow their names from the operands. {0} is the empty list.
 */
#pragma once

#include "lib/base/error.h"
#include "lib/base/quantity.h"

struct resources {
    const struct amount {
        const char *name;
        quantity value;
    } * items;
    size_t count;
};

#define resources_each(item, resources)                                                            \
    for (const struct amount *item = (resources).items;                                            \
         item && item < (resources).items + (resources).count; item++)

/* Reads {"cpu": "1", ...}; NULL is the empty list. On an error the valid entries are still read. */
bool resources_parse(struct arena *arena, const json_t *json, struct resources *resources,
                     struct error *error);

/* The same for objects that the API server has validated: what is not a quantity is skipped. */
struct resources resources_read(struct arena *arena, const json_t *json);

/* A copy that borrows nothing. */
struct resources resources_copy(struct arena *arena, struct resources resources);

json_t *resources_json(struct resources resources);

/* "cpu 2, memory 2816Mi" */
const char *resources_describe(struct arena *arena, struct resources resources);

/* The amount as it is usually written for that resource. */
const char *resources_format(struct arena *arena, const char *name, quantity value);

quantity resources_get(struct resources resources, const char *name);

/* `resources` with one entry set, or removed if `value` is 0. */
struct resources resources_with(struct arena *arena, struct resources resources, const char *name,
                                quantity value);

/* a + times × b, entry by entry and never below 0. `times` may be negative. */
struct resources resources_add(struct arena *arena, struct resources a, int32_t times,
                               struct resources b);

struct resources resources_max(struct arena *arena, struct resources a, struct resources b);
struct resources resources_min(struct arena *arena, struct resources a, struct resources b);

/*
 * Like resources_add, for a sum over many objects. Tenants can invent names, so past a few dozen it
 * takes only those that `real` has.
 */
struct resources resources_tally(struct arena *arena, struct resources sum, int32_t times,
                                 struct resources more, struct resources real);

/* Whether `room` has at least as much of everything in `wanted`. */
bool resources_fit(struct resources wanted, struct resources room);

bool resources_equal(struct resources a, struct resources b);
