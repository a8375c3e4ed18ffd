/*
 * The room that jobs which have started give up for one that waits.
 *
 * A job that has stalled keeps only what it needs. Any other keeps only its minimum against a job
 * of higher priority in its queue, or one whose queue is owed its share. Nothing is given up unless
 * it lets the waiting job in. We only lower reservations; evicting is left to the scheduler.
 */
#pragma once

#include "lib/plan/line.h"

struct holders {
    struct arena *arena;
    const struct ledger *ledger;
    struct list all; /* Of struct contender, in the order in which they give up room. */
    struct resources *out_of_reach; /* For each account: the last size that could not be had. */
};

/* `started` is in the line's order. This also gives each queue its share. */
struct holders yield_open(struct arena *arena, const struct ledger *ledger, struct list started,
                          struct list waiting);

/* Whether a queue has less than its share. */
bool yield_is_owed(const struct ledger *ledger, const struct account *account);

/*
 * Frees `room` for as much of `job` as can be had, if that is at least the part `enough`. Returns
 * whether it took any.
 */
bool yield_to(const struct holders *holders, const struct contender *job, struct room room,
              int32_t enough);
