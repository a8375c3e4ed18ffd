#include "test/sim/case.h"

/* A job is {arrives, queue, priority, driver cpu, executor cpu, executors, work}. */
const struct regression case_regressions[] = {
    {"a borrower that gets no executor makes room for a queue that is owed its share",
     {.max_wait = 120,
      .nodes = 1,
      .node_cpu = 6,
      .autoscaler = AUTOSCALER_STALLS,
      .queue_count = 2,
      .queues = {{0, 2}, {0, 1}},
      .job_count = 4,
      .jobs =
          {
              {0, 1, 0, 1, 2, 1, 1},
              {0, 0, 0, 1, 2, 1, 2},
              {0, 1, 0, 1, 1, 1, .is_endless = true},
              {4, 0, 0, 2, 1, 1, 1},
          }}},
    {"a job that fits its queue's share starts before one that must borrow",
     {.max_wait = 30,
      .nodes = 1,
      .node_cpu = 6,
      .service_cpu = 1,
      .queue_count = 2,
      .queues = {{0, 1}, {0, 2}},
      .job_count = 3,
      .jobs =
          {
              {0, 0, 0, 1, 1, 1, 2},
              {2, 0, 0, 2, 2, 1, 1},
              {2, 1, 0, 2, 2, 1, 1},
          }}},
    {"the executors of a group that reserves nothing are counted once",
     {.max_wait = 120,
      .nodes = 2,
      .node_cpu = 7,
      .overcommit = true,
      .reclaim = true,
      .has_deserved = true,
      .queue_count = 2,
      .queues = {{0, 1}, {0, 3}},
      .job_count = 4,
      .jobs =
          {
              {1, 1, 1, 1, 3, 2, 184, .is_dynamic = true, .later = 1},
              {1, 1, 0, 1, 1, 1, 1},
              {0, 0, 0, 1, 3, 2, 648, .is_dynamic = true, .later = 3, .min_executors = 2},
              {0, 0, 0, 2, 1, 1, 148},
          }}},
    {0},
};
