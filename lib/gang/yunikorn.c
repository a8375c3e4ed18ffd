/*
 * YuniKorn has no group object. It reads task groups from the first pod of an application, and
 * reserves room with placeholder pods; a real pod that is larger than its placeholder never takes
 * it. So everything is decided as that first pod is admitted, and later we can only report.
 */
#include "lib/base/text.h"
#include "lib/gang/job.h"
#include "lib/gang/task_groups.h"

#include <ctype.h>
#include <string.h>

#define QUEUE_KEY "yunikorn.apache.org/queue"
#define OLD_QUEUE_LABEL "queue"
#define NO_GANG "[]" /* As task groups, in the application or on the first pod. */

/*
 * YuniKorn waits 15 minutes for placeholders that taints, other pods or a quota may never allow,
 * and we cannot take them back. So a gang that the job owes to us alone soon gives way.
 */
#define POLICY_ANNOTATION "yunikorn.apache.org/schedulingPolicyParameters"
#define BRIEF_POLICY "placeholderTimeoutInSeconds=20 gangSchedulingStyle=Soft"

/* As the operator names them. */
static const char *const group_names[SPARK_ROLES] = {"spark-driver", "spark-executor"};

static const char *annotation(const struct spark_pod *pod, const char *key)
{
    return pod ? pairs_get(pod->marks.annotations, key) : NULL;
}

static bool app_declares_groups(const struct job *job)
{
    for (int role = 0; job->app && role < SPARK_ROLES; role++)
        if (pairs_get(job->app->roles[role].marks.annotations, TASK_GROUPS_ANNOTATION))
            return true;
    return false;
}

static bool is_marked(struct job *job, const struct spark_pod *pod)
{
    return annotation(pod, TASK_GROUPS_ANNOTATION) && !app_declares_groups(job);
}

static const char *queue_of(const struct spark_pod *pod)
{
    return text_or(text_or(pairs_get(pod->marks.labels, QUEUE_KEY), annotation(pod, QUEUE_KEY)),
                   pairs_get(pod->marks.labels, OLD_QUEUE_LABEL));
}

static bool is_label_value(const char *text)
{
    size_t length = strlen(text);
    for (size_t i = 0; i < length; i++)
        if (!isalnum((unsigned char)text[i]) &&
            (i == 0 || i == length - 1 || !strchr("-_.", text[i])))
            return false;
    return length <= 63;
}

static void set_queue(struct job *job)
{
    const struct spark_pod *pod = job->incoming;
    const char *queue = job->app ? job->app->queue : NULL;
    if (!queue && !queue_of(pod) && job->driver && job->driver->role == SPARK_DRIVER)
        queue = queue_of(job->driver);
    if (!queue || text_is(queue_of(pod), queue))
        return;
    /* Releases differ in which key they read, and newer ones object if two disagree. */
    bool fits = is_label_value(queue);
    job_mark(job, "labels", QUEUE_KEY, fits ? queue : NULL);
    job_mark(job, "labels", OLD_QUEUE_LABEL, fits ? queue : NULL);
    if (!fits || annotation(pod, QUEUE_KEY))
        job_mark(job, "annotations", QUEUE_KEY, queue);
}

static json_t *read_groups(struct job *job, const struct spark_pod *pod)
{
    struct error error;
    const char *text = annotation(pod, TASK_GROUPS_ANNOTATION);
    json_t *groups = text ? task_groups_parse(job->arena, text, &error) : NULL;
    if (text && !groups)
        job_warn(job, "InvalidTaskGroups",
                 "annotation %s of %s is malformed and left as it is; YuniKorn ignores all of it "
                 "if one entry is wrong: %s",
                 TASK_GROUPS_ANNOTATION, job_describe(job), error.message);
    return groups;
}

/* A role's entry: the one its pods name, else the one named after it, else the one left over. */
static json_t *group_of(const struct job *job, const json_t *groups, enum spark_role role)
{
    const char *name = job_annotation(job, role, TASK_GROUP_NAME_ANNOTATION);
    json_t *found = task_groups_find(groups, name);
    if (found)
        return found;
    json_each(group, groups)
        if (strcasestr(json_text(group, "name"), spark_role_name(role)))
            return group;
    if (name || role == SPARK_DRIVER || json_array_size(groups) != 2)
        return NULL;
    const json_t *drivers = group_of(job, groups, SPARK_DRIVER);
    return drivers ? json_array_get(groups, drivers == json_array_get(groups, 0)) : NULL;
}

