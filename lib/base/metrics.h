/*
 * Prometheus metrics. A module declares its own as statics:
 *
 *     static const struct metric calls = {METRIC_COUNTER, "calls_total", "API calls.", {"verb"}};
 *     metric_add(&calls, "GET", NULL, 1);
 *
 * A metric appears once it has been touched, and its series stay for good. So their labels are our
 * own words. Series that are named after a cluster's objects go on a sheet, which is replaced
 * whole.
 */
#pragma once

#include "lib/base/buffer.h"

#define METRICS_SHEET_LIMIT (3 * MIB)

enum metric_type { METRIC_COUNTER, METRIC_GAUGE, METRIC_HISTOGRAM };

struct metric {
    enum metric_type type;
    const char *name, *help;
    const char *labels[3]; /* Only a sheet can have the third. */
};

/* `first` and `second` are the values of the metric's labels, or NULL where it has none. */
void metric_add(const struct metric *metric, const char *first, const char *second, double amount);
void metric_set(const struct metric *metric, const char *first, const char *second, double value);
void metric_observe(const struct metric *metric, const char *first, double seconds);

/* A sheet has a heading for each metric, and after it that metric's samples. */
void metrics_write_heading(struct buffer *sheet, const struct metric *metric);
void metrics_write_sample(struct buffer *sheet, const struct metric *metric,
                          const char *const *values, double value);
void metrics_replace_sheet(const struct buffer *sheet);

/* Appends every metric, in the text exposition format. */
void metrics_render(struct buffer *out);
