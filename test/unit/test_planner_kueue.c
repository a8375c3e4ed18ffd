/* The planner under Kueue, on test/unit/cases/kueue*.yaml. kueue_objects.yaml has their form. */
#include "lib/base/pick.h"
#include "lib/base/text.h"
#include "lib/plan/planner.h"
#include "lib/registry/records.h"
#include "lib/registry/registry.h"
#include "test/unit/cases.h"
#include "test/unit/changing_view.h"
#include "test/unit/suite.h"
#include "webhook/cluster/lines.h"

static struct arena *arena;
static struct list cases;

/* What the API server has. */
static json_t *stored;
static int last_version;

/* In a case, a Workload goes by its name without the hash. */
static const char *short_name(const char *kind, const char *name)
{
    return text_is(kind, "Workload")
               ? arena_strndup(arena, name, (size_t)(strrchr(name, '-') - name))
               : name;
}

static const char *id_of(const char *kind, const char *name)
{
    return arena_printf(arena, "%s %s", kind, name);
}

static json_t *find_stored(const char *kind, const char *name)
{
    return json_object_get(stored, id_of(kind, name));
}

/* The id of the object that a case calls "KIND NAME". */
static const char *id_called(const char *called)
{
    json_each_field(id, object, stored)
        if (text_is(short_name(json_text(object, "kind"), id), called))
            return arena_strdup(arena, id);
    ck_abort_msg("there is no %s", called);
    return NULL;
}

static void store(json_t *object)
{
    json_object_set(stored, id_of(json_text(object, "kind"), json_text(object, "metadata", "name")),
                    object);
}

static void store_new_version(json_t *object)
{
    json_put(object, json_sprintf("%d", ++last_version), "metadata", "resourceVersion");
    store(object);
}

static json_t *numbered(const json_t *object, json_int_t number)
{
    char *text = arena_strdup(arena, json_format(arena, object));
    for (char *mark = strchr(text, '#'); mark; mark = strchr(mark, '#'))
        *mark = (char)('0' + number);
    return json_parse(arena, text);
}

static void store_entries(const json_t *entries)
{
    json_each(entry, entries) {
        json_t *object = cases_object(entry);
        if (!json_at(object, "each"))
            store(object);
        json_each(number, json_at(object, "each"))
            store(numbered(object, json_integer_value(number)));
    }
}

/* As the watch would deliver it, so a field that its kind's shape lacks is missed here too. */
static const json_t *trimmed(const json_t *object)
{
    const struct kind *kind =
        kinds_named(json_text(object, "apiVersion"), json_text(object, "kind"));
    json_t *whole = cases_merge(object, NULL);
    if (!kind->kube->cluster_wide)
        json_put(whole, json_string("default"), "metadata", "namespace");
    if (kind->type != RECORD_OWN)
        return whole;
    struct error error;
    const char *text = json_format(arena, whole);
    json_t *kept = arena_json(arena, pick(text, strlen(text), kind->kube->shape, &error));
    json_object_set(kept, "apiVersion", json_at(object, "apiVersion"));
    json_object_set(kept, "kind", json_at(object, "kind"));
    return kept;
}

static struct cluster *cluster_of(const json_t *test)
{
    struct settings *settings = cases_settings(test);
    if (!json_text(test, "mode"))
        settings->reservation = MODE_AUTO;
    for (struct scheduler_names *entry = settings->schedulers; entry->scheduler; entry++)
        entry->gates = entry->scheduler->gate != NULL;
    struct cluster *cluster = cluster_new(settings, NULL);
    json_each_field(id, object, stored)
        cluster_add(cluster, trimmed(object));
    lines_refresh(cluster, CASES_NOW - json_integer_value(json_at(test, "unchanged for")));
    lines_refresh(cluster, CASES_NOW);
    return cluster;
}

static struct plan_view cached;

static const void *read_own(struct plan_view *view, const struct own_kind *kind, int index,
                            const char *namespace, const char *key, enum freshness freshness)
{
    if (freshness == FROM_CACHE)
        return cached.own(view, kind, index, namespace, key, freshness);
    const json_t *object = find_stored(kind->kind.kind, key);
    return object ? kinds_read_for_write(kinds_find(RECORD_OWN, kind), arena, trimmed(object))
                  : NULL;
}

static const char *read_node_label(struct plan_view *view, const char *node, const char *key)
{
    (void)view;
    return json_text(find_stored("Node", node), "metadata", "labels", key);
}

