#include "webhook/server/pending.h"

#include "lib/base/patch.h"
#include "lib/base/text.h"
#include "lib/plan/advice.h"
#include "lib/plan/suspend.h"
#include "lib/registry/registry.h"
#include "webhook/cluster/shortcut.h"
#include "webhook/controller/writer.h"
#include "webhook/server/clients.h"

#define WATCH_LAG ((millis)50)
#define PATIENCE (3 * SECOND)

enum { MOST_CHECKING = 8 };

void admission_init(struct admission *admission, struct cluster *cluster)
{
    *admission = (struct admission){
        cluster,
        {
            [READER_RERUN] = {100, 1000, PTHREAD_MUTEX_INITIALIZER},
            [READER_KNOWN_JOB] = {100, 1000, PTHREAD_MUTEX_INITIALIZER},
            [READER_OTHER_DRIVER] = {20, 200, PTHREAD_MUTEX_INITIALIZER},
            [READER_EXECUTOR] = {20, 200, PTHREAD_MUTEX_INITIALIZER},
        },
        .flights = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER},
    };
    for (size_t i = 0; i < COUNT(admission->per_job); i++)
        admission->per_job[i] = (struct budget){3, 6, PTHREAD_MUTEX_INITIALIZER};
}

/* An application is never denied. What would deny its driver becomes a warning. */
static void decide_on_application(struct pending *pending)
{
    struct arena *arena = pending->request->arena;
    const struct spark_app *app = pending->review.app;
    struct plan_view *view = &pending->view.plan;
    if (advice_needs_default(view, app))
        app = advice_with_default(view, app,
                                  cluster_all(pending->admission->cluster, arena, RECORD_DRIVER));
    struct decision preview = planner_preview(view, app);
    /* The planner says this only of what it sizes, but an operator may have a default scheduler. */
    if (app->error && !preview.notices.count)
        pending->warning = arena_printf(arena, "Spark will refuse this: %s", app->error);
    if (preview.denial)
        list_append(arena, &preview.notices, preview.denial);
    preview.patch = NULL;
    if (!pending->review.is_update)
        suspend_admit(view, app, &preview);
    else if (pending->review.repeats_suspend)
        suspend_leave_to_owner(view, &preview);
    pending->decision = (struct decision){.notices = preview.notices, .patch = preview.patch};
}

static void decide_on_pod(struct pending *pending)
{
    const struct review *review = &pending->review;
    pending->decision = planner_admit_pod(&pending->view.plan, review->pod, review->object);
    if (review->hook != HOOK_DRIVER)
        return;
    struct view cached;
    view_open(&cached, pending->admission->cluster, pending->request->arena, VIEW_CACHED, 0);
    suspend_check_driver(&cached.plan, review->pod, &pending->decision);
}

static void decide(struct pending *pending, enum view_mode mode, millis deadline)
{
    struct cluster *cluster = pending->admission->cluster;
    const struct review *review = &pending->review;
    struct list namespaces = cluster->settings->namespaces;
    view_open(&pending->view, cluster, pending->request->arena, mode, deadline);
    if (review->hook == HOOK_OTHER ||
        (namespaces.count && !text_among(review->namespace, namespaces)))
        return;
    if (review->pod)
        decide_on_pod(pending);
    else if (review->group)
        pending->decision = planner_admit_group(&pending->view.plan, review->group);
    else if (review->hook == HOOK_SETTINGS)
        pending->decision = planner_admit_settings(&pending->view.plan, &review->settings);
    else
        decide_on_application(pending);
}

bool pending_wants_write(const struct pending *pending)
{
    return (pending->decision.action != ACTION_NONE || pending->decision.writes.count) &&
           !pending->review.dry_run;
}

/* Marks a group as just written, so that executors do not repeat that before the watch shows it. */
static const char *write_key(const struct pending *pending)
{
    const struct group *stored = pending->decision.stored;
    return arena_printf(pending->request->arena, "write/%s/%s/%s/%s", pending->review.namespace,
                        pending->decision.group_name, stored ? stored->version : "",
                        text_or(pending->decision.wanted->held_for, ""));
}

/*
 * An application is needed, and so is its driver. Any other executor can do without its owner,
 * unless that may be behind our gate: the executor would then not be counted.
 */
