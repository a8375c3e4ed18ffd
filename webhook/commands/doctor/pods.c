/* Each live pod against what admission would have done to it, and the jobs that have no pod yet. */
#include "webhook/commands/doctor/exam.h"

#include "lib/base/text.h"
#include "lib/gang/task_groups.h"

/* A pod, and the plan that it would get if it were created now. */
struct review {
    struct inquiry *inquiry;
    const struct spark_pod *pod;
    struct gang_plan plan;
    enum gang_scheduler scheduler;
    const char *group; /* The one that it is really in. */
};

static void report(const struct review *review, enum check check, enum severity severity,
                   const char *message, const char *fix)
{
    const char *job = object_of_job(review->inquiry->arena, review->pod);
    findings_add_once(&review->inquiry->exam->findings,
                      (struct finding){check, severity, job, message, fix});
}

/* Left on the pod, an automatic group would pass for the user's own choice. */
static const struct spark_pod *as_submitted(struct arena *arena, const struct spark_pod *pod)
{
    const char *group = gang_group_named(GANG_VOLCANO, pod->marks);
    if (!gang_group_is_automatic(group))
        return pod;
    struct pairs stored = pod->marks.annotations;
    struct pair *kept = arena_alloc(arena, stored.count, sizeof *kept);
    size_t count = 0;
    for (size_t i = 0; i < stored.count; i++)
        if (!text_is(stored.items[i].value, group))
            kept[count++] = stored.items[i];
    struct spark_pod *copy = ARENA_NEW(arena, struct spark_pod);
    *copy = *pod;
    copy->marks.annotations = (struct pairs){kept, count};
    return copy;
}

static const char *planned_annotation(const struct review *review, const char *key)
{
    return json_text(review->plan.changes, "metadata", "annotations", key);
}

static bool postdates_webhook(const struct review *review)
{
    const struct exam *exam = review->inquiry->exam;
    return exam->webhook == WEBHOOK_REGISTERED && review->pod->created >= exam->registered_at;
}

static const char *resubmit_advice(const struct review *review)
{
    const struct exam *exam = review->inquiry->exam;
    if (exam->webhook == WEBHOOK_ABSENT)
        return "install spark-gang; it takes effect from the job's next run";
    if (exam->webhook == WEBHOOK_REGISTERED && !postdates_webhook(review))
        return "let it finish or submit it again; it started before spark-gang was installed";
    return "check that spark-gang is ready, covers this namespace and is not in audit mode; then "
           "let the job finish or submit it again";
}

/* How the pod differs from what admission would have made of it, or NULL. */
static const char *find_bypass(const struct review *review)
{
    struct arena *arena = review->inquiry->arena;
    const struct spark_pod *pod = review->pod;
    const struct gang_plan *plan = &review->plan;
    if (!text_is(pod->scheduler_name, plan->scheduler))
        return arena_printf(arena, "has schedulerName \"%s\" instead of \"%s\"",
                            text_or(pod->scheduler_name, ""), plan->scheduler);
    if (plan->group && !review->group)
        return arena_printf(arena, "is in no group instead of %s", plan->group);

    /* The rest do no harm in themselves, and are a fault only if we should have seen the pod. */
    if (!postdates_webhook(review))
        return NULL;
    if (plan->group && !text_is(review->group, plan->group))
        return arena_printf(arena, "is in group %s instead of %s", review->group, plan->group);
    if (pod->role == SPARK_DRIVER && planned_annotation(review, TASK_GROUPS_ANNOTATION) &&
        !pairs_get(pod->marks.annotations, TASK_GROUPS_ANNOTATION))
        return "has no task groups";
    return NULL;
}

static void check_bypass(const struct review *review)
{
    const char *difference = find_bypass(review);
    if (difference)
        report(review, CHECK_BYPASSED, SEVERITY_WARNING,
               arena_printf(review->inquiry->arena, "pod %s did not pass through spark-gang: it %s",
                            review->pod->name, difference),
               resubmit_advice(review));
}

static void check_group_exists(const struct review *review)
{
    struct exam *exam = review->inquiry->exam;
    const char *fix = "create the group in a usable queue with minMember 1, or name another and "
                      "submit the job again";
    if (exam->survey.refusals[kind_of_groups(review->scheduler)])
        fix = "install the scheduler: this cluster has no PodGroup CRD for it";
    exam_expect_group(exam, review->scheduler, review->pod, review->group, fix);
}

static void check_split(const struct review *review)
{
    struct gang_view *view = &review->inquiry->view.facts;
    const struct spark_pod *driver = review->pod->owner ? view->owner(view, review->pod) : NULL;
    const char *drivers = driver ? gang_group_named(review->scheduler, driver->marks) : NULL;
    /* The executors of a notebook or a server are meant to leave its automatic group. */
    bool as_planned = text_is(review->group, review->plan.group);
    if (drivers && !text_is(drivers, review->group) && !as_planned)
        report(review, CHECK_DUPLICATE_GROUP, SEVERITY_WARNING,
               arena_printf(review->inquiry->arena,
                            "its driver is in PodGroup %s and its executors are in %s, so they are "
                            "admitted separately; both are in use, so delete neither",
                            drivers, review->group),
               resubmit_advice(review));
}

