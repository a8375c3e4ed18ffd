#include "lib/base/clock.h"
#include "lib/base/memory.h"
#include "test/unit/suite.h"

#include <stdlib.h>

static const struct {
    const char *text;
    millis duration;
} durations[] = {{"0s", 0},        {"250ms", 250},         {"1.5s", 1500},
                 {"1.001s", 1001}, {"1m30s", 90 * SECOND}, {"1m1ms", MINUTE + 1},
                 {"24h", DAY},     {"36500d", 36500 * DAY}};

START_TEST(durations_are_spelled_as_in_go)
{
    millis duration;
    ck_assert(clock_parse_duration(durations[_i].text, &duration));
    ck_assert_int_eq(duration, durations[_i].duration);
}

static const char *const refused[] = {
    "",     "10",   "s",    "-1s",    " 1s", "1s ",    "1e3s",
    "0x1s", "infs", "nans", "1.2.3s", "1w",  "36501d", "99999999999999999999999d"};

START_TEST(other_durations_are_refused)
{
    millis duration;
    ck_assert(!clock_parse_duration(refused[_i], &duration));
}

START_TEST(timestamps_are_in_utc_whatever_the_zone)
{
    setenv("TZ", "XXX-9", 1);
    tzset();
    ck_assert_int_eq(clock_parse_time("2040-02-29T00:00:01Z"), 2214086401);
    struct timestamp stamp = clock_format_time(2214086401);
    ck_assert_str_eq(stamp.text, "2040-02-29T00:00:01Z");
    ck_assert_int_eq(clock_parse_time("2040-02-29"), 0);
    ck_assert_int_eq(clock_parse_time(NULL), 0);
}

START_TEST(jitter_adds_up_to_half)
{
    bool seen[3] = {0};
    for (int i = 0; i < 200; i++) {
        millis delay = clock_jitter(4);
        ck_assert(delay >= 4 && delay <= 6);
        seen[delay - 4] = true;
    }
    ck_assert(seen[0] && seen[1] && seen[2]);
    ck_assert_int_eq(clock_jitter(0), 0);
}

Suite *test_suite(void)
{
    Suite *suite = suite_create("clock");
    TCase *tests = tcase_create("all");
    tcase_add_loop_test(tests, durations_are_spelled_as_in_go, 0, COUNT(durations));
    tcase_add_loop_test(tests, other_durations_are_refused, 0, COUNT(refused));
    tcase_add_test(tests, timestamps_are_in_utc_whatever_the_zone);
    tcase_add_test(tests, jitter_adds_up_to_half);
    suite_add_tcase(suite, tests);
    return suite;
}
