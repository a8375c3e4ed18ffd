/* YAML and JSON files: an error says where, and an object reads back the same from its own JSON. */
#include "lib/base/manifest.h"
#include "test/fuzz/fuzz.h"
#include "test/settings.h"
#include "webhook/cluster/cluster.h"

static void check_lines(const struct manifest *manifest, size_t size)
{
    assert(manifest->line >= 1 && manifest->line <= size + 1);
    size_t line = manifest_line(manifest, json_at(manifest->object, "spec"));
    assert(line >= 1 && line <= size + 1);
}

static void check_round_trip(struct arena *arena, const json_t *object)
{
    struct list again = {0};
    struct error error;
    char *dumped = json_dumps(object, JSON_ENSURE_ASCII); /* YAML has line breaks outside ASCII. */
    const char *text = arena_strdup(arena, dumped);
    free(dumped);
    if (strstr(text, "\"\\uFEFF")) /* A byte order mark before a key is dropped on purpose. */
        return;
    assert(manifests_parse(arena, "file", text, strlen(text), &again, &error));
    assert(again.count == 1);
    assert(json_equal(object, ((const struct manifest *)again.items[0])->object));
}

static void fuzz(struct arena *arena, const char *data, size_t size)
{
    struct list manifests = {0};
    struct error error = {0};
    if (!manifests_parse(arena, "file", data, size, &manifests, &error)) {
        assert(text_starts(error.message, "file:"));
        return;
    }
    for (size_t i = 0; i < manifests.count; i++) {
        const struct manifest *manifest = manifests.items[i];
        assert(json_is_object(manifest->object));
        check_lines(manifest, size);
        if (manifest->places.count) /* Only YAML has them, and only there is sparkConf all text. */
            check_round_trip(arena, manifest->object);
    }
    AUTO(cluster_free) struct cluster *cluster = cluster_new(test_settings(arena), NULL);
    list_each(const struct manifest, manifest, manifests)
        cluster_add(cluster, manifest->object);
    check_resources(arena, cluster_capacity(cluster, arena, registry_schedulers[0]).nodes);
}
