/* What `doctor` has found. docs/troubleshooting.md has a section for each check. */
#pragma once

#include "lib/base/arena.h"

#include <stdbool.h>

/* In the order that they are printed: causes before their symptoms. */
enum check {
    CHECK_REGISTRATION,
    CHECK_CERTIFICATE,
    CHECK_QUEUE_HIERARCHY,
    CHECK_RECLAIM,
    CHECK_UNUSABLE_QUEUE,
    CHECK_MISSING_GROUP,
    CHECK_MIN_MEMBER,
    CHECK_DUPLICATE_GROUP,
    CHECK_ORPHANED_GROUP,
    CHECK_FINISHED_GROUP,
    CHECK_WRONG_QUEUE,
    CHECK_WRONG_SIZE,
    CHECK_PENDING_GROUP,
    CHECK_PLACEHOLDER,
    CHECK_JOB_SETTINGS,
    CHECK_BYPASSED,
    CHECK_UNPROTECTED_DRIVER,
    CHECK_SKIPPED,
    CHECKS,
};

const char *check_name(enum check check);

/* An error keeps a job from running. Information does not count towards the exit status. */
enum severity { SEVERITY_ERROR, SEVERITY_WARNING, SEVERITY_INFO, SEVERITIES };

struct finding {
    enum check check;
    enum severity severity;
    const char *object; /* "PodGroup data/spark-nightly-pg" */
    const char *message;
    const char *fix; /* Either a whole shell command or advice, never a mixture. */
};

struct findings {
    struct arena *arena;
    const char *kubeconfig, *context; /* As given to us, so that a fix reaches the same cluster. */
    struct list by_check[CHECKS];
    size_t counts[SEVERITIES];
    json_t *seen;
};

void findings_add(struct findings *findings, struct finding finding);

/* The same, unless that check has already named that object. */
void findings_add_once(struct findings *findings, struct finding finding);

/* `text` as one word for a POSIX shell. */
const char *shell_word(struct arena *arena, const char *text);

/* A command line with every word quoted. `namespace` may be NULL. */
#define kubectl(findings, namespace, ...)                                                          \
    findings_command(findings, namespace, (const char *const[]){__VA_ARGS__, NULL})
const char *findings_command(const struct findings *findings, const char *namespace,
                             const char *const *words);

/* Both sort the findings. Text shows only the first few of each check, unless `all` is set. */
void findings_print_text(struct findings *findings, const char *scope, bool all);
void findings_print_json(struct findings *findings);
