/*
 * Kueue's queues and our Workloads in the neutral terms of plan/line.h.
 *
 * Kueue decides who starts and who is preempted. The line only tells a job when to ask for less,
 * and it knows no flavors and no cohorts: there, Kueue's refusal shows that room is lacking.
 */
#pragma once

#include "lib/plan/line.h"
#include "lib/schedulers/kueue/workload.h"

void lineup_fill(struct plan_view *view, struct line_input *input);

/* The verdict on a job's Workload, or NULL while `line` has not seen it as it is. */
const struct verdict *lineup_verdict(const struct line *line, const struct workload *workload);
