#include "webhook/cluster/shortcut.h"

static bool is_ordinary(const struct decision *decision)
{
    return !decision->denial && !decision->notices.count &&
           !(decision->wanted && decision->wanted->sizing.reduction != NOT_REDUCED);
}

/* The reconciler lowers a reservation on the line's verdict, which no read could improve. */
static bool has_error(const struct decision *decision)
{
    list_each(const struct notice, notice, decision->notices)
        if (notice->code->severity == SEVERITY_ERROR)
            return true;
    return decision->denial != NULL;
}

bool shortcut_admits_group(const struct decision *decision)
{
    return is_ordinary(decision);
}

/*
 * The cache may lack an earlier driver of the job. That is no matter if the group is right as it
 * is, or if it is created: that fails if there is one after all.
 */
bool shortcut_admits_driver(const struct view *view, const struct decision *decision,
                            const struct spark_pod *driver)
{
    if (!is_ordinary(decision) || decision->group_is_unsafe)
        return false;
    if (decision->action != ACTION_CREATE)
        /* With a group that was not compared, the planner has believed the cache's pods. */
        return decision->action == ACTION_NONE && view->mode == VIEW_NAMED &&
               (decision->wanted || !decision->group_name);
    /* Spark creates its own group just before the driver that names it, so the cache may lack it.
     */
    const char *named = scheduler_group_of(decision->scheduler, driver->marks);
    bool may_have_template = named && (decision->wanted->key.scope == SCOPE_RUN ||
                                       !text_is(named, decision->group_name));
    return !(may_have_template && view->mode == VIEW_BRIEF) &&
           !(decision->app && decision->app->state);
}

/*
 * A driver that is not bound has no executors, and one that has finished has ended its job. In
 * neither case do executors matter, of which the cache has only a sample.
 */
bool shortcut_may_reconcile(const struct decision *decision)
{
    const struct spark_pod *driver = decision->pod;
    if (!driver || driver->role != SPARK_DRIVER || !decision->stored || !decision->wanted ||
        has_error(decision) ||
        !text_is(scheduler_group_of(decision->scheduler, driver->marks), decision->group_name))
        return false;
    if (decision->action == ACTION_UPDATE)
        /* Another replica may have held it because of a queue that this cache shows as it was. */
        return spark_pod_is_live(driver) && !driver->bound &&
               (decision->stored->hold == HOLD_NONE || decision->stored->hold == HOLD_FOR_POD ||
                decision->stored->hold == HOLD_IN_LINE);
    /* A holding group is for a driver that may be stored at any moment. */
    bool is_of_this_run = decision->stored->key.scope == SCOPE_APPLICATION ||
                          text_is(decision->stored->owner.uid, driver->uid);
    return driver->finished && is_of_this_run && !decision->stored->held_since;
}

bool shortcut_reconciles(const struct view *view, const struct decision *decision)
{
    return shortcut_may_reconcile(decision) && decision->pod == view->confirmed_driver;
}

/* A new driver is admitted to an emptied group only with a write, and then the deletion fails. */
bool shortcut_deletes(const struct decision *decision)
{
    const struct group *group = decision->stored;
    if (decision->action != ACTION_DELETE || decision->wanted || !group_is_ours(group) ||
        group->sizing.mode != MODE_UNSET || group_lets_nothing_run(group))
        return false;
    if (group->key.scope == SCOPE_APPLICATION)
        return decision->app && !decision->app->client_mode;
    return decision->pod && decision->pod->finished &&
           text_is(group->owner.uid, decision->pod->uid);
}
