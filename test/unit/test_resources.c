#include "lib/base/resources.h"
#include "lib/spark/pod.h"
#include "test/unit/scratch.h"
#include "test/unit/suite.h"

/* The texts use ' for ", to be readable. */
static const json_t *parse(const char *text)
{
    char *copy = arena_strdup(scratch_arena(), text);
    for (char *quote; (quote = strchr(copy, '\''));)
        *quote = '"';
    const json_t *json = arena_json(scratch_arena(), json_loads(copy, 0, NULL));
    ck_assert_ptr_nonnull(json);
    return json;
}

static struct resources of(const char *text)
{
    return resources_read(scratch_arena(), parse(text));
}

#define assert_is(resources, text)                                                                 \
    ck_assert_str_eq(resources_describe(scratch_arena(), resources), text)

START_TEST(a_list_is_sorted_and_has_no_zeros)
{
    assert_is(of("{'memory': 2048, 'x/y': 2048, 'pods': '0', 'cpu': 0.5}"),
              "cpu 500m, memory 2Ki, x/y 2048");
    assert_is(of("{}"), "nothing");
}

START_TEST(a_bad_entry_is_named_and_the_rest_are_kept)
{
    struct resources read;
    struct error error;
    ck_assert(
        !resources_parse(scratch_arena(), parse("{'memory': '4g', 'cpu': 1}"), &read, &error));
    assert_contains(error.message, "memory: \"4g\"");
    assert_is(read, "cpu 1");
    ck_assert(!resources_parse(scratch_arena(), parse("[]"), &read, &error));
}

START_TEST(arithmetic_stays_between_zero_and_the_largest_quantity)
{
    ARENA(arena);
    struct resources a = of("{'a': 5, 'b': 1}");
    struct resources b = of("{'b': 2, 'c': 3}");
    struct resources huge = of("{'a': '8Ei'}");
    assert_is(resources_add(arena, a, 2, b), "a 5, b 5, c 6");
    assert_is(resources_add(arena, a, 0, b), "a 5, b 1");
    assert_is(resources_add(arena, a, -1, b), "a 5");
    assert_is(resources_add(arena, huge, INT32_MAX, huge), "a 9223372036854775807");
    assert_is(resources_add(arena, huge, INT32_MIN, huge), "nothing");
    assert_is(resources_max(arena, a, b), "a 5, b 2, c 3");
    assert_is(resources_with(arena, a, "a", 0), "b 1");
    assert_is(resources_with(arena, a, "aa", 1), "a 5, aa 1m, b 1");
}

START_TEST(a_missing_resource_is_none_of_it)
{
    ck_assert(resources_fit(of("{'a': 1}"), of("{'a': 1, 'b': 1}")));
    ck_assert(!resources_fit(of("{'a': 1, 'b': '1m'}"), of("{'a': 9}")));
    ck_assert(resources_equal(of("{'a': '1Ki', 'b': 0}"), of("{'a': 1024}")));
    ck_assert(!resources_equal(of("{'a': 1}"), of("{'a': 1, 'b': 1}")));
}

#define ASKS(requests) "{'resources': {'requests': {" requests "}}}"
#define SIDECAR(requests) "{'restartPolicy': 'Always', 'resources': {'requests': {" requests "}}}"

static const struct {
    const char *spec, *requests;
} pods[] = {
    {"{'containers': [" ASKS("'a': 1, 'b': 2") ", {}, " ASKS("'b': 3, 'c': 4") "]}",
     "a 1, b 5, c 4"},
    {"{'initContainers': [" ASKS("'a': 9, 'b': 1") "], 'containers': [" ASKS("'a': 1, 'b': 2") "]}",
     "a 9, b 2"},
    /* An init container runs beside the sidecars before it, and not those after it. */
    {"{'initContainers': [" SIDECAR("'a': 2") ", " ASKS("'a': 9") "]}", "a 11"},
    {"{'initContainers': [" ASKS("'a': 9") ", " SIDECAR("'a': 2") "]}", "a 9"},
    {"{'initContainers': [" SIDECAR("'a': 2") "], 'containers': [" ASKS("'a': 1") "]}", "a 3"},
    {"{'containers': [{'resources': {'requests': {'a': 0}, 'limits': {'a': 5, 'b': 6}}}]}", "b 6"},
    {"{'containers': [" ASKS(
         "'a': 1, 'b': 1") "], 'resources': {'requests': {'a': 4}}, 'overhead': {'a': 1}}",
     "a 5, b 1"},
    {"{'containers': [" ASKS("'a': '7Ei'") ", " ASKS("'a': '7Ei'") "]}", "a 9223372036854775807"},
};

START_TEST(a_pod_counts_as_the_scheduler_counts_it)
{
    assert_is(spark_pod_requests(scratch_arena(), parse(pods[_i].spec)), pods[_i].requests);
}

Suite *test_suite(void)
{
    Suite *suite = suite_create("resources");
    TCase *tests = tcase_create("all");
    tcase_add_checked_fixture(tests, scratch_setup, scratch_teardown);
    tcase_add_test(tests, a_list_is_sorted_and_has_no_zeros);
    tcase_add_test(tests, a_bad_entry_is_named_and_the_rest_are_kept);
    tcase_add_test(tests, arithmetic_stays_between_zero_and_the_largest_quantity);
    tcase_add_test(tests, a_missing_resource_is_none_of_it);
    tcase_add_loop_test(tests, a_pod_counts_as_the_scheduler_counts_it, 0, COUNT(pods));
    suite_add_tcase(suite, tests);
    return suite;
}
