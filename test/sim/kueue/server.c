/* The API server between the world and spark-gang: its pods and Workloads, and the writes to them.
 */
#include "test/sim/controller.h"
#include "test/sim/kueue/objects.h"

static void show(struct world *world, json_t *object)
{
    json_put(object, json_sprintf("%d", ++world->kueue->version), "metadata", "resourceVersion");
    controller_put(world->controller, json_incref(object));
}

static void forget(struct world *world, struct list *list, const void *item, json_t *object)
{
    size_t kept = 0;
    for (size_t i = 0; i < list->count; i++)
        if (list->items[i] != item)
            list->items[kept++] = list->items[i];
    list->count = kept;
    controller_drop(world->controller, json_incref(object));
}

void server_show_workload(struct world *world, struct sim_workload *workload)
{
    show(world, workload->object);
}

void server_show_queues(struct world *world)
{
    int used[MAX_QUEUES];
    admission_usage(world, used);
    for (int queue = 0; queue < world->spec->queue_count; queue++) {
        struct queue_usage usage = {true, used[queue]};
        each_workload(workload, world)
            usage.pending += queue_of(workload) == queue && is_pending(workload);
        struct queue_usage *shown = &world->kueue->queues[queue];
        if (!shown->is_shown || shown->used != usage.used || shown->pending != usage.pending)
            controller_put(world->controller, object_of_cluster_queue(world->spec, queue, usage));
        *shown = usage;
    }
}

static bool has_gate(const json_t *pod)
{
    return json_array_size(json_at(pod, "spec", "schedulingGates")) > 0;
}

static void show_state(struct world *world, struct stored_pod *stored)
{
    stored->shown = *stored->slot;
    json_auto_t *now = object_of_pod(stored->job, stored->slot, NULL);
    json_put(stored->object, json_incref(json_at(now, "status")), "status");
    if (json_at(now, "spec", "nodeName"))
        json_put(stored->object, json_incref(json_at(now, "spec", "nodeName")), "spec", "nodeName");
    show(world, stored->object);
}

static void create_pod(struct world *world, struct sim_job *job, struct pod *pod)
{
    ARENA(scratch);
    struct kueue *kueue = world->kueue;
    if (!pod->number)
        controller_show_application(world, job);
    json_t *object = arena_json(kueue->arena, object_of_queued_pod(job, pod));
    struct decision decision = controller_review(world, scratch, object);
    if (decision.denial) {
        world_end_job(world, job, OUTCOME_DENIED);
        return;
    }
    object_apply_merge_patch(object, decision.patch);
    pod->state = has_gate(object) ? POD_GATED : POD_PENDING;
    struct stored_pod *stored =
        ARENA_MAKE(kueue->arena, struct stored_pod, job, pod, .object = object);
    list_append(kueue->arena, &kueue->pods, stored);
    show_state(world, stored);
}

/* Spark replaces a deleted executor at once, and its node has room at once. Only quota waits. */
static void begin_deletion(struct world *world, struct stored_pod *stored)
{
    stored->slot = NULL;
    if (!stored->shown.number)
        world->kueue->pods_seen[stored->job->number] =
            0; /* It may be resumed, with a new driver. */
    stored->gone_at = world->now + (pod_has_node(&stored->shown) ? world->spec->kueue.grace : 0);
    json_put(stored->object, object_time(stored->gone_at), "metadata", "deletionTimestamp");
    if (stored->gone_at > world->now)
        show(world, stored->object);
}

static void follow_pod(struct world *world, struct stored_pod *stored)
{
    const struct pod *pod = stored->slot;
    if (pod && (pod->state == POD_ABSENT || pod->number != stored->shown.number)) {
        begin_deletion(world, stored);
    } else if (pod && pod->state != stored->shown.state) {
        show_state(world, stored);
        if (stored->job->outcome)
            controller_show_application(world, stored->job);
    }
    if (!stored->slot && stored->gone_at <= world->now)
        forget(world, &world->kueue->pods, stored, stored->object);
    world_wake_at(world, stored->gone_at);
}

void server_show_pods(struct world *world)
{
    struct kueue *kueue = world->kueue;
    for (size_t i = kueue->pods.count; i-- > 0;)
        follow_pod(world, (struct stored_pod *)kueue->pods.items[i]);
    each_job(job, world)
        each_pod(pod, job)
            if (pod->state == POD_PENDING && pod->number >= kueue->pods_seen[job->number]) {
                kueue->pods_seen[job->number] = pod->number + 1;
                create_pod(world, job, pod);
            }
}

static struct stored_pod *find_pod(const struct world *world, const char *name)
{
    each_stored_pod(pod, world)
        if (text_is(object_name_of(pod->object), name))
            return pod;
    return NULL;
}

struct sim_workload *server_find_workload(const struct world *world, const char *name)
{
    each_workload(workload, world)
        if (text_is(object_name_of(workload->object), name))
            return workload;
    return NULL;
}

static bool is_current(const json_t *object, const struct write *write)
{
    const char *version = text_or(json_text(write->body, "metadata", "resourceVersion"),
                                  json_text(write->body, "preconditions", "resourceVersion"));
    return !version || text_is(version, json_text(object, "metadata", "resourceVersion"));
}

