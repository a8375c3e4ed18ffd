#include "lib/schedulers/kueue/migration.h"

#include "lib/base/text.h"

/* 0.2.0 never lowered ADMITTED_NOTE, and put the lower number beside it. */
int32_t migration_places(const json_t *annotations, int32_t admitted)
{
    long places = admitted;
    text_to_count(json_text(annotations, "spark-gang/places"), INT32_MAX, &places);
    return places < admitted ? (int32_t)places : admitted;
}
