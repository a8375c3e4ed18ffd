/*
 * Spark's sizes and settings, and applications of both operators. The input is tried as each: a
 * value, a properties file, and an application, which must read the same whole as trimmed.
 */
#include "lib/registry/records.h"
#include "lib/spark/predict.h"
#include "lib/spark/properties.h"
#include "lib/spark/value.h"
#include "test/fuzz/mutate_json.h"

static void check_size(struct arena *arena, const char *text)
{
    int64_t bytes;
    int64_t mib;
    const char *respelled = spark_respell_size(arena, text);
    assert(!respelled || spark_parse_size(respelled, SPARK_MIB, &mib));
    if (!spark_parse_size(text, SPARK_BYTE, &bytes))
        return;
    bool bare = text[strspn(text, "-0123456789")] == '\0';
    assert(spark_parse_size(text, SPARK_MIB, &mib));
    assert(mib == (bare ? bytes : bytes / SPARK_MIB));
}

static void check_prediction(struct arena *arena, const struct spark_submission *submission)
{
    struct spark_prediction prediction = spark_predict(submission);
    const struct spark_conf *conf = submission->conf;
    for (size_t i = 0; i < conf->settings.count; i++)
        check_size(arena,
                   text_or(((const struct spark_setting *)conf->settings.items[i])->value, ""));
    assert(prediction.executors.minimum >= 0);
    assert(prediction.executors.initial >= prediction.executors.minimum);
    for (int role = 0; role < SPARK_ROLES; role++) {
        const struct spark_predicted_pod *pod = &prediction.pods[role];
        check_resources(arena, pod->requests);
        if (!pod->sized)
            assert(!pod->requests.count &&
                   (conf->errors.count || (role == SPARK_DRIVER && submission->client_mode)));
    }
}

static void check_properties(struct arena *arena, const char *text)
{
    struct spark_submission submission = {spark_conf_new(arena), "spec",
                                          .roles = {{.field = "driver"}, {.field = "executor"}}};
    spark_properties_parse(submission.conf, "file", text);
    check_prediction(arena, &submission);
}

static void check_same_app(const struct spark_app *a, const struct spark_app *b)
{
    assert(text_is(a->error, b->error) && text_is(a->queue, b->queue) && a->phase == b->phase);
    assert(a->initial_executors == b->initial_executors && a->min_executors == b->min_executors);
    assert(a->client_mode == b->client_mode && text_is(a->feature_steps, b->feature_steps));
    assert(resources_equal(a->resources, b->resources));
    for (int role = 0; role < SPARK_ROLES; role++) {
        const struct spark_app_role *x = &a->roles[role];
        const struct spark_app_role *y = &b->roles[role];
        assert(resources_equal(x->requests, y->requests) && text_is(x->placement, y->placement));
        assert(text_is(x->scheduler_name, y->scheduler_name));
        assert(x->marks.labels.count == y->marks.labels.count);
        assert(x->marks.annotations.count == y->marks.annotations.count);
    }
}

static void fuzz(struct arena *arena, const char *data, size_t size)
{
    struct error error;
    json_t *whole = arena_json(arena, pick(data, size, NULL, &error));
    if (!whole) {
        const char *text = arena_strndup(arena, data, size);
        check_size(arena, text);
        check_properties(arena, text);
        return;
    }
    json_auto_t *before = json_deep_copy(whole);
    registry_each_launcher(launcher) {
        struct spark_submission submission =
            records_read_submission(launcher, spark_conf_new(arena), whole, "spec");
        check_prediction(arena, &submission);

        /* Freed first, so that a record that borrows from it is caught. */
        json_t *trimmed = pick(data, size, launcher->kind.shape, &error);
        const struct spark_app *app = records_read_app(arena, launcher, trimmed);
        json_decref(trimmed);
        check_same_app(app, records_read_app(arena, launcher, whole));
    }
    assert(json_equal(whole, before));
}
