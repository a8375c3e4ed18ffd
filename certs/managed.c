/*
 * A certificate signed by the CA that the replicas share.
 *
 * One thread does two jobs: it syncs the cluster's trust when a watch wakes it or a CA is due, and
 * it issues this process's leaf. The second needs only memory, so it outlasts an API outage.
 */
#include "certs/authorities.h"
#include "certs/source.h"
#include "certs/trust.h"
#include "lib/base/text.h"
#include "lib/base/thread.h"
#include "lib/kube/watch.h"

#include <string.h>

#define TICK (SECOND / 4)
#define RESYNC_INTERVAL (10 * MINUTE)

/*
 * The back-off after a failure or a write. It slows a fight with a tool that undoes our writes, and
 * starts again from FIRST_PAUSE after CALM_TIME without either.
 */
#define FIRST_PAUSE ((millis)25)
#define LONGEST_PAUSE SECOND
#define CALM_TIME (5 * SECOND)

#define SHORTEST_LEAF_LIFETIME (3 * SECOND)
#define SHORTEST_CA_LIFETIME (10 * SECOND)

/* What was learnt from the cluster. Each sync replaces it whole. */
struct last_sync {
    struct arena *arena;
    struct list authorities, publications;
    const char *names; /* For the leaf, comma-separated. */
};

struct leaf {
    struct arena *arena;
    const struct certificate *signer;
    const char *names;
    time_t renew_at;
};

struct managed {
    struct identity *identity;
    struct trust trust;
    const char *service_names;
    millis leaf_lifetime;

    /* The thread's own. */
    struct last_sync known;
    struct leaf leaf;
    millis pause, paused_until, resync_at;
    bool uninstalled;
    struct error sync_failure, issue_failure;

    pthread_mutex_t lock; /* For `changed`. */
    pthread_cond_t woken;
    bool changed;
};

static const char *with_hosts(struct arena *arena, const char *names, struct list hosts)
{
    list_each(const char, host, hosts)
        if (!text_among(host, text_split(arena, names, ",")))
            names = arena_printf(arena, "%s,%s", names, host);
    return arena_strdup(arena, names);
}

static const struct publication *find_publication(struct list publications,
                                                  const struct certificate *ca)
{
    list_each(const struct publication, publication, publications)
        if (text_is(publication->ca->pem, ca->pem))
            return publication;
    return NULL;
}

static void remember_sync(struct managed *managed, const struct trust_state *state)
{
    struct last_sync *known = &managed->known;
    struct arena *arena = arena_new();
    const char *names = state->hosts.count ? managed->service_names : known->names;
    struct last_sync next = {arena, .names = with_hosts(arena, names, state->hosts)};
    list_each(const struct certificate, ca, state->authorities)
        list_append(arena, &next.authorities, certificate_copy(arena, ca));
    /* When we cannot tell that a CA is published, its wait begins again. */
    list_each(const struct certificate, ca, state->published) {
        const struct publication *before = find_publication(known->publications, ca);
        struct publication publication = {certificate_copy(arena, ca),
                                          before ? before->since : clock_now()};
        list_append(arena, &next.publications, ARENA_COPY(arena, publication));
    }
    const struct certificate *signer = managed->leaf.signer;
    if (signer && state->bundle_known)
        managed->identity->unpublished = !find_publication(next.publications, signer);
    arena_release(&known->arena);
    *known = next;
}

static void pause_syncing(struct managed *managed)
{
    millis now = clock_now();
    managed->pause = now > managed->paused_until + CALM_TIME ? FIRST_PAUSE : 2 * managed->pause;
    if (managed->pause > LONGEST_PAUSE)
        managed->pause = LONGEST_PAUSE;
    managed->paused_until = now + clock_jitter(managed->pause);
}

static void sync_trust(struct managed *managed)
{
    ARENA(arena);
    struct error error = {0};
    struct trust_state state;
    bool synced = trust_sync(arena, &managed->trust, managed->known.authorities, &state, &error);
    remember_sync(managed, &state);

    /* A missing configuration is not polled for: its watch will say when it is back. */
    managed->uninstalled = state.uninstalled;
    managed->resync_at = synced || managed->uninstalled ? clock_now() + RESYNC_INTERVAL : 0;
    if (!synced || state.wrote)
        pause_syncing(managed);
    if (synced)
        managed->sync_failure = (struct error){0};
    else if (error.status != HTTP_CONFLICT && !threads_stopping())
        source_report(&error, &managed->sync_failure);
}

static bool is_sync_due(const struct managed *managed)
{
    return managed->changed || clock_now() >= managed->resync_at ||
           (!managed->uninstalled &&
            authorities_need_another(managed->known.authorities, managed->trust.ca_lifetime,
                                     time(NULL)));
}

/* Waits for at most a tick, and returns whether it is time to sync. */
static bool await_sync(struct managed *managed)
{
    millis pause = managed->paused_until - clock_now();
    if (pause > 0) {
        thread_sleep(pause < TICK ? pause : TICK);
        return false;
    }
    LOCK(&managed->lock);
    if (!is_sync_due(managed))
        thread_wait(&managed->woken, &managed->lock, clock_now() + TICK);
    bool due = is_sync_due(managed);
    managed->changed = false;
    return due;
}

