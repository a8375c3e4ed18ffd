/* Kueue's part of lib/plan/status/status.h. */
#pragma once

#include "lib/plan/status/status.h"

void describe_queues(struct status *status, struct plan_view *view, const struct scheduler *kueue);
void describe_job(struct status *status, struct job *job, struct job_status *described);