bool pending_lacks_facts(const struct pending *pending)
{
    bool needs_owner =
        pending->decision.app || settings_gatekeeper(pending->admission->cluster->settings);
    return pending->view.app_unknown ||
           (pending->view.owner_unknown && needs_owner && pending->review.pod);
}

/* An operator makes the group before a driver that names it, and an earlier run leaves one. */
static bool may_have_unseen_group(const struct pending *pending)
{
    const struct decision *decision = &pending->decision;
    if (pending->review.hook != HOOK_DRIVER || decision->action != ACTION_CREATE ||
        decision->wanted->key.scope != SCOPE_APPLICATION)
        return false;
    bool was_read = pending->view.mode >= VIEW_NAMED && !pending->view.failed;
    return !was_read && (registry_is_in_group(pending->review.pod) || decision->app->state);
}

bool pending_could_start_wrongly(const struct pending *pending)
{
    bool is_unsafe = pending->decision.group_is_unsafe || pending->known_unsafe ||
                     may_have_unseen_group(pending);
    return is_unsafe && !pending->confirmed && !pending->review.dry_run;
}

static bool cannot_answer(const struct pending *pending)
{
    return pending_lacks_facts(pending) || pending_could_start_wrongly(pending);
}

static const char *admitted_key(const struct pending *pending)
{
    return arena_printf(pending->request->arena, "admitted/%s/%s", pending->review.namespace,
                        pending->decision.group_name);
}

static const char *driver_identity(struct arena *arena, const struct spark_pod *pod)
{
    return arena_printf(arena, "%s/%s/%s", text_or(pod->name, ""), text_or(pod->run, ""),
                        text_or(pod->attempt, ""));
}

static void remember_driver(const struct pending *pending)
{
    ARENA(arena);
    if (pending->review.hook == HOOK_DRIVER && pending->decision.group_name &&
        !pending->decision.denial && !pending->review.dry_run)
        memo_put(pending->admission->cluster->recent, admitted_key(pending), arena,
                 driver_identity(arena, pending->review.pod));
}

/*
 * The API server asks about a driver again once a later webhook has changed it, as the operator's
 * does. Its group has just been made ready then. Any other driver shows that a group exists.
 */
static bool was_just_admitted(struct pending *pending)
{
    struct arena *arena = pending->request->arena;
    const struct decision *decision = &pending->decision;
    const void *admitted = NULL;
    if (!decision->group_name ||
        !memo_get(pending->admission->cluster->recent, arena, admitted_key(pending), &admitted))
        return false;
    /* With no room at all, this fails if there is anything to change. */
    AUTO(buffer_free) struct buffer patch = {0};
    bool is_same = text_is(admitted, driver_identity(arena, pending->review.pod)) &&
                   patch_write(&patch, pending->review.object, decision->patch);
    pending->known_unsafe |= !is_same && decision->action == ACTION_CREATE;
    return is_same && decision->action != ACTION_UPDATE && !decision->denial &&
           !decision->group_is_unsafe && !pending->known_unsafe;
}

bool pending_settle_from_cache(struct pending *pending)
{
    decide(pending, VIEW_CACHED, 0);
    if (!pending->view.consulted || pending->review.hook == HOOK_APPLICATION)
        return true;
    if (pending->review.hook == HOOK_SETTINGS)
        return !pending->view.owner_unknown && !pending_wants_write(pending);
    if (pending->review.hook == HOOK_DRIVER && was_just_admitted(pending))
        return pending->confirmed = true;
    if (pending->review.hook != HOOK_EXECUTOR || pending->view.app_unknown ||
        pending->view.owner_unknown)
        return false;
    if (pending_wants_write(pending))
        pending->confirmed =
            !pending->known_unsafe && memo_get(pending->admission->cluster->recent,
                                               pending->request->arena, write_key(pending), NULL);
    else
        pending->confirmed = !pending_could_start_wrongly(pending) && !pending->decision.denial;
    return pending->confirmed;
}

static bool needs_correcting(const struct pending *pending)
{
    return pending->decision.group_is_unsafe && pending_wants_write(pending);
}

