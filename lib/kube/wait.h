/* Waiting in slices, so that whatever a call waits for, it notices threads_stop(). */
#pragma once

#include "lib/base/error.h"
#include "lib/base/thread.h"

/* How long to wait before asking again; or 0, and why, once the call must give up. */
static inline int kube_wait_slice(millis deadline, const char *awaited, struct error *error)
{
    const millis slice = 200;
    millis left = deadline - clock_now();
    if (threads_stopping())
        return fail(error, "shutting down");
    if (left <= 0)
        return fail(error, "timed out waiting for %s", awaited);
    return (int)(left < slice ? left : slice);
}

/* Waits at most one slice for `condition`. Returns false once the call must give up. */
static inline bool kube_wait(pthread_cond_t *condition, pthread_mutex_t *mutex, millis deadline,
                             const char *awaited, struct error *error)
{
    int slice = kube_wait_slice(deadline, awaited, error);
    if (slice)
        thread_wait(condition, mutex, clock_now() + slice);
    return slice != 0;
}
