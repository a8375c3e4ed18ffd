/*
 * Every review is first decided from the cache, and for nearly every executor that is the answer.
 * A driver is decided again from live reads, since there is one per job and it must be right. So
 * is an executor that the cache could not settle, once for all the executors of its run that wait.
 *
 * A review holds one of the API server's seats while it waits for us, and our reads may need the
 * same seats. So a review that the cache can answer safely reads only while few others do, and not
 * for long. Any other keeps trying until its deadline, and is then refused.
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
#define PATIENCE (3 * SECOND)
#define PATCH_LIMIT (2 * MIB) /* In base64 it still fits a reply. */

enum { MOST_CHECKING = 8 };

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
    bool confirmed;      /* It rests on live reads, and its write is made. */
    struct error error;  /* Otherwise why not, if we tried. */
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
    const struct group *stored = pending->decision.stored;
    return arena_printf(pending->request->arena, "write/%s/%s/%s", pending->review.namespace,
                        pending->decision.group_name, stored ? stored->version : "");
}

/* Without its owner, the executor of a job with no application still gets a group that works. */
static bool lacks_facts(const struct pending *pending)
{
    return pending->view.app_unknown || (pending->view.owner_unknown && pending->decision.app);
}

static bool could_start_wrongly(const struct pending *pending)
{
    return pending->decision.group_is_unsafe && !pending->confirmed && !pending->review.dry_run;
}

static bool cannot_answer(const struct pending *pending)
{
    return lacks_facts(pending) || could_start_wrongly(pending);
}

/* Decides from the cache, and returns whether that is as good as live reads. */
static bool settle_from_cache(struct pending *pending)
{
    decide(pending, VIEW_CACHED, 0);
    if (!pending->view.consulted || pending->review.hook == HOOK_APPLICATION)
        return true;
    if (pending->review.hook != HOOK_EXECUTOR || pending->view.app_unknown ||
        pending->view.owner_unknown)
        return false;
    if (wants_write(pending))
        pending->confirmed = memo_get(pending->admission->cluster->recent, pending->request->arena,
                                      write_key(pending), NULL);
    else
        pending->confirmed = !could_start_wrongly(pending);
    return pending->confirmed;
}

static bool decide_and_write(struct pending *pending, millis deadline)
{
    struct cluster *cluster = pending->admission->cluster;
    const char *key = NULL;
    if (pending->review.hook == HOOK_EXECUTOR) {
        decide(pending, VIEW_FILLING, deadline);
        pending->error = pending->view.error;
        if (pending->view.failed || !(wants_write(pending) || could_start_wrongly(pending)))
            return !pending->view.failed;
        key = wants_write(pending) ? write_key(pending) : NULL;
    }
    enum write_result result = WRITE_STALE;
    for (int attempt = 0; result == WRITE_STALE && attempt < WRITE_ATTEMPTS; attempt++) {
        decide(pending, VIEW_LIVE, deadline);
        pending->error = pending->view.error;
        result = pending->view.failed ? WRITE_FAILED : WRITE_DONE;
        if (result == WRITE_DONE && wants_write(pending))
            result = writer_apply(cluster, &pending->decision, deadline, &pending->error);
    }
    /* Even after a failure that is safe, the executors right behind need not try it too. */
    if (key && (result == WRITE_DONE || !pending->decision.group_is_unsafe))
        memo_put(cluster->recent, key, NULL, NULL);
    return result == WRITE_DONE;
}

/* A submission takes a few reviews. More for one job cannot use up the others' share. */
static bool spend_budget(struct pending *pending)
{
    struct admission *admission = pending->admission;
    const struct decision *decision = &pending->decision;
    enum reader reader =
        pending->review.hook == HOOK_EXECUTOR ? READER_EXECUTOR : READER_OTHER_DRIVER;
    if (decision->app || decision->group_is_unsafe) {
        uint64_t hash = text_hash(text_hash(TEXT_HASH_SEED, pending->review.namespace),
                                  decision->app ? decision->app->name : decision->group_name);
        if (budget_spend(&admission->per_job[hash % COUNT(admission->per_job)]))
            reader = READER_KNOWN_JOB;
    }
    bool spent = budget_spend(&admission->budgets[reader]);
    if (!spent)
        count_refusal("api_budget");
    return spent;
}

