/* `spark-gang serve`: its flags, and starting and stopping the parts in order. */
#include "certs/identity.h"
#include "certs/trust.h"
#include "lib/base/log.h"
#include "lib/base/manifest.h"
#include "webhook/commands/commands.h"
#include "webhook/controller/reconciler.h"
#include "webhook/server/admission.h"
#include "webhook/server/health.h"

#include <malloc.h>
#include <signal.h>
#include <sys/resource.h>

/* The API server takes objects of 3 MB, and a review of an update holds two. */
#define LARGEST_REVIEW (8 * MIB)

enum { HEALTH_CONNECTIONS = 32 };

struct flags {
    const char *listen, *health_listen, *client_ca;
    const char *manifests;
    struct kube_flags kube;
    struct identity_options identity;
    millis shutdown_delay;
};

struct service {
    struct settings settings;
    struct kube_client *client;
    struct cluster *cluster;
    struct admission admission;
    struct health health;
    struct reconciler *reconciler;
    struct tls *tls;
    struct identity *identity;
    struct http_server *hooks, *probes;
};

static void read_flags(struct arena *arena, int argc, char **argv, struct flags *flags,
                       struct settings *settings)
{
    struct identity_options *identity = &flags->identity;
    const char *level = NULL;
    const struct command_option options[] = {
        {"listen", 0, "HOST:PORT", "127.0.0.1:8443",
         "Where the API server sends admission reviews: HTTPS, POST /mutate. With no HOST, every "
         "address of IPv4 and IPv6.",
         .text = &flags->listen, .chart = "listenAddress, ports.webhook"},
        {"health-listen", 0, "HOST:PORT", "127.0.0.1:8080",
         "Plain HTTP, for /healthz, /readyz and /metrics.", .text = &flags->health_listen,
         .chart = "listenAddress, ports.health"},
        {"manifests", 0, "DIR", NULL,
         "Use no cluster: read objects from these files, and log writes instead of making them.",
         .text = &flags->manifests},
        {"namespaces", 0, "NAME,...", NULL,
         "Watch and change only these namespaces, instead of all.", .names = &settings->namespaces,
         .chart = "namespaces"},
        {"protect-drivers", 0, NULL, "true",
         "Mark drivers as not preemptable, on a scheduler that has such a mark.",
         .flag = &settings->protect_drivers, .chart = "protectDrivers", .page = "reclaim.md"},
        {"suspend", 0, NULL, "true",
         "Suspend an application, if its operator can, while a ResourceQuota has no room for it.",
         .flag = &settings->suspends, .chart = "suspend", .page = "quotas.md"},
        {"orphan-age", 0, "DURATION", "10m",
         "How long a group may have no owner and no pods before it is deleted.",
         .duration = &settings->orphan_age, .chart = "orphanAge",
         .page = "groups.md#the-groups-life"},
        {"audit", 0, NULL, NULL,
         "Change and deny nothing; log and count what would be done. Only the executors of jobs "
         "that spark-gang had already changed are still put in their groups.",
         .flag = &settings->audit, .chart = "audit",
         .page = "install.md#trying-it-first-audit-mode"},
        {"tls-cert", 0, "FILE", NULL, "Serve this certificate, and reload it when it changes.",
         .text = &identity->cert_file, .chart = "certificates.mode",
         .page = "certificates.md#files"},
        {"tls-key", 0, "FILE", NULL, "The private key of --tls-cert.", .text = &identity->key_file,
         .chart = "certificates.mode"},
        {"ca-secret", 0, "NAMESPACE/NAME", NULL,
         "Instead of --tls-cert, keep a CA in this Secret and issue certificates from it. It needs "
         "--service and --webhook-configuration.",
         .text = &identity->ca_secret, .chart = "certificates.mode",
         .page = "certificates.md#self-managed"},
        {"service", 0, "NAME.NAMESPACE", NULL, "With --ca-secret: the Service to be certified.",
         .text = &identity->service, .chart = "certificates.mode"},
        {"webhook-configuration", 0, "NAME", NULL,
         "Our MutatingWebhookConfiguration. If it is gone at shutdown, jobs are handed back. With "
         "--ca-secret, its caBundle is kept up to date.",
         .text = &identity->webhook_configuration, .chart = "fullnameOverride",
         .page = "install.md#gitops"},
        {"leaf-lifetime", 0, "DURATION", "30d",
         "With --ca-secret: how long each process's certificate is valid.",
         .duration = &identity->leaf_lifetime, .chart = "certificates.selfManaged.leafLifetime"},
        {"ca-lifetime", 0, "DURATION", "365d", "With --ca-secret: how long the CA is valid.",
         .duration = &identity->ca_lifetime, .chart = "certificates.selfManaged.caLifetime"},
        {"client-ca", 0, "FILE", NULL, "Answer only clients with a certificate from this CA.",
         .text = &flags->client_ca, .chart = "certificates.clientCA",
         .page = "certificates.md#client-certificates"},
        {"shutdown-delay", 0, "DURATION", "0s",
         "After SIGTERM, be unready but keep answering this long, while endpoints catch up.",
         .duration = &flags->shutdown_delay, .chart = "shutdownDelaySeconds"},
        {"log-level", 0, "debug|info|warn|error", "info",
         "The least severe level that is logged. debug adds the state of each job and what was "
         "decided.",
         .text = &level, .chart = "logLevel", .page = "operations.md#logs"},
        {0},
    };
    const struct command_line line = {
        "serve [OPTION...]",
        "Runs the admission webhook and its reconciler.\n"
        "It logs one JSON object per line to standard error.",
        "  spark-gang certs tls && spark-gang serve --tls-cert tls/tls.crt --tls-key tls/tls.key "
        "\\\n"
        "      --manifests examples\n"
        "  spark-gang serve --listen :10250 --ca-secret spark-gang/spark-gang-ca \\\n"
        "      --service spark-gang.spark-gang --webhook-configuration spark-gang",
        options,
        .shared = {flags_for_kubeconfig(arena, &flags->kube)},
    };
    flags_parse_with_settings(arena, line, settings, argc, argv);
    log_set_level(level);
}

