/*
 * YuniKorn has no group object. It reads task groups from the first pod of an application, and
 * reserves room with placeholder pods; a real pod that is larger than its placeholder never takes
 * it. So everything is decided as that first pod is admitted, and later we can only report.
 */
#include "lib/base/text.h"
#include "lib/plan/demand.h"
#include "lib/plan/findings.h"
#include "lib/plan/quota.h"
#include "lib/plan/reservation.h"
#include "lib/schedulers/yunikorn/task_groups.h"

#include <string.h>

#define QUEUE_KEY "yunikorn.apache.org/queue"
#define OLD_QUEUE_LABEL "queue"
#define PLACEHOLDER_ANNOTATION "yunikorn.apache.org/placeholder"
#define PLACEHOLDER_LABEL "placeholder"
#define RESERVED_ANNOTATION "spark-gang/reserved-executors"
#define NO_GANG "[]" /* As task groups, in the application or on the first pod. */

/*
 * YuniKorn waits 15 minutes for placeholders that taints, other pods or a quota may never allow,
 * and we cannot take them back. So a gang that the job owes to us alone soon gives way.
 */
#define POLICY_ANNOTATION "yunikorn.apache.org/schedulingPolicyParameters"
#define BRIEF_POLICY "placeholderTimeoutInSeconds=20 gangSchedulingStyle=Soft"

static const struct notice_code invalid = {"InvalidTaskGroups", SEVERITY_WARNING,
                                           CHECK_JOB_SETTINGS};
static const struct notice_code too_small = {"PlaceholderTooSmall", SEVERITY_ERROR,
                                             CHECK_PLACEHOLDER};
static const struct notice_code rejected = {"GangRejected", SEVERITY_WARNING, CHECK_JOB_SETTINGS};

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

