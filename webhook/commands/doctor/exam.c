#include "webhook/commands/doctor/exam.h"

#include "lib/base/text.h"

#include <string.h>

static struct inquiry *inquiry_of(struct gang_view *facts)
{
    return (struct inquiry *)facts;
}

static const struct spark_app *find_app(struct gang_view *facts, enum spark_operator launcher,
                                        const char *namespace, const char *name)
{
    struct inquiry *inquiry = inquiry_of(facts);
    inquiry->blind |= !survey_knows(&inquiry->exam->survey, kind_of_apps(launcher));
    return inquiry->cached.app(facts, launcher, namespace, name);
}

/* The cache holds only the drivers that are labelled as such. */
static const struct spark_pod *find_owner(struct gang_view *facts, const struct spark_pod *executor)
{
    struct inquiry *inquiry = inquiry_of(facts);
    const struct spark_pod *pod = store_get(inquiry->exam->survey.other_pods, inquiry->arena,
                                            BY_NAME, executor->namespace, executor->owner);
    return pod && text_is(pod->uid, executor->owner_uid) ? pod
                                                         : inquiry->cached.owner(facts, executor);
}

static const char *find_namespace_queue(struct gang_view *facts, const char *namespace)
{
    struct inquiry *inquiry = inquiry_of(facts);
    inquiry->queue_blind |= !survey_knows(&inquiry->exam->survey, KIND_NAMESPACES);
    return inquiry->cached.namespace_queue(facts, namespace);
}

/* Stepping down is the webhook's business, and no fault in a group. */
static struct list find_no_turns(struct gang_view *facts)
{
    (void)facts;
    return (struct list){0};
}

void inquiry_open(struct inquiry *inquiry, struct exam *exam, struct arena *arena)
{
    *inquiry = (struct inquiry){
        .backend = {.settings = exam->settings, .cluster = exam->survey.cluster},
        .exam = exam,
        .arena = arena,
    };
    view_open(&inquiry->view, &inquiry->backend, arena, VIEW_CACHED, 0);
    inquiry->cached = inquiry->view.facts;
    inquiry->view.facts.app = find_app;
    inquiry->view.facts.owner = find_owner;
    inquiry->view.facts.namespace_queue = find_namespace_queue;
    inquiry->view.facts.turns = find_no_turns;
}

/* How each of the planner's notices is reported. The last entry takes the rest. */
static const struct verdict {
    const char *reason;
    enum check check;
    enum severity severity;
    bool about_queue;
    const char *fix; /* NULL to use the one that the notice ends with, after a semicolon. */
} verdicts[] = {
    {"QueueUnusable", CHECK_UNUSABLE_QUEUE, SEVERITY_ERROR, true},
    {"QueueNotChanged", CHECK_WRONG_QUEUE, SEVERITY_WARNING, true,
     "let it finish, or submit it again; moving a running group would bypass the quota"},
    {"PlaceholderTooSmall", CHECK_PLACEHOLDER, SEVERITY_ERROR},
    {"TooLargeToRun", CHECK_JOB_SETTINGS, SEVERITY_ERROR, true},
    {"ReservationReduced", CHECK_JOB_SETTINGS, SEVERITY_WARNING, true},
    {"InvalidSparkSetting", CHECK_JOB_SETTINGS, SEVERITY_ERROR, false,
     "correct that field; `spark-gang explain FILE` checks a manifest"},
    {"InvalidTaskGroups", CHECK_JOB_SETTINGS, SEVERITY_WARNING, false,
     "correct the annotation, and submit again"},
    {"GroupNotOurs", CHECK_JOB_SETTINGS, SEVERITY_WARNING, false,
     "once the job has ended, delete the group or name it in the application's spec"},
    {NULL, CHECK_JOB_SETTINGS, SEVERITY_WARNING},
};

static void report_notice(const struct inquiry *inquiry, const char *object, const char *reason,
                          const char *text)
{
    const struct verdict *verdict = verdicts;
    while (verdict->reason && !text_is(verdict->reason, reason))
        verdict++;
    if (verdict->about_queue && inquiry->queue_blind)
        return;
    /* A refused setting's own advice is part of its description. */
    const char *end = text_is(reason, "InvalidSparkSetting") ? NULL : strrchr(text, ';');
    const char *advice = end ? end + 1 + strspn(end + 1, " ") : "correct it, and submit again";
    findings_add_once(
        &inquiry->exam->findings,
        (struct finding){verdict->check, verdict->severity, object,
                         end ? arena_strndup(inquiry->arena, text, (size_t)(end - text)) : text,
                         text_or(verdict->fix, advice)});
}