static struct decision decide_in(const json_t *test, struct plan_view *view)
{
    const struct scheduler *kueue = settings_gatekeeper(view->settings);
    struct job_key key = {SCOPE_RUN, "default", "r1"};
    view->now = CASES_NOW;
    if (json_at(test, "admit")) {
        const json_t *pod = cases_object(json_at(test, "admit"));
        return planner_admit_pod(view, records_read_pod(arena, pod), pod);
    }
    if (text_is(json_text(test, "command"), "explain"))
        return planner_preview(view, view->app(view, registry_launchers[0], "default", "pi"));
    if (text_is(json_text(test, "command"), "hand-back"))
        return planner_open_gate(view, kueue, key);
    return planner_reconcile(view, kueue, key);
}

static bool needs_reads(const struct decision *decision)
{
    list_each(const struct write, write, decision->writes)
        if (!write->cache_suffices)
            return true;
    return false;
}

/* Like the controller, it reads only once the cache has shown that there is something to write. */
static struct decision decide(const json_t *test, struct cluster *cluster)
{
    struct view view;
    view_open(&view, cluster, arena, VIEW_CACHED, 0);
    struct decision decision = decide_in(test, &view.plan);
    if (!needs_reads(&decision))
        return decision;
    cached = view.plan;
    view.plan.own = read_own;
    view.plan.node_label = read_node_label;
    return decide_in(test, &view.plan);
}

static void add_notice(json_t *result, const struct notice *notice)
{
    if (notice)
        json_put(result, json_string(notice_text(arena, notice)), notice->code->reason);
}

static struct list live_pods(void)
{
    struct list pods = {0};
    json_each_field(id, object, stored) {
        const struct spark_pod *pod =
            text_starts(id, "Pod ") ? records_read_pod(arena, object) : NULL;
        if (spark_pod_is_live(pod))
            list_append(arena, &pods, pod);
    }
    return pods;
}

static json_t *describe_status(struct cluster *cluster)
{
    struct view view;
    view_open(&view, cluster, arena, VIEW_CACHED, 0);
    view.plan.now = CASES_NOW;
    const struct job_status *job = cases_check_statuses(cluster, &view.plan, live_pods());
    return job ? json_pack("{s:s, s:s*, s:s*, s:s*, s:o}", "state", status_state_name(job->state),
                           "cause", job->diagnosis.code, "reason", job->diagnosis.reason, "fix",
                           job->diagnosis.fix, "reserves", resources_json(job->reserves))
               : json_null();
}

static json_t *describe(const struct decision *decision, struct cluster *cluster)
{
    json_t *result = arena_json(
        arena, json_pack("{s:[], s:b, s:o, s:O*, s:O*, s:s*}", "writes", "reads",
                         needs_reads(decision), "status", describe_status(cluster), "pod",
                         decision->patch, "workload", decision->gate_written, "denial",
                         decision->denial ? notice_text(arena, decision->denial) : NULL));
    list_each(const struct notice, notice, decision->notices)
        add_notice(result, notice);
    list_each(const struct write, write, decision->writes) {
        const char *what =
            arena_printf(arena, "%s %s", write->action, short_name(write->kind->kind, write->name));
        json_array_append_new(json_at(result, "writes"), json_pack("{s:O}", what, write->body));
        add_notice(result, write->notice);
    }
    if (decision->again_at)
        json_put(result, json_string(clock_format_time(decision->again_at).text), "again");
    return result;
}

static bool writes_match(const json_t *expected, const json_t *actual)
{
    json_each(write, expected) {
        const json_t *made = json_array_get(actual, write_index);
        if (json_is_string(write) ? !json_at(made, json_string_value(write))
                                  : !cases_match(write, made))
            return false;
    }
    return json_array_size(expected) == json_array_size(actual);
}

static bool is_as_expected(const json_t *step, const json_t *actual)
{
    static const char *const optional[] = {"writes", "reads", "status", "pod", "workload", "again"};
    json_t *expected = cases_merge(step, NULL);
    json_t *unlisted = cases_merge(actual, NULL);
    json_each_field(key, value, expected)
        json_object_del(unlisted, key);
    for (size_t i = 0; i < COUNT(optional); i++)
        json_object_del(unlisted, optional[i]);
    json_object_del(expected, "after");
    json_object_del(expected, "writes");
    return !json_object_size(unlisted) && cases_match(expected, actual) &&
           writes_match(json_at(step, "writes"), json_at(actual, "writes"));
}

