#include "lib/schedulers/kueue/foresee.h"

#include "lib/base/text.h"
#include "lib/schedulers/kueue/flavors.h"

static const struct notice_code not_counted = {"ExecutorsNotCounted", SEVERITY_WARNING,
                                               CHECK_BYPASSED};

/* Only warnings, since Kueue's configuration and other webhooks may change what it sees. */
static const struct notice_code inadmissible = {"Inadmissible", SEVERITY_WARNING,
                                                CHECK_UNUSABLE_QUEUE};

bool foresee_left_to_kueue(struct job *job, const char *local_queue)
{
    const char *cause = queues_left_to_kueue(job, local_queue);
    if (cause)
        job_notice(job, &not_counted, NULL,
                   "%s is left to Kueue, which does not count its executors, because ClusterQueue "
                   "\"%s\" %s",
                   job_describe(job), queues_cluster_queue_name(job, local_queue), cause);
    return cause != NULL;
}

static const struct pair *find_label(struct pairs labels, const char *key)
{
    for (size_t i = 0; i < labels.count; i++)
        if (text_is(labels.items[i].key, key))
            return &labels.items[i];
    return NULL;
}

static bool meets(struct pairs labels, const json_t *expression)
{
    const struct pair *label = find_label(labels, json_text(expression, "key"));
    const char *relation = json_text(expression, "operator");
    bool is_among = false;
    json_each(value, json_at(expression, "values"))
        is_among |= label && text_is(label->value, json_string_value(value));
    if (text_is(relation, "In") || text_is(relation, "NotIn"))
        return is_among == text_is(relation, "In");
    return (label != NULL) == text_is(relation, "Exists");
}

/* To Kueue, no selector at all selects no namespace. */
static bool selects(const json_t *selector, struct pairs labels)
{
    json_each_field(key, value, json_at(selector, "matchLabels")) {
        const struct pair *label = find_label(labels, key);
        if (!label || !text_is(label->value, json_string_value(value)))
            return false;
    }
    json_each(expression, json_at(selector, "matchExpressions"))
        if (!meets(labels, expression))
            return false;
    return selector != NULL;
}

static void check_namespace(struct job *job, const struct cluster_queue *queue)
{
    const struct spark_marks *marks =
        job->view->namespace_marks(job->view, job->key.namespace, FROM_CACHE);
    const json_t *spec = json_parse(job->arena, queue->namespace_selector);
    if (marks && spec && !selects(json_at(spec, "namespaceSelector"), marks->labels))
        job_notice(job, &inadmissible, "change its namespaceSelector, or use another queue",
                   "ClusterQueue \"%s\" admits no job of namespace %s", queue->name,
                   job->key.namespace);
}

/* Kueue is often told to ignore storage, but seldom cpu, memory or a device. */
static struct resources surely_counted(struct arena *arena, struct resources requests)
{
    return resources_with(arena, requests, "ephemeral-storage", 0);
}

static void check_role(struct job *job, const struct cluster_queue *queue, enum spark_role role)
{
    const struct spark_app_role *pod = &job->previewed->roles[role];
    const char *pods = role == SPARK_DRIVER ? "the driver" : "the executors";
    struct misfit misfit = flavors_misfit(job, queue, surely_counted(job->arena, pod->requests),
                                          json_parse(job->arena, pod->placement));
    if (misfit.uncovered)
        job_notice(job, &inadmissible,
                   "add it to the ClusterQueue or use another, unless Kueue is set to ignore it",
                   "ClusterQueue \"%s\" has no quota for %s, which is requested by %s of %s",
                   queue->name, misfit.uncovered, pods, job_describe(job));
    else if (misfit.by_selector || misfit.by_taints)
        job_notice(job, &inadmissible, "change the job or the flavors, or use another queue",
                   "no flavor of ClusterQueue \"%s\" suits the %s of %s of %s", queue->name,
                   misfit.by_taints ? "tolerations" : "node selector", pods, job_describe(job));
}

void foresee_refusal(struct job *job, const char *local_queue)
{
    const struct cluster_queue *queue = queues_behind(job, local_queue);
    if (!queue)
        return;
    check_namespace(job, queue);
    for (enum spark_role role = 0; role < SPARK_ROLES; role++)
        if (role == SPARK_DRIVER || !job->previewed->no_executor_pods)
            check_role(job, queue, role);
}
