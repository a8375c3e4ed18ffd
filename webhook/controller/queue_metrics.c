#include "webhook/controller/queue_metrics.h"

#include "lib/base/metrics.h"
#include "lib/plan/status/status.h"

#define QUEUE_LABELS "scheduler", "queue"

static const struct metric used = {METRIC_GAUGE,
                                   "spark_gang_queue_used",
                                   "What the pods in a queue request, in cores, bytes or devices.",
                                   {QUEUE_LABELS, "resource"}};
static const struct metric reserved = {METRIC_GAUGE,
                                       "spark_gang_queue_reserved",
                                       "What the jobs that are in a queue reserve, used or not.",
                                       {QUEUE_LABELS, "resource"}};
static const struct metric waiting = {METRIC_GAUGE,
                                      "spark_gang_queue_jobs_waiting",
                                      "Spark jobs that lack a running driver or a first executor.",
                                      {QUEUE_LABELS}};
static const struct metric stuck = {METRIC_GAUGE,
                                    "spark_gang_queue_jobs_stuck",
                                    "Those of them that waiting will not help.",
                                    {QUEUE_LABELS}};
static const struct metric longest = {METRIC_GAUGE,
                                      "spark_gang_queue_longest_wait_seconds",
                                      "How long the oldest of them has waited.",
                                      {QUEUE_LABELS}};

static void write_value(struct buffer *sheet, const struct metric *metric,
                        const struct queue_status *queue, const char *resource, double value)
{
    metrics_write_sample(sheet, metric,
                         (const char *const[]){queue->scheduler->title, queue->name, resource},
                         value);
}

/* An empty queue shows as 0 cpu and memory, and not as a gap. */
static void write_resources(struct buffer *sheet, const struct metric *metric,
                            const struct queue_status *queue, struct resources resources)
{
    ARENA(arena);
    struct resources names =
        resources_with(arena, resources_with(arena, resources, "cpu", 1), "memory", 1);
    resources_each(amount, names)
        if (queue->has_sums)
            write_value(sheet, metric, queue, amount->name,
                        (double)resources_get(resources, amount->name) / (double)QUANTITY_ONE);
}

void queue_metrics_publish(struct list queues, time_t now)
{
    AUTO(buffer_free) struct buffer sheet = {.limit = METRICS_SHEET_LIMIT};
    metrics_write_heading(&sheet, &stuck);
    list_each(const struct queue_status, queue, queues)
        write_value(&sheet, &stuck, queue, NULL, queue->stuck_count);
    metrics_write_heading(&sheet, &waiting);
    list_each(const struct queue_status, queue, queues)
        write_value(&sheet, &waiting, queue, NULL, queue->waiting_count);
    metrics_write_heading(&sheet, &longest);
    list_each(const struct queue_status, queue, queues)
        write_value(&sheet, &longest, queue, NULL,
                    queue->waiting_since ? difftime(now, queue->waiting_since) : 0);
    metrics_write_heading(&sheet, &reserved);
    list_each(const struct queue_status, queue, queues)
        write_resources(&sheet, &reserved, queue, queue->reserved);
    metrics_write_heading(&sheet, &used);
    list_each(const struct queue_status, queue, queues)
        write_resources(&sheet, &used, queue, queue->used);
    metrics_replace_sheet(&sheet);
}
