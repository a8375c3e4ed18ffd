/* `spark-gang doctor`: its flags, and the checks in order. It only ever reads. */
#include "lib/base/text.h"
#include "webhook/commands/commands.h"
#include "webhook/commands/doctor/exam.h"

struct flags {
    const char *namespace, *output, *scheduler_config;
    bool all_namespaces, all;
    struct kube_flags kube;
};

static void read_flags(int argc, char **argv, struct flags *flags, struct exam *exam)
{
    struct settings *settings = &exam->settings;
    const struct command_option options[] = {
        {"namespace", 'n', "NAME", NULL, "Look here instead of in the context's namespace.",
         .text = &flags->namespace},
        {"all-namespaces", 'A', NULL, NULL, "Look in all namespaces.",
         .flag = &flags->all_namespaces},
        {"output", 'o', "text|json", "text", "How to print. JSON has every finding.",
         .text = &flags->output},
        {"all", 0, NULL, NULL, "Print every finding, instead of the first five of each check.",
         .flag = &flags->all},
        {"scheduler-config", 0, "NAMESPACE/NAME", NULL,
         "The ConfigMap of the scheduler, if it is not found by itself.",
         .text = &flags->scheduler_config},
        {"protect-drivers", 0, NULL, "true", "Report drivers that their scheduler may evict.",
         .flag = &settings->protect_drivers},
        {"orphan-age", 0, "DURATION", "10m",
         "How long a group may have no pods, or be Pending for no visible reason.",
         .duration = &settings->orphan_age},
        {0},
    };
    const struct command_line line = {
        .usage = "doctor [OPTION...] [APP]",
        .description =
            "Says what is wrong with a cluster's Spark scheduling, and how to fix it. It changes\n"
            "nothing, and does not need the webhook to be installed. APP is the name of an\n"
            "application, a schedule or a driver pod, or a Spark application id.\n"
            "Exit status: 0 nothing is wrong, 1 something is, 2 the cluster could not be read.",
        .examples = "  spark-gang doctor -A\n"
                    "  kubectl spark-gang doctor -n data nightly\n"
                    "  spark-gang doctor --context staging -A -o json",
        .options = options,
        .max_operands = 1,
        .shared = {flags_for_kubeconfig(exam->arena, &flags->kube)},
    };
    struct list operands = flags_parse_with_settings(exam->arena, line, settings, argc, argv);
    exam->snapshot.job = operands.count ? operands.items[0] : NULL;
    exam->findings.kubeconfig = flags->kube.kubeconfig;
    exam->findings.context = flags->kube.context;
}

static bool check_flags(const struct flags *flags, const struct exam *exam, struct error *error)
{
    if (flags->all_namespaces && exam->snapshot.job)
        return fail(error, "a job cannot be found by name across all namespaces; use -n");
    return !flags->scheduler_config ||
           text_split(exam->arena, flags->scheduler_config, "/").count == 2 ||
           fail(error, "--scheduler-config takes NAMESPACE/NAME, not \"%s\"",
                flags->scheduler_config);
}

static bool job_exists(const struct snapshot *snapshot)
{
    if (!snapshot_knows(snapshot, RECORD_DRIVER, NULL))
        return true;
    list_each(const struct kind, kind, kinds_all()) {
        if (kind->type != RECORD_APP && kind->type != RECORD_SCHEDULE)
            continue;
        if ((kind->type == RECORD_APP && snapshot->cluster->forbidden[kind->index]) ||
            store_get(cluster_store(snapshot->cluster, kind), snapshot->arena, BY_NAME,
                      snapshot->namespace, snapshot->job))
            return true;
    }
    return snapshot->has_wanted_pod;
}

/* An all-clear for something that was never looked at would be worse than no answer. */
static bool check_snapshot(const struct snapshot *snapshot, const char *scope, struct error *error)
{
    bool examined = false;
    list_each(const struct kind, kind, kinds_all()) {
        bool tells_of_jobs =
            (kind->source && kind->type != RECORD_OWN) || kind->type == RECORD_DRIVER;
        examined |= tells_of_jobs && !snapshot->absent[kind->index] &&
                    !snapshot->cluster->forbidden[kind->index];
    }
    if (!examined)
        return fail(error,
                    "you may list neither pods, PodGroups nor SparkApplications in %s; name a "
                    "namespace of yours with -n",
                    scope);
    return !snapshot->job || job_exists(snapshot) ||
           fail(error, "no SparkApplication, driver pod or application id \"%s\" in %s",
                snapshot->job, scope);
}

