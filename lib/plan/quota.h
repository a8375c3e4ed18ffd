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

/* What that many pods, which request `needed` together, count for under a key such as "pods". */
quantity quota_counts(const char *key, int64_t pods, struct resources needed);
quantity quota_left(const struct quota *quota, const char *key);

/* The first of `quotas` that is sure to refuse some of those pods, or NULL. */
const struct quota *quota_too_small(struct list quotas, int64_t pods, struct resources needed);
