/*
 * Keeps each job's group right for as long as the job lasts, and no longer.
 *
 * There is no leader. The cache only says where to look: every write is decided again from fresh
 * reads and is conditional on them, so any number of replicas can run and any can die at any step.
 */
#pragma once

#include "webhook/cluster/cluster.h"

struct reconciler;

/* Starts the cluster's watches, and looks at every job once the cache is complete. */
struct reconciler *reconciler_start(struct cluster *cluster);

/* Waits for its threads and the watches to end, and frees it. Call threads_stop() first. */
void reconciler_join(struct reconciler *reconciler);
