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

/* Not a rule of every case: each job started after the one before, with all its executors. */
void rules_check_whole_in_order(struct world *world);

/* By then every timer of the controller's has run out, so it must have nothing left to write. */
int rules_rest_at(const struct world *world);

/* Whether a run has ended in one of the deadlocks that limits.c knows of. */
bool limits_explain_deadlock(const struct world *world);
bool limits_explain_full_quota(const struct world *world);

/* The rules of the namespace, which are the same under both schedulers; see tenancy.c. */
void tenancy_check_write(struct world *world, const struct sim_job *job);
void tenancy_check_denial(struct world *world, const struct sim_job *job);
void tenancy_check_step(struct world *world);

/* Returns whether there is no more to check, since the job is in no scheduler's line. */
struct job_status;
bool tenancy_check_told(struct world *world, const struct sim_job *job,
                        const struct job_status *said);

/* `jobs` says what the controller did; see told.c. */
void told_check(struct world *world);
