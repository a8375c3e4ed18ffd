/* Metrics for each queue. */
#pragma once

#include "lib/base/arena.h"

#include <time.h>

/* Replaces them all. `queues` are of struct queue_status, and have had every job counted. */
void queue_metrics_publish(struct list queues, time_t now);
