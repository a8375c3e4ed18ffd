#include "lib/plan/shortfall.h"

#include "lib/plan/quota.h"

const struct notice_code reservation_reduced = {"ReservationReduced", SEVERITY_WARNING,
                                                CHECK_JOB_SETTINGS, true};
const struct notice_code reservation_too_large = {"TooLargeToRun", SEVERITY_ERROR,
                                                  CHECK_JOB_SETTINGS, true};
static const struct notice_code lent = {"ReservationLent", SEVERITY_INFO};

static struct notice *report(struct job *job, const struct notice_code *code,
                             const struct gang *gang, int32_t part, const char *cause,
                             const char *outlook)
{
    int32_t executors = part == GANG_NOTHING ? 0 : gang_lesser(part, gang->executors);
    return job_notice(job, code, outlook, "%s %s, so it reserves %d of %d executors (%s)",
                      job_describe(job), cause, executors, gang->executors,
                      resources_describe(job->arena, gang_size(job->arena, gang, part)));
}

static const char *over_limit(struct arena *arena, struct shortage shortage)
{
    const char *resource = shortage.headroom.resource;
    struct ceiling limit = shortage.headroom.limit;
    return arena_printf(arena, "needs %s %s, but %s can give at most %s", resource,
                        resources_format(arena, resource, shortage.need),
                        limit.queue ? arena_printf(arena, "queue \"%s\"", limit.queue)
                                    : "at present the cluster",
                        resources_format(arena, resource, limit.value));
}

void shortfall_report_limit(struct job *job, const struct gang *gang, struct room limits,
                            int32_t part)
{
    struct arena *arena = job->arena;
    struct room queues = limits;
    queues.on_nodes = false;
    struct shortage least = ledger_shortage(queues, gang_size(arena, gang, gang->fewest));
    if (least.need) {
        job_notice(job, &reservation_too_large, "make its pods smaller or raise that limit",
                   "%s does not fit even with its fewest executors: it %s", job_describe(job),
                   over_limit(arena, least));
        return;
    }
    bool driver_fits = capacity_has_node_for(limits.capacity, gang->driver);
    if (limits.on_nodes &&
        !(driver_fits && capacity_has_node_for(limits.capacity, gang->executor))) {
        const char *cause =
            arena_printf(arena, "has %s (%s) that no present node can hold",
                         driver_fits ? "executors" : "a driver",
                         resources_describe(arena, driver_fits ? gang->executor : gang->driver));
        report(job, &reservation_reduced, gang, part, cause, "it runs once such a node is added");
        return;
    }
    struct shortage shortage = gang_shortage(gang, limits, part);
    report(job, &reservation_reduced, gang, part, over_limit(arena, shortage),
           shortage.headroom.limit.queue ? "raise that limit to run more at once"
                                         : "more can start as nodes are added");
}

static const char *why_refused(const struct job *job, const struct group *stored)
{
    struct quota_shortage shortage = quota_shortage_of_group(
        job->view->all_in(job->view, ALL_QUOTAS, stored->namespace), stored->min_resources);
    if (shortage.quota)
        return arena_printf(job->arena,
                            "was refused by its scheduler, which counts its driver twice against "
                            "ResourceQuota \"%s\"",
                            shortage.quota->name);
    return "was refused by its scheduler, as happens when other pods use the nodes";
}

static const char *cause_of(const struct job *job, const struct group *stored,
                            const struct verdict *verdict)
{
    struct arena *arena = job->arena;
    switch (verdict->cause) {
    case CAUSE_OUTRANKED:
        return "gives way to a job of higher priority";
    case CAUSE_SHARE:
        return arena_printf(arena, "gives way to queue \"%s\", which is owed its share",
                            verdict->owed);
    case CAUSE_UNUSED:
        return "has left part of its reservation unused while another job waited";
    case CAUSE_REFUSED:
        return why_refused(job, stored);
    case CAUSE_NO_NODE:
        return "starts before there are nodes for it, so that an autoscaler sees its pods";
    default:
        if (!verdict->shortage)
            return "starts with what fits";
        struct headroom headroom = verdict->shortage->headroom;
        return arena_printf(arena, "starts with what fits while %s%s",
                            ledger_describe(arena, headroom),
                            headroom.limit.queue ? "" : " on its nodes");
    }
}

void shortfall_report_verdict(struct job *job, const struct gang *gang, const struct group *stored,
                              const struct verdict *verdict)
{
    bool is_lent = verdict->cause == CAUSE_OUTRANKED || verdict->cause == CAUSE_SHARE;
    struct notice *notice = report(job, is_lent ? &lent : &reservation_reduced, gang, verdict->part,
                                   cause_of(job, stored, verdict),
                                   is_lent ? "the scheduler may evict its other executors"
                                           : "more can start as room appears");
    notice->instance = (int64_t)verdict->part - GANG_NOTHING + 1; /* One Event for each size. */
}
