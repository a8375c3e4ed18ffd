/* Each scheduler's line (lib/plan/line.h), decided from the cache and kept for all to read. */
#pragma once

#include "lib/plan/contenders.h"
#include "webhook/cluster/cluster.h"

/* A struct group_pods for every group, from the drivers and the count of executors. */
struct list lines_find_pods(const struct cluster *cluster, struct arena *arena);

/* Told of each job whose verdict is new, and may call for a write. */
typedef void lines_listener(void *context, struct job_key key);

/*
 * Decides every line anew from `groups`, a list of struct group_pods. Only one thread may do so.
 * `listener` may be NULL. Returns when time alone may change a verdict, or 0.
 */
time_t lines_decide(struct cluster *cluster, struct list groups, time_t now,
                    lines_listener *listener, void *context);

/* The same from the cache alone. */
time_t lines_refresh(struct cluster *cluster, time_t now);
