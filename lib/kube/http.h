/* One HTTP exchange with the API server, on libcurl. Retries and pooling are the client's job. */
#pragma once

#include "lib/kube/client.h"
#include "lib/kube/credentials.h"

#include <curl/curl.h>

/* How to reach the server. */
struct kube_endpoint {
    const char *name;       /* HOST:PORT, for messages and the Host header. */
    const char *url;        /* Its host is the one that the certificate must name. */
    const char *connect_to; /* Where that host really is, or NULL. */
    const char *proxy;      /* NULL leaves it to the environment, and "" means none. */
    bool insecure;
    bool may_send_token; /* Not so over plain HTTP to another machine. */
};

/* One part of a URL, or NULL if it does not parse. `flags` are those of curl_url_set(3). */
const char *kube_url_part(struct arena *arena, const char *url, CURLUPart which, unsigned flags);

bool kube_endpoint_parse(struct arena *arena, const struct kube_config *config,
                         struct kube_endpoint *endpoint, struct error *error);

struct kube_exchange {
    const struct kube_endpoint *endpoint;
    const struct kube_credentials *credentials;
    const struct kube_call *call;
    struct buffer *body; /* Gets what the handlers leave of a 2xx answer. May be NULL. */
    kube_piece_handler *on_line, *on_item; /* For a watch, and for a list. At most one is set. */
    void *context;

    /* Results of a failure, which start as 0. */
    int refused_with;   /* The answer's own status, as opposed to one that `on_line` reported. */
    millis retry_after; /* What the server asked for, or 0. */
    bool unreachable;   /* The connection failed or went silent. */
};

/* Succeeds on a 2xx answer. `connection` keeps the socket open for the next exchange. */
bool kube_exchange_run(struct kube_exchange *exchange, CURLM *connection, struct error *error);
