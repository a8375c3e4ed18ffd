/* Threads, locks, and the one flag that tells every background thread to finish. */
#pragma once

#include "lib/base/clock.h"

#include <pthread.h>

/* Like an allocation, this exits the process if it fails. `name` is at most 15 characters,
 * or NULL for a thread so short-lived that naming it would be much of its cost. */
pthread_t thread_start(const char *name, void *(*run)(void *), void *argument);

/* Tells all threads to finish: sleeps end, and API calls in progress are abandoned. */
void threads_stop(void);
bool threads_stopping(void);

/* Lets the caller make API calls again, once all other threads have finished. */
void threads_resume(void);

/* Returns false, at once, when threads are stopping. */
bool thread_sleep(millis duration);

/* Waits for `condition`, with `mutex` locked. Returns false once `deadline` has passed. */
bool thread_wait(pthread_cond_t *condition, pthread_mutex_t *mutex, millis deadline);

/* Locks `mutex` until the end of the enclosing scope. */
#define LOCK(mutex)                                                                                \
    __attribute__((cleanup(lock_end), unused)) pthread_mutex_t *locked = lock_begin(mutex)

static inline pthread_mutex_t *lock_begin(pthread_mutex_t *mutex)
{
    pthread_mutex_lock(mutex);
    return mutex;
}

static inline void lock_end(pthread_mutex_t **mutex)
{
    pthread_mutex_unlock(*mutex);
}
