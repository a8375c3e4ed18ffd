/* The two sources of certificates, files.c and managed.c, and what they share in source.c. */
#pragma once

#include "certs/identity.h"

#include <pthread.h>
#include <stdatomic.h>

struct identity {
    struct arena *arena;
    identity_receiver *receive;
    void *context;
    pthread_t thread;
    bool distrust_logged; /* The thread's own. */

    /* Of the chain being served, for any thread to read. `not_after` is 0 until there is one. */
    _Atomic time_t not_before, not_after;
    atomic_bool unpublished; /* Its CA is known to be missing from a caBundle. */
};

/* Checks a pair, has it served, and reports that it is. */
bool source_deliver(struct identity *identity, const char *chain, const char *key,
                    struct error *error);

/* Whether the API server can trust what is being served, as far as we can tell. */
bool source_check(const struct identity *identity, struct error *error);

/* Logs when the answer of source_check changes. */
void source_log_trust(struct identity *identity);

/* Counts and logs a failure, unless it is the one in `last`, which it then replaces. */
void source_report(const struct error *error, struct error *last);

/* Each starts `identity->thread`, or fails. */
bool source_start_files(struct identity *identity, const struct identity_options *options,
                        struct error *error);
bool source_start_managed(struct identity *identity, const struct identity_options *options,
                          struct kube_client *client, struct error *error);
