/* Each group against the plan for its job: what the reconciler would change is what is wrong. */
#include "webhook/commands/doctor/exam.h"

#include "lib/base/text.h"

static const char *group_resource(struct arena *arena, enum gang_scheduler scheduler)
{
    return resource_name(arena, survey_resource(kind_of_groups(scheduler)));
}

static bool releases_quota(const json_t *changes)
{
    return json_is_null(json_object_get(json_at(changes, "spec"), "minResources"));
}

static const char *patch_command(const struct inquiry *inquiry, const struct gang_group *group,
                                 const json_t *changes)
{
    /*
     * Volcano rewrites groups often, so a precondition soon fails. It is kept for the changes
     * that would do harm if a run started in the meantime.
     */
    json_auto_t *patch = json_deep_copy(changes);
    if (json_at(patch, "status") || json_at(patch, "spec", "queue") || releases_quota(patch))
        json_put(patch, json_string(group->version), "metadata", "resourceVersion");
    else
        json_object_del(json_at(patch, "metadata"), "resourceVersion");
    return kubectl(&inquiry->exam->findings, group->namespace, "patch",
                   group_resource(inquiry->arena, group->scheduler), group->name, "--type=merge",
                   "-p", json_format(inquiry->arena, patch));
}

static struct roster *roster_of(const struct inquiry *inquiry, const struct gang_group *group)
{
    return survey_roster(&inquiry->exam->survey, group->scheduler, group->namespace, group->name);
}

static void report(const struct inquiry *inquiry, enum check check, enum severity severity,
                   const struct gang_group *group, const char *message, const char *fix)
{
    findings_add_once(
        &inquiry->exam->findings,
        (struct finding){check, severity, object_of_group(inquiry->arena, group), message, fix});
}

/* `changes` empties a group that pods still linger in. Without it the group is to be deleted. */
static void report_left_over(const struct inquiry *inquiry, enum check check,
                             const struct gang_group *group, const char *why, const json_t *changes)
{
    struct arena *arena = inquiry->arena;
    struct roster *roster = roster_of(inquiry, group);
    bool too_new = inquiry->exam->survey.may_lag && (time(NULL) - group->created) * SECOND < MINUTE;
    if (roster->left_over || too_new || (roster->members && !changes))
        return;
    roster->left_over = true;
    struct resources quota = roster_quota(arena, roster);
    const char *holds = "it holds no quota at present";
    if (quota.count)
        holds = arena_printf(arena, "it holds %s of queue \"%s\"", resources_describe(arena, quota),
                             group->queue);
    report(inquiry, check, SEVERITY_WARNING, group, arena_printf(arena, "%s; %s", why, holds),
           changes ? patch_command(inquiry, group, changes)
                   : kubectl(&inquiry->exam->findings, group->namespace, "delete",
                             group_resource(arena, group->scheduler), group->name));
}

static void report_min_member(const struct inquiry *inquiry, const struct gang_group *group,
                              const json_t *changes)
{
    const struct roster *roster = roster_of(inquiry, group);
    bool stuck = !roster->executors && (json_int_t)roster->members < group->min_member;
    const char *message =
        arena_printf(inquiry->arena,
                     "minMember is %" JSON_INTEGER_FORMAT
                     ", but executors do not exist until the driver runs, %s",
                     group->min_member, stuck ? "so the job cannot start" : "so it must be 1");
    if (group->held_since)
        message = "it is still a holding group, in which nothing runs, although its first pod is "
                  "stored; spark-gang should have completed it";
    report(inquiry, CHECK_MIN_MEMBER, stuck ? SEVERITY_ERROR : SEVERITY_WARNING, group, message,
           patch_command(inquiry, group, changes));
}

static void report_size(const struct inquiry *inquiry, const struct gang_group *group,
                        const json_t *changes)
{
    struct arena *arena = inquiry->arena;
    struct resources needed = resources_read(arena, json_at(changes, "spec", "minResources"));
    const char *reserved =
        group->min_resources.count ? resources_describe(arena, group->min_resources) : "nothing";
    report(inquiry, CHECK_WRONG_SIZE, SEVERITY_WARNING, group,
           arena_printf(arena, "it reserves %s, but its job needs %s", reserved,
                        resources_describe(arena, needed)),
           patch_command(inquiry, group, changes));
}

