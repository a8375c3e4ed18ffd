#include "test/unit/cases.h"

#include "lib/base/text.h"
#include "test/settings.h"
#include "webhook/cluster/lines.h"

#include <check.h>
#include <stdio.h>
#include <stdlib.h>

static struct arena *arena;
static json_t *templates;

struct list cases_read(struct arena *memory, bool of_kueue)
{
    struct list documents = {0}, cases = {0};
    struct error error;
    arena = memory;
    templates = arena_json(arena, json_object());
    if (!manifests_read(arena, "test/unit/cases", &documents, &error)) {
        fprintf(stderr, "%s\n", error.message);
        exit(EXIT_FAILURE);
    }
    list_each(const struct manifest, document, documents) {
        if (text_ends(document->file, "objects.yaml"))
            json_object_update(templates, (json_t *)document->object);
        else if (text_starts(document->file, "test/unit/cases/kueue") == of_kueue)
            list_append(arena, &cases, document);
    }
    return cases;
}

static const char *key_of_items(const json_t *list)
{
    return json_at(json_array_get(list, 0), "type") ? "type" : "name";
}

static json_t *part_of(const json_t *whole, const char *key)
{
    return json_is_array(whole) ? json_find(whole, key_of_items(whole), key)
                                : json_object_get(whole, key);
}

static void merge_into(json_t *whole, const json_t *changes)
{
    json_each_field(key, change, changes) {
        if (json_is_array(whole) && !part_of(whole, key))
            json_array_append_new(whole, json_pack("{s:s}", key_of_items(whole), key));
        json_t *part = part_of(whole, key);
        if (json_is_object(change) && (json_is_object(part) || json_is_array(part)))
            merge_into(part, change);
        else
            json_object_set_new(whole, key, json_deep_copy(change));
    }
}

json_t *cases_merge(const json_t *base, const json_t *changes)
{
    json_t *object = arena_json(arena, base ? json_deep_copy(base) : json_object());
    merge_into(object, changes);
    return object;
}

/* A template that has a "like" is itself made from another. */
json_t *cases_object(const json_t *entry)
{
    const char *name = json_object_iter_key(json_object_iter((json_t *)entry));
    const json_t *template = json_at(templates, name);
    ck_assert_msg(template, "there is no template %s", name);
    const json_t *like = json_at(template, "like");
    return cases_merge(like ? cases_object(like) : template, json_at(entry, name));
}

struct settings *cases_settings(const json_t *test)
{
    struct settings settings = *test_settings(arena);
    if (json_text(test, "mode"))
        settings.reservation = reservation_mode_parse(json_text(test, "mode"));
    if (json_is_true(json_at(test, "autoscaling")))
        settings.autoscaling = AUTOSCALING_ON;
    return ARENA_COPY(arena, settings);
}

bool cases_match(const json_t *expected, const json_t *actual)
{
    const char *text = json_string_value(expected);
    if (text_starts(text, "... "))
        return json_is_string(actual) && strstr(json_string_value(actual), text + 4);
    if (text_is(text, "untouched"))
        return !actual;
    if (!json_is_object(expected) || !(json_is_object(actual) || json_is_array(actual)))
        return json_equal(expected, actual);
    json_each_field(key, value, expected)
        if (!cases_match(value, part_of(actual, key)))
            return false;
    return true;
}

const struct job_status *cases_check_statuses(struct cluster *cluster, struct plan_view *view,
                                              struct list pods)
{
    struct status_input *input =
        ARENA_MAKE(arena, struct status_input, lines_find_pods(cluster, arena), .pods = pods,
                   .has_every_executor = pods.count > 0, .knows_groups = true);
    lines_refresh(cluster, CASES_NOW);
    for (size_t i = 0; registry_schedulers[i]; i++)
        input->lines[i] = cluster_line(cluster, arena, registry_schedulers[i]);
    struct status *status = status_open(view, input);
    struct list jobs = cluster_jobs(cluster, arena);
    const struct job_status *first = NULL;
    list_each(const struct cluster_job, listed, jobs) {
        const struct job_status *job = status_of_job(status, view, listed->app, listed->pod);
        ck_assert_str_eq(job->namespace,
                         listed->app ? listed->app->namespace : listed->pod->namespace);
        ck_assert(listed->app ? text_is(job->name, listed->app->name) : job->name != NULL);
        first = first ? first : job;
    }
    return first;
}