static bool may_be_written(const struct pending *pending)
{
    const struct decision *decision = &pending->decision;
    if (pending->view.mode == VIEW_LIVE)
        return true;
    if (pending->review.hook == HOOK_DRIVER)
        return shortcut_admits_driver(&pending->view, decision, pending->review.pod);
    if (pending->review.hook == HOOK_PODGROUP)
        return shortcut_admits_group(decision);
    return decision->writes.count || shortcut_reconciles(&pending->view, decision);
}

/* By the latest decision, the cheapest view whose own is likely to be good enough. */
static enum view_mode first_view(const struct pending *pending)
{
    const struct decision *decision = &pending->decision;
    if (pending->review.hook == HOOK_EXECUTOR || decision->denial || decision->group_is_unsafe ||
        pending->known_unsafe)
        return VIEW_LIVE;
    if (pending->review.hook == HOOK_SETTINGS)
        return shortcut_may_reconcile(decision) ? VIEW_BRIEF : VIEW_LIVE;
    bool names_no_group = pending->review.pod && !registry_is_in_group(pending->review.pod);
    return decision->action == ACTION_CREATE && (decision->app || names_no_group) ? VIEW_BRIEF
                                                                                  : VIEW_NAMED;
}

static bool decide_for_write(void *context, enum view_mode mode)
{
    struct pending *pending = context;
    decide(pending, mode, pending->try_until);
    pending->error = pending->view.error;
    /* What a read has shown still holds if the next fails, whatever the cache says later. */
    if (pending->view.failed) {
        pending->known_unsafe |= pending->view.answers.count &&
                                 (needs_correcting(pending) || may_have_unseen_group(pending));
        return false;
    }
    bool suffices = may_be_written(pending);
    pending->known_unsafe = needs_correcting(pending) || (pending->known_unsafe && !suffices);
    return suffices;
}

static enum write_result make(void *context, const struct write *write, struct error *error)
{
    struct pending *pending = context;
    if (pending->review.dry_run)
        return WRITE_DONE;
    enum write_result result = writer_send(pending->admission->cluster, &pending->decision, write,
                                           pending->try_until, error);
    /* Only a create that succeeds shows that there was no group. */
    pending->known_unsafe |= result != WRITE_DONE && pending->view.mode == VIEW_BRIEF &&
                             pending->decision.action == ACTION_CREATE;
    return result;
}

static bool decide_and_write(struct pending *pending, millis deadline)
{
    const char *key = NULL;
    if (pending->review.hook == HOOK_EXECUTOR) {
        decide(pending, VIEW_FILLING, deadline);
        pending->error = pending->view.error;
        if (pending->view.failed ||
            !(pending_wants_write(pending) || pending_could_start_wrongly(pending) ||
              pending->decision.denial))
            return !pending->view.failed;
        key = pending_wants_write(pending) ? write_key(pending) : NULL;
    }
    pending->try_until = deadline;
    struct writer writer = {pending,          &pending->view, &pending->decision,
                            decide_for_write, make,           WRITE_ATTEMPTS};
    enum write_result result = writer_run(&writer, first_view(pending), &pending->error);
    if (result == WRITE_DONE)
        remember_driver(pending);
    /* Even after a failure that is safe, the executors right behind need not try it too. */
    if (key && (result == WRITE_DONE || !pending->decision.group_is_unsafe))
        memo_put(pending->admission->cluster->recent, key, NULL, NULL);
    return result == WRITE_DONE;
}

static bool has_open_group(const struct pending *pending)
{
    return pending->decision.stored && !group_lets_nothing_run(pending->decision.stored);
}

static bool spend_budget(struct pending *pending)
{
    struct admission *admission = pending->admission;
    const struct decision *decision = &pending->decision;
    /* Forged reviews cannot drain this one: the first makes the write that the real pod needs. */
    bool corrects_group = needs_correcting(pending) && has_open_group(pending);
    if (corrects_group && budget_spend(&admission->budgets[READER_RERUN]))
        return true;
    /* A submission takes a few reviews. More for one job cannot use up the others' share. */
    if (decision->app || decision->group_is_unsafe) {
        uint64_t hash = text_hash(text_hash(TEXT_HASH_SEED, pending->review.namespace),
                                  decision->app ? decision->app->name : decision->group_name);
        if (budget_spend(&admission->per_job[hash % COUNT(admission->per_job)]) &&
            budget_spend(&admission->budgets[READER_KNOWN_JOB]))
            return true;
    }
    bool is_executor = pending->review.hook == HOOK_EXECUTOR;
    bool spent =
        budget_spend(&admission->budgets[is_executor ? READER_EXECUTOR : READER_OTHER_DRIVER]);
    if (!spent)
        count_refusal("api_budget");
    return spent;
}