/* A pod on a node takes its grace period to go. */
static void make_write(const struct write *write)
{
    json_t *object = find_stored(write->kind->kind, write->name);
    ck_assert_msg(!object == text_is(write->method, "POST"), "%s %s", write->method, write->name);
    if (!text_is(write->method, "DELETE"))
        object = cases_merge(object, write->body);
    else if (json_at(object, "spec", "nodeName"))
        json_put(object, json_string(clock_format_time(CASES_NOW + 30).text), "metadata",
                 "deletionTimestamp");
    else
        object = NULL;
    if (text_is(write->method, "POST"))
        json_put(object, json_sprintf("uid-%d", last_version), "metadata", "uid");
    if (object)
        store_new_version(object);
    else
        json_object_del(stored, id_of(write->kind->kind, write->name));
}

/* Plans once, makes the writes, and returns what was decided. */
static json_t *run_pass(const json_t *test)
{
    AUTO(cluster_free) struct cluster *cluster = cluster_of(test);
    struct decision decision = decide(test, cluster);
    json_t *actual = describe(&decision, cluster);
    list_each(const struct write, write, decision.writes)
        make_write(write);
    return actual;
}

static void make_changes(const json_t *changes)
{
    json_each_field(called, change, changes) {
        const char *id = id_called(called);
        if (json_is_null(change))
            json_object_del(stored, id);
        else
            store_new_version(cases_merge(json_object_get(stored, id), change));
    }
}

/* Kueue's answer needs a Workload that is as the planner wants it, digest and all. */
static void set_up(const json_t *test)
{
    stored = arena_json(arena, json_object());
    last_version = 1000;
    store_entries(json_at(cases_object(json_parse(arena, "{\"kueue\":{}}")), "stored"));
    store_entries(json_at(test, "stored"));
    const char *refusal = json_text(test, "kueue says");
    if (!refusal)
        return;
    run_pass(json_parse(arena, "{}"));
    json_t *refused = cases_object(json_parse(arena, "{\"refusal\":{}}"));
    json_t *condition = json_array_get(json_at(refused, "status", "conditions"), 0);
    json_put(condition, json_string(refusal), "message");
    make_changes(arena_json(arena, json_pack("{s:O}", "Workload pi-driver", refused)));
}

static void check_step(const struct manifest *source, const json_t *step, size_t number)
{
    make_changes(json_at(step, "after"));
    const json_t *actual = run_pass(source->object);
    ck_assert_msg(is_as_expected(step, actual), "%s:%zu: %s\npass %zu: %.3500s", source->file,
                  source->line, json_text(source->object, "case"), number,
                  json_format(arena, actual));
}

START_TEST(plans_as_the_case_says_and_comes_to_rest)
{
    const struct manifest *source = cases.items[_i];
    const json_t *test = source->object;
    set_up(test);
    check_step(source, json_at(test, "expect"), 1);
    json_each(step, json_at(test, "then"))
        check_step(source, step, step_index + 2);
    const json_t *writes = json_at(run_pass(test), "writes");
    ck_assert_msg(!json_array_size(writes), "%s:%zu: %s\nis not at rest: %.3500s", source->file,
                  source->line, json_text(test, "case"), json_format(arena, writes));
}

/* No lock is held between two lookups, so the second may not find what the first has found. */
START_TEST(copes_with_a_cache_that_changes_at_any_moment)
{
    const json_t *test = ((const struct manifest *)cases.items[_i])->object;
    set_up(test);
    if (json_at(test, "command"))
        return;
    AUTO(cluster_free) struct cluster *cluster = cluster_of(test);
    for (enum change change = OBJECTS_VANISH; change <= OBJECTS_APPEAR; change++) {
        bool was_seen = true;
        for (int lookups = 0; was_seen; lookups++) {
            struct changing_view planning;
            struct changing_view describing;
            changing_view_open(&planning, cluster, arena, change, lookups);
            changing_view_open(&describing, cluster, arena, change, lookups);
            decide_in(test, &planning.view.plan);
            cases_check_statuses(cluster, &describing.view.plan, live_pods());
            was_seen = planning.lookups_left < 0 || describing.lookups_left < 0;
        }
    }
}

Suite *test_suite(void)
{
    arena = arena_new();
    cases = cases_read(arena, true);
    Suite *suite = suite_create("planner under Kueue");
    TCase *tests = tcase_create("cases");
    tcase_add_loop_test(tests, plans_as_the_case_says_and_comes_to_rest, 0, (int)cases.count);
    tcase_add_loop_test(tests, copes_with_a_cache_that_changes_at_any_moment, 0, (int)cases.count);
    suite_add_tcase(suite, tests);
    return suite;
}
