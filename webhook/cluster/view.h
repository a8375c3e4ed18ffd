/*
 * The planner's view of the cluster, for one decision:
 *
 *     struct view view;
 *     view_open(&view, cluster, arena, VIEW_CACHED, 0);
 *     struct decision decision = planner_reconcile(&view.plan, scheduler, key);
 *
 * The planner is never told that a fact could not be had. It gets the best that is known, and the
 * flags here tell the caller how far to trust the decision.
 */
#pragma once

#include "webhook/cluster/cluster.h"

enum view_mode {
    VIEW_CACHED,  /* No API calls. */
    VIEW_FILLING, /* Reads an application or an owner pod that the cache lacks. */

    /*
     * These two list nothing. They read by name the application, the namespace, and a driver that
     * the cache has; the second also groups. shortcut.h says which of their decisions may be
     * written.
     */
    VIEW_BRIEF,
    VIEW_NAMED,

    VIEW_LIVE, /* Reads everything but nodes. Any of its decisions may be written. */
};

/* A conflict shows that the cached group was old, and a second that more is afoot. */
static inline enum view_mode view_after_conflict(enum view_mode mode)
{
    return mode == VIEW_BRIEF ? VIEW_NAMED : VIEW_LIVE;
}

struct view {
    struct plan_view plan;
    struct cluster *cluster;
    enum view_mode mode;
    millis deadline;
    struct memo *recent; /* The cluster's, or NULL to do without. */

    bool consulted;                  /* The decision depends on the cluster at all. */
    bool app_unknown, owner_unknown; /* It may exist, though the planner was told it does not. */
    bool forbidden[RECORD_TYPES];    /* It asked for a kind that we were not allowed to list. */
    bool failed;                     /* A read failed, and the cache has answered since. */
    struct error error;

    const struct spark_pod *confirmed_driver; /* The cache had it, and a read found the same pod. */

    struct list answers; /* Live reads so far, so that none is made twice. */
    const struct scheduler *capacity_of;
    struct capacity capacity;
};

void view_open(struct view *view, struct cluster *cluster, struct arena *arena, enum view_mode mode,
               millis deadline);
