#include "webhook/commands/explain/explain.h"

#include "lib/base/text.h"
#include "lib/spark/properties.h"
#include "webhook/cluster/view.h"
#include "webhook/commands/commands.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

struct flags {
    const char *output, *properties_file;
    struct list conf, files;
    bool strict;
    struct settings settings;
    struct cluster *cluster;
    struct explain_request request;
};

static void read_flags(struct arena *arena, int argc, char **argv, struct flags *flags)
{
    struct explain_request *request = &flags->request;
    const struct command_option options[] = {
        {"output", 'o', "text|json", "text", "How to print.", .text = &flags->output},
        {"strict", 0, NULL, NULL, "Exit with 1 for warnings too.", .flag = &flags->strict},
        {"namespace", 'n', "NAME", "default", "The namespace of jobs that name none.",
         .text = &request->namespace},
        {"conf", 'c', "KEY=VALUE", NULL, "A Spark setting, which wins over all others. Repeatable.",
         .texts = &flags->conf},
        {"properties-file", 0, "FILE", NULL, "Spark settings that apply where nothing else is set.",
         .text = &flags->properties_file},
        {"main-file", 0, "NAME", NULL,
         "A plain spark-submit's main file. Python (.py) and R (.R) jobs get more memory.",
         .text = &request->main_file},
        {"deploy-mode", 0, "cluster|client", NULL,
         "A plain spark-submit's mode. Otherwise spark.submit.deployMode, then cluster.",
         .text = &request->deploy_mode},
        {"spark-version", 0, "VERSION", NULL, "A plain spark-submit's version, if older than 4.",
         .text = &request->spark_version},
        {"default-batch-scheduler", 0, "NAME", NULL,
         "As given to the Spark operator, for applications that name no batchScheduler.",
         .text = &request->default_scheduler},
        {0},
    };
    const struct command_line line = {
        .usage = "explain [OPTION...] [FILE...]",
        .description =
            "Shows what Spark jobs will request and reserve, and why. Needs no cluster.\n"
            "A FILE is YAML or JSON, a directory of them, or - for standard input. Any Queue,\n"
            "Node and Namespace objects in it stand for the cluster. A .properties or .conf FILE\n"
            "is read as --properties-file. With no application, the options describe a plain\n"
            "spark-submit, and any annotations that it needs are printed.\n"
            "Exit status: 0 fine, 1 a job would be refused, 2 the input could not be read.",
        .examples = "  spark-gang explain job.yaml queues.yaml\n"
                    "  helm template ./chart | spark-gang explain --strict -\n"
                    "  spark-gang explain --main-file job.py --conf spark.executor.memory=4g",
        .options = options,
        .max_operands = SIZE_MAX,
    };
    flags->files = flags_parse_with_settings(arena, line, &flags->settings, argc, argv);
}

static bool is_properties(const char *path)
{
    const char *extension = text_or(strrchr(path, '.'), "");
    return strcasecmp(extension, ".properties") == 0 || strcasecmp(extension, ".conf") == 0;
}

static bool take_properties_operand(struct arena *arena, struct flags *flags, struct error *error)
{
    struct list manifests = {0};
    list_each(const char, path, flags->files) {
        if (!is_properties(path))
            list_append(arena, &manifests, path);
        else if (flags->properties_file)
            return fail(error, "spark-submit reads one --properties-file, so give %s or %s",
                        flags->properties_file, path);
        else
            flags->properties_file = path;
    }
    flags->files = manifests;
    return true;
}

static bool read_properties(struct spark_conf *conf, const char *path, struct error *error)
{
    AUTO(buffer_free) struct buffer text = {.limit = 16 * MIB};
    if (!buffer_read_file(&text, path, error))
        return false;
    const char *name = text_is(path, "-") ? "<stdin>" : path;
    if (strlen(text.data) != text.length)
        return fail(error, "%s: holds NUL bytes; save the file as UTF-8 text", name);
    spark_properties_parse(conf, name, text.data);
    return true;
}

