/* Telling a job's owner why it reserves less than it asked for. */
#pragma once

#include "lib/plan/line.h"
#include "lib/plan/reservation.h"

/* The job could have no more than `part`, even if nothing else ran. */
void shortfall_report_limit(struct job *job, const struct gang *gang, struct room limits,
                            int32_t part);

/* The verdict lowers the reservation of `stored`. */
void shortfall_report_verdict(struct job *job, const struct gang *gang, const struct group *stored,
                              const struct verdict *verdict);
