#include "lib/base/columns.h"

#include "lib/base/text.h"

#include <stdio.h>
#include <string.h>

#define CUT "..."

enum { GAP = 2, MOST_COLUMNS = 12, NARROWEST = 9 };

struct row {
    enum terminal_style style;
    struct list cells;
    const char *note;
};

void columns_add(struct columns *table, enum terminal_style style, const char *const *cells)
{
    struct row *row = ARENA_MAKE(table->arena, struct row, style);
    const struct row *headings = table->rows.count ? table->rows.items[0] : NULL;
    for (size_t i = 0; i < MOST_COLUMNS && cells[i]; i++) {
        bool is_shown = !headings || *(const char *)headings->cells.items[i];
        list_append(table->arena, &row->cells,
                    text_printable(table->arena, is_shown ? cells[i] : ""));
    }
    list_append(table->arena, &table->rows, row);
}

void columns_note(struct columns *table, enum terminal_style style, const char *text)
{
    list_append(
        table->arena, &table->rows,
        ARENA_MAKE(table->arena, struct row, style, .note = text_printable(table->arena, text)));
}

static bool continues_character(char byte)
{
    return ((unsigned char)byte & 0xc0) == 0x80;
}

/*
 * Keeps `tail` bytes of the end, since names often differ only there. Lengths are in bytes, which
 * is never less than the columns that the text takes.
 */
static const char *shortened(struct arena *arena, const char *text, size_t width, size_t tail)
{
    size_t length = strlen(text);
    if (!width || length <= width)
        return text;
    size_t head = width - tail - strlen(CUT);
    while (head && continues_character(text[head]))
        head--;
    while (tail && continues_character(text[length - tail]))
        tail--;
    return arena_printf(arena, "%.*s" CUT "%s", (int)head, text, text + length - tail);
}

/* The widest column gives way first. */
static void measure(const struct columns *table, size_t *widths)
{
    list_each(const struct row, row, table->rows)
        list_each(const char, cell, row->cells)
            if (strlen(cell) > widths[cell_index])
                widths[cell_index] = strlen(cell);
    while (table->width) {
        size_t total = 0;
        size_t *widest = widths;
        for (size_t i = 0; i < MOST_COLUMNS; i++) {
            total += widths[i] ? widths[i] + GAP : 0;
            widest = widths[i] > *widest ? &widths[i] : widest;
        }
        if (total <= table->width + GAP || *widest <= NARROWEST)
            return;
        --*widest;
    }
}

static const char *line_of(struct arena *arena, const struct row *row, const size_t *widths)
{
    char *line = arena_strdup(arena, "");
    list_each(const char, cell, row->cells) {
        size_t width = widths[cell_index];
        if (width)
            line = arena_printf(arena, "%s%-*s", line, (int)(width + GAP),
                                shortened(arena, cell, width, width / 3));
    }
    for (size_t end = strlen(line); end && line[end - 1] == ' '; end--)
        line[end - 1] = '\0';
    return line;
}

void columns_print(const struct columns *table)
{
    size_t widths[MOST_COLUMNS] = {0};
    measure(table, widths);
    list_each(const struct row, row, table->rows) {
        ARENA(arena);
        terminal_print(row->style, "%s",
                       row->note ? shortened(arena, row->note, table->width, 0)
                                 : line_of(arena, row, widths));
        putchar('\n');
    }
}
