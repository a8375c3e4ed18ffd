/* A ResourceQuota. It refuses pods, and a scheduler may hold a group's reservation against it. */
#pragma once

#include "lib/spark/pod.h"

struct quota {
    const char *namespace, *name;
    struct resources hard, used;
    struct list keys;   /* Those of `hard`, and those that it limits to 0. */
    const char *scopes; /* As the "matchExpressions" of JSON text. NULL if it is for all pods. */
};

struct quota *quota_read(struct arena *arena, const json_t *object);
extern const struct shape quota_shape[];

/* All that a quota looks at in a pod. */
struct pod_cost {
    struct resources requests;
    const struct pod_terms *terms; /* See spark_pod_keep_terms. */
    const char *priority_class;
};

bool quota_applies(const struct quota *quota, struct pod_cost cost);

/*
 * A charge is what pods count for against all of a namespace's quotas. Its resources are named by
 * quota_key, so that it adds up and fits like any other list.
 */
struct resources quota_charge(struct arena *arena, struct list quotas, struct pod_cost cost);
const char *quota_key(struct arena *arena, const struct quota *quota, const char *key);

/* The quotas' limits, and what they count as used, as charges. */
struct resources quota_hard(struct arena *arena, struct list quotas);
struct resources quota_used(struct arena *arena, struct list quotas);

struct quota_shortage {
    const struct quota *quota; /* NULL if there is none. */
    const char *key;
    quantity need, left;
};

/* Which limit has too little for `charge`, when `taken` is in use. */
struct quota_shortage quota_shortage(struct list quotas, struct resources taken,
                                     struct resources charge);

/* Volcano holds a reservation against the keys that it has itself, in a quota of any scope. */
struct quota_shortage quota_shortage_of_group(struct list quotas, struct resources reserved);

/* "ResourceQuota "team" has 2 of its 24 requests.cpu free, and `who` needs 3" */
const char *quota_describe(struct arena *arena, struct quota_shortage shortage, const char *who);
