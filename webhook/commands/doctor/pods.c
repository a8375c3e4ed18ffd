/* Each live pod against what admission would have done to it, and the jobs that have no pod yet. */
#include "webhook/commands/doctor/exam.h"

#include "lib/base/text.h"
#include "lib/plan/advice.h"
#include "lib/plan/state.h"
#include "lib/registry/registry.h"

/* A stored pod, and the decision that it would get if it were created now. */
struct replay {
    struct exam *exam;
    struct view *view;
    struct pod_checkup pod;
    const struct scheduler *scheduler; /* By its own name, even if its application is hidden. */
    const char *group;                 /* The one that it is really in. */
};

/* Left on the pod, an automatic group would pass for the user's own choice. */
static const struct spark_pod *as_submitted(const struct replay *replay)
{
    struct spark_pod pod = *replay->pod.pod;
    struct pairs stored = pod.marks.annotations;
    if (!replay->group || !scheduler_made_group(replay->scheduler, replay->group))
        return replay->pod.pod;
    struct pair *kept = arena_alloc(replay->pod.arena, stored.count, sizeof *kept);
    pod.marks.annotations = (struct pairs){kept};
    for (size_t i = 0; i < stored.count; i++)
        if (!text_is(stored.items[i].value, replay->group))
            kept[pod.marks.annotations.count++] = stored.items[i];
    return ARENA_COPY(replay->pod.arena, pod);
}

static const char *resubmit_fix(const struct exam *exam, bool postdates_webhook)
{
    if (exam->webhook == WEBHOOK_ABSENT)
        return "install spark-gang; it takes effect from the job's next run";
    if (exam->webhook == WEBHOOK_REGISTERED && !postdates_webhook)
        return "let it finish or submit it again; it started before spark-gang was installed";
    return "check that spark-gang is ready, covers this namespace and is not in audit mode; then "
           "let the job finish or submit it again";
}

static void check_bypass(const struct replay *replay)
{
    struct arena *arena = replay->pod.arena;
    const struct spark_pod *pod = replay->pod.pod;
    const struct decision *decision = replay->pod.decision;
    const char *difference = NULL;
    if (!text_is(pod->scheduler_name, decision->scheduler_name))
        difference = arena_printf(arena, "has schedulerName \"%s\" instead of \"%s\"",
                                  text_or(pod->scheduler_name, ""), decision->scheduler_name);
    else if (decision->group_name && !replay->group)
        difference = arena_printf(arena, "is in no group instead of %s", decision->group_name);
    /* Another group does no harm in itself, and is a fault only if we should have seen the pod. */
    else if (decision->group_name && !text_is(replay->group, decision->group_name) &&
             replay->pod.postdates_webhook)
        difference = arena_printf(arena, "is in group %s instead of %s", replay->group,
                                  decision->group_name);
    if (difference)
        findings_add(&replay->exam->findings, CHECK_BYPASSED, SEVERITY_WARNING, replay->pod.job,
                     replay->pod.resubmit_fix, "pod %s did not pass through spark-gang: it %s",
                     pod->name, difference);
}

static void check_group_exists(const struct replay *replay)
{
    const char *fix = "create the group in a usable queue with minMember 1, or name another and "
                      "submit the job again";
    if (replay->exam->snapshot.absent[kinds_find(RECORD_GROUP, replay->scheduler)->index])
        fix = "install the scheduler: this cluster has no PodGroup CRD for it";
    exam_expect_group(replay->exam, replay->scheduler, replay->pod.pod, replay->group, fix);
}

static void check_split(const struct replay *replay)
{
    struct plan_view *view = &replay->view->plan;
    const struct spark_pod *driver =
        replay->pod.pod->owner ? view->owner(view, replay->pod.pod) : NULL;
    const char *drivers = driver ? scheduler_group_of(replay->scheduler, driver->marks) : NULL;
    /* The executors of a notebook or a server are meant to leave its automatic group. */
    bool as_decided = text_is(replay->group, replay->pod.decision->group_name);
    if (drivers && !text_is(drivers, replay->group) && !as_decided)
        findings_add(&replay->exam->findings, CHECK_DUPLICATE_GROUP, SEVERITY_WARNING,
                     replay->pod.job, replay->pod.resubmit_fix,
                     "its driver is in PodGroup %s and its executors are in %s, so they are "
                     "admitted separately; both are in use, so delete neither",
                     drivers, replay->group);
}

