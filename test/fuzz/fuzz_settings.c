/*
 * What spark-submit stores for a driver, from its reviews to the job's group. The input is a
 * properties file and, after a line "%%", the executors' pod template. It is also tried as the note
 * on the group, which anyone who may edit groups can write.
 */
#include "lib/plan/planner.h"
#include "lib/plan/submitted.h"
#include "test/fuzz/fuzz.h"
#include "test/settings.h"
#include "webhook/cluster/view.h"

#define NOW "2026-01-01T00:00:00Z"
#define SECRET "hunter2"
#define SEPARATOR "\n%%\n"
#define PROPERTIES_MAP "spark-drv-0-conf-map"
#define TEMPLATE_MAP "job-driver-podspec-conf-map"

static const char driver_text[] =
    "{\"apiVersion\":\"v1\",\"kind\":\"Pod\",\"metadata\":{\"namespace\":\"n\",\"name\":\"driver\","
    "\"uid\":\"d\",\"creationTimestamp\":\"" NOW "\","
    "\"labels\":{\"spark-role\":\"driver\",\"spark-app-selector\":\"r\"},"
    "\"annotations\":{\"scheduling.k8s.io/group-name\":\"r-podgroup\"}},"
    "\"spec\":{\"schedulerName\":\"volcano\","
    "\"containers\":[{\"resources\":{\"requests\":{\"cpu\":\"1\",\"memory\":\"1Gi\"}}}],"
    "\"volumes\":[{\"configMap\":{\"name\":\"" TEMPLATE_MAP "\"}},"
    "{\"configMap\":{\"name\":\"" PROPERTIES_MAP "\"}}]},\"status\":{\"phase\":\"Pending\"}}";

static json_t *holding_group(struct arena *arena, const char *note)
{
    return arena_json(
        arena,
        json_pack("{s:s, s:s, s:{s:s, s:s, s:s, s:s, s:{s:s, s:s}, s:{s:s, s:o*}}, s:{s:i, s:s}}",
                  "apiVersion", "scheduling.volcano.sh/v1beta1", "kind", "PodGroup", "metadata",
                  "namespace", "n", "name", "r-podgroup", "uid", "g", "resourceVersion", "1",
                  "labels", "app.kubernetes.io/managed-by", MANAGER_NAME, HOLDING_LABEL, "true",
                  "annotations", "spark-gang/held-since", NOW, "spark-gang/submitted",
                  note ? text_json(note) : NULL, "spec", "minMember", HOLDING_MEMBERS, "queue",
                  "default"));
}

/* What a decision leaves on the group. It outlives the cluster that the decision borrows from. */
struct outcome {
    const char *note;
    struct resources reserved;
};

/* Admits `map`, or without one reconciles, on a replica that knows only the driver and `note`. */
static struct outcome decide(struct arena *arena, const char *note, const struct settings_map *map)
{
    AUTO(cluster_free) struct cluster *cluster = cluster_new(test_settings(arena), NULL);
    cluster_add(cluster, parse(arena, driver_text, strlen(driver_text)));
    cluster_add(cluster, holding_group(arena, note));
    struct view view;
    view_open(&view, cluster, arena, VIEW_CACHED, 0);
    view.plan.now = clock_parse_time(NOW);
    struct decision decision =
        map ? planner_admit_settings(&view.plan, map)
            : planner_reconcile(&view.plan,
                                settings_scheduler_called(view.plan.settings, "volcano"),
                                (struct job_key){SCOPE_RUN, "n", "r"});
    assert(!decision.denial && !decision.patch);
    if (decision.action == ACTION_NONE)
        return (struct outcome){note};
    assert(decision.action == ACTION_UPDATE);
    const json_t *body = group_request_body(arena, decision.stored, decision.wanted);
    struct resources reserved = resources_read(arena, json_at(body, "spec", "minResources"));
    check_resources(arena, reserved);
    const char *wanted_note = decision.wanted->submitted;
    return (struct outcome){wanted_note ? arena_strdup(arena, wanted_note) : NULL, reserved};
}

static void fuzz(struct arena *arena, const char *data, size_t size)
{
    /* A review is JSON, so only valid UTF-8 can arrive. */
    char *input = arena_strdup(
        arena, json_string_value(arena_json(arena, text_json(arena_strndup(arena, data, size)))));
    decide(arena, input, NULL);
    bool may_name_secret = strstr(input, SECRET) || strpbrk(input, "$\\");

    const char *note = NULL;
    char *separator = strstr(input, SEPARATOR);
    if (separator) {
        *separator = '\0';
        struct settings_map template = {"n", TEMPLATE_MAP, "driver", "d",
                                        .template = separator + strlen(SEPARATOR)};
        struct outcome waiting = decide(arena, NULL, &template);
        assert(!waiting.reserved.count);
        note = waiting.note;
    }
    struct settings_map map = {"n", PROPERTIES_MAP, "driver", "d",
                               arena_printf(arena, "spark.password=" SECRET "\n%s", input)};
    struct outcome admitted = decide(arena, note, &map);
    assert(may_name_secret || !admitted.note || !strstr(admitted.note, SECRET));
    /* Another replica has only the note, and must come to the same size. */
    if (admitted.reserved.count)
        assert(resources_equal(admitted.reserved, decide(arena, admitted.note, NULL).reserved));

    map.owner_uid = "forged";
    assert(decide(arena, NULL, &map).note == NULL);
}
