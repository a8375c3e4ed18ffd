/* Which queue a job asks for, and at what priority. */
#pragma once

#include "lib/plan/job.h"

struct placement placement_find(const struct job *job);

/* A notice if the queue cannot be used, otherwise NULL. It is not added to the decision. */
const struct notice *placement_check(const struct job *job, struct placement placement);
