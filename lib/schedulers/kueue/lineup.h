/*
 * Kueue's queues and our Workloads in the neutral terms of plan/line.h.
 *
 * Kueue decides who starts and who is preempted. The line only tells a job when to ask for less,
 * and it knows no flavors and no cohorts: there, Kueue's refusal shows that room is lacking.
 */
#pragma once

#include "lib/plan/line.h"
#include "lib/plan/view.h"

void lineup_fill(struct plan_view *view, struct line_input *input);
