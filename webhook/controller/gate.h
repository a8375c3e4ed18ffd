/* Carries out the writes of a job that is behind a scheduler's gate; see lib/plan/gate.h. */
#pragma once

#include "webhook/cluster/view.h"
#include "webhook/controller/writer.h"

/* In audit mode, and with no cluster, it only logs. */
enum write_result gate_write(const struct cluster *cluster, const struct write *write,
                             millis deadline, struct error *error);

/*
 * Decides about the job, and makes the writes. Leaves the last decision in `decision`, with the
 * notices of the writes that were made. WRITE_STALE asks for another look in a moment.
 */
enum write_result gate_reconcile(struct cluster *cluster, struct arena *arena,
                                 const struct scheduler *scheduler, struct job_key key,
                                 struct decision *decision, struct error *error);
