/* Why a job does not run whole. What waiting cannot mend is looked for first. */
#include "lib/plan/status/causes.h"

#include "lib/plan/cost.h"
#include "lib/plan/nodes.h"
#include "lib/plan/obstacle.h"
#include "lib/plan/planner.h"

static bool has_waited(const struct subject *subject, time_t since, millis patience)
{
    return (subject->job->view->now - since) * SECOND >= patience;
}

static bool is_overdue(const struct subject *subject, time_t since)
{
    return has_waited(subject, since, STATUS_PATIENCE);
}

static const char *pod_name(const struct spark_pod *pod)
{
    if (pod->role == SPARK_NO_ROLE)
        return "a placeholder";
    return pod->role == SPARK_DRIVER ? "its driver" : "an executor";
}

/* What the planner would deny the job for, or says that it cannot run with. */
static bool explain_refusal(const struct subject *subject, struct decision decision)
{
    const struct notice *error = decision.denial;
    list_each(const struct notice, notice, decision.notices)
        if (!error && notice->code->severity == SEVERITY_ERROR)
            error = notice;
    return error && EXPLAIN(subject, (struct diagnosis){"refused", true, .fix = error->fix}, "%s",
                            error->cause);
}

static bool explain_stored_refusal(const struct subject *subject, const struct spark_pod *pod)
{
    struct plan_view *view = subject->job->view;
    const struct job_status *job = subject->described;
    struct job_key gated = {SCOPE_RUN, pod->namespace,
                            pairs_get(pod->marks.labels, GATED_JOB_LABEL)};
    if (job->gatekeeper && pod->gate)
        return explain_refusal(subject, planner_reconcile(view, job->gatekeeper, gated));
    if (!job->scheduler)
        return false;
    struct job_key key =
        job->app && job->app->batch_scheduler ? planner_app_key(pod) : planner_run_key(pod);
    if (job->group && job->group->key.name)
        key = job->group->key;
    if (key.name && explain_refusal(subject, planner_reconcile(view, job->scheduler, key)))
        return true;
    struct queue_problem problem = {0};
    if (job->group && job->group->queue)
        problem = capacity_check_queue(subject->arena, job_capacity(subject->job), job->queue);
    return problem.cause &&
           EXPLAIN(subject, (struct diagnosis){"refused", true, .fix = problem.fix},
                   "its queue \"%s\" %s", job->queue, problem.cause);
}

static bool explain_no_pod(const struct subject *subject)
{
    struct job_status *job = subject->described;
    const struct spark_app *app = job->app;
    const char *read_status = "`kubectl describe` has the operator's own message";
    if (app->phase == APP_ACTIVE)
        return !app->client_mode &&
               EXPLAIN(subject, (struct diagnosis){"no-driver", .fix = read_status},
                       "its operator calls it %s, but it has no driver pod", app->state);
    job->waiting_since = app->created;
    if (explain_refusal(subject, planner_preview(subject->job->view, app)) ||
        quotas_explain_pod(subject, "its driver", cost_of(subject->job, SPARK_DRIVER).pod))
        return true;
    if (app->phase == APP_SUBMIT_FAILED)
        return EXPLAIN(subject, (struct diagnosis){"submission-failed", true, .fix = read_status},
                       "its operator could not submit it");
    if (app->state) {
        job->waiting_since = 0; /* Nothing says since when. */
        return EXPLAIN(subject, (struct diagnosis){"not-submitted", .fix = read_status},
                       "it has no driver yet, and its operator's state is %s", app->state);
    }
    const char *fix = arena_printf(
        subject->arena, "check that the operator runs, and watches namespace %s", app->namespace);
    return EXPLAIN(
        subject, (struct diagnosis){"not-submitted", is_overdue(subject, app->created), .fix = fix},
        "its operator has not submitted it, and has given it no status");
}

static bool explain_nodes(const struct subject *subject, const struct spark_pod *pod)
{
    const struct capacity *capacity =
        &subject->status->ledgers[0].capacity; /* All have the nodes. */
    struct node_problem problem = nodes_check(subject->arena, capacity, pod->requests,
                                              pod->wait ? pod->wait->placement : NULL);
    bool may_come = capacity->grows && !has_waited(subject, pod->created, STATUS_LONG_PATIENCE);
    return problem.cause &&
           EXPLAIN(subject, (struct diagnosis){problem.code, !may_come, .fix = problem.fix},
                   "%s %s%s", pod_name(pod), problem.cause, may_come ? " yet" : "");
}

