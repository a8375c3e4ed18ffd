#include "lib/spark/properties.h"

#include "lib/base/text.h"
#include "lib/spark/value.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define BLANKS " \t\f"

struct cursor {
    const char *next;
    size_t line;
    char *out; /* Words are unescaped to here, one after another. */
};

static bool at_line_end(const struct cursor *cursor)
{
    return strchr("\r\n", *cursor->next);
}

/* Moves past the line's end, and the indentation after it. */
static void next_line(struct cursor *cursor)
{
    cursor->next += strcspn(cursor->next, "\r\n");
    cursor->next += text_starts(cursor->next, "\r\n") ? 2 : *cursor->next != '\0';
    cursor->next += strspn(cursor->next, BLANKS);
    cursor->line++;
}

/* No size or name that we read holds anything but ASCII, so other \u escapes become "?". */
static char unescape(struct cursor *cursor)
{
    static const char letters[] = "tnrf";
    char letter = *cursor->next++;
    if (letter == 'u' && strspn(cursor->next, "0123456789abcdefABCDEF") >= 4) {
        char digits[5] = {0};
        long code = strtol(memcpy(digits, cursor->next, 4), NULL, 16);
        cursor->next += 4;
        return (char)(code && isascii((int)code) ? code : '?');
    }
    const char *known = strchr(letters, letter);
    return (char)(known ? "\t\n\r\f"[known - letters] : letter);
}

static const char *read_word(struct cursor *cursor, const char *ends)
{
    const char *word = cursor->out;
    while (!at_line_end(cursor) && !strchr(ends, *cursor->next)) {
        char c = *cursor->next++;
        if (c != '\\')
            *cursor->out++ = c;
        else if (at_line_end(cursor))
            next_line(cursor);
        else
            *cursor->out++ = unescape(cursor);
    }
    *cursor->out++ = '\0';
    return word;
}

static struct spark_setting read_setting(struct arena *arena, struct cursor *cursor,
                                         const char *file)
{
    size_t line = cursor->line;
    struct spark_setting setting = {.key = read_word(cursor, BLANKS "=:")};
    cursor->next += strspn(cursor->next, BLANKS);
    cursor->next += *cursor->next == '=' || *cursor->next == ':';
    setting.value = spark_trim(arena, read_word(cursor, ""));
    setting.field = arena_printf(arena, "%s:%zu: %s", file, line, setting.key);
    return setting;
}

void spark_properties_parse(struct spark_conf *conf, const char *file, const char *text)
{
    if (text_starts(text, BYTE_ORDER_MARK)) {
        text += strlen(BYTE_ORDER_MARK);
        if (text_starts(text, "spark."))
            spark_conf_warn(conf, &(struct spark_setting){.field = file},
                            "Spark takes the byte-order mark as part of the first key, and "
                            "ignores that setting; save the file without the mark");
    }
    /* At worst every character is a key, with two terminators. */
    struct cursor cursor = {text + strspn(text, BLANKS), 1,
                            arena_alloc(conf->arena, strlen(text) + 1, 3)};
    for (; *cursor.next; next_line(&cursor))
        if (!strchr("#!\r\n", *cursor.next))
            spark_conf_set(conf, read_setting(conf->arena, &cursor, file));
}
