/*
 * Jobs that need looking at. A key is queued at most once and worked on by one thread at a time;
 * if it is added again meanwhile, it comes round again afterwards. Namespaces take turns, and one
 * can occupy only so many threads, so that a slow one holds up no other. Thread-safe.
 */
#pragma once

#include "lib/plan/group.h"

struct workqueue;

struct work {
    struct job_key key; /* Valid until workqueue_done. */
    struct work_item *item;
};

struct workqueue *workqueue_new(int threads_per_namespace);
void workqueue_free(struct workqueue *queue);

/* Of two delays for one key, the shorter holds. */
void workqueue_add(struct workqueue *queue, struct job_key key, millis delay);

/* Waits for work. Returns false once the queue is closed. */
bool workqueue_take(struct workqueue *queue, struct work *work);

/* Unfinished work comes round again, after a pause that doubles each time. */
void workqueue_done(struct workqueue *queue, const struct work *work, bool finished);

/* How many keys are ready and waiting for a thread. */
size_t workqueue_depth(struct workqueue *queue);

void workqueue_close(struct workqueue *queue);
