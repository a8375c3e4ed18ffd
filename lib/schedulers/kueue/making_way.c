/*
 * In a cohort, Kueue does not keep freed quota for a preemptor that could now borrow it. A victim
 * that asked again at once could be admitted first, and preempted again, without end.
 */
#include "lib/schedulers/kueue/run.h"

#include "lib/base/text.h"
#include "lib/schedulers/kueue/queues.h"
#include "lib/schedulers/kueue/refusal.h"
#include "lib/schedulers/kueue/writes.h"

/* Longer than other victims' pods take to go. Kueue may leave a preemptor's message out of date. */
#define MAKING_WAY_TIME (2 * MINUTE)

static const char *cohort_of(const struct job *job, const struct workload *workload)
{
    const struct job owner = {job->arena, job->view, {SCOPE_RUN, workload->namespace}};
    const struct cluster_queue *queue = queues_behind(&owner, workload->queue);
    return queue ? queue->cohort : NULL;
}

static bool makes_way(struct job *job, const struct workload *victim)
{
    if (!victim || !victim->was_preempted ||
        job_has_lasted(job, victim->evicted_at, MAKING_WAY_TIME))
        return false;
    const char *cohort = cohort_of(job, victim);
    struct list workloads = job->view->own_all(job->view, &kueue_workloads);
    list_each(const struct workload, other, workloads)
        if (cohort && refusal_is_preempting(other) && text_is(cohort_of(job, other), cohort)) {
            job_look_again(job, SECOND);
            return true;
        }
    return false;
}

bool run_makes_way(const struct run *run)
{
    list_each(const struct allotment, batch, run->batches)
        if (makes_way(run->job, batch->workload))
            return true;
    return makes_way(run->job, run->own.workload);
}

void run_rejoin(struct run *run, const struct workload *cached)
{
    const struct workload *workload =
        run_makes_way(run) ? NULL : workload_read(run->job, cached->name);
    if (workload && workload->is_out_of_line)
        writes_rejoin(run->job, workload);
}
