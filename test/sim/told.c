/* What `spark-gang jobs` says must be what the controller did. */
#include "test/sim/controller.h"
#include "test/sim/room.h"
#include "test/sim/rules.h"

static void check_job(struct world *world, const struct sim_job *job, const struct job_status *said)
{
    const char *state = status_state_name(said->state);
    const char *code = text_or(said->diagnosis.code, "none");
    int reserves = (int)(resources_get(said->reserves, "cpu") / QUANTITY_ONE);
    bool is_said_to_wait = said->state == STATUS_WAITING || said->state == STATUS_STUCK;
    bool blames_scheduler = text_is(code, "unschedulable") || text_is(code, NO_SCHEDULER) ||
                            text_is(code, "not-enqueued") || text_is(code, "bad-group");
    if (job->group.is_parked && (!is_said_to_wait || said->holds_room || blames_scheduler))
        world_fail(world, "told", "job %d is parked, and `jobs` says %s, %s: %s", job->number,
                   state, code, text_or(said->diagnosis.reason, ""));
    if (job->group.is_parked ? !said->place : job_has_started(job) && said->place)
        world_fail(world, "told", "job %d is %s, and `jobs` gives it place %d", job->number,
                   job->group.is_parked ? "parked" : "started", said->place);
    if (job_has_started(job) && reserves != job->group.reserved)
        world_fail(world, "told", "job %d reserves %d cpu, and `jobs` says %d", job->number,
                   job->group.reserved, reserves);
    if (job_count_pods(job, POD_RUNNING) > 1 && is_said_to_wait)
        world_fail(world, "told", "job %d has executors, and `jobs` says %s", job->number, state);
}

static void check_places(struct world *world, const struct job_status *said[MAX_JOBS])
{
    each_job(a, world)
        each_job(b, world) {
            if (!job_waits(a) || !job_waits(b) || !a->group.is_parked || !b->group.is_parked ||
                a->spec->queue != b->spec->queue || !job_is_ahead(a, b))
                continue;
            if (said[a->number]->place >= said[b->number]->place)
                world_fail(world, "told", "job %d is ahead of job %d, and `jobs` says otherwise",
                           a->number, b->number);
        }
}

void told_check(struct world *world)
{
    ARENA(arena);
    const struct job_status *said[MAX_JOBS] = {0};
    controller_describe(world, arena, (struct list){0}, said);
    each_job(job, world)
        if (said[job->number] && !tenancy_check_told(world, job, said[job->number]))
            check_job(world, job, said[job->number]);
    check_places(world, said);
}
