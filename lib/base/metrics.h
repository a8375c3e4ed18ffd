/*
 * Prometheus metrics. A module declares its own, each with its labels and their values:
 *
 *     METRIC(calls, METRIC_COUNTER, "calls_total", "Calls.", {"verb"}, {METRIC_VALUES("GET")});
 *     metric_add(&calls, "GET", NULL, 1);
 *
 * Counters and histograms start at zero for every combination of the declared values, because
 * increase() misses the first step of a series that did not. Any other series, a gauge's included,
 * appears once it has been touched. Series stay for good, so their labels are our own words. Those
 * that are named after a cluster's objects go on a sheet, which is replaced whole.
 */
#pragma once

#include "lib/base/buffer.h"

#define METRICS_SHEET_LIMIT (3 * MIB)

enum metric_type { METRIC_COUNTER, METRIC_GAUGE, METRIC_HISTOGRAM };

struct metric {
    enum metric_type type;
    const char *name, *help;
    const char *labels[3];        /* Only a sheet can have the third. */
    const char *const *values[2]; /* Of each label, ending with NULL. */

    /* Owned by metrics.c. */
    struct metric *next;
    struct series *declared; /* An array with one for each combination of `values`. */
    struct series *others;   /* A list. */
    size_t counts[2];        /* Of `values`, or 1 where there is no such label. */
};

#define METRIC_VALUES(...) ((const char *const[]){__VA_ARGS__, NULL})

/* Defines a static metric, and registers it before main(). A sheet's metrics are plain structs. */
#define METRIC(variable, ...)                                                                      \
    static struct metric variable;                                                                 \
    __attribute__((constructor)) static void register_##variable(void)                             \
    {                                                                                              \
        metric_register(&variable);                                                                \
    }                                                                                              \
    static struct metric variable = {__VA_ARGS__}

void metric_register(struct metric *metric);

/* `first` and `second` are the values of the metric's labels, or NULL where it has none. */
void metric_add(struct metric *metric, const char *first, const char *second, double amount);
void metric_set(struct metric *metric, const char *first, const char *second, double value);
void metric_observe(struct metric *metric, const char *first, double seconds);

/* A sheet has a heading for each metric, and after it that metric's samples. */
void metrics_write_heading(struct buffer *sheet, const struct metric *metric);
void metrics_write_sample(struct buffer *sheet, const struct metric *metric,
                          const char *const *values, double value);
void metrics_replace_sheet(const struct buffer *sheet);

/* Appends every metric, in the text exposition format. */
void metrics_render(struct buffer *out);
