#include "lib/plan/groups.h"

#include "lib/base/text.h"
#include "lib/plan/access.h"
#include "lib/plan/hand_back.h"
#include "lib/plan/line.h"
#include "lib/plan/membership.h"
#include "lib/plan/placement.h"
#include "lib/plan/state.h"
#include "lib/plan/submitted.h"
#include "lib/plan/wanted.h"

static const struct notice_code not_ours = {"GroupNotOurs", SEVERITY_WARNING, CHECK_JOB_SETTINGS};

/*
 * What each state calls for.
 *
 * Anyone who can reach the port can send a review, and an admitted pod may never be stored. So a
 * new pod gets a reservation only if stored objects show that it is due. Otherwise it gets a
 * holding group, which the reconciler completes once the pod is stored.
 */
static const struct {
    enum { KEEP, ALIGN, EMPTY, DELETE } reconciler;
    bool pod_is_due;
} by_state[] = {
    [JOB_UNCLAIMED] = {KEEP, false},
    [JOB_SUBMITTING] = {KEEP, true},
    [JOB_GATED] = {ALIGN, false},
    [JOB_WAITING] = {ALIGN, false},
    [JOB_RUNNING] = {ALIGN, false},
    [JOB_BETWEEN_RUNS] = {EMPTY, true}, /* The next run is about to use it. */
    [JOB_DRAINING] = {EMPTY, false},    /* Its pods would be stranded without it. */
    [JOB_ENDED] = {DELETE, false},
};

bool groups_is_marked(struct job *job, const struct spark_pod *pod)
{
    const char *name = group_name(job->arena, job->scheduler, job->key);
    /* A mark that we have replaced still counts, or a second invocation would choose otherwise. */
    bool was_replaced = scheduler_group_of(job->scheduler, pod->marks) &&
                        text_is(pairs_get(pod->marks.annotations, REPLACED_GROUP), name);
    return was_replaced || text_is(scheduler_group_of(job->scheduler, pod->marks), name) ||
           membership_operator_made(job, job_find_group(job, name));
}

static bool is_sized(const struct job *job, const struct group *wanted)
{
    return !job->app->error || wanted->sizing.executors == SIZE_DICTATED;
}

static bool has_driver_pod(const struct job *job)
{
    return job_spans_runs(job) && !job->app->client_mode;
}

/* The job without the incoming pod: what was there before it. */
static struct job stored_part(const struct job *job, const struct group *group)
{
    struct job stored = *job;
    stored.incoming = stored.unverified = stored.executor = NULL;
    if (job->incoming->role == SPARK_DRIVER || job->incoming->owner)
        stored.driver = job->view->pod(job->view, SPARK_DRIVER, job->key);
    /* Where an application always has a driver, executors without one are an earlier run's. */
    if (group && !has_driver_pod(job) && !job_has_member(&stored, stored.driver))
        stored.executor = job->view->pod(job->view, SPARK_EXECUTOR, job->key);
    return stored;
}

/* Whether the incoming executor cannot be of the run that `stored`, an executor, is of. */
static bool is_of_another_run(const struct job *job, const struct spark_pod *stored)
{
    const struct spark_pod *pod = job->incoming;
    return pod->opens_run || !text_is(pod->owner_uid, stored->owner_uid) ||
           job_hash_asks(job, pod) != job_hash_asks(job, stored);
}

/* The cache may have no executor of a running job for a moment. A later one then needs no write. */
static bool continues_run(const struct job *job, const struct group *group,
                          const struct group *wanted)
{
    const struct spark_pod *pod = job->incoming;
    const char *count = pairs_get(pod->marks.annotations, EXECUTORS_HINT);
    struct resources size =
        resources_add(job->arena, (struct resources){0}, group->sizing.executors, pod->requests);
    return !pod->opens_run && group->phase == GROUP_RUNNING &&
           text_is(group->queue, wanted->queue) &&
           (group->owner.kind != OWNER_POD || text_is(group->owner.uid, pod->owner_uid)) &&
           resources_equal(group->min_resources, size) &&
           (!count || text_is(count, arena_printf(job->arena, "%d", group->sizing.executors)));
}

