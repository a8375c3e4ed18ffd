#include "lib/kube/pool.h"

#include "lib/kube/wait.h"

#include <string.h>

struct kube_pool {
    pthread_mutex_t lock;
    pthread_cond_t returned;
    size_t in_use, idle_count;
    struct idle {
        CURLM *connection;
        millis since;
    } idle[KUBE_POOL_SIZE]; /* Oldest first. */
};

struct kube_pool *kube_pool_new(struct arena *arena)
{
    struct kube_pool pool = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER};
    return ARENA_COPY(arena, pool);
}

CURLM *kube_pool_take(struct kube_pool *pool, millis deadline, struct error *error)
{
    LOCK(&pool->lock);
    while (pool->in_use == KUBE_POOL_SIZE)
        if (!kube_wait(&pool->returned, &pool->lock, deadline, "a free connection", error))
            return NULL;
    pool->in_use++;
    return pool->idle_count ? pool->idle[--pool->idle_count].connection : must(curl_multi_init());
}

void kube_pool_return(struct kube_pool *pool, CURLM *connection)
{
    LOCK(&pool->lock);
    pool->in_use--;
    pool->idle[pool->idle_count++] = (struct idle){connection, clock_now()};
    pthread_cond_signal(&pool->returned);
}

static size_t remove_idle(struct kube_pool *pool, millis time, CURLM **removed)
{
    LOCK(&pool->lock);
    size_t count = 0;
    for (; count < pool->idle_count && pool->idle[count].since <= time; count++)
        removed[count] = pool->idle[count].connection;
    pool->idle_count -= count;
    memmove(pool->idle, pool->idle + count, pool->idle_count * sizeof *pool->idle);
    return count;
}

void kube_pool_close_idle(struct kube_pool *pool, millis time)
{
    /* Closing writes to the socket, so it happens outside the lock. */
    CURLM *removed[KUBE_POOL_SIZE];
    for (size_t count = remove_idle(pool, time, removed); count;)
        curl_multi_cleanup(removed[--count]);
}
