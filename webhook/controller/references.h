/*
 * Which groups live pods refer to. Any pod may name any group, and annotations cannot be selected
 * on, so this takes a list of the whole namespace. One list serves all the deletions that waited
 * for it. For one thread.
 */
#pragma once

#include "webhook/cluster/cluster.h"

struct references {
    json_t *namespaces;
};

/* Whether the namespace has been listed, not long ago and no earlier than `since`. */
bool references_are_fresh(const struct references *references, const char *namespace, millis since);

bool references_list(struct references *references, struct kube_client *client,
                     const char *namespace, struct error *error);

bool references_include(const struct references *references, const struct group *group);

void references_clear(struct references *references);
