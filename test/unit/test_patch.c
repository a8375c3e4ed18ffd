#include "lib/base/json.h"
#include "lib/base/manifest.h"
#include "lib/base/patch.h"
#include "test/unit/suite.h"

/* Written as YAML, which needs no quotes. */
static const char *const cases[] = {
    "document: {a: {b: 1}}\nchanges: {a: {b: 1, c: null}, d: {e: null}}",
    "document: {a: {b: 1}}\nchanges: {a: {b: 2, c: x}}\n"
    "patch: [{op: add, path: /a/b, value: 2}, {op: add, path: /a/c, value: x}]",
    "document: {}\nchanges: {a: {b: {c: 1, d: null}}}\npatch: [{op: add, path: /a, value: {b: {c: "
    "1}}}]",
    "document: {a: null}\nchanges: {a: {b: 1}}\npatch: [{op: add, path: /a, value: {b: 1}}]",
    "document: {a: [1]}\nchanges: {a: {b: 1}}\npatch: [{op: add, path: /a, value: {b: 1}}]",
    "document: {a: [1, 2]}\nchanges: {a: [1]}\npatch: [{op: add, path: /a, value: [1]}]",
    "document: {a: {b: 1}}\nchanges: {a: {b: null}}\npatch: [{op: remove, path: /a/b}]",
    "document: {a: {}}\nchanges: {a: {'~1/\"é': \"\\n\\\\\"}}\n"
    "patch: [{op: add, path: '/a/~01~1\"é', value: \"\\n\\\\\"}]",
};

START_TEST(the_fewest_operations_are_written_and_a_cut_patch_is_a_failure)
{
    ARENA(arena);
    struct list parsed = {0};
    struct error error;
    ck_assert(manifests_parse(arena, "case", cases[_i], strlen(cases[_i]), &parsed, &error));
    const json_t *test = ((const struct manifest *)parsed.items[0])->object;
    const json_t *document = json_at(test, "document");
    const json_t *patch = json_at(test, "patch");

    AUTO(buffer_free) struct buffer out = {.limit = MIB};
    ck_assert(patch_write(&out, document, json_at(test, "changes")));
    ck_assert_pstr_eq(out.data, patch ? json_format(arena, patch) : NULL);
    for (size_t limit = 0; limit <= out.length; limit++) {
        AUTO(buffer_free) struct buffer tight = {.limit = limit};
        ck_assert_int_eq(patch_write(&tight, document, json_at(test, "changes")),
                         limit == out.length);
    }
}

Suite *test_suite(void)
{
    Suite *suite = suite_create("patch");
    TCase *tests = tcase_create("all");
    tcase_add_loop_test(tests, the_fewest_operations_are_written_and_a_cut_patch_is_a_failure, 0,
                        COUNT(cases));
    suite_add_tcase(suite, tests);
    return suite;
}
