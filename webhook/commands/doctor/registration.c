/* Whether the API server can call the webhook. That it is not installed at all is no fault. */
#include "webhook/commands/doctor/exam.h"

#include "certs/authorities.h"
#include "certs/trust.h"
#include "lib/base/text.h"

#define POD_HOOK "pods.spark-gang.internal"
#define HOOK_SUFFIX ".spark-gang.internal"
#define WARNING_TIME (14 * DAY / SECOND)

static const struct kube_resource endpoint_slices = {"/apis/discovery.k8s.io/v1", "endpointslices"};

struct hook {
    struct exam *exam;
    const char *object;
    const json_t *json;
};

static void report_broken(const struct hook *hook, const char *cause, const char *fix)
{
    const char *effect = "";
    if (text_is(json_text(hook->json, "name"), POD_HOOK))
        effect = text_is(json_text(hook->json, "failurePolicy"), "Ignore")
                     ? ", so Spark pods are admitted unchanged"
                     : ", so Spark pods are refused";
    findings_add(&hook->exam->findings, CHECK_REGISTRATION, SEVERITY_ERROR, hook->object, fix,
                 "hook %s %s%s", json_text(hook->json, "name"), cause, effect);
}

static void check_expiry(const struct hook *hook, const struct certificate *ca)
{
    /* Our own CAs are replaced with a third of their life left, however short it is. */
    bool managed = text_is(ca->organization, AUTHORITY_ORGANIZATION);
    time_t left = ca->not_after - time(NULL);
    if (left > (managed ? (ca->not_after - ca->not_before) / 4 : WARNING_TIME))
        return;
    findings_add(&hook->exam->findings, CHECK_CERTIFICATE,
                 left > 0 ? SEVERITY_WARNING : SEVERITY_ERROR, hook->object,
                 managed
                     ? "spark-gang should have replaced it by now; its log says why it could not"
                     : "renew the certificate, and put its CA in the caBundle",
                 "the newest certificate in its caBundle %s at %s",
                 left > 0 ? "expires" : "expired", clock_format_time(ca->not_after).text);
}

static void check_trust(const struct hook *hook)
{
    struct arena *arena = hook->exam->arena;
    const char *bundle = json_text(hook->json, "clientConfig", "caBundle");
    if (!bundle && json_text(hook->json, "clientConfig", "url"))
        return; /* A public CA can certify a URL, though not a Service. */
    struct list authorities = {0};
    certificates_parse(arena, bundle ? text_unbase64(arena, bundle) : NULL, NULL, &authorities);
    const struct certificate *newest = NULL;
    list_each(const struct certificate, ca, authorities)
        newest = !newest || ca->not_after > newest->not_after ? ca : newest;
    if (newest)
        check_expiry(hook, newest);
    else
        report_broken(hook, "has no certificate in its caBundle",
                      "see the log of whatever injects it: spark-gang itself, or cert-manager");
}

static void check_endpoints(const struct hook *hook)
{
    struct exam *exam = hook->exam;
    const char *name = json_text(hook->json, "clientConfig", "service", "name");
    const char *namespace = json_text(hook->json, "clientConfig", "service", "namespace");
    if (!name)
        return;
    struct kube_query query = {&endpoint_slices, namespace,
                               arena_printf(exam->arena, "kubernetes.io/service-name=%s", name)};
    const json_t *slices =
        findings_list(&exam->findings, &query, "whether spark-gang has a ready pod");
    json_each(slice, slices)
        json_each(endpoint, json_at(slice, "endpoints"))
            if (!json_is_false(json_at(endpoint, "conditions", "ready")))
                return;
    if (slices)
        report_broken(hook,
                      arena_printf(exam->arena, "calls Service %s/%s, which has no ready pod",
                                   namespace, name),
                      findings_kubectl(&exam->findings, namespace, "describe", "services,pods",
                                       "-l", "app.kubernetes.io/name=spark-gang"));
}

static bool lists(const json_t *rule, const char *field, const char *value)
{
    json_each(item, json_at(rule, field))
        if (text_is(json_string_value(item), value) || text_starts(json_string_value(item), "*"))
            return true;
    return false;
}

static void check_rules(const struct hook *hook)
{
    json_each(rule, json_at(hook->json, "rules"))
        if (lists(rule, "resources", "pods") && lists(rule, "operations", "CREATE"))
            return;
    findings_add(&hook->exam->findings, CHECK_REGISTRATION, SEVERITY_ERROR, hook->object,
                 "restore the registration with helm upgrade",
                 "hook " POD_HOOK " has no rule for creating pods, so it is never called");
}

static void check_hook(struct exam *exam, const json_t *configuration, const json_t *json)
{
    const json_t *metadata = json_at(configuration, "metadata");
    struct hook hook = {exam,
                        findings_object(exam->arena, "MutatingWebhookConfiguration", NULL,
                                        json_text(metadata, "name")),
                        json};
    if (text_is(json_text(json, "name"), POD_HOOK)) {
        exam->webhook = WEBHOOK_REGISTERED;
        exam->registered_at = clock_parse_time(json_text(metadata, "creationTimestamp"));
        check_rules(&hook);
        check_endpoints(&hook);
    }
    check_trust(&hook);
}

void check_registration(struct exam *exam)
{
    const json_t *configurations =
        findings_list(&exam->findings, &(struct kube_query){&trust_configurations},
                      "broken-registration and certificate-expiry");
    exam->webhook = configurations ? WEBHOOK_ABSENT : WEBHOOK_UNKNOWN;
    json_each(configuration, configurations)
        json_each(hook, json_at(configuration, "webhooks"))
            if (text_ends(json_text(hook, "name"), HOOK_SUFFIX))
                check_hook(exam, configuration, hook);
}
