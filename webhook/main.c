#include "lib/base/options.h"
#include "lib/base/text.h"
#include "webhook/commands/commands.h"

#include <stdio.h>

static const struct command {
    const char *name, *summary;
    int (*run)(int argc, char **argv);
} commands[] = {
    {"serve", "Run the admission webhook and its reconciler.", command_serve},
    {"explain", "Show what Spark jobs will request and reserve, and why.", command_explain},
    {"jobs", "List Spark jobs, and say why each one waits.", command_jobs},
    {"queues", "Show how full each queue is, and who holds it and waits.", command_queues},
    {"doctor", "Say what is wrong with a cluster's Spark scheduling.", command_doctor},
    {"hand-back", "Leave every job able to finish without spark-gang.", command_hand_back},
    {"certs", "Write a CA and a server certificate for local use.", command_certs},
};

static void print_usage(FILE *out)
{
    fputs("Usage: spark-gang COMMAND [OPTIONS]\n\n"
          "Gives every Spark job one group, in the queue it asked for, sized as its pods really "
          "are.\n\nCommands:\n",
          out);
    for (size_t i = 0; i < COUNT(commands); i++)
        fprintf(out, "  %-11s%s\n", commands[i].name, commands[i].summary);
    fputs(
        "\n`spark-gang COMMAND --help` has the options and examples; --version has the version.\n",
        out);
}

static int dispatch(int argc, char **argv)
{
    const char *word = argc > 1 ? argv[1] : NULL;
    for (size_t i = 0; i < COUNT(commands); i++)
        if (text_is(word, commands[i].name))
            return commands[i].run(argc - 1, argv + 1);
    if (text_is(word, "--version") || text_is(word, "version")) {
        puts("spark-gang " SPARK_GANG_VERSION);
        return EXIT_FINE;
    }
    if (text_is(word, "--help") || text_is(word, "-h") || text_is(word, "help")) {
        print_usage(stdout);
        return EXIT_FINE;
    }
    if (word)
        return cannot_run("unknown command \"%s\"; see spark-gang --help", word);
    print_usage(stderr);
    return EXIT_CANNOT_RUN;
}

int main(int argc, char **argv)
{
    memory_init();
    int status = dispatch(argc, argv);
    return fflush(stdout) || ferror(stdout) ? cannot_run("cannot write to standard output")
                                            : status;
}
