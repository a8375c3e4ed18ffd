/* What admission and the reconciler share: the cluster, the way to it, and the settings. */
#pragma once

#include "lib/base/memo.h"
#include "webhook/cluster/cluster.h"

struct backend {
    struct gang_settings settings;
    struct list namespaces; /* Empty for all. */
    bool audit;             /* Change and deny nothing; report what would have been done. */

    struct cluster *cluster;
    struct kube_client *client; /* NULL when the objects come from files. */

    /* Without these two, every miss in the cache is a miss. */
    struct memo *recent; /* What was just read or written, until the watch has caught up. */
    struct memo *owners; /* Drivers that are not labelled as such, and so are not watched. */
};

/* The options that shape a plan, for a command's table. `mode` receives --reservation. */
#define PLANNER_OPTIONS(settings, mode)                                                            \
    {"reservation",                                                                                \
     0,                                                                                            \
     "full|elastic",                                                                               \
     "full",                                                                                       \
     "Reserve all initial executors, or only the minimum so that the rest can be reclaimed.",      \
     .text = (mode)},                                                                              \
        {"volcano-names",                                                                          \
         0,                                                                                        \
         "NAME,...",                                                                               \
         "volcano",                                                                                \
         "Scheduler names that mean Volcano.",                                                     \
         .names = &(settings)->names[GANG_VOLCANO]},                                               \
        {"yunikorn-names",                                                                         \
         0,                                                                                        \
         "NAME,...",                                                                               \
         "yunikorn",                                                                               \
         "Scheduler names that mean YuniKorn.",                                                    \
         .names = &(settings)->names[GANG_YUNIKORN]},                                              \
    {                                                                                              \
        "coscheduling-names", 0, "NAME,...", "scheduler-plugins-scheduler",                        \
            "Scheduler names that run the coscheduling plugin.",                                   \
            .names = &(settings)->names[GANG_COSCHEDULING]                                         \
    }

#define KUBECONFIG_OPTIONS(file, context)                                                          \
    {"kubeconfig",                                                                                 \
     0,                                                                                            \
     "FILE",                                                                                       \
     NULL,                                                                                         \
     "Otherwise $KUBECONFIG, then the pod's service account, then ~/.kube/config.",                \
     .text = (file)},                                                                              \
    {                                                                                              \
        "context", 0, "NAME", NULL, "The kubeconfig context, if not the current one.",             \
            .text = (context)                                                                      \
    }
