/* The planner, on the cases in test/unit/cases. Their form is described in objects.yaml there. */
#include "lib/base/manifest.h"
#include "lib/base/text.h"
#include "lib/plan/status/status.h"
#include "lib/registry/records.h"
#include "lib/registry/registry.h"
#include "test/unit/cases.h"
#include "test/unit/changing_view.h"
#include "test/unit/suite.h"
#include "webhook/cluster/lines.h"

static struct arena *arena;
static struct list cases;

static struct cluster *cluster_of(const json_t *test)
{
    struct cluster *cluster = cluster_new(cases_settings(test), NULL);
    json_each(entry, json_at(test, "stored"))
        cluster_add(cluster, cases_object(entry));
    return cluster;
}

/* The last of that name, or NULL. */
static const json_t *stored_object(const json_t *test, const char *name)
{
    const json_t *found = NULL;
    json_each(entry, json_at(test, "stored")) {
        const json_t *object = cases_object(entry);
        if (text_is(json_text(object, "metadata", "name"), name))
            found = object;
    }
    return found;
}

static struct decision decide_in(const json_t *test, struct plan_view *view)
{
    view->now = CASES_NOW;
    const json_t *asked = json_at(test, "reconcile");
    if (!asked) {
        const json_t *pod = cases_object(json_at(test, "admit"));
        return planner_admit_pod(view, records_read_pod(arena, pod), pod);
    }
    struct job_key key = {SCOPE_RUN, "default", json_text(asked, "run")};
    if (!key.name)
        key = (struct job_key){SCOPE_APPLICATION, "default", json_text(asked, "app"),
                               registry_launchers[0]};
    const char *scheduler = text_or(json_text(asked, "scheduler"), "volcano");
    return planner_reconcile(view, settings_scheduler_called(view->settings, scheduler), key);
}

static struct decision decide(const json_t *test, struct cluster *cluster)
{
    struct view view;
    time_t now = CASES_NOW;
    lines_refresh(cluster, now - json_integer_value(json_at(test, "unchanged for")));
    lines_refresh(cluster, now);
    view_open(&view, cluster, arena, VIEW_CACHED, 0);
    return decide_in(test, &view.plan);
}

static json_t *body_of(const struct decision *decision)
{
    const struct group *stored = decision->stored;
    if (decision->action == ACTION_NONE)
        return NULL;
    if (decision->action == ACTION_DELETE)
        return arena_json(arena, json_pack("{s:{s:s*, s:s*}}", "preconditions", "uid", stored->uid,
                                           "resourceVersion", stored->version));
    return group_request_body(arena, stored, decision->wanted);
}

static json_t *describe(const struct decision *decision)
{
    static const char *const actions[] = {[ACTION_NONE] = "keep",
                                          [ACTION_CREATE] = "create",
                                          [ACTION_UPDATE] = "update",
                                          [ACTION_EMPTY] = "update",
                                          [ACTION_DELETE] = "delete"};
    static const char *const states[] = {
        [JOB_UNCLAIMED] = "unclaimed", [JOB_SUBMITTING] = "submitting",
        [JOB_GATED] = "gated",         [JOB_WAITING] = "waiting",
        [JOB_RUNNING] = "running",     [JOB_BETWEEN_RUNS] = "between runs",
        [JOB_DRAINING] = "draining",   [JOB_ENDED] = "ended"};
    json_t *result = arena_json(
        arena, json_pack("{s:s, s:s*, s:s*, s:O*, s:O*}", "state", states[decision->state], "group",
                         decision->group_name, "denial",
                         decision->denial ? notice_text(arena, decision->denial) : NULL, "pod",
                         decision->patch, actions[decision->action], body_of(decision)));
    list_each(const struct notice, notice, decision->notices)
        json_put(result, json_string(notice_text(arena, notice)), notice->code->reason);
    if (decision->again_at)
        json_put(result, json_string(clock_format_time(decision->again_at).text), "again");
    return result;
}

static bool is_as_expected(const json_t *expected, json_t *actual)
{
    const char *key;
    json_t *value;
    json_object_foreach(actual, key, value)
        if (!json_at(expected, key) && !text_is(key, "group") && !text_is(key, "pod") &&
            !text_is(key, "state"))
            return false;
    return cases_match(expected, actual);
}

START_TEST(plans_as_the_case_says_and_writes_only_once)
{
    const struct manifest *source = cases.items[_i];
    const json_t *test = source->object;
    const char *name =
        arena_printf(arena, "%s:%zu: %s", source->file, source->line, json_text(test, "case"));
    AUTO(cluster_free) struct cluster *cluster = cluster_of(test);
    struct decision decision = decide(test, cluster);
    json_t *actual = describe(&decision);
    ck_assert_msg(is_as_expected(json_at(test, "expect"), actual), "%s\n%s", name,
                  json_format(arena, actual));

    if (decision.action != ACTION_NONE && decision.action != ACTION_DELETE) {
        cluster_add(cluster,
                    cases_merge(stored_object(test, decision.group_name), body_of(&decision)));
        decision = decide(test, cluster);
        const json_t *then = json_at(test, "then");
        ck_assert_msg(then ? is_as_expected(then, describe(&decision))
                           : decision.action == ACTION_NONE,
                      "%s\nthen: %s", name, json_format(arena, describe(&decision)));
    }
}

static void check_plan(const json_t *test, struct changing_view *changing)
{
    struct decision decision = decide_in(test, &changing->view.plan);
    bool writes_group = decision.action != ACTION_NONE;
    ck_assert(!writes_group || (decision.group_name && json_is_object(body_of(&decision))));
}

/* No lock is held between two lookups, so the second may not find what the first has found. */
START_TEST(copes_with_a_cache_that_changes_at_any_moment)
{
    const json_t *test = ((const struct manifest *)cases.items[_i])->object;
    AUTO(cluster_free) struct cluster *cluster = cluster_of(test);
    for (enum change change = OBJECTS_VANISH; change <= OBJECTS_APPEAR; change++) {
        bool was_seen = true;
        for (int lookups = 0; was_seen; lookups++) {
            struct changing_view planning;
            struct changing_view describing;
            changing_view_open(&planning, cluster, arena, change, lookups);
            changing_view_open(&describing, cluster, arena, change, lookups);
            check_plan(test, &planning);
            cases_check_statuses(cluster, &describing.view.plan, (struct list){0});
            was_seen = planning.lookups_left < 0 || describing.lookups_left < 0;
        }
    }
}

Suite *test_suite(void)
{
    arena = arena_new();
    cases = cases_read(arena, false);
    Suite *suite = suite_create("planner");
    TCase *tests = tcase_create("cases");
    tcase_add_loop_test(tests, plans_as_the_case_says_and_writes_only_once, 0, (int)cases.count);
    tcase_add_loop_test(tests, copes_with_a_cache_that_changes_at_any_moment, 0, (int)cases.count);
    suite_add_tcase(suite, tests);
    return suite;
}
