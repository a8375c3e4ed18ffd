/* spark-gang itself: the real cache and planner, with watches and writes that take no time. */
#pragma once

#include "lib/plan/status/status.h"
#include "test/sim/world.h"

struct controller *controller_new(const struct sim_case *spec);
void controller_free(struct controller **controller);

/* Reviews the job's driver. Returns whether it is allowed. */
bool controller_admit(struct world *world, struct sim_job *job);

/* Shows the cache what has changed, and reconciles every job until none wants a write. */
void controller_step(struct world *world);

/* When it has asked to look again, or NEVER. */
int controller_due(const struct controller *controller);

/* What `spark-gang jobs` would say of each job that is under way, by its number. */
void controller_describe(struct world *world, struct arena *arena,
                         const struct job_status *described[MAX_JOBS]);
