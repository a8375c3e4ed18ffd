/* The status of a snapshot's jobs and queues. */
#pragma once

#include "webhook/commands/snapshot.h"

struct snapshot_jobs {
    struct list jobs;   /* Of struct job_status: all of them, by namespace and then by name. */
    struct list queues; /* Of struct queue_status. */
};

/* `setups` is as in struct status_input, or NULL to look them up. The result lives as long as the
 * snapshot. */
struct snapshot_jobs snapshot_jobs_find(const struct snapshot *snapshot,
                                        const struct scheduler_setup *setups);

/* Whether it is the job that the user asked about, if any. */
bool snapshot_jobs_wants(const struct snapshot *snapshot, const struct job_status *job);
