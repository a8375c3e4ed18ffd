#include "test/sim/controller.h"

#include "lib/plan/suspend.h"
#include "lib/registry/records.h"
#include "test/settings.h"
#include "test/sim/kueue/objects.h"
#include "test/sim/rules.h"
#include "webhook/cluster/lines.h"

#include <stdlib.h>

enum { MOST_ROUNDS = 4 * MAX_JOBS };

/* What the cache was last shown of a job, so that it is given only what has changed. */
struct shown_job {
    struct pod pods[MAX_PODS];
    struct pod_group group;
    json_t *group_object, *annotations;
};

struct controller {
    struct arena *arena;
    struct cluster *cluster;
    const struct scheduler *scheduler;
    int version;
    bool has_news;
    int due; /* When time alone may change a decision. */

    struct shown_job jobs[MAX_JOBS];
    int node_cpu[MAX_NODES];
    int allocated[MAX_QUEUES];
    int charge;
};

void controller_put(struct controller *self, json_t *object)
{
    cluster_add(self->cluster, object);
    json_decref(object);
    self->has_news = true;
}

/* A pod is of several kinds. A store that lacks the object ignores its removal. */
void controller_drop(struct controller *self, json_t *object)
{
    list_each(const struct kind, kind, kinds_all())
        if (text_is(kind->kube->kind, json_text(object, "kind")))
            store_remove(cluster_store(self->cluster, kind), object);
    json_decref(object);
    self->has_news = true;
}

struct controller *controller_new(const struct sim_case *spec)
{
    struct arena *arena = arena_new();
    struct settings settings = *test_settings(arena);
    settings.reservation = MODE_AUTO;
    settings.autoscaling = AUTOSCALING_IF_FOUND;
    settings.max_wait = spec->max_wait * SECOND;
    for (struct scheduler_names *entry = settings.schedulers; entry->scheduler; entry++)
        entry->gates = spec->kueue.is_on && entry->scheduler->gate;
    const struct scheduler *scheduler = spec->kueue.is_on
                                            ? settings_gatekeeper(&settings)
                                            : settings_scheduler_called(&settings, "volcano");
    struct controller *self =
        ARENA_MAKE(arena, struct controller, arena, cluster_new(ARENA_COPY(arena, settings), NULL),
                   scheduler, .allocated = {-1, -1}, .charge = -1);
    for (const struct job_spec *job = spec->jobs; job < spec->jobs + spec->job_count; job++) {
        controller_put(self, object_of_priority_class(job->priority));
        if (job->is_refused)
            controller_put(self, object_of_limit_range());
    }
    if (spec->autoscaler)
        controller_put(self, object_of_autoscaler());
    if (spec->service_cpu && !spec->kueue.is_on)
        controller_put(self, object_of_service_group(spec));
    return self;
}

void controller_free(struct controller **controller)
{
    if (!*controller)
        return;
    cluster_free(&(*controller)->cluster);
    arena_release(&(*controller)->arena);
    *controller = NULL;
}

static void show_group(struct controller *self, const struct sim_job *job)
{
    struct shown_job *shown = &self->jobs[job->number];
    shown->group = job->group;
    json_put(shown->group_object, object_of_group_status(&job->group), "status");
    json_put(shown->group_object, json_sprintf("%d", ++self->version), "metadata",
             "resourceVersion");
    controller_put(self, json_incref(shown->group_object));
}

static void show_job(struct controller *self, const struct sim_job *job)
{
    struct shown_job *shown = &self->jobs[job->number];
    each_pod(pod, job) {
        struct pod *old = &shown->pods[pod - job->pods];
        if (old->state == pod->state && old->number == pod->number)
            continue;
        if (old->state != POD_ABSENT && (pod->state == POD_ABSENT || old->number != pod->number))
            controller_drop(self, object_of_pod(job, old, shown->annotations));
        if (pod->state != POD_ABSENT)
            controller_put(self, object_of_pod(job, pod, shown->annotations));
        if (!job->spec->is_plain && pod == job->pods && (old->state == POD_ABSENT || job->outcome))
            controller_put(self, object_of_application(job));
        *old = *pod;
    }
    if (shown->group.phase != job->group.phase || shown->group.running != job->group.running ||
        shown->group.is_unschedulable != job->group.is_unschedulable)
        show_group(self, job);
}

static void show_cluster(struct controller *self, const struct world *world)
{
    for (int node = 0; node < MAX_NODES; node++) {
        int cpu = world->node_cpu[node];
        if (cpu != self->node_cpu[node])
            controller_put(self, object_of_node(node, cpu));
        self->node_cpu[node] = cpu;
    }
    for (int queue = 0; queue < world->spec->queue_count && !world->kueue; queue++) {
        if (self->allocated[queue] != world->allocated[queue])
            controller_put(self, object_of_queue(world, queue));
        self->allocated[queue] = world->allocated[queue];
    }
    if (world->spec->resource_quota && self->charge != world_charge(world))
        controller_put(self, object_of_resource_quota(world));
    self->charge = world_charge(world);
}

