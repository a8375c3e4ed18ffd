/* The client against a loopback server that misbehaves. test/e2e has it against the real one. */
#include "lib/base/metrics.h"
#include "lib/base/text.h"
#include "lib/base/thread.h"
#include "lib/kube/body.h"
#include "lib/kube/client.h"
#include "lib/kube/pool.h"
#include "test/unit/scratch.h"
#include "test/unit/suite.h"

#include <netinet/in.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static struct arena *arena;
static struct kube_client *client;
static struct error error;

static struct {
    int listener;
    pthread_t acceptor;
    struct peer {
        int socket, number;
        pthread_t thread;
    } peers[4 * KUBE_POOL_SIZE];
    atomic_int connections, requests, held;
    atomic_int silent_below; /* Connections with a lower number no longer answer. */
    atomic_bool released;
} server;

static void say(const struct peer *peer, const char *text)
{
    send(peer->socket, text, strlen(text), MSG_NOSIGNAL);
}

static void reply(const struct peer *peer, const char *status, const char *body)
{
    ARENA(scratch);
    say(peer, arena_printf(scratch, "HTTP/1.1 %s\r\nContent-Length: %zu\r\n\r\n%s", status,
                           strlen(body), body));
}

static void stream(const struct peer *peer, const char *request)
{
    ARENA(scratch);
    say(peer, "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n");
    say(peer, "2\r\non\r\n8\r\ne\n\ntwo\nt\r\n4\r\nhree\r\n");
    if (strstr(request, "/huge")) {
        say(peer, "1800000\r\n");
        say(peer, memset(arena_alloc(scratch, 24 * MIB + 1, 1), 'x', 24 * MIB));
    } else if (strstr(request, "/cut")) {
        shutdown(peer->socket, SHUT_RDWR);
    } else if (!strstr(request, "/endless")) {
        say(peer, "0\r\n\r\n");
    }
}

static void answer(const struct peer *peer, const char *request)
{
    int number = ++server.requests;
    if (strstr(request, "/hold")) {
        server.held++;
        while (!server.released && thread_sleep(1))
            continue;
    }
    if (strstr(request, "/stream"))
        stream(peer, request);
    else if (!strstr(request, "Bearer good\r\n"))
        reply(peer, "401 No", request);
    else if (strstr(request, "/missing"))
        reply(peer, "404 No", "{\"kind\": \"Status\", \"message\": \"pods \\\"p\\\" not found\"}");
    else if (strstr(request, "/terminating"))
        reply(peer, "403 No",
              "{\"kind\": \"Status\", \"message\": \"no\", \"details\": "
              "{\"causes\": [{\"reason\": \"NamespaceTerminating\"}]}}");
    else if (strstr(request, "/busy") && number == 1)
        reply(peer, "429 No\r\nRetry-After: 1", "wait");
    else if (strstr(request, "/closed"))
        reply(peer, "503 No\r\nRetry-After: 3600", "");
    else if (strstr(request, "/list"))
        reply(peer, "200 OK", "{\"items\":[{\"a\":1},{}],\"metadata\":{}}");
    else if (strstr(request, "/broken"))
        reply(peer, "500 No", "");
    else
        reply(peer, "200 OK", "{}");
}

static void *converse(void *context)
{
    const struct peer *peer = context;
    char request[1024];
    for (ssize_t length; (length = read(peer->socket, request, sizeof request - 1)) > 0;) {
        request[length] = '\0';
        if (peer->number >= server.silent_below)
            answer(peer, request);
    }
    return NULL;
}

static void *accept_all(void *unused)
{
    for (int socket; (socket = accept(server.listener, NULL, NULL)) >= 0;) {
        int number = server.connections++;
        struct peer *peer = &server.peers[number];
        *peer = (struct peer){socket, number};
        peer->thread = thread_start("peer", converse, peer);
    }
    return unused;
}

