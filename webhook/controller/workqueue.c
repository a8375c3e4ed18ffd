#include "webhook/controller/workqueue.h"

#include "lib/base/table.h"
#include "lib/base/thread.h"
#include "lib/plan/launcher.h"

#include <stdlib.h>

#define NEVER INT64_MAX
#define FIRST_RETRY ((millis)250)
#define LONGEST_RETRY (20 * SECOND)
#define TIMER_GRAIN ((millis)50)

/* One namespace's part of the queue. It lasts as long as it has items. */
struct lane {
    UT_hash_handle hh;
    struct lane *prev, *next; /* Among the open lanes, if `prev` is set. */
    struct work_item *ready;
    int items, active;
    char namespace[];
};

struct work_item {
    UT_hash_handle hh;
    struct work_item *prev, *next; /* In the list that `state` names. */
    enum { ITEM_DELAYED, ITEM_READY, ITEM_ACTIVE } state;
    struct lane *lane;
    millis due, added, retry;
    struct job_key key; /* Its texts are in `id`. */
    char id[];          /* The launcher's kind, the namespace and the name, each terminated. */
};

struct workqueue {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    int threads_per_namespace;
    struct lane *lanes;
    struct lane *open; /* Those that have an item ready, and may have another thread. */
    struct work_item *items, *delayed;
    size_t depth;
    millis next_due; /* No delayed item is due before this. */
    bool closed;
};

struct workqueue *workqueue_new(int threads_per_namespace)
{
    struct workqueue *queue = must(malloc(sizeof *queue));
    *queue = (struct workqueue){PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER,
                                threads_per_namespace, .next_due = NEVER};
    return queue;
}

static struct lane *join_lane(struct workqueue *queue, const char *namespace)
{
    struct lane *lane;
    HASH_FIND_STR(queue->lanes, namespace, lane);
    if (!lane) {
        lane = must(calloc(1, sizeof *lane + strlen(namespace) + 1));
        stpcpy(lane->namespace, namespace);
        HASH_ADD_STR(queue->lanes, namespace, lane);
    }
    lane->items++;
    return lane;
}

static void open_if_it_can(struct workqueue *queue, struct lane *lane)
{
    if (lane->prev || !lane->ready || lane->active >= queue->threads_per_namespace)
        return;
    DL_APPEND(queue->open, lane);
    pthread_cond_signal(&queue->changed);
}

static void discard(struct workqueue *queue, struct work_item *item)
{
    if (!--item->lane->items) {
        HASH_DEL(queue->lanes, item->lane);
        free(item->lane);
    }
    HASH_DEL(queue->items, item);
    free(item);
}

void workqueue_free(struct workqueue *queue)
{
    while (queue->items)
        discard(queue, queue->items);
    free(queue);
}

/* Puts an item that is in no list into the one that its time calls for. */
static void schedule(struct workqueue *queue, struct work_item *item, millis now)
{
    if (item->due <= now) {
        item->state = ITEM_READY;
        DL_APPEND(item->lane->ready, item);
        open_if_it_can(queue, item->lane);
        queue->depth++;
    } else {
        item->state = ITEM_DELAYED;
        DL_APPEND(queue->delayed, item);
        queue->next_due = item->due < queue->next_due ? item->due : queue->next_due;
        pthread_cond_signal(&queue->changed);
    }
}

void workqueue_add(struct workqueue *queue, struct job_key key, millis delay)
{
    if (!key.name || !key.namespace)
        return;
    millis now = clock_now();
    const char *kind = key.scope == SCOPE_APPLICATION ? key.launcher->kind.name
                       : key.scope == SCOPE_RUN       ? ""
                                                      : "quotas";
    size_t size = strlen(kind) + 1 + strlen(key.namespace) + 1 + strlen(key.name) + 1;
    struct work_item *fresh = must(malloc(sizeof *fresh + size));
    *fresh = (struct work_item){.due = now + delay, .key = key};
    char *namespace = stpcpy(fresh->id, kind) + 1;
    char *name = stpcpy(namespace, key.namespace) + 1;
    stpcpy(name, key.name);
    fresh->key.namespace = namespace;
    fresh->key.name = name;

    LOCK(&queue->lock);
    struct work_item *item;
    HASH_FIND(hh, queue->items, fresh->id, (unsigned)size, item);
    if (!item) {
        HASH_ADD(hh, queue->items, id, (unsigned)size, fresh);
        fresh->lane = join_lane(queue, key.namespace);
        schedule(queue, fresh, now);
        return;
    }
    free(fresh);
    if (now + delay >= item->due)
        return;
    item->due = now + delay;
    if (item->state == ITEM_DELAYED) {
        DL_DELETE(queue->delayed, item);
        schedule(queue, item, now);
    }
}

static void wake_due(struct workqueue *queue, millis now)
{
    struct work_item *item = queue->delayed;
    queue->delayed = NULL;
    queue->next_due = NEVER;
    for (struct work_item *next; item; item = next) {
        next = item->next;
        schedule(queue, item, now);
    }
    if (queue->next_due < now + TIMER_GRAIN)
        queue->next_due = now + TIMER_GRAIN;
}

bool workqueue_take(struct workqueue *queue, struct work *work)
{
    LOCK(&queue->lock);
    while (!queue->closed) {
        if (queue->next_due <= clock_now())
            wake_due(queue, clock_now());
        struct lane *lane = queue->open;
        if (!lane) {
            thread_wait(&queue->changed, &queue->lock, queue->next_due);
            continue;
        }
        struct work_item *item = lane->ready;
        DL_DELETE(lane->ready, item);
        DL_DELETE(queue->open, lane);
        lane->prev = NULL;
        lane->active++;
        open_if_it_can(queue, lane);
        queue->depth--;
        item->state = ITEM_ACTIVE;
        item->due = NEVER;
        if (queue->next_due != NEVER)
            pthread_cond_signal(&queue->changed); /* This thread may have been keeping the time. */
        *work = (struct work){item->key, item};
        return true;
    }
    return false;
}

void workqueue_done(struct workqueue *queue, const struct work *work, bool finished)
{
    struct work_item *item = work->item;
    LOCK(&queue->lock);
    millis now = clock_now();
    item->lane->active--;
    open_if_it_can(queue, item->lane);
    if (finished) {
        item->retry = 0;
    } else {
        item->retry = item->retry ? 2 * item->retry : FIRST_RETRY;
        item->retry = item->retry < LONGEST_RETRY ? item->retry : LONGEST_RETRY;
        millis due = now + clock_jitter(item->retry);
        item->due = due < item->due ? due : item->due;
    }
    if (item->due == NEVER)
        discard(queue, item);
    else
        schedule(queue, item, now);
}

size_t workqueue_depth(struct workqueue *queue)
{
    LOCK(&queue->lock);
    return queue->depth;
}

void workqueue_close(struct workqueue *queue)
{
    LOCK(&queue->lock);
    queue->closed = true;
    pthread_cond_broadcast(&queue->changed);
}
