/* What the API server's own admission makes of a job's pods: what they cost, or why it refuses. */
#pragma once

#include "lib/plan/job.h"
#include "lib/plan/quota.h"

struct cost {
    struct pod_cost pod;       /* With no requests if nothing tells its size. */
    struct resources charge;   /* Against the namespace's quotas; see quota.h. */
    const char *refusal, *fix; /* Why no such pod can ever be stored, or NULL. */
};

/* Of the job's real pod of that role, else of the prediction. job->submitted must have been found.
 */
struct cost cost_of(const struct job *job, enum spark_role role);

/* Why the job can never have an executor beside its driver, with a fix. The rest is left empty. */
struct cost cost_refusal_of_executors(const struct job *job);
