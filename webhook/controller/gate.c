#include "webhook/controller/gate.h"

#include "lib/base/log.h"
#include "lib/base/metrics.h"
#include "lib/base/text.h"

#define CALL_TIME (15 * SECOND)

METRIC(writes, METRIC_COUNTER, "spark_gang_gate_writes_total",
       "Writes to gated pods and to the objects that stand for them.", {"action", "result"},
       {METRIC_VALUES(WRITE_ACTIONS), METRIC_VALUES(WRITE_RESULTS)});

enum write_result gate_write(const struct cluster *cluster, const struct write *write,
                             millis deadline, struct error *error)
{
    ARENA(arena);
    bool creates = text_is(write->method, "POST");
    const char *path =
        kube_path(arena, &write->kind->resource, write->namespace, creates ? NULL : write->name);
    struct kube_call call = {write->method,
                             write->is_of_status ? arena_printf(arena, "%s/status", path) : path,
                             write->body, .deadline = deadline};
    bool audit = cluster->settings->audit;
    if (audit)
        writer_count_audit(write->action);
    bool is_real = !audit && cluster->client;
    if (!is_real || kube_send(cluster->client, &call, NULL, error)) {
        if (is_real)
            metric_add(&writes, write->action, "ok", 1);
        log_info(is_real ? "written" : "audit: would write", "action", write->action, "kind",
                 write->kind->kind, "namespace", write->namespace, "name", write->name, "why",
                 write->why);
        return WRITE_DONE;
    }
    bool is_gone = error->status == HTTP_NOT_FOUND && !creates;
    bool is_stale = is_gone || error->status == HTTP_CONFLICT;
    metric_add(&writes, write->action, is_stale ? "conflict" : "error", 1);
    if (is_gone && text_is(write->method, "DELETE"))
        return WRITE_DONE;
    fail_in(error, "cannot write %s %s/%s (%s)", write->kind->kind, write->namespace, write->name,
            write->action);
    return is_stale ? WRITE_STALE : WRITE_FAILED;
}

struct pass {
    struct cluster *cluster;
    struct arena *arena;
    struct list notices; /* Of the writes that were made. */
    enum write_result result;
    struct error *error;
};

/* Until the watch shows a write, the cache calls for it again. */
static const char *memo_key(struct arena *arena, const struct write *write)
{
    return arena_printf(arena, "gate/%s/%s/%s/%s/%s", write->kind->kind, write->namespace,
                        write->name, write->why, text_or(write->version, ""));
}

static bool was_just_made(const struct pass *pass, const struct write *write)
{
    return memo_get(pass->cluster->recent, pass->arena, memo_key(pass->arena, write), NULL);
}

static enum write_result make(struct pass *pass, const struct write *write)
{
    struct error error = {0};
    enum write_result result = gate_write(pass->cluster, write, clock_now() + CALL_TIME, &error);
    /* A write that rests on the cache can do no better until the cache has changed. */
    if (result == WRITE_DONE || (result == WRITE_STALE && write->cache_suffices))
        memo_put(pass->cluster->recent, memo_key(pass->arena, write), NULL, NULL);
    if (result == WRITE_DONE && write->notice)
        list_append(pass->arena, &pass->notices, write->notice);
    if (result == WRITE_FAILED)
        *pass->error = error;
    if (result == WRITE_FAILED || pass->result == WRITE_DONE)
        pass->result = result;
    return result;
}

/* Returns whether any write is left that needs live reads. */
static bool write_from_cache(struct pass *pass, struct list planned)
{
    bool needs_reads = false;
    list_each(const struct write, write, planned) {
        if (was_just_made(pass, write))
            pass->result = pass->result == WRITE_DONE ? WRITE_STALE : pass->result;
        else if (write->cache_suffices || pass->cluster->settings->audit)
            make(pass, write);
        else
            needs_reads = true;
    }
    return needs_reads;
}

static void write_from_live_reads(struct pass *pass, struct list planned)
{
    bool made_all = true;
    list_each(const struct write, write, planned) {
        if (write->cache_suffices && was_just_made(pass, write))
            made_all = false;
        else if (made_all || !write->needs_earlier)
            made_all &= make(pass, write) == WRITE_DONE;
    }
    if (pass->result == WRITE_DONE && !made_all)
        pass->result = WRITE_STALE;
}

enum write_result gate_reconcile(struct cluster *cluster, struct arena *arena,
                                 const struct scheduler *scheduler, struct job_key key,
                                 struct decision *decision, struct error *error)
{
    struct pass pass = {cluster, arena, .result = WRITE_DONE, error};
    struct view view;
    view_open(&view, cluster, arena, VIEW_CACHED, 0);
    view.recent = NULL;
    *decision = planner_reconcile(&view.plan, scheduler, key);
    /* Without its application a job would be taken for a plain one. */
    if (write_from_cache(&pass, decision->writes) || view.app_unknown) {
        view_open(&view, cluster, arena, VIEW_LIVE, clock_now() + CALL_TIME);
        *decision = planner_reconcile(&view.plan, scheduler, key);
        if (view.failed) {
            *error = view.error;
            return WRITE_FAILED;
        }
        write_from_live_reads(&pass, decision->writes);
    }
    list_each(const struct notice, notice, pass.notices)
        list_append(arena, &decision->notices, notice);
    return cluster->settings->audit ? WRITE_DONE : pass.result;
}
