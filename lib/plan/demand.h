/* What a job says that it wants: its executors, and how many of them are to be reserved. */
#pragma once

#include "lib/plan/job.h"

struct demand {
    struct resources executor; /* Each one's requests. Empty if nothing tells. */
    bool declared;             /* By an application, spark-submit's settings, or hints. */
    enum reservation_mode mode;
    millis max_wait; /* 0 for ever. */

    /* At least one, since a driver alone only holds room; unless the job has no executor pods. */
    int32_t executors;
    int32_t minimum; /* What `elastic` would reserve of them. */
    int32_t initial; /* What any other mode would. */
};

/* `queue` may be NULL. A hint, a setting or a mode that cannot be read causes a notice. */
struct demand demand_find(struct job *job, const char *queue);
