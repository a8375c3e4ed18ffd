/* Kueue's objects, and a job's when it asks for Kueue. Each object_of_ is a new reference. */
#pragma once

#include "lib/base/json.h"
#include "test/sim/kueue/kueue.h"
#include "test/sim/objects.h"

#define FLAVOR "default"

json_t *object_of_flavor(void);
json_t *object_of_local_queue(int queue);
json_t *object_of_cluster_queue(const struct sim_case *spec, int queue, struct queue_usage usage);
json_t *object_of_queued_application(const struct sim_job *job);
json_t *object_of_queued_pod(const struct sim_job *job, const struct pod *pod);

static inline const char *object_name_of(const json_t *object)
{
    return json_text(object, "metadata", "name");
}

/* Brings a Workload's fields up to date with what its owner has written. */
void object_read_workload(struct sim_workload *workload);

/* What Kueue writes to a Workload's status. The first returns whether anything changed. */
bool object_refuse(json_t *workload, const char *message, int now);
void object_admit(const struct sim_workload *workload, int now);
void object_evict(const struct sim_workload *victim, const struct sim_workload *preemptor,
                  const char *cause, int now);