/* The placeholders that one role needs. */
struct need {
    struct resources size; /* Empty if it is not known. */
    int32_t members;
    const json_t *real, *declared; /* See task_group_place. */
};

static json_t *load(const struct job *job, const char *text)
{
    return text ? arena_json(job->arena, json_loads(text, 0, NULL)) : NULL;
}

static struct need find_need(struct job *job, enum spark_role role, struct executors executors)
{
    const struct spark_app_role *planned = job->app ? &job->app->roles[role] : NULL;
    const json_t *spec = json_at(job->incoming_json, "spec");
    struct need need = {executors.requests};
    if (role == SPARK_DRIVER)
        need = (struct need){planned ? planned->requests : (struct resources){0}, 1};
    if (planned)
        need.declared = load(job, planned->placement);

    if (role == job->incoming->role) {
        /* The operator's webhook may add sidecars after us, so neither size alone is enough. */
        need.size = resources_max(job->arena, need.size, job->incoming->requests);
        need.real = spec;
    } else if (!planned) {
        /* Only the driver is known. Its selectors could be its own, but a toleration cannot hurt.
         */
        need.real = arena_json(job->arena,
                               json_pack("{s:O*}", "tolerations", json_at(spec, "tolerations")));
    }
    return need;
}

static void set_exactly(struct job *job, json_t *groups, enum spark_role role, struct need need)
{
    json_t *group = task_groups_find(groups, group_names[role]);
    json_each(entry, groups)
        if (entry == group && !need.members && !(job->app && job->app->error)) {
            json_array_remove(groups, entry_index);
            return;
        }
    if (!need.members || !need.size.count)
        return;
    if (!group)
        json_array_append_new(groups, group = json_pack("{s:s}", "name", group_names[role]));
    json_object_set_new(group, "minMember", json_integer(need.members));
    task_group_resize(job->arena, group, need.size);
    task_group_place(group, need.real, need.declared);
}

static void report_reduction(struct job *job, const char *reserved, int32_t wanted)
{
    job_warn(job, "ReservationReduced",
             "%s reserves placeholders for %s of %d executors, since the present nodes could hold "
             "no more; the others start as room appears",
             job_describe(job), reserved, wanted);
}

/* Notes on the pod if the nodes allow fewer than the job wants, for the reconciler to report. */
static int32_t count_executors(struct job *job, struct executors executors, struct resources driver,
                               struct resources executor)
{
    if (job->app && job->app->error)
        return executors.initial;
    int32_t wanted = executors_wanted(executors, job_mode(job, NULL));
    int32_t fitting =
        gang_executors_within_nodes(job->view->capacity(job->view), NULL, driver, executor, wanted);
    if (fitting < wanted) {
        const char *reserved = arena_printf(job->arena, "%d", fitting);
        job_mark(job, "annotations", GANG_EXECUTORS_NOTE, reserved);
        report_reduction(job, reserved, wanted);
    }
    return fitting;
}

/* The labels that a role's pods have, or for executors that do not exist yet, will have. */
static const json_t *labels_of(const struct job *job, enum spark_role role)
{
    json_t *incoming = json_at(job->incoming_json, "metadata", "labels");
    if (role == job->incoming->role && incoming)
        return incoming;
    json_t *labels = arena_json(job->arena, json_object());
    const char *key;
    json_t *value;
    json_object_foreach(incoming, key, value)
        if (text_starts(key, "spark")) /* Spark and the operators give theirs to both roles. */
            json_object_set(labels, key, value);
    if (job->app)
        json_object_update(labels, load(job, job->app->roles[role].labels));
    json_put(labels, json_string(spark_role_name(role)), SPARK_ROLE_LABEL);
    return labels;
}

/*
 * YuniKorn takes the time spent behind a scheduling gate off the timeout. If that ends while it is
 * still creating placeholders, it keeps the later ones and never starts the job.
 */
static bool may_introduce_gang(const struct job *job)
{
    return !job->incoming->gate;
}

