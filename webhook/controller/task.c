#include "webhook/controller/task.h"

#include "lib/base/log.h"
#include "lib/base/thread.h"
#include "lib/plan/state.h"
#include "webhook/cluster/shortcut.h"
#include "webhook/controller/events.h"

#define WORK_TIME (15 * SECOND)

/* Replicas release a job's room at different moments, so that the second sees the first's write. */
#define RELEASE_SPREAD ((millis)300)

/* Long enough for another replica's write to reach our cache. */
#define STANDBY_TIME ((millis)500)

/* Spark asks for several executors within that time, and an executor takes seconds to start. */
#define GATHERING_TIME ((millis)200)

struct task {
    struct tasks *shared;
    struct cluster *cluster;
    const struct work *work;
    const struct scheduler *scheduler;
    bool may_delete;
    struct arena *arena;
    struct view view;
    struct decision decision;
    struct list told; /* Behind a gate: the notices of the writes that any decision has made. */
    bool has_lost_race;
};

static bool decide(void *context, enum view_mode mode)
{
    struct task *task = context;
    view_open(&task->view, task->cluster, task->arena, mode, clock_now() + WORK_TIME);
    /* An object that admission read a moment ago may be the one whose deletion we are told of. */
    if (mode == VIEW_CACHED || !task->scheduler->gate)
        task->view.recent = NULL;
    task->decision = planner_reconcile(&task->view.plan, task->scheduler, task->work->key);
    return !task->view.failed;
}

static enum write_result write_group(struct task *task, const struct write *write,
                                     struct error *error)
{
    struct decision *decision = &task->decision;
    enum write_result result =
        writer_send(task->cluster, decision, write, clock_now() + WORK_TIME, error);
    if (result == WRITE_DONE && !decision->routine)
        list_append(task->arena, &decision->notices, writer_notice(task->arena, decision));
    return result;
}

/* The group has to stay, but it can give up its reservation. */
static void keep_for_pod(struct task *task, const char *pod)
{
    static const struct notice_code in_use = {"GroupInUse", SEVERITY_INFO};
    struct decision *decision = &task->decision;
    const struct group *group = decision->stored;
    log_info("group is kept for a pod that names it", "namespace", group->namespace, "group",
             group->name, "pod", pod);
    const char *cause = arena_printf(task->arena,
                                     "%s is no longer needed, but pod %s names it, so it is kept "
                                     "with no reservation until that pod has gone",
                                     group_describe(task->arena, group), pod);
    list_append(task->arena, &decision->notices,
                ARENA_MAKE(task->arena, struct notice, &in_use, cause));
    references_note_block(&task->shared->references, group);
    workqueue_add(task->shared->deletions, task->work->key,
                  references_wait(&task->shared->references, group));
}

/* The group's room goes back at once. The group itself has to wait for a list of pods. */
static void release(struct task *task)
{
    task->decision.action = ACTION_EMPTY;
    task->decision.routine = true;
    workqueue_add(task->shared->deletions, task->work->key, DELETION_DELAY);
}

/* A time that is noted under `key`, unless one already is and it is not to be `renewed`. */
static millis noted_time(const struct task *task, const char *key, millis time, bool renewed)
{
    const void *noted = NULL;
    if (!renewed && memo_get(task->shared->times, task->arena, key, &noted))
        return *(const millis *)noted;
    AUTO(arena_release) struct arena *arena = arena_sized(sizeof time);
    memo_put(task->shared->times, key, arena, ARENA_COPY(arena, time));
    return time;
}

/* Only a list that began after this can show that no pod names the group as it is now. */
static millis deletable_since(const struct task *task, bool renewed)
{
    const struct group *group = task->decision.stored;
    return noted_time(task, arena_printf(task->arena, "delete/%s/%s", group->uid, group->version),
                      clock_now(), renewed);
}

static const json_t *recall_pods(const struct task *task)
{
    return references_recall(&task->shared->references, task->arena, task->work->key.namespace,
                             deletable_since(task, false));
}

