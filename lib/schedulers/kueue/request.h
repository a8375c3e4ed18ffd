/* What a job, or a batch of its executors, asks of Kueue: the Workload that it should have. */
#pragma once

#include "lib/plan/demand.h"
#include "lib/schedulers/kueue/workload.h"

/* `first` is the job's driver, or in client mode an executor. It is also in `job`. */
json_t *request_for_job(struct job *job, const struct spark_pod *first,
                        const struct spark_app_role *template);

/* The executors that request_for_job starts from, before any quota cuts them. It adds no notice. */
struct demand request_demand(const struct job *job, const struct spark_pod *first);

/* `members` are executors that are alike, in the order of their last change. */
json_t *request_for_batch(struct job *job, const struct workload *jobs, struct list members,
                          int32_t priority);
