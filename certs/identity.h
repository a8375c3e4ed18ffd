/*
 * The certificate that the server presents, kept current in the background.
 *
 * It comes from a pair of files or from a CA that the replicas share. Either way, only a complete
 * chain whose key matches ever replaces the current one.
 */
#pragma once

#include "lib/kube/client.h"

struct identity_options {
    const char *cert_file, *key_file;

    /* Without files: a self-managed CA. */
    const char *ca_secret; /* NAMESPACE/NAME */
    const char *service;   /* NAME.NAMESPACE */
    const char *webhook_configuration;
    millis leaf_lifetime, ca_lifetime;
};

/* Given each new pair, as PEM text, on any thread. Returns whether it is now being served. */
typedef bool identity_receiver(void *context, const char *chain, const char *key,
                               struct error *error);

struct identity;

/*
 * Files must load now. A self-managed pair is delivered once the API server trusts it, which may
 * be after this returns. `client` is needed only then. Runs until threads_stop().
 */
struct identity *identity_start(const struct identity_options *options, struct kube_client *client,
                                identity_receiver *receive, void *context, struct error *error);

/* Fails until there is a certificate, and while the API server cannot trust it. For any thread. */
bool identity_ready(const struct identity *identity, struct error *error);

/* Waits for the background work to finish, and frees it. */
void identity_join(struct identity *identity);
