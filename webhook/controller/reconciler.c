#include "webhook/controller/reconciler.h"

#include "lib/base/log.h"
#include "lib/base/metrics.h"
#include "lib/base/text.h"
#include "lib/base/thread.h"
#include "webhook/cluster/view.h"
#include "webhook/controller/census.h"
#include "webhook/controller/events.h"
#include "webhook/controller/workqueue.h"
#include "webhook/controller/writer.h"

#include <malloc.h>
#include <stdatomic.h>
#include <stdlib.h>

#define WORK_TIME (15 * SECOND)
#define TICK ((millis)250)
#define SURVEY_PAUSE SECOND
#define SURVEY_INTERVAL (10 * MINUTE)

/* A job's pods go one by one. Waiting a moment makes one deletion of what would be many tries. */
#define DELETION_DELAY ((millis)250)

enum { WORKERS = 4 };

static const struct metric reconciles = {
    METRIC_COUNTER, "spark_gang_reconciles_total", "Jobs looked at by the reconciler.", {"result"}};
static const struct metric backlog = {METRIC_GAUGE, "spark_gang_reconcile_queue_depth",
                                      "Jobs waiting for the reconciler."};

struct reconciler {
    const struct backend *backend;
    struct events *events;

    /* Deletions have a thread of their own: their census is slow, and pods wait for the others. */
    struct workqueue *jobs, *deletions;
    struct census census;

    atomic_bool started;
    atomic_bool turns_due;  /* A group may be waiting for its turn to step down, or have lost it. */
    atomic_bool survey_due; /* Something changed that any job might depend on. */
    pthread_t workers[WORKERS], sweeper, surveyor;
};

struct reconciler *reconciler_new(const struct backend *backend)
{
    struct reconciler *reconciler = must(malloc(sizeof *reconciler));
    *reconciler =
        (struct reconciler){backend, events_new(backend), workqueue_new(), workqueue_new()};
    return reconciler;
}

static bool is_batch_pod(const struct reconciler *reconciler, const struct spark_pod *pod)
{
    return gang_group_named(GANG_VOLCANO, pod->marks) ||
           gang_group_named(GANG_COSCHEDULING, pod->marks) ||
           text_among(pod->scheduler_name, reconciler->backend->settings.names[GANG_YUNIKORN]);
}

static void notice_pod(struct reconciler *reconciler, const struct spark_pod *pod)
{
    /* A driver on any scheduler decides how long the group of its executors lasts. */
    if (!pod || (pod->role != SPARK_DRIVER && !is_batch_pod(reconciler, pod)))
        return;
    if (pod->launcher == SPARK_KUBEFLOW)
        workqueue_add(reconciler->jobs, (struct gang_key){pod->namespace, .app = pod->app}, 0);
    workqueue_add(reconciler->jobs, (struct gang_key){pod->namespace, .run = pod->run}, 0);
}

static void notice_app(struct reconciler *reconciler, const struct spark_app *app)
{
    ARENA(arena);
    struct store *drivers = cluster_store(reconciler->backend->cluster, KIND_DRIVERS);
    notice_pod(reconciler, store_get(drivers, arena, BY_APP, app->namespace, app->name));
    if (app->launcher == SPARK_KUBEFLOW)
        workqueue_add(reconciler->jobs, (struct gang_key){app->namespace, .app = app->name}, 0);
}

static void notice_group(struct reconciler *reconciler, const struct gang_group *group)
{
    ARENA(arena);
    struct cluster *cluster = reconciler->backend->cluster;
    struct gang_key key = gang_group_key(arena, group);
    workqueue_add(reconciler->jobs, key, 0);
    if (gang_ledger_may_lower(group))
        reconciler->turns_due = true;

    /* A run with no driver may be alive though its sampled executor has gone. Only a list tells. */
    struct store *groups = cluster_store(cluster, kind_of_groups(group->scheduler));
    bool driverless =
        !store_get(cluster_store(cluster, KIND_DRIVERS), arena, key.run ? BY_RUN : BY_APP,
                   key.namespace, text_or(key.run, key.app));
    if (driverless && group->basis.mode &&
        !store_get(groups, arena, BY_NAME, key.namespace, group->name))
        workqueue_add(reconciler->deletions, key, DELETION_DELAY);
}

void reconciler_notice(void *context, enum cluster_kind kind, const void *record)
{
    struct reconciler *reconciler = context;
    if (!reconciler->started)
        return;
    if (kind == KIND_VOLCANO_GROUPS || kind == KIND_COSCHEDULING_GROUPS) {
        notice_group(reconciler, record);
    } else if (kind == KIND_DRIVERS || kind == KIND_EXECUTORS) {
        notice_pod(reconciler, record);
    } else if (kind == KIND_KUBEFLOW_APPS || kind == KIND_APACHE_APPS) {
        notice_app(reconciler, record);
    } else if (kind != KIND_QUOTAS) {
        reconciler->survey_due = true;
    }
}