/* Makes `groups`, which are the operator's or still empty, exactly what the job needs. */
static void set_all_exactly(struct job *job, json_t *groups, struct executors executors)
{
    bool had_executors = task_groups_find(groups, group_names[SPARK_EXECUTOR]);
    struct need driver = {0};
    if (job->incoming->role == SPARK_DRIVER) {
        driver = find_need(job, SPARK_DRIVER, executors);
        set_exactly(job, groups, SPARK_DRIVER, driver);
    }
    struct need executor = find_need(job, SPARK_EXECUTOR, executors);
    if (had_executors || may_introduce_gang(job))
        executor.members = count_executors(job, executors, driver.size, executor.size);
    set_exactly(job, groups, SPARK_EXECUTOR, executor);

    const char *policy = annotation(job->incoming, POLICY_ANNOTATION);
    bool is_our_gang = !had_executors && task_groups_find(groups, group_names[SPARK_EXECUTOR]);
    if (is_our_gang && !policy) {
        policy = BRIEF_POLICY;
        job_mark(job, "annotations", POLICY_ANNOTATION, policy);
    }
    /* Placeholders that keep their own pods away are tolerable only if they soon go. */
    for (enum spark_role role = job->incoming->role; role < SPARK_NO_ROLE; role++) {
        json_t *group = task_groups_find(groups, group_names[role]);
        if (group)
            task_group_label(group, groups, labels_of(job, role), text_is(policy, BRIEF_POLICY));
    }
}

static void raise_to_fit(struct job *job, json_t *group, struct need need)
{
    if (group)
        task_group_resize(job->arena, group,
                          resources_max(job->arena, task_group_size(job->arena, group), need.size));
}

static bool is_operators_work(const struct job *job, const json_t *groups)
{
    return job->app_asks && !app_declares_groups(job) &&
           (task_groups_find(groups, group_names[SPARK_DRIVER]) ||
            task_groups_find(groups, group_names[SPARK_EXECUTOR]));
}

static bool asks_for_gang(const struct job *job)
{
    return job->app_asks || job_annotation(job, SPARK_DRIVER, GANG_EXECUTORS_HINT) ||
           job_annotation(job, SPARK_EXECUTOR, GANG_EXECUTORS_HINT);
}

/* Returns the task groups as the incoming pod, the job's first, will carry them. */
static const json_t *write_groups(struct job *job)
{
    if (text_is(job_annotation(job, job->incoming->role, TASK_GROUPS_ANNOTATION), NO_GANG)) {
        /* The operator overwrites the application's annotation with its own groups. */
        job_mark(job, "annotations", TASK_GROUPS_ANNOTATION, NO_GANG);
        return NULL;
    }
    bool present = annotation(job->incoming, TASK_GROUPS_ANNOTATION);
    if (!present && (!asks_for_gang(job) || !may_introduce_gang(job)))
        return NULL;
    json_t *groups =
        present ? read_groups(job, job->incoming) : arena_json(job->arena, json_array());
    struct executors executors = job_executors(job);
    if (!groups || (!present && !executors.declared))
        return NULL;

    json_auto_t *before = json_deep_copy(groups);
    if (!present || is_operators_work(job, groups))
        set_all_exactly(job, groups, executors);
    /* Even after that, since one role may name the other's entry. */
    for (enum spark_role role = job->incoming->role; role < SPARK_NO_ROLE; role++)
        raise_to_fit(job, group_of(job, groups, role), find_need(job, role, executors));
    if (!json_equal(before, groups))
        job_mark(job, "annotations", TASK_GROUPS_ANNOTATION, json_format(job->arena, groups));
    return groups;
}

/* In client mode there is no driver that YuniKorn counts, and any executor may be its first pod. */
static bool is_first_pod(const struct job *job)
{
    const struct spark_pod *driver = job->driver;
    if (job->incoming == driver)
        return true;
    if (driver)
        return !text_is(driver->run, job->key.run) ||
               !job_scheduler_is(job, driver->scheduler_name);
    return !job->app || job->app->client_mode || !job->app_asks;
}

static const char *name_in(const struct job *job, const json_t *groups)
{
    return json_text(group_of(job, groups, job->incoming->role), "name");
}

static const char *later_executors_group(struct job *job)
{
    const char *name = annotation(job->incoming, TASK_GROUP_NAME_ANNOTATION);
    if (name)
        return name;
    if (job->driver)
        return name_in(job, read_groups(job, job->driver));
    return app_declares_groups(job) ? NULL : group_names[SPARK_EXECUTOR];
}

