/*
 * Every review is first decided from the cache, and for nearly every executor that is the answer.
 * A driver is decided again from live reads, since there is one per job and it must be right. So
 * is an executor that the cache could not settle, once for all the executors of its run that wait.
 */
#include "webhook/server/admission.h"

#include "lib/base/log.h"
#include "lib/base/metrics.h"
#include "lib/base/patch.h"
#include "lib/base/text.h"
#include "lib/registry/registry.h"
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

/* One review, and the latest decision about it. */
struct pending {
    struct admission *admission;
    struct http_request *request;
    struct review review;
    millis deadline;
    struct view view;
    struct decision decision;
    const char *warning; /* Our own, beside the decision's notices. */
};

/* An application is never changed or denied. What would deny its driver becomes a warning. */
static void decide_on_application(struct pending *pending)
{
    struct arena *arena = pending->request->arena;
    const struct spark_app *app = pending->review.app;
    struct decision preview = planner_preview(&pending->view.plan, app);
    /* The planner says this only of what it sizes, but an operator may have a default scheduler. */
    if (app->error && !preview.notices.count)
        pending->warning = arena_printf(arena, "Spark will refuse this: %s", app->error);
    if (preview.denial)
        list_append(arena, &preview.notices, preview.denial);
    pending->decision = (struct decision){.notices = preview.notices};
}

static void decide(struct pending *pending, enum view_mode mode)
{
    struct cluster *cluster = pending->admission->cluster;
    const struct review *review = &pending->review;
    struct list namespaces = cluster->settings->namespaces;
    view_open(&pending->view, cluster, pending->request->arena, mode, pending->deadline);
    if (review->hook == HOOK_OTHER ||
        (namespaces.count && !text_among(review->namespace, namespaces)))
        return;
    if (review->pod)
        pending->decision = planner_admit_pod(&pending->view.plan, review->pod, review->object);
    else if (review->group)
        pending->decision = planner_admit_group(&pending->view.plan, review->group);
    else
        decide_on_application(pending);
}

static bool wants_write(const struct pending *pending)
{
    return pending->decision.action != ACTION_NONE && !pending->review.dry_run;
}

/* Marks a group as just written, so that executors do not repeat that before the watch shows it. */
static const char *write_key(const struct pending *pending)
{
    return arena_printf(pending->request->arena, "write/%s/%s", pending->review.namespace,
                        pending->decision.group_name);
}

static bool lacks_facts(const struct pending *pending)
{
    return pending->view.app_unknown || pending->view.owner_unknown;
}

/* Decides from the cache, and returns whether that is good enough. */
static bool settle_from_cache(struct pending *pending)
{
    decide(pending, VIEW_CACHED);
    if (!pending->view.consulted || pending->review.hook == HOOK_APPLICATION)
        return true;
    if (pending->review.hook != HOOK_EXECUTOR || lacks_facts(pending))
        return false;
    return !wants_write(pending) || memo_get(pending->admission->cluster->recent,
                                             pending->request->arena, write_key(pending), NULL);
}

static void decide_and_write(struct pending *pending)
{
    struct error error;
    enum write_result result = WRITE_STALE;
    for (int attempt = 0; result == WRITE_STALE && attempt < WRITE_ATTEMPTS; attempt++) {
        decide(pending, VIEW_LIVE);
        if (!wants_write(pending) || lacks_facts(pending))
            return;
        error = pending->view.error;
        result = pending->view.failed ? WRITE_FAILED
                                      : writer_apply(pending->admission->cluster,
                                                     &pending->decision, pending->deadline, &error);
    }
    if (result == WRITE_DONE)
        return;
    log_warn("pod admitted before its group is ready", "namespace", pending->review.namespace,
             "name", pending->review.name, "error", error.message);
    pending->warning =
        arena_printf(pending->request->arena, "the pod will wait for its group: %s", error.message);
}

static bool may_read(struct pending *pending, enum reader reader)
{
    if (budget_spend(&pending->admission->budgets[reader]))
        return true;
    count_refusal("api_budget");
    if (lacks_facts(pending)) {
        /* What a real pod needs was stored before it, so the watch is about to show it. */
        thread_sleep(WATCH_LAG);
        decide(pending, VIEW_CACHED);
    }
    return false;
}

static void read_for_executor(struct pending *pending)
{
    if (settle_from_cache(pending) || !may_read(pending, READER_EXECUTOR))
        return;
    decide(pending, VIEW_FILLING);
    if (!wants_write(pending) || lacks_facts(pending))
        return;
    /* Whatever comes of this, the executors right behind need not try it too. */
    const char *key = write_key(pending);
    decide_and_write(pending);
    memo_put(pending->admission->cluster->recent, key, NULL, NULL);
}

static void wait_for_executor(struct pending *pending)
{
    const struct spark_pod *pod = pending->review.pod;
    struct flights *flights = &pending->admission->flights;
    struct flight flight = {.key = arena_printf(pending->request->arena, "%s/%s", pod->namespace,
                                                text_or(pod->app, text_or(pod->run, "")))};
    while (!flight_begin(flights, &flight, pending->deadline))
        if (settle_from_cache(pending) || clock_now() >= pending->deadline)
            return;
    read_for_executor(pending);
    flight_end(flights, &flight);
}

static void count(const struct pending *pending, const char *result)
{
    const char *hook = review_hook_name(pending->review.hook);
    metric_add(&requests, hook, result, 1);
    metric_observe(&durations, hook, clock_seconds() - pending->request->started);
}

