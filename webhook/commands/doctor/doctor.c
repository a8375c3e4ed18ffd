/* `spark-gang doctor`: its flags, and the checks in order. It only ever reads. */
#include "lib/base/options.h"
#include "lib/base/text.h"
#include "webhook/commands/commands.h"
#include "webhook/commands/doctor/exam.h"

struct flags {
    const char *namespace, *output, *scheduler_config;
    bool all_namespaces, all;
};

static void read_flags(int argc, char **argv, struct flags *flags, struct exam *exam)
{
    struct gang_settings *settings = &exam->settings;
    const char *mode = NULL;
    const struct command_option options[] = {
        {"namespace", 'n', "NAME", NULL, "Look here instead of in the context's namespace.",
         .text = &flags->namespace},
        {"all-namespaces", 'A', NULL, NULL, "Look in all namespaces.",
         .flag = &flags->all_namespaces},
        {"output", 'o', "text|json", "text", "How to print. JSON has every finding.",
         .text = &flags->output},
        {"all", 0, NULL, NULL, "Print every finding, instead of the first five of each check.",
         .flag = &flags->all},
        KUBECONFIG_OPTIONS(&exam->findings.kubeconfig, &exam->findings.context),
        {"scheduler-config", 0, "NAMESPACE/NAME", NULL,
         "The ConfigMap of Volcano's scheduler, if it is not found by itself.",
         .text = &flags->scheduler_config},
        PLANNER_OPTIONS(settings, &mode),
        {"protect-drivers", 0, NULL, "true", "Report drivers that Volcano may evict.",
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
            "nothing, and does not need the webhook to be installed. APP is the name of a\n"
            "SparkApplication or a driver pod, or a Spark application id.\n"
            "Exit status: 0 nothing is wrong, 1 something is, 2 the cluster could not be read.",
        .examples = "  spark-gang doctor -A\n"
                    "  kubectl spark-gang doctor -n data nightly\n"
                    "  spark-gang doctor --context staging -A -o json",
        .options = options,
        .max_operands = 1,
    };
    struct list operands = options_parse(exam->arena, &line, argc, argv);
    exam->survey.job = operands.count ? operands.items[0] : NULL;
    settings->reservation = gang_mode_parse(mode);
}

static bool check_flags(const struct flags *flags, const struct exam *exam, struct error *error)
{
    if (flags->all_namespaces && exam->survey.job)
        return fail(error, "a job cannot be found by name across all namespaces; use -n");
    return !flags->scheduler_config ||
           text_split(exam->arena, flags->scheduler_config, "/").count == 2 ||
           fail(error, "--scheduler-config takes NAMESPACE/NAME, not \"%s\"",
                flags->scheduler_config);
}

static bool job_exists(const struct survey *survey)
{
    static const enum cluster_kind kinds[] = {KIND_KUBEFLOW_APPS, KIND_APACHE_APPS, KIND_DRIVERS};
    ARENA(arena);
    for (size_t i = 0; i < COUNT(kinds); i++) {
        struct store *store = cluster_store(survey->cluster, kinds[i]);
        for (int index = BY_NAME; index <= BY_APP; index++)
            if (!survey_knows(survey, kinds[i]) ||
                store_get(store, arena, index, survey->namespace, survey->job))
                return true;
    }
    for (size_t i = 0; i < survey->pods.count; i++)
        if (survey_wants_pod(survey, survey->pods.items[i]))
            return true;
    return false;
}

/* An all-clear for something that was never looked at would be worse than no answer. */
static bool check_survey(const struct survey *survey, const char *scope, struct error *error)
{
    bool examined = false;
    for (enum cluster_kind kind = 0; kind <= KIND_QUEUES; kind++)
        examined |= kind != KIND_EXECUTORS && kind != KIND_QUOTAS && !survey->refusals[kind];
    if (!examined)
        return fail(error,
                    "you may list neither pods, PodGroups nor SparkApplications in %s; name a "
                    "namespace of yours with -n",
                    scope);
    return !survey->job || job_exists(survey) ||
           fail(error, "no SparkApplication, driver pod or application id \"%s\" in %s",
                survey->job, scope);
}

static void report_refusals(struct exam *exam)
{
    static const char *const lost[CLUSTER_KINDS] = {
        [KIND_VOLCANO_GROUPS] = "Volcano's groups",
        [KIND_COSCHEDULING_GROUPS] = "coscheduling's groups",
        [KIND_PODS] = "pods, and whether groups match their jobs",
        [KIND_KUBEFLOW_APPS] = "whether the jobs of Kubeflow's operator got what they ask for",
        [KIND_APACHE_APPS] = "whether the jobs of Apache's operator got what they ask for",
        [KIND_QUEUES] = "unusable-queue, pending-group, queue-hierarchy and reclaim-config",
        [KIND_NODES] = "whether jobs and queues fit the nodes",
        [KIND_NAMESPACES] = "the queue of jobs that name none",
    };
    const struct survey *survey = &exam->survey;
    for (enum cluster_kind kind = 0; kind < CLUSTER_KINDS; kind++)
        if (lost[kind] && !survey_knows(survey, kind))
            exam_skip(exam, kind == KIND_NAMESPACES && survey->namespace ? "get" : "list",
                      survey_resource(kind), kind < KIND_QUEUES ? survey->namespace : NULL, NULL,
                      lost[kind]);
}

static void examine(struct exam *exam, const struct flags *flags)
{
    exam->capacity = cluster_capacity(exam->survey.cluster, exam->arena);
    report_refusals(exam);
    check_registration(exam);
    if (exam->survey.refusals[KIND_QUEUES] != HTTP_NOT_FOUND)
        volcano_read(exam, flags->scheduler_config);
    check_hierarchy(exam);
    check_reclaim(exam);
    check_groups(exam);
    check_pods(exam);
    check_enqueue(exam);
}

static int run(struct exam *exam, const struct flags *flags)
{
    struct survey *survey = &exam->survey;
    const char *scope = "all namespaces";
    if (!flags->all_namespaces) {
        bool named = flags->namespace && *flags->namespace;
        survey->namespace = named ? flags->namespace : kube_client_namespace(survey->client);
        scope = arena_printf(exam->arena, "namespace %s", survey->namespace);
    }
    struct error error = {0};
    if (!survey_take(survey, false, &error) || !check_survey(survey, scope, &error))
        return cannot_run("%s", error.message);
    examine(exam, flags);

    struct findings *findings = &exam->findings;
    if (survey->job)
        scope = arena_printf(exam->arena, "job %s/%s", survey->namespace, survey->job);
    if (text_is(flags->output, "json"))
        findings_print_json(findings);
    else
        findings_print_text(findings, scope, flags->all);
    return findings->counts[SEVERITY_ERROR] || findings->counts[SEVERITY_WARNING] ? EXIT_FINDINGS
                                                                                  : EXIT_FINE;
}

int command_doctor(int argc, char **argv)
{
    ARENA(arena);
    struct flags flags = {0};
    struct exam exam = {arena, .survey = {arena}, .findings = {arena}};
    struct error error = {0};
    read_flags(argc, argv, &flags, &exam);
    if (!check_flags(&flags, &exam, &error))
        return cannot_run("%s", error.message);
    AUTO(kube_client_free)
    struct kube_client *client =
        kube_client_new(exam.findings.kubeconfig, exam.findings.context, &error);
    if (!client)
        return cannot_run("%s", error.message);
    exam.survey.client = client;
    int status = run(&exam, &flags);
    survey_free(&exam.survey);
    return status;
}