void inquiry_report(const struct inquiry *inquiry, const struct gang_plan *plan, const char *object)
{
    if (plan->denial)
        report_notice(inquiry, object, "QueueUnusable", plan->denial);
    for (size_t i = 0; i < plan->notices.count; i++) {
        const struct gang_notice *notice = plan->notices.items[i];
        if (!notice->advice)
            report_notice(inquiry, object, notice->reason, notice->message);
    }
}

const char *object_name(struct arena *arena, const char *kind, const char *namespace,
                        const char *name)
{
    return namespace ? arena_printf(arena, "%s %s/%s", kind, namespace, name)
                     : arena_printf(arena, "%s %s", kind, name);
}

const char *object_of_group(struct arena *arena, const struct gang_group *group)
{
    return object_name(arena, "PodGroup", group->namespace, group->name);
}

const char *object_of_job(struct arena *arena, const struct spark_pod *pod)
{
    if (pod->app)
        return object_name(arena, "SparkApplication", pod->namespace, pod->app);
    if (pod->role == SPARK_EXECUTOR && !pod->owner && pod->run)
        return object_name(arena, "Spark job", pod->namespace, pod->run);
    return object_name(arena, "Pod", pod->namespace,
                       pod->role == SPARK_EXECUTOR ? text_or(pod->owner, pod->name) : pod->name);
}

bool exam_covers(const struct exam *exam, const struct roster *roster)
{
    const struct gang_group *group = roster->group;
    if (!group || group->terminating)
        return false;
    return roster->wanted ||
           (gang_group_is_ours(group) && survey_wants(&exam->survey, group->owner.name));
}

static void note_name(void *names, const json_t *group)
{
    json_put(names, json_true(), json_text(group, "metadata", "namespace"),
             json_text(group, "metadata", "name"));
}

/* It asks again, since a pod may be newer than the survey's list of groups. */
static bool is_missing(struct exam *exam, enum gang_scheduler scheduler, const char *namespace,
                       const char *name)
{
    const struct survey *survey = &exam->survey;
    const struct roster *roster = survey_roster(survey, scheduler, namespace, name);
    if (!survey_knows(survey, kind_of_groups(scheduler)) || (roster && roster->group))
        return false;
    if (!exam->recounts[scheduler]) {
        struct kube_query query = cluster_kinds[kind_of_groups(scheduler)].query;
        query.namespace = survey->namespace;
        query.metadata_only = true;
        exam->recounts[scheduler] = arena_json(exam->arena, json_object());
        /* If this fails, the first list stands. */
        kube_list(survey->client, &query, clock_now() + SURVEY_TIME, note_name,
                  exam->recounts[scheduler], &(struct error){0});
    }
    return !json_at(exam->recounts[scheduler], namespace, name);
}

void exam_expect_group(struct exam *exam, enum gang_scheduler scheduler,
                       const struct spark_pod *pod, const char *name, const char *fix)
{
    if (!is_missing(exam, scheduler, pod->namespace, name))
        return;
    ARENA(arena);
    const char *message =
        arena_printf(arena, "it does not exist, but live pods name it and wait for it (%s)",
                     object_of_job(arena, pod));
    findings_add_once(&exam->findings,
                      (struct finding){CHECK_MISSING_GROUP, SEVERITY_ERROR,
                                       object_name(arena, "PodGroup", pod->namespace, name),
                                       message, fix});
}

const char *resource_name(struct arena *arena, const struct kube_resource *resource)
{
    struct list parts = text_split(arena, resource->api, "/");
    return parts.count < 3
               ? resource->plural
               : arena_printf(arena, "%s.%s", resource->plural, (const char *)parts.items[1]);
}

void exam_skip(struct exam *exam, const char *verb, const struct kube_resource *resource,
               const char *namespace, const struct error *error, const char *checks)
{
    struct arena *arena = exam->arena;
    const char *name = resource_name(arena, resource);
    const char *where =
        namespace ? arena_printf(arena, "in namespace %s", namespace) : "cluster-wide";
    const char *why = arena_printf(arena, "you may not %s them %s", verb, where);
    const char *fix = arena_printf(arena, "ask for the right to %s %s %s", verb, name, where);
    if (error && error->status != HTTP_FORBIDDEN) {
        why = error->message;
        fix = "run doctor again once the API server answers";
    }
    findings_add(&exam->findings,
                 (struct finding){CHECK_SKIPPED, SEVERITY_INFO, name,
                                  arena_printf(arena, "not checked: %s (%s)", checks, why), fix});
}

static void append(void *array, const json_t *object)
{
    json_array_append(array, (json_t *)object);
}

json_t *exam_list(struct exam *exam, const struct kube_query *query, const char *checks)
{
    struct error error = {0};
    json_t *objects = arena_json(exam->arena, json_array());
    if (kube_list(exam->survey.client, query, clock_now() + MINUTE, append, objects, &error))
        return objects;
    exam_skip(exam, "list", query->resource, query->namespace, &error, checks);
    return NULL;
}
