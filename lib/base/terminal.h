/* Text for people, on standard output. Whatever a user's objects hold is shown, never obeyed. */
#pragma once

#include "lib/base/arena.h"

enum terminal_style { STYLE_PLAIN, STYLE_BOLD, STYLE_DIM, STYLE_RED, STYLE_YELLOW, STYLE_GREEN };

/*
 * Like printf, but control characters, newlines included, are spelled out: end lines with putchar.
 * The style applies only on a terminal, and not with NO_COLOR set or TERM=dumb.
 */
void terminal_print(enum terminal_style style, const char *format, ...) PRINTF(2, 3);