static bool read_settings(struct arena *arena, struct flags *flags, struct error *error)
{
    struct spark_conf *defaults = spark_conf_new(arena);
    struct spark_conf *overrides = spark_conf_new(arena);
    flags->request.defaults = defaults;
    flags->request.overrides = overrides;
    list_each(const char, text, flags->conf) {
        const char *equals = strchr(text, '=');
        if (!equals)
            return fail(error, "--conf takes KEY=VALUE, not \"%s\"", text);
        const char *key = arena_strndup(arena, text, (size_t)(equals - text));
        const char *field = arena_printf(arena, "--conf %s", key);
        spark_conf_set(overrides, (struct spark_setting){key, equals + 1, field});
    }
    return !flags->properties_file || read_properties(defaults, flags->properties_file, error);
}

/* The applications, or else one NULL for the plain spark-submit that the options describe. */
static bool choose_jobs(struct arena *arena, const struct flags *flags, struct explain_input *input,
                        struct error *error)
{
    const struct explain_request *request = &flags->request;
    bool only_for_submit = request->main_file || request->deploy_mode || request->spark_version;
    bool describes_job = only_for_submit || flags->conf.count || flags->properties_file;
    if (request->spark_version && !spark_major_version(request->spark_version))
        return fail(error, "--spark-version takes a version such as 3.5.5, not \"%s\"",
                    request->spark_version);
    if (input->jobs.count)
        return !only_for_submit ||
               fail(error, "--main-file, --deploy-mode and --spark-version describe a plain "
                           "spark-submit, and cannot be used with applications");
    if (!flags->files.count && !describes_job)
        return fail(error,
                    "give a FILE, - for standard input, or --conf; see spark-gang explain --help");
    /* A check that passes because it was shown the wrong files is worse than none. */
    if (flags->files.count && !(describes_job && input->shows_cluster))
        return fail(error,
                    "no SparkApplication, ScheduledSparkApplication or SparkConnect in the input, "
                    "which holds %s",
                    explain_kinds_read(arena, input));
    list_append(arena, &input->jobs, NULL);
    return true;
}

/* `manifest` is NULL for a plain spark-submit. Returns whether the job passes. */
static bool explain_one(const struct flags *flags, const struct manifest *manifest,
                        void (*print)(const struct explanation *))
{
    ARENA(arena);
    struct view view;
    view_open(&view, flags->cluster, arena, VIEW_CACHED, 0);
    struct explanation explanation =
        manifest ? explain_application(&view.plan, &flags->request, manifest)
                 : explain_submit(&view.plan, &flags->request);
    print(&explanation);
    return !explanation.errors.count && !explanation.decision.denial &&
           !(flags->strict && explanation.warnings.count);
}

/* Each job is printed and forgotten before the next, so the output takes no memory. */
static int explain_all(const struct flags *flags, struct list jobs)
{
    bool json = text_is(flags->output, "json");
    size_t failed = 0;
    for (size_t i = 0; i < jobs.count; i++) {
        if (json)
            putchar(i ? ',' : '[');
        else if (i)
            putchar('\n');
        failed +=
            !explain_one(flags, jobs.items[i], json ? explain_print_json : explain_print_text);
    }
    if (json)
        puts("\n]");
    else if (failed && jobs.count > 1)
        printf("\nProblems in %zu of %zu applications.\n", failed, jobs.count);
    return failed ? EXIT_FINDINGS : EXIT_FINE;
}

int command_explain(int argc, char **argv)
{
    ARENA(arena);
    struct flags flags = {0};
    struct explain_input input = {0};
    struct error error;
    read_flags(arena, argc, argv, &flags);
    if (!take_properties_operand(arena, &flags, &error) || !read_settings(arena, &flags, &error))
        return cannot_run("%s", error.message);
    list_each(const char, path, flags.files)
        explain_read(arena, path, &input);
    if (input.incomplete && !input.jobs.count)
        return EXIT_CANNOT_RUN;
    if (!choose_jobs(arena, &flags, &input, &error))
        return cannot_run("%s", error.message);

    AUTO(cluster_free) struct cluster *cluster = cluster_new(&flags.settings, NULL);
    explain_fill_cluster(cluster, &input);
    flags.cluster = cluster;
    int status = explain_all(&flags, input.jobs);
    return input.incomplete ? EXIT_CANNOT_RUN : status;
}
