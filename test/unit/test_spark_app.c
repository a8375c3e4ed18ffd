#include "lib/base/manifest.h"
#include "lib/base/text.h"
#include "lib/registry/records.h"
#include "lib/schedulers/volcano/feature_step.h"
#include "lib/spark/value.h"
#include "test/unit/suite.h"

#include <string.h>

#define KUBEFLOW "apiVersion: sparkoperator.k8s.io/v1beta2\n"
#define APACHE "apiVersion: spark.apache.org/v1\n"

static struct arena *arena;

static void setup(void)
{
    arena = arena_new();
}

static void teardown(void)
{
    arena_release(&arena);
}

/* Reads it as the cache does: trimmed to the shape, and with the JSON gone afterwards. */
static const struct spark_app *read_trimmed(const json_t *object)
{
    const char *text = json_format(arena, object);
    struct error error;
    const struct launcher *launcher =
        registry_launchers[text_starts(json_text(object, "apiVersion"), "spark.apache.org/")];
    json_auto_t *trimmed = pick(text, strlen(text), launcher->kind.shape, &error);
    ck_assert_msg(trimmed, "%s", error.message);
    return records_read_app(arena, launcher, trimmed);
}

static const struct spark_app *app_from(const char *yaml)
{
    struct list manifests = {0};
    struct error error;
    ck_assert_msg(manifests_parse(arena, "test", yaml, strlen(yaml), &manifests, &error), "%s",
                  error.message);
    return read_trimmed(((const struct manifest *)manifests.items[0])->object);
}

static const char *requests(const struct spark_app *app, enum spark_role role)
{
    return resources_describe(arena, app->roles[role].requests);
}

/* The rows record the Spark container alone, and two say in a note what the pod adds. */
static struct resources whole_pod(const json_t *row, enum spark_role role)
{
    struct resources size = resources_read(arena, json_at(row, spark_role_name(role)));
    const char *name = json_text(row, "name");
    json_auto_t *more = NULL;
    if (text_starts(name, "template-sidecar-"))
        more = json_pack("{s:s,s:s}", "cpu", "100m", "memory", "64Mi");
    if (text_starts(name, "gpu-spec-field-") && role == SPARK_EXECUTOR)
        more = json_pack("{s:i}", "nvidia.com/gpu", 2);
    return resources_add(arena, size, 1, resources_read(arena, more));
}

static void check_row(const json_t *row)
{
    const char *name = json_text(row, "name");
    const struct spark_app *app = read_trimmed(json_at(row, "application"));
    if (json_at(row, "error")) {
        ck_assert_msg(text_starts(app->error, "spec."), "%s: no error naming a field", name);
        return;
    }
    ck_assert_msg(!app->error, "%s: %s", name, app->error);
    for (enum spark_role role = SPARK_DRIVER; role < SPARK_ROLES; role++)
        ck_assert_msg(resources_equal(app->roles[role].requests, whole_pod(row, role)),
                      "%s: the %s got %s", name, spark_role_name(role), requests(app, role));
    ck_assert_msg(app->initial_executors == json_integer_value(json_at(row, "initialExecutors")),
                  "%s: got %d executors", name, app->initial_executors);
}

static const char *const recordings[] = {"test/data/sizing.jsonl", "test/data/sizing-edges.jsonl"};

START_TEST(sizes_are_those_that_spark_built)
{
    struct list rows = {0};
    struct error error;
    ck_assert_msg(manifests_read(arena, recordings[_i], &rows, &error), "%s", error.message);
    ck_assert_uint_ge(rows.count, 140);
    for (size_t i = 0; i < rows.count; i++)
        check_row(((const struct manifest *)rows.items[i])->object);
}

START_TEST(the_whole_pod_counts_sidecars_init_containers_and_gpus)
{
    const struct spark_app *app = app_from(
        KUBEFLOW
        "spec:\n"
        "  driver:\n"
        "    initContainers: [{name: fetch, resources: {requests: {cpu: 3, memory: 1Gi}}}]\n"
        "  executor:\n"
        "    gpu: {name: nvidia.com/gpu, quantity: 2}\n"
        "    sidecars:\n"
        "    - {name: logs, resources: {limits: {cpu: 100m, memory: 64Mi}}}\n"
        "    - {name: proxy, resources: {requests: {cpu: 9}}}\n"
        "    template:\n"
        "      spec:\n"
        "        initContainers:\n"
        "        - {name: mesh, restartPolicy: Always, resources: {requests: {memory: 28Mi}}}\n"
        "        containers:\n"
        "        - {name: proxy, resources: {requests: {cpu: 200m}}}\n"
        "        - {name: spark-kubernetes-executor, resources: {requests: {cpu: 7}}}\n");
    ck_assert_str_eq(requests(app, SPARK_DRIVER), "cpu 3, memory 1408Mi");
    ck_assert_str_eq(requests(app, SPARK_EXECUTOR), "cpu 1300m, memory 1500Mi, nvidia.com/gpu 2");
}

