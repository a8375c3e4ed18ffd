/*
 * The only code that changes a group, a gated pod or a Workload. A decision is a list of writes,
 * each conditional on what was read, and a conflict makes the decision again from fresher reads.
 */
#pragma once

#include "webhook/cluster/view.h"

/* The values of the labels that count writes. A `struct write` has one of these actions. */
#define WRITE_ACTIONS                                                                              \
    "create", "update", "delete", "note", "let_go", "move", "evict", "ready", "finish", "requeue", \
        "suspend", "resume"
#define WRITE_RESULTS "ok", "conflict", "error"

/* Anyone can cause a holding group with a forged review, so there is a limit to how many. */
enum { HOLDING_GROUPS_PER_NAMESPACE = 64 };

/* How often a decision is made again from fresh reads before a conflict counts as a failure. */
enum { WRITE_ATTEMPTS = 6 };

/* From best to worst, as in WRITE_RESULTS. */
enum write_result {
    WRITE_DONE,
    WRITE_STALE, /* The object changed after it was read. Decide again. */
    WRITE_FAILED,
};

static inline enum write_result write_worst(enum write_result a, enum write_result b)
{
    return a > b ? a : b;
}

/* What differs between admission, the reconciler and hand-back. */
struct writer {
    void *context;
    const struct view *view;
    const struct decision *decision;

    /* Fills in those two. Returns false to ask for VIEW_LIVE, whose decisions are always written.
     */
    bool (*decide)(void *context, enum view_mode mode);
    /* Passes one write to writer_send, or says why it does not. */
    enum write_result (*make)(void *context, const struct write *write, struct error *error);
    int attempts;
};

/* Decides and makes the writes until none is stale. `mode` is the view to try first. */
enum write_result writer_run(const struct writer *writer, enum view_mode mode, struct error *error);

/* Of struct write: the decision's own, or else the one that its action on a group stands for. */
struct list writer_list(struct arena *arena, const struct decision *decision);

/* Sends, counts and logs one of them. In audit mode, and with no cluster, nothing is sent. */
enum write_result writer_send(const struct cluster *cluster, const struct decision *decision,
                              const struct write *write, millis deadline, struct error *error);

/* For the job's owner, once the write is done. */
const struct notice *writer_notice(struct arena *arena, const struct decision *decision);

const char *writer_action_name(enum action action);

/* Counts something that audit mode held back. */
void writer_count_audit(const char *action);
