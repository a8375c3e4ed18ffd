/* Makes a failing case plainer, one change at a time, for as long as it breaks the same rule. */
#include "lib/base/table.h"
#include "lib/base/text.h"
#include "test/sim/run.h"

#include <string.h>

struct shrinking {
    struct sim_case spec;
    const char *rule;
    bool has_shrunk;
};

static bool is_well_formed(const struct sim_case *spec)
{
    for (const struct job_spec *job = spec->jobs; job < spec->jobs + spec->job_count; job++) {
        bool counts_agree = job->is_dynamic
                                ? job->min_executors <= least(job->executors, job->later) &&
                                      (job->later || job->is_endless)
                                : !job->later && !job->min_executors;
        if (job->queue >= spec->queue_count || !counts_agree)
            return false;
    }
    return case_is_fair(spec);
}

/* Keeps the case as it now is if it still fails, and otherwise goes back to `before`. */
static void keep_or_undo(struct shrinking *self, const struct sim_case *before)
{
    if (is_well_formed(&self->spec) &&
        text_is(run_case(&self->spec, false).with_us.broken_rule, self->rule))
        self->has_shrunk = true;
    else
        self->spec = *before;
}

/* Tries the plainest value, and then the one halfway there. */
static void lower(struct shrinking *self, int *field, int plainest)
{
    for (int attempt = 0; attempt < 2 && *field > plainest; attempt++) {
        struct sim_case before = self->spec;
        *field = attempt ? (*field + plainest) / 2 : plainest;
        keep_or_undo(self, &before);
    }
}

static void turn_off(struct shrinking *self, bool *field)
{
    if (!*field)
        return;
    struct sim_case before = self->spec;
    *field = false;
    keep_or_undo(self, &before);
}

static void drop_job(struct shrinking *self, int index)
{
    struct sim_case before = self->spec;
    struct job_spec *job = &self->spec.jobs[index];
    memmove(job, job + 1, (size_t)(--self->spec.job_count - index) * sizeof *job);
    keep_or_undo(self, &before);
}

static void shrink_job(struct shrinking *self, struct job_spec *job)
{
    if (job->is_dynamic) {
        struct sim_case before = self->spec;
        job->is_dynamic = false;
        job->later = job->min_executors = 0;
        keep_or_undo(self, &before);
    }
    turn_off(self, &job->is_endless);
    turn_off(self, &job->is_broken);
    turn_off(self, &job->is_plain);
    turn_off(self, &job->has_sidecar);
    turn_off(self, &job->is_refused);
    turn_off(self, &job->is_unreviewed);
    int *counts[] = {&job->arrives, &job->queue, &job->priority, &job->pull_time,
                     &job->min_executors};
    for (size_t i = 0; i < COUNT(counts); i++)
        lower(self, counts[i], 0);
    int *sizes[] = {&job->executors, &job->driver_cpu, &job->executor_cpu, &job->work};
    for (size_t i = 0; i < COUNT(sizes); i++)
        lower(self, sizes[i], 1);
}

static void shrink_cluster(struct shrinking *self)
{
    struct sim_case *spec = &self->spec;
    if (spec->autoscaler) {
        struct sim_case before = *spec;
        spec->autoscaler = NO_AUTOSCALER;
        keep_or_undo(self, &before);
    }
    bool *flags[] = {&spec->overcommit,
                     &spec->preempt,
                     &spec->reclaim,
                     &spec->spreads,
                     &spec->has_deserved,
                     &spec->kueue.is_strict,
                     &spec->kueue.shares_fairly,
                     &spec->kueue.has_cohort};
    for (size_t i = 0; i < COUNT(flags); i++)
        turn_off(self, flags[i]);
    lower(self, &spec->kueue.within_queue, PREEMPT_NEVER);
    lower(self, &spec->kueue.reclaim, PREEMPT_NEVER);
    lower(self, &spec->kueue.grace, 0);
    if (spec->resource_quota) {
        struct sim_case before = *spec;
        spec->resource_quota = 0;
        keep_or_undo(self, &before);
    }
    lower(self, &spec->foreign_cpu, 0);
    lower(self, &spec->service_cpu, 0);
    lower(self, &spec->node_lost_for, 0);
    lower(self, &spec->nodes, 1);
    lower(self, &spec->queue_count, 1);
    for (int i = 0; i < spec->queue_count; i++)
        lower(self, &spec->queues[i].capability, 0);
}

struct sim_case shrink_case(struct sim_case spec, const char *rule)
{
    struct shrinking self = {spec, rule, true};
    while (self.has_shrunk) {
        self.has_shrunk = false;
        for (int i = self.spec.job_count - 1; i >= 0; i--)
            drop_job(&self, i);
        shrink_cluster(&self);
        for (int i = 0; i < self.spec.job_count; i++)
            shrink_job(&self, &self.spec.jobs[i]);
    }
    return self.spec;
}
