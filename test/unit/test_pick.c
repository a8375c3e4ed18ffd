/* The limits and the errors. That pick agrees with jansson is shown by test/fuzz/fuzz_pick.c. */
#include "lib/base/json.h"
#include "lib/base/pick.h"
#include "test/unit/scratch.h"
#include "test/unit/suite.h"

static const struct shape shape[] = {{"a"}, {"b", SHAPE({"c"})}, {0}};
static struct error error;

static const char *picked(const char *text)
{
    json_auto_t *json = pick(text, strlen(text), shape, &error);
    return json ? json_format(scratch_arena(), json) : NULL;
}

static const char *repeat(const char *text, size_t times)
{
    char *start = arena_alloc(scratch_arena(), times + 1, strlen(text));
    for (char *end = start; times; times--)
        end = stpcpy(end, text);
    return start;
}

#define FORMAT(...) arena_printf(scratch_arena(), __VA_ARGS__)

static const struct {
    const char *text, *kept;
} readings[] = {
    {"{\"z\":1, \"a\":{\"z\":2}, \"b\":[{\"c\":3,\"z\":4}, 5]}",
     "{\"a\":{\"z\":2},\"b\":[{\"c\":3},5]}"},
    {"{\"a\":1,\"\\u0061\":2}", "{\"a\":2}"},
    {"{\"z\":\"\\\\\",\"a\":\"}\\\"\"}", "{\"a\":\"}\\\"\"}"},
    {"{\"a\":10000000000000000000}", "{\"a\":1e19}"},
};

START_TEST(only_the_shape_is_kept)
{
    ck_assert_pstr_eq(picked(readings[_i].text), readings[_i].kept);
}

static const struct {
    const char *text, *message;
} mistakes[] = {
    {"", "an object at byte 0"},
    {"[]", "an object at byte 0"},
    {"{} {}", "the end at byte 3"},
    {"{\"z\":1,}", "a key at byte 7"},
    {"{\"z\" 1}", "a colon at byte 5"},
    {"{\"z\":01}", "a value at byte 5"},
    {"{\"z\":[1}", "a comma or ] at byte 7"},
    {"{\"z\":\"\\ud800\"}", "a valid string at byte 5"},
    {"{\"z\":\"\xc0\x80\"}", "a valid string at byte 5"},
    {"{\"z\":\"unfinished\\", "a valid string at byte 5"},
    {"{\"\\u0000\":1}", "a key without NUL"},
};

START_TEST(a_mistake_is_found_even_in_a_field_that_is_skipped)
{
    ck_assert_ptr_null(picked(mistakes[_i].text));
    assert_contains(error.message, mistakes[_i].message);
}

static const char *nested(size_t depth)
{
    return FORMAT("{\"z\":%s%s}", repeat("[", depth - 1), repeat("]", depth - 1));
}

START_TEST(each_limit_is_where_it_is_said_to_be)
{
    ck_assert_ptr_nonnull(picked(nested(PICK_MAX_DEPTH)));
    ck_assert_ptr_null(picked(nested(PICK_MAX_DEPTH + 1)));
    ck_assert_ptr_nonnull(picked(FORMAT("{\"a\":[%s0]}", repeat("0,", PICK_MAX_VALUES - 3))));
    ck_assert_ptr_null(picked(FORMAT("{\"a\":[%s0]}", repeat("0,", PICK_MAX_VALUES - 2))));
    ck_assert_ptr_nonnull(picked(FORMAT("{\"a\":\"%s\"}", repeat("x", PICK_MAX_TEXT - 8))));
    ck_assert_ptr_null(picked(FORMAT("{\"a\":\"%s\"}", repeat("x", PICK_MAX_TEXT))));
}

/* From a list to the same with each item between < and >. */
static const struct pair lists[] = {
    {"{\"items\":[]}", "{\"items\":[]}"},
    {"{\"m\":{\"a\":{},\"b\":[{}]},\"items\":[{}, {\"a\":[{}]}]}",
     "{\"m\":{\"a\":{},\"b\":[{}]},\"items\":[<{}>, <{\"a\":[{}]}>]}"},
    {"{\"[\":\"[{\",\"items\":[{\"a\":\"é and so on }]\\\"}\\\\\"},{}],\"m\":{\"a\":{}}}",
     "{\"[\":\"[{\",\"items\":[<{\"a\":\"é and so on }]\\\"}\\\\\"}>,<{}>],\"m\":{\"a\":{}}}"},
};

static const char *split_in_steps(const char *text, size_t step)
{
    struct pick_splitter splitter = {0};
    const char *marked = "", *item = "";
    while (*text) {
        struct pick_part part = pick_split(&splitter, text, strnlen(text, step));
        const char **grown = part.type == PICK_OUTSIDE ? &marked : &item;
        *grown = FORMAT("%s%.*s", *grown, (int)part.length, text);
        if (part.type == PICK_ITEM_END) {
            marked = FORMAT("%s<%s>", marked, item);
            item = "";
        }
        text += part.length;
    }
    return marked;
}

START_TEST(items_are_found_wherever_the_text_is_cut)
{
    for (size_t step = 1; step <= strlen(lists[_i].key); step++)
        ck_assert_str_eq(split_in_steps(lists[_i].key, step), lists[_i].value);
}

Suite *test_suite(void)
{
    Suite *suite = suite_create("pick");
    TCase *tests = tcase_create("all");
    tcase_add_checked_fixture(tests, scratch_setup, scratch_teardown);
    tcase_add_loop_test(tests, only_the_shape_is_kept, 0, COUNT(readings));
    tcase_add_loop_test(tests, a_mistake_is_found_even_in_a_field_that_is_skipped, 0,
                        COUNT(mistakes));
    tcase_add_test(tests, each_limit_is_where_it_is_said_to_be);
    tcase_add_loop_test(tests, items_are_found_wherever_the_text_is_cut, 0, COUNT(lists));
    suite_add_tcase(suite, tests);
    return suite;
}
