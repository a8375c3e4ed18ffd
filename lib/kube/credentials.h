/*
 * The secrets that a call is made with, kept fresh: files are reread each minute, and a plugin is
 * run again when its answer expires. One thread renews them while the others wait.
 */
#pragma once

#include "lib/base/clock.h"
#include "lib/kube/config.h"

/* The texts never change. All but the token are PEM, and any may be NULL. */
struct kube_credentials {
    const char *ca, *token, *certificate, *key;
    struct arena *arena; /* Holds them, and this struct. */
    millis renew_at;
};

struct kube_keyring;

/* Reads the files that `config` names, but runs no plugin yet. `config` must outlive the result. */
struct kube_keyring *kube_keyring_new(const struct kube_config *config, struct error *error);
void kube_keyring_free(struct kube_keyring *keyring);

/*
 * The current credentials, held by `arena`. `refused` is NULL, or an earlier result that the
 * server has answered with a 401, which is renewed however fresh it is.
 */
const struct kube_credentials *kube_keyring_get(struct kube_keyring *keyring, struct arena *arena,
                                                const struct kube_credentials *refused,
                                                millis deadline, struct error *error);

bool kube_credentials_equal(const struct kube_credentials *a, const struct kube_credentials *b);