static void show_namespace(struct world *world)
{
    if (!world->spec->resource_quota)
        return;
    if (world->kueue)
        server_show_pods(world);
    else
        each_job(job, world)
            show_job(world->controller, job);
    show_cluster(world->controller, world);
}

static json_t *application_of(const struct world *world, const struct sim_job *job)
{
    return (world->kueue ? object_of_queued_application : object_of_application)(job);
}

void controller_show_application(struct world *world, const struct sim_job *job)
{
    if (!job->spec->is_plain)
        controller_put(world->controller, application_of(world, job));
}

static void note_due(struct controller *self, const struct world *world, time_t time)
{
    if (time > EPOCH + world->now)
        self->due = least(self->due, (int)(time - EPOCH));
}

static void refresh(struct controller *self, const struct world *world)
{
    note_due(self, world, lines_refresh(self->cluster, EPOCH + world->now));
}

struct plan_view *controller_open_view(struct view *view, const struct world *world,
                                       struct arena *arena)
{
    view_open(view, world->controller->cluster, arena, VIEW_CACHED, 0);
    view->plan.now = EPOCH + world->now;
    return &view->plan;
}

/* Does what the API server would with the decision's write, and lets the observer judge it. */
static void write_group(struct world *world, struct sim_job *job, const struct decision *decision)
{
    ARENA(arena);
    struct controller *self = world->controller;
    struct shown_job *shown = &self->jobs[job->number];
    struct pod_group before = job->group;
    if (decision->action == ACTION_DELETE) {
        controller_drop(self, json_incref(shown->group_object));
        job->group = shown->group = (struct pod_group){0};
        world_trace(world, "job %d's group is deleted", job->number);
    } else {
        if (decision->action == ACTION_CREATE)
            shown->group_object =
                arena_json(self->arena, json_pack("{s:{s:s, s:s}}", "metadata", "uid",
                                                  decision->group_name, "creationTimestamp",
                                                  clock_format_time(EPOCH + world->now).text));
        object_apply_merge_patch(shown->group_object,
                                 group_request_body(arena, decision->stored, decision->wanted));
        job->group = object_read_group(shown->group_object);
        show_group(self, job);
        world_trace(world, "job %d's group %s %d cpu", job->number,
                    job->group.is_parked ? "is parked, with" : "reserves", job->group.reserved);
    }
    rules_check_write(world, job, &before);
    world_wake_at(world, world->now + 1);
}

/* An object that is not stored yet has no UID or status. */
static json_t *as_incoming(struct arena *arena, const json_t *object)
{
    json_t *incoming = arena_json(arena, json_deep_copy(object));
    json_object_del(incoming, "status");
    json_object_del(json_at(incoming, "metadata"), "uid");
    json_object_del(json_at(incoming, "metadata"), "creationTimestamp");
    return incoming;
}

struct decision controller_review(const struct world *world, struct arena *arena, const json_t *pod)
{
    json_t *incoming = as_incoming(arena, pod);
    struct view view;
    return planner_admit_pod(controller_open_view(&view, world, arena),
                             records_read_pod(arena, incoming), incoming);
}

/* The operator deletes a suspended application's driver at once. */
static void patch_application(struct world *world, struct sim_job *job, const json_t *patch)
{
    bool suspends = json_is_true(json_at(patch, "spec", "suspend"));
    job->suspensions += suspends;
    tenancy_check_write(world, job);
    job->pods[DRIVER].state = POD_ABSENT;
    world_set_stage(world, job, suspends ? STAGE_SUSPENDED : STAGE_RESUMED);
    controller_show_application(world, job);
    show_namespace(world);
}

void controller_admit_application(struct world *world, struct sim_job *job)
{
    ARENA(arena);
    show_namespace(world);
    struct view view;
    struct plan_view *plan = controller_open_view(&view, world, arena);
    json_auto_t *object = application_of(world, job);
    const struct spark_app *app =
        records_read_app(arena, registry_launchers[0], as_incoming(arena, object));
    struct decision preview = planner_preview(plan, app);
    preview.patch = NULL;
    if (!job->spec->is_unreviewed)
        suspend_admit(plan, app, &preview);
    if (preview.patch)
        patch_application(world, job, preview.patch);
    else
        controller_show_application(world, job);
}

bool controller_refuses_driver(struct world *world, struct sim_job *job)
{
    ARENA(arena);
    show_namespace(world);
    struct pod driver = {POD_PENDING, .node = NO_NODE};
    json_auto_t *pod =
        world->kueue ? object_of_queued_pod(job, &driver) : object_of_pod(job, &driver, NULL);
    struct decision decision = controller_review(world, arena, pod);
    if (decision.denial)
        return false;
    struct view view;
    suspend_check_driver(controller_open_view(&view, world, arena),
                         records_read_pod(arena, as_incoming(arena, pod)), &decision);
    if (!decision.denial)
        return false;
    job->denials++;
    world_trace(world, "job %d: %s", job->number, decision.denial->cause);
    tenancy_check_denial(world, job);
    return true;
}

