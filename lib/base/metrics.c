#include "lib/base/metrics.h"

#include "lib/base/text.h"
#include "lib/base/thread.h"

#include <string.h>

static const double bounds[] = {0.0001, 0.00025, 0.001, 0.005, 0.025, 0.1, 0.25, 1, 2.5, 10};
enum { BOUNDS = COUNT(bounds) };

struct series {
    struct series *next;
    const char *values[COUNT(((struct metric *)0)->values)];
    double value;                      /* A histogram's sum. */
    unsigned long buckets[BOUNDS + 1]; /* Each counts what is below its bound. */
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct arena *memory;
static struct buffer current_sheet = {.limit = METRICS_SHEET_LIMIT};
static struct metric *all;

void metric_register(struct metric *metric)
{
    metric->next = all;
    all = metric;
}

static size_t count_values(const struct metric *metric, size_t label)
{
    if (!metric->labels[label])
        return 1;
    size_t count = 0;
    while (metric->values[label] && metric->values[label][count])
        count++;
    return count;
}

/* This waits for the first use, so that commands which serve no metrics allocate none. */
static void start_series(struct metric *metric)
{
    memory = memory ? memory : arena_new();
    size_t rows = metric->counts[0] = count_values(metric, 0);
    size_t columns = metric->counts[1] = count_values(metric, 1);
    metric->declared = arena_alloc(memory, rows * columns, sizeof *metric->declared);
    for (size_t i = 0; i < rows * columns; i++) {
        metric->declared[i].values[0] = metric->values[0] ? metric->values[0][i / columns] : NULL;
        metric->declared[i].values[1] = metric->values[1] ? metric->values[1][i % columns] : NULL;
    }
}

/* The count of the label's values, if `value` is not among them. */
static size_t position_of(const struct metric *metric, size_t label, const char *value)
{
    const char *const *values = metric->values[label];
    size_t i = 0;
    value = text_or(value, "");
    /* Every review comes here, and the first letter saves most of the comparisons. */
    while (values && values[i] && (*values[i] != *value || strcmp(values[i], value) != 0))
        i++;
    return i;
}

static struct series *find_series(struct metric *metric, const char *first, const char *second)
{
    if (!metric->declared)
        start_series(metric);
    size_t row = position_of(metric, 0, first), column = position_of(metric, 1, second);
    if (row < metric->counts[0] && column < metric->counts[1])
        return &metric->declared[row * metric->counts[1] + column];

    struct series **place = &metric->others;
    for (; *place; place = &(*place)->next)
        if (text_is((*place)->values[0], first) && text_is((*place)->values[1], second))
            return *place;
    struct series added = {.values = {arena_strdup(memory, first), arena_strdup(memory, second)}};
    return *place = ARENA_COPY(memory, added);
}

void metric_add(struct metric *metric, const char *first, const char *second, double amount)
{
    LOCK(&lock);
    find_series(metric, first, second)->value += amount;
}

void metric_set(struct metric *metric, const char *first, const char *second, double value)
{
    LOCK(&lock);
    find_series(metric, first, second)->value = value;
}

void metric_observe(struct metric *metric, const char *first, double seconds)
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
        write_label(out, !count, metric->labels[count], text_or(values[count], ""));
    if (bound)
        write_label(out, !count, "le", bound);
    buffer_printf(out, "%s %.15g\n", count || bound ? "}" : "", value);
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

static void render_series(struct buffer *out, const struct metric *metric,
                          const struct series *series)
{
    const char *const values[COUNT(metric->labels)] = {series->values[0], series->values[1]};
    if (metric->type != METRIC_HISTOGRAM) {
        write_sample(out, metric, "", values, NULL, series->value);
        return;
    }
    ARENA(arena);
    for (size_t i = 0; i < COUNT(series->buckets); i++) {
        const char *bound = i < BOUNDS ? arena_printf(arena, "%g", bounds[i]) : "+Inf";
        write_sample(out, metric, "_bucket", values, bound, (double)series->buckets[i]);
    }
    write_sample(out, metric, "_sum", values, NULL, series->value);
    write_sample(out, metric, "_count", values, NULL, (double)series->buckets[BOUNDS]);
}

void metrics_render(struct buffer *out)
{
    LOCK(&lock);
    for (struct metric *metric = all; metric; metric = metric->next) {
        /* A gauge of 0 would say something, such as that a certificate has expired. */
        if (!metric->declared && metric->type == METRIC_GAUGE)
            continue;
        if (!metric->declared)
            start_series(metric);
        metrics_write_heading(out, metric);
        for (size_t i = 0; i < metric->counts[0] * metric->counts[1]; i++)
            render_series(out, metric, &metric->declared[i]);
        for (const struct series *series = metric->others; series; series = series->next)
            render_series(out, metric, series);
    }
    if (current_sheet.length)
        buffer_append(out, current_sheet.data, current_sheet.length);
}
