#include "lib/base/text.h"
#include "test/unit/suite.h"

#include <limits.h>

START_TEST(absent_text_equals_only_itself)
{
    ck_assert(text_is(NULL, NULL) && !text_is(NULL, "") && !text_is("", NULL));
    ck_assert(!text_starts(NULL, "") && !text_ends(NULL, ""));
    ck_assert(text_ends("a-pg", "-pg") && !text_ends("pg", "-pg"));
}

START_TEST(splitting_drops_spaces_and_empty_items)
{
    ARENA(arena);
    struct list items = text_split(arena, ", a b ,,\t:c", ",:");
    ck_assert_uint_eq(items.count, 2);
    ck_assert_str_eq(items.items[0], "a b");
    ck_assert_str_eq(items.items[1], "c");
    ck_assert_uint_eq(text_split(arena, NULL, ",").count, 0);
}

static const char *const not_counts[] = {
    NULL, "", "-1", "+1", " 1", "1 ", "0x1", "1.0", "9223372036854775808", "18446744073709551617"};

START_TEST(a_count_is_digits_only_and_never_wraps)
{
    long count = 7;
    ck_assert(!text_to_count(not_counts[_i], LONG_MAX, &count));
    ck_assert_int_eq(count, 7);
}

START_TEST(a_count_may_reach_its_maximum)
{
    long count;
    ck_assert(!text_to_count("11", 10, &count));
    ck_assert(text_to_count("010", 10, &count));
    ck_assert_int_eq(count, 10);
}

START_TEST(control_characters_are_spelled_out_and_other_text_is_not)
{
    ARENA(arena);
    ck_assert_str_eq(text_printable(arena, "\x1b[2J\n\x7f\xc2\x9b£é\xc2"),
                     "\\x1b[2J\\x0a\\x7f\\x9b£é\xc2");
}

START_TEST(text_that_was_cut_inside_a_character_is_still_json)
{
    json_auto_t *whole = text_json("café");
    json_auto_t *cut = text_json("caf\xc3");
    ck_assert_str_eq(json_string_value(whole), "café");
    ck_assert_str_eq(json_string_value(cut), "caf?");
}

START_TEST(a_chained_hash_knows_where_each_text_ends)
{
    ck_assert_uint_ne(text_hash(text_hash(TEXT_HASH_SEED, "ab"), "c"),
                      text_hash(text_hash(TEXT_HASH_SEED, "a"), "bc"));
}

START_TEST(base64_carries_any_bytes)
{
    ARENA(arena);
    const char bytes[100] = "f\0\xff";
    ck_assert_str_eq(text_base64(arena, "fooba", 5), "Zm9vYmE=");
    for (size_t size = 0; size <= sizeof bytes; size++) {
        const char *back = text_unbase64(arena, text_base64(arena, bytes, size));
        ck_assert_mem_eq(back, bytes, size);
        ck_assert_int_eq(back[size], 0);
    }
    ck_assert_ptr_null(text_unbase64(arena, "Zm9v!mE="));
    ck_assert_ptr_null(text_unbase64(arena, "Zm9vY"));
}

Suite *test_suite(void)
{
    Suite *suite = suite_create("text");
    TCase *tests = tcase_create("all");
    tcase_add_test(tests, absent_text_equals_only_itself);
    tcase_add_test(tests, splitting_drops_spaces_and_empty_items);
    tcase_add_loop_test(tests, a_count_is_digits_only_and_never_wraps, 0, COUNT(not_counts));
    tcase_add_test(tests, a_count_may_reach_its_maximum);
    tcase_add_test(tests, control_characters_are_spelled_out_and_other_text_is_not);
    tcase_add_test(tests, text_that_was_cut_inside_a_character_is_still_json);
    tcase_add_test(tests, a_chained_hash_knows_where_each_text_ends);
    tcase_add_test(tests, base64_carries_any_bytes);
    suite_add_tcase(suite, tests);
    return suite;
}
