#include "lib/schedulers/migration.h"

#include "lib/base/json.h"
#include "lib/base/text.h"

#define GATED "spark-gang/gated"
#define GIVES_WAY "spark-gang/gives-way"
#define REDUCED_TO "spark-gang/reduced-to"

/* All but the first three are either derived now, or belong to rules that have gone. */
static const char *const old_notes[] = {
    GATED,
    GIVES_WAY,
    REDUCED_TO,
    "spark-gang/executor-guessed",
    "spark-gang/executor-requests",
    "spark-gang/first-since",
    "spark-gang/idle-since",
    "spark-gang/minimum",
    "spark-gang/released",
    "spark-gang/stepping-since",
    "spark-gang/unused-since",
    "spark-gang/whole",
};

void migration_read(const json_t *notes, struct group *group)
{
    for (size_t i = 0; i < COUNT(old_notes); i++)
        group->outdated_notes |= json_at(notes, old_notes[i]) ? 1U << i : 0;
    const char *gives_way = json_text(notes, GIVES_WAY);
    const char *reduced_to = json_text(notes, REDUCED_TO);
    struct sizing *sizing = &group->sizing;
    if (text_is(gives_way, "in-line")) {
        group->hold = HOLD_IN_LINE;
        sizing->executors = SIZE_DICTATED;
    } else if (json_text(notes, GATED)) {
        /* That note had three more meanings. The job's next reconciliation finds which holds. */
        group->hold = HOLD_FOR_GATE;
    } else if (text_is(gives_way, "to-share")) {
        /* What it was lowered to need not be a number of executors, so it stays as it is. */
        *sizing = (struct sizing){sizing->mode, SIZE_DICTATED, REDUCED_FOR_OTHERS};
    } else if (text_is(gives_way, "to-nodes") || text_is(reduced_to, "nothing")) {
        *sizing = (struct sizing){sizing->mode, SIZE_NOTHING, REDUCED_TO_START};
    } else if (reduced_to) {
        sizing->reduction = REDUCED_TO_START;
    }
}

void migration_serialise(json_t *object, const struct group *group)
{
    for (size_t i = 0; i < COUNT(old_notes); i++)
        if (group->outdated_notes & 1U << i)
            json_put(object, json_string(""), "metadata", "annotations", old_notes[i]);
    /* What the first three say is not in today's fields yet, so a patch has to spell those out. */
    if (group->outdated_notes % (1U << 3)) {
        json_put(object, json_string(""), "metadata", "labels", HOLDING_LABEL);
        json_put(object, json_string(""), "metadata", "annotations", "spark-gang/reduced-for");
        json_put(object, json_string(""), "metadata", "annotations",
                 "spark-gang/reserved-executors");
    }
}
