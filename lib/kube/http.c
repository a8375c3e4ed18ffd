#include "lib/kube/http.h"

#include "lib/base/json.h"
#include "lib/base/metrics.h"
#include "lib/base/text.h"
#include "lib/kube/body.h"
#include "lib/kube/wait.h"

#include <arpa/inet.h>
#include <string.h>
#include <strings.h>

METRIC(requests, METRIC_COUNTER, "spark_gang_api_requests_total",
       "Requests to the API server, by HTTP status or \"error\".", {"verb", "code"},
       {METRIC_VALUES("GET", "WATCH", "POST", "PUT", "PATCH", "DELETE"),
        METRIC_VALUES("200", "201", "202", "400", "401", "403", "404", "409", "410", "422", "429",
                      "500", "503", "504", "error")});

const char *kube_url_part(struct arena *arena, const char *url, CURLUPart which, unsigned flags)
{
    CURLU *parsed = must(curl_url());
    char *part = NULL;
    if (url && !curl_url_set(parsed, CURLUPART_URL, url, flags))
        curl_url_get(parsed, which, &part, CURLU_DEFAULT_PORT);
    const char *copy = arena_strdup(arena, part);
    curl_free(part);
    curl_url_cleanup(parsed);
    return copy;
}

static bool is_loopback(const char *host)
{
    struct in_addr address;
    return strcasecmp(host, "localhost") == 0 || text_is(host, "[::1]") ||
           (inet_pton(AF_INET, host, &address) == 1 &&
            ntohl(address.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET);
}

/* These messages do not repeat a URL, since it may hold a password. */
static bool parse_proxy(struct arena *arena, const char *proxy, struct kube_endpoint *endpoint,
                        struct error *error)
{
    const char *scheme = kube_url_part(arena, proxy, CURLUPART_SCHEME, CURLU_NON_SUPPORT_SCHEME);
    if (!text_among(scheme, text_split(arena, "http https socks5", " ")))
        return fail(error, "the cluster's proxy-url is not an http, https or socks5 URL");
    /* kubectl lets a SOCKS proxy look the name up, which libcurl spells socks5h. */
    endpoint->proxy = text_starts(proxy, "socks5:")
                          ? arena_printf(arena, "socks5h%s", strchr(proxy, ':'))
                          : proxy;
    return true;
}

bool kube_endpoint_parse(struct arena *arena, const struct kube_config *config,
                         struct kube_endpoint *endpoint, struct error *error)
{
    const char *scheme =
        kube_url_part(arena, config->server, CURLUPART_SCHEME, CURLU_DEFAULT_SCHEME);
    if (!text_is(scheme, "https") && !text_is(scheme, "http"))
        return fail(error, "the cluster's server is not a URL such as https://HOST:6443");
    const char *host = kube_url_part(arena, config->server, CURLUPART_HOST, CURLU_DEFAULT_SCHEME);
    const char *port = kube_url_part(arena, config->server, CURLUPART_PORT, CURLU_DEFAULT_SCHEME);
    const char *prefix = kube_url_part(arena, config->server, CURLUPART_PATH, CURLU_DEFAULT_SCHEME);
    const char *certified = text_or(config->tls_server_name, host);
    if (strchr(certified, ':') && *certified != '[')
        certified = arena_printf(arena, "[%s]", certified);
    *endpoint = (struct kube_endpoint){
        .name = arena_printf(arena, "%s:%s", host, port),
        .url = arena_printf(arena, "%s://%s:%s%.*s", scheme, certified, port,
                            (int)strlen(prefix) - text_ends(prefix, "/"), prefix),
        .connect_to = config->tls_server_name ? arena_printf(arena, "::%s:%s", host, port) : NULL,
        .proxy = is_loopback(host) ? "" : NULL,
        .insecure = config->insecure,
        .may_send_token = text_is(scheme, "https") || is_loopback(host),
    };
    return !config->proxy || parse_proxy(arena, config->proxy, endpoint, error);
}

struct transfer {
    struct kube_exchange *exchange;
    struct error *error;
    CURL *curl;
    struct curl_slist *headers, *connect_to;
    struct kube_body body;
    struct buffer refusal; /* The body of an answer that is not a 2xx. */
    bool counted, handler_failed;
    char reason[CURL_ERROR_SIZE];
};

static void transfer_free(struct transfer *transfer)
{
    curl_easy_cleanup(transfer->curl);
    curl_slist_free_all(transfer->headers);
    curl_slist_free_all(transfer->connect_to);
    kube_body_free(&transfer->body);
    buffer_free(&transfer->refusal);
}

static int status_of(const struct transfer *transfer)
{
    long status = 0;
    curl_easy_getinfo(transfer->curl, CURLINFO_RESPONSE_CODE, &status);
    return (int)status;
}

static bool is_success(int status)
{
    return status / 100 == 2;
}

static size_t receive(char *bytes, size_t size, size_t count, void *context)
{
    struct transfer *transfer = context;
    size_t length = size * count;
    if (!is_success(status_of(transfer)))
        buffer_append(&transfer->refusal, bytes, length);
    else if (!kube_body_take(&transfer->body, bytes, length, transfer->error))
        transfer->handler_failed = true;
    return transfer->handler_failed ? 0 : length;
}

static void set_pem(CURL *curl, CURLoption option, const char *pem)
{
    if (pem)
        curl_easy_setopt(curl, option,
                         &((struct curl_blob){(void *)pem, strlen(pem), CURL_BLOB_COPY}));
}

/* libcurl reuses a connection only while these stay the same, so new ones apply at once. */
static void set_tls(CURL *curl, const struct kube_credentials *credentials, bool insecure)
{
    curl_easy_setopt(curl, CURLOPT_SSLVERSION, (long)CURL_SSLVERSION_TLSv1_2);
    curl_easy_setopt(curl, CURLOPT_SSL_VERIFYPEER, insecure ? 0L : 1L);
    curl_easy_setopt(curl, CURLOPT_SSL_VERIFYHOST, insecure ? 0L : 2L);
    if (credentials->ca || insecure) {
        /* The system's CAs would be trusted too, and cost a megabyte for each connection. */
        curl_easy_setopt(curl, CURLOPT_CAINFO, NULL);
        curl_easy_setopt(curl, CURLOPT_CAPATH, NULL);
    }
    set_pem(curl, CURLOPT_CAINFO_BLOB, credentials->ca);
    set_pem(curl, CURLOPT_SSLCERT_BLOB, credentials->certificate);
    set_pem(curl, CURLOPT_SSLKEY_BLOB, credentials->key);
}

static void set_route(struct transfer *transfer)
{
    const struct kube_endpoint *endpoint = transfer->exchange->endpoint;
    CURL *curl = transfer->curl;
    if (endpoint->connect_to)
        transfer->connect_to = must(curl_slist_append(NULL, endpoint->connect_to));
    curl_easy_setopt(curl, CURLOPT_CONNECT_TO, transfer->connect_to);
    curl_easy_setopt(curl, CURLOPT_PROXY, endpoint->proxy);
    curl_easy_setopt(curl, CURLOPT_NOPROXY, endpoint->proxy ? "" : NULL);
    curl_easy_setopt(curl, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, 10L);
    curl_easy_setopt(curl, CURLOPT_TCP_KEEPALIVE, 1L);
    curl_easy_setopt(curl, CURLOPT_TCP_KEEPIDLE, 15L);
    curl_easy_setopt(curl, CURLOPT_TCP_KEEPINTVL, 5L);
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
#if CURL_AT_LEAST_VERSION(7, 87, 0)
    /* Otherwise giving up waits for a name lookup that hangs. */
    curl_easy_setopt(curl, CURLOPT_QUICK_EXIT, 1L);
#endif
}

static void add_header(struct transfer *transfer, const char *start, const char *value)
{
    ARENA(arena);
    transfer->headers =
        must(curl_slist_append(transfer->headers, arena_printf(arena, "%s%s", start, value)));
}

static void set_request(struct transfer *transfer)
{
    ARENA(arena);
    const struct kube_exchange *exchange = transfer->exchange;
    const struct kube_call *call = exchange->call;
    CURL *curl = transfer->curl;
    curl_easy_setopt(curl, CURLOPT_URL,
                     arena_printf(arena, "%s%s", exchange->endpoint->url, call->path));
    curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, call->method);
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "spark-gang/" SPARK_GANG_VERSION);
    add_header(transfer, "Host: ", exchange->endpoint->name);
    add_header(transfer, "Accept: ", text_or(call->accept, "application/json"));
    if (exchange->credentials->token && exchange->endpoint->may_send_token)
        add_header(transfer, "Authorization: Bearer ", exchange->credentials->token);
    if (call->body) {
        add_header(transfer, "Content-Type: application/",
                   text_is(call->method, "PATCH") ? "merge-patch+json" : "json");
        add_header(transfer, "Expect:", "");
        curl_easy_setopt(curl, CURLOPT_COPYPOSTFIELDS, json_format(arena, call->body));
    }
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, transfer->headers);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, receive);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, transfer);
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, transfer->reason);
}

