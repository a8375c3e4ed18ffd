/*
 * Counts objects that are too many to keep a record of, such as executors. Each is in one set, and
 * in one state. It is not thread-safe.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { CENSUS_STATES = 2 };

struct census_member {
    uint64_t id;
    const void *watch; /* The one that showed it, */
    unsigned list;     /* and how many lists that had begun. */
    int state;
};

struct census {
    struct census_set *sets;
};

struct census_counts {
    int32_t in_state[CENSUS_STATES];
};

/* These two return whether the counts have changed. */
bool census_put(struct census *census, uint64_t set, struct census_member member);
bool census_remove(struct census *census, uint64_t set, uint64_t id);

/* Removes the members of `watch` that its latest list has not shown. */
void census_end_list(struct census *census, const void *watch, unsigned list);

struct census_counts census_count(const struct census *census, uint64_t set);
void census_free(struct census *census);
