/* How the API server knows a kind of object. */
#pragma once

#include "lib/base/arena.h"
#include "lib/base/pick.h"

struct kube_resource {
    const char *api; /* "/api/v1" or "/apis/GROUP/VERSION" */
    const char *plural;
};

/* As kubectl and RBAC spell it: "deployments.apps". */
const char *kube_resource_name(struct arena *arena, const struct kube_resource *resource);

/* A kind that we keep records of. */
struct kube_kind {
    const char *name; /* In metrics. */
    const char *api_version, *kind;
    struct kube_resource resource;
    const struct shape *shape; /* The fields that a record is read from. */
    bool cluster_wide;
    const char *quiet_field; /* A change to fields of this name alone wakes nobody. */
};

extern const struct kube_kind kube_pods; /* With no shape. */

/* For a kind outside the core group. What follows `plural` are the remaining fields. */
#define KUBE_KIND(name, api_version, kind, plural, ...)                                            \
    {                                                                                              \
        name, api_version, kind, {"/apis/" api_version, plural}, __VA_ARGS__                       \
    }

/* Whether an object with these two fields is of that kind, in any version of its group. */
bool kube_kind_is(const struct kube_kind *kind, const char *api_version, const char *name);

bool kube_is_label_value(const char *text);