/* Each finding has the whole patch, since half of it could admit the job at the wrong size. */
static void report_changes(const struct inquiry *inquiry, const struct gang_group *group,
                           const json_t *changes)
{
    const struct survey *survey = &inquiry->exam->survey;
    const char *queue = json_text(changes, "spec", "queue");
    bool resized = json_at(changes, "spec", "minResources");
    /* spark-gang may have cut the reservation down to limits that we cannot see. */
    bool sees_limits = survey_knows(survey, KIND_QUEUES) && survey_knows(survey, KIND_NODES);
    if ((queue && inquiry->queue_blind) || (resized && group->basis.mode && !sees_limits))
        return;
    if (queue)
        report(inquiry, CHECK_WRONG_QUEUE, SEVERITY_ERROR, group,
               arena_printf(inquiry->arena, "it is in queue \"%s\", but its job asks for \"%s\"",
                            group->queue, queue),
               patch_command(inquiry, group, changes));
    if (json_integer_value(json_at(changes, "spec", "minMember")) == 1 && group->min_member > 1)
        report_min_member(inquiry, group, changes);
    if (resized && !group->held_since && !group->gated)
        report_size(inquiry, group, changes);
}

static void report_missing(const struct inquiry *inquiry, const struct gang_plan *plan)
{
    struct arena *arena = inquiry->arena;
    const struct gang_write *write = &plan->write;
    const char *fix = arena_printf(arena, "printf %%s %s | %s",
                                   shell_word(arena, json_format(arena, write->body)),
                                   kubectl(&inquiry->exam->findings, NULL, "create", "-f", "-"));
    if (!inquiry->queue_blind)
        exam_expect_group(inquiry->exam, write->scheduler, plan->pod, write->name, fix);
}

static void report_write(const struct inquiry *inquiry, const struct gang_plan *plan)
{
    const struct gang_write *write = &plan->write;
    enum check check = plan->app || plan->pod ? CHECK_FINISHED_GROUP : CHECK_ORPHANED_GROUP;
    if (write->action == GANG_CREATE)
        report_missing(inquiry, plan);
    else if (write->action == GANG_DELETE)
        report_left_over(inquiry, check, write->stored, write->why, NULL);
    else if (write->action == GANG_UPDATE && write->releases)
        report_left_over(inquiry, check, write->stored, write->why, write->body);
    else if (write->action == GANG_UPDATE)
        report_changes(inquiry, write->stored, write->body);
}

/* A group records the mode that it was sized in, which saves asking how spark-gang was started. */
static void adopt_mode(struct inquiry *inquiry, const struct gang_group *group)
{
    if (group && group->basis.mode)
        inquiry->backend.settings.reservation = group->basis.mode;
}

static void check_job(struct exam *exam, enum gang_scheduler scheduler, struct gang_key key)
{
    INQUIRY(inquiry, exam);
    struct gang_plan plan = gang_reconcile(&inquiry.view.context, scheduler, key);
    const struct roster *roster =
        survey_roster(&exam->survey, scheduler, key.namespace, plan.group);
    adopt_mode(&inquiry, roster ? roster->group : NULL);
    if (inquiry.backend.settings.reservation != exam->settings.reservation)
        plan = gang_reconcile(&inquiry.view.context, scheduler, key);
    if (inquiry.blind)
        return;
    if (plan.pod)
        inquiry_report(&inquiry, &plan, object_of_job(inquiry.arena, plan.pod));
    report_write(&inquiry, &plan);
}

/* `planned` holds the keys that have been dealt with. */
static void check_key(struct exam *exam, json_t *planned, struct gang_key key)
{
    const char *name = text_or(key.app, key.run);
    const char *kind = key.app ? "app" : "run";
    if (!name || json_at(planned, key.namespace, kind, name))
        return;
    json_put(planned, json_true(), key.namespace, kind, name);
    for (enum gang_scheduler scheduler = 0; scheduler < GANG_SCHEDULERS; scheduler++)
        if (scheduler == GANG_YUNIKORN || !exam->survey.refusals[kind_of_groups(scheduler)])
            check_job(exam, scheduler, key);
}

/* The driver of the job that `group` was provably made for, or NULL. */
static const struct spark_pod *driver_of(struct inquiry *inquiry, const struct gang_group *group,
                                         struct gang_key key)
{
    struct gang_view *view = &inquiry->view.facts;
    if (group->owner.kind == GANG_POD_OWNER)
        return view->owner(view, &(struct spark_pod){group->namespace, .owner = group->owner.name,
                                                     .owner_uid = group->owner.uid});
    bool made_for_it = gang_group_is_ours(group) || (key.run && !group->owner.kind);
    return made_for_it ? view->member(view, SPARK_DRIVER, key) : NULL;
}

