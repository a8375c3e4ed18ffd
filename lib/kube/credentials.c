#include "lib/kube/credentials.h"

#include "lib/base/json.h"
#include "lib/base/log.h"
#include "lib/base/text.h"
#include "lib/kube/plugin.h"
#include "lib/kube/wait.h"

#include <ctype.h>
#include <stdlib.h>

#define REREAD_INTERVAL MINUTE

/* A plugin that fails, or hands out what has already expired, is not run for every call. */
#define RETRY_INTERVAL SECOND

struct kube_keyring {
    const struct kube_config *config;

    pthread_mutex_t lock; /* For the rest. */
    pthread_cond_t renewed;
    struct kube_credentials *current;
    bool renewing;
    millis retry_at; /* Until then, `failure` answers for the plugin. */
    struct error failure;
};

static bool read_plugin(const struct kube_plugin *plugin, millis deadline,
                        struct kube_credentials *credentials, struct error *error)
{
    const json_t *status = kube_plugin_run(credentials->arena, plugin, deadline, error);
    credentials->token = json_text(status, "token");
    credentials->certificate = json_text(status, "clientCertificateData");
    credentials->key = json_text(status, "clientKeyData");
    /* With no expiry that we can read, the credentials last until they are refused. */
    time_t expiry = clock_parse_time(json_text(status, "expirationTimestamp"));
    millis left = (expiry - time(NULL)) * SECOND;
    credentials->renew_at =
        expiry ? clock_now() + (left > RETRY_INTERVAL ? left : RETRY_INTERVAL) : INT64_MAX;
    return status != NULL;
}

static bool read_files(const struct kube_config *config, struct kube_credentials *credentials,
                       struct error *error)
{
    struct arena *arena = credentials->arena;
    credentials->renew_at = clock_now() + REREAD_INTERVAL;
    return (kube_value_read(arena, config->ca, &credentials->ca, error) &&
            kube_value_read(arena, config->token, &credentials->token, error) &&
            kube_value_read(arena, config->certificate, &credentials->certificate, error) &&
            kube_value_read(arena, config->key, &credentials->key, error)) ||
           fail_in(error, "cannot read the cluster's credentials");
}

static bool check_token(const char *token, struct error *error)
{
    for (; token && *token; token++)
        if (iscntrl((unsigned char)*token))
            return fail(error, "the token has a line break or another control character in it");
    return true;
}

static struct kube_credentials *read_credentials(const struct kube_config *config,
                                                 const struct kube_plugin *plugin, millis deadline,
                                                 struct error *error)
{
    struct arena *arena = arena_new();
    struct kube_credentials *credentials = ARENA_NEW(arena, struct kube_credentials);
    credentials->arena = arena;
    if (read_files(config, credentials, error) &&
        (!plugin || read_plugin(plugin, deadline, credentials, error)) &&
        check_token(credentials->token, error))
        return credentials;
    arena_release(&arena);
    return NULL;
}

struct kube_keyring *kube_keyring_new(const struct kube_config *config, struct error *error)
{
    struct kube_credentials *first = read_credentials(config, NULL, 0, error);
    if (!first)
        return NULL;
    if (config->plugin)
        first->renew_at = 0;
    struct kube_keyring *keyring = must(malloc(sizeof *keyring));
    *keyring = (struct kube_keyring){.config = config,
                                     .lock = PTHREAD_MUTEX_INITIALIZER,
                                     .renewed = PTHREAD_COND_INITIALIZER,
                                     .current = first};
    return keyring;
}

void kube_keyring_free(struct kube_keyring *keyring)
{
    arena_release(&keyring->current->arena);
    free(keyring);
}

/* Called with the lock held, which it gives up while it reads. */
static bool renew(struct kube_keyring *keyring, millis deadline, struct error *error)
{
    const struct kube_config *config = keyring->config;
    keyring->renewing = true;
    pthread_mutex_unlock(&keyring->lock);
    struct kube_credentials *next = read_credentials(config, config->plugin, deadline, error);
    pthread_mutex_lock(&keyring->lock);
    keyring->renewing = false;
    pthread_cond_broadcast(&keyring->renewed);

    if (next) {
        arena_release(&keyring->current->arena);
        keyring->current = next;
    } else if (config->plugin) {
        keyring->failure = *error;
        keyring->retry_at = clock_now() + RETRY_INTERVAL;
        return false;
    } else {
        /* A file may be caught while it is being replaced, and what it held is still good. */
        log_warn("keeping the last credentials", "error", error->message);
        keyring->current->renew_at = clock_now() + REREAD_INTERVAL;
    }
    return true;
}

static bool is_stale(const struct kube_credentials *credentials,
                     const struct kube_credentials *refused)
{
    return credentials == refused || clock_now() >= credentials->renew_at;
}

const struct kube_credentials *kube_keyring_get(struct kube_keyring *keyring, struct arena *arena,
                                                const struct kube_credentials *refused,
                                                millis deadline, struct error *error)
{
    LOCK(&keyring->lock);
    while (keyring->renewing && is_stale(keyring->current, refused))
        if (!kube_wait(&keyring->renewed, &keyring->lock, deadline, "credentials", error))
            return NULL;
    if (is_stale(keyring->current, refused)) {
        if (clock_now() < keyring->retry_at) {
            *error = keyring->failure;
            return NULL;
        }
        if (!renew(keyring, deadline, error))
            return NULL;
    }
    arena_hold(arena, keyring->current->arena);
    return keyring->current;
}

bool kube_credentials_equal(const struct kube_credentials *a, const struct kube_credentials *b)
{
    return text_is(a->ca, b->ca) && text_is(a->token, b->token) &&
           text_is(a->certificate, b->certificate) && text_is(a->key, b->key);
}
