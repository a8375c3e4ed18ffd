#include "lib/base/options.h"

#include "lib/base/error.h"
#include "lib/base/text.h"

#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>

enum { FIRST_LONG_ONLY = 256 };

int cannot_run(const char *format, ...)
{
    ARENA(arena);
    va_list arguments;
    va_start(arguments, format);
    const char *message = arena_vprintf(arena, format, arguments);
    va_end(arguments);
    fprintf(stderr, "spark-gang: %s\n", text_printable(arena, message));
    return EXIT_CANNOT_RUN;
}

static void print_help(struct arena *arena, const struct command_line *line)
{
    printf("Usage: spark-gang %s\n\n%s\n\nOptions:\n", line->usage, line->description);
    for (const struct command_option *option = line->options; option->name; option++) {
        printf("  %s--%s%s%s\n        %s",
               option->letter ? arena_printf(arena, "-%c, ", option->letter) : "", option->name,
               option->value_name ? " " : "", text_or(option->value_name, ""), option->help);
        puts(option->preset ? arena_printf(arena, " Default: %s.", option->preset) : "");
    }
    printf("  -h, --help\n        Show this text.\n\nExamples:\n%s\n", line->examples);
}

static bool assign(struct arena *arena, const struct command_option *option, const char *value,
                   struct error *error)
{
    const char *allowed = option->flag ? "true|false" : option->value_name;
    struct list choices = text_split(arena, allowed, "|");
    value = text_or(value, "true");
    if (choices.count > 1 && !text_among(value, choices))
        return fail(error, "--%s takes %s, not \"%s\"", option->name, allowed, value);
    if (option->text)
        *option->text = value;
    else if (option->texts)
        list_append(arena, option->texts, value);
    else if (option->names)
        *option->names = text_split(arena, value, ",");
    else if (option->flag)
        *option->flag = text_is(value, "true");
    else if (!clock_parse_duration(value, option->duration))
        return fail(error, "--%s takes a duration such as 30s, 10m or 90d, not \"%s\"",
                    option->name, value);
    return true;
}

/* The table in the form that getopt_long wants. */
struct getopt_table {
    struct option *longs;
    const char *letters;
    size_t count;
};

static struct getopt_table translate(struct arena *arena, const struct command_option *options)
{
    struct getopt_table table = {.letters = ":h"};
    while (options[table.count].name)
        table.count++;
    table.longs = arena_alloc(arena, table.count + 2, sizeof *table.longs);
    for (size_t i = 0; i < table.count; i++) {
        const struct command_option *option = &options[i];
        table.longs[i] =
            (struct option){option->name, option->flag ? optional_argument : required_argument,
                            NULL, option->letter ? option->letter : FIRST_LONG_ONLY + (int)i};
        if (option->letter)
            table.letters = arena_printf(arena, "%s%c%s", table.letters, option->letter,
                                         option->flag ? "" : ":");
    }
    table.longs[table.count] = (struct option){"help", no_argument, NULL, 'h'};
    return table;
}

static bool read_options(struct arena *arena, const struct command_line *line, int argc,
                         char **argv, struct error *error)
{
    struct getopt_table table = translate(arena, line->options);
    for (const struct command_option *option = line->options; option->name; option++)
        if (option->preset && !assign(arena, option, option->preset, error))
            return false;
    optind = 0;
    for (int code; (code = getopt_long(argc, argv, table.letters, table.longs, NULL)) != -1;) {
        if (code == 'h') {
            print_help(arena, line);
            exit(EXIT_FINE);
        }
        if (code == ':')
            return fail(error, "%s needs a value", argv[optind - 1]);
        if (code == '?' && optopt > 0 && optopt < FIRST_LONG_ONLY)
            return fail(error, "unknown option -%c", optopt);
        if (code == '?')
            return fail(error, "unknown option %s", argv[optind - 1]);
        for (size_t i = 0; i < table.count; i++)
            if (table.longs[i].val == code && !assign(arena, &line->options[i], optarg, error))
                return false;
    }
    return true;
}

static bool check_operands(const struct command_line *line, struct list operands,
                           struct error *error)
{
    if (operands.count > line->max_operands)
        return fail(error, "unexpected argument \"%s\"",
                    (const char *)operands.items[line->max_operands]);
    return operands.count >= line->min_operands || fail(error, "usage: %s", line->usage);
}

static const struct command_option *join_tables(struct arena *arena,
                                                const struct command_line *line)
{
    const struct command_option *tables[] = {line->options, line->shared[0], line->shared[1],
                                             line->shared[2]};
    struct list all = {0};
    for (size_t i = 0; i < COUNT(tables); i++)
        for (const struct command_option *option = tables[i]; option && option->name; option++)
            list_append(arena, &all, option);
    struct command_option *joined = arena_alloc(arena, all.count + 1, sizeof *joined);
    list_each(const struct command_option, option, all)
        joined[option_index] = *option;
    return joined;
}

struct list options_parse(struct arena *arena, const struct command_line *given, int argc,
                          char **argv)
{
    struct command_line joined = *given;
    joined.options = join_tables(arena, given);
    const struct command_line *line = &joined;
    struct error error;
    struct list operands = {0};
    bool valid = read_options(arena, line, argc, argv, &error);
    for (int i = optind; i < argc; i++)
        list_append(arena, &operands, argv[i]);
    if (!valid || !check_operands(line, operands, &error))
        exit(cannot_run("%s; see spark-gang %s --help", error.message, argv[0]));
    return operands;
}