static void admit(struct job *job)
{
    set_queue(job);
    if (!job->incoming->default_profile) {
        /* It has another size, and would be matched with a placeholder that it does not fit. */
        if (text_is(annotation(job->incoming, TASK_GROUP_NAME_ANNOTATION),
                    group_names[SPARK_EXECUTOR]))
            job_mark(job, "annotations", TASK_GROUP_NAME_ANNOTATION, NULL);
        return;
    }
    const char *name =
        is_first_pod(job) ? name_in(job, write_groups(job)) : later_executors_group(job);
    if (name)
        job_mark(job, "annotations", TASK_GROUP_NAME_ANNOTATION, name);
}

static void check_fit(struct job *job, const json_t *groups, const struct spark_pod *pod)
{
    const json_t *group = task_groups_find(groups, annotation(pod, TASK_GROUP_NAME_ANNOTATION));
    struct resources placeholder = task_group_size(job->arena, group);
    if (!group || !pod->default_profile || pod->resized ||
        resources_fit(pod->requests, placeholder))
        return;
    const char *fix = "raise " GANG_CPU_HINT " and " GANG_MEMORY_HINT
                      ", or minResource in " TASK_GROUPS_ANNOTATION;
    if (job->app)
        fix = "declare what was added (an injected sidecar, the image's spark-defaults.conf) in "
              "the application, or raise minResource in " TASK_GROUPS_ANNOTATION;
    job_warn(job, "PlaceholderTooSmall",
             "pod %s requests %s, but the placeholders of task group \"%s\" have %s, so it cannot "
             "take one; %s, and submit again",
             pod->name, resources_describe(job->arena, pod->requests), json_text(group, "name"),
             resources_describe(job->arena, placeholder), fix);
}

/* YuniKorn words both of its objections to a gang as "queue Q cannot ...", cut at a colon. */
static void report_rejection(struct job *job, const struct spark_pod *first)
{
    const char *cause = NULL;
    if (strstr(first->rejection, "cannot fit application"))
        cause = "is above the maximum of its queue; reserve fewer executors with the "
                "annotation " GANG_MODE_ANNOTATION "=elastic, or raise that maximum";
    else if (strstr(first->rejection, "task group request"))
        cause = "is in a queue that does not sort applications by FIFO; use one that does";
    if (cause)
        job_warn(job, "GangRejected",
                 "YuniKorn rejected %s because its gang %s; or run it with no gang by giving its "
                 "%s the annotation " TASK_GROUPS_ANNOTATION "=" NO_GANG "; then submit it again",
                 job_describe(job), cause, spark_role_name(first->role));
}

static void reconcile(struct job *job)
{
    bool driver_first = job->driver && text_is(job->driver->run, job->key.run) &&
                        job_scheduler_is(job, job->driver->scheduler_name);
    const struct spark_pod *first = driver_first ? job->driver : job->executor;
    if (!job->key.run || !first || !job_scheduler_is(job, first->scheduler_name))
        return;
    if (first->rejection)
        report_rejection(job, first);
    if (!spark_pod_is_live(first))
        return;
    if (asks_for_gang(job) || annotation(first, TASK_GROUPS_ANNOTATION)) {
        /* These two also report hints, settings and modes that cannot be read. */
        int32_t wanted = executors_wanted(job_executors(job), job_mode(job, NULL));
        const char *reserved = annotation(first, GANG_EXECUTORS_NOTE);
        if (reserved)
            report_reduction(job, reserved, wanted);
    }
    const json_t *groups = read_groups(job, first);
    if (driver_first)
        check_fit(job, groups, job->driver);
    if (job->executor)
        check_fit(job, groups, job->executor);
}

static void preview(struct job *job, struct gang_preview *result)
{
    result->queue = text_or(job->app->queue, queue_of(job->incoming));
    result->queue_source =
        job->app->queue ? "spec.batchSchedulerOptions.queue" : "the pods' labels";
    result->task_groups = write_groups(job);
    json_each(group, result->task_groups) {
        int32_t members = (int32_t)json_integer_value(json_at(group, "minMember"));
        result->reserved = resources_add(job->arena, result->reserved, members,
                                         task_group_size(job->arena, group));
        if (group == group_of(job, result->task_groups, SPARK_EXECUTOR))
            result->executors = members;
    }
}

const struct scheduler yunikorn = {
    .id = GANG_YUNIKORN,
    .is_marked = is_marked,
    .admit = admit,
    .reconcile = reconcile,
    .preview = preview,
};
