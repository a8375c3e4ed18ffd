#include "webhook/server/listen.h"

#include "lib/base/text.h"

#include <errno.h>
#include <netdb.h>
#include <string.h>
#include <unistd.h>

static int open_socket(const struct addrinfo *address, struct error *error)
{
    const int on = 1;
    const int off = 0;
    int listener = socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (listener >= 0 && setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) == 0 &&
        (address->ai_family != AF_INET6 ||
         setsockopt(listener, IPPROTO_IPV6, IPV6_V6ONLY, &off, sizeof off) == 0) &&
        bind(listener, address->ai_addr, address->ai_addrlen) == 0 &&
        listen(listener, SOMAXCONN) == 0)
        return listener;
    fail(error, "%s", strerror(errno));
    if (listener >= 0)
        close(listener);
    return -1;
}

static const char *bound_address(struct arena *arena, int listener)
{
    struct sockaddr_storage address = {0};
    socklen_t size = sizeof address;
    char host[NI_MAXHOST] = "";
    char port[NI_MAXSERV] = "";
    if (getsockname(listener, (struct sockaddr *)&address, &size) == 0)
        getnameinfo((struct sockaddr *)&address, size, host, sizeof host, port, sizeof port,
                    NI_NUMERICHOST | NI_NUMERICSERV);
    return arena_printf(arena, address.ss_family == AF_INET6 ? "[%s]:%s" : "%s:%s", host, port);
}

static int open_host(const char *host, const char *port, struct error *error)
{
    struct addrinfo hints = {.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
    struct addrinfo *found;
    int code = getaddrinfo(host, port, &hints, &found);
    if (code) {
        fail(error, "%s", gai_strerror(code));
        return -1;
    }
    int listener = open_socket(found, error);
    freeaddrinfo(found);
    return listener;
}

static int parse_and_open(struct arena *arena, const char *address, struct error *error)
{
    const char *colon = strrchr(address, ':');
    long port;
    if (!colon || !text_to_count(colon + 1, UINT16_MAX, &port)) {
        fail(error, "write it as HOST:PORT");
        return -1;
    }
    bool bracketed = address[0] == '[' && colon[-1] == ']';
    const char *host =
        arena_strndup(arena, address + bracketed, (size_t)(colon - address) - (bracketed ? 2 : 0));
    if (*host)
        return open_host(host, colon + 1, error);
    /* "::" takes the connections of both families, but a kernel may have no IPv6. */
    int listener = open_host("::", colon + 1, error);
    return listener >= 0 ? listener : open_host("0.0.0.0", colon + 1, error);
}

int listen_on(struct arena *arena, const char *address, const char **bound, struct error *error)
{
    int listener = parse_and_open(arena, address, error);
    if (listener < 0)
        fail_in(error, "cannot listen on %s", address);
    else
        *bound = bound_address(arena, listener);
    return listener;
}
