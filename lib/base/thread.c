#include "lib/base/thread.h"

#include "lib/base/memory.h"

#include <stdatomic.h>

/* jansson recurses, and at its depth limit needs more than 128 KB. */
enum { STACK_SIZE = 1024 * 1024 };

static atomic_bool stopping;
static pthread_mutex_t sleep_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t stopped = PTHREAD_COND_INITIALIZER;

pthread_t thread_start(const char *name, void *(*run)(void *), void *argument)
{
    pthread_attr_t attributes;
    pthread_t thread;
    if (pthread_attr_init(&attributes) || pthread_attr_setstacksize(&attributes, STACK_SIZE) ||
        pthread_create(&thread, &attributes, run, argument))
        memory_exhausted();
    pthread_attr_destroy(&attributes);
    if (name)
        pthread_setname_np(thread, name);
    return thread;
}

void threads_stop(void)
{
    LOCK(&sleep_lock);
    stopping = true;
    pthread_cond_broadcast(&stopped);
}

void threads_resume(void)
{
    stopping = false;
}

bool threads_stopping(void)
{
    return stopping;
}

bool thread_sleep(millis duration)
{
    millis deadline = clock_now() + duration;
    LOCK(&sleep_lock);
    while (!stopping && thread_wait(&stopped, &sleep_lock, deadline))
        continue;
    return !stopping;
}

bool thread_wait(pthread_cond_t *condition, pthread_mutex_t *mutex, millis deadline)
{
    struct timespec until = {.tv_sec = deadline / SECOND, .tv_nsec = deadline % SECOND * 1000000};
    return pthread_cond_clockwait(condition, mutex, CLOCK_MONOTONIC, &until) == 0;
}