static void set_queue(struct job *job)
{
    const struct spark_pod *pod = job->incoming;
    const char *queue = job->app ? job->app->queue : NULL;
    if (!queue && !queue_of(pod) && job->driver && job->driver->role == SPARK_DRIVER)
        queue = queue_of(job->driver);
    if (!queue || text_is(queue_of(pod), queue))
        return;
    /* Releases differ in which key they read, and newer ones object if two disagree. */
    bool fits = kube_is_label_value(queue);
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
        job_notice(job, &invalid, "correct the annotation, and submit again",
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
    const json_t *real, *declared; /* See task_groups_place. */
};

static struct need find_need(struct job *job, enum spark_role role, struct demand demand)
{
    const struct spark_app_role *planned = job->app ? &job->app->roles[role] : NULL;
    const json_t *spec = json_at(job->incoming_json, "spec");
    struct need need = {demand.executor};
    if (role == SPARK_DRIVER)
        need = (struct need){planned ? planned->requests : (struct resources){0}, 1};
    if (planned)
        need.declared = json_parse(job->arena, planned->placement);

    if (role == job->incoming->role) {
        /* The operator's webhook may add sidecars after us, so neither size alone is enough. */
        need.size = resources_max(job->arena, need.size, job->incoming->requests);
        need.real = spec;
    } else if (!planned) {
        /* Only the driver is known. Its selectors may be its own, but tolerations cannot hurt. */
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
    task_groups_resize(job->arena, group, need.size);
    task_groups_place(group, need.real, need.declared);
}

static void report_reduction(struct job *job, const char *reserved, int32_t wanted)
{
    job_notice(job, &reservation_reduced, "the others start as room appears",
               "%s reserves placeholders for %s of %d executors, since the present nodes could "
               "hold no more",
               job_describe(job), reserved, wanted);
}

/* Notes on the pod if the nodes allow fewer than the job wants, for the reconciler to report. */
static int32_t count_executors(struct job *job, struct demand demand, struct resources driver,
                               struct resources executor)
{
    if (job->app && job->app->error)
        return job->app->initial_executors;
    int32_t wanted = demand.executors;
    int32_t fitting = capacity_executors(job_capacity(job), NULL, driver, executor, wanted);
    if (fitting < wanted) {
        const char *reserved = arena_printf(job->arena, "%d", fitting);
        job_mark(job, "annotations", RESERVED_ANNOTATION, reserved);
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
    json_each_field(key, value, incoming)
        if (text_starts(key, "spark")) /* Spark and the operators give theirs to both roles. */
            json_object_set(labels, key, value);
    if (job->app)
        json_object_update(labels, json_parse(job->arena, job->app->roles[role].labels));
    json_put(labels, json_string(spark_role_name(role)), SPARK_ROLE_LABEL);
    return labels;
}

/*
 * YuniKorn takes the time spent behind a scheduling gate off the timeout. If that ends while it is
 * still creating placeholders, it keeps the later ones and never starts the job.
 */
static bool may_introduce_gang(const struct job *job)
{
    return !job->incoming->gate && !job->will_be_gated;
}

/*
 * A ResourceQuota counts placeholders as well as the pods that are to replace them. If it refuses
 * one, YuniKorn removes the others, and may then never start the job.
 */
static bool quota_allows_gang(struct job *job, struct demand demand)
{
    bool has_driver = job->incoming->role == SPARK_DRIVER;
    struct list quotas = job->view->all_in(job->view, ALL_QUOTAS, job->key.namespace);
    struct resources charge = {0};
    for (enum spark_role role = has_driver ? SPARK_DRIVER : SPARK_EXECUTOR;
         quotas.count && role < SPARK_ROLES; role++) {
        struct pod_cost cost = {find_need(job, role, demand).size,
                                .priority_class = job->incoming->priority_class};
        charge = resources_add(job->arena, charge, role == SPARK_DRIVER ? 1 : demand.executors,
                               quota_charge(job->arena, quotas, cost));
    }
    const struct quota *quota = quota_shortage(quotas, quota_used(job->arena, quotas),
                                               resources_add(job->arena, charge, 1, charge))
                                    .quota;
    /* An executor cannot tell whether an earlier one has started the gang. */
    if (quota && has_driver)
        job_notice(job, &reservation_reduced, "its executors start as room appears",
                   "%s reserves no placeholders for its executors, since ResourceQuota \"%s\" has "
                   "too little left for both them and its pods",
                   job_describe(job), quota->name);
    return !quota;
}

static bool is_in_gang(const struct job *job, enum spark_role role)
{
    return role == SPARK_EXECUTOR || job->incoming->role == SPARK_DRIVER;
}

/* Makes `groups`, which are the operator's or still empty, exactly what the job needs. */
static void set_all_exactly(struct job *job, json_t *groups, struct demand demand)
{
    bool had_executors = task_groups_find(groups, group_names[SPARK_EXECUTOR]);
    struct need driver = {0};
    if (job->incoming->role == SPARK_DRIVER) {
        driver = find_need(job, SPARK_DRIVER, demand);
        set_exactly(job, groups, SPARK_DRIVER, driver);
    }
    struct need executor = find_need(job, SPARK_EXECUTOR, demand);
    if (had_executors || (may_introduce_gang(job) && quota_allows_gang(job, demand)))
        executor.members = count_executors(job, demand, driver.size, executor.size);
    set_exactly(job, groups, SPARK_EXECUTOR, executor);

    const char *policy = annotation(job->incoming, POLICY_ANNOTATION);
    bool is_our_gang = !had_executors && task_groups_find(groups, group_names[SPARK_EXECUTOR]);
    if (is_our_gang && !policy) {
        policy = BRIEF_POLICY;
        job_mark(job, "annotations", POLICY_ANNOTATION, policy);
    }
    /* Placeholders that keep their own pods away are tolerable only if they soon go. */
    for (enum spark_role role = 0; role < SPARK_ROLES; role++) {
        json_t *group = task_groups_find(groups, group_names[role]);
        if (group && is_in_gang(job, role))
            task_groups_label(group, groups, labels_of(job, role), text_is(policy, BRIEF_POLICY));
    }
}

static bool is_operators_work(const struct job *job, const json_t *groups)
{
    return job_spans_runs(job) && !app_declares_groups(job) &&
           (task_groups_find(groups, group_names[SPARK_DRIVER]) ||
            task_groups_find(groups, group_names[SPARK_EXECUTOR]));
}

static bool asks_for_gang(const struct job *job)
{
    return job_spans_runs(job) || job_annotation(job, SPARK_DRIVER, EXECUTORS_HINT) ||
           job_annotation(job, SPARK_EXECUTOR, EXECUTORS_HINT);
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
    struct demand demand = demand_find(job, NULL);
    if (!groups || (!present && !demand.declared))
        return NULL;
    if (!present && !quota_allows_gang(job, demand)) {
        job_mark(job, "annotations", TASK_GROUPS_ANNOTATION, NO_GANG);
        /* An earlier executor may have found room, and then this one is to take a placeholder. */
        if (job->incoming->role == SPARK_EXECUTOR)
            job_mark(job, "annotations", TASK_GROUP_NAME_ANNOTATION, group_names[SPARK_EXECUTOR]);
        return NULL;
    }

    json_auto_t *before = json_deep_copy(groups);
    if (!present || is_operators_work(job, groups))
        set_all_exactly(job, groups, demand);
    /* Even after that, since one role may name the other's entry. */
    for (enum spark_role role = 0; role < SPARK_ROLES; role++) {
        json_t *group = is_in_gang(job, role) ? group_of(job, groups, role) : NULL;
        struct resources size = task_groups_size(job->arena, group);
        if (group)
            task_groups_resize(job->arena, group,
                               resources_max(job->arena, size, find_need(job, role, demand).size));
    }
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
        return !text_is(driver->run, job->run) || !job_scheduler_is(job, driver->scheduler_name);
    return !job->app || job->app->client_mode || !job_spans_runs(job);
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
    struct resources placeholder = task_groups_size(job->arena, group);
    if (!group || !pod->default_profile || pod->resized ||
        resources_fit(pod->requests, placeholder))
        return;
    const char *fix = "raise " CPU_HINT " and " MEMORY_HINT
                      ", or minResource in " TASK_GROUPS_ANNOTATION ", and submit again";
    if (job->app)
        fix =
            "declare what was added (an injected sidecar, the image's spark-defaults.conf) in "
            "the application, or raise minResource in " TASK_GROUPS_ANNOTATION ", and submit again";
    job_notice(job, &too_small, fix,
               "pod %s requests %s, but the placeholders of task group \"%s\" have %s, so it "
               "cannot take one",
               pod->name, resources_describe(job->arena, pod->requests), json_text(group, "name"),
               resources_describe(job->arena, placeholder));
}

/* YuniKorn gives every rejection the same reason, so only its words tell those of a gang. */
static void report_rejection(struct job *job, const struct spark_pod *first)
{
    static const struct {
        const char *words, *cause, *fix;
    } objections[] = {
        {"cannot fit application", "is above the maximum of its queue",
         "reserve fewer executors with the annotation " MODE_ANNOTATION
         "=elastic, or raise that maximum"},
        {"task group request", "is in a queue that does not sort applications by FIFO",
         "use one that does"},
    };
    for (size_t i = 0; first->failure_message && i < COUNT(objections); i++)
        if (strstr(first->failure_message, objections[i].words))
            job_notice(job, &rejected,
                       arena_printf(job->arena,
                                    "%s; or run it with no gang by giving its %s the annotation "
                                    "%s=%s; then submit it again",
                                    objections[i].fix, spark_role_name(first->role),
                                    TASK_GROUPS_ANNOTATION, NO_GANG),
                       "YuniKorn rejected %s because its gang %s", job_describe(job),
                       objections[i].cause);
}

static void reconcile(struct job *job)
{
    bool driver_first = job->driver && text_is(job->driver->run, job->run) &&
                        job_scheduler_is(job, job->driver->scheduler_name);
    const struct spark_pod *first = driver_first ? job->driver : job->executor;
    if (!job->run || !first || !job_scheduler_is(job, first->scheduler_name))
        return;
    if (text_is(first->failure_reason, "ApplicationRejected"))
        report_rejection(job, first);
    if (!spark_pod_is_live(first))
        return;
    if (asks_for_gang(job) || annotation(first, TASK_GROUPS_ANNOTATION)) {
        /* This also reports hints, settings and modes that cannot be read. */
        int32_t wanted = demand_find(job, NULL).executors;
        const char *reserved = annotation(first, RESERVED_ANNOTATION);
        if (reserved)
            report_reduction(job, reserved, wanted);
    }
    const json_t *groups = read_groups(job, first);
    if (driver_first)
        check_fit(job, groups, job->driver);
    if (job->executor)
        check_fit(job, groups, job->executor);
}

static void preview(struct job *job)
{
    struct decision *decision = &job->decision;
    decision->placement = (struct placement){queue_of(job->incoming), .source = "the pods' labels"};
    if (job->app && job->app->queue)
        decision->placement =
            (struct placement){job->app->queue, .source = job->app->launcher->queue_field};
    decision->written_name = "taskGroups";
    decision->written = write_groups(job);
    json_each(group, decision->written) {
        struct pair line = {
            "Task group",
            arena_printf(job->arena, "%s: %lld x %s", json_text(group, "name"),
                         json_integer_value(json_at(group, "minMember")),
                         resources_describe(job->arena, task_groups_size(job->arena, group)))};
        list_append(job->arena, &decision->written_lines, ARENA_COPY(job->arena, line));
    }
}

/* The reconciler compares placeholders with stored pods. This also covers executors yet to come. */
static void check_driver(const struct pod_checkup *checkup)
{
    struct arena *arena = checkup->arena;
    struct findings *findings = checkup->cluster->findings;
    const char *planned =
        json_text(checkup->decision->patch, "metadata", "annotations", TASK_GROUPS_ANNOTATION);
    const char *stored = annotation(checkup->pod, TASK_GROUPS_ANNOTATION);
    if (planned && !stored && checkup->postdates_webhook)
        findings_add(
            findings, CHECK_BYPASSED, SEVERITY_WARNING, checkup->job, checkup->resubmit_fix,
            "pod %s did not pass through spark-gang: it has no task groups", checkup->pod->name);
    if (!planned || !stored)
        return;
    const json_t *have = task_groups_parse(arena, stored, &(struct error){0});
    const json_t *need = task_groups_parse(arena, planned, &(struct error){0});
    json_each(group, need) {
        const char *name = json_text(group, "name");
        const json_t *actual = task_groups_find(have, name);
        struct resources size = task_groups_size(arena, group);
        struct resources placeholder = task_groups_size(arena, actual);
        if (actual && !resources_fit(size, placeholder))
            findings_add(
                findings, CHECK_PLACEHOLDER, SEVERITY_ERROR, checkup->job, checkup->resubmit_fix,
                "the placeholders of task group \"%s\" have %s, but its pods request %s, so they "
                "cannot take them",
                name, resources_describe(arena, placeholder), resources_describe(arena, size));
    }
}

/* YuniKorn has marked them in three ways over its releases. */
static bool is_placeholder(struct spark_marks marks)
{
    return text_is(pairs_get(marks.annotations, "internal." PLACEHOLDER_ANNOTATION), "true") ||
           text_is(pairs_get(marks.annotations, PLACEHOLDER_ANNOTATION), "true") ||
           text_is(pairs_get(marks.labels, PLACEHOLDER_LABEL), "true");
}

static const struct shape pod_keys[] = {
    {QUEUE_KEY},         {TASK_GROUPS_ANNOTATION}, {TASK_GROUP_NAME_ANNOTATION},
    {POLICY_ANNOTATION}, {PLACEHOLDER_ANNOTATION}, {"internal." PLACEHOLDER_ANNOTATION},
    {PLACEHOLDER_LABEL}, {OLD_QUEUE_LABEL},        {0}};

const struct scheduler yunikorn_scheduler = {
    .title = "YuniKorn",
    .names_option = "yunikorn-names",
    .default_name = "yunikorn",
    .pod_keys = pod_keys,
    .is_own_pod = is_placeholder,
    .queue_of = queue_of,
    .is_marked = is_marked,
    .admit = admit,
    .reconcile = reconcile,
    .preview = preview,
    .check_driver = check_driver,
};
