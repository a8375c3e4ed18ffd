/*
 * Sizing a job that has no application from the settings that spark-submit stores for its driver.
 *
 * Just after the driver, spark-submit creates a ConfigMap with the executors' pod template, if
 * there is one, and then another with all settings. We see them only as they are admitted, perhaps
 * on different replicas, so what is needed of them is noted on the group, or on a driver that is
 * behind our gate. They hold secrets: nothing but the executors' number, size and placement may
 * reach that note, and no error is kept.
 */
#pragma once

#include "lib/plan/job.h"

/* One of those ConfigMaps, as a review has it. Any field may be NULL. */
struct settings_map {
    const char *namespace, *name;
    const char *owner, *owner_uid;
    const char *properties, *template;
    const char *earlier_note; /* In audit mode: the unwritten_note of the job's previous one. */
};

/* Only those who can read the driver know both its UID and the names of its ConfigMaps. */
bool submitted_is_genuine(const struct settings_map *map, const struct spark_pod *driver);

/*
 * Sets job->submitted and job->submitted_note, from the note that is `stored`, which may be NULL,
 * and from job->settings_map.
 */
void submitted_find(struct job *job, const char *stored);

/* Whether the settings are still to come, and worth waiting for. */
bool submitted_is_due(struct job *job);

/* Decides to note job->settings_map on the driver, which is behind our gate and may have no group.
 */
void submitted_note_on_driver(struct job *job);
