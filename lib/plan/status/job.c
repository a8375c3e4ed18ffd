/* What one job asks for and has, and which state that and its diagnosis come to. */
#include "lib/plan/status/causes.h"

#include "lib/plan/demand.h"
#include "lib/plan/placement.h"
#include "lib/plan/planner.h"
#include "lib/plan/reservation.h"
#include "lib/plan/submitted.h"

static const struct spark_pod *older(const struct spark_pod *a, const struct spark_pod *b)
{
    return a && a->created <= b->created ? a : b;
}

static void count_executor(struct subject *subject, const struct spark_pod *pod)
{
    struct job_status *job = subject->described;
    subject->created++;
    subject->bound += pod->bound;
    job->running += pod->started;
    if (pod->bound)
        job->uses = resources_add(subject->arena, job->uses, 1, pod->requests);
    if (!pod->bound)
        subject->unbound = older(subject->unbound, pod);
    else if (!pod->started)
        subject->starting = older(subject->starting, pod);
}

/* With only a sample of the executors, a job that has any at all is taken to have them all. */
static void estimate_executors(struct subject *subject)
{
    const struct spark_pod *sample = subject->job->executor;
    struct job_status *job = subject->described;
    bool group_has_any = job->group && job->group->running > (subject->driver != NULL);
    bool has_others = !sample && !job->group && subject->driver &&
                      subject->job->view->executors(subject->job->view, subject->driver);
    if (group_has_any || has_others || (sample && sample->started))
        subject->created = subject->bound = job->running = job->wanted ? job->wanted : 1;
    else if (sample)
        count_executor(subject, sample);
}

static void count_executors(struct subject *subject)
{
    const struct spark_pod *sample = subject->job->executor;
    if (subject->driver && subject->driver->run && subject->status->input->has_every_executor)
        sample = subject->driver;
    if (!subject->status->input->has_every_executor) {
        estimate_executors(subject);
    } else if (sample) {
        struct list all =
            status_pods(subject->status, sample->namespace, text_or(sample->run, sample->name));
        /* Users may give several drivers the same application id. */
        list_each(const struct spark_pod, pod, all)
            if (!subject->driver || !pod->owner_uid ||
                text_is(pod->owner_uid, subject->driver->uid))
                count_executor(subject, pod);
    }
    if (subject->described->wanted < subject->created)
        subject->described->wanted = subject->created;
}

static void find_group(struct subject *subject)
{
    struct job *job = subject->job;
    if (!job->scheduler || !job->scheduler->groups)
        return;
    const char *name =
        subject->driver ? scheduler_group_of(job->scheduler, subject->driver->marks) : NULL;
    if (!name && job->executor)
        name = scheduler_group_of(job->scheduler, job->executor->marks);
    job->decision.group_name = name;
    const struct group *group = subject->described->group =
        job_find_group(job, text_or(name, group_name(job->arena, job->scheduler, job->key)));
    if (!group)
        return;
    subject->described->holds_room = group_is_enqueued(group) && !group_lets_nothing_run(group);
    subject->described->reserves = capacity_part_of(job->arena, group->min_resources);
    subject->verdict = line_verdict(status_ledger(subject->status, job->scheduler)->line,
                                    group->namespace, group->name, group_stamp(group));
    if (subject->verdict && group->queue && !subject->status->input->lacks_groups)
        subject->described->place = subject->verdict->place;
}

static void find_wants(struct subject *subject)
{
    struct job *job = subject->job;
    struct job_status *described = subject->described;
    submitted_find(job, described->group ? described->group->submitted : NULL);
    struct demand demand = demand_find(job, NULL);
    const struct spark_app *description = job_description(job);
    subject->has_executor_pods = demand.initial > 0;
    described->wanted_is_unknown = !demand.declared;
    described->executor_size = job->executor ? job->executor->requests : demand.executor;
    if (subject->driver)
        described->driver_size = subject->driver->requests;
    else if (job->app && !job->app->client_mode)
        described->driver_size = job->app->roles[SPARK_DRIVER].requests;

    if (described->group && described->group->hold == HOLD_IN_LINE) {
        struct asked asked = reservation_asked(job, described->group->queue, NULL);
        described->reserves = capacity_part_of(job->arena, asked.gang.whole);
    }

    /* Once Spark runs, it alone knows how many it wants of a number that may vary. */
    bool is_deciding = job->executor || (subject->driver && subject->driver->started);
    if (description && description->dynamic && is_deciding)
        described->wanted = description->min_executors;
    else if (demand.declared && (description || !job->executor))
        described->wanted = demand.initial;
}

static void find_queue(const struct subject *subject)
{
    const struct job *job = subject->job;
    struct job_status *described = subject->described;
    if (!job->scheduler)
        return;
    if (job->scheduler->queues)
        described->queue = described->group ? described->group->queue : placement_find(job).queue;
    else if (job->scheduler->queue_of)
        described->queue = described->pod ? job->scheduler->queue_of(described->pod) : NULL;
    if (!described->queue && job->app && job->scheduler->queue_of)
        described->queue = job->app->queue;
}

static void introduce(struct subject *subject, const struct spark_pod *listed)
{
    struct job *job = subject->job;
    struct job_status *described = subject->described;
    bool has_driver = job->driver && job->driver->role == SPARK_DRIVER;
    subject->driver = has_driver && spark_pod_is_live(job->driver) ? job->driver : NULL;
    if (!job->app && !has_driver && !job->executor && spark_pod_is_live(listed))
        job->executor = listed; /* It has no application id to be found by. */
    const struct spark_pod *pod = has_driver ? job->driver : job->executor;
    pod = pod ? pod : listed;
    *described = (struct job_status){.namespace = job->key.namespace,
                                     .app = job->app,
                                     .pod = pod,
                                     .scheduler = job->scheduler,
                                     .scheduler_name = job->decision.scheduler_name};
    if (job->app) {
        described->kind = job->app->launcher->kind.kind;
        described->name = job->app->name;
        described->created = job->app->created;
    } else {
        described->kind = has_driver ? "Pod" : "Spark job";
        described->name = has_driver ? pod->name : text_or(pod->run, pod->name);
        described->created = pod->created;
    }
    if (subject->driver && subject->driver->bound)
        described->uses = subject->driver->requests;
}

