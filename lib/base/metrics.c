#include "lib/base/metrics.h"

#include "lib/base/text.h"
#include "lib/base/thread.h"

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

static void render_sample(struct buffer *out, const struct series *series, const char *suffix,
                          const char *bound, double value)
{
    const struct metric *metric = series->metric;
    const char *names[] = {metric->labels[0], metric->labels[1], bound ? "le" : NULL};
    const char *values[] = {series->values[0], series->values[1], bound};
    bool labelled = false;
    buffer_printf(out, "%s%s", metric->name, suffix);
    for (size_t i = 0; i < COUNT(names); i++)
        if (names[i]) {
            buffer_printf(out, "%c%s=\"%s\"", labelled ? ',' : '{', names[i], values[i]);
            labelled = true;
        }
    buffer_printf(out, "%s %.15g\n", labelled ? "}" : "", value);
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
    static const char *const types[] = {
        [METRIC_COUNTER] = "counter", [METRIC_GAUGE] = "gauge", [METRIC_HISTOGRAM] = "histogram"};
    LOCK(&lock);
    const struct metric *previous = NULL;
    for (const struct series *series = all; series; series = series->next) {
        const struct metric *metric = series->metric;
        if (!previous || metric != previous)
            buffer_printf(out, "# HELP %s %s\n# TYPE %s %s\n", metric->name, metric->help,
                          metric->name, types[metric->type]);
        previous = metric;
        if (metric->type == METRIC_HISTOGRAM)
            render_histogram(out, series);
        else
            render_sample(out, series, "", NULL, series->value);
    }
}
