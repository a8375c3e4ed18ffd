/* A ResourceQuota. It refuses pods, and a scheduler may hold a group's reservation against it. */
#pragma once

#include "lib/base/pick.h"
#include "lib/base/resources.h"

struct quota {
    const char *namespace, *name;
    struct resources hard, used;
    struct list keys; /* Those of `hard`, and those that it limits to 0. */
    enum { QUOTA_APPLIES, QUOTA_MAY_APPLY, QUOTA_IS_FOR_OTHERS } applies; /* To Spark's pods. */
};

struct quota *quota_read(struct arena *arena, const json_t *object);
extern const struct shape quota_shape[];
