#include "lib/base/json.h"
#include "lib/base/text.h"
#include "lib/base/thread.h"
#include "lib/kube/store.h"
#include "test/unit/suite.h"

/*
 * These two replace lib/kube/watch.c, so that the tests can deliver events in the orders that an
 * API server produces only by chance.
 */
static struct kube_watcher watchers[2];
static size_t watcher_count;

struct kube_watch *kube_watch_start(struct kube_client *client, const struct kube_query *query,
                                    const struct kube_watcher *watcher)
{
    (void)client, (void)query;
    watchers[watcher_count++] = *watcher;
    return NULL;
}

void kube_watch_join(struct kube_watch *watch)
{
    (void)watch;
}

struct thing {
    const char *uid;
    json_int_t rank;
};

static const void *read_thing(const struct store_kind *kind, struct arena *owner,
                              const json_t *object, struct store_keys *keys)
{
    (void)kind;
    struct thing *thing = ARENA_NEW(owner, struct thing);
    *thing = (struct thing){arena_strdup(owner, json_text(object, "uid")),
                            json_integer_value(json_at(object, "rank"))};
    *keys = (struct store_keys){arena_strdup(owner, text_or(json_text(object, "namespace"), "ns")),
                                thing->uid,
                                {arena_strdup(owner, json_text(object, "name")), "all"},
                                .is_unwanted = thing->rank < 0};
    return thing;
}

static bool outranks(const void *a, const void *b)
{
    return ((const struct thing *)a)->rank > ((const struct thing *)b)->rank;
}

static const struct store_kind things = {"things", .read = read_thing, outranks};
static const struct store_kind samples = {"samples", .read = read_thing, outranks, true};

static struct arena *arena;
static struct store *store;
static const char *told; /* The UIDs that the listener has heard of. */

static void listen(void *context, const struct store_kind *kind, const void *record)
{
    (void)context, (void)kind;
    told = arena_printf(arena, "%s%s", told, ((const struct thing *)record)->uid);
}

static void open_store(const struct store_kind *kind)
{
    store = store_new(kind, listen, NULL);
    store_watch(store, NULL, NULL, NULL);
}

static void setup(void)
{
    arena = arena_new();
    told = "";
    watcher_count = 0;
}

static void teardown(void)
{
    store_free(store);
    arena_release(&arena);
}

/* Every event has a new version. */
static void deliver(kube_visitor *event, const char *name, const char *uid, int rank)
{
    static int version;
    json_auto_t *object = json_pack("{s:s?, s:s, s:i, s:i}", "name", name, "uid", uid, "rank", rank,
                                    "resourceVersion", ++version);
    event(watchers[0].context, object);
}

#define CHANGED(...) deliver(watchers[0].changed, __VA_ARGS__)
#define DELETED(...) deliver(watchers[0].deleted, __VA_ARGS__)

static void begin_list(size_t watch)
{
    watchers[watch].list_begun(watchers[watch].context);
}

static void end_list(size_t watch, bool installed)
{
    watchers[watch].list_ended(watchers[watch].context, installed);
}

static const char *uid_at(int index, const char *key)
{
    const struct thing *thing = store_get(store, arena, index, "ns", key);
    return thing ? thing->uid : NULL;
}

START_TEST(the_listener_hears_only_of_changes_to_what_is_kept)
{
    open_store(&things);
    CHANGED("x", "a", 1);
    CHANGED("x", "a", 1);
    CHANGED(NULL, "b", 1);
    ck_assert_str_eq(told, "a");
    CHANGED("x", "a", 2);
    DELETED("x", "a", 2);
    ck_assert_str_eq(told, "aaa");
    ck_assert_uint_eq(store_count(store), 0);
}

START_TEST(an_object_that_is_no_longer_wanted_leaves_no_record)
{
    open_store(&things);
    CHANGED("x", "a", 1);
    CHANGED("x", "a", -1);
    ck_assert_uint_eq(store_count(store), 0);
}

START_TEST(a_reader_keeps_its_record_whatever_happens_to_the_object)
{
    open_store(&things);
    store_put(store, arena_json(arena, json_pack("{s:s, s:s}", "name", "x", "uid", "a")));
    const char *held = uid_at(0, "x");
    CHANGED("x", "b", 0);
    DELETED("x", "b", 0);
    ck_assert_str_eq(held, "a");
}

START_TEST(deleting_an_earlier_object_of_the_same_name_removes_nothing)
{
    open_store(&things);
    CHANGED("x", "new", 1);
    DELETED("x", "old", 1);
    ck_assert_pstr_eq(uid_at(0, "x"), "new");
    ck_assert_ptr_null(store_get(store, arena, 0, "elsewhere", "x"));
}

START_TEST(an_index_gives_the_best_record_as_the_table_grows_and_empties)
{
    const char *names[300];
    open_store(&things);
    for (int i = 0; i < (int)COUNT(names); i++) {
        names[i] = arena_printf(arena, "%d", i);
        CHANGED(names[i], names[i], i);
    }
    ck_assert_uint_eq(store_all(store, arena).count, COUNT(names));
    for (int i = COUNT(names) - 1; i >= 0; i--) {
        ck_assert_pstr_eq(uid_at(0, names[i]), names[i]);
        ck_assert_pstr_eq(uid_at(1, "all"), names[i]);
        DELETED(names[i], names[i], i);
    }
    ck_assert_ptr_null(uid_at(1, "all"));
}

