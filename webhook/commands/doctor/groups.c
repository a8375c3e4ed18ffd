/* Each group against the decision for its job. What the reconciler would change is wrong. */
#include "webhook/commands/doctor/exam.h"

#include "lib/base/text.h"
#include "lib/plan/access.h"
#include "lib/plan/reservation.h"
#include "lib/registry/registry.h"

static const char *resource_of(struct arena *arena, const struct group *group)
{
    return kube_resource_name(arena, &group->scheduler->groups->kind.resource);
}

static const char *patch_command(struct exam *exam, const struct group *stored, struct group wanted)
{
    ARENA(arena);
    /*
     * A scheduler rewrites groups often, so a precondition soon fails. It is kept for the changes
     * that would do harm if a run started in the meantime.
     */
    bool empties = stored->min_resources.count && !wanted.min_resources.count;
    if (!empties && wanted.phase == stored->phase && text_is(wanted.queue, stored->queue))
        wanted.version = NULL;
    return findings_kubectl(&exam->findings, stored->namespace, "patch", resource_of(arena, stored),
                            stored->name, "--type=merge", "-p",
                            json_format(arena, group_request_body(arena, stored, &wanted)));
}

static struct members *members_of(const struct exam *exam, const struct group *group)
{
    return snapshot_members(&exam->snapshot, group->scheduler, group->namespace, group->name);
}

/* A group that pods still linger in is to become `emptied`. Without that it is to be deleted. */
static void report_left_over(struct exam *exam, enum check check, const struct group *group,
                             const char *why, const struct group *emptied)
{
    ARENA(arena);
    struct members *members = members_of(exam, group);
    bool too_new = exam->snapshot.may_lag && (time(NULL) - group->created) * SECOND < MINUTE;
    if (members->entry.is_left_over || too_new || (members->count && !emptied))
        return;
    members->entry.is_left_over = true;
    struct resources quota = contenders_reserved_by(arena, &members->entry);
    const char *holds = "it holds no quota at present";
    if (quota.count)
        holds = arena_printf(arena, "it holds %s of queue \"%s\"", resources_describe(arena, quota),
                             group->queue);
    const char *fix = emptied ? patch_command(exam, group, *emptied)
                              : findings_kubectl(&exam->findings, group->namespace, "delete",
                                                 resource_of(arena, group), group->name);
    findings_add(&exam->findings, check, SEVERITY_WARNING, members->name, fix, "%s; %s", why,
                 holds);
}

static void report_min_member(struct exam *exam, const struct group *group, struct group wanted)
{
    ARENA(arena);
    const struct members *members = members_of(exam, group);
    bool stuck = !members->executors && members->count < group->min_member;
    const char *cause = arena_printf(
        arena, "minMember is %lld, but executors do not exist until the driver runs, %s",
        (long long)group->min_member, stuck ? "so the job cannot start" : "so it must be 1");
    if (group->held_since)
        cause = "it is still a holding group, in which nothing runs, although its first pod is "
                "stored; spark-gang should have completed it";
    findings_add(&exam->findings, CHECK_MIN_MEMBER, stuck ? SEVERITY_ERROR : SEVERITY_WARNING,
                 members->name, patch_command(exam, group, wanted), "%s", cause);
}

/* Only the webhook can size Spark's own group, since only it sees the job's settings. */
static const struct group *as_placed(struct arena *arena, const struct group *stored,
                                     const struct group *wanted)
{
    if (group_is_ours(stored) || stored->held_since)
        return wanted;
    struct group *placed = group_copy(arena, stored);
    placed->queue = wanted->queue;
    placed->min_member = wanted->min_member;
    placed->phase = wanted->phase;
    return placed;
}

static bool is_a_guess(const struct decision *decision)
{
    list_each(const struct notice, notice, decision->notices)
        if (notice->code == &reservation_guessed && !decision->executor)
            return true;
    return false;
}

/* Each finding has the whole patch, since half of it could admit the job at the wrong size. */
static void report_differences(struct exam *exam, const struct view *view,
                               const struct decision *decision)
{
    struct arena *arena = view->plan.arena;
    const struct group *stored = decision->stored;
    const struct group *wanted = as_placed(arena, stored, decision->wanted);
    struct differences differs = decision->differs;
    bool resized = differs.size && wanted == decision->wanted && wanted->min_resources.count &&
                   !is_a_guess(decision);
    /* spark-gang may have cut the reservation down to limits that we cannot see. */
    bool sees_limits = snapshot_knows(&exam->snapshot, RECORD_QUEUE, decision->scheduler) &&
                       snapshot_knows(&exam->snapshot, RECORD_NODE, NULL);
    if ((differs.queue && view->forbidden[RECORD_NAMESPACE]) ||
        (resized && stored->sizing.mode != MODE_UNSET && !sees_limits))
        return;
    const char *name = group_describe(arena, stored);
    if (differs.queue)
        findings_add(&exam->findings, CHECK_WRONG_QUEUE, SEVERITY_ERROR, name,
                     patch_command(exam, stored, *wanted),
                     "it is in queue \"%s\", but its job asks for \"%s\"", stored->queue,
                     wanted->queue);
    if (differs.min_member && wanted->min_member == 1 && stored->min_member > 1)
        report_min_member(exam, stored, *wanted);
    if (resized && stored->hold == HOLD_NONE)
        findings_add(&exam->findings, CHECK_WRONG_SIZE, SEVERITY_WARNING, name,
                     patch_command(exam, stored, *wanted), "it reserves %s, but its job needs %s",
                     resources_describe(arena, stored->min_resources),
                     resources_describe(arena, wanted->min_resources));
}

