#include "certs/trust.h"

#include "certs/authorities.h"
#include "lib/base/json.h"
#include "lib/base/log.h"
#include "lib/base/text.h"
#include "lib/kube/http.h"

#include <string.h>

#define CALL_TIME (5 * SECOND)
#define SECRET_FORMAT "1"

const struct kube_resource trust_secrets = {"/api/v1", "secrets"};
const struct kube_resource trust_configurations = {"/apis/admissionregistration.k8s.io/v1",
                                                   "mutatingwebhookconfigurations"};

struct round {
    struct arena *arena;
    const struct trust *trust;
    struct trust_state *state;
    const char *secret_path, *configuration_path;
    json_t *configuration;
    time_t now;
};

static json_t *call(const struct round *round, const char *method, const char *path,
                    const json_t *body, struct error *error)
{
    struct kube_call request = {method, path, body, .deadline = clock_now() + CALL_TIME};
    json_t *answer = kube_send_json(round->trust->client, round->arena, &request, error);
    round->state->wrote |= answer && body;
    return answer;
}

/* NULL for what is absent, empty or not base64. */
static const char *decode(struct arena *arena, const char *text)
{
    const char *decoded = text ? text_unbase64(arena, text) : NULL;
    return decoded && *decoded ? decoded : NULL;
}

static json_t *encode(struct arena *arena, const char *text)
{
    return json_string(text_base64(arena, text, strlen(text)));
}

/* The Secret. */

/* Whatever is damaged reads as absent, and is put right by the next write. */
static bool read_authorities(struct arena *arena, const json_t *secret, struct list *authorities,
                             struct error *error)
{
    long format;
    const char *stated = decode(arena, json_text(secret, "data", "format"));
    if (text_to_count(stated, INT32_MAX, &format) && !text_is(stated, SECRET_FORMAT))
        return fail(error, "a later release wrote it, in format %ld; upgrade, or delete it",
                    format);
    if (!text_is(text_or(json_text(secret, "type"), "Opaque"), "Opaque"))
        return fail(error, "it is of type %s, so it is not ours; give --ca-secret another name",
                    json_text(secret, "type"));
    struct list all = {0};
    certificates_parse(arena, decode(arena, json_text(secret, "data", "ca.crt")),
                       decode(arena, json_text(secret, "data", "ca.key")), &all);
    list_each(const struct certificate, ca, all)
        if (ca->key)
            list_append(arena, authorities, ca);
    return true;
}

static json_t *secret_with(const struct round *round, const json_t *stored, struct list authorities)
{
    struct arena *arena = round->arena;
    json_t *secret = stored ? json_deep_copy(stored)
                            : json_pack("{ss ss s{ss s{ss}}}", "apiVersion", "v1", "kind", "Secret",
                                        "metadata", "name", round->trust->secret, "labels",
                                        "app.kubernetes.io/managed-by", "spark-gang");
    json_put(secret, encode(arena, SECRET_FORMAT), "data", "format");
    json_put(secret, encode(arena, authorities_bundle(arena, authorities)), "data", "ca.crt");
    json_put(secret, encode(arena, authorities_keys(arena, authorities)), "data", "ca.key");
    return arena_json(arena, secret);
}

/* The chart does not render the Secret, so it takes the garbage collector to uninstall it. */
static const json_t *owned_by_configuration(const struct round *round, const json_t *secret)
{
    const char *kind = "MutatingWebhookConfiguration";
    const char *name = round->trust->configuration;
    const char *uid = json_text(round->configuration, "metadata", "uid");
    if (json_find(json_at(secret, "metadata", "ownerReferences"), "uid", uid))
        return secret;
    json_t *owned = arena_json(round->arena, json_deep_copy(secret));
    json_t *owners = json_array();
    json_each(owner, json_at(secret, "metadata", "ownerReferences"))
        if (!text_is(json_text(owner, "kind"), kind) || !text_is(json_text(owner, "name"), name))
            json_array_append(owners, owner);
    json_array_append_new(owners, json_pack("{ss ss ss ss}", "apiVersion",
                                            "admissionregistration.k8s.io/v1", "kind", kind, "name",
                                            name, "uid", uid));
    json_put(owned, owners, "metadata", "ownerReferences");
    return owned;
}