START_TEST(all_records_come_sorted_by_namespace_and_identity)
{
    static const char *const objects[][3] = {
        {"b", "a", "4"}, {"a", "z", "2"}, {"a-b", "a", "3"}, {"a", "b", "1"}, {"b", "c", "5"}};
    open_store(&things);
    for (size_t i = 0; i < COUNT(objects); i++)
        store_put(store, arena_json(arena, json_pack("{ss ss ss}", "namespace", objects[i][0],
                                                     "name", objects[i][1], "uid", objects[i][2])));
    struct list all = store_all(store, arena);
    const char *uids = "";
    list_each(const struct thing, thing, all)
        uids = arena_printf(arena, "%s%s", uids, thing->uid);
    ck_assert_str_eq(uids, "12345");
}

START_TEST(an_index_keeps_the_others_whichever_record_of_a_key_goes)
{
    static const char *const names[] = {"a", "b", "c"};
    open_store(&things);
    for (int i = 0; i < 3; i++)
        CHANGED(names[i], names[i], i);
    DELETED(names[_i], names[_i], _i);
    ck_assert_pstr_eq(uid_at(1, "all"), _i == 2 ? "b" : "c");
}

START_TEST(only_a_list_that_ends_removes_what_it_did_not_show)
{
    open_store(&things);
    CHANGED("x", "a", 1);
    CHANGED("y", "b", 1);
    begin_list(0);
    CHANGED("y", "b", 1);
    begin_list(0);
    CHANGED("x", "a", 1);
    ck_assert_uint_eq(store_count(store), 2);
    end_list(0, true);
    ck_assert_pstr_eq(uid_at(0, "x"), "a");
    ck_assert_ptr_null(uid_at(0, "y"));
    ck_assert_str_eq(told, "abb");
}

START_TEST(each_watch_lists_for_itself)
{
    open_store(&things);
    store_watch(store, NULL, "second", NULL);
    CHANGED("x", "a", 1);
    begin_list(1);
    end_list(1, true);
    ck_assert(store_count(store) == 1 && !store_synced(store));
    end_list(0, true);
    begin_list(0);
    ck_assert(store_synced(store));
}

START_TEST(a_kind_whose_definition_goes_is_emptied)
{
    open_store(&things);
    CHANGED("x", "a", 1);
    begin_list(0);
    end_list(0, false);
    ck_assert(store_absent(store) && store_synced(store) && !store_count(store));
    end_list(0, true);
    ck_assert(!store_absent(store));
}

START_TEST(a_sample_gives_way_only_to_a_better_one_or_to_its_own_news)
{
    open_store(&samples);
    CHANGED("run", "a", 2);
    CHANGED("run", "b", 2);
    DELETED("run", "b", 2);
    ck_assert_pstr_eq(uid_at(0, "run"), "a");
    CHANGED("run", "a", 0);
    CHANGED("run", "c", 1);
    ck_assert_pstr_eq(uid_at(0, "run"), "c");
    ck_assert_uint_eq(store_count(store), 1);
}

START_TEST(a_sample_that_went_unseen_is_replaced_by_the_next_list)
{
    open_store(&samples);
    CHANGED("run", "a", 9);
    begin_list(0);
    CHANGED("run", "b", 2);
    CHANGED("run", "c", 1);
    end_list(0, true);
    ck_assert_pstr_eq(uid_at(0, "run"), "b");
}

enum { CHANGES = 2000 };

static void *read_until_the_last_change(void *in_order)
{
    for (json_int_t last = 0; last < CHANGES;) {
        ARENA(own);
        const struct thing *thing = store_get(store, own, 0, "ns", "x");
        *(bool *)in_order &= thing && thing->rank >= last;
        last = thing ? thing->rank : last;
    }
    return NULL;
}

START_TEST(a_record_that_is_being_replaced_is_never_missing)
{
    bool in_order = true;
    open_store(&things);
    CHANGED("x", "a", 0);
    pthread_t reader = thread_start("reader", read_until_the_last_change, &in_order);
    for (int rank = 1; rank <= CHANGES; rank++)
        CHANGED("x", "a", rank);
    pthread_join(reader, NULL);
    ck_assert(in_order);
}

Suite *test_suite(void)
{
    Suite *suite = suite_create("store");
    TCase *tests = tcase_create("all");
    tcase_add_checked_fixture(tests, setup, teardown);
    tcase_add_test(tests, the_listener_hears_only_of_changes_to_what_is_kept);
    tcase_add_test(tests, an_object_that_is_no_longer_wanted_leaves_no_record);
    tcase_add_test(tests, a_reader_keeps_its_record_whatever_happens_to_the_object);
    tcase_add_test(tests, deleting_an_earlier_object_of_the_same_name_removes_nothing);
    tcase_add_test(tests, an_index_gives_the_best_record_as_the_table_grows_and_empties);
    tcase_add_test(tests, all_records_come_sorted_by_namespace_and_identity);
    tcase_add_loop_test(tests, an_index_keeps_the_others_whichever_record_of_a_key_goes, 0, 3);
    tcase_add_test(tests, only_a_list_that_ends_removes_what_it_did_not_show);
    tcase_add_test(tests, each_watch_lists_for_itself);
    tcase_add_test(tests, a_kind_whose_definition_goes_is_emptied);
    tcase_add_test(tests, a_sample_gives_way_only_to_a_better_one_or_to_its_own_news);
    tcase_add_test(tests, a_sample_that_went_unseen_is_replaced_by_the_next_list);
    tcase_add_test(tests, a_record_that_is_being_replaced_is_never_missing);
    suite_add_tcase(suite, tests);
    return suite;
}
