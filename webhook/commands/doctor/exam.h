/*
 * What `doctor`'s checks share. A check that lacks a fact says nothing rather than guess, and a fix
 * never evicts a pod or takes its group away.
 */
#pragma once

#include "lib/plan/findings.h"
#include "webhook/cluster/view.h"
#include "webhook/commands/snapshot.h"

struct exam {
    struct arena *arena;
    struct settings settings;
    struct snapshot snapshot;
    struct findings findings;
    struct checkup checkups[MAX_SCHEDULERS]; /* In the order of the settings' schedulers. */

    enum { WEBHOOK_UNKNOWN, WEBHOOK_ABSENT, WEBHOOK_REGISTERED } webhook;
    time_t registered_at;

    json_t *relisted[MAX_KINDS]; /* The groups' names from a second list, if one was needed. */
};

struct checkup *exam_checkup(struct exam *exam, const struct scheduler *scheduler);

/* Declares `name`, a view of the snapshot that lasts until the end of the enclosing scope. */
#define EXAM_VIEW(name, exam)                                                                      \
    ARENA(name##_arena);                                                                           \
    struct view name;                                                                              \
    snapshot_open_view(&(exam)->snapshot, &name, name##_arena)

/* Reports the notices of a decision about `object`, the job. */
void exam_report(struct exam *exam, const struct view *view, const struct decision *decision,
                 const char *object);

/* A name for a finding's object. A pod stands for its job: its application, else its driver. */
const char *exam_job_of(struct arena *arena, const struct spark_pod *pod);

/* Reports the group that `pod` names if it does not exist. */
void exam_expect_group(struct exam *exam, const struct scheduler *scheduler,
                       const struct spark_pod *pod, const char *name, const char *fix);

/* The checks, each in its own file. They run in this order, after the schedulers' own. */
void check_registration(struct exam *exam);
void check_groups(struct exam *exam);
void check_pods(struct exam *exam);
void check_waits(struct exam *exam);

/* print.c. Text shows only the first few findings of each check, unless `all` is set. */
void print_findings_as_text(struct findings *findings, const char *scope, bool all);
void print_findings_as_json(struct findings *findings);