static const char *denial_of(const struct pending *pending)
{
    const struct notice *denial = pending->decision.denial;
    return denial ? notice_text(pending->request->arena, denial) : NULL;
}

static void log_decision(const struct pending *pending, const char *message)
{
    log_info(message, "hook", review_hook_name(pending->review.hook), "namespace",
             pending->review.namespace, "name", pending->review.name, "scheduler",
             pending->decision.scheduler_name, "group", pending->decision.group_name, "denial",
             denial_of(pending), "dryRun", pending->review.dry_run ? "true" : NULL);
}

/* An HTTP error leaves the outcome to the webhook's failurePolicy. */
static void give_up(struct pending *pending, const char *cause)
{
    if (pending->view.failed)
        log_warn("cannot decide", "hook", review_hook_name(pending->review.hook), "namespace",
                 pending->review.namespace, "name", pending->review.name, "error", cause);
    count(pending, "error");
    http_say(pending->request, HTTP_UNAVAILABLE, "spark-gang cannot decide: %s", cause);
}

static struct review_response response_of(const struct pending *pending, const struct buffer *patch)
{
    struct arena *arena = pending->request->arena;
    struct review_response response = {denial_of(pending), patch};
    list_each(const struct notice, notice, pending->decision.notices)
        list_append(arena, &response.warnings, notice_text(arena, notice));
    if (pending->warning)
        list_append(arena, &response.warnings, pending->warning);
    return response;
}

static void answer(struct pending *pending)
{
    bool audit = pending->admission->cluster->settings->audit;
    if (lacks_facts(pending)) {
        const struct review *review = &pending->review;
        bool has_group = review->hook == HOOK_EXECUTOR && registry_is_in_group(review->pod);
        if (!audit && !has_group) {
            give_up(pending, pending->view.failed
                                 ? pending->view.error.message
                                 : "the job is not in its cache, and too many requests "
                                   "are waiting for the API server; try again");
            return;
        }
        pending->decision = (struct decision){0};
    }
    AUTO(buffer_free) struct buffer patch = {.limit = PATCH_LIMIT};
    if (!patch_write(&patch, pending->review.object, pending->decision.patch)) {
        give_up(pending, "the patch would be too large");
        return;
    }

    /* Changing to audit mode must not strand a job that started before, so its pods are patched. */
    const struct decision *decision = &pending->decision;
    struct review_response response = {0};
    if (!audit || decision->needed_to_finish) {
        response = response_of(pending, &patch);
    } else if (decision->denial || patch.length) {
        writer_count_audit(decision->denial ? "deny" : "patch");
        log_decision(pending, decision->denial ? "audit: would deny" : "audit: would patch");
    }
    const char *result = response.patch && patch.length ? "patched" : NULL;
    result = response.denial ? "denied" : result;
    if (result)
        log_decision(pending, result);
    review_answer(pending->request->arena, &pending->review, &response, &pending->request->reply);
    count(pending, text_or(result, "unchanged"));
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
    json_each_field(key, value, json)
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

    struct pending *pending = ARENA_NEW(request->arena, struct pending);
    pending->admission = context;
    pending->request = request;
    struct error error;
    if (!review_read(request->arena, request->body.data, request->body.length, &pending->review,
                     &error)) {
        count(pending, "invalid");
        return http_say(request, HTTP_BAD_REQUEST, "not an AdmissionReview: %s", error.message);
    }
    if (settle_from_cache(pending)) {
        answer(pending);
        return true;
    }
    pending->deadline = deadline_of(request);
    request->state = pending;
    request->state_size = footprint(pending->review.object);
    return false;
}

/* A submission takes a few reviews. More for one application cannot use up the others' share. */
static enum reader reader_of(const struct pending *pending)
{
    const struct spark_app *app = pending->decision.app;
    if (!app)
        return READER_OTHER_DRIVER;
    struct admission *admission = pending->admission;
    uint64_t hash = text_hash(text_hash(TEXT_HASH_SEED, app->namespace), app->name);
    struct budget *own = &admission->per_app[hash % COUNT(admission->per_app)];
    return budget_spend(own) ? READER_KNOWN_APP : READER_OTHER_DRIVER;
}

static void finish(void *context, struct http_request *request, bool may_wait)
{
    (void)context;
    struct pending *pending = request->state;
    if (may_wait && pending->review.hook == HOOK_EXECUTOR)
        wait_for_executor(pending);
    else if (may_wait && may_read(pending, reader_of(pending)))
        decide_and_write(pending);
    answer(pending);
}

struct http_handler admission_handler(struct admission *admission, struct cluster *cluster)
{
    *admission = (struct admission){
        cluster,
        {
            [READER_KNOWN_APP] = {100, 1000, PTHREAD_MUTEX_INITIALIZER},
            [READER_OTHER_DRIVER] = {20, 200, PTHREAD_MUTEX_INITIALIZER},
            [READER_EXECUTOR] = {20, 200, PTHREAD_MUTEX_INITIALIZER},
        },
        .flights = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER},
    };
    for (size_t i = 0; i < COUNT(admission->per_app); i++)
        admission->per_app[i] = (struct budget){3, 6, PTHREAD_MUTEX_INITIALIZER};
    /* An alert on increase() misses the first step of a series that did not start at 0. */
    metric_add(&requests, review_hook_name(HOOK_DRIVER), "error", 0);
    metric_add(&requests, review_hook_name(HOOK_EXECUTOR), "error", 0);
    return (struct http_handler){admission, begin, finish};
}
