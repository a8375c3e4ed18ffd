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

struct quota_shortage {
    const struct quota *quota; /* NULL if there is none. */
    const char *key;
    quantity need, left;
};

/*
 * Which of `quotas` has too little for that many pods, which request `needed` together. One that is
 * sure to apply comes before one that may. With no pods, `needed` is a group's reservation.
 */
struct quota_shortage quota_shortage(struct list quotas, int64_t pods, struct resources needed);
