/*
 * The planner's view of the cluster, for one plan:
 *
 *     struct view view;
 *     view_open(&view, backend, arena, VIEW_CACHED, 0);
 *     struct gang_plan plan = gang_reconcile(&view.context, scheduler, key);
 *
 * The planner is never told that a fact could not be had. It gets the best that is known, and the
 * flags here tell the caller how far to trust the plan.
 */
#pragma once

#include "webhook/cluster/backend.h"

enum view_mode {
    VIEW_CACHED,  /* No API calls. */
    VIEW_FILLING, /* Reads an application or an owner pod that the cache lacks. */
    VIEW_LIVE,    /* Reads everything but nodes. The only mode whose plans may be written. */
};

struct view {
    struct gang_view facts;
    struct gang_context context;
    const struct backend *backend;
    enum view_mode mode;
    millis deadline;
    struct memo *recent; /* The backend's, or NULL to do without. */

    bool consulted;                  /* The plan depends on the cluster at all. */
    bool app_unknown, owner_unknown; /* It may exist, though the planner was told it does not. */
    bool failed;                     /* A read failed, and the cache has answered since. */
    struct error error;

    struct list answers; /* Live reads so far, so that none is made twice. */
    const struct gang_capacity *capacity;
};

void view_open(struct view *view, const struct backend *backend, struct arena *arena,
               enum view_mode mode, millis deadline);