bool controller_admit(struct world *world, struct sim_job *job)
{
    ARENA(arena);
    struct controller *self = world->controller;
    /* The driver is not stored yet, so its application has no state. */
    if (!job->spec->is_plain) {
        json_t *app = object_of_application(job);
        json_object_del(app, "status");
        controller_put(self, app);
    }
    json_t *pod = arena_json(arena, object_of_pod(job, &job->pods[DRIVER], NULL));

    show_cluster(self, world);
    each_job(other, world)
        if (other != job)
            show_job(self, other);
    refresh(self, world);
    struct decision decision = controller_review(world, arena, pod);
    if (decision.denial)
        return false;
    if (decision.action != ACTION_NONE)
        write_group(world, job, &decision);
    object_apply_merge_patch(pod, decision.patch);
    json_t *annotations = json_at(pod, "metadata", "annotations");
    self->jobs[job->number].annotations = arena_json(self->arena, json_incref(annotations));
    job->driver_is_protected = text_is(json_text(annotations, "volcano.sh/preemptable"), "false");
    return true;
}

static struct job_key key_of(struct arena *arena, const struct sim_job *job, bool by_run)
{
    if (by_run)
        return (struct job_key){SCOPE_RUN, NAMESPACE,
                                arena_strdup(arena, object_name("run", job->number).text)};
    return (struct job_key){SCOPE_APPLICATION, NAMESPACE,
                            arena_strdup(arena, object_name("job", job->number).text),
                            registry_launchers[0]};
}

struct decision controller_decide(struct world *world, struct plan_view *view,
                                  const struct sim_job *job)
{
    struct controller *self = world->controller;
    struct decision decision = planner_reconcile(
        view, self->scheduler, key_of(view->arena, job, job->spec->is_plain || world->kueue));
    note_due(self, world, decision.again_at);
    return decision;
}

static void reconcile_namespace(struct world *world)
{
    ARENA(arena);
    struct view view;
    struct decision decision =
        suspend_reconcile(controller_open_view(&view, world, arena), NAMESPACE);
    note_due(world->controller, world, decision.again_at);
    list_each(const struct write, write, decision.writes)
        each_job(job, world)
            if (text_is(write->name, object_name("job", job->number).text))
                patch_application(world, job, write->body);
}

void controller_settle(struct world *world, void (*reconcile)(struct world *, struct sim_job *))
{
    struct controller *self = world->controller;
    show_cluster(self, world);
    self->has_news |= world->now >= self->due || world->now == rules_rest_at(world);
    for (int round = 0; self->has_news && !world->broken_rule; round++) {
        if (round == MOST_ROUNDS)
            world_fail(world, "rest", "the controller keeps undoing its own writes");
        self->has_news = false;
        self->due = NEVER;
        refresh(self, world);
        each_job(job, world)
            reconcile(world, job);
        reconcile_namespace(world);
    }
}

static void reconcile_group(struct world *world, struct sim_job *job)
{
    if (!job->group.exists && (job->pods[DRIVER].state == POD_ABSENT || job->outcome))
        return;
    ARENA(arena);
    struct view view;
    struct decision decision =
        controller_decide(world, controller_open_view(&view, world, arena), job);
    if (decision.action != ACTION_NONE)
        write_group(world, job, &decision);
}

void controller_step(struct world *world)
{
    each_job(job, world)
        show_job(world->controller, job);
    controller_settle(world, reconcile_group);
    rules_check_starts(world);
}

int controller_due(const struct controller *controller)
{
    return controller->due;
}

void controller_describe(struct world *world, struct arena *arena, struct list executors,
                         const struct job_status *described[MAX_JOBS])
{
    struct cluster *cluster = world->controller->cluster;
    struct status_input input = {
        .groups = lines_find_pods(cluster, arena),
        .pods = executors.count ? executors : cluster_all(cluster, arena, RECORD_EXECUTOR),
        .has_every_executor = executors.count > 0,
        .has_every_namespace = true,
        .knows_groups = true};
    struct list drivers = cluster_all(cluster, arena, RECORD_DRIVER);
    list_each(const struct spark_pod, driver, drivers)
        list_append(arena, &input.pods, driver);
    const struct scheduler *scheduler = world->controller->scheduler;
    input.lines[settings_index(cluster->settings, scheduler)] =
        cluster_line(cluster, arena, scheduler);
    struct view view;
    struct plan_view *plan = controller_open_view(&view, world, arena);
    struct status *status = status_open(plan, &input);
    each_job(job, world) {
        struct job_key key = key_of(arena, job, job->spec->is_plain);
        if (!job_charge(job) && job->stage != STAGE_SUSPENDED)
            continue;
        described[job->number] =
            job->spec->is_plain
                ? status_of_job(status, plan, NULL, plan->pod(plan, SPARK_DRIVER, key))
                : status_of_job(status, plan, plan->app(plan, key.launcher, NAMESPACE, key.name),
                                NULL);
    }
}
