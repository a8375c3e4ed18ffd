/* The schedulers and launchers that there are. Nothing else outside their folders names one. */
#pragma once

#include "lib/base/options.h"
#include "lib/plan/launcher.h"
#include "lib/plan/scheduler.h"
#include "lib/plan/view.h"

/* Both end with NULL. A pod that several schedulers have marked gets the first of them. */
extern const struct scheduler *const registry_schedulers[];
extern const struct launcher *const registry_launchers[];

/* The launcher of a job that has no application. It is not among the others. */
extern const struct launcher *const registry_plain_launcher;

/* A group with no owner that is named like an application's is taken to be this one's. */
extern const struct launcher *const registry_group_launcher;

#define registry_each_scheduler(name)                                                              \
    for (const struct scheduler *const *name##_at = registry_schedulers, *name;                    \
         (name = *name##_at); name##_at++)
#define registry_each_launcher(name)                                                               \
    for (const struct launcher *const *name##_at = registry_launchers, *name; (name = *name##_at); \
         name##_at++)

/* Whether a pod names a group of any scheduler. */
bool registry_is_in_group(const struct spark_pod *pod);

/* Lists every scheduler in `settings`, and returns the options that give each its names. */
const struct command_option *registry_options(struct arena *arena, struct settings *settings);
