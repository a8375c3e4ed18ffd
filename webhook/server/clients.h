/*
 * Keeps slow, idle and greedy clients from crowding out the API server.
 *
 * libmicrohttpd's timeout counts only inactivity, so a trickle never trips it, and at its
 * connection limit it lets new clients hang. So the limits are kept here, and room is made by
 * cutting off an old idle or slow client, never the newcomer. Thread-safe.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum client_state {
    CLIENT_SENDING, /* The handshake, or a request. */
    CLIENT_SERVED,  /* We are working on its request. */
    CLIENT_IDLE,
    CLIENT_STATES,
};

struct clients;
struct client;

struct clients *clients_start(unsigned max_connections);
void clients_stop(struct clients *clients);

/* `socket` must stay open until clients_remove. */
struct client *clients_add(struct clients *clients, int socket);
void clients_remove(struct clients *clients, struct client *client);

/* Going idle also ends the client's charge. */
void clients_set_state(struct clients *clients, struct client *client, enum client_state state);

/*
 * Sets how much memory the client's request holds. If the total is then over the limit, clients
 * that are still sending something larger are cut off. Returns false, and charges nothing, if that
 * is not enough.
 */
bool clients_charge(struct clients *clients, struct client *client, size_t bytes);

/* Whether any client is not idle. */
bool clients_busy(struct clients *clients);

/* Counts a request or connection that met one of our limits. */
void count_refusal(const char *reason);
