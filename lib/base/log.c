#include "lib/base/log.h"

#include "lib/base/buffer.h"
#include "lib/base/clock.h"
#include "lib/base/text.h"

#include <stdio.h>
#include <string.h>

enum { LINE_LIMIT = 16384 };

static const char *const level_names[] = {"debug", "info", "warn", "error"};
static enum log_level threshold = LOG_INFO;

void log_set_level(const char *name)
{
    threshold = (enum log_level)text_index(name, level_names, COUNT(level_names));
}

bool log_is_on(enum log_level level)
{
    return level >= threshold;
}

static const char *now(void)
{
    static _Thread_local struct timestamp stamp;
    static _Thread_local time_t formatted;
    time_t second = time(NULL);
    if (second != formatted)
        stamp = clock_format_time(formatted = second);
    return stamp.text;
}

/* A field that does not fit is left out whole, so that the line stays JSON. */
static void add_field(struct buffer *line, const char *key, const char *value)
{
    size_t before = line->length;
    if (!(buffer_append(line, before ? "," : "{", 1) && buffer_quote(line, key) &&
          buffer_append(line, ":", 1) && buffer_quote(line, value)))
        line->length = before;
}

void log_write(enum log_level level, const char *const *words)
{
    if (!log_is_on(level))
        return;
    AUTO(buffer_free) struct buffer line = {.limit = LINE_LIMIT - strlen("}\n")};
    add_field(&line, "time", now());
    add_field(&line, "level", level_names[level]);
    add_field(&line, "msg", words[0]);
    for (const char *const *field = words + 1; field[0]; field += 2)
        if (field[1])
            add_field(&line, field[0], field[1]);
    line.limit = LINE_LIMIT;
    buffer_append(&line, "}\n", strlen("}\n"));
    fwrite(line.data, 1, line.length, stderr);
}
