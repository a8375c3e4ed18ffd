/* The planner, on the cases in test/unit/cases. Their form is described in objects.yaml there. */
#include "lib/base/manifest.h"
#include "lib/base/text.h"
#include "lib/plan/status/status.h"
#include "lib/registry/records.h"
#include "test/settings.h"
#include "test/unit/changing_view.h"
#include "test/unit/suite.h"
#include "webhook/cluster/lines.h"

#include <stdio.h>
#include <stdlib.h>

#define NOW "2026-01-01T12:00:00Z"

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

static const struct settings *settings_of(const json_t *test)
{
    struct settings settings = *test_settings(arena);
    if (json_text(test, "mode"))
        settings.reservation = reservation_mode_parse(json_text(test, "mode"));
    if (json_is_true(json_at(test, "autoscaling")))
        settings.autoscaling = AUTOSCALING_ON;
    return ARENA_COPY(arena, settings);
}

static struct cluster *cluster_of(const json_t *test)
{
    struct cluster *cluster = cluster_new(settings_of(test), NULL);
    json_each(entry, json_at(test, "stored"))
        cluster_add(cluster, object_of(entry));
    return cluster;
}

/* The last of that name, or NULL. */
static const json_t *stored_object(const json_t *test, const char *name)
{
    const json_t *found = NULL;
    json_each(entry, json_at(test, "stored")) {
        const json_t *object = object_of(entry);
        if (text_is(json_text(object, "metadata", "name"), name))
            found = object;
    }
    return found;
}

static struct decision decide_in(const json_t *test, struct plan_view *view)
{
    view->now = clock_parse_time(NOW);
    const json_t *asked = json_at(test, "reconcile");
    if (!asked) {
        const json_t *pod = object_of(json_at(test, "admit"));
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
    time_t now = clock_parse_time(NOW);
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
        if (!json_at(expected, key) && !text_is(key, "group") && !text_is(key, "pod") &&
            !text_is(key, "state"))
            return false;
    return matches(expected, actual);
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
        cluster_add(cluster, merged(stored_object(test, decision.group_name), body_of(&decision)));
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

static void check_statuses(struct cluster *cluster, struct changing_view *changing)
{
    struct status_input input = {lines_find_pods(cluster, arena), .knows_groups = true};
    lines_refresh(cluster, clock_parse_time(NOW));
    for (size_t i = 0; registry_schedulers[i]; i++)
        input.lines[i] = cluster_line(cluster, arena, registry_schedulers[i]);
    struct status *status = status_open(&changing->view.plan, &input);
    struct list jobs = cluster_jobs(cluster, arena);
    list_each(const struct cluster_job, listed, jobs) {
        const struct job_status *job =
            status_of_job(status, &changing->view.plan, listed->app, listed->pod);
        ck_assert_str_eq(job->namespace,
                         listed->app ? listed->app->namespace : listed->pod->namespace);
        ck_assert(listed->app ? text_is(job->name, listed->app->name) : job->name != NULL);
    }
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
            check_statuses(cluster, &describing);
            was_seen = planning.lookups_left < 0 || describing.lookups_left < 0;
        }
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
    Suite *suite = suite_create("planner");
    TCase *tests = tcase_create("cases");
    tcase_add_loop_test(tests, plans_as_the_case_says_and_writes_only_once, 0, (int)cases.count);
    tcase_add_loop_test(tests, copes_with_a_cache_that_changes_at_any_moment, 0, (int)cases.count);
    suite_add_tcase(suite, tests);
    return suite;
}
