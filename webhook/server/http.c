#include "webhook/server/http.h"

#include "lib/base/metrics.h"
#include "lib/base/text.h"
#include "lib/base/thread.h"
#include "webhook/server/clients.h"
#include "webhook/server/listen.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#define REPLY_LIMIT (4 * MIB)
#define DRAIN_TIME (3 * SECOND)
#define DRAIN_POLL_MICROSECONDS 10000

/* The pool holds the headers, and is zeroed for every request. Bodies stream through it. */
#define CONNECTION_POOL ((size_t)24 * 1024)

enum { MOST_WAITING = 512 };

METRIC(waiting_now, METRIC_GAUGE, "spark_gang_admissions_waiting",
       "Reviews that are waiting for the API server.");

struct http_server {
    struct http_options options;
    struct arena *arena;
    const char *address;
    struct MHD_Daemon *daemon;
    struct clients *clients;
    atomic_int waiting;
    atomic_bool discouraging, closed;
};

/* What we keep for a connection, and for the one request that it has in progress. */
struct peer {
    struct http_server *server;
    struct client *client;
    bool trusted;
    bool begun, answered;
    struct http_request request;
};

const char *http_parameter(const struct http_request *request, const char *name)
{
    return MHD_lookup_connection_value(request->connection, MHD_GET_ARGUMENT_KIND, name);
}

bool http_say(struct http_request *request, unsigned status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *message = arena_vprintf(request->arena, format, arguments);
    va_end(arguments);
    request->status = status;
    request->content_type = "text/plain; charset=utf-8";
    buffer_printf(&request->reply, "%s\n", text_printable(request->arena, message));
    return true;
}

static struct peer *peer_of(struct MHD_Connection *connection)
{
    return MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
}

static void end_request(struct peer *peer)
{
    buffer_free(&peer->request.body);
    buffer_free(&peer->request.reply);
    arena_release(&peer->request.arena);
    peer->begun = peer->answered = false;
}

static void on_connection(void *context, struct MHD_Connection *connection, void **slot,
                          enum MHD_ConnectionNotificationCode event)
{
    struct http_server *server = context;
    struct peer *peer = *slot;
    if (event == MHD_CONNECTION_NOTIFY_CLOSED) {
        clients_remove(server->clients, peer->client);
        end_request(peer);
        free(peer);
        return;
    }
    int socket = MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
    *slot = peer = must(calloc(1, sizeof *peer));
    peer->server = server;
    peer->client = clients_add(server->clients, socket);
}

static void *on_request_line(void *context, const char *uri, struct MHD_Connection *connection)
{
    (void)uri;
    struct peer *peer = peer_of(connection);
    clients_set_state(((struct http_server *)context)->clients, peer->client, CLIENT_SENDING);
    return peer;
}

static void on_completed(void *context, struct MHD_Connection *connection, void **slot,
                         enum MHD_RequestTerminationCode why)
{
    (void)slot;
    (void)why;
    struct peer *peer = peer_of(connection);
    end_request(peer);
    clients_set_state(((struct http_server *)context)->clients, peer->client, CLIENT_IDLE);
}

static enum MHD_Result send_reply(struct peer *peer)
{
    struct http_request *request = &peer->request;
    /* A client that does not read its answer is timed like one that does not finish asking. */
    clients_set_state(peer->server->clients, peer->client, CLIENT_SENDING);
    arena_release(&request->arena);
    if (!clients_charge(peer->server->clients, peer->client, request->reply.length))
        return MHD_NO;
    struct MHD_Response *response = must(MHD_create_response_from_buffer(
        request->reply.length, request->reply.data, MHD_RESPMEM_PERSISTENT));
    MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, request->content_type);
    if (peer->server->discouraging)
        MHD_add_response_header(response, MHD_HTTP_HEADER_CONNECTION, "close");
    enum MHD_Result queued = MHD_queue_response(request->connection, request->status, response);
    MHD_destroy_response(response);
    return queued;
}

static void refuse_size(struct peer *peer)
{
    count_refusal("body_size");
    peer->answered = http_say(&peer->request, HTTP_TOO_LARGE, "the body is larger than %zu bytes",
                              peer->server->options.max_body);
}

static enum MHD_Result read_headers(struct peer *peer, struct MHD_Connection *connection,
                                    const char *method, const char *path)
{
    const struct http_options *options = &peer->server->options;
    peer->begun = true;
    peer->request = (struct http_request){
        arena_new(),
        method,
        path,
        {.limit = options->max_body},
        clock_seconds(),
        HTTP_OK,
        "application/json",
        {.limit = REPLY_LIMIT},
        .connection = connection,
    };
    peer->trusted = peer->trusted || !options->tls || tls_accepts_client(options->tls, connection);
    const char *declared =
        MHD_lookup_connection_value(connection, MHD_HEADER_KIND, MHD_HTTP_HEADER_CONTENT_LENGTH);
    long length;
    if (!peer->trusted) {
        count_refusal("client_certificate");
        peer->answered = http_say(&peer->request, HTTP_FORBIDDEN,
                                  "a client certificate from the CA in --client-ca is required");
    } else if (declared && !text_to_count(declared, (long)options->max_body, &length)) {
        refuse_size(peer);
    }
    return peer->answered ? send_reply(peer) : MHD_YES;
}

