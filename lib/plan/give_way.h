/*
 * Carrying out a group's turn (see turns.h), apart from its steps down.
 *
 * A group that gives way keeps its size, which is noted on it, and only reserves less for a time.
 * So its size is decided as if it never had, and giving way is laid over the result.
 */
#pragma once

#include "lib/plan/job.h"
#include "lib/plan/turns.h"

/* `stored` as it would be if it did not give way. NULL stays NULL. */
const struct group *give_way_undone(const struct job *job, const struct group *stored);

/* Parks a group that has just been sized, if we keep the line of its queue. */
void give_way_join_line(const struct job *job, struct group *wanted);

/* Lays `turn` over `wanted`, and tells the job's owner of a change from `stored`. */
void give_way(struct job *job, struct group *wanted, const struct group *stored,
              const struct turn *turn);
