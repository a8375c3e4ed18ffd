#include "lib/base/error.h" /* Before Check, which has a macro called fail. */
#include "lib/base/thread.h"
#include "lib/registry/registry.h"
#include "test/unit/suite.h"
#include "webhook/controller/workqueue.h"

#include <stdatomic.h>

static struct workqueue *queue;

static void setup(void)
{
    queue = workqueue_new(8);
}

static void teardown(void)
{
    workqueue_free(queue);
}

static void add(const char *app, millis delay)
{
    workqueue_add(queue, (struct job_key){SCOPE_APPLICATION, "ns", app, registry_launchers[0]},
                  delay);
}

static struct work take(const char *app)
{
    struct work work;
    ck_assert(workqueue_take(queue, &work));
    ck_assert_pstr_eq(work.key.name, app);
    return work;
}

START_TEST(a_key_is_queued_once_and_keeps_its_place)
{
    add("a", 0);
    add("b", 0);
    add("a", 0);
    add(NULL, 0);
    ck_assert_uint_eq(workqueue_depth(queue), 2);
    take("a");
    take("b");
    ck_assert_uint_eq(workqueue_depth(queue), 0);
}

START_TEST(namespaces_take_turns_and_none_gets_every_thread)
{
    workqueue_free(queue);
    queue = workqueue_new(2);
    add("a", 0);
    add("b", 0);
    add("c", 0);
    workqueue_add(queue, (struct job_key){SCOPE_RUN, "other", "x"}, 0);
    struct work first = take("a");
    take("x");
    take("b");
    workqueue_add(queue, (struct job_key){SCOPE_RUN, "other", "y"}, 0);
    take("y");
    workqueue_done(queue, &first, true);
    take("c");
}

START_TEST(keys_that_only_look_alike_are_apart)
{
    workqueue_add(queue, (struct job_key){SCOPE_RUN, "ns", "a"}, 0);
    workqueue_add(queue, (struct job_key){SCOPE_APPLICATION, "n", "sa", registry_launchers[0]}, 0);
    add("a", 0);
    ck_assert_uint_eq(workqueue_depth(queue), 3);
    struct work work = take("a");
    ck_assert_str_eq(work.key.namespace, "ns");
    ck_assert_int_eq(work.key.scope, SCOPE_RUN);
}

START_TEST(a_key_that_is_added_during_its_work_comes_round_afterwards)
{
    add("a", 0);
    struct work work = take("a");
    add("a", 0);
    ck_assert_uint_eq(workqueue_depth(queue), 0);
    workqueue_done(queue, &work, true);
    work = take("a");
    workqueue_done(queue, &work, true);
    ck_assert_uint_eq(workqueue_depth(queue), 0);
}

START_TEST(the_shorter_of_two_delays_holds)
{
    millis started = clock_now();
    add("never", DAY);
    add("a", DAY);
    add("a", 30);
    add("a", HOUR);
    take("a");
    ck_assert_int_ge(clock_now() - started, 30);
}

START_TEST(unfinished_work_waits_twice_as_long_each_time)
{
    add("a", 0);
    struct work work = take("a");
    for (millis pause = 250; pause <= 500; pause *= 2) {
        millis started = clock_now();
        workqueue_done(queue, &work, false);
        work = take("a");
        ck_assert_int_ge(clock_now() - started, pause);
    }
    workqueue_done(queue, &work, false);
    add("a", 0);
    ck_assert_uint_eq(workqueue_depth(queue), 1);
}

enum { KEYS = 3, ROUNDS = 2000 };
static atomic_int asked[KEYS], handled[KEYS], workers_on[KEYS];
static atomic_bool shared;

static void *work_until_closed(void *unused)
{
    for (struct work work; workqueue_take(queue, &work); workqueue_done(queue, &work, true)) {
        int key = work.key.name[0] - 'a';
        if (workers_on[key]++)
            shared = true;
        int round = asked[key];
        sched_yield();
        handled[key] = round;
        workers_on[key]--;
    }
    return unused;
}

START_TEST(threads_never_share_a_key_nor_miss_its_last_change)
{
    pthread_t workers[4];
    for (size_t i = 0; i < COUNT(workers); i++)
        workers[i] = thread_start("worker", work_until_closed, NULL);
    for (int i = 0; i < KEYS * ROUNDS; i++) {
        asked[i % KEYS]++;
        add((char[]){(char)('a' + i % KEYS), '\0'}, i % 2);
    }
    for (int key = 0; key < KEYS; key++)
        while (handled[key] != ROUNDS)
            thread_sleep(1);
    workqueue_close(queue);
    for (size_t i = 0; i < COUNT(workers); i++)
        pthread_join(workers[i], NULL);
    ck_assert(!shared);
}

Suite *test_suite(void)
{
    Suite *suite = suite_create("workqueue");
    TCase *tests = tcase_create("all");
    tcase_add_checked_fixture(tests, setup, teardown);
    tcase_add_test(tests, a_key_is_queued_once_and_keeps_its_place);
    tcase_add_test(tests, namespaces_take_turns_and_none_gets_every_thread);
    tcase_add_test(tests, keys_that_only_look_alike_are_apart);
    tcase_add_test(tests, a_key_that_is_added_during_its_work_comes_round_afterwards);
    tcase_add_test(tests, the_shorter_of_two_delays_holds);
    tcase_add_test(tests, unfinished_work_waits_twice_as_long_each_time);
    tcase_add_test(tests, threads_never_share_a_key_nor_miss_its_last_change);
    suite_add_tcase(suite, tests);
    return suite;
}