/* The reconciler sees only the group that it would have chosen, and this driver is in another. */
static void check_stray_queue(const struct replay *replay)
{
    const struct decision *decision = replay->pod.decision;
    const struct members *members = snapshot_members(&replay->exam->snapshot, replay->scheduler,
                                                     replay->pod.pod->namespace, replay->group);
    if (!decision->app || text_is(replay->group, decision->group_name) || !members)
        return;
    const struct group *group = members->entry.group;
    struct placement asked = planner_preview(&replay->view->plan, decision->app).placement;
    if (asked.source && asked.queue && !replay->view->forbidden[RECORD_NAMESPACE] &&
        !text_is(asked.queue, group->queue))
        findings_add(
            &replay->exam->findings, CHECK_WRONG_QUEUE, SEVERITY_WARNING, replay->pod.job,
            replay->pod.resubmit_fix,
            "it asks for queue \"%s\" (%s), but its driver is in PodGroup %s, in queue \"%s\"",
            asked.queue, asked.source, replay->group, text_or(group->queue, ""));
}

static void check_pod(struct exam *exam, const struct spark_pod *pod)
{
    EXAM_VIEW(view, exam);
    struct decision decision;
    bool postdates = exam->webhook == WEBHOOK_REGISTERED && pod->created >= exam->registered_at;
    struct replay replay = {exam,
                            &view,
                            {NULL, view_arena, pod, &decision, exam_job_of(view_arena, pod),
                             resubmit_fix(exam, postdates), postdates},
                            settings_scheduler_called(&exam->settings, pod->scheduler_name)};
    replay.group = replay.scheduler ? scheduler_group_of(replay.scheduler, pod->marks) : NULL;
    decision = planner_admit_pod(&view.plan, as_submitted(&replay), NULL);
    if (replay.group)
        check_group_exists(&replay);
    if (replay.group && pod->role == SPARK_EXECUTOR)
        check_split(&replay);
    registry_each_scheduler(scheduler) {
        replay.pod.cluster = exam_checkup(exam, scheduler);
        if (scheduler->gate && scheduler->check_driver && pod->role == SPARK_DRIVER)
            scheduler->check_driver(&replay.pod);
    }
    if (view.forbidden[RECORD_APP] || !decision.scheduler)
        return;
    check_bypass(&replay);
    if (pod->role == SPARK_EXECUTOR)
        return;
    replay.pod.cluster = exam_checkup(exam, decision.scheduler);
    if (decision.scheduler->check_driver)
        decision.scheduler->check_driver(&replay.pod);
    if (replay.group)
        check_stray_queue(&replay);
}

/*
 * A denied driver leaves no pod and no group, so only the application can show why. Once it has
 * started, its pods and its group tell the rest, and only the advice on its settings is left.
 */
static void check_app(struct exam *exam, const struct spark_app *app, const char *kind,
                      bool has_started, struct list drivers)
{
    EXAM_VIEW(view, exam);
    struct decision decision = {0};
    if (has_started)
        advice_on_settings(&view.plan, app, &decision.notices);
    else
        decision = planner_preview(&view.plan, advice_with_default(&view.plan, app, drivers));
    exam_report(exam, &view, &decision,
                findings_object(view_arena, kind, app->namespace, app->name));
}

void check_pods(struct exam *exam)
{
    const struct snapshot *snapshot = &exam->snapshot;
    list_each(const struct spark_pod, pod, snapshot->pods)
        if (snapshot_wants_pod(snapshot, pod))
            check_pod(exam, pod);

    struct list drivers = cluster_all(snapshot->cluster, exam->arena, RECORD_DRIVER);
    struct list apps = cluster_all(snapshot->cluster, exam->arena, RECORD_APP);
    list_each(const struct spark_app, app, apps) {
        bool is_wanted =
            snapshot_wants(snapshot, app->name) || snapshot_wants(snapshot, app->schedule);
        bool awaits_driver = state_awaits_driver(app, text_is(app->name, snapshot->job));
        if (is_wanted && (awaits_driver || app->phase == APP_ACTIVE))
            check_app(exam, app, app->launcher->kind.kind, !awaits_driver, drivers);
    }
    struct list schedules = cluster_all(snapshot->cluster, exam->arena, RECORD_SCHEDULE);
    list_each(const struct spark_app, schedule, schedules)
        if (text_is(schedule->name, snapshot->job))
            check_app(exam, schedule, schedule->launcher->schedules->kind, false, drivers);
}
