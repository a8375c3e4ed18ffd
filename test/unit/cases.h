/* The planner's cases in test/unit/cases. Their form is described in objects.yaml there. */
#pragma once

#include "lib/base/manifest.h"
#include "lib/plan/status/status.h"
#include "webhook/cluster/cluster.h"

#define CASES_NOW clock_parse_time("2026-01-01T12:00:00Z")

/* A struct manifest for each case of Kueue's, or for each other. All answers live in `memory`. */
struct list cases_read(struct arena *memory, bool of_kueue);

/* `base` may be NULL. Where it has a list, a mapping changes the items by their name or type. */
json_t *cases_merge(const json_t *base, const json_t *changes);

/* From {template: changes}. */
json_t *cases_object(const json_t *entry);

struct settings *cases_settings(const json_t *test);

bool cases_match(const json_t *expected, const json_t *actual);

/*
 * Fails unless each job has a status under its own name. Returns the first, or NULL. `pods` are all
 * live ones, as `jobs` lists them, or none.
 */
const struct job_status *cases_check_statuses(struct cluster *cluster, struct plan_view *view,
                                              struct list pods);
