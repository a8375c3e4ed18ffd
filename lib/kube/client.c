#include "lib/kube/client.h"

#include "lib/base/text.h"
#include "lib/kube/http.h"
#include "lib/kube/pool.h"
#include "lib/kube/wait.h"

#include <signal.h>
#include <string.h>

#define LONGEST_IDLE (30 * SECOND)
#define LARGEST_JSON (8 * MIB)

enum { MOST_RETRIES = 10 };

struct kube_client {
    struct arena *arena;
    struct kube_config config;
    struct kube_endpoint endpoint;
    struct kube_keyring *keyring;
    struct kube_pool *pool;
    millis longest_call;
};

struct kube_client *kube_client_new(const char *kubeconfig, const char *context,
                                    struct error *error)
{
    /* With threads libcurl cannot do this around each write, so it is left to the program. */
    signal(SIGPIPE, SIG_IGN);
    if (curl_global_init(CURL_GLOBAL_DEFAULT))
        memory_exhausted();

    struct arena *arena = arena_new();
    struct kube_client *client = ARENA_NEW(arena, struct kube_client);
    client->arena = arena;
    if (kube_config_find(arena, kubeconfig, context, &client->config, error) &&
        kube_endpoint_parse(arena, &client->config, &client->endpoint, error))
        client->keyring = kube_keyring_new(&client->config, error);
    if (!client->keyring) {
        arena_release(&arena);
        return NULL;
    }
    client->pool = kube_pool_new(arena);
    return client;
}

void kube_client_free(struct kube_client **client)
{
    if (!*client)
        return;
    kube_pool_close_idle((*client)->pool, INT64_MAX);
    kube_keyring_free((*client)->keyring);
    arena_release(&(*client)->arena);
    *client = NULL;
}

void kube_client_limit_calls(struct kube_client *client, millis longest)
{
    client->longest_call = longest;
}

const char *kube_client_namespace(const struct kube_client *client)
{
    return text_or(client->config.namespace, "default");
}

const char *kube_escape(struct arena *arena, const char *text)
{
    char *escaped = must(curl_easy_escape(NULL, text, 0));
    const char *copy = arena_strdup(arena, escaped);
    curl_free(escaped);
    return copy;
}

/*
 * Escaping is not enough, since the API server decodes a path before it routes: "" would name the
 * collection, ".." its parent and "a/exec" a subresource. No object can have such a name, so it
 * is sent as another that none can have, and the answer is the truth: not found.
 */
static const char *segment(struct arena *arena, const char *name)
{
    if (*name && !text_is(name, ".") && !text_is(name, "..") && !strpbrk(name, "/%"))
        return kube_escape(arena, name);
    char *quoted = arena_printf(arena, "'%s'", name);
    for (char *c = strpbrk(quoted, "/%"); c; c = strpbrk(c, "/%"))
        *c = '?';
    return kube_escape(arena, quoted);
}

const char *kube_path(struct arena *arena, const struct kube_resource *resource,
                      const char *namespace, const char *name)
{
    return arena_printf(arena, "%s%s%s/%s%s%s", resource->api, namespace ? "/namespaces/" : "",
                        namespace ? segment(arena, namespace) : "", resource->plural,
                        name ? "/" : "", name ? segment(arena, name) : "");
}

/* One try, on the given connection or else on one from the pool. */
static bool attempt(struct kube_client *client, struct kube_exchange *exchange, CURLM *own,
                    struct error *error)
{
    /* Even a quiet process gets here, since each watch begins again every half minute. */
    kube_pool_close_idle(client->pool, clock_now() - LONGEST_IDLE);
    if (!kube_wait_slice(exchange->call->deadline, "the API server", error))
        return false;
    if (own)
        return kube_exchange_run(exchange, own, error);
    CURLM *connection = kube_pool_take(client->pool, exchange->call->deadline, error);
    if (!connection)
        return false;
    bool succeeded = kube_exchange_run(exchange, connection, error);
    kube_pool_return(client->pool, connection);
    /* The idle connections are probably dead too, and each would make one more call fail. */
    if (exchange->unreachable)
        kube_pool_close_idle(client->pool, clock_now());
    return succeeded;
}

