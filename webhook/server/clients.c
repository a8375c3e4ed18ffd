#include "webhook/server/clients.h"

#include "lib/base/metrics.h"
#include "lib/base/table.h"
#include "lib/base/thread.h"

#include <stdlib.h>
#include <sys/socket.h>

#define SENDING_TIME (10 * SECOND)
#define IDLE_TIME (2 * MINUTE) /* Longer than Go's 90 s, so that its clients close first. */
#define CHECK_INTERVAL SECOND
#define MEMORY_LIMIT (32 * MIB)

METRIC(refusals, METRIC_COUNTER, "spark_gang_refused_total",
       "Requests and connections that met a limit.", {"reason"},
       {METRIC_VALUES("api_budget", "body_size", "client_certificate", "connections", "memory",
                      "readers", "request_time", "waiting")});

struct client {
    struct client *prev, *next;
    int socket;
    enum client_state state;
    millis since;
    size_t charge;
    bool cut_off;
};

struct clients {
    unsigned limit;
    pthread_t thread;

    pthread_mutex_t lock; /* Guards the rest, and every client. */
    pthread_cond_t stopped;
    bool stopping;
    struct client *all; /* Not those that were cut off. */
    unsigned count;
    size_t charged;
};

void count_refusal(const char *reason)
{
    metric_add(&refusals, reason, NULL, 1);
}

static void set_charge(struct clients *clients, struct client *client, size_t bytes)
{
    clients->charged = clients->charged - client->charge + bytes;
    client->charge = bytes;
}

static void drop(struct clients *clients, struct client *client)
{
    set_charge(clients, client, 0);
    DL_DELETE(clients->all, client);
    clients->count--;
    client->cut_off = true;
}

/* The server's own thread then sees the end of the stream, and closes the socket. */
static void cut_off(struct clients *clients, struct client *client, const char *reason)
{
    shutdown(client->socket, SHUT_RDWR);
    drop(clients, client);
    if (reason)
        count_refusal(reason);
}

static void *enforce_timeouts(void *context)
{
    struct clients *clients = context;
    LOCK(&clients->lock);
    while (!clients->stopping) {
        millis now = clock_now();
        for (struct client *client = clients->all, *next; client; client = next) {
            next = client->next;
            if (client->state == CLIENT_SENDING && now - client->since > SENDING_TIME)
                cut_off(clients, client, "request_time");
            else if (client->state == CLIENT_IDLE && now - client->since > IDLE_TIME)
                cut_off(clients, client, NULL);
        }
        thread_wait(&clients->stopped, &clients->lock, now + CHECK_INTERVAL);
    }
    return NULL;
}

struct clients *clients_start(unsigned max_connections)
{
    struct clients *clients = must(malloc(sizeof *clients));
    *clients = (struct clients){max_connections, .lock = PTHREAD_MUTEX_INITIALIZER,
                                .stopped = PTHREAD_COND_INITIALIZER};
    clients->thread = thread_start("timeouts", enforce_timeouts, clients);
    return clients;
}

void clients_stop(struct clients *clients)
{
    {
        LOCK(&clients->lock);
        clients->stopping = true;
        pthread_cond_signal(&clients->stopped);
    }
    pthread_join(clients->thread, NULL);
    free(clients);
}

/* The oldest of the sending clients or of the idle ones, whichever are more. */
static struct client *choose_victim(const struct clients *clients)
{
    struct client *oldest[CLIENT_STATES] = {0};
    unsigned counts[CLIENT_STATES] = {0};
    for (struct client *client = clients->all; client; client = client->next) {
        counts[client->state]++;
        if (!oldest[client->state] || client->since < oldest[client->state]->since)
            oldest[client->state] = client;
    }
    return oldest[counts[CLIENT_SENDING] > counts[CLIENT_IDLE] ? CLIENT_SENDING : CLIENT_IDLE];
}

struct client *clients_add(struct clients *clients, int socket)
{
    struct client *client = must(malloc(sizeof *client));
    *client = (struct client){.socket = socket, .state = CLIENT_SENDING, .since = clock_now()};
    LOCK(&clients->lock);
    struct client *victim = clients->count >= clients->limit ? choose_victim(clients) : NULL;
    if (victim)
        cut_off(clients, victim, "connections");
    DL_APPEND(clients->all, client);
    clients->count++;
    return client;
}

void clients_remove(struct clients *clients, struct client *client)
{
    LOCK(&clients->lock);
    if (!client->cut_off)
        drop(clients, client);
    free(client);
}

void clients_set_state(struct clients *clients, struct client *client, enum client_state state)
{
    LOCK(&clients->lock);
    client->state = state;
    client->since = clock_now();
    if (state == CLIENT_IDLE)
        set_charge(clients, client, 0);
}

static struct client *largest_sender(const struct clients *clients)
{
    struct client *largest = NULL;
    for (struct client *client = clients->all; client; client = client->next)
        if (client->state == CLIENT_SENDING && (!largest || client->charge > largest->charge))
            largest = client;
    return largest;
}

bool clients_charge(struct clients *clients, struct client *client, size_t bytes)
{
    LOCK(&clients->lock);
    if (client->cut_off)
        return false;
    set_charge(clients, client, bytes);

    /* Those being served cannot be cut off, so they may fill only half and leave room to read. */
    size_t limit = client->state == CLIENT_SERVED ? MEMORY_LIMIT / 2 : MEMORY_LIMIT;
    while (clients->charged > limit) {
        struct client *largest = largest_sender(clients);
        if (!largest || largest->charge <= bytes) {
            set_charge(clients, client, 0);
            count_refusal("memory");
            return false;
        }
        cut_off(clients, largest, "memory");
    }
    return true;
}

bool clients_busy(struct clients *clients)
{
    LOCK(&clients->lock);
    for (const struct client *client = clients->all; client; client = client->next)
        if (client->state != CLIENT_IDLE)
            return true;
    return false;
}