static bool explain_bad_group(const struct subject *subject, const struct spark_pod *pod)
{
    const struct group *group = subject->described->group;
    const char *name = subject->job->decision.group_name;
    struct diagnosis bad = {"bad-group", is_overdue(subject, pod->created),
                            .fix = "`spark-gang doctor` prints the command that mends it"};
    if (!group)
        return name && subject->status->input->knows_groups &&
               EXPLAIN(subject, bad, "its group %s does not exist", name);
    if (group->hold == HOLD_IN_LINE)
        return false;
    if (group_lets_nothing_run(group))
        return EXPLAIN(subject, bad, "spark-gang has not sized its group yet");
    bad.is_fault = true;
    return pod->role == SPARK_DRIVER && group->min_member > 1 + group->succeeded &&
           EXPLAIN(subject, bad, "its group has minMember %lld, but executors come only later",
                   (long long)group->min_member);
}

static bool explain_pending_group(const struct subject *subject, const struct spark_pod *pod)
{
    const struct job_status *job = subject->described;
    const struct status_ledger *known = status_ledger(subject->status, job->scheduler);
    const struct ledger *ledger = &known->line->ledger;
    const struct group *group = job->group;
    bool is_held = group->hold == HOLD_IN_LINE;
    /* A scheduler that only checks for room holds no job back, but refuses one that lacks it. */
    if (!job->scheduler->groups->reserves)
        return pod->unschedulable && subject->verdict && subject->verdict->cause == CAUSE_FULL &&
               room_explain_verdict(subject, subject->verdict);
    if (!is_held && (!group_is_pending(group) || !group->queue || known->setup.never_enqueues))
        return false;
    bool sees_queue = known->capacity.queues_known && !subject->status->input->lacks_groups;
    if (is_held && !(sees_queue && subject->verdict))
        return EXPLAIN(
            subject,
            (struct diagnosis){"queue-full", .fix = "wait for other jobs to end", .is_vague = true},
            "it waits for its turn in queue \"%s\"%s", group->queue,
            sees_queue ? "" : ", whose use cannot be seen from here");
    if (subject->verdict && room_explain_verdict(subject, subject->verdict))
        return true;
    if (!group->refused)
        return false;
    bool is_busy = known->holders[ledger_index(ledger, ledger->nodes)].one_has_executor;
    if (quotas_explain_group(subject, group))
        return true;
    if (!sees_queue)
        return EXPLAIN(subject, (struct diagnosis){"not-enqueued", .is_vague = true},
                       "%s has not let it into queue \"%s\", whose use cannot be seen from here",
                       job->scheduler->title, group->queue);
    return EXPLAIN(subject,
                   (struct diagnosis){
                       "not-enqueued", !is_busy && is_overdue(subject, pod->created),
                       .fix = "its group's Events say which of the scheduler's plugins refuses"},
                   "its queue has room, but %s holds it back, as it does while the nodes are full",
                   job->scheduler->title);
}

static bool explain_by_scheduler(const struct subject *subject, const struct spark_pod *pod)
{
    const struct status *status = subject->status;
    const struct job_status *job = subject->described;
    const char *scheduler = text_or(pod->scheduler_name, DEFAULT_SCHEDULER);
    bool overdue = is_overdue(subject, pod->created);
    bool long_overdue = has_waited(subject, pod->created, STATUS_LONG_PATIENCE);
    if (pod->wait && pod->wait->message) {
        /* Drivers have filled the nodes. */
        bool nothing_ends = pod->role == SPARK_EXECUTOR && status->input->has_every_namespace &&
                            !json_object_size(status->namespaces_with_executors);
        return EXPLAIN(subject,
                       (struct diagnosis){"unschedulable", nothing_ends && long_overdue,
                                          .fix = "make room on a node that suits it, or add one",
                                          .is_vague = true},
                       "%s cannot place %s: %s", scheduler, pod_name(pod), pod->wait->message);
    }
    const char *fix = arena_printf(
        subject->arena, "check that a scheduler called \"%s\" runs, and read its log", scheduler);
    if (!job->scheduler || !job->scheduler->queue_of)
        return EXPLAIN(
            subject, (struct diagnosis){NO_SCHEDULER, overdue, .fix = fix, .is_vague = true},
            "scheduler \"%s\" has neither placed %s nor said why", scheduler, pod_name(pod));
    /* Its queues cannot be read, and it notes nothing on a pod that waits in one. */
    bool is_busy =
        json_at(status->queues_with_drivers, job->scheduler->title, text_or(job->queue, ""));
    fix = arena_printf(
        subject->arena, "look at the limits of %s; else %s",
        job->queue ? arena_printf(subject->arena, "queue \"%s\"", job->queue) : "its queue", fix);
    return EXPLAIN(subject,
                   (struct diagnosis){NO_SCHEDULER, is_busy ? long_overdue : overdue, .fix = fix},
                   "scheduler \"%s\" has not placed %s; %s", scheduler, pod_name(pod),
                   is_busy ? "other jobs run in its queue, which may be full"
                           : "the pod's Events may say why");
}

