/* Columns of text, as kubectl prints them. Users' text is shown, never obeyed. */
#pragma once

#include "lib/base/terminal.h"

struct columns {
    struct arena *arena;
    size_t width; /* Text is shortened to fit so many columns. 0 for no limit. */
    struct list rows;
};

/* `columns_row(&table, STYLE_BOLD, "NAME", "AGE")`. It borrows the cells, of which none is NULL. */
#define columns_row(table, style, ...)                                                             \
    columns_add(table, style, (const char *const[]){__VA_ARGS__, NULL})
void columns_add(struct columns *table, enum terminal_style style, const char *const *cells);

/* A line between the rows, which has no part in the columns. */
void columns_note(struct columns *table, enum terminal_style style, const char *text);

/* A column whose heading is empty is left out. */
void columns_print(const struct columns *table);
