/* Two ways to keep many requests from becoming as many API calls. Both are thread-safe. */
#pragma once

#include "lib/base/thread.h"

/* A token bucket: `struct budget reads = {50, 200, PTHREAD_MUTEX_INITIALIZER}`. It starts full. */
struct budget {
    double per_second, burst;
    pthread_mutex_t lock;
    double spent, updated;
};

bool budget_spend(struct budget *budget);

/* Work that only one thread at a time should do for a key, while the others wait for its result. */
struct flight {
    struct flight *next;
    const char *key;
};

struct flights {
    pthread_mutex_t lock;
    pthread_cond_t landed;
    struct flight *active;
};

/*
 * Returns true at once if the caller is to do the work, and must then call flight_end. Otherwise
 * it returns false when the thread that was doing it has finished, or at the deadline.
 */
bool flight_begin(struct flights *flights, struct flight *flight, millis deadline);

/* The same with no waiting. Returns how many others are at work for that key. */
int flight_join(struct flights *flights, struct flight *flight);
void flight_end(struct flights *flights, struct flight *flight);
