/* A LimitRange: the defaults that it gives a pod's containers, and the sizes that it refuses. */
#pragma once

#include "lib/spark/pod.h"

struct limit_range {
    const char *name;
    const char *spec; /* As JSON text. NULL if it is too large to keep. */
};

struct limit_range *limit_range_read(struct arena *arena, const json_t *object);
extern const struct shape limit_range_shape[];

/*
 * Gives a pod spec, as spark_pod_keep_parts has it, the defaults of all `ranges`. Returns why the
 * API server would then refuse the pod, as in "LimitRange "small" allows a container...", or NULL.
 */
const char *limit_range_apply(struct arena *arena, struct list ranges, json_t *spec);