/* A first try leaves time for a second, which may be needed to show that the pod is safe. */
static millis patience_of(const struct pending *pending)
{
    millis started = (millis)(pending->request->started * (double)SECOND);
    millis half = (pending->deadline - started) / 2;
    return started + (half < PATIENCE ? half : PATIENCE);
}

/* Makes sure of an answer that the cache could give, unless too many others are doing so. */
static void check(struct pending *pending)
{
    if (atomic_fetch_add(&pending->admission->checking, 1) >= MOST_CHECKING)
        count_refusal("readers");
    else if (spend_budget(pending))
        pending->confirmed = decide_and_write(pending, patience_of(pending));
    atomic_fetch_sub(&pending->admission->checking, 1);
}

/* Until when reads that failed are tried again, or 0. */
static millis retry_until(const struct pending *pending)
{
    if (cannot_answer(pending))
        return pending->deadline;
    /* The cache will do, but the longer it has had, the surer it is to show the latest change. */
    bool failed = !pending->confirmed && *pending->error.message;
    return failed && has_open_group(pending) ? patience_of(pending) : 0;
}

static void read_live(struct pending *pending)
{
    /* A denial may rest on a queue that the cache has not seen yet, and a rerun on a change. */
    const struct decision *decision = &pending->decision;
    bool is_rerun = has_open_group(pending) && decision->app && decision->app->state &&
                    pending->review.hook != HOOK_PODGROUP;
    if (!cannot_answer(pending) && !decision->denial && !is_rerun)
        check(pending);
    else if (spend_budget(pending))
        pending->confirmed = decide_and_write(pending, patience_of(pending));

    /* What a real pod needs was stored before it, so the watch is about to show it. */
    if (pending->view.mode == VIEW_CACHED || pending->view.failed) {
        thread_sleep(WATCH_LAG);
        pending_settle_from_cache(pending);
    }
    for (millis pause = 2 * WATCH_LAG; clock_now() < retry_until(pending) && spend_budget(pending);
         pause *= 2) {
        pending->confirmed = decide_and_write(pending, retry_until(pending));
        if (clock_now() + pause >= retry_until(pending) || !thread_sleep(pause))
            return;
    }
}

/* One executor of a run reads at a time, and most of the others then find the answer cached. */
static void read_for_executor(struct pending *pending)
{
    const struct spark_pod *pod = pending->review.pod;
    struct flights *flights = &pending->admission->flights;
    struct flight flight = {.key = arena_printf(pending->request->arena, "%s/%s", pod->namespace,
                                                text_or(pod->app, text_or(pod->run, "")))};
    millis deadline = cannot_answer(pending) ? pending->deadline : patience_of(pending);
    while (!flight_begin(flights, &flight, deadline))
        if (pending_settle_from_cache(pending) || clock_now() >= deadline)
            return;
    if (!pending_settle_from_cache(pending))
        read_live(pending);
    flight_end(flights, &flight);
}

/* Settings come only once. Those that the cache shows to be genuine are worth every effort. */
static void read_for_settings(struct pending *pending)
{
    if (!pending_wants_write(pending) && thread_sleep(WATCH_LAG) &&
        pending_settle_from_cache(pending))
        return;
    for (millis pause = WATCH_LAG; clock_now() < pending->deadline; pause *= 2) {
        enum reader reader = pending_wants_write(pending) ? READER_KNOWN_JOB : READER_OTHER_DRIVER;
        if (budget_spend(&pending->admission->budgets[reader]))
            pending->confirmed = decide_and_write(pending, pending->deadline);
        else if (reader == READER_OTHER_DRIVER)
            return;
        if (pending->confirmed || clock_now() + pause >= pending->deadline || !thread_sleep(pause))
            return;
    }
}

void pending_read(struct pending *pending)
{
    if (pending->review.hook == HOOK_EXECUTOR)
        read_for_executor(pending);
    else if (pending->review.hook == HOOK_SETTINGS)
        read_for_settings(pending);
    else
        read_live(pending);
}