/* It is stale after a list, which can take long enough for the job to be submitted again. */
static enum write_result delete_unless_named(struct task *task, const struct write *write,
                                             struct error *error)
{
    struct references *references = &task->shared->references;
    const char *namespace = task->work->key.namespace;
    const json_t *listing = recall_pods(task);
    millis pause = listing ? 0 : references_pause(references, namespace);
    if (pause > 0) {
        workqueue_add(task->shared->deletions, task->work->key, pause);
        return WRITE_DONE;
    }
    if (!listing)
        /* The clock counts in milliseconds, and the list must be seen to begin later. */
        return thread_sleep(1) &&
                       references_list(references, task->cluster->client, namespace, error)
                   ? WRITE_STALE
                   : WRITE_FAILED;
    const char *pod = references_find(listing, task->decision.stored);
    if (!pod)
        return write_group(task, write, error);
    keep_for_pod(task, pod);
    deletable_since(task, true);
    return WRITE_DONE;
}

static enum write_result make_for_group(void *context, const struct write *write,
                                        struct error *error)
{
    struct task *task = context;
    if (task->decision.action != ACTION_DELETE)
        return write_group(task, write, error);
    if (task->may_delete)
        return delete_unless_named(task, write, error);
    workqueue_add(task->shared->deletions, task->work->key, DELETION_DELAY);
    return WRITE_DONE;
}

static bool may_be_written(const struct task *task)
{
    enum view_mode mode = task->view.mode;
    if (mode == VIEW_LIVE || (mode == VIEW_CACHED && shortcut_deletes(&task->decision)))
        return true;
    /* Another replica has been first. If more is to be done, the watch will show that. */
    bool is_done = mode == VIEW_NAMED && task->view.confirmed_driver && !task->decision.wanted &&
                   !(task->may_delete && task->decision.action == ACTION_DELETE);
    return is_done || shortcut_reconciles(&task->view, &task->decision);
}

static bool decide_for_write(void *context, enum view_mode mode)
{
    struct task *task = context;
    if (!decide(task, mode) || !may_be_written(task))
        return false;
    if (task->decision.action == ACTION_DELETE && task->decision.wanted)
        release(task);
    return true;
}

/* By the cache's decision, the cheapest view whose own is likely to be good enough. */
static enum view_mode first_view(const struct decision *decision)
{
    if (shortcut_deletes(decision))
        return VIEW_CACHED;
    return shortcut_may_reconcile(decision) ? VIEW_BRIEF : VIEW_LIVE;
}

/* Nothing changes in audit mode, so the same write would be decided on for ever. */
static void audit_once(struct task *task, struct error *error)
{
    const struct decision *decision = &task->decision;
    const char *key = arena_printf(task->arena, "%s/%s/%s", task->work->key.namespace,
                                   decision->group_name, decision->why);
    if (memo_get(task->shared->reported, task->arena, key, NULL))
        return;
    memo_put(task->shared->reported, key, NULL, NULL);
    writer_send(task->cluster, decision, writer_list(task->arena, decision).items[0], 0, error);
}

/*
 * The cache has no executor of a run once its sample is deleted. An application in cluster mode has
 * a driver, which the cache would show.
 */
static bool may_have_unseen_pods(const struct task *task)
{
    const struct decision *decision = &task->decision;
    if (!task->may_delete || !decision->group_name || decision->pod ||
        store_absent(cluster_store(task->cluster, kinds_find(RECORD_GROUP, task->scheduler))))
        return false;
    return task->work->key.scope == SCOPE_RUN || (decision->app && decision->app->client_mode);
}

/* How long this replica is still to wait before it releases the group's room. */
static millis release_delay(const struct task *task)
{
    const struct group *group = task->decision.stored;
    millis due = clock_now() + clock_jitter(2 * RELEASE_SPREAD) - 2 * RELEASE_SPREAD;
    return noted_time(task, arena_printf(task->arena, "release/%s", group->uid), due, false) -
           clock_now();
}

