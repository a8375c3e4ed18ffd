/* What a case's ClusterQueues are; see struct kueue_spec. */
#pragma once

#include "test/sim/case.h"

int quota_nominal(const struct sim_case *spec, int queue);

/* With all that it may borrow. */
int quota_most(const struct sim_case *spec, int queue);

/* What a queue could still be given while each has `used`. Never less than 0. */
int quota_free(const struct sim_case *spec, const int used[MAX_QUEUES], int queue);

/* In Kueue's words. */
const char *kueue_strategy(const struct kueue_spec *kueue);
const char *kueue_within_queue(const struct kueue_spec *kueue);
const char *kueue_reclaim(const struct kueue_spec *kueue);
