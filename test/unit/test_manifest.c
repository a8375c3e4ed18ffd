#include "lib/base/json.h"
#include "lib/base/manifest.h"
#include "test/unit/suite.h"

#include <string.h>

static struct arena *arena;
static struct list manifests;
static struct error error;

static void setup(void)
{
    arena = arena_new();
    manifests = (struct list){0};
}

static void teardown(void)
{
    arena_release(&arena);
}

static bool parse(const char *text)
{
    return manifests_parse(arena, "f", text, strlen(text), &manifests, &error);
}

static const struct manifest *manifest(size_t index)
{
    ck_assert_uint_lt(index, manifests.count);
    return manifests.items[index];
}

/* From text to its objects, with ' for ". */
static const struct pair readings[] = {
    {"", ""},
    {"# nothing\n---\n---\na: 1\n...\n---\nb: 2", "{'a':1}{'b':2}"},
    {"a: [yes, Off, ~, 010, 0x10, 1_000, 1.5, 1e3]",
     "{'a':[true,false,null,8,16,1000,1.5,1000.0]}"},
    {"a: ['1', !!str 2, 3.5.3, 1g, -, .inf, 0x1p1]",
     "{'a':['1','2','3.5.3','1g','-','.inf','0x1p1']}"},
    {"sparkConf: {a: 0.10, b: TRUE, c: 010}", "{'sparkConf':{'a':'0.10','b':'TRUE','c':'010'}}"},
    {"x: &x {a: 010}\nsparkConf: {<<: *x}", "{'x':{'a':8},'sparkConf':{'a':'010'}}"},
    {"m: {a: 0, <<: [{a: 1, b: 1}, {b: 2, c: 2, d: 2}], d: 3}", "{'m':{'a':0,'b':1,'c':2,'d':3}}"},
    {"a: echo %TAG b", "{'a':'echo %TAG b'}"},
    {"a: [&x 1, *x, &x 2, *x]", "{'a':[1,1,2,2]}"},
    {"\xef\xbb\xbf"
     "a: |\r\n  b\r\n---\r\n\xef\xbb\xbf"
     "c: d\r\n",
     "{'a':'b\\n'}{'c':'d'}"},
    {"kind: List\nitems: [{a: 1}, {kind: PodList, items: [{b: 2}]}]", "{'a':1}{'b':2}"},
    {"{\n\t\"a\": \"\\ud83d\\ude00\"}\n{\"b\": 2}", "{'a':'\xf0\x9f\x98\x80'}{'b':2}"},
};

START_TEST(text_reads_as_kubectl_reads_it)
{
    ck_assert_msg(parse(readings[_i].key), "%s", error.message);
    char *all = arena_strdup(arena, "");
    for (size_t i = 0; i < manifests.count; i++)
        all = arena_printf(arena, "%s%s", all, json_format(arena, manifest(i)->object));
    for (char *quote = all; (quote = strchr(quote, '"'));)
        *quote = '\'';
    ck_assert_str_eq(all, readings[_i].value);
}

static const struct pair mistakes[] = {
    {"a: 1\n b: 2", "f:2: invalid YAML"},
    {"a: 1\n---\nb: *x", "f:3: *x has no anchor"},
    {"a: &x 1\n---\nb: *x", "f:3: *x has no anchor"},
    {"a: &x [*x]", "f:1: aliases refer to themselves"},
    {"%TAG !a! b\n---\na: 1", "f: %TAG directives are not supported"},
    {"a:\n  <<: 1", "f:2: << takes mappings"},
    {"a: {{ .Values.a }}", "render it first"},
    {"a:\n\tb: 1", "line 2 is indented with a tab"},
    {"\nkind:\xc2\xa0Pod", "line 2 has a no-break space"},
    {"```yaml\na: 1\n```", "line 1 has a Markdown fence"},
    {"kind: A\nkind: B", "f:2: a second kind"},
    {"\njust words", "f:2: expected a Kubernetes object"},
    {"a: \xff", "save the file as UTF-8"},
    {"{\"a\": 1}\n{\"b\":\n", "f:3: invalid JSON"},
};

START_TEST(a_mistake_names_its_place)
{
    ck_assert(!parse(mistakes[_i].key));
    ck_assert_msg(strstr(error.message, mistakes[_i].value), "%s", error.message);
}

static const char *repeat(const char *text, size_t times)
{
    char *all = arena_alloc(arena, strlen(text) * times + 1, 1);
    for (char *end = all; times--;)
        end = stpcpy(end, text);
    return all;
}

/* Each level has eight aliases of the one before. */
static const char *levels(const char *first, const char *form_start, const char *form_end,
                          int count)
{
    const char *text = arena_printf(arena, "a0: &a0 %s\n", first);
    for (int i = 1; i <= count; i++)
        text = arena_printf(arena, "%sa%d: &a%d %s%s%s\n", text, i, i, form_start,
                            repeat(arena_printf(arena, "*a%d,", i - 1), 8), form_end);
    return text;
}

