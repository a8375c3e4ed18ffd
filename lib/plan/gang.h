/* The pods that a job reserves for, and the one test of how many of them some room can take. */
#pragma once

#include "lib/plan/ledger.h"

/* A role that does not run in the job's group has an empty size. */
struct gang {
    struct resources driver, executor;
    struct resources whole; /* The driver and all `executors`, unless the job dictates a total. */
    int32_t executors;
    int32_t minimum; /* What it keeps against other jobs. */
    int32_t fewest;  /* What it can start with: one, or none if it needs none or that is a guess. */
};

/* A part of a gang is its driver and a number of executors, or one of these. */
enum { GANG_NOTHING = -1, GANG_WHOLE = INT32_MAX };

struct resources gang_size(struct arena *arena, const struct gang *gang, int32_t part);

/* The largest part that fits. */
int32_t gang_fit(const struct gang *gang, struct room room);
int32_t gang_within(const struct gang *gang, struct resources most);

/* What keeps the part after `part` from fitting, with `need` as for the whole gang. */
struct shortage gang_shortage(const struct gang *gang, struct room room, int32_t part);

static inline int32_t gang_lesser(int32_t a, int32_t b)
{
    return a < b ? a : b;
}
