#include "webhook/server/admission.h"

#include "lib/base/log.h"
#include "lib/base/metrics.h"
#include "lib/base/patch.h"
#include "lib/base/text.h"
#include "lib/registry/registry.h"
#include "webhook/controller/writer.h"

#include <string.h>

#define DEFAULT_TIMEOUT (10 * SECOND)
#define LONGEST_TIMEOUT (30 * SECOND)
#define REVIEW_AGAIN "spark-gang/review-again"
#define PATCH_LIMIT (2 * MIB) /* In base64 it still fits a reply. */

METRIC(requests, METRIC_COUNTER, "spark_gang_admission_requests_total",
       "Admission reviews answered.", {"hook", "result"},
       {review_hook_names, METRIC_VALUES("patched", "unchanged", "denied", "error", "invalid")});
METRIC(durations, METRIC_HISTOGRAM, "spark_gang_admission_duration_seconds",
       "Time from a review's first header to its answer.", {"hook"}, {review_hook_names});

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
             pending->decision.scheduler_name, "group", pending->decision.group_name, "gate",
             pending->decision.gatekeeper ? pending->decision.gatekeeper->title : NULL, "denial",
             denial_of(pending), "dryRun", pending->review.dry_run ? "true" : NULL);
}

/*
 * An HTTP error leaves the outcome to the webhook's failurePolicy. The API server passes its cause
 * on to the user only if it comes as a Status.
 */
static bool fail_request(struct http_request *request, unsigned status, const char *what,
                         const char *cause)
{
    const char *message = arena_printf(request->arena, "%s: %s", what, cause);
    json_auto_t *body =
        json_pack("{s:s, s:s, s:s, s:i, s:o}", "apiVersion", "v1", "kind", "Status", "status",
                  "Failure", "code", (int)status, "message", text_json(message));
    http_say(request, status, "%s", json_format(request->arena, body));
    request->content_type = "application/json";
    return true;
}

static void give_up(struct pending *pending, const char *cause)
{
    if (*pending->error.message)
        log_warn("cannot decide", "hook", review_hook_name(pending->review.hook), "namespace",
                 pending->review.namespace, "name", pending->review.name, "error", cause);
    count(pending, "error");
    fail_request(pending->request, HTTP_UNAVAILABLE, "spark-gang cannot decide", cause);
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
    if (review->hook == HOOK_APPLICATION)
        return true; /* It brings all that there is to know of itself. */
    if (review->hook == HOOK_SETTINGS) {
        if (cause && !pending->confirmed)
            log_warn("job is not sized from its settings", "namespace", review->namespace, "name",
                     review->name, "error", cause);
        return true;
    }
    bool has_group = review->hook == HOOK_EXECUTOR && registry_is_in_group(review->pod) &&
                     !settings_gatekeeper(pending->admission->cluster->settings);
    if (pending_could_start_wrongly(pending) && !audit) {
        give_up(pending,
                arena_printf(
                    pending->request->arena,
                    "the pod could start in group %s with an earlier queue or size (%s); try again",
                    pending->decision.group_name,
                    text_or(cause, "too many requests are waiting for the API server")));
        return false;
    }
    if ((view->app_unknown || view->owner_unknown) && (audit || has_group)) {
        pending->decision = (struct decision){0};
    } else if (pending_lacks_facts(pending)) {
        give_up(pending, text_or(cause, "the job is not in its cache, and too many requests "
                                        "are waiting for the API server; try again"));
        return false;
    } else if (cause && !pending->confirmed && pending_wants_write(pending)) {
        log_warn("pod admitted before its group is ready", "namespace", review->namespace, "name",
                 review->name, "error", cause);
        pending->warning =
            arena_printf(pending->request->arena, "the pod will wait for its group: %s", cause);
    }
    return true;
}

static bool is_unmarked(const struct settings *settings, const struct spark_pod *pod)
{
    for (size_t i = 0; i < pod->marks.annotations.count; i++)
        if (text_starts(pod->marks.annotations.items[i].key, "spark-gang/"))
            return false;
    const struct scheduler *gatekeeper = settings_gatekeeper(settings);
    if (gatekeeper && pairs_get(pod->marks.labels, gatekeeper->gate->queue_label))
        return false;
    return !registry_is_in_group(pod) && !settings_scheduler_called(settings, pod->scheduler_name);
}

/*
 * Our patch marks a pod. The chart's hook for unmarked pods would then no longer match it, and we
 * would not see what later webhooks add, such as sidecars. That hook also matches this annotation.
 */
static void ask_to_review_again(struct pending *pending)
{
    const struct spark_pod *pod = pending->review.pod;
    if (pod && json_object_size(pending->decision.patch) &&
        is_unmarked(pending->admission->cluster->settings, pod))
        json_put(pending->decision.patch, json_string("true"), "metadata", "annotations",
                 REVIEW_AGAIN);
}

/* Audit mode has no group on which to note a job's pod template, so this replica remembers it. */
static const char *note_key(const struct pending *pending)
{
    return arena_printf(pending->request->arena, "submitted/%s",
                        text_or(pending->review.settings.owner_uid, ""));
}

static void recall_note(struct pending *pending)
{
    const void *note = NULL;
    memo_get(pending->admission->cluster->owners, pending->request->arena, note_key(pending),
             &note);
    pending->review.settings.earlier_note = note;
}

static void log_imagined(const struct pending *pending, const char *message, const char *group,
                         const json_t *object)
{
    if (!object)
        return;
    writer_count_audit("create");
    log_info(message, "action", "create", "namespace", pending->review.namespace, "driver",
             pending->review.settings.owner, "group", group, "why",
             "spark-submit stored its settings", "object",
             json_format(pending->request->arena, object));
}

static void audit_settings(const struct pending *pending)
{
    const struct decision *decision = &pending->decision;
    if (!decision->unwritten_note || pending->review.dry_run)
        return;
    ARENA(arena);
    memo_put(pending->admission->cluster->owners, note_key(pending), arena,
             arena_strdup(arena, decision->unwritten_note));
    log_imagined(pending, "audit: would write group", decision->group_name, decision->written);
    log_imagined(pending, "audit: would write", NULL, decision->gate_written);
}

static void answer(struct pending *pending)
{
    bool audit = pending->admission->cluster->settings->audit;
    if (!accept_doubts(pending))
        return;
    ask_to_review_again(pending);
    audit_settings(pending);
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

    memory_keep_spare_blocks();
    struct pending *pending = ARENA_NEW(request->arena, struct pending);
    pending->admission = context;
    pending->request = request;
    struct error error;
    if (!review_read(request->arena, request->body.data, request->body.length, &pending->review,
                     &error)) {
        count(pending, "invalid");
        return fail_request(request, HTTP_BAD_REQUEST,
                            "spark-gang cannot read this AdmissionReview", error.message);
    }
    if (pending->review.hook == HOOK_SETTINGS)
        recall_note(pending);
    if (pending_settle_from_cache(pending)) {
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
    if (may_wait)
        pending_read(pending);
    answer(pending);
}

struct http_handler admission_handler(struct admission *admission, struct cluster *cluster)
{
    admission_init(admission, cluster);
    return (struct http_handler){admission, begin, finish};
}