/* Waits as long as the server asked, unless there would be no time left to try again. */
static bool wait_to_retry(const struct kube_exchange *exchange)
{
    int status = exchange->refused_with;
    millis delay = exchange->retry_after;
    if (status == HTTP_TOO_MANY_REQUESTS && !delay)
        delay = SECOND / 4;
    bool temporary = status == HTTP_TOO_MANY_REQUESTS || status >= HTTP_SERVER_ERROR;
    if (!delay || !temporary)
        return false;
    delay += clock_jitter(SECOND / 10);
    return clock_now() + delay < exchange->call->deadline && thread_sleep(delay);
}

static bool perform(struct kube_client *client, const struct kube_exchange *request, CURLM *own,
                    struct error *error)
{
    ARENA(arena);
    const struct kube_credentials *refused = NULL;
    for (int retries = 0;; retries++) {
        struct kube_exchange exchange = *request;
        exchange.endpoint = &client->endpoint;
        exchange.credentials =
            kube_keyring_get(client->keyring, arena, refused, exchange.call->deadline, error);
        if (!exchange.credentials)
            return false;
        if (refused && kube_credentials_equal(refused, exchange.credentials))
            return false; /* `error` still holds the 401. */
        if (attempt(client, &exchange, own, error))
            return true;
        if (exchange.refused_with == HTTP_UNAUTHORIZED && !refused)
            refused = exchange.credentials;
        else if (retries >= MOST_RETRIES || !wait_to_retry(&exchange))
            return false;
    }
}

bool kube_send_list(struct kube_client *client, const struct kube_call *call,
                    kube_piece_handler *on_item, void *context, struct buffer *rest,
                    struct error *error)
{
    if (rest) {
        buffer_free(rest);
        buffer_append(rest, "", 0);
    }
    struct kube_call limited = *call;
    if (client->longest_call && clock_now() + client->longest_call < call->deadline)
        limited.deadline = clock_now() + client->longest_call;
    struct kube_exchange exchange = {
        .call = &limited, .body = rest, .on_item = on_item, .context = context};
    return perform(client, &exchange, NULL, error);
}

bool kube_send(struct kube_client *client, const struct kube_call *call, struct buffer *response,
               struct error *error)
{
    return kube_send_list(client, call, NULL, NULL, response, error);
}

json_t *kube_send_json(struct kube_client *client, struct arena *arena,
                       const struct kube_call *call, struct error *error)
{
    AUTO(buffer_free) struct buffer response = {.limit = LARGEST_JSON};
    if (!kube_send(client, call, &response, error))
        return NULL;
    json_t *json = json_loadb(response.data, response.length, JSON_ALLOW_NUL, NULL);
    /* jansson's own message quotes the text, which may be a Secret. */
    if (!json)
        fail(error, "the API server's answer is not JSON");
    return arena_json(arena, json);
}

json_t *kube_get(struct kube_client *client, struct arena *arena, const char *path,
                 const struct shape *shape, millis deadline, struct error *error)
{
    AUTO(buffer_free) struct buffer body = {.limit = LARGEST_JSON};
    if (!kube_send(client, &(struct kube_call){.path = path, .deadline = deadline}, &body, error))
        return NULL;
    return arena_json(arena, pick(body.data, body.length, shape, error));
}

bool kube_stream(struct kube_client *client, const struct kube_call *call,
                 kube_piece_handler *on_line, void *context, struct error *error)
{
    struct kube_exchange exchange = {.call = call, .on_line = on_line, .context = context};
    CURLM *connection = must(curl_multi_init());
    bool ended = perform(client, &exchange, connection, error);
    curl_multi_cleanup(connection);
    return ended;
}
