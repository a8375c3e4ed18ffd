/* A ResourceQuota, which Volcano's resourcequota plugin holds a group's minResources against. */
#pragma once

#include "lib/base/pick.h"
#include "lib/base/resources.h"

struct gang_quota {
    const char *namespace, *name;
    struct resources hard, used;
};

extern const struct shape gang_quota_shape[];
struct gang_quota *gang_quota_read(struct arena *arena, const json_t *object);
