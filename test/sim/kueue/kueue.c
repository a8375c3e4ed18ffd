/* A step under Kueue: who owns the Workloads, and the default scheduler. */
#include "test/sim/kueue/kueue.h"

#include "test/sim/controller.h"
#include "test/sim/kueue/objects.h"

void kueue_start(struct world *world, struct arena *arena)
{
    world->kueue = ARENA_MAKE(arena, struct kueue, arena);
    if (!world->controller)
        return;
    controller_put(world->controller, object_of_flavor());
    for (int queue = 0; queue < world->spec->queue_count; queue++)
        controller_put(world->controller, object_of_local_queue(queue));
}

/* Kueue's own integration for plain pods. */
static void own_drivers(struct world *world)
{
    struct kueue *kueue = world->kueue;
    each_job(job, world) {
        if (job->pods[DRIVER].state == POD_ABSENT || kueue->pods_seen[job->number])
            continue;
        kueue->pods_seen[job->number] = 1;
        job->pods[DRIVER].state = POD_GATED;
        list_append(kueue->arena, &kueue->workloads,
                    ARENA_MAKE(kueue->arena, struct sim_workload, job, .created = world->now,
                               .priority = job->spec->priority,
                               .driver_cpu = job->spec->driver_cpu));
    }
    each_workload(workload, world) {
        struct sim_job *job = workload->job;
        if (workload->preemption && job_charge(job))
            world_end_job(world, job, OUTCOME_EVICTED);
        if (workload->has_quota && job->pods[DRIVER].state == POD_GATED)
            job->pods[DRIVER].state = POD_PENDING;
        if (!job_charge(job) && !workload->is_finished) {
            workload->is_finished = true;
            admission_retry(world, queue_of(workload));
        }
    }
}

static void run_owner(struct world *world)
{
    if (!world->controller) {
        own_drivers(world);
        return;
    }
    server_show_queues(world);
    server_show_pods(world);
    controller_settle(world, server_reconcile);
}

/* By priority, then age. It preempts no pod, as with `preemptionPolicy: Never`. */
static void schedule_pods(struct world *world)
{
    bool is_tried[MAX_JOBS][MAX_PODS] = {0};
    for (;;) {
        struct sim_job *owner = NULL;
        struct pod *first = NULL;
        each_job(job, world)
            each_pod(pod, job) {
                if (pod->state != POD_PENDING || is_tried[job->number][pod - job->pods])
                    continue;
                int lead = first ? job->spec->priority - owner->spec->priority : 1;
                if (lead > 0 || (lead == 0 && pod->created < first->created)) {
                    owner = job;
                    first = pod;
                }
            }
        if (!first)
            return;
        is_tried[owner->number][first - owner->pods] = true;
        nodes_place(world, owner, first);
    }
}

void kueue_step(struct world *world)
{
    run_owner(world);
    admission_step(world);
    run_owner(world);
    schedule_pods(world);
    run_owner(world);
    if (world->controller)
        kueue_check_step(world);
}
