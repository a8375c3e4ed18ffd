/* Jobs that do not run whole, by the diagnosis that `jobs` shows too. */
#include "webhook/commands/doctor/exam.h"
#include "webhook/commands/snapshot_jobs.h"

static const char *fix_for(struct exam *exam, const struct job_status *job)
{
    if (!job->diagnosis.borrower)
        return text_or(job->diagnosis.fix, "`spark-gang jobs` says more about it");
    /* Only a running webhook gives way by itself. For `elastic`, the next `doctor` has the patch.
     */
    const char *annotation =
        exam->webhook == WEBHOOK_ABSENT ? MODE_ANNOTATION "=elastic" : MODE_ANNOTATION "=auto";
    return findings_kubectl(&exam->findings, NULL, "annotate", "--overwrite",
                            kube_resource_name(exam->arena, &job->scheduler->queues->kind.resource),
                            job->diagnosis.borrower, annotation);
}

static void check_job(struct exam *exam, const struct job_status *job)
{
    ARENA(arena);
    const struct diagnosis *diagnosis = &job->diagnosis;
    const char *object = findings_object(arena, job->kind, job->namespace, job->name);
    const char *group = job->group ? group_describe(arena, job->group) : NULL;
    /* An earlier check has given the cause, with a more exact fix. */
    if (findings_has_error(&exam->findings, object) || findings_has_error(&exam->findings, group))
        return;
    bool is_in_line = job->group && job->pending && !job->pending->gate &&
                      (group_is_pending(job->group) || job->place);
    time_t now = time(NULL);
    bool is_overdue =
        (job->pending && (now - job->pending->created) * SECOND >= STATUS_PATIENCE) ||
        (is_in_line && (now - job->group->created) * SECOND >= exam->settings.orphan_age);
    is_in_line &=
        diagnosis->queue || !diagnosis->is_fault || text_is(diagnosis->code, "not-enqueued");
    if (diagnosis->is_fault || diagnosis->is_unseen || (is_in_line && diagnosis->queue) ||
        is_overdue)
        findings_add(&exam->findings, is_in_line ? CHECK_PENDING_GROUP : CHECK_WAITING_JOB,
                     diagnosis->is_fault ? SEVERITY_ERROR : SEVERITY_WARNING,
                     is_in_line ? group : object, fix_for(exam, job), "%s", diagnosis->reason);
}

void check_waits(struct exam *exam)
{
    if (!snapshot_knows(&exam->snapshot, RECORD_DRIVER, NULL))
        return;
    struct scheduler_setup setups[MAX_SCHEDULERS];
    for (size_t i = 0; i < MAX_SCHEDULERS; i++)
        setups[i] = exam->checkups[i].setup;
    struct list jobs = snapshot_jobs_find(&exam->snapshot, setups).jobs;
    list_each(const struct job_status, job, jobs)
        if (job->diagnosis.code && snapshot_jobs_wants(&exam->snapshot, job))
            check_job(exam, job);
}