static void report_forbidden(struct exam *exam)
{
    static const char *const lost[RECORD_TYPES] = {
        [RECORD_GROUP] = "that scheduler's groups",
        [RECORD_QUEUE] = "unusable-queue, pending-group, queue-hierarchy and reclaim-config",
        [RECORD_APP] = "whether that operator's jobs got what they ask for",
        [RECORD_SCHEDULE] = "what schedules ask for their runs",
        [RECORD_DRIVER] = "pods, and whether groups match their jobs",
        [RECORD_OWN] = "jobs that wait behind our gate",
        [RECORD_NODE] = "whether jobs and queues fit the nodes",
        [RECORD_NAMESPACE] = "the queue of jobs that name none",
    };
    const char *namespace = exam->snapshot.namespace;
    list_each(const struct kind, kind, kinds_all())
        if (exam->snapshot.cluster->forbidden[kind->index])
            findings_skip(&exam->findings,
                          kind->type == RECORD_NAMESPACE && namespace ? "get" : "list",
                          &kind->kube->resource, kind->kube->cluster_wide ? NULL : namespace, NULL,
                          lost[kind->type]);
}

static void check_setup(struct exam *exam, const struct scheduler *scheduler,
                        const char *config_map)
{
    const struct snapshot *snapshot = &exam->snapshot;
    struct capacity capacity = cluster_capacity(snapshot->cluster, exam->arena, scheduler);
    struct checkup *checkup = exam_checkup(exam, scheduler);
    *checkup = (struct checkup){&exam->findings, config_map, ARENA_COPY(exam->arena, capacity)};
    list_each(const struct members, members, snapshot->groups)
        if (members->entry.group->scheduler == scheduler &&
            !snapshot_wants_group(snapshot, members))
            list_append(exam->arena, &checkup->other_groups, members->entry.group);
    const struct kind *queues = kinds_find(RECORD_QUEUE, scheduler);
    if (scheduler->check_setup && !(queues && snapshot->absent[queues->index]))
        scheduler->check_setup(checkup);
}

static int run(struct exam *exam, const struct flags *flags)
{
    struct snapshot *snapshot = &exam->snapshot;
    const char *scope = "all namespaces";
    if (!flags->all_namespaces) {
        bool named = flags->namespace && *flags->namespace;
        snapshot->namespace = named ? flags->namespace : kube_client_namespace(snapshot->client);
        scope = arena_printf(exam->arena, "namespace %s", snapshot->namespace);
    }
    struct error error = {0};
    if (!snapshot_take(snapshot, &exam->settings, false, &error) ||
        !check_snapshot(snapshot, scope, &error))
        return cannot_run("%s", error.message);

    report_forbidden(exam);
    registry_each_scheduler(scheduler)
        check_setup(exam, scheduler, flags->scheduler_config);
    check_registration(exam);
    check_groups(exam);
    check_pods(exam);
    registry_each_scheduler(scheduler)
        check_waits(exam, scheduler);

    struct findings *findings = &exam->findings;
    if (snapshot->job)
        scope = arena_printf(exam->arena, "job %s/%s", snapshot->namespace, snapshot->job);
    if (text_is(flags->output, "json"))
        print_findings_as_json(findings);
    else
        print_findings_as_text(findings, scope, flags->all);
    return findings->counts[SEVERITY_ERROR] || findings->counts[SEVERITY_WARNING] ? EXIT_FINDINGS
                                                                                  : EXIT_FINE;
}

int command_doctor(int argc, char **argv)
{
    ARENA(arena);
    struct flags flags = {0};
    struct exam exam = {arena, .snapshot = {arena},
                        .findings = {arena, .seen = arena_json(arena, json_object())}};
    struct error error = {0};
    read_flags(argc, argv, &flags, &exam);
    if (!check_flags(&flags, &exam, &error))
        return cannot_run("%s", error.message);
    AUTO(kube_client_free)
    struct kube_client *client =
        kube_client_new(exam.findings.kubeconfig, exam.findings.context, &error);
    if (!client)
        return cannot_run("%s", error.message);
    exam.snapshot.client = exam.findings.client = client;
    int status = run(&exam, &flags);
    cluster_free(&exam.snapshot.cluster);
    return status;
}