START_TEST(placement_and_marks_are_layered_as_spark_and_the_operator_do)
{
    const struct spark_app *app = app_from(
        KUBEFLOW
        "metadata: {labels: {queue: app}, annotations: {spark-gang/reservation: elastic, x: z}}\n"
        "spec:\n"
        "  nodeSelector: {a: spec, b: spec}\n"
        "  sparkConf:\n"
        "    spark.kubernetes.scheduler.name: volcano\n"
        "    spark.kubernetes.driver.node.selector.b: conf\n"
        "    spark.kubernetes.driver.annotation.scheduling.k8s.io/group-name: conf\n"
        "    spark.kubernetes.executor.annotation.scheduling.k8s.io/group-name: conf\n"
        "  executor: {schedulerName: other, labels: {queue: role}}\n"
        "  driver:\n"
        "    annotations: {scheduling.k8s.io/group-name: role}\n"
        "    nodeSelector: {c: role}\n"
        "    tolerations: [{key: role}]\n"
        "    template: {spec: {nodeSelector: {a: t, d: t}, tolerations: [{key: t}]}}\n");
    const struct spark_app_role *driver = &app->roles[SPARK_DRIVER];
    const struct spark_app_role *executor = &app->roles[SPARK_EXECUTOR];
    ck_assert_str_eq(driver->placement,
                     "{\"nodeSelector\":{\"a\":\"spec\",\"d\":\"t\",\"b\":\"conf\",\"c\":\"role\"},"
                     "\"tolerations\":[{\"key\":\"t\"},{\"key\":\"role\"}]}");
    ck_assert_str_eq(driver->scheduler_name, "volcano");
    ck_assert_str_eq(executor->scheduler_name, "other");
    ck_assert_str_eq(pairs_get(driver->marks.annotations, "scheduling.k8s.io/group-name"), "role");
    ck_assert_str_eq(pairs_get(executor->marks.annotations, "scheduling.k8s.io/group-name"),
                     "conf");
    ck_assert_str_eq(pairs_get(driver->marks.labels, "queue"), "app");
    ck_assert_str_eq(pairs_get(executor->marks.labels, "queue"), "role");
    ck_assert_uint_eq(app->annotations.count, 1);
}

START_TEST(apaches_operator_is_sized_from_its_conf_and_templates)
{
    const struct spark_app *app =
        app_from(APACHE "spec:\n"
                        "  pyFiles: local:///job.py\n"
                        "  runtimeVersions: {sparkVersion: 3.5.3}\n"
                        "  sparkConf:\n"
                        "    spark.driver.minMemoryOverhead: 1g\n"
                        "    spark.executor.minMemoryOverhead: 1g\n"
                        "    spark.executor.instances: 5\n"
                        "    spark.kubernetes.executor.podTemplateContainerName: main\n"
                        "    spark.kubernetes.driver.pod.featureSteps: "
                        "a.B, org.apache.spark.deploy.k8s.features.VolcanoFeatureStep\n"
                        "  executorSpec:\n"
                        "    podTemplateSpec:\n"
                        "      spec: {containers: [{name: logs, resources: {requests: {cpu: 2}}}, "
                        "{name: main}]}\n");
    ck_assert_str_eq(app->launcher->kind.api_version, "spark.apache.org/v1");
    ck_assert_str_eq(requests(app, SPARK_DRIVER), "cpu 1, memory 2Gi");
    ck_assert_str_eq(requests(app, SPARK_EXECUTOR), "cpu 3, memory 1433Mi");
    ck_assert_int_eq(app->initial_executors, 5);
    ck_assert(feature_step_is_on(app));
}

START_TEST(one_roles_error_leaves_the_other_sized)
{
    const struct spark_app *app = app_from(KUBEFLOW "spec: {executor: {memory: 2Gi}}");
    ck_assert_str_eq(app->error, "spec.executor.memory: \"2Gi\" is not a Spark size; write 2g");
    ck_assert_str_eq(requests(app, SPARK_DRIVER), "cpu 1, memory 1408Mi");
    ck_assert_str_eq(requests(app, SPARK_EXECUTOR), "nothing");
}