/* Makes the group ready for the incoming pod, if that is its job's first. */
static void prepare(struct job *job)
{
    bool is_driver = job->incoming->role == SPARK_DRIVER;
    if (!is_driver && has_driver_pod(job))
        return;
    const struct group *group = job_find_group(job, job->decision.group_name);
    if (group && (!group_is_ours(group) || group->terminating)) {
        job->decision.denial = access_check_group(job);
        return;
    }

    /* A second driver may be denied, but it is not believed while the first is alive. */
    struct job stored = stored_part(job, group);
    bool has_driver =
        is_driver ? spark_pod_is_live(stored.driver) : job_has_member(&stored, stored.driver);
    bool could_start = group && !group_lets_nothing_run(group);
    bool has_executor = !has_driver && stored.executor && job_has_member(&stored, stored.executor);
    /* A write that opens a holding group for an earlier pod may be on its way; see wanted_hold. */
    bool may_open = could_start || (group && group->held_for);
    /* If a new run comes while another seems live, the cache has probably not seen that one end. */
    job->decision.group_is_unsafe =
        may_open &&
        (is_driver ? has_driver : has_executor && is_of_another_run(job, stored.executor));
    /* It would join the group as it is, and only the job that runs there may go on. */
    if (is_driver && has_driver && group)
        job->decision.denial = access_check(job->arena, job_capacity(job), group->queue,
                                            job->key.namespace, job_describe(job));
    if (has_executor || (has_driver && text_is(stored.driver->run, job->run)))
        return;

    struct group *wanted = wanted_for_new_run(job, group);
    const struct notice *problem = placement_check(job, job->decision.placement);
    if (problem && is_driver)
        job->decision.denial = problem;
    else if (problem)
        list_append(job->arena, &job->decision.notices, problem);
    /* An executor is never denied, so it has to be kept from starting in an earlier run's queue. */
    if (job->decision.denial || has_driver || (problem && !could_start))
        return;
    if (could_start && continues_run(job, group, wanted))
        return;
    if (problem)
        wanted->queue = group->queue;
    if (!group && !is_driver)
        wanted->named_by_spark = scheduler_group_of(job->scheduler, job->incoming->marks) != NULL;

    job->decision.state = state_find(&stored, group);
    bool app_asks =
        job_spans_runs(job) && (job->app->batch_scheduler || membership_operator_made(job, group));
    if (problem || !app_asks || !by_state[job->decision.state].pod_is_due ||
        job->decision.placement.unverified || !is_sized(job, wanted))
        wanted_hold(job, wanted, group);
    wanted_compare(job, group, wanted,
                   wanted->held_since ? "waiting for the pod to be stored" : "a run is starting");
    job->decision.group_is_unsafe = may_open && job->decision.action != ACTION_NONE;
}

void groups_admit(struct job *job)
{
    const struct group_rules *rules = job->scheduler->groups;
    if (membership_choose(job))
        prepare(job);
    else if (job->decision.group_name)
        job->decision.denial = access_check_group(job);
    else /* It has no application id, and its scheduler will make a group from its annotations. */
        job->decision.denial = access_check_job(job, placement_find(job).queue);
    if (!job->decision.group_name)
        return;
    job_mark(job, rules->by_label ? "labels" : "annotations", rules->key, job->decision.group_name);
    if (rules->alias && pairs_get(job->incoming->marks.annotations, rules->alias))
        job_mark(job, "annotations", rules->alias, NULL);
    hand_back_admit(job);
}

void groups_admit_group(struct job *job, const struct group *group)
{
    if (membership_declared(job))
        return;
    job->decision.group_name = group->name;
    struct group *wanted = wanted_for_new_run(job, group);
    if (!is_sized(job, wanted))
        wanted_hold(job, wanted, group);
    job->decision.denial = placement_check(job, job->decision.placement);
    groups_patch(job, group, wanted);
}

void groups_patch(struct job *job, const struct group *group, struct group *wanted)
{
    wanted_compare(job, group, wanted, NULL);
    if (job->decision.action != ACTION_NONE)
        job->decision.patch = group_request_body(job->arena, group, wanted);
    job->decision.action = ACTION_NONE; /* The patch does it. */
}

void groups_show(struct job *job, const struct group *wanted)
{
    job->decision.wanted = wanted;
    job->decision.denial = placement_check(job, job->decision.placement);
    job->decision.written_name = "podGroup";
    job->decision.written = group_request_body(job->arena, NULL, wanted);
}

void groups_preview(struct job *job)
{
    if (!membership_choose(job)) {
        job->decision.denial = access_check_group(job);
        return;
    }
    if (!job->app && job->view->settings->reads_settings && job->incoming == job->driver)
        job->submitted = job->previewed;
    groups_show(job, wanted_for_new_run(job, NULL));
}

