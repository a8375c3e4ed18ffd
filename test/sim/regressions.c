#include "test/sim/case.h"

/* Two of these jobs fill 8 cpu. The room of a driver that is still pulling would let in more. */
#define SLOW_JOB(arrives)                                                                          \
    {                                                                                              \
        arrives, 0, 0, 1, 1, 3, 180, .pull_time = 300                                              \
    }
#define SLOW_BACKLOG                                                                               \
    .max_wait = 30, .nodes = 1, .queue_count = 1, .queues = {{0, 1}}, .job_count = 7,              \
    .jobs = {SLOW_JOB(0), SLOW_JOB(1), SLOW_JOB(2), SLOW_JOB(3),                                   \
             SLOW_JOB(4), SLOW_JOB(5), SLOW_JOB(6)}

/* A job is {arrives, queue, priority, driver cpu, executor cpu, executors, work}. */
const struct regression
    case_regressions[] =
        {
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
            {"drivers go ahead of the nodes only in the room that running jobs leave",
             {.max_wait = 30,
              .nodes = 3,
              .node_cpu = 6,
              .autoscaler = AUTOSCALER_STALLS,
              .queue_count = 1,
              .queues = {{0, 1}},
              .job_count = 6,
              .jobs =
                  {
                      {55, 0, 0, 2, 1, 1, 1},
                      {64, 0, 0, 1, 1, 1, 1},
                      {41, 0, 0, 1, 1, 1, 1},
                      {0, 0, 0, 1, 3, 1, .is_endless = true, .is_dynamic = true, .later = 4},
                      {57, 0, 0, 1, 1, 1, 1},
                      {39, 0, 0, 1, 1, 5, 93},
                  }}},
            {"a borrower's drivers do not fill its share by going ahead of the nodes",
             {.max_wait = 120,
              .nodes = 1,
              .node_cpu = 6,
              .autoscaler = AUTOSCALER_STALLS,
              .queue_count = 2,
              .queues = {{0, 2}, {0, 1}},
              .job_count = 5,
              .jobs =
                  {
                      {3, 1, 0, 1, 1, 1, 1},
                      {0, 1, 0, 1, 2, 1, 2},
                      {3, 1, 0, 1, 1, 1, 1},
                      {0, 1, 0, 1, 1, 1, .is_endless = true},
                      {1, 0, 0, 2, 1, 1, 1},
                  }}},
            {"an executor's room is set aside before drivers get their half",
             {.max_wait = 30,
              .nodes = 1,
              .node_cpu = 5,
              .autoscaler = AUTOSCALER_STALLS,
              .foreign_cpu = 1,
              .queue_count = 1,
              .queues = {{0, 1}},
              .job_count = 2,
              .jobs =
                  {
                      {0, 0, 0, 1, 3, 1, 1},
                      {0, 0, 0, 1, 3, 1, 1},
                  }}},
            {"drivers that pull for five minutes start whole and in order",
             {SLOW_BACKLOG, .node_cpu = 8},
             .starts_whole_in_order = true},
            {"drivers that pull for five minutes start whole and in order under Kueue",
             {SLOW_BACKLOG, .node_cpu = 8, .kueue = {true}},
             .starts_whole_in_order = true},
            {"drivers that pull for five minutes start whole and in order under a ResourceQuota",
             {SLOW_BACKLOG, .node_cpu = 32, .resource_quota = 8},
             .starts_whole_in_order = true},
            {"drivers that pull for five minutes start whole and in order under both",
             {SLOW_BACKLOG, .node_cpu = 32, .resource_quota = 8, .kueue = {true}},
             .starts_whole_in_order = true},
            {"an application that is too large for its ResourceQuota is not suspended again and "
             "again",
             {.max_wait = 30,
              .resource_quota = 3,
              .nodes = 1,
              .node_cpu = 4,
              .kueue = {true},
              .queue_count = 1,
              .queues = {{0, 1}},
              .job_count = 1,
              .jobs = {{0, 0, 0, 1, 3, 1, 1}}}},
            {"a job of higher priority is not given the room of an ended job's sidecar",
             {.max_wait = 30,
              .nodes = 1,
              .node_cpu = 5,
              .queue_count = 1,
              .queues = {{0, 1}},
              .job_count = 2,
              .jobs = {{0, 0, 0, 1, 1, 1, 1, .has_sidecar = true}, {1, 0, 1, 1, 1, 4, 1}}}},
            {"a job of higher priority is not given what other pods use of a ResourceQuota",
             {.max_wait = 30,
              .resource_quota = 13,
              .nodes = 1,
              .node_cpu = 14,
              .service_cpu = 4,
              .kueue = {true},
              .queue_count = 1,
              .queues = {{0, 1}},
              .job_count = 2,
              .jobs = {{0, 0, 1, 1, 1, 1, 1}, {0, 0, 0, 1, 1, 8, 1, .is_plain = true}}}},
            {0},
};