START_TEST(a_shared_error_leaves_neither_role_sized)
{
    const struct spark_app *app = app_from(KUBEFLOW "spec: {memoryOverheadFactor: lots}");
    ck_assert_str_eq(requests(app, SPARK_DRIVER), "nothing");
    ck_assert_str_eq(requests(app, SPARK_EXECUTOR), "nothing");
}

START_TEST(dynamic_allocation_gives_the_minimum)
{
    const struct spark_app *app = app_from(
        KUBEFLOW
        "spec: {dynamicAllocation: {enabled: true, minExecutors: 2, initialExecutors: 5}}");
    ck_assert_int_eq(app->initial_executors, 5);
    ck_assert_int_eq(app->min_executors, 2);
}

static const char *const malformed[] = {
    "{}",
    "spec: [1]",
    "spec: {driver: big}",
    "spec: {sparkConf: [spark.executor.memory=2g]}",
    "spec: {executor: {memory: {a: b}}}",
    "spec: {executor: {sidecars: [{resources: {requests: {memory: 2g}}}]}}",
    "spec: {driver: {template: {spec: {containers: [{resources: {limits: {gpu: x}}}]}}}}",
    "spec: {batchSchedulerOptions: {resources: {memory: 2g}}}",
    "spec: {sparkConf: {a: '${a}${a}', spark.executor.memoryOverhead: '${a}'}}",
};

START_TEST(a_malformed_application_is_an_error_that_names_the_field)
{
    ck_assert(text_starts(app_from(malformed[_i])->error, "spec"));
}

static const struct {
    const char *yaml;
    enum spark_app_phase phase;
} phases[] = {
    {"spec: {}", APP_STARTING},
    {"status: {applicationState: {state: RUNNING}}", APP_ACTIVE},
    {"status: {applicationState: {state: SOMETHING_NEW}}", APP_ACTIVE},
    {"status: {applicationState: {state: PENDING_RERUN}}", APP_RERUNNING},
    {"status: {applicationState: {state: SUBMISSION_FAILED}}", APP_SUBMIT_FAILED},
    {"status: {applicationState: {state: FAILING}}", APP_IDLE},
    {"{spec: {suspend: true}, status: {applicationState: {state: RUNNING}}}", APP_IDLE},
    {"metadata: {deletionTimestamp: '2026-01-01T00:00:00Z'}", APP_IDLE},
    {APACHE "status: {currentState: {currentStateSummary: RunningHealthy}}", APP_ACTIVE},
    {APACHE "status: {currentState: {currentStateSummary: ResourceReleased}}", APP_IDLE},
};

START_TEST(the_phase_follows_the_status)
{
    ck_assert_int_eq(app_from(phases[_i].yaml)->phase, phases[_i].phase);
}

static const struct pair spellings[] = {
    {"2Gi", "2g"},  {"512Mi", "512m"}, {"1.5g", "1536m"},   {"1.5 GiB", "1536m"},
    {"2 g", "2g"},  {"lots", NULL},    {"2 gallons", NULL}, {"1e99g", NULL},
    {"-1Gi", NULL}, {"1.5", NULL},     {"", NULL},
};

START_TEST(a_size_is_respelled_only_when_its_meaning_is_clear)
{
    ck_assert_pstr_eq(spark_respell_size(arena, spellings[_i].key), spellings[_i].value);
}

Suite *test_suite(void)
{
    Suite *suite = suite_create("spark/app");
    TCase *tests = tcase_create("all");
    tcase_add_checked_fixture(tests, setup, teardown);
    tcase_add_loop_test(tests, sizes_are_those_that_spark_built, 0, COUNT(recordings));
    tcase_add_test(tests, the_whole_pod_counts_sidecars_init_containers_and_gpus);
    tcase_add_test(tests, placement_and_marks_are_layered_as_spark_and_the_operator_do);
    tcase_add_test(tests, apaches_operator_is_sized_from_its_conf_and_templates);
    tcase_add_test(tests, one_roles_error_leaves_the_other_sized);
    tcase_add_test(tests, a_shared_error_leaves_neither_role_sized);
    tcase_add_test(tests, dynamic_allocation_gives_the_minimum);
    tcase_add_loop_test(tests, a_malformed_application_is_an_error_that_names_the_field, 0,
                        COUNT(malformed));
    tcase_add_loop_test(tests, the_phase_follows_the_status, 0, COUNT(phases));
    tcase_add_loop_test(tests, a_size_is_respelled_only_when_its_meaning_is_clear, 0,
                        COUNT(spellings));
    suite_add_tcase(suite, tests);
    return suite;
}
