/*
 * What Kueue says of a Workload that it has not admitted. It says so only in words, which are the
 * one place that allows for its flavors, cohorts and nodes. Words that we do not know are quoted
 * to the user, and decide nothing.
 */
#pragma once

#include "lib/plan/status/status.h"
#include "lib/schedulers/kueue/workload.h"

/* Whether Kueue has evicted other Workloads for it, and waits for their quota. */
bool refusal_is_preempting(const struct workload *workload);

/* Whether it lacks quota that other Workloads hold. */
bool refusal_is_of_used_quota(const struct workload *workload);

/* Whether Kueue has tried to fit its pods at all. If not, asking for fewer would not help. */
bool refusal_is_of_pods(const struct workload *workload);

/* Whether it could not have all of its executors even if nothing else ran. */
bool refusal_is_of_size(const struct workload *workload);

/* How many of `victim`'s executors would be its share of what `preemptor` lacks. 0 if not known. */
int32_t refusal_executors_needed(const struct workload *preemptor, const struct pod_set *victim);

/* Its cause, its cure and whether waiting will help. The reason is Kueue's own. */
struct diagnosis refusal_diagnose(struct arena *arena, const struct workload *workload);
