/*
 * When a refused group asks for less. turns.h says whose turn it is.
 *
 * A refusal says nothing about when it was made: it may date from before the last job ended, or be
 * of a larger reservation. So each step needs a new one. We wipe the refusal from the group, and
 * the scheduler writes it again in its next cycle if it still holds. While the scheduler is down,
 * nothing steps down.
 */
#pragma once

#include "lib/plan/job.h"
#include "lib/plan/turns.h"

/* Notes the turn on `wanted`. Returns it if the reservation is to be lowered now, otherwise NULL.
 */
const struct turn *stepping_decide(struct job *job, const struct group *stored,
                                   struct group *wanted);
