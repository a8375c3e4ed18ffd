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

static int count_active(const struct flights *flights, const char *key)
{
    int count = 0;
    for (const struct flight *flight = flights->active; flight; flight = flight->next)
        count += text_is(flight->key, key);
    return count;
}

int flight_join(struct flights *flights, struct flight *flight)
{
    LOCK(&flights->lock);
    int others = count_active(flights, flight->key);
    LL_PREPEND(flights->active, flight);
    return others;
}

bool flight_begin(struct flights *flights, struct flight *flight, millis deadline)
{
    LOCK(&flights->lock);
    if (!count_active(flights, flight->key)) {
        LL_PREPEND(flights->active, flight);
        return true;
    }
    while (count_active(flights, flight->key) &&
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
