/* How much a group reserves. */
#pragma once

#include "lib/plan/job.h"
#include "lib/plan/turns.h"

/*
 * Sets the size of `wanted`, for its queue. `previous` is the group as this run has had it, or
 * NULL. With `step`, the reservation is to be lower than that one's.
 */
void reservation_decide(struct job *job, struct group *wanted, const struct group *previous,
                        const struct turn *step);

/* For a scheduler that sizes its own gang, and finds that it cannot be whole, or not be told. */
extern const struct notice_code reservation_reduced, reservation_too_large;
void reservation_report_guess(struct job *job);

/* How long a server keeps room for executors that it does not have. */
#define IDLE_TIME MINUTE
