#include "webhook/controller/reconciler.h"

#include "lib/base/log.h"
#include "lib/base/metrics.h"
#include "lib/base/thread.h"
#include "lib/plan/quota.h"
#include "lib/registry/registry.h"
#include "webhook/cluster/lines.h"
#include "webhook/controller/reporter.h"
#include "webhook/controller/task.h"

#include <malloc.h>
#include <stdatomic.h>
#include <stdlib.h>

#define TICK ((millis)50)
#define RESYNC_PAUSE SECOND
#define RESYNC_INTERVAL (10 * MINUTE)
#define DISCOVERY_INTERVAL MINUTE

enum { WORKERS = 8, WORKERS_PER_NAMESPACE = 4, DELETERS = 4, REMEMBERED_REPORTS = 32768 };

METRIC(reconciles, METRIC_COUNTER, "spark_gang_reconciles_total",
       "Jobs looked at by the reconciler.", {"result"}, {METRIC_VALUES("ok", "error")});
METRIC(backlog, METRIC_GAUGE, "spark_gang_reconcile_queue_depth",
       "Jobs waiting for the reconciler.");

METRIC(grows, METRIC_GAUGE, "spark_gang_autoscaling",
       "1 if nodes are taken to be added on demand.");

struct reconciler {
    struct cluster *cluster;
    struct tasks tasks;

    atomic_bool started;
    atomic_bool resync_due; /* Something changed that any job might depend on. */
    pthread_t workers[WORKERS], deleters[DELETERS], timer, reporter;
};

static bool is_batch_pod(const struct reconciler *reconciler, const struct spark_pod *pod)
{
    const struct scheduler *named =
        settings_scheduler_called(reconciler->cluster->settings, pod->scheduler_name);
    return registry_is_in_group(pod) || (named && !named->groups);
}

/* Every pod that comes or goes changes a quota, so those changes are taken together. */
static void queue_quotas(struct reconciler *reconciler, const char *namespace)
{
    workqueue_add(reconciler->tasks.jobs, (struct job_key){SCOPE_QUOTAS, namespace, "*"}, 2 * TICK);
}

static bool has_quota(const struct reconciler *reconciler, const char *namespace)
{
    ARENA(arena);
    struct list quotas = {0};
    store_select_namespace(cluster_store(reconciler->cluster, kinds_find(RECORD_QUOTA, NULL)),
                           arena, namespace, &quotas);
    return quotas.count;
}

static void on_pod(struct reconciler *reconciler, const struct spark_pod *pod)
{
    if (pod && pod->role == SPARK_DRIVER && has_quota(reconciler, pod->namespace))
        queue_quotas(reconciler, pod->namespace);
    /* A driver on any scheduler decides how long the group of its executors lasts. */
    if (!pod || (pod->role != SPARK_DRIVER && !is_batch_pod(reconciler, pod)))
        return;
    workqueue_add(reconciler->tasks.jobs, planner_app_key(pod), 0);
    workqueue_add(reconciler->tasks.jobs, planner_run_key(pod), 0);
    const char *gated_job = pairs_get(pod->marks.labels, GATED_JOB_LABEL);
    if (gated_job && !pod->run)
        workqueue_add(reconciler->tasks.jobs,
                      (struct job_key){SCOPE_RUN, pod->namespace, gated_job}, 0);
}

static const struct spark_pod *cached_driver(struct reconciler *reconciler, struct arena *arena,
                                             struct job_key key)
{
    return kinds_get_pod(cluster_store(reconciler->cluster, kinds_of_pods(SPARK_DRIVER)), arena,
                         key);
}

static void on_app(struct reconciler *reconciler, const struct spark_app *app)
{
    ARENA(arena);
    struct job_key key = {SCOPE_APPLICATION, app->namespace, app->name, app->launcher};
    on_pod(reconciler, cached_driver(reconciler, arena, key));
    if (app->launcher->chooses_scheduler)
        workqueue_add(reconciler->tasks.jobs, key, 0);
    if (app->hold == APP_HOLD_OURS || has_quota(reconciler, app->namespace))
        queue_quotas(reconciler, app->namespace);
}

static void on_group(struct reconciler *reconciler, const struct group *group)
{
    ARENA(arena);
    workqueue_add(reconciler->tasks.jobs, group->key, 0);

    /*
     * The cache keeps one executor of a run, and has none after that one is deleted. So if a job
     * with no driver loses its group, only a list of pods can tell whether it needs it again.
     */
    struct store *groups =
        cluster_store(reconciler->cluster, kinds_find(RECORD_GROUP, group->scheduler));
    bool is_deleted = !store_get(groups, arena, BY_NAME, group->namespace, group->name);
    if (is_deleted && group->sizing.mode != MODE_UNSET &&
        !cached_driver(reconciler, arena, group->key))
        workqueue_add(reconciler->tasks.deletions, group->key, DELETION_DELAY);
}

