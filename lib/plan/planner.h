/* The planner's entrances. Each finds the job and its scheduler, and returns a decision. */
#pragma once

#include "lib/plan/job.h"

/* `json` is the object that `pod` was read from. */
struct decision planner_admit_pod(struct plan_view *view, const struct spark_pod *pod,
                                  const json_t *json);

/* Sizes a plain job from a ConfigMap that spark-submit is creating; see submitted.h. */
struct settings_map;
struct decision planner_admit_settings(struct plan_view *view, const struct settings_map *map);

/* Corrects the group that an operator or Spark is storing. Any other group is left as it is. */
struct decision planner_admit_group(struct plan_view *view, const struct group *group);

/* Looks only at stored objects. A key stands for one group of each scheduler. */
struct decision planner_reconcile(struct plan_view *view, const struct scheduler *scheduler,
                                  struct job_key key);

/* What an application, stored or not, would get if it were submitted now. */
struct decision planner_preview(struct plan_view *view, const struct spark_app *app);

/*
 * These two let a job finish without us. The first creates the group that the stored `pod` named
 * before we changed it. The second takes from a group of ours what could hold the job back.
 */
struct decision planner_restore_group(struct plan_view *view, const struct scheduler *scheduler,
                                      const struct spark_pod *pod);
struct decision planner_release_group(struct plan_view *view, const struct group *listed);

/* The same for a job that is behind a scheduler's gate. */
struct decision planner_open_gate(struct plan_view *view, const struct scheduler *scheduler,
                                  struct job_key key);

/*
 * The stored objects of the job of `app`, or else of `pod`, and the scheduler that they ask for,
 * which may be none. Nothing is decided.
 */
struct job planner_find_job(struct plan_view *view, const struct spark_app *app,
                            const struct spark_pod *pod);

/* The same for the job that one of our groups is for. */
struct job planner_job_of_group(struct plan_view *view, const struct group *group);

/* The key of a pod's run, and of its application. The latter has no name if it can own no group. */
struct job_key planner_run_key(const struct spark_pod *pod);
struct job_key planner_app_key(const struct spark_pod *pod);
