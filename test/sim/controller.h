/* spark-gang itself: the real cache and planner, with watches and writes that take no time. */
#pragma once

#include "lib/plan/status/status.h"
#include "test/sim/world.h"
#include "webhook/cluster/view.h"

struct controller *controller_new(const struct sim_case *spec);
void controller_free(struct controller **controller);

/* What a watch would tell the cache. Both take over `object`. */
void controller_put(struct controller *self, json_t *object);
void controller_drop(struct controller *self, json_t *object);

struct plan_view *controller_open_view(struct view *view, const struct world *world,
                                       struct arena *arena);

/* The webhook's decision on a new pod, and the reconciler's on a job. Neither is carried out. */
struct decision controller_review(const struct world *world, struct arena *arena,
                                  const json_t *pod);
struct decision controller_decide(struct world *world, struct plan_view *view,
                                  const struct sim_job *job);

/* If there is news or something is due, reconciles every job until the cache stops changing. */
void controller_settle(struct world *world, void (*reconcile)(struct world *, struct sim_job *));

void controller_show_application(struct world *world, const struct sim_job *job);

/* Reviews a new application, and may suspend it. */
void controller_admit_application(struct world *world, struct sim_job *job);

/* Whether the webhook refuses a driver for the ResourceQuota's sake. A refused one leaves no group.
 */
bool controller_refuses_driver(struct world *world, struct sim_job *job);

/* Under Volcano: reviews the job's driver. Returns whether it is allowed. */
bool controller_admit(struct world *world, struct sim_job *job);

/* Under Volcano: shows the cache what has changed, and settles. */
void controller_step(struct world *world);

/* When it has asked to look again, or NEVER. */
int controller_due(const struct controller *controller);

/* What `spark-gang jobs` would say of each job that is suspended or has a pod, by its number. It is
 * given every executor, or else none and then has the cache's one of each job. */
void controller_describe(struct world *world, struct arena *arena, struct list executors,
                         const struct job_status *described[MAX_JOBS]);
