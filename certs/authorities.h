/*
 * The rules of the shared CA, without I/O.
 *
 * A set of CAs is a list of `struct certificate`, in order of expiry. Sets only grow by union and
 * shrink by expiry, and equal sets are equal text, so replicas agree whatever order they act in.
 */
#pragma once

#include "certs/certificate.h"

/* Marks the CAs that this program made. Any other is removed from a caBundle. */
#define AUTHORITY_ORGANIZATION "spark-gang self-managed"

/*
 * `stored`, plus what it lacks of `known`. A CA is added only until it expires but dropped a little
 * later, so that replicas whose clocks differ do not undo each other's work.
 */
struct list authorities_merge(struct arena *arena, struct list stored, struct list known,
                              time_t now);

/* Whether it is time for a new CA: none that is valid now has over a third of its life left. */
bool authorities_need_another(struct list authorities, millis lifetime, time_t now);

const char *authorities_bundle(struct arena *arena, struct list authorities);
const char *authorities_keys(struct arena *arena, struct list authorities);

/* A CA that is in the caBundle of every webhook, and when we first saw that it was. */
struct publication {
    const struct certificate *ca;
    millis since;
};

/*
 * The CA to sign with, or NULL. `current` is the last answer, and `publications` is in order of
 * expiry. No API server says when it has taken up a caBundle, so a newer CA is used only once it
 * has been published for ten minutes, or for half as long as the older one has left.
 */
const struct certificate *authorities_choose(struct list publications,
                                             const struct certificate *current, time_t now,
                                             millis clock);