/* One scheduler's part of one key. */
struct task {
    struct reconciler *reconciler;
    const struct work *work;
    enum gang_scheduler scheduler;
    bool may_delete;
    struct arena *arena;
    struct view view;
    struct gang_plan plan;
};

static bool plan(struct task *task, enum view_mode mode, struct error *error)
{
    view_open(&task->view, task->reconciler->backend, task->arena, mode, clock_now() + WORK_TIME);
    /* It would hide the deletion that brought us here, and no later event would. */
    task->view.recent = NULL;
    task->plan = gang_reconcile(&task->view.context, task->scheduler, task->work->key);
    if (task->view.failed)
        *error = task->view.error;
    return !task->view.failed;
}

static void note_write(struct task *task)
{
    static const char *const reasons[] = {[GANG_CREATE] = "GroupCreated",
                                          [GANG_UPDATE] = "GroupCorrected",
                                          [GANG_DELETE] = "GroupDeleted"};
    static const char *const verbs[] = {
        [GANG_CREATE] = "created", [GANG_UPDATE] = "corrected", [GANG_DELETE] = "deleted"};
    const struct gang_write *write = &task->plan.write;
    if (write->routine)
        return;
    struct gang_notice *notice = ARENA_NEW(task->arena, struct gang_notice);
    *notice = (struct gang_notice){reasons[write->action],
                                   arena_printf(task->arena, "%s PodGroup %s: %s",
                                                verbs[write->action], write->name, write->why),
                                   true};
    list_append(task->arena, &task->plan.notices, notice);
}

enum outcome { FINISHED, BLOCKED, FAILED };

static enum outcome write_from_live_reads(struct task *task, struct error *error)
{
    struct reconciler *reconciler = task->reconciler;
    const struct backend *backend = reconciler->backend;
    const struct gang_write *write = &task->plan.write;
    for (int attempt = 0; attempt < WRITE_ATTEMPTS; attempt++) {
        if (!plan(task, VIEW_LIVE, error))
            return FAILED;
        if (!write->action || (write->action == GANG_DELETE && !task->may_delete))
            return FINISHED;
        if (write->action == GANG_DELETE &&
            !census_is_fresh(&reconciler->census, write->namespace, task->work->added)) {
            /* That can take long enough for the job to be resubmitted, so plan again after it. */
            if (!census_take(&reconciler->census, backend->client, write->namespace, error))
                return FAILED;
            continue;
        }
        bool blocked = write->action == GANG_DELETE && census_names(&reconciler->census, write);
        if (blocked)
            task->plan.write = task->plan.otherwise;
        if (!write->action)
            return BLOCKED;
        enum write_result result = writer_apply(backend, write, task->view.deadline, error);
        if (result == WRITE_DONE)
            note_write(task);
        if (result != WRITE_STALE)
            return result == WRITE_DONE ? FINISHED : FAILED;
    }
    return BLOCKED;
}

/* Nothing changes in audit mode, so the same write would be planned for ever. */
static void audit_once(struct task *task, struct error *error)
{
    const struct gang_write *write = &task->plan.write;
    uint64_t id = text_hash(text_hash(TEXT_HASH_SEED, write->namespace), write->name);
    if (write->action && events_first_time(task->reconciler->events, text_hash(id, write->why)))
        writer_apply(task->reconciler->backend, write, 0, error);
}

/* See notice_group. An application in cluster mode has a driver, which the cache would show. */
static bool may_be_unseen(const struct task *task)
{
    const struct spark_app *app = task->plan.app;
    return task->may_delete && task->plan.group && !task->plan.pod &&
           (task->work->key.run || (app && app->client_mode));
}

static enum outcome run_task(struct task *task, struct error *error)
{
    struct reconciler *reconciler = task->reconciler;
    plan(task, VIEW_CACHED, error);
    if (task->view.owner_unknown && !plan(task, VIEW_FILLING, error))
        return FAILED;

    enum outcome outcome = FINISHED;
    enum gang_action action = task->plan.write.action;
    if (reconciler->backend->audit)
        audit_once(task, error);
    else if (action ? action != GANG_DELETE || task->may_delete : may_be_unseen(task))
        outcome = write_from_live_reads(task, error);
    if (outcome == FAILED)
        return FAILED;

    if (task->plan.write.action == GANG_DELETE && !task->may_delete && !reconciler->backend->audit)
        workqueue_add(reconciler->deletions, task->work->key, DELETION_DELAY);
    if (task->plan.again_at)
        workqueue_add(reconciler->jobs, task->work->key,
                      (task->plan.again_at - task->view.context.now) * SECOND);
    for (size_t i = 0; i < task->plan.notices.count; i++)
        if (!events_emit(reconciler->events, &task->plan, task->plan.notices.items[i],
                         clock_now() + WORK_TIME, error))
            return FAILED;
    return outcome;
}

