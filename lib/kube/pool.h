/*
 * Connections to the API server, each used by one thread at a time.
 *
 * The most recently used is handed out first, so those opened for a burst grow old and are closed.
 */
#pragma once

#include "lib/base/arena.h"
#include "lib/base/clock.h"
#include "lib/base/error.h"

#include <curl/curl.h>

enum { KUBE_POOL_SIZE = 32 };

struct kube_pool;

/* Close its connections before `arena` ends. */
struct kube_pool *kube_pool_new(struct arena *arena);

/* Waits while all KUBE_POOL_SIZE connections are in use. */
CURLM *kube_pool_take(struct kube_pool *pool, millis deadline, struct error *error);
void kube_pool_return(struct kube_pool *pool, CURLM *connection);

/* Closes the connections that have not been used since `time`. */
void kube_pool_close_idle(struct kube_pool *pool, millis time);
