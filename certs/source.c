#include "certs/source.h"

#include "certs/certificate.h"
#include "lib/base/log.h"
#include "lib/base/metrics.h"
#include "lib/base/text.h"

/* Issuers such as cert-manager do not backdate, and their clock may be ahead of ours. */
enum { EARLY_SECONDS = 60 };

static const struct metric expiry = {METRIC_GAUGE,
                                     "spark_gang_certificate_expiry_timestamp_seconds",
                                     "When the certificate being served expires.",
                                     {NULL}};
static const struct metric loads = {
    METRIC_COUNTER,
    "spark_gang_certificate_loads_total",
    "Certificates taken into use, and failures to load or make one.",
    {"result"}};

void source_init_metrics(void)
{
    metric_add(&loads, "ok", NULL, 0);
    metric_add(&loads, "error", NULL, 0);
}

static bool check_leaf(const struct certificate *leaf, struct error *error)
{
    time_t now = time(NULL);
    if (!leaf->key)
        return fail(error, "the key is incomplete, encrypted or not that of the first certificate");
    if (now >= leaf->not_after)
        return fail(error, "the certificate expired at %s; renew it",
                    clock_format_time(leaf->not_after).text);
    return now + EARLY_SECONDS >= leaf->not_before ||
           fail(error, "the certificate is not valid until %s",
                clock_format_time(leaf->not_before).text);
}

bool source_deliver(const struct identity *identity, const char *chain, const char *key,
                    struct error *error)
{
    ARENA(arena);
    struct list certificates = {0};
    if (!certificates_parse(arena, chain, key, &certificates) || !certificates.count)
        return fail(error, "the certificate is incomplete or not PEM");
    const struct certificate *leaf = certificates.items[0];
    if (!check_leaf(leaf, error) || !identity->receive(identity->context, chain, leaf->key, error))
        return false;
    metric_set(&expiry, NULL, NULL, (double)leaf->not_after);
    metric_add(&loads, "ok", NULL, 1);
    log_info("certificate loaded", "expires", clock_format_time(leaf->not_after).text);
    return true;
}

void source_report(const struct error *error, struct error *last)
{
    if (text_is(error->message, last->message))
        return;
    *last = *error;
    metric_add(&loads, "error", NULL, 1);
    log_warn("cannot update the certificate", "error", error->message);
}
