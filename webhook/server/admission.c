/*
 * Every review is first planned from the cache, and for nearly every executor that is the answer.
 * A driver is planned again from live reads, since there is one per job and it must be right. So
 * is an executor that the cache could not settle, once for all the executors of its run that wait.
 */
#include "webhook/server/admission.h"

#include "lib/base/log.h"
#include "lib/base/metrics.h"
#include "lib/base/patch.h"
#include "lib/base/text.h"
#include "webhook/cluster/view.h"
#include "webhook/controller/writer.h"
#include "webhook/server/clients.h"
#include "webhook/server/review.h"

#include <string.h>

#define DEFAULT_TIMEOUT (10 * SECOND)
#define LONGEST_TIMEOUT (30 * SECOND)
#define WATCH_LAG ((millis)50)
#define PATCH_LIMIT (2 * MIB) /* In base64 it still fits a reply. */

static const struct metric requests = {METRIC_COUNTER,
                                       "spark_gang_admission_requests_total",
                                       "Admission reviews answered.",
                                       {"hook", "result"}};
static const struct metric durations = {METRIC_HISTOGRAM,
                                        "spark_gang_admission_duration_seconds",
                                        "Time from a review's first header to its answer.",
                                        {"hook"}};

/* One review, and the latest plan for it. */
struct case_file {
    struct admission *admission;
    struct http_request *request;
    struct review review;
    millis deadline;
    struct view view;
    struct gang_plan plan;
};

static void warn(struct case_file *file, const char *message)
{
    struct gang_notice *notice = ARENA_NEW(file->request->arena, struct gang_notice);
    notice->message = message;
    list_append(file->request->arena, &file->plan.notices, notice);
}

/* An application is never changed or denied. What would deny its driver becomes a warning. */
static void plan_application(struct case_file *file)
{
    const struct spark_app *app = file->review.app;
    file->plan = gang_preview(&file->view.context, app).plan;
    /* The planner says this only of what it sizes, but the operator may have a default scheduler.
     */
    if (app->error && !file->plan.notices.count)
        warn(file, arena_printf(file->request->arena, "Spark will refuse this: %s", app->error));
    if (file->plan.denial)
        warn(file, file->plan.denial);
    file->plan = (struct gang_plan){.notices = file->plan.notices};
}

static void plan(struct case_file *file, enum view_mode mode)
{
    const struct backend *backend = file->admission->backend;
    const struct review *review = &file->review;
    view_open(&file->view, backend, file->request->arena, mode, file->deadline);
    if (review->hook == HOOK_OTHER ||
        (backend->namespaces.count && !text_among(review->namespace, backend->namespaces)))
        return;
    if (review->pod)
        file->plan = gang_admit_pod(&file->view.context, review->pod, review->object);
    else if (review->group)
        file->plan = gang_admit_group(&file->view.context, review->group);
    else
        plan_application(file);
}

static bool wants_write(const struct case_file *file)
{
    return file->plan.write.action && !file->review.dry_run;
}

static const char *write_key(const struct case_file *file)
{
    return arena_printf(file->request->arena, "write/%s/%s", file->plan.write.namespace,
                        file->plan.write.name);
}

static bool lacks_facts(const struct case_file *file)
{
    return file->view.app_unknown || file->view.owner_unknown;
}

/* Plans from the cache, and returns whether that is good enough. */
static bool settle_from_cache(struct case_file *file)
{
    plan(file, VIEW_CACHED);
    if (!file->view.consulted || file->review.hook == HOOK_APPLICATION)
        return true;
    if (file->review.hook != HOOK_EXECUTOR || lacks_facts(file))
        return false;
    return !wants_write(file) ||
           memo_get(file->admission->backend->recent, file->request->arena, write_key(file), NULL);
}

static void plan_and_write(struct case_file *file)
{
    const struct backend *backend = file->admission->backend;
    struct error error;
    enum write_result result = WRITE_STALE;
    for (int attempt = 0; result == WRITE_STALE && attempt < WRITE_ATTEMPTS; attempt++) {
        plan(file, VIEW_LIVE);
        if (!wants_write(file) || lacks_facts(file))
            return;
        error = file->view.error;
        result = file->view.failed
                     ? WRITE_FAILED
                     : writer_apply(backend, &file->plan.write, file->deadline, &error);
    }
    if (result == WRITE_DONE)
        return;
    log_warn("pod admitted before its group is ready", "namespace", file->review.namespace, "name",
             file->review.name, "error", error.message);
    warn(file,
         arena_printf(file->request->arena, "the pod will wait for its group: %s", error.message));
}

