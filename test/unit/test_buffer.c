#include "lib/base/buffer.h"
#include "test/unit/scratch.h"
#include "test/unit/suite.h"

#include <stdint.h>

START_TEST(an_append_that_would_pass_the_ceiling_adds_nothing)
{
    AUTO(buffer_free) struct buffer buffer = {.limit = 4};
    ck_assert(buffer_append(&buffer, "ab", 2));
    ck_assert(!buffer_append(&buffer, "cde", 3));
    ck_assert(!buffer_append(&buffer, "c", SIZE_MAX));
    ck_assert(!buffer_printf(&buffer, "%d", 100));
    ck_assert(!buffer_quote(&buffer, "c"));
    ck_assert(!buffer_quote(&buffer, "\n"));
    ck_assert(buffer_printf(&buffer, "%d", 10));
    ck_assert_str_eq(buffer.data, "ab10");
}

START_TEST(bytes_survive_growing)
{
    AUTO(buffer_free) struct buffer buffer = {.limit = 5000};
    for (int i = 0; i < 1000; i++)
        ck_assert(buffer_printf(&buffer, "%04d ", i));
    ck_assert_str_eq(buffer.data + 4990, "0998 0999 ");
    buffer_free(&buffer);
    ck_assert(!buffer.data && !buffer.length && buffer.limit == 5000);
}

START_TEST(any_bytes_can_be_quoted)
{
    AUTO(buffer_free) struct buffer buffer = {.limit = MIB};
    ck_assert(buffer_quote(&buffer, "a/b") && buffer_quote(&buffer, "\"\\\x01é") &&
              buffer_quote(&buffer, "\xff"));
    ck_assert_str_eq(buffer.data, "\"a/b\"\"\\\"\\\\\\u0001é\"\"?\"");
}

START_TEST(a_file_is_read_whole_or_is_named_in_the_error)
{
    struct error error;
    AUTO(buffer_free) struct buffer buffer = {.limit = 4};
    ck_assert(buffer_read_file(&buffer, scratch_write("empty", ""), &error));
    ck_assert_str_eq(buffer.data, "");
    ck_assert(!buffer_read_file(&buffer, scratch_write("large", "12345"), &error));
    assert_contains(error.message, "large: larger than 4 bytes");
    ck_assert(!buffer_read_file(&buffer, scratch_path("absent"), &error));
    assert_contains(error.message, "absent: No such file");
    ck_assert(!buffer_read_file(&buffer, "test", &error));
    assert_contains(error.message, "test: Is a directory");
}

Suite *test_suite(void)
{
    Suite *suite = suite_create("buffer");
    TCase *tests = tcase_create("all");
    tcase_add_checked_fixture(tests, scratch_setup, scratch_teardown);
    tcase_add_test(tests, an_append_that_would_pass_the_ceiling_adds_nothing);
    tcase_add_test(tests, bytes_survive_growing);
    tcase_add_test(tests, any_bytes_can_be_quoted);
    tcase_add_test(tests, a_file_is_read_whole_or_is_named_in_the_error);
    suite_add_tcase(suite, tests);
    return suite;
}