static bool reconcile(struct reconciler *reconciler, const struct work *work, bool may_delete)
{
    bool finished = true;
    bool failed = false;
    for (enum gang_scheduler scheduler = 0; scheduler < GANG_SCHEDULERS; scheduler++) {
        ARENA(arena);
        struct error error;
        struct task task = {reconciler, work, scheduler, may_delete, arena};
        enum outcome outcome = run_task(&task, &error);
        finished &= outcome == FINISHED;
        failed |= outcome == FAILED;
        if (outcome == FAILED && !threads_stopping())
            log_warn("cannot reconcile; will try again", "namespace", work->key.namespace,
                     "application", work->key.app, "run", work->key.run, "error", error.message);
    }
    metric_add(&reconciles, failed ? "error" : "ok", NULL, 1);
    return finished;
}

static void *work_on_jobs(void *context)
{
    struct reconciler *reconciler = context;
    for (struct work work; workqueue_take(reconciler->jobs, &work);)
        workqueue_done(reconciler->jobs, &work, reconcile(reconciler, &work, false));
    return NULL;
}

static void *work_on_deletions(void *context)
{
    struct reconciler *reconciler = context;
    for (struct work work; workqueue_take(reconciler->deletions, &work);) {
        workqueue_done(reconciler->deletions, &work, reconcile(reconciler, &work, true));
        if (!workqueue_depth(reconciler->deletions))
            census_clear(&reconciler->census);
    }
    return NULL;
}

/* Queues every job that has a group or a pod. Looking at one that is right costs no API call. */
static void survey(struct reconciler *reconciler)
{
    for (enum cluster_kind kind = 0; kind <= KIND_EXECUTORS; kind++) {
        ARENA(arena);
        struct list records = store_all(cluster_store(reconciler->backend->cluster, kind), arena);
        for (size_t i = 0; i < records.count; i++)
            reconciler_notice(reconciler, kind, records.items[i]);
    }
}

/* Whose turn it is depends on other jobs, so no change to a job's own objects announces it. */
static void notice_turns(struct reconciler *reconciler)
{
    ARENA(arena);
    struct cluster *cluster = reconciler->backend->cluster;
    struct list turns = cluster_turns(cluster, arena, 0);
    for (size_t i = 0; i < turns.count; i++)
        notice_group(reconciler, ((const struct gang_turn *)turns.items[i])->group);
    for (int kind = 0; kind < GANG_GROUP_KINDS; kind++) {
        struct list groups =
            store_all(cluster_store(cluster, kind_of_groups((enum gang_scheduler)kind)), arena);
        for (size_t i = 0; i < groups.count; i++) {
            const struct gang_group *group = groups.items[i];
            if (group->stepping_since)
                notice_group(reconciler, group);
            else if (gang_ledger_may_lower(group))
                reconciler->turns_due = true;
        }
    }
}

static void *keep_surveying(void *context)
{
    struct reconciler *reconciler = context;
    while (!cluster_synced(reconciler->backend->cluster))
        if (!thread_sleep(TICK / 10))
            return NULL;
    reconciler->started = true;
    reconciler->survey_due = true;
    millis last = clock_now() - SURVEY_PAUSE;
    millis last_turns = 0;
    bool surveying = false;
    do {
        if (clock_now() - last_turns >= TURNS_MAX_AGE &&
            atomic_exchange(&reconciler->turns_due, false)) {
            notice_turns(reconciler);
            last_turns = clock_now();
        }
        size_t depth = workqueue_depth(reconciler->jobs);
        metric_set(&backlog, NULL, NULL, (double)(depth + workqueue_depth(reconciler->deletions)));
        if (surveying && !depth)
            malloc_trim(0); /* Give back what the survey's work items took. */
        surveying &= depth > 0;
        millis since = clock_now() - last;
        if (since >= SURVEY_INTERVAL ||
            (since >= SURVEY_PAUSE && atomic_exchange(&reconciler->survey_due, false))) {
            survey(reconciler);
            last = clock_now();
            surveying = true;
        }
    } while (thread_sleep(TICK));
    return NULL;
}

void reconciler_start(struct reconciler *reconciler)
{
    metric_add(&reconciles, "error", NULL, 0);
    for (size_t i = 0; i < WORKERS; i++)
        reconciler->workers[i] = thread_start("reconciler", work_on_jobs, reconciler);
    reconciler->sweeper = thread_start("sweeper", work_on_deletions, reconciler);
    reconciler->surveyor = thread_start("surveyor", keep_surveying, reconciler);
}

void reconciler_join(struct reconciler *reconciler)
{
    workqueue_close(reconciler->jobs);
    workqueue_close(reconciler->deletions);
    for (size_t i = 0; i < WORKERS; i++)
        pthread_join(reconciler->workers[i], NULL);
    pthread_join(reconciler->sweeper, NULL);
    pthread_join(reconciler->surveyor, NULL);
}

void reconciler_free(struct reconciler *reconciler)
{
    workqueue_free(reconciler->jobs);
    workqueue_free(reconciler->deletions);
    census_clear(&reconciler->census);
    events_free(reconciler->events);
    free(reconciler);
}