static bool may_read(struct case_file *file, enum reader reader)
{
    if (budget_spend(&file->admission->budgets[reader]))
        return true;
    count_refusal("api_budget");
    if (lacks_facts(file)) {
        /* What a real pod needs was stored before it, so the watch is about to show it. */
        thread_sleep(WATCH_LAG);
        plan(file, VIEW_CACHED);
    }
    return false;
}

static void read_for_executor(struct case_file *file)
{
    if (settle_from_cache(file) || !may_read(file, READER_EXECUTOR))
        return;
    plan(file, VIEW_FILLING);
    if (!wants_write(file) || lacks_facts(file))
        return;
    /* Whatever comes of this, the executors right behind need not try it too. */
    const char *key = write_key(file);
    plan_and_write(file);
    memo_put(file->admission->backend->recent, key, NULL, NULL);
}

static void wait_for_executor(struct case_file *file)
{
    const struct spark_pod *pod = file->review.pod;
    struct flights *flights = &file->admission->flights;
    struct flight flight = {.key = arena_printf(file->request->arena, "%s/%s", pod->namespace,
                                                text_or(pod->app, text_or(pod->run, "")))};
    while (!flight_begin(flights, &flight, file->deadline))
        if (settle_from_cache(file) || clock_now() >= file->deadline)
            return;
    read_for_executor(file);
    flight_end(flights, &flight);
}

static void count(const struct case_file *file, const char *result)
{
    const char *hook = hook_name(file->review.hook);
    metric_add(&requests, hook, result, 1);
    metric_observe(&durations, hook, clock_seconds() - file->request->started);
}

static void log_decision(const struct case_file *file, const char *message)
{
    log_info(message, "hook", hook_name(file->review.hook), "namespace", file->review.namespace,
             "name", file->review.name, "scheduler", file->plan.scheduler, "group",
             file->plan.group, "denial", file->plan.denial, "dryRun",
             file->review.dry_run ? "true" : NULL);
}

static bool is_executor_with_group(const struct review *review)
{
    for (int scheduler = 0; review->hook == HOOK_EXECUTOR && scheduler < GANG_GROUP_KINDS;
         scheduler++)
        if (gang_group_named((enum gang_scheduler)scheduler, review->pod->marks))
            return true;
    return false;
}

/* An HTTP error leaves the outcome to the webhook's failurePolicy. */
static void give_up(struct case_file *file, const char *cause)
{
    if (file->view.failed)
        log_warn("cannot decide", "hook", hook_name(file->review.hook), "namespace",
                 file->review.namespace, "name", file->review.name, "error", cause);
    count(file, "error");
    http_say(file->request, HTTP_UNAVAILABLE, "spark-gang cannot decide: %s", cause);
}

static void answer(struct case_file *file)
{
    bool audit = file->admission->backend->audit;
    if (lacks_facts(file)) {
        if (!audit && !is_executor_with_group(&file->review)) {
            give_up(file, file->view.failed ? file->view.error.message
                                            : "the job is not in its cache, and too many requests "
                                              "are waiting for the API server; try again");
            return;
        }
        file->plan = (struct gang_plan){0};
    }
    AUTO(buffer_free) struct buffer patch = {.limit = PATCH_LIMIT};
    if (!patch_write(&patch, file->review.object, file->plan.changes)) {
        give_up(file, "the patch would be too large");
        return;
    }

    struct verdict verdict = {file->plan.denial, &patch, file->plan.notices};
    /* Changing to audit mode must not strand a job that started before, so its pods are patched. */
    bool only_report = audit && !file->plan.job_needs_us;
    if (only_report && (verdict.denial || patch.length)) {
        audit_count(verdict.denial ? "deny" : "patch");
        log_decision(file, verdict.denial ? "audit: would deny" : "audit: would patch");
    }
    if (only_report)
        verdict = (struct verdict){0};
    const char *result = verdict.patch && patch.length ? "patched" : NULL;
    result = verdict.denial ? "denied" : result;
    if (result)
        log_decision(file, result);
    review_answer(file->request->arena, &file->review, &verdict, &file->request->reply);
    count(file, text_or(result, "unchanged"));
}

