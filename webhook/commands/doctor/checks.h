/* `doctor`'s checks, each in its own file. They run in this order, after the schedulers' own. */
#pragma once

#include "webhook/commands/doctor/exam.h"

void check_registration(struct exam *exam); /* The webhook's registration and its CA. */
void check_groups(struct exam *exam);       /* Each group against the decision for its job. */
void check_pods(struct exam *exam); /* Each pod against what admission would have done to it. */
void check_waits(struct exam *, const struct scheduler *); /* Why a group is still Pending. */
