#include "webhook/controller/reporter.h"

#include "lib/base/log.h"
#include "lib/base/thread.h"
#include "lib/plan/status/status.h"
#include "webhook/cluster/lines.h"
#include "webhook/cluster/view.h"
#include "webhook/controller/events.h"
#include "webhook/controller/queue_metrics.h"

#include <malloc.h>

#define INTERVAL (2 * SECOND)
#define LONGEST_REST (15 * SECOND)
#define CALL_TIME (15 * SECOND)

enum {
    REST_PER_WORK = 100,
    EVENTS_PER_PASS = 100,
    FIRST_REPORT_SECONDS = 30,
    RENEWAL_SECONDS = 30 * 60, /* The API server keeps an Event for an hour. */
    REPLICAS_APART_SECONDS = 10,
};

static const struct notice_code waiting = {WAITING_REASON, SEVERITY_INFO};
static const struct notice_code stuck = {WAITING_REASON, SEVERITY_WARNING};

/* What is remembered of a waiting job from one pass to the next. The first four are hashes. */
struct report {
    uint64_t job, cause;
    uint64_t seen, told; /* The cause, and whether it is a fault. */
    time_t told_at;
};

struct pass {
    struct cluster *cluster;
    struct list earlier; /* The last pass's reports, sorted. */
    struct arena *arena; /* Of those of this pass. */
    struct list reports;
    int events_left;
    millis calling; /* How long they have taken. */
};

static int by_job(const void *first, const void *second)
{
    const struct report *a = *(const void *const *)first;
    const struct report *b = *(const void *const *)second;
    return (a->job > b->job) - (a->job < b->job);
}

static void tell(struct pass *pass, const struct job_status *job, struct report *report, time_t now)
{
    ARENA(arena);
    const struct diagnosis *diagnosis = &job->diagnosis;
    const char *cause = diagnosis->reason;
    if (job->place)
        cause = arena_printf(arena, "%s (number %d in line)", cause, job->place);
    struct notice notice = {diagnosis->is_fault ? &stuck : &waiting, cause, diagnosis->fix,
                            (int64_t)(report->cause >> 1)};
    /* A cause that has come back, or has become a fault, must show so in its Event. */
    bool has_changed = report->told && report->told != report->seen;
    time_t renew_before = now - (has_changed ? REPLICAS_APART_SECONDS : RENEWAL_SECONDS / 2);
    struct error error;
    millis started = clock_now();
    pass->events_left--;
    bool is_told = events_keep_up(pass->cluster, &(struct decision){job->app, job->pod}, &notice,
                                  renew_before, started + CALL_TIME, &error);
    if (!is_told && !threads_stopping())
        log_warn("cannot say why a job waits; will try again", "namespace", job->namespace, "name",
                 job->name, "error", error.message);
    /* A refusal, as under a quota on Events, is of this job alone, and will last a while. */
    if (is_told || error.status == HTTP_FORBIDDEN) {
        report->told = report->seen;
        report->told_at = now;
    } else {
        pass->events_left = 0;
    }
    pass->calling += clock_now() - started;
}

static void follow(struct pass *pass, const struct job_status *job, time_t now)
{
    struct report *report = ARENA_NEW(pass->arena, struct report);
    report->job = text_hash(text_hash(TEXT_HASH_SEED, job->app ? job->app->uid : NULL),
                            job->pod ? text_or(job->pod->run, job->pod->uid) : NULL);
    const struct report *earlier = list_find(pass->earlier, report, by_job);
    if (earlier)
        *report = *earlier;
    report->cause = text_hash(text_hash(TEXT_HASH_SEED, job->diagnosis.code), job->queue);
    report->seen = report->cause + job->diagnosis.is_fault;
    list_append(pass->arena, &pass->reports, report);

    /* A job that is just starting passes through several causes. */
    bool has_settled = earlier && earlier->seen == report->seen;
    bool is_due = report->told != report->seen || now - report->told_at >= RENEWAL_SECONDS;
    if (has_settled && is_due && now - job->waiting_since >= FIRST_REPORT_SECONDS &&
        pass->events_left > 0)
        tell(pass, job, report, now);
}

static struct status_input gather(struct cluster *cluster, struct arena *arena)
{
    struct status_input input = {.groups = lines_find_pods(cluster, arena),
                                 .pods = cluster_all(cluster, arena, RECORD_EXECUTOR),
                                 .has_every_namespace = !cluster->settings->namespaces.count,
                                 .knows_groups = true,
                                 .lacks_groups = cluster->settings->namespaces.count > 0};
    struct list drivers = cluster_all(cluster, arena, RECORD_DRIVER);
    list_each(const struct spark_pod, driver, drivers)
        list_append(arena, &input.pods, driver);
    for (size_t i = 0; cluster->settings->schedulers[i].scheduler; i++)
        input.lines[i] = cluster_line(cluster, arena, cluster->settings->schedulers[i].scheduler);
    return input;
}

static void look_at_all(struct pass *pass)
{
    ARENA(arena);
    struct cluster *cluster = pass->cluster;
    struct view shared;
    view_open(&shared, cluster, arena, VIEW_CACHED, 0);
    struct status_input input = gather(cluster, arena);
    struct status *status = status_open(&shared.plan, &input);
    struct list jobs = cluster_jobs(cluster, arena);
    list_each(const struct cluster_job, listed, jobs) {
        ARENA(own);
        struct view view;
        view_open(&view, cluster, own, VIEW_CACHED, 0);
        const struct job_status *job = status_of_job(status, &view.plan, listed->app, listed->pod);
        if (job->waiting_since && job->counted_in)
            follow(pass, job, view.plan.now);
    }
    list_sort(pass->reports, by_job);
    queue_metrics_publish(status->queues, status->ledgers[0].capacity.nodes, shared.plan.now);
}

void *reporter_run(void *cluster)
{
    AUTO(arena_release) struct arena *memory = NULL;
    struct list earlier = {0};
    for (millis rest = INTERVAL / 4; thread_sleep(rest);) {
        if (!cluster_synced(cluster))
            continue;
        millis started = clock_now();
        struct pass pass = {cluster, earlier, arena_new(), .events_left = EVENTS_PER_PASS};
        look_at_all(&pass);
        arena_release(&memory);
        memory = pass.arena;
        earlier = pass.reports;
        millis work = clock_now() - started - pass.calling;
        if (work * REST_PER_WORK > INTERVAL / 2)
            malloc_trim(0); /* It took megabytes. */
        rest =
            INTERVAL + (work * REST_PER_WORK < LONGEST_REST ? work * REST_PER_WORK : LONGEST_REST);
    }
    return NULL;
}
