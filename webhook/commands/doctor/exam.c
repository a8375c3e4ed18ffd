#include "webhook/commands/doctor/exam.h"

#include "lib/base/text.h"

struct checkup *exam_checkup(struct exam *exam, const struct scheduler *scheduler)
{
    return &exam->checkups[settings_index(&exam->settings, scheduler)];
}

static void report_notice(struct exam *exam, const struct view *view, const struct notice *notice,
                          const char *object)
{
    const struct notice_code *code = notice->code;
    bool is_a_guess = code->depends_on_queue && view->forbidden[RECORD_NAMESPACE];
    bool is_told_of_group = code->check == CHECK_MIN_MEMBER; /* With the patch that cures it. */
    if (code->severity != SEVERITY_INFO && !is_a_guess && !is_told_of_group)
        findings_add_notice(&exam->findings, object, notice);
}

void exam_report(struct exam *exam, const struct view *view, const struct decision *decision,
                 const char *object)
{
    if (decision->denial)
        report_notice(exam, view, decision->denial, object);
    list_each(const struct notice, notice, decision->notices)
        report_notice(exam, view, notice, object);
}

const char *exam_job_of(struct arena *arena, const struct spark_pod *pod)
{
    if (pod->app)
        return findings_object(arena, pod->launcher->kind.kind, pod->namespace, pod->app);
    if (pod->role == SPARK_EXECUTOR && !pod->owner && pod->run)
        return findings_object(arena, "Spark job", pod->namespace, pod->run);
    return findings_object(arena, "Pod", pod->namespace,
                           pod->role == SPARK_EXECUTOR ? text_or(pod->owner, pod->name)
                                                       : pod->name);
}

static void note_name(void *names, const json_t *group)
{
    json_put(names, json_true(), json_text(group, "metadata", "namespace"),
             json_text(group, "metadata", "name"));
}

/* It asks again, since a pod may be newer than the snapshot's list of groups. */
static bool is_missing(struct exam *exam, const struct scheduler *scheduler, const char *namespace,
                       const char *name)
{
    const struct snapshot *snapshot = &exam->snapshot;
    if (!snapshot_knows(snapshot, RECORD_GROUP, scheduler) ||
        snapshot_members(snapshot, scheduler, namespace, name))
        return false;
    const struct kind *kind = kinds_find(RECORD_GROUP, scheduler);
    json_t **names = &exam->relisted[kind->index];
    if (!*names) {
        struct kube_query query = kind->store.query;
        query.namespace = snapshot->namespace;
        query.metadata_only = true;
        *names = arena_json(exam->arena, json_object());
        /* If this fails, the first list stands. */
        kube_list(snapshot->client, &query, clock_now() + SNAPSHOT_TIME, note_name, *names,
                  &(struct error){0});
    }
    return !json_at(*names, namespace, name);
}

void exam_expect_group(struct exam *exam, const struct scheduler *scheduler,
                       const struct spark_pod *pod, const char *name, const char *fix)
{
    if (!is_missing(exam, scheduler, pod->namespace, name))
        return;
    ARENA(arena);
    findings_add(&exam->findings, CHECK_MISSING_GROUP, SEVERITY_ERROR,
                 findings_object(arena, scheduler->groups->kind.kind, pod->namespace, name), fix,
                 "it does not exist, but live pods name it and wait for it (%s)",
                 exam_job_of(arena, pod));
}
