/* The rules of `auto`, as someone who watches pods, nodes and groups could check them. */
#pragma once

#include "test/sim/world.h"

/* The controller has just written the job's group, which was `before`. */
void rules_check_write(struct world *world, struct sim_job *job, const struct pod_group *before);

/* It has made all the writes that go together, so the jobs that they let in can be judged. */
void rules_check_starts(struct world *world);

/* A step is over. */
void rules_check_step(struct world *world);

/* Nothing more will happen, in either run. */
void rules_check_end(struct world *with_us, const struct world *without_us);

/* By then every timer of the controller's has run out, so it must have nothing left to write. */
int rules_rest_at(const struct world *world);

/* Whether a run has ended in one of the deadlocks that limits.c knows of. */
bool limits_explain_deadlock(const struct world *world);

/* `jobs` says what the controller did; see told.c. */
void told_check(struct world *world);
