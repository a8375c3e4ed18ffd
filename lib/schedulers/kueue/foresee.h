/* What can be told of a job's fate under Kueue before it has a Workload. Both add notices. */
#pragma once

#include "lib/plan/job.h"

/* Returns whether the jobs of this LocalQueue, which may be NULL, are left to Kueue. */
bool foresee_left_to_kueue(struct job *job, const char *local_queue);

/* Why Kueue would never admit job->previewed. */
void foresee_refusal(struct job *job, const char *local_queue);
