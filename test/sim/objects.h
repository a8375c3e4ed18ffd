/* The world as the API server would show it. Each function returns a new reference. */
#pragma once

#include "test/sim/world.h"

#include <jansson.h>

#define NAMESPACE "default"

/* When every run starts: 2026-01-01T12:00:00Z. */
enum { EPOCH = 1767268800 };

/* "job-3" */
struct object_name {
    char text[40];
};
struct object_name object_name(const char *prefix, int number);

json_t *object_time(int time);

/* Its name serves as its UID. */
json_t *object_new(const char *api_version, const char *kind, const char *name, int created);

json_t *object_of_application(const struct sim_job *job);

/* `annotations` are those that admission gave the driver, or NULL. */
json_t *object_of_pod(const struct sim_job *job, const struct pod *pod, json_t *annotations);
json_t *object_of_queue(const struct world *world, int queue);
json_t *object_of_node(int node, int cpu); /* With no cpu it is not ready. */
json_t *object_of_service_group(const struct sim_case *spec);
json_t *object_of_autoscaler(void);
json_t *object_of_priority_class(int priority);
json_t *object_of_resource_quota(const struct world *world);
json_t *object_of_limit_range(void);

/* Volcano's part of a PodGroup, and what Volcano reads of a whole one. */
json_t *object_of_group_status(const struct pod_group *group);
struct pod_group object_read_group(const json_t *object);

void object_apply_merge_patch(json_t *object, const json_t *patch);