/* A scheduler may hold the driver until the pods that stand in for its job have their nodes. */
static const struct spark_pod *unbound_placeholder(const struct subject *subject,
                                                   const struct spark_pod *pod)
{
    struct list placeholders = status_pods(subject->status, pod->namespace, pod->uid);
    list_each(const struct spark_pod, placeholder, placeholders)
        if (!placeholder->bound)
            return placeholder;
    return NULL;
}

static bool explain_obstacle(const struct subject *subject, const struct spark_pod *pod)
{
    struct obstacle obstacle = obstacle_of_pod(subject->job, pod);
    return obstacle.code &&
           EXPLAIN(subject,
                   (struct diagnosis){obstacle.code,
                                      has_waited(subject, pod->created, obstacle.patience),
                                      .fix = obstacle.fix},
                   "%s %s", pod_name(pod), obstacle.cause);
}

static bool explain_unbound(const struct subject *subject, const struct spark_pod *pod)
{
    const struct job_status *job = subject->described;
    if (explain_stored_refusal(subject, pod) || job->diagnosis.code) /* The gatekeeper's. */
        return true;
    if (pod->gate)
        return EXPLAIN(subject, (struct diagnosis){"gated", .fix = "whoever set it must lift it"},
                       "%s is behind scheduling gate %s", pod_name(pod), pod->gate);
    if (explain_obstacle(subject, pod) || (explain_nodes(subject, pod) && job->diagnosis.is_fault))
        return true;
    bool has_groups = job->scheduler && job->scheduler->groups &&
                      job_scheduler_is(subject->job, pod->scheduler_name);
    if (has_groups && explain_bad_group(subject, pod))
        return true;
    if (has_groups && job->group && status_ledger(subject->status, job->scheduler)->line &&
        (explain_pending_group(subject, pod) || room_explain_pod(subject, pod)))
        return true;
    const struct spark_pod *placeholder = unbound_placeholder(subject, pod);
    if (job->diagnosis.code || (placeholder && explain_nodes(subject, placeholder)))
        return true;
    return explain_by_scheduler(subject, placeholder ? placeholder : pod);
}

static bool explain_bound(const struct subject *subject, const struct spark_pod *pod)
{
    bool is_late = pod->wait && pod->wait->bound_at &&
                   has_waited(subject, pod->wait->bound_at, STATUS_LONG_PATIENCE);
    return explain_obstacle(subject, pod) ||
           EXPLAIN(subject,
                   (struct diagnosis){"starting", is_late,
                                      .fix = "the pod's Events say what its node is doing"},
                   "%s has a node, and is starting there", pod_name(pod));
}

/* Spark retries a refused executor in silence, so only we can tell of it. */
static bool explain_missing_executors(const struct subject *subject)
{
    struct job_status *job = subject->described;
    struct obstacle obstacle = {0};
    if (!subject->created && subject->has_executor_pods)
        obstacle = obstacle_of_executors(subject->job);
    if (obstacle.code) {
        job->waiting_since = job->pod->created;
        return EXPLAIN(subject, (struct diagnosis){obstacle.code, true, .fix = obstacle.fix},
                       "its executors %s", obstacle.cause);
    }
    bool is_short = job->running < job->wanted;
    /* Nothing tells of its executors, and it may well want none. */
    bool may_want_one =
        !subject->created && subject->has_executor_pods && !job_description(subject->job);
    if (!is_short && !may_want_one)
        return false;
    struct pod_cost cost = cost_of(subject->job, SPARK_EXECUTOR).pod;
    if (!cost.requests.count)
        cost = cost_of(subject->job, SPARK_DRIVER).pod;
    if (quotas_explain_pod(subject, is_short ? "an executor" : "an executor like its driver",
                           cost)) {
        job->diagnosis.is_fault &= is_short;
        job->wanted = job->wanted ? job->wanted : 1;
        job->waiting_since = job->pod->created;
        return true;
    }
    return is_short &&
           EXPLAIN(subject, (struct diagnosis){"no-executors", .fix = "the driver's log says why"},
                   "Spark has created %d of its %d executors", subject->created, job->wanted);
}

bool causes_find(const struct subject *subject)
{
    struct job_status *job = subject->described;
    if (!subject->driver && !subject->created)
        return job->app && explain_no_pod(subject);
    const struct spark_pod *pod = subject->unbound ? subject->unbound : subject->starting;
    if (subject->driver && !subject->driver->started)
        pod = subject->driver;
    if (!pod) {
        job->diagnosis = (struct diagnosis){0};
        return explain_missing_executors(subject);
    }
    job->pending = pod;
    job->waiting_since = pod->created;
    return pod->bound ? explain_bound(subject, pod) : explain_unbound(subject, pod);
}