static void queue_gated_job(struct reconciler *reconciler, struct own_place place)
{
    workqueue_add(reconciler->tasks.jobs, (struct job_key){SCOPE_RUN, place.namespace, place.job},
                  0);
}

static void on_own(struct reconciler *reconciler, const struct kind *kind, const void *record)
{
    const struct own_kind *own = kind->source;
    if (!own->place) {
        if (!own->is_quiet)
            reconciler->resync_due = true;
        return;
    }
    queue_gated_job(reconciler, own->place(record));
}

static void on_record(void *context, const struct kind *kind, const void *record)
{
    struct reconciler *reconciler = context;
    if (!reconciler->started)
        return;
    if (kind->type == RECORD_GROUP)
        on_group(reconciler, record);
    else if (kind->type == RECORD_DRIVER || kind->type == RECORD_EXECUTOR)
        on_pod(reconciler, record);
    else if (kind->type == RECORD_APP)
        on_app(reconciler, record);
    else if (kind->type == RECORD_OWN)
        on_own(reconciler, kind, record);
    else if (kind->type == RECORD_QUOTA)
        queue_quotas(reconciler, ((const struct quota *)record)->namespace);
    else if (kind->type != RECORD_LIMIT_RANGE && kind->type != RECORD_MOUNT_FAILURE)
        reconciler->resync_due = true;
}

static enum write_result logged(const struct work *work, enum write_result outcome,
                                const struct error *error)
{
    if (outcome == WRITE_FAILED && !threads_stopping())
        log_warn("cannot reconcile; will try again", "namespace", work->key.namespace,
                 work->key.scope == SCOPE_RUN ? "run" : "application", work->key.name, "error",
                 error->message);
    return outcome;
}

static bool reconcile(struct reconciler *reconciler, const struct work *work, bool may_delete)
{
    enum write_result worst = WRITE_DONE;
    struct error error;
    if (work->key.scope == SCOPE_QUOTAS)
        worst = logged(work, task_run_for_quotas(&reconciler->tasks, work, &error), &error);
    else
        registry_each_scheduler(scheduler)
            worst = write_worst(
                worst,
                logged(work, task_run(&reconciler->tasks, work, scheduler, may_delete, &error),
                       &error));
    metric_add(&reconciles, worst == WRITE_FAILED ? "error" : "ok", NULL, 1);
    return worst == WRITE_DONE;
}

static void *work_on_jobs(void *context)
{
    struct reconciler *reconciler = context;
    for (struct work work; workqueue_take(reconciler->tasks.jobs, &work);)
        workqueue_done(reconciler->tasks.jobs, &work, reconcile(reconciler, &work, false));
    return NULL;
}

static void *work_on_deletions(void *context)
{
    struct reconciler *reconciler = context;
    for (struct work work; workqueue_take(reconciler->tasks.deletions, &work);)
        workqueue_done(reconciler->tasks.deletions, &work, reconcile(reconciler, &work, true));
    return NULL;
}

/* Queues every job that has a group or a pod. Looking at one that is right costs no API call. */
static void resync(struct reconciler *reconciler)
{
    ARENA(scratch);
    struct list apps = cluster_all(reconciler->cluster, scratch, RECORD_APP);
    list_each(const struct spark_app, app, apps)
        if (app->hold == APP_HOLD_OURS)
            queue_quotas(reconciler, app->namespace);
    list_each(const struct kind, kind, kinds_all()) {
        bool is_of_jobs = kind->type == RECORD_QUOTA || kind->type == RECORD_GROUP ||
                          kind->type == RECORD_DRIVER || kind->type == RECORD_EXECUTOR ||
                          kinds_is_of_gated_jobs(kind);
        if (!is_of_jobs)
            continue;
        ARENA(arena);
        struct list records = store_all(cluster_store(reconciler->cluster, kind), arena);
        list_each(const void, record, records)
            if (kind->type == RECORD_OWN)
                queue_gated_job(reconciler, ((const struct own_kind *)kind->source)->place(record));
            else
                on_record(reconciler, kind, record);
    }
}

struct line_keeper {
    uint64_t changes; /* Of the cache, when the lines were last decided. */
    time_t again_at;
    millis rests_until;
};

static void queue_job(void *reconciler, struct job_key key)
{
    workqueue_add(((struct reconciler *)reconciler)->tasks.jobs, key, 0);
}

