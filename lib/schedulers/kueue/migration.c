#include "lib/schedulers/kueue/migration.h"

#include "lib/base/text.h"
#include "lib/plan/gate.h"
#include "lib/schedulers/kueue/names.h"

/* 0.2.0 never lowered ADMITTED_NOTE. It put the lower number beside it, or closed the Workload. */
int32_t migration_places(const json_t *annotations)
{
    long admitted = INT32_MAX;
    long places = INT32_MAX;
    text_to_count(json_text(annotations, ADMITTED_NOTE), INT32_MAX, &admitted);
    text_to_count(json_text(annotations, "spark-gang/places"), INT32_MAX, &places);
    if (json_text(annotations, "spark-gang/closing"))
        return 0;
    return (int32_t)(places < admitted ? places : admitted);
}

const char *migration_counted_in(struct arena *arena, const json_t *metadata)
{
    const char *name = json_text(metadata, "name");
    if (!name || !text_starts(json_text(metadata, "annotations", "spark-gang/counted-in"), "own"))
        return NULL;
    return names_for_workload(arena, name, json_text(metadata, "uid"));
}
