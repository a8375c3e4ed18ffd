/*
 * The two objects by which the API server trusts our certificate: the Secret with the CAs, and the
 * webhook configuration whose caBundle names them. Every write follows a fresh read and is
 * conditional on it. docs/certificates.md describes the Secret's format.
 */
#pragma once

#include "lib/kube/client.h"

extern const struct kube_resource trust_secrets, trust_configurations;

struct trust {
    struct kube_client *client;
    const char *namespace, *secret, *configuration;
    millis ca_lifetime;
};

/* What a replica knows. It all lives in one arena. */
struct trust_state {
    struct list authorities; /* With their keys; see certs/authorities.h. */
    struct list hosts;       /* The names by which the configuration has us called. */
    struct list published;   /* Those of `authorities` that every caBundle has. */
    bool bundle_known;       /* Otherwise `published` is empty because we could not tell. */
    bool uninstalled;        /* The configuration is missing, or being deleted. */
    bool wrote;              /* This round changed something. */
};

/*
 * Brings both objects in line with each other and with `known`, the CAs of the last round, adding a
 * CA when one is due. After a failure `state` still has all that is known.
 */
bool trust_sync(struct arena *arena, const struct trust *trust, struct list known,
                struct trust_state *state, struct error *error);

/* Whether the API server says that the configuration is missing, or being deleted. */
bool trust_is_uninstalled(struct kube_client *client, const char *configuration);
