#include "webhook/commands/explain/explain.h"

#include "lib/base/text.h"
#include "lib/spark/properties.h"
#include "webhook/cluster/view.h"
#include "webhook/commands/commands.h"

#include <stdio.h>
#include <string.h>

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
        {0},
    };
    const struct command_line line = {
        .usage = "explain [OPTION...] [FILE...]",
        .description =
            "Shows what Spark jobs will request and reserve, and why. Needs no cluster.\n"
            "A FILE is YAML or JSON, a directory of them, or - for standard input. Any Queue,\n"
            "Node and Namespace objects in it stand for the cluster. With no FILE, the options\n"
            "describe a plain spark-submit, and any annotations that it needs are printed.\n"
            "Exit status: 0 fine, 1 a job would be refused, 2 the input could not be read.",
        .examples = "  spark-gang explain job.yaml queues.yaml\n"
                    "  helm template ./chart | spark-gang explain --strict -\n"
                    "  spark-gang explain --main-file job.py --conf spark.executor.memory=4g",
        .options = options,
        .max_operands = SIZE_MAX,
    };
    flags->files = flags_parse_with_settings(arena, line, &flags->settings, argc, argv);
}

static bool check_flags(const struct flags *flags, struct error *error)
{
    const struct explain_request *request = &flags->request;
    bool submit = request->main_file || request->deploy_mode || request->spark_version;
    if (flags->files.count && submit)
        return fail(error, "--main-file, --deploy-mode and --spark-version describe a plain "
                           "spark-submit, and cannot be used with manifests");
    return flags->files.count || submit || flags->conf.count || flags->properties_file ||
           fail(error,
                "give a FILE, - for standard input, or --conf; see spark-gang explain --help");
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

static bool read_files(struct arena *arena, struct list files, struct list *applications,
                       struct list *others, struct error *error)
{
    struct list manifests = {0};
    for (size_t i = 0; i < files.count; i++)
        if (!manifests_read(arena, files.items[i], &manifests, error))
            return false;
    for (size_t i = 0; i < manifests.count; i++)
        list_append(arena, explain_launcher_of(manifests.items[i]) ? applications : others,
                    manifests.items[i]);
    /* A check that passes because it was shown the wrong files is worse than none. */
    return applications->count || !files.count ||
           fail(error,
                "no SparkApplication, ScheduledSparkApplication or SparkConnect among the %zu "
                "objects read",
                manifests.count);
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
    struct list jobs = {0};
    struct list others = {0};
    struct error error;
    read_flags(arena, argc, argv, &flags);
    if (!check_flags(&flags, &error) || !read_settings(arena, &flags, &error) ||
        !read_files(arena, flags.files, &jobs, &others, &error))
        return cannot_run("%s", error.message);
    if (!flags.files.count)
        list_append(arena, &jobs, NULL);

    AUTO(cluster_free) struct cluster *cluster = cluster_new(&flags.settings, NULL);
    list_each(const struct manifest, manifest, others)
        cluster_add(cluster, manifest->object);
    flags.cluster = cluster;
    return explain_all(&flags, jobs);
}