/* Returns the signals that end the process. They are blocked, here and so in every thread. */
static sigset_t prepare_process(void)
{
    /*
     * Left alone, glibc keeps a heap for each of up to eight threads per core, and stops returning
     * large blocks to the system once it has freed one.
     */
    mallopt(M_ARENA_MAX, 2);
    mallopt(M_MMAP_THRESHOLD, 128 * 1024);

    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
        files.rlim_cur = files.rlim_max;
        setrlimit(RLIMIT_NOFILE, &files);
    }
    signal(SIGPIPE, SIG_IGN);
    sigset_t ending;
    sigemptyset(&ending);
    sigaddset(&ending, SIGINT);
    sigaddset(&ending, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &ending, NULL);
    return ending;
}

static bool load_manifests(struct service *service, const char *path, struct error *error)
{
    ARENA(arena);
    struct list manifests = {0};
    service->cluster = cluster_new(&service->settings, NULL);
    if (!manifests_read(arena, path, &manifests, error))
        return false;
    list_each(const struct manifest, manifest, manifests)
        cluster_add(service->cluster, manifest->object);
    return true;
}

static bool follow_cluster(struct service *service, const struct flags *flags, struct error *error)
{
    service->client = kube_client_new(flags->kube.kubeconfig, flags->kube.context, error);
    if (!service->client)
        return false;
    service->cluster = cluster_new(&service->settings, service->client);
    service->reconciler = reconciler_start(service->cluster);
    return true;
}

static bool start_tls(struct service *service, const struct flags *flags, struct error *error)
{
    service->tls = tls_new(flags->client_ca, error);
    if (service->tls)
        service->identity =
            identity_start(&flags->identity, service->client, tls_serve, service->tls, error);
    return service->identity != NULL;
}

static bool start_servers(struct service *service, const struct flags *flags, struct error *error)
{
    service->health.cluster = service->cluster;
    service->health.identity = service->identity;
    struct http_options hooks = {
        flags->listen,     service->tls,
        HTTP_HOOK_THREADS, HTTP_HOOK_CONNECTIONS,
        LARGEST_REVIEW,    admission_handler(&service->admission, service->cluster),
    };
    struct http_options probes = {flags->health_listen, .max_connections = HEALTH_CONNECTIONS,
                                  .handler = health_handler(&service->health)};
    service->hooks = http_start(&hooks, error);
    service->probes = service->hooks ? http_start(&probes, error) : NULL;
    return service->probes != NULL;
}

/* Also undoes a start that failed half-way. */
static void stop(struct service *service)
{
    if (service->hooks)
        http_stop(service->hooks);
    if (service->probes)
        http_stop(service->probes);
    threads_stop();
    if (service->identity)
        identity_join(service->identity);
    if (service->reconciler)
        reconciler_join(service->reconciler);
    cluster_free(&service->cluster);
    if (service->tls)
        tls_free(service->tls);
    kube_client_free(&service->client);
}

static void run_until_signalled(struct service *service, const struct flags *flags,
                                const sigset_t *ending)
{
    log_info("serving", "version", SPARK_GANG_VERSION, "listen", http_address(service->hooks),
             "healthListen", http_address(service->probes), "audit",
             service->settings.audit ? "true" : NULL);
    int received;
    sigwait(ending, &received);
    log_info("shutting down");
    service->health.leaving = true;
    http_discourage(service->hooks);
    thread_sleep(flags->shutdown_delay);
}

/* A replica that stops after its hooks were deleted is being removed, and not replaced. */
static bool is_being_removed(const struct service *service, const struct flags *flags)
{
    const char *configuration = flags->identity.webhook_configuration;
    return service->client && configuration && !service->settings.audit &&
           trust_is_uninstalled(service->client, configuration);
}

int command_serve(int argc, char **argv)
{
    ARENA(arena);
    struct flags flags = {0};
    struct service service = {0};
    read_flags(arena, argc, argv, &flags, &service.settings);
    if (!flags.identity.cert_file && !flags.identity.key_file && !flags.identity.ca_secret)
        return cannot_run("serve needs --tls-cert and --tls-key (`spark-gang certs DIR` makes a "
                          "pair), or --ca-secret");

    sigset_t ending = prepare_process();
    struct error error;
    bool has_cluster = flags.manifests ? load_manifests(&service, flags.manifests, &error)
                                       : follow_cluster(&service, &flags, &error);
    bool started = has_cluster && start_tls(&service, &flags, &error) &&
                   start_servers(&service, &flags, &error);
    if (started)
        run_until_signalled(&service, &flags, &ending);
    bool hands_back = started && is_being_removed(&service, &flags);
    stop(&service);
    /* For tools that run no Helm hook. When the last replica does it, none is left to undo it. */
    if (hands_back) {
        log_info("the webhook configuration is gone, so jobs are handed back");
        threads_resume();
        return hand_back_jobs(&(struct hand_back_flags){flags.kube, service.settings.namespaces,
                                                        .keep_trying = MINUTE});
    }
    return started ? EXIT_FINE : cannot_run("%s", error.message);
}