static bool has_ended(const struct subject *subject)
{
    const struct job *job = subject->job;
    bool driver_is_over = job->driver && job->driver->role == SPARK_DRIVER && !subject->driver;
    if (job->app && (job->app->hold == APP_HOLD_OURS || job->app->is_resuming))
        return false;
    if (subject->driver && subject->driver->exited)
        return true;
    if (!job->app)
        return driver_is_over || !(subject->driver || job->executor);
    if (job->app->phase == APP_IDLE)
        return !subject->driver || text_is(subject->driver->attempt, job->app->attempt);
    return job->app->phase == APP_ACTIVE && driver_is_over;
}

static enum status_state state_of(const struct subject *subject)
{
    const struct job_status *job = subject->described;
    if (!job->diagnosis.code)
        return STATUS_RUNNING;
    if (job->running)
        return STATUS_PARTIAL;
    if (job->diagnosis.is_fault)
        return STATUS_STUCK;
    if (job->pending)
        return job->pending->bound ? STATUS_STARTING : STATUS_WAITING;
    if (!subject->driver)
        return STATUS_SUBMITTING;
    return job->waiting_since ? STATUS_WAITING : STATUS_STARTING;
}

static void diagnose(const struct subject *subject)
{
    struct job_status *job = subject->described;
    if (job->app && job->app->hold == APP_HOLD_OURS) {
        job->state = STATUS_WAITING;
        quotas_explain_hold(subject);
    } else if (subject->driver && subject->driver->exited) {
        const char *fix = arena_printf(
            subject->arena, "kubectl delete pod -n %s %s, and make the sidecar a native one",
            job->namespace, subject->driver->name);
        job->state = STATUS_ENDED;
        status_explain(
            subject->arena, job, (struct diagnosis){"sidecar", .fix = fix, .is_unseen = true},
            "Spark has exited, but another container keeps pod %s running, with %s",
            subject->driver->name, resources_describe(subject->arena, subject->driver->requests));
    } else if (job->app && job->app->suspended) {
        job->state = STATUS_SUSPENDED;
        status_explain(subject->arena, job, (struct diagnosis){"suspended"},
                       "its spec.suspend is set, by its owner or by a queueing system");
    } else if (has_ended(subject)) {
        job->state = STATUS_ENDED;
        const char *how = job->pod ? job->pod->failure_message : NULL;
        how = text_or(how, job->app ? job->app->state : NULL);
        status_explain(subject->arena, job, (struct diagnosis){"ended"}, "it has ended%s%s",
                       how ? ": " : "", text_or(how, ""));
    } else {
        causes_find(subject);
        job->state = state_of(subject);
    }
    if (job->state == STATUS_PARTIAL || job->state == STATUS_RUNNING)
        job->waiting_since = 0;
}

static void add_to_scheduler_queue(struct status *status, struct job_status *job)
{
    struct queue_status *queue = status_queue(status, job->scheduler, text_or(job->queue, ""));
    if (!job->counted_in)
        job->counted_in = queue;
    if (!queue->has_sums && status_ledger(status, job->scheduler)->capacity.queues_known)
        queue->problem = "does not exist";
    if (!queue->has_sums)
        queue->used =
            resources_copy(status->arena, resources_tally(status->arena, queue->used, 1, job->uses,
                                                          status->ledgers[0].capacity.nodes));
    if (status->input->lists_jobs && (job->holds_room || job->uses.count))
        list_append(status->arena, &queue->holding, job);
}

static void count_waiting(struct status *status, struct job_status *job)
{
    struct queue_status *queue = job->counted_in;
    queue->waiting_count++;
    queue->stuck_count += job->state == STATUS_STUCK;
    if (!queue->waiting_since || job->waiting_since < queue->waiting_since)
        queue->waiting_since = job->waiting_since;
    if (status->input->lists_jobs && !job->holds_room && !job->uses.count)
        list_append(status->arena, &queue->waiting, job);
}

struct job_status *status_of_job(struct status *status, struct plan_view *view,
                                 const struct spark_app *app, const struct spark_pod *pod)
{
    struct job job = planner_find_job(view, app, pod);
    struct job_status *described = ARENA_NEW(view->arena, struct job_status);
    struct subject subject = {view->arena, status, &job, described};
    introduce(&subject, pod);
    find_group(&subject);
    find_wants(&subject);
    count_executors(&subject);
    described->wanted_is_unknown &= !subject.created;
    find_queue(&subject);
    const char *own_queue = described->queue;
    for (size_t i = 0; status->settings->schedulers[i].scheduler; i++) {
        const struct scheduler *scheduler = status->settings->schedulers[i].scheduler;
        struct job gated = job;
        gated.scheduler = scheduler;
        if (scheduler->gate && !has_ended(&subject))
            scheduler->gate->describe_job(status, &gated, described);
    }
    diagnose(&subject);
    if (described->state == STATUS_ENDED || described->state == STATUS_SUSPENDED)
        return described;
    if (described->scheduler && described->queue == own_queue)
        add_to_scheduler_queue(status, described);
    if (described->counted_in && described->waiting_since)
        count_waiting(status, described);
    return described;
}