/* A watch lasts minutes, so a request counts as soon as its status is known. */
static void count_once(struct transfer *transfer, bool over)
{
    int status = status_of(transfer);
    if (transfer->counted || (!status && !over))
        return;
    ARENA(arena);
    const struct kube_exchange *exchange = transfer->exchange;
    metric_add(&requests, exchange->on_line ? "WATCH" : text_or(exchange->call->method, "GET"),
               status ? arena_printf(arena, "%d", status) : "error", 1);
    transfer->counted = true;
}

static bool drive(struct transfer *transfer, CURLM *connection, struct error *error)
{
    for (int running;;) {
        CURLMcode code = curl_multi_perform(connection, &running);
        if (code)
            return fail(error, "%s", curl_multi_strerror(code));
        if (!running)
            break;
        count_once(transfer, false);
        int slice = kube_wait_slice(transfer->exchange->call->deadline, "an answer", error);
        if (!slice)
            return false;
        curl_multi_poll(connection, NULL, 0, slice, NULL);
    }
    int queued;
    CURLcode result = ((CURLMsg *)must(curl_multi_info_read(connection, &queued)))->data.result;
    return !result || transfer->handler_failed ||
           fail(error, "%s", *transfer->reason ? transfer->reason : curl_easy_strerror(result));
}