/* Queues the job again if its write is not due yet, or is for a deleter. Returns whether it has. */
static bool put_off(const struct task *task)
{
    const struct decision *decision = &task->decision;
    struct tasks *shared = task->shared;
    bool ends = decision->action == ACTION_DELETE || decision->action == ACTION_EMPTY;
    bool is_brief = shortcut_may_reconcile(decision);
    millis delay = ends && is_brief ? release_delay(task) : 0;
    if (delay > 0) {
        workqueue_add(shared->jobs, task->work->key, delay);
        return true;
    }
    /* A job with no driver may only seem to have ended, each time that it loses an executor. */
    bool has_surely_ended = decision->pod || (decision->app && !decision->app->client_mode);
    if (decision->action != ACTION_DELETE || (decision->wanted && has_surely_ended))
        return false;
    if (!decision->wanted)
        delay = references_wait(&shared->references, decision->stored);
    if (!decision->wanted && delay <= 0 && !recall_pods(task))
        delay = references_pause(&shared->references, task->work->key.namespace);
    if (delay <= 0 && task->may_delete)
        return false;
    workqueue_add(shared->deletions, task->work->key, delay > 0 ? delay : DELETION_DELAY);
    return true;
}

/* Asks for the next look, and tells the job's owner. */
static bool follow_up(struct task *task, struct error *error)
{
    const struct decision *decision = &task->decision;
    if (decision->again_at)
        workqueue_add(task->shared->jobs, task->work->key,
                      (decision->again_at - time(NULL)) * SECOND);
    list_each(const struct notice, notice, decision->notices)
        if (!events_emit(task->cluster, task->shared->reported, decision, notice,
                         clock_now() + WORK_TIME, error))
            return false;
    return true;
}

/* Until the watch shows a write, the cache calls for it again. */
static const char *memo_key(struct arena *arena, const struct write *write)
{
    return arena_printf(arena, "gate/%s/%s/%s/%s/%s", write->kind->kind, write->namespace,
                        write->name, write->why, text_or(write->version, ""));
}

static bool was_just_made(const struct task *task, const struct write *write)
{
    return memo_get(task->cluster->recent, task->arena, memo_key(task->arena, write), NULL);
}

/*
 * Replicas would race for each of a job's pods. So the one that loses a race stands by: it makes a
 * write only once that has been due for a moment, and takes over if it then succeeds.
 */
static const char *standby_key(const struct task *task)
{
    return arena_printf(task->arena, "standby/%s/%s", task->work->key.namespace,
                        task->work->key.name);
}

static bool stands_by(const struct task *task)
{
    const void *noted = NULL;
    return memo_get(task->shared->times, task->arena, standby_key(task), &noted) && noted;
}

static void note_race(struct task *task, const struct write *write, enum write_result result,
                      const struct error *error)
{
    /* The gatekeeper writes to its own objects too, so a conflict there shows no other replica. */
    bool is_only_ours = write->kind == &kube_pods || text_is(write->method, "POST");
    if (is_only_ours && result == WRITE_STALE && error->status == HTTP_CONFLICT) {
        task->has_lost_race = true;
        noted_time(task, standby_key(task), clock_now(), true);
    } else if (result == WRITE_DONE && stands_by(task)) {
        memo_put(task->shared->times, standby_key(task), NULL, NULL);
    }
}

/* Whether a write has been due for less than `time`. If so, the job is queued again for then. */
static bool is_put_off(const struct task *task, const struct write *write, millis time)
{
    millis due_since = noted_time(task, memo_key(task->arena, write), clock_now(), false);
    millis delay = due_since + time - clock_now();
    if (delay > 0)
        workqueue_add(task->shared->jobs, task->work->key, delay);
    return delay > 0;
}

static enum write_result make_for_gate(void *context, const struct write *write,
                                       struct error *error)
{
    struct task *task = context;
    if (task->has_lost_race || (write->cache_suffices && was_just_made(task, write)))
        return WRITE_STALE;
    if (write->can_gather && is_put_off(task, write, GATHERING_TIME))
        return WRITE_DONE;
    struct error own = {0}; /* A conflict must not hide an earlier write's failure. */
    enum write_result result =
        writer_send(task->cluster, &task->decision, write, clock_now() + WORK_TIME, &own);
    note_race(task, write, result, &own);
    /* A write that rests on the cache can do no better until the cache has changed. */
    if (result == WRITE_DONE || (result == WRITE_STALE && write->cache_suffices))
        memo_put(task->cluster->recent, memo_key(task->arena, write), NULL, NULL);
    if (result == WRITE_DONE && write->notice)
        list_append(task->arena, &task->told, write->notice);
    if (result == WRITE_FAILED)
        *error = own;
    return result;
}