/* No reply can be sent in the middle of a body, so the rest of a refused one is thrown away. */
static void read_body(struct peer *peer, const char *bytes, size_t length)
{
    struct http_request *request = &peer->request;
    if (peer->answered)
        return;
    if (!buffer_append(&request->body, bytes, length))
        refuse_size(peer);
    else if (!clients_charge(peer->server->clients, peer->client, request->body.length))
        peer->answered = http_say(request, HTTP_UNAVAILABLE,
                                  "too many large requests are in progress; try again");
    if (peer->answered) {
        buffer_free(&request->body);
        clients_charge(peer->server->clients, peer->client, 0);
    }
}

static void leave_waiting(struct http_server *server)
{
    metric_add(&waiting_now, NULL, NULL, -1);
    atomic_fetch_sub(&server->waiting, 1);
}

static void *finish_in_background(void *context)
{
    struct peer *peer = context;
    struct http_server *server = peer->server;
    server->options.handler.finish(server->options.handler.context, &peer->request, true);
    MHD_resume_connection(peer->request.connection);
    leave_waiting(server);
    return NULL;
}

static bool enter_waiting(struct peer *peer)
{
    struct http_server *server = peer->server;
    metric_add(&waiting_now, NULL, NULL, 1);
    if (atomic_fetch_add(&server->waiting, 1) >= MOST_WAITING)
        count_refusal("waiting");
    else if (!server->closed &&
             clients_charge(server->clients, peer->client, peer->request.state_size))
        return true;
    leave_waiting(server);
    return false;
}

static enum MHD_Result handle(struct peer *peer)
{
    const struct http_handler *handler = &peer->server->options.handler;
    clients_set_state(peer->server->clients, peer->client, CLIENT_SERVED);
    peer->answered = true;
    bool done = handler->begin(handler->context, &peer->request);
    buffer_free(&peer->request.body);
    if (!done && enter_waiting(peer)) {
        MHD_suspend_connection(peer->request.connection);
        pthread_detach(thread_start(NULL, finish_in_background, peer));
        return MHD_YES;
    }
    if (!done)
        handler->finish(handler->context, &peer->request, false);
    return send_reply(peer);
}

/* Called for the headers, for each piece of the body, at its end, and again after a suspension. */
static enum MHD_Result on_request(void *context, struct MHD_Connection *connection,
                                  const char *path, const char *method, const char *version,
                                  const char *bytes, size_t *length, void **slot)
{
    (void)context;
    (void)version;
    struct peer *peer = *slot;
    if (!peer->begun)
        return read_headers(peer, connection, method, path);
    if (*length) {
        read_body(peer, bytes, *length);
        *length = 0;
        return MHD_YES;
    }
    return peer->answered ? send_reply(peer) : handle(peer);
}

struct http_server *http_start(const struct http_options *options, struct error *error)
{
    ARENA(arena);
    struct http_server *server = ARENA_MAKE(arena, struct http_server, *options, arena);
    int listener = listen_on(arena, options->address, &server->address, error);
    if (listener < 0)
        return NULL;
    server->clients = clients_start(options->max_connections);

    /* In epoll mode libmicrohttpd spins a core for as long as any handshake is pending. */
    unsigned flags =
        MHD_USE_POLL_INTERNAL_THREAD | MHD_ALLOW_SUSPEND_RESUME | (options->tls ? MHD_USE_TLS : 0);
    const struct MHD_OptionItem none = {MHD_OPTION_END};
    const struct MHD_OptionItem settings[] = {
        {MHD_OPTION_LISTEN_SOCKET, listener},
        {MHD_OPTION_THREAD_POOL_SIZE, options->threads},
        {MHD_OPTION_CONNECTION_LIMIT, 2 * (intptr_t)options->max_connections}, /* See clients.h. */
        {MHD_OPTION_CONNECTION_MEMORY_LIMIT, CONNECTION_POOL},
        {MHD_OPTION_NOTIFY_CONNECTION, (intptr_t)on_connection, server},
        {MHD_OPTION_URI_LOG_CALLBACK, (intptr_t)on_request_line, server},
        {MHD_OPTION_NOTIFY_COMPLETED, (intptr_t)on_completed, server},
        none,
    };
    server->daemon = MHD_start_daemon(
        flags, 0, NULL, NULL, on_request, NULL, MHD_OPTION_ARRAY, settings, MHD_OPTION_ARRAY,
        options->tls ? tls_options(options->tls) : &none, MHD_OPTION_END);
    if (!server->daemon) {
        clients_stop(server->clients);
        fail(error, "cannot start serving on %s", options->address);
        return NULL;
    }
    metric_add(&waiting_now, NULL, NULL, 0);
    arena_retain(arena);
    return server;
}

const char *http_address(const struct http_server *server)
{
    return server->address;
}

void http_discourage(struct http_server *server)
{
    server->discouraging = true;
}

void http_stop(struct http_server *server)
{
    http_discourage(server);
    int listener = MHD_quiesce_daemon(server->daemon);
    shutdown(listener, SHUT_RDWR); /* Or new clients would hang in its backlog. */

    /* Stopping with a request suspended would abort. Those end by their own deadlines. */
    for (millis deadline = clock_now() + DRAIN_TIME;
         clients_busy(server->clients) && clock_now() < deadline;) {
        if (server->waiting)
            deadline = clock_now() + DRAIN_TIME;
        usleep(DRAIN_POLL_MICROSECONDS);
    }
    server->closed = true;
    while (server->waiting)
        usleep(DRAIN_POLL_MICROSECONDS);

    MHD_stop_daemon(server->daemon);
    close(listener);
    clients_stop(server->clients);
    arena_release(&server->arena);
}
