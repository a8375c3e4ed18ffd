#include "webhook/server/health.h"

#include "lib/base/metrics.h"
#include "lib/base/text.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

METRIC(build, METRIC_GAUGE, "spark_gang_build_info", "The running version.", {"version"});
METRIC(cached, METRIC_GAUGE, "spark_gang_cache_objects", "Records in the watch cache.", {"kind"});
METRIC(cached_bytes, METRIC_GAUGE, "spark_gang_cache_bytes", "What those records hold.", {"kind"});
METRIC(memory, METRIC_GAUGE, "process_resident_memory_bytes", "Resident memory.");
METRIC(cpu, METRIC_COUNTER, "process_cpu_seconds_total", "User and system CPU time.");

static void measure_process(void)
{
    metric_set(&cpu, NULL, NULL, (double)clock() / CLOCKS_PER_SEC);

    AUTO(buffer_free) struct buffer pages = {.limit = MIB};
    struct error error;
    const char *resident =
        buffer_read_file(&pages, "/proc/self/statm", &error) ? strchr(pages.data, ' ') : NULL;
    if (resident)
        metric_set(&memory, NULL, NULL, strtod(resident, NULL) * (double)sysconf(_SC_PAGESIZE));
}

static bool answer_metrics(struct health *health, struct http_request *request)
{
    metric_set(&build, SPARK_GANG_VERSION, NULL, 1);
    list_each(const struct kind, kind, kinds_all()) {
        struct store *store = cluster_store(health->cluster, kind);
        metric_set(&cached, kind->kube->name, NULL, (double)store_count(store));
        metric_set(&cached_bytes, kind->kube->name, NULL, (double)store_bytes(store));
    }
    measure_process();
    request->content_type = "text/plain; version=0.0.4; charset=utf-8";
    metrics_render(&request->reply);
    return true;
}

static bool is_ready(struct health *health, struct error *error)
{
    if (health->leaving)
        return fail(error, "shutting down");
    if (!identity_ready(health->identity, error))
        return false;
    return cluster_synced(health->cluster) ||
           fail(error, "waiting for the first lists of the cluster");
}

static bool answer(void *context, struct http_request *request)
{
    if (text_is(request->path, "/metrics"))
        return answer_metrics(context, request);
    if (text_is(request->path, "/healthz"))
        return http_say(request, HTTP_OK, "ok");
    if (!text_is(request->path, "/readyz"))
        return http_say(request, HTTP_NOT_FOUND, "try /healthz, /readyz or /metrics");
    struct error error;
    if (!is_ready(context, &error))
        return http_say(request, HTTP_UNAVAILABLE, "%s", error.message);
    return http_say(request, HTTP_OK, "ok");
}

struct http_handler health_handler(struct health *health)
{
    return (struct http_handler){health, answer};
}
