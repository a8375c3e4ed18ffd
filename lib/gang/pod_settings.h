/*
 * The annotations of a pod that Volcano would have put on the group that it makes for it: network
 * topology, cooldown, disruption budget and the like. They are passed around, and noted on the
 * group, as the text of a JSON object, or NULL for none. The note tells ours from a user's own.
 */
#pragma once

#include "lib/gang/job.h"

/* What the job's pods ask for, added to `kept`. */
const char *pod_settings_find(const struct job *job, const char *kept);

/* Adds to a group's merge patch what takes it from `old` to `new`. */
void pod_settings_change(json_t *changes, const char *old, const char *new);