/* The reconciler sees only the group that it would have chosen, and this driver is in another. */
static void check_stray_queue(const struct review *review)
{
    struct inquiry *inquiry = review->inquiry;
    const struct roster *roster = survey_roster(&inquiry->exam->survey, review->scheduler,
                                                review->pod->namespace, review->group);
    if (!review->plan.app || text_is(review->group, review->plan.group) || !roster->group)
        return;
    struct gang_preview asked = gang_preview(&inquiry->view.context, review->plan.app);
    if (asked.queue && !inquiry->queue_blind && !text_is(asked.queue, GANG_DEFAULT_QUEUE) &&
        !text_is(asked.queue, roster->group->queue))
        report(review, CHECK_WRONG_QUEUE, SEVERITY_WARNING,
               arena_printf(inquiry->arena,
                            "it asks for queue \"%s\" (%s), but its driver is in PodGroup %s, in "
                            "queue \"%s\"",
                            asked.queue, asked.queue_source, review->group,
                            text_or(roster->group->queue, "")),
               resubmit_advice(review));
}

static void check_protection(const struct review *review)
{
    struct exam *exam = review->inquiry->exam;
    const struct spark_pod *pod = review->pod;
    if (!planned_annotation(review, GANG_PREEMPTABLE) || !volcano_may_evict(&exam->volcano) ||
        !text_is(pod->scheduler_name, review->plan.scheduler))
        return;
    const char *annotation = GANG_PREEMPTABLE "=false";
    findings_add(
        &exam->findings,
        (struct finding){
            CHECK_UNPROTECTED_DRIVER, SEVERITY_WARNING,
            object_name(review->inquiry->arena, "Pod", pod->namespace, pod->name),
            "Volcano may evict this driver to make room, which ends its whole job",
            kubectl(&exam->findings, pod->namespace, "annotate", "pod", pod->name, annotation)});
}

/* The reconciler compares placeholders with stored pods. This also covers executors yet to come. */
static void check_placeholders(const struct review *review)
{
    struct arena *arena = review->inquiry->arena;
    const char *planned = planned_annotation(review, TASK_GROUPS_ANNOTATION);
    const char *stored = pairs_get(review->pod->marks.annotations, TASK_GROUPS_ANNOTATION);
    if (!planned || !stored)
        return;
    struct error error;
    const json_t *have = task_groups_parse(arena, stored, &error);
    const json_t *need = task_groups_parse(arena, planned, &error);
    json_each(group, need) {
        const char *name = json_text(group, "name");
        const json_t *actual = task_groups_find(have, name);
        struct resources size = task_group_size(arena, group);
        struct resources placeholder = task_group_size(arena, actual);
        if (actual && !resources_fit(size, placeholder))
            report(review, CHECK_PLACEHOLDER, SEVERITY_ERROR,
                   arena_printf(arena,
                                "the placeholders of task group \"%s\" have %s, but its pods "
                                "request %s, so they cannot take them",
                                name, resources_describe(arena, placeholder),
                                resources_describe(arena, size)),
                   resubmit_advice(review));
    }
}

/* Its own scheduler name decides what is true of a pod whose application we cannot consult. */
static enum gang_scheduler scheduler_called(const struct exam *exam, const char *name)
{
    enum gang_scheduler scheduler = 0;
    while (scheduler < GANG_SCHEDULERS && !text_among(name, exam->settings.names[scheduler]))
        scheduler++;
    return scheduler;
}

static void check_pod(struct exam *exam, const struct spark_pod *pod)
{
    INQUIRY(inquiry, exam);
    struct review review = {&inquiry, pod};
    review.plan = gang_admit_pod(&inquiry.view.context, as_submitted(inquiry.arena, pod), NULL);
    review.scheduler = scheduler_called(exam, pod->scheduler_name);
    if (review.scheduler < GANG_YUNIKORN)
        review.group = gang_group_named(review.scheduler, pod->marks);
    if (review.group) {
        check_group_exists(&review);
        if (pod->role == SPARK_EXECUTOR)
            check_split(&review);
    }
    if (inquiry.blind || !review.plan.scheduler)
        return;
    check_bypass(&review);
    if (pod->role == SPARK_EXECUTOR)
        return;
    check_protection(&review);
    check_placeholders(&review);
    if (review.group)
        check_stray_queue(&review);
}

/* A denied driver leaves no pod and no group, so only the application can show why. */
static void check_application(struct exam *exam, const struct spark_app *app)
{
    bool waiting = app->phase != APP_ACTIVE && app->phase != APP_IDLE;
    bool asked_about = exam->survey.job && app->phase == APP_IDLE;
    if (!survey_wants(&exam->survey, app->name) || !(waiting || asked_about))
        return;
    INQUIRY(inquiry, exam);
    struct gang_preview preview = gang_preview(&inquiry.view.context, app);
    inquiry_report(&inquiry, &preview.plan,
                   object_name(inquiry.arena, "SparkApplication", app->namespace, app->name));
}

void check_pods(struct exam *exam)
{
    const struct survey *survey = &exam->survey;
    for (size_t i = 0; i < survey->pods.count; i++)
        if (survey_wants_pod(survey, survey->pods.items[i]))
            check_pod(exam, survey->pods.items[i]);
    for (enum cluster_kind kind = KIND_KUBEFLOW_APPS; kind <= KIND_APACHE_APPS; kind++) {
        struct list apps = survey_all(survey, exam->arena, kind);
        for (size_t i = 0; i < apps.count; i++)
            check_application(exam, apps.items[i]);
    }
}
