#include "lib/base/throttle.h"

#include "lib/base/table.h"
#include "lib/base/text.h"

bool budget_spend(struct budget *budget)
{
    LOCK(&budget->lock);
    double now = clock_seconds();
    double spent = budget->spent - (now - budget->updated) * budget->per_second;
    budget->spent = spent > 0 ? spent : 0;
    budget->updated = now;
    if (budget->spent + 1 > budget->burst)
        return false;
    budget->spent++;
    return true;
}

static bool is_active(const struct flights *flights, const char *key)
{
    for (const struct flight *flight = flights->active; flight; flight = flight->next)
        if (text_is(flight->key, key))
            return true;
    return false;
}

bool flight_begin(struct flights *flights, struct flight *flight, millis deadline)
{
    LOCK(&flights->lock);
    if (!is_active(flights, flight->key)) {
        LL_PREPEND(flights->active, flight);
        return true;
    }
    while (is_active(flights, flight->key) &&
           thread_wait(&flights->landed, &flights->lock, deadline))
        continue;
    return false;
}

void flight_end(struct flights *flights, struct flight *flight)
{
    LOCK(&flights->lock);
    LL_DELETE(flights->active, flight);
    pthread_cond_broadcast(&flights->landed);
}