static void setup(void)
{
    scratch_setup();
    arena = scratch_arena();
    struct sockaddr_in address = {AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t size = sizeof address;
    server.listener = socket(AF_INET, SOCK_STREAM, 0);
    ck_assert(!bind(server.listener, (struct sockaddr *)&address, size) &&
              !listen(server.listener, SOMAXCONN) &&
              !getsockname(server.listener, (struct sockaddr *)&address, &size));
    server.acceptor = thread_start("acceptor", accept_all, NULL);
    scratch_write("token", "good");
    const char *config =
        arena_printf(arena,
                     "contexts: [{name: x, context: {cluster: c, user: u}}]\n"
                     "clusters: [{name: c, cluster: {server: 'http://127.0.0.1:%d'}}]\n"
                     "users: [{name: u, user: {tokenFile: token}}]\n",
                     ntohs(address.sin_port));
    client = kube_client_new(scratch_write("config", config), "x", &error);
    ck_assert_msg(client, "%s", error.message);
}

static void teardown(void)
{
    kube_client_free(&client);
    shutdown(server.listener, SHUT_RDWR);
    pthread_join(server.acceptor, NULL);
    for (int i = 0; i < server.connections; i++)
        pthread_join(server.peers[i].thread, NULL);
    scratch_teardown();
}

static bool get_within(const char *path, millis time, struct error *problem)
{
    struct kube_call call = {.path = path, .deadline = clock_now() + time};
    return kube_send(client, &call, NULL, problem);
}

static bool get(const char *path)
{
    return get_within(path, 30 * SECOND, &error);
}

static const char *const names[][2] = {
    {"pi-driver", "pi-driver"},
    {"a b?c#d&é", "a%20b%3Fc%23d%26%C3%A9"},
    {"", "%27%27"},
    {".", "%27.%27"},
    {"..", "%27..%27"},
    {"../p/exec", "%27..%3Fp%3Fexec%27"},
    {"%2e", "%27%3F2e%27"},
};

START_TEST(a_name_stays_one_segment)
{
    const struct kube_resource pods = {"/api/v1", "pods"};
    const char *name = names[_i][0];
    const char *sent = names[_i][1];
    ck_assert_str_eq(kube_path(arena, &pods, name, name),
                     arena_printf(arena, "/api/v1/namespaces/%s/pods/%s", sent, sent));
    ck_assert_str_eq(kube_path(arena, &pods, NULL, NULL), "/api/v1/pods");
}
END_TEST

START_TEST(refusals_are_reported_and_counted_on_one_connection)
{
    ck_assert(!get("/missing"));
    ck_assert_int_eq(error.status, HTTP_NOT_FOUND);
    ck_assert_str_eq(error.message, "pods \"p\" not found");
    ck_assert(!get("/broken"));
    ck_assert_int_eq(error.status, 500);
    ck_assert(get("/"));
    ck_assert_int_eq(server.requests, 3);
    ck_assert_int_eq(server.connections, 1);

    AUTO(buffer_free) struct buffer metrics = {.limit = MIB};
    metrics_render(&metrics);
    assert_contains(metrics.data, "spark_gang_api_requests_total{verb=\"GET\",code=\"404\"} 1\n");
}
END_TEST

START_TEST(a_refusal_keeps_its_cause_until_the_next_failure)
{
    ck_assert(!get("/terminating"));
    fail_in(&error, "context");
    ck_assert_int_eq(error.status, HTTP_FORBIDDEN);
    ck_assert_str_eq(error.cause, "NamespaceTerminating");
    ck_assert_str_eq(error.message, "context: no");
    ck_assert(!get("/missing"));
    ck_assert_str_eq(error.cause, "");
}
END_TEST

START_TEST(an_answer_stays_within_its_ceiling)
{
    AUTO(buffer_free) struct buffer response = {.limit = 1};
    struct kube_call call = {.path = "/", .deadline = INT64_MAX};
    ck_assert(!kube_send(client, &call, &response, &error));
    ck_assert_int_eq(error.status, HTTP_TOO_LARGE);
}
END_TEST

START_TEST(retry_after_is_honoured_while_there_is_time)
{
    AUTO(buffer_free) struct buffer response = {.limit = MIB};
    struct kube_call call = {.path = "/busy", .deadline = INT64_MAX};
    millis started = clock_now();
    ck_assert(kube_send(client, &call, &response, &error));
    ck_assert_int_ge(clock_now() - started, SECOND);
    ck_assert_str_eq(response.data, "{}");
    ck_assert(!get("/closed"));
    ck_assert_int_eq(error.status, 503);
    ck_assert_int_eq(server.requests, 3);
}
END_TEST

START_TEST(a_401_is_retried_only_with_another_token)
{
    kube_client_free(&client);
    scratch_write("token", "hunter2");
    client = kube_client_new(scratch_path("config"), "x", &error);
    ck_assert(!get("/"));
    ck_assert_int_eq(error.status, 401);
    ck_assert_ptr_null(strstr(error.message, "hunter2"));
    ck_assert_int_eq(server.requests, 1);
    scratch_write("token", "good");
    ck_assert(get("/"));
    ck_assert_int_eq(server.requests, 3);
}
END_TEST

static void *hold(void *unused)
{
    struct error problem;
    return get_within("/hold", 30 * SECOND, &problem) ? &server : unused;
}

static void start_holding(pthread_t *threads, size_t count)
{
    for (size_t i = 0; i < count; i++)
        threads[i] = thread_start("caller", hold, NULL);
    while (server.held < KUBE_POOL_SIZE)
        thread_sleep(1);
}

static void finish_holding(const pthread_t *threads, size_t count)
{
    server.released = true;
    for (size_t i = 0; i < count; i++) {
        void *succeeded;
        pthread_join(threads[i], &succeeded);
        ck_assert_ptr_nonnull(succeeded);
    }
}

static const char *lines;

static bool collect(void *context, const char *line, size_t length, struct error *problem)
{
    lines = arena_printf(arena, "%s%.*s|", lines, (int)length, line);
    if (text_is(context, "stop"))
        threads_stop();
    /* The parentheses avoid Check's macro of the same name. */
    return !text_is(context, line) || (fail)(problem, "had enough");
}

static bool follow(const char *path, const char *instruction)
{
    struct kube_call call = {.path = path, .deadline = INT64_MAX};
    lines = "";
    return kube_stream(client, &call, collect, (void *)instruction, &error);
}

START_TEST(calls_queue_for_a_full_pool_and_streams_do_not)
{
    pthread_t threads[KUBE_POOL_SIZE + 8];
    start_holding(threads, COUNT(threads));
    ck_assert(!get_within("/", 100, &error));
    assert_contains(error.message, "timed out waiting for a free connection");
    ck_assert(follow("/stream", NULL));
    finish_holding(threads, COUNT(threads));
    ck_assert_int_eq(server.connections, KUBE_POOL_SIZE + 1);
}
END_TEST

START_TEST(silent_connections_cost_one_call)
{
    pthread_t threads[KUBE_POOL_SIZE];
    start_holding(threads, COUNT(threads));
    finish_holding(threads, COUNT(threads));
    server.silent_below = KUBE_POOL_SIZE;
    ck_assert(!get_within("/", 100, &error));
    ck_assert_int_eq(error.status, 0);
    server.released = false;
    server.held = 0;
    start_holding(threads, COUNT(threads));
    finish_holding(threads, COUNT(threads));
}
END_TEST

START_TEST(the_pool_reuses_its_newest_and_closes_its_oldest)
{
    struct kube_pool *pool = kube_pool_new(arena);
    CURLM *oldest = kube_pool_take(pool, INT64_MAX, &error);
    CURLM *newest = kube_pool_take(pool, INT64_MAX, &error);
    kube_pool_return(pool, oldest);
    millis between = clock_now();
    thread_sleep(5);
    kube_pool_return(pool, newest);
    for (int round = 0; round < 2; round++) {
        ck_assert_ptr_eq(kube_pool_take(pool, INT64_MAX, &error), newest);
        kube_pool_return(pool, newest);
        kube_pool_close_idle(pool, between);
    }
    kube_pool_close_idle(pool, INT64_MAX);
}
END_TEST

static const struct {
    const char *path, *instruction, *lines, *failure;
} streams[] = {
    {"/stream", NULL, "one|two|three|", NULL},
    {"/stream", "one", "one|", "had enough"},
    {"/stream/cut", NULL, "one|two|", "API server 127.0.0.1:"},
    {"/stream/huge", NULL, "one|two|", "more than 25165824 bytes"},
    {"/stream/endless", "stop", "one|two|", "shutting down"},
    {"/missing", NULL, "", "not found"},
};

START_TEST(a_stream_delivers_only_whole_lines)
{
    ck_assert_int_eq(follow(streams[_i].path, streams[_i].instruction), !streams[_i].failure);
    ck_assert_str_eq(lines, streams[_i].lines);
    if (streams[_i].failure)
        assert_contains(error.message, streams[_i].failure);
}
END_TEST

START_TEST(a_list_is_delivered_item_by_item)
{
    AUTO(buffer_free) struct buffer rest = {.limit = MIB};
    struct kube_call call = {.path = "/list", .deadline = INT64_MAX};
    lines = "";
    ck_assert(kube_send_list(client, &call, collect, NULL, &rest, &error));
    ck_assert_str_eq(lines, "{\"a\":1}|{}|");
    ck_assert_str_eq(rest.data, "{\"items\":[0,0],\"metadata\":{}}");
}
END_TEST

START_TEST(only_large_pieces_wait_for_one_another)
{
    struct kube_call call = {.deadline = 0}; /* So whoever has to wait fails at once. */
    struct kube_exchange exchange = {.call = &call, .on_line = collect};
    struct kube_body bodies[] = {kube_body_new(&exchange), kube_body_new(&exchange),
                                 kube_body_new(&exchange)};
    const char *large = arena_alloc(arena, MIB, 1);
    ck_assert(kube_body_take(&bodies[0], large, MIB, &error));
    ck_assert(kube_body_take(&bodies[1], large, MIB, &error));
    ck_assert(kube_body_take(&bodies[2], large, MIB / 16, &error));
    ck_assert(!kube_body_take(&bodies[2], large, MIB, &error));
    assert_contains(error.message, "waiting for room for a large object");

    lines = "";
    ck_assert(kube_body_take(&bodies[0], "\n", 1, &error));
    ck_assert(kube_body_take(&bodies[2], large, MIB, &error));
    kube_body_free(&bodies[1]); /* As when its connection breaks. */
    ck_assert(kube_body_take(&bodies[0], large, MIB, &error));
    for (size_t i = 0; i < COUNT(bodies); i++)
        kube_body_free(&bodies[i]);
}
END_TEST

Suite *test_suite(void)
{
    TCase *tests = tcase_create("client");
    tcase_add_checked_fixture(tests, setup, teardown);
    tcase_add_loop_test(tests, a_name_stays_one_segment, 0, COUNT(names));
    tcase_add_test(tests, refusals_are_reported_and_counted_on_one_connection);
    tcase_add_test(tests, a_refusal_keeps_its_cause_until_the_next_failure);
    tcase_add_test(tests, an_answer_stays_within_its_ceiling);
    tcase_add_test(tests, retry_after_is_honoured_while_there_is_time);
    tcase_add_test(tests, a_401_is_retried_only_with_another_token);
    tcase_add_test(tests, calls_queue_for_a_full_pool_and_streams_do_not);
    tcase_add_test(tests, silent_connections_cost_one_call);
    tcase_add_test(tests, the_pool_reuses_its_newest_and_closes_its_oldest);
    tcase_add_loop_test(tests, a_stream_delivers_only_whole_lines, 0, COUNT(streams));
    tcase_add_test(tests, a_list_is_delivered_item_by_item);
    tcase_add_test(tests, only_large_pieces_wait_for_one_another);
    Suite *suite = suite_create("kube client");
    suite_add_tcase(suite, tests);
    return suite;
}