static bool write_secret(const struct round *round, const json_t *stored, const json_t *secret,
                         struct error *error)
{
    if (json_equal(stored, secret))
        return true;
    const char *collection = kube_path(round->arena, &trust_secrets, round->trust->namespace, NULL);
    if (!call(round, stored ? "PUT" : "POST", stored ? round->secret_path : collection, secret,
              error))
        return false;
    log_info(stored ? "CA Secret updated" : "CA Secret created", "namespace",
             round->trust->namespace, "secret", round->trust->secret);
    return true;
}

static bool store(const struct round *round, const json_t *stored, struct list authorities,
                  struct error *error)
{
    const json_t *secret = secret_with(round, stored, authorities);
    const json_t *owned = owned_by_configuration(round, secret);
    if (write_secret(round, stored, owned, error))
        return true;
    /* OpenShift lets only those who may delete an object change its owners. The CAs matter more. */
    return error->status == HTTP_FORBIDDEN && stored && !json_equal(owned, secret) &&
           write_secret(round, stored, secret, error);
}

static bool sync_secret(const struct round *round, struct error *error)
{
    struct arena *arena = round->arena;
    struct trust_state *state = round->state;
    const json_t *stored = call(round, "GET", round->secret_path, NULL, error);
    if (!stored && error->status != HTTP_NOT_FOUND)
        return false;
    struct list found = {0};
    if (!read_authorities(arena, stored, &found, error))
        return false;
    state->authorities = authorities_merge(arena, found, state->authorities, round->now);
    if (!authorities_need_another(state->authorities, round->trust->ca_lifetime, round->now))
        return store(round, stored, state->authorities, error);

    /* The API server's clock has passed this time, however far ahead ours may be. */
    time_t installed =
        clock_parse_time(json_text(round->configuration, "metadata", "creationTimestamp"));

    /* A new CA exists only once it is stored: of replicas that race, the losers forget theirs. */
    const struct certificate *ca = certificate_new_ca_since(arena, AUTHORITY_ORGANIZATION,
                                                            installed, round->trust->ca_lifetime);
    struct list added = {0};
    list_append(arena, &added, ca);
    added = authorities_merge(arena, state->authorities, added, round->now);
    if (!store(round, stored, added, error))
        return false;
    state->authorities = added;
    log_info("CA created", "expires", clock_format_time(ca->not_after).text);
    return true;
}

/* The webhook configuration. */

static const char *host_of_url(struct arena *arena, const char *text)
{
    struct list unbracketed =
        text_split(arena, kube_url_part(arena, text, CURLUPART_HOST, 0), "[]");
    return unbracketed.count ? unbracketed.items[0] : NULL;
}

static struct list read_hosts(struct arena *arena, const json_t *configuration)
{
    struct list hosts = {0};
    json_each(webhook, json_at(configuration, "webhooks")) {
        const char *name = json_text(webhook, "clientConfig", "service", "name");
        const char *namespace = json_text(webhook, "clientConfig", "service", "namespace");
        const char *host = name && namespace
                               ? arena_printf(arena, "%s.%s.svc", name, namespace)
                               : host_of_url(arena, json_text(webhook, "clientConfig", "url"));
        if (host && certificate_name_is_valid(host))
            list_append(arena, &hosts, host);
    }
    return hosts;
}

static void read_bundle(struct arena *arena, const json_t *webhook, struct list *certificates)
{
    certificates_parse(arena, decode(arena, json_text(webhook, "clientConfig", "caBundle")), NULL,
                       certificates);
}

static bool is_in_every_bundle(const struct round *round, const struct certificate *ca)
{
    json_each(webhook, json_at(round->configuration, "webhooks")) {
        struct list bundle = {0};
        read_bundle(round->arena, webhook, &bundle);
        if (!strstr(authorities_bundle(round->arena, bundle), ca->pem))
            return false;
    }
    return true;
}