static void delete_pod(struct world *world, struct stored_pod *stored)
{
    kueue_check_deletion(world, stored);
    struct pod *pod = stored->slot;
    begin_deletion(world, stored);
    if (pod->number) {
        pod->state = POD_ABSENT;
        world_change(world, "job %d's executor %d is deleted", stored->job->number, pod->number);
    } else {
        world_end_job(world, stored->job, OUTCOME_EVICTED);
        controller_show_application(world, stored->job);
    }
}

/* This and the next return whether the write was made. */
static bool write_pod(struct world *world, const struct write *write)
{
    struct stored_pod *stored = find_pod(world, write->name);
    if (!stored || !is_current(stored->object, write))
        return false;
    if (text_is(write->method, "DELETE")) {
        if (stored->slot)
            delete_pod(world, stored);
        return true;
    }
    object_apply_merge_patch(stored->object, write->body);
    if (stored->slot && stored->slot->state == POD_GATED && !has_gate(stored->object)) {
        stored->slot->state = POD_PENDING;
        world_change(world, "%s is let go", write->name);
        show_state(world, stored);
    } else {
        show(world, stored->object);
    }
    return true;
}

static struct sim_workload *create_workload(struct world *world, struct sim_job *job)
{
    struct kueue *kueue = world->kueue;
    json_t *object =
        json_pack("{s:{s:o, s:o}}", "metadata", "uid", json_sprintf("uid-%08d", ++kueue->version),
                  "creationTimestamp", object_time(world->now));
    struct sim_workload *workload = ARENA_MAKE(kueue->arena, struct sim_workload, job,
                                               arena_json(kueue->arena, object), world->now);
    list_append(kueue->arena, &kueue->workloads, workload);
    return workload;
}

/* spark-gang may pass the preemption of a job's own Workload on to one of its batches. */
static void inherit_preemption(const struct world *world, struct sim_workload *batch)
{
    const json_t *evicted =
        json_find(json_at(batch->object, "status", "conditions"), "type", "Evicted");
    if (batch->preemption || !batch->has_quota || !text_is(json_text(evicted, "status"), "True"))
        return;
    each_workload(own, world)
        if (own->job == batch->job && own->driver_cpu)
            batch->preemption = own->preemption;
}

static bool write_workload(struct world *world, struct sim_job *job, const struct write *write)
{
    struct sim_workload *workload = server_find_workload(world, write->name);
    if (text_is(write->method, "POST") ? workload != NULL
                                       : !workload || !is_current(workload->object, write))
        return false;
    workload = workload ? workload : create_workload(world, job);
    struct sim_workload before = *workload;
    if (text_is(write->method, "DELETE")) {
        forget(world, &world->kueue->workloads, workload, workload->object);
        workload->has_quota = false;
    } else {
        object_apply_merge_patch(workload->object, write->body);
        object_read_workload(workload);
        inherit_preemption(world, workload);
        workload->is_set_aside &= write->is_of_status;
        show(world, workload->object);
    }
    world_trace(world, "%s %s: %s (priority %d, %d to %d executors, %d cpu counted)", write->action,
                write->name, write->why, workload->priority, workload->min_count, workload->count,
                cpu_counted(workload));
    if (cpu_counted(workload) < cpu_counted(&before) ||
        (before.has_quota && workload->priority < before.priority))
        admission_retry(world, queue_of(workload));
    return true;
}

/* A view whose reads by name reach the server, as they do before a write. */
struct reading_view {
    struct view view;
    struct plan_view cached;
    const struct world *world;
};

static const void *read_own(struct plan_view *plan, const struct own_kind *kind, int index,
                            const char *namespace, const char *key, enum freshness freshness)
{
    const struct reading_view *view = (const struct reading_view *)plan;
    if (freshness == FROM_CACHE || index != OWN_BY_NAME || !kind->place)
        return view->cached.own(plan, kind, index, namespace, key, freshness);
    const struct stored_pod *pod = find_pod(view->world, key);
    const struct sim_workload *workload = server_find_workload(view->world, key);
    if (!pod && !workload)
        return NULL;
    return kinds_read_for_write(kinds_find(RECORD_OWN, kind), plan->arena,
                                pod ? pod->object : workload->object);
}

static bool has_objects(const struct world *world, const struct sim_job *job)
{
    each_workload(workload, world)
        if (workload->job == job && !workload->is_finished)
            return true;
    each_stored_pod(pod, world)
        if (pod->job == job && pod->shown.state != POD_FINISHED)
            return true;
    return job->outcome && job->ended == world->now;
}

void server_reconcile(struct world *world, struct sim_job *job)
{
    if (!has_objects(world, job))
        return;
    ARENA(arena);
    struct reading_view view = {.world = world};
    view.cached = *controller_open_view(&view.view, world, arena);
    struct decision decision = controller_decide(world, &view.view.plan, job);
    bool cache_suffices = true;
    list_each(const struct write, write, decision.writes)
        cache_suffices &= write->cache_suffices;
    view.view.plan.own = read_own;
    if (!cache_suffices)
        decision = controller_decide(world, &view.view.plan, job);
    bool all_were_made = true;
    list_each(const struct write, write, decision.writes) {
        kueue_check_write(world, job);
        if (all_were_made || !write->needs_earlier)
            all_were_made &= write->kind == &kube_pods ? write_pod(world, write)
                                                       : write_workload(world, job, write);
        kueue_check_counted(world, job);
        world_wake_at(world, world->now + 1);
    }
    if (decision.writes.count) {
        server_show_pods(world);
        server_show_queues(world);
    }
}
