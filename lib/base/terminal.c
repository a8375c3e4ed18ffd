#include "lib/base/terminal.h"

#include "lib/base/text.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool obeys_escapes(int descriptor)
{
    return isatty(descriptor) && !text_is(getenv("TERM"), "dumb");
}

static bool wants_colour(void)
{
    return obeys_escapes(STDOUT_FILENO) && !*text_or(getenv("NO_COLOR"), "");
}

void terminal_print(enum terminal_style style, const char *format, ...)
{
    static const int codes[] = {
        [STYLE_BOLD] = 1,    [STYLE_DIM] = 2,    [STYLE_RED] = 31,
        [STYLE_YELLOW] = 33, [STYLE_GREEN] = 32,
    };
    ARENA(arena);
    va_list arguments;
    va_start(arguments, format);
    const char *text = text_printable(arena, arena_vprintf(arena, format, arguments));
    va_end(arguments);
    if (style != STYLE_PLAIN && wants_colour())
        printf("\033[%dm%s\033[0m", codes[style], text);
    else
        fputs(text, stdout);
}

void terminal_paragraph(const char *label, int indent, const char *text)
{
    ARENA(arena);
    terminal_print(STYLE_BOLD, "%-*s", indent, label);
    size_t width = (size_t)(TERMINAL_COLUMNS - indent);
    size_t filled = 0;
    struct list words = text_split(arena, text_printable(arena, text), " ");
    list_each(const char, word, words) {
        if (filled && filled + 1 + strlen(word) > width) {
            printf("\n%*s", indent, "");
            filled = 0;
        }
        filled += (size_t)printf("%s%s", filled ? " " : "", word);
    }
    putchar('\n');
}

bool terminal_clear(void)
{
    return obeys_escapes(STDOUT_FILENO) && fputs("\033[H\033[2J", stdout) != EOF;
}

void terminal_progress(const char *doing)
{
    if (obeys_escapes(STDERR_FILENO))
        fprintf(stderr, "\r\033[K%s", text_or(doing, ""));
}
