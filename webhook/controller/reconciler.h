/*
 * Keeps each job's group right for as long as the job lasts, and no longer.
 *
 * There is no leader. The cache only says where to look: every write is planned again from fresh
 * reads and is conditional on them, so any number of replicas can run and any can die at any step.
 */
#pragma once

#include "webhook/cluster/backend.h"

struct reconciler;

/* `backend->cluster` need not exist yet, so that it can be given reconciler_notice. */
struct reconciler *reconciler_new(const struct backend *backend);

/* A cluster_listener, whose context is the reconciler. */
void reconciler_notice(void *context, enum cluster_kind kind, const void *record);

/* Begins with every job, once the cache is complete. */
void reconciler_start(struct reconciler *reconciler);

/* Call threads_stop() first, and reconciler_free once the cluster has stopped calling. */
void reconciler_join(struct reconciler *reconciler);
void reconciler_free(struct reconciler *reconciler);
