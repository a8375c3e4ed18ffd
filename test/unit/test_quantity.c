#include "lib/base/quantity.h"
#include "test/unit/suite.h"

static const struct {
    const char *text, *plain, *binary;
} spellings[] = {
    {"0", "0", "0"},
    {"+2", "2", "2"},
    {"2000m", "2", "2"},
    {".5", "500m", "500m"},
    {"1.", "1", "1"},
    {"1.005", "1005m", "1005m"},
    {"1n", "1m", "1m"},
    {"1001u", "2m", "2m"},
    {"1k", "1000", "1000"},
    {"1.5Gi", "1610612736", "1536Mi"},
    {"0.1Ki", "102400m", "102400m"},
    {"12e3", "12000", "12000"},
    {"1E", "1000000000000000000", "976562500000000Ki"},
    {"1E-2", "10m", "10m"},
    {"7Ei", "8070450532247928832", "7Ei"},
    {"8Ei", "9223372036854775807", "9223372036854775807"},
    {"99999999999999999999999999Ei", "9223372036854775807", "9223372036854775807"},
    {"1e2147483647", "9223372036854775807", "9223372036854775807"},
    {"1e-2147483647", "1m", "1m"},
    {"0e2147483647", "0", "0"},
    {"1.000000000000000000000000000001", "1001m", "1001m"},
    {"9223372036854775806001m", "9223372036854775806001m", "9223372036854775806001m"},
};

START_TEST(a_quantity_is_rounded_up_capped_and_written_simply)
{
    ARENA(arena);
    quantity value;
    ck_assert(quantity_parse(spellings[_i].text, &value));
    ck_assert_str_eq(quantity_format(arena, value, false), spellings[_i].plain);
    ck_assert_str_eq(quantity_format(arena, value, true), spellings[_i].binary);
}

static const char *const refused[] = {NULL, "",      ".",     "-1",   "1K",
                                      "1g", "1gi",   "1 ",    " 1",   "1Mib",
                                      "1e", "1e1.5", "1.2.3", "0x10", "1e2147483648"};

START_TEST(other_text_is_refused)
{
    quantity value;
    ck_assert(!quantity_parse(refused[_i], &value));
}

START_TEST(a_json_number_means_what_was_written)
{
    ARENA(arena);
    quantity value;
    ck_assert(quantity_from_json(arena_json(arena, json_real(0.1)), &value) && value == 100);
    ck_assert(quantity_from_json(arena_json(arena, json_real(1e300)), &value) &&
              value == QUANTITY_MAX);
    ck_assert(quantity_from_json(arena_json(arena, json_integer(3)), &value) && value == 3000);
    ck_assert(!quantity_from_json(arena_json(arena, json_integer(INT64_MIN)), &value));
    ck_assert(!quantity_from_json(json_true(), &value));
}

Suite *test_suite(void)
{
    Suite *suite = suite_create("quantity");
    TCase *tests = tcase_create("all");
    tcase_add_loop_test(tests, a_quantity_is_rounded_up_capped_and_written_simply, 0,
                        COUNT(spellings));
    tcase_add_loop_test(tests, other_text_is_refused, 0, COUNT(refused));
    tcase_add_test(tests, a_json_number_means_what_was_written);
    suite_add_tcase(suite, tests);
    return suite;
}
