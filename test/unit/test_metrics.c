#include "lib/base/metrics.h"
#include "test/unit/scratch.h"
#include "test/unit/suite.h"

#include <string.h>

METRIC(calls, METRIC_COUNTER, "calls_total", "Calls.", {"verb", "result"},
       {METRIC_VALUES("POST", "PUT", "PATCH"), METRIC_VALUES("ok", "error")});
METRIC(starts, METRIC_COUNTER, "starts_total", "Starts.");
METRIC(waits, METRIC_HISTOGRAM, "wait_seconds", "Waits.", {"hook"}, {METRIC_VALUES("driver")});
METRIC(expiry, METRIC_GAUGE, "expiry_seconds", "Expiry.");

#define RENDERED(name)                                                                             \
    AUTO(buffer_free) struct buffer name = {.limit = MIB};                                         \
    metrics_render(&(name))

START_TEST(counters_and_histograms_start_at_zero)
{
    RENDERED(out);
    assert_contains(out.data, "# TYPE calls_total counter\n"
                              "calls_total{verb=\"POST\",result=\"ok\"} 0\n"
                              "calls_total{verb=\"POST\",result=\"error\"} 0\n"
                              "calls_total{verb=\"PUT\",result=\"ok\"} 0\n"
                              "calls_total{verb=\"PUT\",result=\"error\"} 0\n"
                              "calls_total{verb=\"PATCH\",result=\"ok\"} 0\n"
                              "calls_total{verb=\"PATCH\",result=\"error\"} 0\n");
    assert_contains(out.data, "\nstarts_total 0\n");
    assert_contains(out.data, "wait_seconds_bucket{hook=\"driver\",le=\"+Inf\"} 0\n");
    assert_contains(out.data, "wait_seconds_count{hook=\"driver\"} 0\n");
}

START_TEST(a_gauge_appears_only_once_it_is_set)
{
    RENDERED(before);
    ck_assert(!strstr(before.data, "expiry_seconds"));
    metric_set(&expiry, NULL, NULL, 7);
    RENDERED(after);
    assert_contains(after.data, "\nexpiry_seconds 7\n");
}

START_TEST(declared_and_other_values_each_count_in_their_own_series)
{
    char put[] = "PUT"; /* At another address than the declared one. */
    metric_add(&calls, put, "error", 2);
    metric_add(&calls, "PATCH", "late", 1);
    metric_add(&calls, "GET", "ok", 5);
    metric_add(&calls, "PATCH", "late", 2);
    RENDERED(out);
    assert_contains(out.data, "calls_total{verb=\"PUT\",result=\"ok\"} 0\n"
                              "calls_total{verb=\"PUT\",result=\"error\"} 2\n"
                              "calls_total{verb=\"PATCH\",result=\"ok\"} 0\n"
                              "calls_total{verb=\"PATCH\",result=\"error\"} 0\n"
                              "calls_total{verb=\"PATCH\",result=\"late\"} 3\n"
                              "calls_total{verb=\"GET\",result=\"ok\"} 5\n");
}

Suite *test_suite(void)
{
    Suite *suite = suite_create("metrics");
    TCase *tests = tcase_create("all");
    tcase_add_test(tests, counters_and_histograms_start_at_zero);
    tcase_add_test(tests, a_gauge_appears_only_once_it_is_set);
    tcase_add_test(tests, declared_and_other_values_each_count_in_their_own_series);
    suite_add_tcase(suite, tests);
    return suite;
}
