/* What keeps a job from using its room, however long it waits. Slow is not such a thing. */
#pragma once

#include "lib/plan/job.h"

struct obstacle {
    const char *code;  /* As in struct diagnosis. NULL if there is none. */
    const char *cause; /* Follows the pod as its subject: "cannot start: ...". */
    const char *fix;
    millis patience; /* For this long it may be no more than a step of an ordinary start. */
};

/* An image, a volume claim, a Secret or a ConfigMap that a pod lacks. For nodes, see nodes.h. */
struct obstacle obstacle_of_pod(const struct job *job, const struct spark_pod *pod);

/* That the API server refuses all executors of a job that has none. */
struct obstacle obstacle_of_executors(const struct job *job);

/* Whichever of those stops the job from getting its first executor. */
struct obstacle obstacle_of_job(const struct job *job);

/* The same, or that no node could take its driver and none is to be added. */
struct obstacle obstacle_of_job_on_nodes(const struct job *job);

/* Only an Event tells a pod that cannot mount a volume from one that is pulling its image. */
struct mount_failure {
    const char *pod_uid;
    const char *message; /* NULL if it does not show an obstacle. */
};

struct mount_failure *obstacle_read_event(struct arena *arena, const json_t *event);
extern const struct shape obstacle_event_shape[];
