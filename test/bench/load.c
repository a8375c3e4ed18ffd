/*
 * Posts reviews to a server on loopback, and prints how long the answers took.
 *
 *     load PORT PATH CONNECTIONS REQUESTS FILE
 *
 * FILE has one review per line. Each connection sends its share of the requests, one at a time.
 * Any answer but a 200 that allows the object ends the program with an error.
 */
#include "lib/base/buffer.h"
#include "lib/base/options.h"
#include "lib/base/text.h"
#include "lib/base/thread.h"

#include <openssl/ssl.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_CONNECTIONS = 500, MOST_REQUESTS = 10000000, LONGEST_ANSWER = 256 * 1024 };

struct sender {
    SSL_CTX *tls;
    const char *address;
    struct list requests;
    size_t first, count;
    double *latencies;
    pthread_t thread;
};

static bool is_complete(const char *answer, size_t length)
{
    const char *body = strstr(answer, "\r\n\r\n");
    if (!body)
        return false;
    const char *declared = strcasestr(answer, "content-length:");
    if (!declared || declared > body)
        return text_ends(body, "\r\n0\r\n\r\n");
    size_t head = (size_t)(body - answer) + strlen("\r\n\r\n");
    return length >= head + strtoul(strchr(declared, ':') + 1, NULL, 10);
}

static void exchange(BIO *connection, const char *request, char *answer)
{
    size_t length = 0;
    answer[0] = '\0';
    for (size_t sent = 0, part = 0, size = strlen(request); sent < size; sent += part)
        if (!BIO_write_ex(connection, request + sent, size - sent, &part))
            exit(cannot_run("cannot send a review"));
    while (!is_complete(answer, length)) {
        size_t part;
        if (!BIO_read_ex(connection, answer + length, LONGEST_ANSWER - 1 - length, &part))
            exit(cannot_run("the answer broke off: %s", answer));
        length += part;
        answer[length] = '\0';
    }
    if (!text_starts(answer, "HTTP/1.1 200") || !strstr(answer, "\"allowed\":true"))
        exit(cannot_run("not admitted: %s", answer));
}

static void *send_all(void *context)
{
    struct sender *sender = context;
    char answer[LONGEST_ANSWER];
    BIO *connection = must(BIO_new_ssl_connect(sender->tls));
    BIO_set_conn_hostname(connection, sender->address);
    BIO_set_conn_mode(connection, BIO_SOCK_NODELAY);
    if (BIO_do_connect(connection) != 1)
        exit(cannot_run("cannot connect to %s", sender->address));
    for (size_t i = sender->first; i < sender->first + sender->count; i++) {
        double started = clock_seconds();
        exchange(connection, sender->requests.items[i % sender->requests.count], answer);
        sender->latencies[i] = clock_seconds() - started;
    }
    BIO_free_all(connection);
    return NULL;
}

static struct list read_requests(struct arena *arena, const char *path, const char *file)
{
    AUTO(buffer_free) struct buffer text = {.limit = 256 * MIB};
    struct error error;
    if (!buffer_read_file(&text, file, &error))
        exit(cannot_run("%s", error.message));
    struct list requests = text_split(arena, text.data, "\n");
    for (size_t i = 0; i < requests.count; i++)
        requests.items[i] =
            arena_printf(arena,
                         "POST %s?timeout=10s HTTP/1.1\r\nHost: localhost\r\nContent-Type: "
                         "application/json\r\nContent-Length: %zu\r\n\r\n%s",
                         path, strlen(requests.items[i]), (const char *)requests.items[i]);
    if (!requests.count)
        exit(cannot_run("%s is empty", file));
    return requests;
}

static int ascending(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

int main(int argc, char **argv)
{
    long connections;
    long wanted;
    if (argc != 6 || !text_to_count(argv[3], MOST_CONNECTIONS, &connections) || !connections ||
        !text_to_count(argv[4], MOST_REQUESTS, &wanted) || wanted < connections)
        return cannot_run("usage: load PORT PATH CONNECTIONS REQUESTS FILE");
    ARENA(arena);
    size_t each = (size_t)(wanted / connections);
    size_t total = each * (size_t)connections;
    struct sender model = {must(SSL_CTX_new(TLS_client_method())),
                           arena_printf(arena, "127.0.0.1:%s", argv[1]),
                           read_requests(arena, argv[2], argv[5]), .count = each,
                           .latencies = arena_alloc(arena, total, sizeof(double))};
    /* What the API server chooses, on a processor with AES instructions. */
    SSL_CTX_set_ciphersuites(model.tls, "TLS_AES_128_GCM_SHA256");

    struct sender *senders = arena_alloc(arena, (size_t)connections, sizeof *senders);
    for (long i = 0; i < connections; i++) {
        senders[i] = model;
        senders[i].first = (size_t)i * each;
        senders[i].thread = thread_start("sender", send_all, &senders[i]);
    }
    for (long i = 0; i < connections; i++)
        pthread_join(senders[i].thread, NULL);
    qsort(model.latencies, total, sizeof(double), ascending);
    printf("{\"requests\": %zu, \"p50\": %.9f, \"p99\": %.9f}\n", total, model.latencies[total / 2],
           model.latencies[total * 99 / 100]);
    return EXIT_FINE;
}
