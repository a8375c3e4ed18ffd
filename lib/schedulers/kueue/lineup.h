/*
 * Kueue's queues and our Workloads in the neutral terms of plan/line.h.
 *
 * Kueue decides who starts and who is preempted. The line gives each job its place, and tells it
 * when to ask for less or to give back what it does not use.
 */
#pragma once

#include "lib/plan/line.h"
#include "lib/plan/view.h"

void lineup_fill(struct plan_view *view, struct line_input *input);
