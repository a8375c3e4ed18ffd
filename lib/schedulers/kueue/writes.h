/* The writes that we decide on for a Workload. All but two depend on its version. */
#pragma once

#include "lib/schedulers/kueue/workload.h"

struct write *writes_create(struct job *job, json_t *object, const char *why);
struct write *writes_patch(struct job *job, const struct workload *workload, json_t *body,
                           const char *why);
void writes_set_priority(struct job *job, const struct workload *workload, int32_t priority,
                         const char *why);
struct write *writes_delete(struct job *job, const struct workload *workload, const char *why);

/* Deletes it at any version. */
struct write *writes_discard(struct job *job, const struct workload *workload, const char *why);

void writes_report_ready(struct job *job, const struct workload *workload);

/* These need a Workload that was read for a write. */
struct write *writes_finish(struct job *job, const struct workload *workload, bool succeeded);

/* Marks it as Kueue marks the victim of a preemption. */
void writes_preempt(struct job *job, const struct workload *workload, const char *message);

/* Ends an eviction, and gives the quota back. Unless `is_due`, it waits for writes_rejoin. */
struct write *writes_requeue(struct job *job, const struct workload *workload, bool is_due);
struct write *writes_rejoin(struct job *job, const struct workload *workload);

/*
 * Has Kueue count only so many executors, of which `placed` are those that were let go. That also
 * ends an eviction, and the Workload stays admitted. Only then, or if Kueue has assigned its nodes,
 * must it have been read for a write.
 */
struct write *writes_count_fewer(struct job *job, const struct workload *workload,
                                 int32_t executors, struct list placed);
