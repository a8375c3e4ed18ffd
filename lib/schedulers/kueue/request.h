/* What a job, or one executor, asks of Kueue: the Workload that it should have. */
#pragma once

#include "lib/plan/demand.h"
#include "lib/schedulers/kueue/workload.h"

/* `first` is the job's driver, or in client mode an executor. It is also in `job`. */
json_t *request_for_job(struct job *job, const struct spark_pod *first, const char *placement);

/* The executors that this is made from. It adds no notice. */
struct demand request_demand(const struct job *job, const struct spark_pod *first);

/* An executor that the job has no other room for gets the job's priority. */
json_t *request_for_executor(struct job *job, const struct workload *jobs,
                             const struct gated_pod *executor, bool is_vital);
