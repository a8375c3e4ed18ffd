/* `spark-gang doctor`: its flags, and the checks in order. It only ever reads. */
#include "lib/base/text.h"
#include "webhook/commands/commands.h"
#include "webhook/commands/doctor/exam.h"

struct flags {
    const char *output, *scheduler_config;
    bool all;
    struct scope_flags scope;
};

static void read_flags(int argc, char **argv, struct flags *flags, struct exam *exam)
{
    struct settings *settings = &exam->settings;
    const struct command_option options[] = {
        {"output", 'o', "text|json", "text",
         "How to print. JSON is an array of every finding, each with check, severity, object, "
         "message and fix.",
         .text = &flags->output},
        {"all", 0, NULL, NULL, "Print every finding, instead of the first five of each check.",
         .flag = &flags->all},
        {"scheduler-config", 0, "NAMESPACE/NAME", NULL,
         "The ConfigMap of the scheduler, if it is not found by itself.",
         .text = &flags->scheduler_config, .page = "troubleshooting.md"},
        {"protect-drivers", 0, NULL, "true", "Report drivers that their scheduler may evict.",
         .flag = &settings->protect_drivers},
        {"orphan-age", 0, "DURATION", "10m",
         "How long a group may have no pods, or be Pending for no visible reason.",
         .duration = &settings->orphan_age},
        {0},
    };
    struct command_line line = {
        .usage = "doctor [OPTION...] [APP]",
        .description =
            "Says what is wrong with a cluster's Spark scheduling, and how to fix it. It changes\n"
            "nothing, and does not need the webhook to be installed. APP is the name of an\n"
            "application, a schedule or a driver pod, or a Spark application id.\n"
            "Where it lacks the rights for a check, it says so and does the rest.\n"
            "Exit status: 0 nothing is wrong, 1 something is, 2 it could not all be examined.",
        .examples = "  spark-gang doctor -A\n"
                    "  kubectl spark-gang doctor -n data nightly\n"
                    "  spark-gang doctor --context staging -A -o json",
        .options = options,
        .max_operands = 1,
    };
    flags_add_scope(exam->arena, &line, &flags->scope);
    struct list operands = flags_parse_with_settings(exam->arena, line, settings, argc, argv);
    exam->snapshot.job = operands.count ? operands.items[0] : NULL;
    exam->findings.kubeconfig = flags->scope.kube.kubeconfig;
    exam->findings.context = flags->scope.kube.context;
}

static bool check_flags(const struct flags *flags, const struct exam *exam, struct error *error)
{
    if (flags->scope.all_namespaces && exam->snapshot.job)
        return fail(error, "a job cannot be found by name across all namespaces; use -n");
    return !flags->scheduler_config ||
           text_split(exam->arena, flags->scheduler_config, "/").count == 2 ||
           fail(error, "--scheduler-config takes NAMESPACE/NAME, not \"%s\"",
                flags->scheduler_config);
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
        [RECORD_QUOTA] = "whether a ResourceQuota keeps pods from being created",
        [RECORD_LIMIT_RANGE] = "whether a LimitRange keeps pods from being created",
        [RECORD_NODE] = "whether jobs and queues fit the nodes",
        [RECORD_NAMESPACE] = "the queue of jobs that name none",
    };
    const char *namespace = exam->snapshot.namespace;
    list_each(const struct kind, kind, kinds_all())
        if (exam->snapshot.cluster->forbidden[kind->index] && lost[kind->type])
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
    snapshot->namespace = flags_namespace(&flags->scope, snapshot->client);
    struct error error = {0};
    if (!snapshot_take(snapshot, &exam->settings, &error) || !snapshot_check_job(snapshot, &error))
        return cannot_run("%s", error.message);

    report_forbidden(exam);
    registry_each_scheduler(scheduler)
        check_setup(exam, scheduler, flags->scheduler_config);
    check_registration(exam);
    check_groups(exam);
    check_pods(exam);
    check_waits(exam);

    struct findings *findings = &exam->findings;
    const char *scope = snapshot_scope(snapshot);
    if (snapshot->job)
        scope = arena_printf(exam->arena, "job %s/%s", snapshot->namespace, snapshot->job);
    /* An all-clear for something that was never looked at would be worse than no answer. */
    bool has_faults = findings->counts[SEVERITY_ERROR] || findings->counts[SEVERITY_WARNING];
    bool is_complete = snapshot_check_rights(snapshot, &error);
    if (text_is(flags->output, "json"))
        print_findings_as_json(findings);
    else if (is_complete || has_faults)
        print_findings_as_text(findings, scope, flags->all);
    if (!is_complete)
        return cannot_run("%s", error.message);
    return has_faults ? EXIT_FINDINGS : EXIT_FINE;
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
    struct kube_client *client = flags_connect(&flags.scope, &error);
    if (!client)
        return cannot_run("%s", error.message);
    exam.snapshot.client = exam.findings.client = client;
    int status = run(&exam, &flags);
    cluster_free(&exam.snapshot.cluster);
    return status;
}