static void report_action(struct exam *exam, const struct view *view,
                          const struct decision *decision)
{
    struct arena *arena = view->plan.arena;
    enum check left_over =
        decision->app || decision->pod ? CHECK_FINISHED_GROUP : CHECK_ORPHANED_GROUP;
    if (decision->action == ACTION_UPDATE)
        report_differences(exam, view, decision);
    if (decision->action == ACTION_EMPTY)
        report_left_over(exam, left_over, decision->stored, decision->why, decision->wanted);
    if (decision->action == ACTION_DELETE)
        report_left_over(exam, left_over, decision->stored, decision->why, NULL);
    if (decision->action == ACTION_CREATE && !view->forbidden[RECORD_NAMESPACE]) {
        const char *object = json_format(arena, group_request_body(arena, NULL, decision->wanted));
        exam_expect_group(
            exam, decision->scheduler, decision->pod, decision->group_name,
            arena_printf(arena, "printf %%s %s | %s", findings_shell_word(arena, object),
                         findings_kubectl(&exam->findings, NULL, "create", "-f", "-")));
    }
}

/* A gated pod waits for ever unless the webhook runs, and gates pods for that scheduler. */
static void report_gate(struct exam *exam, const struct decision *decision)
{
    const struct spark_pod *pod = decision->pod;
    const struct write *write = decision->writes.count ? decision->writes.items[0] : NULL;
    if (!write || !pod || !pod->gate || (time(NULL) - pod->created) * SECOND < MINUTE ||
        !text_is(write->method, "POST") ||
        !snapshot_knows(&exam->snapshot, RECORD_OWN, decision->gatekeeper->gate->kinds[0]))
        return;
    ARENA(arena);
    findings_add(
        &exam->findings, CHECK_MISSING_GROUP, SEVERITY_ERROR, exam_job_of(arena, pod),
        arena_printf(arena, "run spark-gang with --%s, or let the job go with spark-gang hand-back",
                     decision->gatekeeper->gate->option),
        "pod %s waits behind scheduling gate %s, but %s has no %s for it", pod->name, pod->gate,
        decision->gatekeeper->title, write->kind->kind);
}

/* A group records the mode that it was sized in, which saves asking how spark-gang was started. */
static bool adopt_mode(struct view *view, const struct group *group)
{
    if (!group || group->sizing.mode == MODE_UNSET ||
        group->sizing.mode == view->plan.settings->reservation)
        return false;
    struct settings settings = *view->plan.settings;
    settings.reservation = group->sizing.mode;
    view->plan.settings = ARENA_COPY(view->plan.arena, settings);
    return true;
}

static void check_job(struct exam *exam, const struct scheduler *scheduler, struct job_key key)
{
    const struct kind *groups = kinds_find(RECORD_GROUP, scheduler);
    if (groups && (exam->snapshot.absent[groups->index] ||
                   !snapshot_knows(&exam->snapshot, RECORD_GROUP, scheduler)))
        return;
    EXAM_VIEW(view, exam);
    struct decision decision = planner_reconcile(&view.plan, scheduler, key);
    if (adopt_mode(&view, decision.stored))
        decision = planner_reconcile(&view.plan, scheduler, key);
    if (view.forbidden[RECORD_APP] || view.forbidden[RECORD_SCHEDULE])
        return;
    if (decision.pod)
        exam_report(exam, &view, &decision, exam_job_of(view_arena, decision.pod));
    report_action(exam, &view, &decision);
    report_gate(exam, &decision);
}

/* `checked` holds the keys that have been dealt with. */
static void check_key(struct exam *exam, json_t *checked, struct job_key key)
{
    if (!key.name)
        return;
    const char *scope = key.scope == SCOPE_RUN ? "run" : key.launcher->kind.name;
    if (json_at(checked, key.namespace, scope, key.name))
        return;
    json_put(checked, json_true(), key.namespace, scope, key.name);
    registry_each_scheduler(scheduler)
        check_job(exam, scheduler, key);
}

