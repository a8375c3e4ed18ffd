/*
 * The annotations of a pod that Volcano would have put on the group that it makes for it: network
 * topology, cooldown, disruption budget and the like. They are passed around, and noted on the
 * group, as the text of a JSON object, or NULL for none. The note tells ours from a user's own.
 */
#pragma once

#include "lib/plan/job.h"

#define PREEMPTABLE "volcano.sh/preemptable"
#define TOPOLOGY_MODE "volcano.sh/network-topology-mode"
#define TOPOLOGY_TIER "volcano.sh/network-topology-highest-tier"

/* The annotations, as fields of a shape. */
// clang-format off
#define POD_SETTINGS_KEYS                                                                          \
    {PREEMPTABLE}, {"volcano.sh/cooldown-time"}, {"volcano.sh/revocable-zone"},                    \
    {"volcano.sh/jdb-min-available"}, {"volcano.sh/jdb-max-unavailable"}, {TOPOLOGY_MODE},         \
    {TOPOLOGY_TIER}
// clang-format on

/* What the job's pods ask for, added to `kept`. */
const char *pod_settings_find(const struct job *job, const char *kept);

/* Puts them in a PodGroup. */
void pod_settings_spell(struct arena *arena, json_t *object, const char *text);
