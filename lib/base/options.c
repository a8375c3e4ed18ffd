#include "lib/base/options.h"

#include "lib/base/error.h"
#include "lib/base/terminal.h"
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

static void print_option(struct arena *arena, const struct command_option *option)
{
    enum { INDENT = 8 };
    printf("  %s--%s", option->letter ? arena_printf(arena, "-%c, ", option->letter) : "",
           option->name);
    if (option->value_name)
        printf(" %s", option->value_name);
    else if (option->preset)
        printf("=true|false");
    putchar('\n');
    terminal_paragraph("", INDENT,
                       option->preset
                           ? arena_printf(arena, "%s Default: %s.", option->help, option->preset)
                           : option->help);
    if (option->chart)
        printf("%*sChart value: %s\n", INDENT, "", option->chart);
    if (option->page)
        printf("%*sSee: docs/%s\n", INDENT, "", option->page);
}

/* scripts/manual.py reads this layout. */
static void print_help(struct arena *arena, const struct command_line *line, struct list options)
{
    printf("Usage: spark-gang %s\n\n%s\n\nOptions:\n", line->usage, line->description);
    list_each(const struct command_option, option, options)
        print_option(arena, option);
    print_option(arena, &(struct command_option){"help", 'h', .help = "Show this text."});
    printf("\nExamples:\n%s\n", line->examples);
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

/* The command's own options, and then those that it shares. */
static struct list all_options(struct arena *arena, const struct command_line *line)
{
    const struct command_option *tables[] = {line->options, line->shared[0], line->shared[1],
                                             line->shared[2], line->shared[3]};
    struct list all = {0};
    for (size_t i = 0; i < COUNT(tables); i++)
        for (const struct command_option *option = tables[i]; option && option->name; option++)
            list_append(arena, &all, option);
    return all;
}

static bool read_options(struct arena *arena, const struct command_line *line, int argc,
                         char **argv, struct error *error)
{
    struct list options = all_options(arena, line);
    struct option *longs = arena_alloc(arena, options.count + 2, sizeof *longs);
    const char *letters = ":h";
    list_each(const struct command_option, option, options) {
        int code = option->letter ? option->letter : FIRST_LONG_ONLY + (int)option_index;
        int argument = option->flag ? optional_argument : required_argument;
        longs[option_index] = (struct option){option->name, argument, NULL, code};
        if (option->letter)
            letters = arena_printf(arena, "%s%c%s", letters, code, option->flag ? "" : ":");
        if (option->preset && !assign(arena, option, option->preset, error))
            return false;
    }
    longs[options.count] = (struct option){"help", no_argument, NULL, 'h'};
    optind = 0;
    for (int code; (code = getopt_long(argc, argv, letters, longs, NULL)) != -1;) {
        if (code == 'h') {
            print_help(arena, line, options);
            exit(EXIT_FINE);
        }
        if (code == ':')
            return fail(error, "%s needs a value", argv[optind - 1]);
        if (code == '?' && optopt > 0 && optopt < FIRST_LONG_ONLY)
            return fail(error, "unknown option -%c", optopt);
        if (code == '?')
            return fail(error, "unknown option %s", argv[optind - 1]);
        list_each(const struct command_option, option, options)
            if (longs[option_index].val == code && !assign(arena, option, optarg, error))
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

struct list options_parse(struct arena *arena, const struct command_line *line, int argc,
                          char **argv)
{
    struct error error;
    struct list operands = {0};
    bool valid = read_options(arena, line, argc, argv, &error);
    for (int i = optind; i < argc; i++)
        list_append(arena, &operands, argv[i]);
    if (!valid || !check_operands(line, operands, &error))
        exit(cannot_run("%s; see spark-gang %s --help", error.message, argv[0]));
    return operands;
}
