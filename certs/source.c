#include "certs/source.h"

#include "certs/certificate.h"
#include "lib/base/log.h"
#include "lib/base/metrics.h"
#include "lib/base/text.h"

#include <sys/param.h>

/* Issuers such as cert-manager do not backdate, and their clock may be ahead of ours. */
enum { EARLY_SECONDS = 60 };

METRIC(expiry, METRIC_GAUGE, "spark_gang_certificate_expiry_timestamp_seconds",
       "When the certificate being served expires.", {NULL});
METRIC(loads, METRIC_COUNTER, "spark_gang_certificate_loads_total",
       "Certificates taken into use, and failures to load or make one.", {"result"},
       {METRIC_VALUES("ok", "error")});

struct validity {
    time_t not_before, not_after;
};

/*
 * Of the leaf and its issuer. The rest may be old roots and cross-signatures that nobody needs. An
 * issuer that was renewed may be there twice, and then either copy will do.
 */
static struct validity validity_of(struct list chain)
{
    const struct certificate *leaf = chain.items[0];
    struct validity issuer = {leaf->not_before, leaf->not_after};
    bool has_issuer = false;
    list_each(const struct certificate, copy, chain) {
        if (copy->subject != leaf->issuer)
            continue;
        if (!has_issuer)
            issuer = (struct validity){copy->not_before, copy->not_after};
        has_issuer = true;
        issuer.not_before = MIN(issuer.not_before, copy->not_before);
        issuer.not_after = MAX(issuer.not_after, copy->not_after);
    }
    return (struct validity){MAX(leaf->not_before, issuer.not_before),
                             MIN(leaf->not_after, issuer.not_after)};
}

static bool check_validity(struct validity validity, struct error *error)
{
    time_t now = time(NULL);
    if (now >= validity.not_after)
        return fail(error, "the certificate or one in its chain expired at %s; renew it",
                    clock_format_time(validity.not_after).text);
    return now + EARLY_SECONDS >= validity.not_before ||
           fail(error,
                "the certificate or one in its chain is not valid until %s; check the clocks",
                clock_format_time(validity.not_before).text);
}

bool source_deliver(struct identity *identity, const char *chain, const char *key,
                    struct error *error)
{
    ARENA(arena);
    struct list certificates = {0};
    if (!certificates_parse(arena, chain, key, &certificates) || !certificates.count)
        return fail(error, "the certificate is incomplete or not PEM");
    const struct certificate *leaf = certificates.items[0];
    if (!leaf->key)
        return fail(error, "the key is incomplete, encrypted or not that of the first certificate");
    struct validity validity = validity_of(certificates);
    if (!check_validity(validity, error) ||
        !identity->receive(identity->context, chain, leaf->key, error))
        return false;
    metric_set(&expiry, NULL, NULL, (double)validity.not_after);
    metric_add(&loads, "ok", NULL, 1);
    log_info("certificate loaded", "expires", clock_format_time(validity.not_after).text);
    identity->not_before = validity.not_before;
    identity->not_after = validity.not_after;
    return true;
}

bool source_check(const struct identity *identity, struct error *error)
{
    if (!identity->not_after)
        return fail(error, "waiting for a certificate");
    if (identity->unpublished)
        return fail(error, "the certificate's CA is not in the caBundle of every webhook");
    return check_validity((struct validity){identity->not_before, identity->not_after}, error);
}

void source_log_trust(struct identity *identity)
{
    struct error error;
    bool distrusted = identity->not_after && !source_check(identity, &error);
    if (distrusted && !identity->distrust_logged)
        log_error("not ready: the certificate cannot be trusted", "error", error.message);
    else if (!distrusted && identity->distrust_logged)
        log_info("the certificate can be trusted again");
    identity->distrust_logged = distrusted;
}

void source_report(const struct error *error, struct error *last)
{
    if (text_is(error->message, last->message))
        return;
    *last = *error;
    metric_add(&loads, "error", NULL, 1);
    log_error("cannot update the certificate", "error", error->message);
}
