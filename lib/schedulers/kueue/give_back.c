/* Giving back places of the job's own Workload: first its limit is lowered, and then its quota. */
#include "lib/schedulers/kueue/run.h"

#include "lib/base/text.h"
#include "lib/plan/obstacle.h"
#include "lib/plan/reservation.h"
#include "lib/plan/submitted.h"
#include "lib/plan/tenants.h"
#include "lib/schedulers/kueue/request.h"
#include "lib/schedulers/kueue/writes.h"

struct spare run_find_spare(const struct run *run)
{
    const struct gated_pod *driver = run->driver;
    const struct workload *workload = run->own.workload;
    if (!pods_is_live(driver) || driver->is_gated || !workload_lets_pods_go(workload))
        return (struct spare){NONE_SPARE};
    int32_t places = run_places(run, workload);
    int32_t needed = run_places_for(workload, run->own.placed);
    if (needed >= places)
        return (struct spare){NONE_SPARE};
    if (driver->launcher && driver->launcher->server_role && driver->started &&
        !run->executors.count)
        return (struct spare){SERVER_IDLE, LAUNCHING_TIME};
    if (!run_introduce_whole(run, driver))
        return (struct spare){NONE_SPARE};
    struct job quiet = *run->job;
    quiet.decision.notices = (struct list){0};
    submitted_find(&quiet, NULL);
    struct obstacle obstacle = obstacle_of_job_on_nodes(&quiet);
    if (obstacle.code)
        return (struct spare){BLOCKED, obstacle.patience, needed};
    struct demand demand = request_demand(run->job, run->job->driver);
    int32_t running = run_count_let_go(run->executors);
    int32_t kept = needed + (running && demand.minimum > running ? demand.minimum - running : 0);
    /* Its first executor would otherwise queue behind jobs that wait for this one to end. */
    if (!kept && tenants_delay_executor(&quiet))
        kept = 1;
    if (demand.mode != MODE_AUTO || !demand.max_wait || kept >= places)
        return (struct spare){NONE_SPARE};
    if (!driver->started)
        return (struct spare){DRIVER_STARTING, DELIVERY_TIME, kept};
    return running ? (struct spare){FEW_EXECUTORS, demand.max_wait, kept}
                   : (struct spare){NO_EXECUTOR, LAUNCHING_TIME, kept};
}

struct write *run_limit_places(struct run *run, int32_t places, const char *why)
{
    struct job *job = run->job;
    const char *note = arena_printf(job->arena, "%d", places);
    if (run->driver_uid) {
        const struct gated_pod *driver = pods_reread(job, run->driver);
        return pods_is_live(driver) && places < driver->places
                   ? pods_note(job, driver, ADMITTED_NOTE, note, why)
                   : NULL;
    }
    const struct workload *workload = run->own.workload;
    json_t *body = arena_json(job->arena, json_object());
    json_put(body, json_string(note), "metadata", "annotations", ADMITTED_NOTE);
    return places < workload->places ? writes_patch(job, workload, body, why) : NULL;
}

static int32_t places_kept(const struct run *run)
{
    int32_t needed = run_places_for(run->own.workload, run->own.placed);
    int32_t places = run_places(run, run->own.workload);
    return needed > places ? needed : places;
}

static bool has_quota_to_return(const struct run *run)
{
    const struct workload *workload = run->own.workload;
    return workload->eviction || places_kept(run) < workload_executors(workload);
}

struct write *run_return_quota(struct run *run)
{
    const struct workload *cached = run->own.workload;
    if (!has_quota_to_return(run))
        return NULL;
    const struct workload *workload = workload_read(run->job, cached->name);
    if (!workload || !text_is(workload->version, cached->version) ||
        (!run->driver_uid && !run_reread_pods(run)) || !has_quota_to_return(run))
        return NULL;
    /* An executor that is older than the limit may yet be given a place beyond it. */
    list_each(const struct gated_pod, executor, run->own.members)
        if ((!run->driver || executor->revision < run->driver->revision) &&
            run_suits_own(run, executor))
            run_fence(run, executor, workload);
    struct write *write = writes_count_fewer(run->job, workload, places_kept(run), run->own.placed);
    write->needs_earlier = true;
    return write;
}

static void give_back(struct run *run, int32_t places, const char *cause, const char *outlook)
{
    struct job *job = run->job;
    struct write *write = run_limit_places(run, places, cause);
    if (!write)
        return;
    run_introduce(run);
    int32_t empty = run_places(run, run->own.workload) - places;
    write->notice = ARENA_MAKE(job->arena, struct notice, &reservation_reduced,
                               arena_printf(job->arena, "%s %s, so it gives back the quota for %d",
                                            job_describe(job), cause, empty),
                               outlook, (int64_t)places + 2);
}

static bool has_unserved_executor(const struct run *run)
{
    list_each(const struct gated_pod, executor, run->own.members)
        if (!json_object_get(run->served, executor->uid))
            return true;
    return false;
}

void run_give_back_places(struct run *run, int32_t in_use)
{
    struct job *job = run->job;
    const struct workload *workload = run->own.workload;
    if (run_return_quota(run) || in_use >= run_places(run, workload))
        return;
    if (run->driver && run->driver->exited) {
        run_limit_places(run, in_use, "Spark has exited, and only a sidecar runs on");
        return;
    }
    /* No executor is to wait behind its own job's empty places. */
    if (has_unserved_executor(run)) {
        give_back(run, in_use, "has executors of another kind than those that were reserved",
                  "they ask for quota as they really are");
        return;
    }
    const struct verdict *verdict =
        workload_verdict(job->view->line(job->view, job->scheduler), workload);
    if (!verdict || verdict->ruling != RULING_GIVE_UP || run->own.members.count)
        return;
    struct spare spare = run_find_spare(run);
    if (spare.idleness && (int)spare.idleness == verdict->progress)
        give_back(run, spare.kept, "has not used all the executors that it reserves",
                  "more can start as its ClusterQueue has room");
}
