/* Carries out a decision's write, and says so in the log and the metrics. */
#pragma once

#include "webhook/cluster/cluster.h"

/* The values of the labels that count writes. A `struct write` has one of these actions. */
#define WRITE_ACTIONS                                                                              \
    "create", "update", "delete", "note", "let_go", "move", "evict", "ready", "finish", "requeue"
#define WRITE_RESULTS "ok", "conflict", "error"

/* Anyone can cause a holding group with a forged review, so there is a limit to how many. */
enum { HOLDING_GROUPS_PER_NAMESPACE = 64 };

/* How often a decision is made again from fresh reads before a conflict counts as a failure. */
enum { WRITE_ATTEMPTS = 6 };

enum write_result {
    WRITE_DONE,
    WRITE_STALE, /* The group changed after it was read. Decide again. */
    WRITE_FAILED,
};

/* In audit mode, and with no cluster, it only logs. */
enum write_result writer_apply(const struct cluster *cluster, const struct decision *decision,
                               millis deadline, struct error *error);

/* For the job's owner, once the write is done. */
const struct notice *writer_notice(struct arena *arena, const struct decision *decision);

const char *writer_action_name(enum action action);

/* Counts something that audit mode held back. */
void writer_count_audit(const char *action);