static bool issue(struct managed *managed, const struct certificate *signer, struct error *error)
{
    ARENA(scratch);
    const char *names = managed->known.names;
    const struct certificate *leaf = certificate_new_leaf(
        scratch, signer, text_split(scratch, names, ","), managed->leaf_lifetime, error);
    if (!leaf || !source_deliver(managed->identity, leaf->pem, leaf->key, error))
        return false;

    /* Renewing a leaf that ends with its CA would gain nothing. */
    time_t now = time(NULL);
    time_t renew_at =
        leaf->not_after < signer->not_after ? now + (leaf->not_after - now) / 2 : leaf->not_after;
    struct arena *arena = arena_new();
    struct leaf next = {arena, certificate_copy(arena, signer), arena_strdup(arena, names),
                        renew_at};
    arena_release(&managed->leaf.arena);
    managed->leaf = next;
    managed->identity->unpublished = false;
    return true;
}

static void keep_leaf_fresh(struct managed *managed)
{
    const struct leaf *leaf = &managed->leaf;
    time_t now = time(NULL);
    const struct certificate *current = managed->identity->unpublished ? NULL : leaf->signer;
    const struct certificate *signer =
        authorities_choose(managed->known.publications, current, now, clock_now());
    bool unchanged = signer == leaf->signer && text_is(leaf->names, managed->known.names);
    if (!signer || (unchanged && now < leaf->renew_at))
        return;
    struct error error;
    if (issue(managed, signer, &error))
        managed->issue_failure = (struct error){0};
    else
        source_report(&error, &managed->issue_failure);
}

static void wake(struct managed *managed)
{
    LOCK(&managed->lock);
    managed->changed = true;
    pthread_cond_signal(&managed->woken);
}

static void on_object(void *context, const json_t *object)
{
    (void)object;
    wake(context);
}

/* An object that was deleted while its watch was down shows only as a list without it. */
static void on_list(void *context, bool installed)
{
    (void)installed;
    wake(context);
}

static void *run(void *context)
{
    ARENA(arena);
    struct managed *managed = context;
    const struct trust *trust = &managed->trust;
    const struct shape *shape = SHAPE({"metadata", SHAPE({"resourceVersion", NULL})});
    struct kube_watcher watcher = {managed, on_object, on_object, .list_ended = on_list};
    struct kube_query secret = {&trust_secrets, trust->namespace,
                                .fields = arena_printf(arena, "metadata.name=%s", trust->secret),
                                .shape = shape};
    struct kube_query configuration = {
        &trust_configurations,
        .fields = arena_printf(arena, "metadata.name=%s", trust->configuration), .shape = shape};
    struct kube_watch *watches[] = {kube_watch_start(trust->client, &secret, &watcher),
                                    kube_watch_start(trust->client, &configuration, &watcher)};
    while (!threads_stopping()) {
        if (await_sync(managed))
            sync_trust(managed);
        keep_leaf_fresh(managed);
        source_log_trust(managed->identity);
    }
    for (size_t i = 0; i < COUNT(watches); i++)
        kube_watch_join(watches[i]);
    arena_release(&managed->known.arena);
    arena_release(&managed->leaf.arena);
    return NULL;
}

/* Such a name needs no quoting in a field selector or in a list with commas. */
static bool is_object_name(const char *name)
{
    return name && certificate_name_is_valid(name) && !strpbrk(name, "*:");
}

static bool read_names(struct arena *arena, const struct identity_options *options,
                       struct managed *managed, struct error *error)
{
    struct list secret = text_split(arena, options->ca_secret, "/");
    struct list service = text_split(arena, options->service, ".");
    if (secret.count != 2 || !is_object_name(secret.items[0]) || !is_object_name(secret.items[1]))
        return fail(error, "--ca-secret takes NAMESPACE/NAME, not \"%s\"",
                    text_or(options->ca_secret, ""));
    if (service.count != 2 || !is_object_name(options->service))
        return fail(error, "--service takes NAME.NAMESPACE, not \"%s\"",
                    text_or(options->service, ""));
    if (!is_object_name(options->webhook_configuration))
        return fail(error, "--webhook-configuration takes the configuration's name, not \"%s\"",
                    text_or(options->webhook_configuration, ""));
    struct trust *trust = &managed->trust;
    trust->namespace = secret.items[0];
    trust->secret = secret.items[1];
    trust->configuration = arena_strdup(arena, options->webhook_configuration);
    managed->service_names = managed->known.names =
        arena_printf(arena, "%s.svc,%s.svc.cluster.local,%s,%s", options->service, options->service,
                     options->service, (const char *)service.items[0]);
    return true;
}

static bool check_lifetime(const char *flag, millis lifetime, millis shortest, struct error *error)
{
    return lifetime >= shortest || fail(error, "--%s leaves no time to renew; give at least %ds",
                                        flag, (int)(shortest / SECOND));
}

bool source_start_managed(struct identity *identity, const struct identity_options *options,
                          struct kube_client *client, struct error *error)
{
    if (!client || !options->ca_secret)
        return fail(error, "there is no certificate to serve; pass --tls-cert and --tls-key (see "
                           "spark-gang certs), or in a cluster --ca-secret");
    struct managed *managed = ARENA_NEW(identity->arena, struct managed);
    *managed = (struct managed){.identity = identity,
                                .trust = {client, .ca_lifetime = options->ca_lifetime},
                                .leaf_lifetime = options->leaf_lifetime,
                                .pause = FIRST_PAUSE,
                                .lock = PTHREAD_MUTEX_INITIALIZER,
                                .woken = PTHREAD_COND_INITIALIZER};
    if (!read_names(identity->arena, options, managed, error) ||
        !check_lifetime("leaf-lifetime", options->leaf_lifetime, SHORTEST_LEAF_LIFETIME, error) ||
        !check_lifetime("ca-lifetime", options->ca_lifetime, SHORTEST_CA_LIFETIME, error))
        return false;
    identity->thread = thread_start("certificates", run, managed);
    return true;
}