/* Keeps what a ConfigMap under admission says, in a group that cannot be completed yet. */
static void keep_settings(struct job *job, const struct group *group)
{
    if (job->settings_map)
        wanted_compare(job, group, wanted_with_note(job, group),
                       "spark-submit stored its settings");
}

void groups_align(struct job *job, const struct group *group)
{
    if (!group && !job_spans_runs(job) && !job_schedules(job, job->driver) &&
        !job_schedules(job, job->executor))
        return;
    submitted_find(job, group ? group->submitted : NULL);
    bool is_unsized = !group || group->sizing.mode == MODE_UNSET;
    if (is_unsized && job->decision.state == JOB_WAITING && job_schedules(job, job->driver) &&
        submitted_is_due(job)) {
        keep_settings(job, group);
        return;
    }
    struct group *wanted = wanted_for_live_job(job, group);
    const struct notice *problem = NULL;
    if (!group || !text_is(wanted->queue, group->queue))
        problem = placement_check(job, job->decision.placement);
    else if (job->decision.state != JOB_RUNNING || group_lets_nothing_run(group))
        problem = access_check_job(job, wanted->queue);
    if (!problem) {
        const char *why =
            group && group->held_since ? "its first pod is stored" : "it differed from its job";
        wanted_compare(job, group, wanted, group ? why : "a live pod names it, and it is missing");
        return;
    }
    job->decision.notices = (struct list){0}; /* They were about a size that it does not get. */
    list_append(job->arena, &job->decision.notices, problem);
    if (!group)
        return;
    if (group->held_since) {
        keep_settings(job, group);
        return;
    }
    /* The job must not start in the queue that it has left, nor hold room or a turn there. */
    wanted_compare(job, group,
                   wanted_held(wanted_emptied(job, wanted_with_note(job, group)), HOLD_FOR_QUEUE),
                   "the queue that its job asks for cannot be used");
}

static void release(struct job *job, const struct group *group, bool deletes)
{
    if (group->min_resources.count || group->sizing.reduction != NOT_REDUCED ||
        group->hold == HOLD_IN_LINE) {
        wanted_compare(job, group, wanted_emptied(job, group), job->decision.why);
        job->decision.action = ACTION_EMPTY;
    }
    if (deletes) {
        job->decision.action = ACTION_DELETE;
        job->decision.routine = group->held_since != 0;
    }
}

/* A group with no pod has no size to change, but must leave its room to others if the line says so.
 */
static void step_aside(struct job *job, const struct group *group)
{
    const struct verdict *verdict = line_verdict(job->view->line(job->view, job->scheduler),
                                                 group->namespace, group->name, group_stamp(group));
    bool must_wait =
        verdict && (verdict->ruling == RULING_WAIT || verdict->ruling == RULING_GIVE_UP);
    if (!must_wait || group->hold != HOLD_NONE || !job->scheduler->groups->reserves)
        return;
    struct group *wanted = wanted_held(wanted_emptied(job, group), HOLD_IN_LINE);
    wanted->sizing = (struct sizing){group->sizing.mode, SIZE_DICTATED};
    wanted->prepared_after = group->prepared_after;
    wanted_compare(job, group, wanted, "it has no pod, and the room is needed by others");
}

void groups_reconcile(struct job *job)
{
    const char *name = job->decision.group_name = group_name(job->arena, job->scheduler, job->key);
    const struct group *group = job_find_group(job, name);
    if ((group && group->terminating) || text_is(membership_declared(job), name))
        return;
    job->decision.stored = group;
    bool is_ours = !group || group_is_ours(group);
    enum job_state state = state_find(job, is_ours ? group : NULL);
    if (by_state[state].reconciler == ALIGN && is_ours)
        groups_align(job, group);
    else if (by_state[state].reconciler == ALIGN && job_spans_runs(job))
        job_notice(job, &not_ours,
                   "once the job has ended, delete it to have them managed, or name it in the "
                   "application's spec",
                   "%s %s does not belong to %s, so its queue and size are left as they are",
                   job->scheduler->groups->kind.kind, name, job_describe(job));
    if (!group || !is_ours || by_state[state].reconciler == ALIGN)
        return;
    if (by_state[state].reconciler == KEEP)
        step_aside(job, group);
    else
        release(job, group, by_state[state].reconciler == DELETE);
}