/* The driver of the job that `group` was provably made for, or NULL. */
static const struct spark_pod *driver_of(struct plan_view *view, const struct group *group)
{
    if (group->owner.kind == OWNER_POD)
        return view->owner(view, &(struct spark_pod){group->namespace, .owner = group->owner.name,
                                                     .owner_uid = group->owner.uid});
    bool made_for_it =
        group_is_ours(group) || (group->key.scope == SCOPE_RUN && group->owner.kind == OWNER_NONE);
    return made_for_it ? view->pod(view, SPARK_DRIVER, group->key) : NULL;
}

/*
 * The reconciler leaves alone the groups that Spark or the scheduler made, and one that an operator
 * made for a job that went elsewhere. Without pods they are of no use all the same. Returns whether
 * the user asked about the job that the group's name or owner points to.
 */
static bool check_unused(struct exam *exam, const struct members *members)
{
    EXAM_VIEW(view, exam);
    const struct group *group = members->entry.group;
    const struct spark_pod *driver = driver_of(&view.plan, group);
    bool wanted = snapshot_wants(&exam->snapshot, group->key.name) ||
                  (driver && snapshot_wants_pod(&exam->snapshot, driver));
    if (!wanted || members->count || !driver || driver->role != SPARK_DRIVER)
        return wanted;
    const char *named = scheduler_group_of(group->scheduler, driver->marks);
    bool is_drivers =
        group->owner.kind == OWNER_POD || scheduler_made_group(group->scheduler, group->name);
    if (spark_pod_is_live(driver) && named)
        report_left_over(exam, CHECK_DUPLICATE_GROUP, group,
                         arena_printf(view_arena, "it was made for %s, whose pods are in %s",
                                      exam_job_of(view_arena, driver), named),
                         NULL);
    else if (driver->finished && is_drivers &&
             contenders_reserved_by(view_arena, &members->entry).count)
        report_left_over(exam, CHECK_FINISHED_GROUP, group, "its driver has finished", NULL);
    return true;
}

static void check_decisions(struct exam *exam)
{
    json_auto_t *checked = json_object();
    struct list keys = {0};
    list_each(const struct members, members, exam->snapshot.groups)
        if (!members->entry.group->terminating && check_unused(exam, members))
            list_append(exam->arena, &keys, &members->entry.group->key);
    list_each(const struct job_key, key, keys)
        check_key(exam, checked, *key);
    list_each(const struct spark_pod, pod, exam->snapshot.pods) {
        if (!snapshot_wants_pod(&exam->snapshot, pod))
            continue;
        check_key(exam, checked, planner_app_key(pod));
        check_key(exam, checked, planner_run_key(pod));
        check_key(exam, checked,
                  (struct job_key){SCOPE_RUN, pod->namespace,
                                   pairs_get(pod->marks.labels, GATED_JOB_LABEL)});
    }
}

/* What is left once the reconciler has had its say: groups it waits for, or never writes to. */
static void check_rest(struct exam *exam, const struct members *members)
{
    EXAM_VIEW(view, exam);
    const struct group *group = members->entry.group;
    struct queue_problem problem = {0};
    if (group->queue)
        problem = capacity_check_queue(view_arena, exam_checkup(exam, group->scheduler)->capacity,
                                       group->queue);
    if (problem.cause)
        findings_add(&exam->findings, CHECK_UNUSABLE_QUEUE, SEVERITY_ERROR, members->name,
                     problem.fix, "its queue \"%s\" %s", group->queue, problem.cause);
    const struct notice *barred =
        access_check(view_arena, exam_checkup(exam, group->scheduler)->capacity, group->queue,
                     group->namespace, members->name);
    /* The reconciler's decision has told of our own, and jobs that are running go on. */
    if (barred && !group_is_ours(group) && !members->entry.bound)
        findings_add(&exam->findings, barred->code->check, barred->code->severity, members->name,
                     barred->fix, "%s", barred->cause);
    if (!snapshot_knows(&exam->snapshot, RECORD_DRIVER, NULL) || group->hold != HOLD_NONE)
        return;

    if (!members->count) {
        adopt_mode(&view, group);
        struct decision decision = planner_admit_group(&view.plan, group);
        if (decision.wanted && !decision.denial)
            report_differences(exam, &view, &decision);
    } else if (!members->executors && !members->has_other_pods &&
               members->count + group->succeeded < group->min_member) {
        struct group wanted = *group;
        wanted.min_member = 1;
        report_min_member(exam, group, wanted);
    }
}

void check_groups(struct exam *exam)
{
    if (snapshot_knows(&exam->snapshot, RECORD_DRIVER, NULL))
        check_decisions(exam);
    list_each(const struct members, members, exam->snapshot.groups)
        if (snapshot_wants_group(&exam->snapshot, members) && !members->entry.is_left_over)
            check_rest(exam, members);
}