/* Whose turn it is depends on other jobs, so no change to a job's own objects announces it. */
static void keep_lines(struct reconciler *reconciler, struct line_keeper *keeper)
{
    enum { REST_PER_WORK = 15 };
    struct cluster *cluster = reconciler->cluster;
    uint64_t changes = cluster_changes(cluster);
    bool is_due =
        changes != keeper->changes || (keeper->again_at && time(NULL) >= keeper->again_at);
    millis started = clock_now();
    if (!is_due || started < keeper->rests_until)
        return;
    ARENA(arena);
    keeper->changes = changes;
    keeper->again_at =
        lines_decide(cluster, lines_find_pods(cluster, arena), time(NULL), queue_job, reconciler);
    keeper->rests_until = clock_now() + REST_PER_WORK * (clock_now() - started);
}

static bool report_growth(const struct cluster *cluster, bool grew)
{
    bool does_grow = cluster_grows(cluster);
    if (does_grow != grew)
        log_info(does_grow ? "nodes are taken to be added on demand"
                           : "nodes are no longer taken to be added on demand");
    metric_set(&grows, NULL, NULL, does_grow);
    return does_grow;
}

/* Returns when to look again. */
static millis follow_autoscalers(struct reconciler *reconciler)
{
    bool answered = cluster_look_for_karpenter(reconciler->cluster, reconciler->cluster->client,
                                               clock_now() + 2 * SECOND);
    return clock_now() + (answered ? DISCOVERY_INTERVAL : 5 * SECOND);
}

static void *keep_time(void *context)
{
    struct reconciler *reconciler = context;
    millis next_discovery = follow_autoscalers(reconciler);
    while (!cluster_synced(reconciler->cluster))
        if (!thread_sleep(TICK / 2))
            return NULL;
    reconciler->started = true;
    reconciler->resync_due = true;
    millis last_resync = clock_now() - RESYNC_PAUSE;
    struct line_keeper lines = {0};
    bool grew = false;
    bool resyncing = false;
    do {
        if (clock_now() >= next_discovery)
            next_discovery = follow_autoscalers(reconciler);
        grew = report_growth(reconciler->cluster, grew);
        keep_lines(reconciler, &lines);
        size_t depth = workqueue_depth(reconciler->tasks.jobs);
        metric_set(&backlog, NULL, NULL,
                   (double)(depth + workqueue_depth(reconciler->tasks.deletions)));
        if (resyncing && !depth)
            malloc_trim(0); /* Give back what its work items took. */
        resyncing &= depth > 0;
        millis since = clock_now() - last_resync;
        if (since >= RESYNC_INTERVAL ||
            (since >= RESYNC_PAUSE && atomic_exchange(&reconciler->resync_due, false))) {
            resync(reconciler);
            last_resync = clock_now();
            resyncing = true;
        }
    } while (thread_sleep(TICK));
    return NULL;
}

struct reconciler *reconciler_start(struct cluster *cluster)
{
    struct reconciler *reconciler = must(malloc(sizeof *reconciler));
    *reconciler = (struct reconciler){
        cluster,
        {cluster, memo_new(REMEMBERED_REPORTS, 30 * DAY), workqueue_new(WORKERS_PER_NAMESPACE),
         workqueue_new(1), references_new(), memo_new(REMEMBERED_REPORTS, 20 * MINUTE)}};
    cluster_watch(cluster, on_record, reconciler);
    for (size_t i = 0; i < WORKERS; i++)
        reconciler->workers[i] = thread_start("reconciler", work_on_jobs, reconciler);
    for (size_t i = 0; i < DELETERS; i++)
        reconciler->deleters[i] = thread_start("deleter", work_on_deletions, reconciler);
    reconciler->timer = thread_start("timer", keep_time, reconciler);
    reconciler->reporter = thread_start("reporter", reporter_run, cluster);
    return reconciler;
}

void reconciler_join(struct reconciler *reconciler)
{
    workqueue_close(reconciler->tasks.jobs);
    workqueue_close(reconciler->tasks.deletions);
    for (size_t i = 0; i < WORKERS; i++)
        pthread_join(reconciler->workers[i], NULL);
    for (size_t i = 0; i < DELETERS; i++)
        pthread_join(reconciler->deleters[i], NULL);
    pthread_join(reconciler->timer, NULL);
    pthread_join(reconciler->reporter, NULL);
    cluster_join(reconciler->cluster);
    workqueue_free(reconciler->tasks.jobs);
    workqueue_free(reconciler->tasks.deletions);
    references_free(&reconciler->tasks.references);
    memo_free(reconciler->tasks.reported);
    memo_free(reconciler->tasks.times);
    free(reconciler);
}