/* Our CAs stay even when their keys are lost to us: another replica may still sign with them. */
static const char *wanted_bundle(const struct round *round)
{
    struct arena *arena = round->arena;
    struct list found = {0};
    struct list ours = {0};
    json_each(webhook, json_at(round->configuration, "webhooks"))
        read_bundle(arena, webhook, &found);
    list_each(const struct certificate, ca, found)
        if (text_is(ca->organization, AUTHORITY_ORGANIZATION))
            list_append(arena, &ours, ca);
    return authorities_bundle(
        arena, authorities_merge(arena, ours, round->state->authorities, round->now));
}

static bool sync_bundle(const struct round *round, struct error *error)
{
    const json_t *stored = json_at(round->configuration, "webhooks");
    json_t *webhooks = arena_json(round->arena, json_deep_copy(stored));
    const char *bundle = wanted_bundle(round);
    json_each(webhook, webhooks)
        json_put(webhook, encode(round->arena, bundle), "clientConfig", "caBundle");
    if (!stored || json_equal(stored, webhooks))
        return true;

    /* A merge patch replaces the whole list, so it must be the list that we read. */
    json_auto_t *patch = json_pack("{s{sO} sO}", "metadata", "resourceVersion",
                                   json_at(round->configuration, "metadata", "resourceVersion"),
                                   "webhooks", webhooks);
    if (!call(round, "PATCH", round->configuration_path, patch, error))
        return false;
    log_info("caBundle updated", "configuration", round->trust->configuration);
    return true;
}

/* `configuration` and `error` are the result of a GET. */
static bool is_gone(const json_t *configuration, const struct error *error)
{
    return configuration ? json_at(configuration, "metadata", "deletionTimestamp") != NULL
                         : error->status == HTTP_NOT_FOUND;
}

bool trust_is_uninstalled(struct kube_client *client, const char *configuration)
{
    enum { ATTEMPTS = 3 };
    ARENA(arena);
    const char *path = kube_path(arena, &trust_configurations, NULL, configuration);
    struct error error = {0};
    for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
        struct kube_call request = {.path = path, .deadline = clock_now() + CALL_TIME};
        const json_t *found = kube_send_json(client, arena, &request, &error);
        if (found || error.status == HTTP_NOT_FOUND)
            return is_gone(found, &error);
    }
    log_warn("cannot tell whether spark-gang is being removed; if it is, run hand-back", "error",
             error.message);
    return false;
}

static bool read_configuration(struct round *round, struct error *error)
{
    round->configuration = call(round, "GET", round->configuration_path, NULL, error);
    if (is_gone(round->configuration, error)) {
        round->state->uninstalled = true;
        return fail(error, "it does not exist; install it, or correct --webhook-configuration");
    }
    round->state->hosts = read_hosts(round->arena, round->configuration);
    return round->configuration != NULL;
}

bool trust_sync(struct arena *arena, const struct trust *trust, struct list known,
                struct trust_state *state, struct error *error)
{
    struct round round = {
        .arena = arena,
        .trust = trust,
        .state = state,
        .secret_path = kube_path(arena, &trust_secrets, trust->namespace, trust->secret),
        .configuration_path = kube_path(arena, &trust_configurations, NULL, trust->configuration),
        .now = time(NULL),
    };
    *state = (struct trust_state){.authorities = known};

    /* Without the configuration we are being uninstalled, and must not bring the Secret back. */
    if (!read_configuration(&round, error))
        return fail_in(error, "MutatingWebhookConfiguration %s", trust->configuration);
    bool stored = sync_secret(&round, error) ||
                  fail_in(error, "Secret %s/%s", trust->namespace, trust->secret);
    if (!state->authorities.count)
        return false;

    /* Even if the Secret could not be written: without a caBundle, no review reaches us. */
    struct error problem; /* A call that succeeds on a retry must not overwrite `error`. */
    bool in_line = sync_bundle(&round, &problem);
    /* After a conflict, the configuration that we read is no longer the stored one. */
    state->bundle_known = in_line || problem.status != HTTP_CONFLICT;
    list_each(const struct certificate, ca, state->authorities)
        if (in_line || (state->bundle_known && is_in_every_bundle(&round, ca)))
            list_append(arena, &state->published, ca);
    if (in_line)
        return stored;
    *error = problem;
    return fail_in(error, "MutatingWebhookConfiguration %s", trust->configuration);
}
