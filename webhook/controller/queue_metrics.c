#include "webhook/controller/queue_metrics.h"

#include "lib/base/metrics.h"
#include "lib/plan/status/status.h"

#define QUEUE_LABELS "scheduler", "queue"
#define OTHER_QUEUES "(other)" /* No object can have this name. */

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
                            const struct queue_status *queue, struct resources resources,
                            struct resources nodes)
{
    if (!queue->has_sums)
        return;
    ARENA(arena);
    struct resources offered =
        resources_max(arena, nodes, resources_max(arena, queue->share, queue->limit));
    struct resources names = resources_min(arena, offered, resources);
    names = resources_with(arena, resources_with(arena, names, "cpu", 1), "memory", 1);
    resources_each(amount, names)
        write_value(sheet, metric, queue, amount->name,
                    (double)resources_get(resources, amount->name) / (double)QUANTITY_ONE);
}

static void add_jobs(struct queue_status *sum, const struct queue_status *queue)
{
    sum->waiting_count += queue->waiting_count;
    sum->stuck_count += queue->stuck_count;
    if (queue->waiting_since && (!sum->waiting_since || queue->waiting_since < sum->waiting_since))
        sum->waiting_since = queue->waiting_since;
}

static struct queue_status *other_queues(struct arena *arena, struct list *sums,
                                         const struct scheduler *scheduler)
{
    list_each(const struct queue_status, sum, *sums)
        if (sum->scheduler == scheduler)
            return (struct queue_status *)sum;
    struct queue_status *sum = ARENA_MAKE(arena, struct queue_status, scheduler, OTHER_QUEUES);
    list_append(arena, sums, sum);
    return sum;
}

/* The queues that are known to exist, after one for each scheduler that stands for the others. */
static struct list queues_to_show(struct arena *arena, struct list all)
{
    struct list shown = {0}, known = {0};
    list_each(const struct queue_status, queue, all)
        if (queue->has_sums)
            list_append(arena, &known, queue);
        else
            add_jobs(other_queues(arena, &shown, queue->scheduler), queue);
    list_each(const struct queue_status, queue, known)
        list_append(arena, &shown, queue);
    return shown;
}

void queue_metrics_publish(struct list queues, struct resources nodes, time_t now)
{
    ARENA(arena);
    queues = queues_to_show(arena, queues);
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
        write_resources(&sheet, &reserved, queue, queue->reserved, nodes);
    metrics_write_heading(&sheet, &used);
    list_each(const struct queue_status, queue, queues)
        write_resources(&sheet, &used, queue, queue->used, nodes);
    metrics_replace_sheet(&sheet);
}
