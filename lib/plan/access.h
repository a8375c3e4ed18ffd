/*
 * Which namespaces may use a queue. A queue's NAMESPACES_ANNOTATION lists them, for it and for all
 * queues below it. Each function's notice is NULL if there is no objection.
 */
#pragma once

#include "lib/plan/job.h"

/* The queue, `name` or an ancestor, that does not list `namespace`; or NULL. */
const struct queue *access_barrier(const struct capacity *capacity, const char *name,
                                   const char *namespace);

/* `subject` is what is in that queue, or asks for it: "SparkApplication data/nightly". */
const struct notice *access_check(struct arena *arena, const struct capacity *capacity,
                                  const char *queue, const char *namespace, const char *subject);

/* The same for a job, which may go on if it is already running in that queue. */
const struct notice *access_check_job(const struct job *job, const char *queue);

/* For an incoming pod that will be in the decision's group, whose queue we do not choose. */
const struct notice *access_check_group(const struct job *job);
