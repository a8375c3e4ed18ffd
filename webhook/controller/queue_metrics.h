/*
 * Metrics for each queue.
 *
 * Every label's value is one that an administrator chose. If a tenant could choose one, they could
 * make any number of series, and leave no room on the sheet for other queues.
 */
#pragma once

#include "lib/base/resources.h"

#include <time.h>

/*
 * Replaces them all. `queues` are of struct queue_status, and have had every job counted. `nodes`
 * is what the nodes offer.
 */
void queue_metrics_publish(struct list queues, struct resources nodes, time_t now);