/* A fifth of the API server's time is kept back, for the answer to reach it. */
static millis deadline_of(const struct http_request *request)
{
    const char *asked = http_parameter(request, "timeout");
    millis timeout;
    if (!asked || !clock_parse_duration(asked, &timeout) || !timeout)
        timeout = DEFAULT_TIMEOUT;
    timeout = timeout < LONGEST_TIMEOUT ? timeout : LONGEST_TIMEOUT;
    return (millis)(request->started * (double)SECOND) + timeout - timeout / 5;
}

static size_t footprint(const json_t *json)
{
    enum { BYTES_PER_VALUE = 320 }; /* In jansson, and again in the record made from it. */
    /* An annotation may hold JSON, which the planner parses. */
    size_t values = json_is_string(json) ? json_most_values(json_string_value(json)) : 1;
    size_t total = values * BYTES_PER_VALUE + 2 * json_string_length(json);
    const char *key;
    json_t *value;
    json_object_foreach((json_t *)json, key, value)
        total += strlen(key) + footprint(value);
    json_each(item, json)
        total += footprint(item);
    return total;
}

static bool begin(void *context, struct http_request *request)
{
    if (!text_is(request->path, "/mutate"))
        return http_say(request, HTTP_NOT_FOUND, "every hook is POST /mutate");
    if (!text_is(request->method, "POST"))
        return http_say(request, HTTP_WRONG_METHOD, "every hook is POST /mutate");

    struct case_file *file = ARENA_NEW(request->arena, struct case_file);
    file->admission = context;
    file->request = request;
    struct error error;
    if (!review_read(request->arena, request->body.data, request->body.length, &file->review,
                     &error)) {
        count(file, "invalid");
        return http_say(request, HTTP_BAD_REQUEST, "not an AdmissionReview: %s", error.message);
    }
    if (settle_from_cache(file)) {
        answer(file);
        return true;
    }
    file->deadline = deadline_of(request);
    request->state = file;
    request->state_size = footprint(file->review.object);
    return false;
}

/* A submission takes a few reviews. More for one application cannot use up the others' share. */
static enum reader reader_of(const struct case_file *file)
{
    enum { REVIEWS_PER_SUBMISSION = 6 };
    struct memo *recent = file->admission->backend->recent;
    struct arena *arena = file->request->arena;
    for (int i = 0; file->plan.app && i < REVIEWS_PER_SUBMISSION; i++) {
        const char *key =
            arena_printf(arena, "review%d/%s/%s", i, file->review.namespace, file->plan.app->name);
        if (!memo_get(recent, arena, key, NULL)) {
            memo_put(recent, key, NULL, NULL);
            return READER_KNOWN_APP;
        }
    }
    return READER_OTHER_DRIVER;
}

static void finish(void *context, struct http_request *request, bool may_wait)
{
    (void)context;
    struct case_file *file = request->state;
    if (may_wait && file->review.hook == HOOK_EXECUTOR)
        wait_for_executor(file);
    else if (may_wait && may_read(file, reader_of(file)))
        plan_and_write(file);
    answer(file);
}

struct http_handler admission_handler(struct admission *admission, const struct backend *backend)
{
    *admission = (struct admission){
        backend,
        {
            [READER_KNOWN_APP] = {100, 1000, PTHREAD_MUTEX_INITIALIZER},
            [READER_OTHER_DRIVER] = {20, 200, PTHREAD_MUTEX_INITIALIZER},
            [READER_EXECUTOR] = {20, 200, PTHREAD_MUTEX_INITIALIZER},
        },
        {PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER},
    };
    for (enum hook hook = HOOK_DRIVER; hook <= HOOK_EXECUTOR; hook++)
        metric_add(&requests, hook_name(hook), "error", 0); /* So that alerts see the first one. */
    return (struct http_handler){admission, begin, finish};
}