/*
 * The reconciler leaves alone the groups of Spark and of Volcano's controller, and one that the
 * operator made for a job that went elsewhere. Without pods they are of no use all the same.
 */
static void check_empty(struct inquiry *inquiry, const struct gang_group *group,
                        const struct spark_pod *driver)
{
    const char *named = gang_group_named(group->scheduler, driver->marks);
    const char *job = object_of_job(inquiry->arena, driver);
    if (spark_pod_is_live(driver) && named)
        report_left_over(
            inquiry, CHECK_DUPLICATE_GROUP, group,
            arena_printf(inquiry->arena, "it was made for %s, whose pods are in %s", job, named),
            NULL);
    else if (driver->finished &&
             (group->owner.kind == GANG_POD_OWNER || gang_group_is_automatic(group->name)) &&
             roster_quota(inquiry->arena, roster_of(inquiry, group)).count)
        report_left_over(inquiry, CHECK_FINISHED_GROUP, group, "its driver has finished", NULL);
}

/* Returns whether the user asked about the job that the group's name or owner points to. */
static bool check_unused(struct exam *exam, const struct roster *roster, struct gang_key key)
{
    INQUIRY(inquiry, exam);
    const struct spark_pod *driver = driver_of(&inquiry, roster->group, key);
    bool wanted = survey_wants(&exam->survey, text_or(key.app, key.run)) ||
                  (driver && survey_wants_pod(&exam->survey, driver));
    if (wanted && !roster->members && driver && driver->role == SPARK_DRIVER)
        check_empty(&inquiry, roster->group, driver);
    return wanted;
}

/* What is left once the reconciler has had its say: groups it waits for, or never writes to. */
static void check_rest(struct exam *exam, const struct roster *roster)
{
    INQUIRY(inquiry, exam);
    struct arena *arena = inquiry.arena;
    const struct gang_group *group = roster->group;
    struct gang_queue_problem problem = {0};
    if (group->queue)
        problem = gang_queue_check(arena, exam->capacity, group->queue);
    if (problem.cause)
        report(&inquiry, CHECK_UNUSABLE_QUEUE, SEVERITY_ERROR, group,
               arena_printf(arena, "its queue \"%s\" %s", group->queue, problem.cause),
               problem.fix);
    if (!survey_knows(&exam->survey, KIND_PODS) || group->held_since || group->gated)
        return;

    if (!roster->members) {
        adopt_mode(&inquiry, group);
        struct gang_plan plan = gang_admit_group(&inquiry.view.context, group);
        if (!plan.denial)
            report_changes(&inquiry, group, plan.changes);
    } else if (!roster->executors && !roster->strangers &&
               (json_int_t)roster->members < group->min_member) {
        report_min_member(&inquiry, group,
                          arena_json(arena, json_pack("{s:{s:i}}", "spec", "minMember", 1)));
    }
}

static void check_plans(struct exam *exam)
{
    const struct survey *survey = &exam->survey;
    json_auto_t *planned = json_object();
    struct list keys = {0};
    for (const struct roster *roster = survey->rosters; roster; roster = roster->hh.next) {
        if (!roster->group || roster->group->terminating)
            continue;
        struct gang_key *key = ARENA_NEW(exam->arena, struct gang_key);
        *key = gang_group_key(exam->arena, roster->group);
        if (check_unused(exam, roster, *key))
            list_append(exam->arena, &keys, key);
    }
    for (size_t i = 0; i < keys.count; i++)
        check_key(exam, planned, *(const struct gang_key *)keys.items[i]);
    for (size_t i = 0; i < survey->pods.count; i++) {
        const struct spark_pod *pod = survey->pods.items[i];
        if (!survey_wants_pod(survey, pod))
            continue;
        if (pod->launcher == SPARK_KUBEFLOW)
            check_key(exam, planned, (struct gang_key){pod->namespace, .app = pod->app});
        check_key(exam, planned, (struct gang_key){pod->namespace, .run = pod->run});
    }
}

void check_groups(struct exam *exam)
{
    if (survey_knows(&exam->survey, KIND_PODS))
        check_plans(exam);
    for (const struct roster *roster = exam->survey.rosters; roster; roster = roster->hh.next)
        if (exam_covers(exam, roster) && !roster->left_over)
            check_rest(exam, roster);
}
