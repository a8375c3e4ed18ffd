/* Pods that a ResourceQuota refuses are never stored, so only its sums can tell of them. */
#include "lib/plan/status/causes.h"

#include "lib/plan/quota_line.h"

static struct list quotas_of(const struct subject *subject)
{
    struct plan_view *view = subject->job->view;
    return view->all_in(view, ALL_QUOTAS, subject->described->namespace);
}

static bool explain(const struct subject *subject, struct quota_shortage shortage, const char *what)
{
    if (!shortage.quota)
        return false;
    /* A job with no driver holds nothing, so it is part of no deadlock. */
    bool may_free = !subject->driver || json_at(subject->status->namespaces_with_executors,
                                                subject->described->namespace);
    bool is_fault = shortage.need > resources_get(shortage.quota->hard, shortage.key) || !may_free;
    return EXPLAIN(subject,
                   (struct diagnosis){"quota", is_fault,
                                      .fix = may_free
                                                 ? "wait for other jobs to end, or raise the quota"
                                                 : "raise the quota, or delete one of the jobs",
                                      .is_unseen = true},
                   "%s", quota_describe(subject->arena, shortage, what));
}

bool quotas_explain_pod(const struct subject *subject, const char *what, struct pod_cost cost)
{
    struct arena *arena = subject->arena;
    struct list quotas = quotas_of(subject);
    return explain(
        subject,
        quota_shortage(quotas, quota_used(arena, quotas), quota_charge(arena, quotas, cost)), what);
}

bool quotas_explain_group(const struct subject *subject, const struct group *group)
{
    return explain(subject, quota_shortage_of_group(quotas_of(subject), group->min_resources),
                   "its reservation");
}

/* Applications come in the order of their namespaces, so the last line is the one to keep. */
static const struct line *line_of(struct status *status, const char *namespace)
{
    if (!text_is(status->quota_namespace, namespace)) {
        struct tenants tenants = tenants_find(status->view, namespace);
        status->quota_namespace = arena_strdup(status->arena, namespace);
        status->quota_line = quota_line_decide(status->view, &tenants);
    }
    return status->quota_line;
}

void quotas_explain_hold(const struct subject *subject)
{
    struct job_status *job = subject->described;
    const struct verdict *verdict =
        quota_line_holds(line_of(subject->status, job->namespace), job->app);
    job->waiting_since = job->created;
    if (!verdict) {
        EXPLAIN(subject,
                (struct diagnosis){"not-let-go",
                                   .fix = "check that spark-gang is ready, or let the job "
                                          "go with `spark-gang hand-back`",
                                   .is_vague = true},
                "no ResourceQuota keeps it waiting, but spark-gang has not resumed it yet");
        return;
    }
    job->place = verdict->place;
    EXPLAIN(subject,
            (struct diagnosis){"quota", .fix = "wait for other jobs to end, or raise the quota"},
            "%s; spark-gang has suspended it meanwhile",
            quota_line_describe(subject->arena, quotas_of(subject), verdict));
}
