/* The planner, on the cases in test/unit/cases. Their form is described in objects.yaml there. */
#include "lib/base/manifest.h"
#include "lib/base/text.h"
#include "test/unit/suite.h"
#include "webhook/cluster/view.h"

#include <stdio.h>
#include <stdlib.h>

#define NOW "2026-01-01T12:00:00Z"

static const struct gang_settings settings = {
    GANG_FULL,
    true,
    {[GANG_VOLCANO] = {(const void *[]){"volcano"}, 1},
     [GANG_COSCHEDULING] = {(const void *[]){"coscheduling"}, 1},
     [GANG_YUNIKORN] = {(const void *[]){"yunikorn"}, 1}},
    10 * MINUTE,
};

static struct arena *arena;
static const json_t *templates;
static struct list cases;

static json_t *merged(const json_t *base, const json_t *changes)
{
    json_t *object = arena_json(arena, base ? json_deep_copy(base) : json_object());
    json_auto_t *copy = json_deep_copy(changes);
    json_object_update_recursive(object, copy);
    return object;
}

/* {template: changes}. A template that has a "like" is itself made from another. */
static json_t *object_of(const json_t *entry)
{
    const char *name = json_object_iter_key(json_object_iter((json_t *)entry));
    const json_t *template = json_at(templates, name);
    ck_assert_msg(template, "there is no template %s", name);
    const json_t *like = json_at(template, "like");
    return merged(like ? object_of(like) : template, json_at(entry, name));
}

static void store(struct cluster *cluster, const json_t *object)
{
    cluster_add_manifests(cluster, (struct list){(const void *[]){&(struct manifest){object}}, 1});
}

static struct gang_plan plan_for(const json_t *test, struct cluster *cluster)
{
    struct backend backend = {settings, .cluster = cluster};
    struct view view;
    view_open(&view, &backend, arena, VIEW_CACHED, 0);
    view.context.now = clock_parse_time(NOW);
    const json_t *key = json_at(test, "reconcile");
    if (key)
        return gang_reconcile(
            &view.context, GANG_VOLCANO,
            (struct gang_key){"default", json_text(key, "app"), json_text(key, "run")});
    const json_t *pod = object_of(json_at(test, "admit"));
    return gang_admit_pod(&view.context, spark_pod_read(arena, pod), pod);
}

static json_t *describe(const struct gang_plan *plan)
{
    static const char *const actions[] = {"keep", "create", "update", "delete"};
    json_t *result = arena_json(arena, json_pack("{s:s*, s:s*, s:O*, s:O*}", "group", plan->group,
                                                 "denial", plan->denial, "pod", plan->changes,
                                                 actions[plan->write.action], plan->write.body));
    for (size_t i = 0; i < plan->notices.count; i++) {
        const struct gang_notice *notice = plan->notices.items[i];
        json_put(result, json_string(notice->message), notice->reason);
    }
    if (plan->again_at)
        json_put(result, json_string(clock_format_time(plan->again_at).text), "again");
    return result;
}

static bool matches(const json_t *expected, const json_t *actual)
{
    const char *text = json_string_value(expected);
    if (text_starts(text, "... "))
        return json_is_string(actual) && strstr(json_string_value(actual), text + 4);
    if (text_is(text, "untouched"))
        return !actual;
    if (!json_is_object(expected) || !json_is_object(actual))
        return json_equal(expected, actual);
    const char *key;
    json_t *value;
    json_object_foreach((json_t *)expected, key, value)
        if (!matches(value, json_object_get(actual, key)))
            return false;
    return true;
}

static bool is_as_expected(const json_t *expected, json_t *actual)
{
    const char *key;
    json_t *value;
    json_object_foreach(actual, key, value)
        if (!json_at(expected, key) && !text_is(key, "group") && !text_is(key, "pod"))
            return false;
    return matches(expected, actual);
}

START_TEST(plans_as_the_case_says_and_writes_only_once)
{
    const struct manifest *source = cases.items[_i];
    const json_t *test = source->object;
    const char *name =
        arena_printf(arena, "%s:%zu: %s", source->file, source->line, json_text(test, "case"));
    AUTO(cluster_free) struct cluster *cluster = cluster_new(NULL, NULL);
    json_auto_t *by_name = json_object();
    json_each(entry, json_at(test, "stored")) {
        json_t *object = object_of(entry);
        json_object_set(by_name, json_text(object, "metadata", "name"), object);
        store(cluster, object);
    }
    struct gang_plan plan = plan_for(test, cluster);
    json_t *actual = describe(&plan);
    ck_assert_msg(is_as_expected(json_at(test, "expect"), actual), "%s\n%s", name,
                  json_format(arena, actual));

    if (plan.write.action == GANG_CREATE || plan.write.action == GANG_UPDATE) {
        store(cluster, merged(json_at(by_name, plan.write.name), plan.write.body));
        cluster_turns(cluster, arena, 0);
        plan = plan_for(test, cluster);
        const json_t *then = json_at(test, "then");
        ck_assert_msg(then ? is_as_expected(then, describe(&plan)) : !plan.write.action,
                      "%s\nthen: %s", name, json_format(arena, describe(&plan)));
    }
}

Suite *test_suite(void)
{
    struct list documents = {0};
    struct error error;
    arena = arena_new();
    if (!manifests_read(arena, "test/unit/cases", &documents, &error)) {
        fprintf(stderr, "%s\n", error.message);
        exit(EXIT_FAILURE);
    }
    for (size_t i = 0; i < documents.count; i++) {
        const struct manifest *document = documents.items[i];
        if (text_ends(document->file, "/objects.yaml"))
            templates = document->object;
        else
            list_append(arena, &cases, document);
    }
    Suite *suite = suite_create("gang");
    TCase *tests = tcase_create("cases");
    tcase_add_loop_test(tests, plans_as_the_case_says_and_writes_only_once, 0, (int)cases.count);
    suite_add_tcase(suite, tests);
    return suite;
}
