#include "test/sim/case.h"

/* A job is {arrives, queue, priority, driver cpu, executor cpu, executors, work}. */
const struct regression case_kueue_regressions[] = {
    {0},
};