static enum write_result run_for_gate(struct task *task, struct error *error)
{
    /* The deleters' queue may have the same key at the same time. */
    if (task->may_delete || task->scheduler != settings_gatekeeper(task->cluster->settings))
        return WRITE_DONE;
    struct decision *decision = &task->decision;
    bool audit = task->cluster->settings->audit;
    decide(task, VIEW_CACHED);
    if (decision->writes.count && stands_by(task) &&
        is_put_off(task, decision->writes.items[0], STANDBY_TIME))
        return WRITE_DONE;
    /* Without its application a job would be taken for a plain one. */
    bool needs_reads = task->view.app_unknown;
    enum write_result result = WRITE_DONE;
    list_each(const struct write, write, decision->writes) {
        if (was_just_made(task, write))
            result = write_worst(result, WRITE_STALE);
        else if (write->cache_suffices || audit)
            result = write_worst(result, make_for_gate(task, write, error));
        else
            needs_reads = true;
    }
    /* One attempt: after a conflict the job is queued again, by when the cache may do. */
    struct writer writer = {task, &task->view, decision, decide, make_for_gate, .attempts = 1};
    if (needs_reads && !task->has_lost_race)
        result = write_worst(result, writer_run(&writer, VIEW_LIVE, error));
    list_each(const struct notice, notice, task->told)
        list_append(task->arena, &decision->notices, notice);
    return audit && result == WRITE_STALE ? WRITE_DONE : result;
}

static enum write_result run_for_group(struct task *task, struct error *error)
{
    const struct decision *decision = &task->decision;
    decide(task, VIEW_CACHED);
    if (task->view.owner_unknown && !decide(task, VIEW_FILLING)) {
        *error = task->view.error;
        return WRITE_FAILED;
    }
    if (task->cluster->settings->audit) {
        if (decision->action != ACTION_NONE)
            audit_once(task, error);
        return WRITE_DONE;
    }
    if (put_off(task) || (decision->action == ACTION_NONE && !may_have_unseen_pods(task)))
        return WRITE_DONE;
    struct writer writer = {task,           &task->view,   decision, decide_for_write,
                            make_for_group, WRITE_ATTEMPTS};
    enum write_result result = writer_run(&writer, first_view(decision), error);
    if (result != WRITE_FAILED && task->view.mode == VIEW_LIVE && decision->executor)
        cluster_resample(task->cluster, decision->executor, task->view.deadline);
    return result;
}

static void log_decision(const struct task *task)
{
    const struct decision *decision = &task->decision;
    struct job_key key = task->work->key;
    if (!log_is_on(LOG_DEBUG) || !(decision->stored || decision->wanted || decision->gatekeeper))
        return;
    const struct group *group = decision->wanted ? decision->wanted : decision->stored;
    log_at(LOG_DEBUG, "decided", "namespace", key.namespace,
           key.scope == SCOPE_RUN ? "run" : "application", key.name, "scheduler",
           task->scheduler->title, "state", group ? state_name(decision->state) : NULL, "action",
           group ? writer_action_name(decision->action) : NULL, "why",
           decision->action == ACTION_NONE ? NULL : decision->why, "group", decision->group_name,
           "queue", group ? group->queue : NULL, "reserves",
           group ? resources_describe(task->arena, group->min_resources) : NULL, "writes",
           group ? NULL : arena_printf(task->arena, "%zu", decision->writes.count));
}

enum write_result task_run(struct tasks *shared, const struct work *work,
                           const struct scheduler *scheduler, bool may_delete, struct error *error)
{
    ARENA(arena);
    struct task task = {shared, shared->cluster, work, scheduler, may_delete, arena};
    enum write_result result =
        scheduler->gate ? run_for_gate(&task, error) : run_for_group(&task, error);
    log_decision(&task);
    return result != WRITE_FAILED && follow_up(&task, error) ? result : WRITE_FAILED;
}
