/* Text for people, on standard output. Whatever a user's objects hold is shown, never obeyed. */
#pragma once

#include "lib/base/arena.h"

#include <stdbool.h>

enum terminal_style { STYLE_PLAIN, STYLE_BOLD, STYLE_DIM, STYLE_RED, STYLE_YELLOW, STYLE_GREEN };

/*
 * Like printf, but control characters, newlines included, are spelled out: end lines with putchar.
 * The style applies only on a terminal, and not with NO_COLOR set or TERM=dumb.
 */
void terminal_print(enum terminal_style style, const char *format, ...) PRINTF(2, 3);

/* What fits a terminal, and a page of the manual. */
enum { TERMINAL_COLUMNS = 100 };

/* Prints `label` in a column of `indent` characters, and beside it `text`, broken between words. */
void terminal_paragraph(const char *label, int indent, const char *text);

/* Starts a new screen, on a terminal. Returns whether it is one. */
bool terminal_clear(void);

/* Shows what is being done on standard error, if that is a terminal. NULL wipes it. */
void terminal_progress(const char *doing);
