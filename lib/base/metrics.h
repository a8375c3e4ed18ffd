/*
 * Prometheus metrics. A module declares its own as statics:
 *
 *     static const struct metric calls = {METRIC_COUNTER, "calls_total", "API calls.", {"verb"}};
 *     metric_add(&calls, "GET", NULL, 1);
 *
 * A metric appears once it has been touched. Label values are our own words, never a user's text,
 * which keeps the number of series small and leaves nothing to escape.
 */
#pragma once

#include "lib/base/buffer.h"

enum metric_type { METRIC_COUNTER, METRIC_GAUGE, METRIC_HISTOGRAM };

struct metric {
    enum metric_type type;
    const char *name, *help;
    const char *labels[2];
};

/* `first` and `second` are the values of the metric's labels, or NULL where it has none. */
void metric_add(const struct metric *metric, const char *first, const char *second, double amount);
void metric_set(const struct metric *metric, const char *first, const char *second, double value);
void metric_observe(const struct metric *metric, const char *first, double seconds);

/* Appends every metric, in the text exposition format. */
void metrics_render(struct buffer *out);
