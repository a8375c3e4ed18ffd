#include "lib/base/metrics.h"

#include "lib/base/text.h"
#include "lib/base/thread.h"

#include <string.h>

static const double bounds[] = {0.0001, 0.00025, 0.001, 0.005, 0.025, 0.1, 0.25, 1, 2.5, 10};
enum { BOUNDS = COUNT(bounds) };

struct series {
    struct series *next;
    const struct metric *metric;
    const char *values[COUNT(((struct metric *)0)->labels)];
    double value;                      /* A histogram's sum. */
    unsigned long buckets[BOUNDS + 1]; /* Each counts what is below its bound. */
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct arena *memory;
static struct buffer current_sheet = {.limit = METRICS_SHEET_LIMIT};
static struct series *all; /* Those of one metric stand together, as they must when rendered. */

static struct series *find_series(const struct metric *metric, const char *first,
                                  const char *second)
{
    struct series **place = &all;
    while (*place && (*place)->metric != metric)
        place = &(*place)->next;
    for (; *place && (*place)->metric == metric; place = &(*place)->next)
        if (text_is((*place)->values[0], first) && text_is((*place)->values[1], second))
            return *place;
    memory = memory ? memory : arena_new();
    struct series added = {
        *place, metric, {arena_strdup(memory, first), arena_strdup(memory, second)}};
    return *place = ARENA_COPY(memory, added);
}

void metric_add(const struct metric *metric, const char *first, const char *second, double amount)
{
    LOCK(&lock);
    find_series(metric, first, second)->value += amount;
}

void metric_set(const struct metric *metric, const char *first, const char *second, double value)
{
    LOCK(&lock);
    find_series(metric, first, second)->value = value;
}

void metric_observe(const struct metric *metric, const char *first, double seconds)
{
    LOCK(&lock);
    struct series *series = find_series(metric, first, NULL);
    series->value += seconds;
    for (size_t i = 0; i < COUNT(series->buckets); i++)
        series->buckets[i] += i == BOUNDS || seconds <= bounds[i];
}

static void write_label(struct buffer *out, bool is_first, const char *name, const char *value)
{
    buffer_printf(out, "%c%s=\"", is_first ? '{' : ',', name);
    for (; *value; value++)
        if (*value == '\n')
            buffer_printf(out, "\\n");
        else if (*value == '"' || *value == '\\')
            buffer_printf(out, "\\%c", *value);
        else
            buffer_append(out, value, 1);
    buffer_printf(out, "\"");
}

static void write_sample(struct buffer *out, const struct metric *metric, const char *suffix,
                         const char *const *values, const char *bound, double value)
{
    size_t count = 0;
    buffer_printf(out, "%s%s", metric->name, suffix);
    for (; count < COUNT(metric->labels) && metric->labels[count]; count++)
        write_label(out, !count, metric->labels[count], values[count]);
    if (bound)
        write_label(out, !count, "le", bound);
    buffer_printf(out, "%s %.15g\n", count || bound ? "}" : "", value);
}

static void render_sample(struct buffer *out, const struct series *series, const char *suffix,
                          const char *bound, double value)
{
    write_sample(out, series->metric, suffix, series->values, bound, value);
}

void metrics_write_sample(struct buffer *sheet, const struct metric *metric,
                          const char *const *values, double value)
{
    write_sample(sheet, metric, "", values, NULL, value);
}

void metrics_write_heading(struct buffer *sheet, const struct metric *metric)
{
    static const char *const types[] = {
        [METRIC_COUNTER] = "counter", [METRIC_GAUGE] = "gauge", [METRIC_HISTOGRAM] = "histogram"};
    buffer_printf(sheet, "# HELP %s %s\n# TYPE %s %s\n", metric->name, metric->help, metric->name,
                  types[metric->type]);
}

void metrics_replace_sheet(const struct buffer *sheet)
{
    /* One that has reached its ceiling ends in the middle of a line. */
    const char *last = sheet->length ? memrchr(sheet->data, '\n', sheet->length) : NULL;
    LOCK(&lock);
    buffer_free(&current_sheet);
    if (last)
        buffer_append(&current_sheet, sheet->data, (size_t)(last - sheet->data) + 1);
}

static void render_histogram(struct buffer *out, const struct series *series)
{
    ARENA(arena);
    for (size_t i = 0; i < COUNT(series->buckets); i++) {
        const char *bound = i < BOUNDS ? arena_printf(arena, "%g", bounds[i]) : "+Inf";
        render_sample(out, series, "_bucket", bound, (double)series->buckets[i]);
    }
    render_sample(out, series, "_sum", NULL, series->value);
    render_sample(out, series, "_count", NULL, (double)series->buckets[BOUNDS]);
}

void metrics_render(struct buffer *out)
{
    LOCK(&lock);
    const struct metric *previous = NULL;
    for (const struct series *series = all; series; series = series->next) {
        const struct metric *metric = series->metric;
        if (!previous || metric != previous)
            metrics_write_heading(out, metric);
        previous = metric;
        if (metric->type == METRIC_HISTOGRAM)
            render_histogram(out, series);
        else
            render_sample(out, series, "", NULL, series->value);
    }
    if (current_sheet.length)
        buffer_append(out, current_sheet.data, current_sheet.length);
}
