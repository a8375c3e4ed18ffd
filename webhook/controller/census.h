/*
 * Which groups live pods name. Any pod may name any group, and annotations cannot be selected on,
 * so this takes a list of the whole namespace. One list serves all the deletions that waited for
 * it. For one thread.
 */
#pragma once

#include "webhook/cluster/backend.h"

struct census {
    json_t *namespaces;
};

/* Whether the namespace has been counted, not long ago and no earlier than `since`. */
bool census_is_fresh(const struct census *census, const char *namespace, millis since);

bool census_take(struct census *census, struct kube_client *client, const char *namespace,
                 struct error *error);

bool census_names(const struct census *census, const struct gang_write *write);

void census_clear(struct census *census);