static millis patience_of(const struct pending *pending)
{
    millis end = (millis)(pending->request->started * (double)SECOND) + PATIENCE;
    return end < pending->deadline ? end : pending->deadline;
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

static void read_live(struct pending *pending)
{
    /* A denial may rest on a queue that the cache has not seen yet. */
    bool is_needed = cannot_answer(pending) || pending->decision.denial;
    if (!is_needed)
        check(pending);
    else if (spend_budget(pending))
        pending->confirmed = decide_and_write(pending, patience_of(pending));

    /* What a real pod needs was stored before it, so the watch is about to show it. */
    bool has_live_facts = pending->view.mode != VIEW_CACHED && !pending->view.failed;
    bool is_known_unsafe = pending->view.mode != VIEW_CACHED && could_start_wrongly(pending);
    if (!has_live_facts && !is_known_unsafe) {
        thread_sleep(WATCH_LAG);
        settle_from_cache(pending);
    }
    for (millis pause = 2 * WATCH_LAG; cannot_answer(pending) && spend_budget(pending);
         pause *= 2) {
        pending->confirmed = decide_and_write(pending, pending->deadline);
        if (!cannot_answer(pending) || clock_now() + pause >= pending->deadline ||
            !thread_sleep(pause))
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
        if (settle_from_cache(pending) || clock_now() >= deadline)
            return;
    if (!settle_from_cache(pending))
        read_live(pending);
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
    if (*pending->error.message)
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

/* Returns whether the review is still to be answered, perhaps with less than was decided. */
static bool accept_doubts(struct pending *pending)
{
    const struct review *review = &pending->review;
    const struct view *view = &pending->view;
    const char *cause = *pending->error.message ? pending->error.message : NULL;
    bool audit = pending->admission->cluster->settings->audit;
    bool has_group = review->hook == HOOK_EXECUTOR && registry_is_in_group(review->pod);
    if (could_start_wrongly(pending) && !audit) {
        give_up(pending,
                arena_printf(
                    pending->request->arena,
                    "the pod could start in group %s as an earlier run left it (%s); try again",
                    pending->decision.group_name,
                    text_or(cause, "too many requests are waiting for the API server")));
        return false;
    }
    if ((view->app_unknown || view->owner_unknown) && (audit || has_group)) {
        pending->decision = (struct decision){0};
    } else if (lacks_facts(pending)) {
        give_up(pending, text_or(cause, "the job is not in its cache, and too many requests "
                                        "are waiting for the API server; try again"));
        return false;
    } else if (cause && !pending->confirmed && wants_write(pending)) {
        log_warn("pod admitted before its group is ready", "namespace", review->namespace, "name",
                 review->name, "error", cause);
        pending->warning =
            arena_printf(pending->request->arena, "the pod will wait for its group: %s", cause);
    }
    return true;
}

static void answer(struct pending *pending)
{
    bool audit = pending->admission->cluster->settings->audit;
    if (!accept_doubts(pending))
        return;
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

static void finish(void *context, struct http_request *request, bool may_wait)
{
    (void)context;
    struct pending *pending = request->state;
    if (may_wait && pending->review.hook == HOOK_EXECUTOR)
        read_for_executor(pending);
    else if (may_wait)
        read_live(pending);
    answer(pending);
}

struct http_handler admission_handler(struct admission *admission, struct cluster *cluster)
{
    *admission = (struct admission){
        cluster,
        {
            [READER_KNOWN_JOB] = {100, 1000, PTHREAD_MUTEX_INITIALIZER},
            [READER_OTHER_DRIVER] = {20, 200, PTHREAD_MUTEX_INITIALIZER},
            [READER_EXECUTOR] = {20, 200, PTHREAD_MUTEX_INITIALIZER},
        },
        .flights = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER},
    };
    for (size_t i = 0; i < COUNT(admission->per_job); i++)
        admission->per_job[i] = (struct budget){3, 6, PTHREAD_MUTEX_INITIALIZER};
    /* An alert on increase() misses the first step of a series that did not start at 0. */
    metric_add(&requests, review_hook_name(HOOK_DRIVER), "error", 0);
    metric_add(&requests, review_hook_name(HOOK_EXECUTOR), "error", 0);
    return (struct http_handler){admission, begin, finish};
}