START_TEST(text_with_too_many_values_for_its_length_is_refused)
{
    const char *const texts[] = {
        levels(arena_printf(arena, "[%s]", repeat("{},", 40)), "[", "]", 4),
        levels("[x]", "[", "]", 40),
        levels("{a: 1}", "{<<: [", "]}", 6),
        levels(repeat("x", 100000), "[", "]", 3),
        arena_printf(arena, "a: &a %s\nb: [%s]", repeat("x", 100000), repeat("{*a : 1},", 500)),
        repeat(arena_printf(arena, "%s---\n", levels("[x]", "[", "]", 4)), 50),
        arena_printf(arena, "a: [%s]", repeat("a,", 1 << 19)),
        arena_printf(arena, "{\"a\": \"\\ud83d\\ude00\", \"b\": [%s{}]}", repeat("{},", 1 << 18)),
    };
    for (size_t i = 0; i < COUNT(texts); i++) {
        ck_assert_msg(!parse(texts[i]), "text %zu was read", i);
        ck_assert_msg(strstr(error.message, "values, counting all that aliases"), "%s",
                      error.message);
    }
}

START_TEST(a_long_file_may_hold_many_values_and_aliases)
{
    const char *pod = "- {kind: Pod, metadata: {name: one-of-many, labels: *labels}, spec: {}}\n";
    ck_assert(parse(arena_printf(arena, "kind: List\nx: &labels {a: b, c: d}\nitems:\n%s",
                                 repeat(pod, 12000))));
    ck_assert_uint_eq(manifests.count, 12000);
    ck_assert_str_eq(json_text(manifest(11999)->object, "metadata", "labels", "c"), "d");
}

START_TEST(a_fixed_limit_counts_keys_values_and_what_aliases_repeat)
{
    const char *text = "a: &x [1, 2]\nb: *x";
    ck_assert(manifests_parse_within(arena, "f", text, strlen(text), 9, &manifests, &error));
    ck_assert(!manifests_parse_within(arena, "f", text, strlen(text), 8, &manifests, &error));
    ck_assert_str_eq(error.message,
                     "f:2: more than 8 values, counting all that aliases repeat; use fewer");
}

START_TEST(nesting_is_bounded)
{
    enum { DEPTH = 100000 };
    ck_assert(!parse(memset(arena_alloc(arena, DEPTH + 1, 1), '[', DEPTH)));
    ck_assert_str_eq(error.message, "f:1: nested too deeply");
}

START_TEST(values_know_their_lines)
{
    ck_assert(parse("a: 1\n---\nkind: List\nitems:\n- a: &x 2\n  b: 3\n- a: 4\n  b: *x\n"));
    ck_assert_uint_eq(manifest(1)->line, 5);
    ck_assert_uint_eq(manifest_line(manifest(1), json_at(manifest(1)->object, "b")), 6);
    ck_assert_uint_eq(manifest_line(manifest(2), json_at(manifest(2)->object, "b")), 5);
    ck_assert_uint_eq(manifest_line(manifest(2), NULL), 7);
}

START_TEST(a_directory_gives_its_own_manifests_in_order)
{
    ck_assert(manifests_read(arena, "test/data", &manifests, &error));
    ck_assert_uint_eq(manifests.count, 0);
    ck_assert(manifests_read(arena, "test/data/reviews", &manifests, &error));
    ck_assert_str_eq(manifest(0)->file, "test/data/reviews/client-mode-executor.json");
    ck_assert(!manifests_read(arena, "test/data/absent", &manifests, &error));
    ck_assert_ptr_nonnull(strstr(error.message, "test/data/absent"));
}

START_TEST(keys_count_again_for_each_merge_that_copies_them)
{
    const char *text = "{<<: {<<: {a: 1, b: 2}}}";
    ck_assert(manifests_parse_within(arena, "f", text, strlen(text), 13, &manifests, &error));
    ck_assert(!manifests_parse_within(arena, "f", text, strlen(text), 12, &manifests, &error));
}

Suite *test_suite(void)
{
    Suite *suite = suite_create("manifest");
    TCase *tests = tcase_create("all");
    tcase_add_checked_fixture(tests, setup, teardown);
    tcase_add_loop_test(tests, text_reads_as_kubectl_reads_it, 0, COUNT(readings));
    tcase_add_loop_test(tests, a_mistake_names_its_place, 0, COUNT(mistakes));
    tcase_add_test(tests, text_with_too_many_values_for_its_length_is_refused);
    tcase_add_test(tests, a_long_file_may_hold_many_values_and_aliases);
    tcase_add_test(tests, a_fixed_limit_counts_keys_values_and_what_aliases_repeat);
    tcase_add_test(tests, keys_count_again_for_each_merge_that_copies_them);
    tcase_add_test(tests, nesting_is_bounded);
    tcase_add_test(tests, values_know_their_lines);
    tcase_add_test(tests, a_directory_gives_its_own_manifests_in_order);
    suite_add_tcase(suite, tests);
    return suite;
}