/* Only a Status is quoted. Anything else is some proxy's page, which may echo our request. */
static bool fail_as_refused(struct transfer *transfer, struct error *error)
{
    struct kube_exchange *exchange = transfer->exchange;
    int status = status_of(transfer);
    json_auto_t *body = json_loads(text_or(transfer->refusal.data, ""), 0, NULL);
    if (text_is(json_text(body, "kind"), "Status") && json_text(body, "message"))
        fail(error, "%s", json_text(body, "message"));
    else
        fail(error, "API server %s answered with HTTP status %d", exchange->endpoint->name, status);
    error->status = exchange->refused_with = status;
    const json_t *cause = json_array_get(json_at(body, "details", "causes"), 0);
    snprintf(error->cause, sizeof error->cause, "%s", text_or(json_text(cause, "reason"), ""));

    curl_off_t seconds = 0;
    curl_easy_getinfo(transfer->curl, CURLINFO_RETRY_AFTER, &seconds);
    if (seconds > 0)
        exchange->retry_after = seconds < DAY / SECOND ? seconds * SECOND : DAY;
    return false;
}

bool kube_exchange_run(struct kube_exchange *exchange, CURLM *connection, struct error *error)
{
    AUTO(transfer_free)
    struct transfer transfer = {.exchange = exchange,
                                .error = error,
                                .curl = must(curl_easy_init()),
                                .body = kube_body_new(exchange),
                                .refusal.limit = MIB / 16};
    set_route(&transfer);
    set_tls(transfer.curl, exchange->credentials, exchange->endpoint->insecure);
    set_request(&transfer);

    curl_multi_setopt(connection, CURLMOPT_MAXCONNECTS, 1L);
    if (curl_multi_add_handle(connection, transfer.curl))
        memory_exhausted();
    exchange->unreachable = !drive(&transfer, connection, error);
    curl_multi_remove_handle(connection, transfer.curl);
    count_once(&transfer, true);

    if (exchange->unreachable)
        return fail_in(error, "API server %s", exchange->endpoint->name);
    if (!is_success(status_of(&transfer)))
        return fail_as_refused(&transfer, error);
    return !transfer.handler_failed && kube_body_end(&transfer.body, error);
}
