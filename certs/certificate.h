/* Making and reading X.509 certificates. OpenSSL stays in here: everything outside is PEM text. */
#pragma once

#include "lib/base/arena.h"
#include "lib/base/clock.h"
#include "lib/base/error.h"

struct certificate {
    const char *pem;
    const char *key; /* NULL if we do not have it. */
    const char *organization;
    time_t not_before, not_after;
    unsigned long subject, issuer; /* Hashes of the two names. */
};

/* The clock skew that is tolerated: a CA is backdated by this much. */
time_t certificate_slack(time_t lifetime);

/*
 * Each has a new P-256 key. A CA is valid from `since`, if that is before the usual backdating. A
 * leaf begins with its CA and ends no later, so one that is made by a fast clock is valid too.
 * `names` are hosts or addresses.
 */
const struct certificate *certificate_new_ca_since(struct arena *arena, const char *organization,
                                                   time_t since, millis lifetime);
const struct certificate *certificate_new_ca(struct arena *arena, const char *organization,
                                             millis lifetime);
const struct certificate *certificate_new_leaf(struct arena *arena, const struct certificate *ca,
                                               struct list names, millis lifetime,
                                               struct error *error);

/* Whether a leaf can carry `name`. */
bool certificate_name_is_valid(const char *name);

/*
 * Appends each `struct certificate` in `pem`, with its key if that is among `keys`. Either may be
 * NULL. Returns false if the text is damaged or cut short, having appended what came before.
 */
bool certificates_parse(struct arena *arena, const char *pem, const char *keys,
                        struct list *certificates);

struct certificate *certificate_copy(struct arena *arena, const struct certificate *certificate);
