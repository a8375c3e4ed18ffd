#include "certs/authorities.h"

#include <string.h>

/* How long a CA is in the caBundle before we sign with it. Briefly, if we have no other. */
#define FIRST_WAIT SECOND
#define LONGEST_WAIT (10 * MINUTE)

static time_t lifetime_of(const struct certificate *ca)
{
    return ca->not_after - ca->not_before;
}

static bool is_valid(const struct certificate *ca, time_t now)
{
    return ca->not_before <= now && now < ca->not_after;
}

static int compare(const void *first, const void *second)
{
    const struct certificate *a = *(const struct certificate *const *)first;
    const struct certificate *b = *(const struct certificate *const *)second;
    if (a->not_after != b->not_after)
        return a->not_after < b->not_after ? -1 : 1;
    return strcmp(a->pem, b->pem);
}

static void add(struct arena *arena, struct list *set, const struct certificate *ca)
{
    for (size_t i = 0; i < set->count; i++)
        if (compare(&set->items[i], &ca) == 0)
            return;
    list_append(arena, set, certificate_copy(arena, ca));
    list_sort(*set, compare);
}

struct list authorities_merge(struct arena *arena, struct list stored, struct list known,
                              time_t now)
{
    struct list merged = {0};
    list_each(const struct certificate, ca, stored)
        if (now < ca->not_after + certificate_slack(lifetime_of(ca)))
            add(arena, &merged, ca);
    list_each(const struct certificate, ca, known)
        if (now < ca->not_after)
            add(arena, &merged, ca);
    return merged;
}

bool authorities_need_another(struct list authorities, millis lifetime, time_t now)
{
    const struct certificate *last = NULL;
    list_each(const struct certificate, ca, authorities)
        if (is_valid(ca, now))
            last = ca;
    if (!last)
        return true;
    /* If --ca-lifetime was lowered, a third of the old life may outlast any new CA. */
    time_t life = lifetime_of(last) < lifetime / SECOND ? lifetime_of(last) : lifetime / SECOND;
    return last->not_after - now <= life / 3;
}

static const char *join(struct arena *arena, struct list authorities, bool keys)
{
    const char *text = "";
    list_each(const struct certificate, ca, authorities)
        text = arena_printf(arena, "%s%s", text, keys ? ca->key : ca->pem);
    return text;
}

const char *authorities_bundle(struct arena *arena, struct list authorities)
{
    return join(arena, authorities, false);
}

const char *authorities_keys(struct arena *arena, struct list authorities)
{
    return join(arena, authorities, true);
}

static millis wait_before_switching(const struct certificate *current, time_t now)
{
    if (!current)
        return FIRST_WAIT;
    /* `now` is in whole seconds, so up to one more of them has passed. */
    millis wait = (current->not_after - now - 1) * SECOND / 2;
    return wait < LONGEST_WAIT ? wait : LONGEST_WAIT;
}

const struct certificate *authorities_choose(struct list publications,
                                             const struct certificate *current, time_t now,
                                             millis clock)
{
    if (current && !is_valid(current, now))
        current = NULL;
    list_each(const struct publication, next, publications)
        if (is_valid(next->ca, now) && (!current || next->ca->not_after > current->not_after) &&
            clock - next->since >= wait_before_switching(current, now))
            current = next->ca;
    return current;
}
