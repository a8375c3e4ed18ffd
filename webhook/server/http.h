/*
 * An HTTP or HTTPS server on libmicrohttpd, for small requests with whole bodies.
 *
 * A few threads serve all connections, so a handler's `begin` must not block. A request that has
 * to wait is suspended and gets a thread of its own, and so holds up no other.
 */
#pragma once

#include "lib/base/arena.h"
#include "lib/base/buffer.h"
#include "lib/base/status.h"
#include "webhook/server/tls.h"

struct http_request {
    struct arena *arena; /* Ends with the request. */
    const char *method, *path;
    struct buffer body; /* Gone once `begin` returns. */
    double started;     /* On clock_seconds(). */

    /* For the handler to fill in. They start as 200, JSON and empty. */
    unsigned status;
    const char *content_type;
    struct buffer reply;

    /* What `begin` leaves for `finish`, and roughly how much memory that holds. */
    void *state;
    size_t state_size;

    struct MHD_Connection *connection;
};

struct http_handler {
    void *context;

    /* Returns true when it has answered. Otherwise `finish` is called, once. */
    bool (*begin)(void *context, struct http_request *request);

    /* If too many requests wait already, `may_wait` is false and it must not block either. */
    void (*finish)(void *context, struct http_request *request, bool may_wait);
};

/* A query parameter, or NULL. Only for `begin`. */
const char *http_parameter(const struct http_request *request, const char *name);

/* Answers with a line of plain text. Returns true, for `begin` to return. */
bool http_say(struct http_request *request, unsigned status, const char *format, ...) PRINTF(3, 4);

struct http_options {
    const char *address; /* HOST:PORT, [HOST]:PORT or :PORT */
    struct tls *tls;     /* NULL for plain HTTP. */
    unsigned threads, max_connections;
    size_t max_body;
    struct http_handler handler;
};

/* For the hooks. An API server opens a connection for each review that it has in progress. */
enum { HTTP_HOOK_THREADS = 2, HTTP_HOOK_CONNECTIONS = 768 };

struct http_server;

struct http_server *http_start(const struct http_options *options, struct error *error);

/* HOST:PORT as bound, which tells the port when 0 was asked for. */
const char *http_address(const struct http_server *server);

/* From now on each answer asks the client to close its connection. */
void http_discourage(struct http_server *server);

/* Stops accepting, lets the requests in progress finish, and frees the server. */
void http_stop(struct http_server *server);
