#include "lib/base/terminal.h"

#include "lib/base/text.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static bool wants_colour(void)
{
    return isatty(STDOUT_FILENO) && !*text_or(getenv("NO_COLOR"), "") &&
           !text_is(getenv("TERM"), "dumb");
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
