/*
 * Command lines. One table per command drives both parsing and --help, and `make docs` writes the
 * man page and the flags of docs/settings.md from that help.
 */
#pragma once

#include "lib/base/arena.h"
#include "lib/base/clock.h"

/* Every command's exit status. */
enum { EXIT_FINE = 0, EXIT_FINDINGS = 1, EXIT_CANNOT_RUN = 2 };

/* Exactly one target is set, and its type says how the value is read. */
struct command_option {
    const char *name;
    char letter;
    const char *value_name; /* For help. "a|b" also lists the only values allowed. */
    const char *preset;     /* The default, as it would be typed. */
    const char *help;

    const char **text;
    struct list *texts; /* May be repeated. */
    struct list *names; /* Comma-separated. */
    millis *duration;
    bool *flag; /* --flag, --flag=true or --flag=false. */

    const char *chart; /* The value of the Helm chart that sets it, such as "ports.webhook". */
    const char *page;  /* Where under docs/ it is explained, such as "groups.md#which-queue". */
};

struct command_line {
    const char *usage, *description, *examples;
    const struct command_option *options; /* Ends with {0}. */
    size_t min_operands, max_operands;
    const struct command_option *shared[4]; /* Further tables, which other commands have too. */
};

/*
 * Fills the targets and returns the operands. After --help, or a mistake, it prints and exits.
 * argv[0] is the command's name.
 */
struct list options_parse(struct arena *arena, const struct command_line *line, int argc,
                          char **argv);

/* Prints "spark-gang: message" on standard error, and returns EXIT_CANNOT_RUN. */
int cannot_run(const char *format, ...) PRINTF(1, 2);
