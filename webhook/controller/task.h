/* One look at one job: deciding from the cache, and from reads if that calls for a write. */
#pragma once

#include "webhook/controller/references.h"
#include "webhook/controller/workqueue.h"
#include "webhook/controller/writer.h"

/* A job's pods go one by one. Waiting a moment makes one deletion of what would be many tries. */
#define DELETION_DELAY ((millis)250)

/* What all tasks share. */
struct tasks {
    struct cluster *cluster;
    struct memo *reported; /* Events, and the writes that audit mode has logged. */

    /* Deletions have threads of their own, since they list pods while other jobs' pods wait. */
    struct workqueue *jobs, *deletions;
    struct references references;
    struct memo *times; /* When writes are due, and since when a group could be deleted. */
};

/* For a key of SCOPE_QUOTAS. */
enum write_result task_run_for_quotas(struct tasks *shared, const struct work *work,
                                      struct error *error);

/* One scheduler's part of any other key. Only work from `deletions` may delete. */
enum write_result task_run(struct tasks *shared, const struct work *work,
                           const struct scheduler *scheduler, bool may_delete, struct error *error);
