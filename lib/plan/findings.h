/* What `doctor` has found, and what it gives a scheduler's own checks to work with. */
#pragma once

#include "lib/kube/watch.h"
#include "lib/plan/scheduler.h"

/* docs/troubleshooting.md has a section for each check. */
const char *findings_check_name(enum check check);

struct finding {
    enum severity severity;
    const char *object; /* "PodGroup data/spark-nightly-pg" */
    const char *cause;
    const char *fix; /* Either a whole shell command or advice, never a mixture. */
};

struct findings {
    struct arena *arena;
    struct kube_client *client;
    const char *kubeconfig, *context; /* As given to us, so that a fix reaches the same cluster. */
    struct list by_check[CHECKS];
    size_t counts[SEVERITIES];
    json_t *seen;
};

/* The format is the cause. Most checks give an object only one error and one warning. */
void findings_add(struct findings *findings, enum check check, enum severity severity,
                  const char *object, const char *fix, const char *format, ...) PRINTF(6, 7);

/* A job's settings can be wrong in several ways, so each kind of notice about them is kept. */
void findings_add_notice(struct findings *findings, const char *object,
                         const struct notice *notice);

bool findings_has_error(const struct findings *findings, const char *object);

/*
 * Says that `checks` were not done because `resource` could not be read in `namespace`, or with
 * NULL in the whole cluster. `error` is NULL if we are known to lack the right.
 */
void findings_skip(struct findings *findings, const char *verb,
                   const struct kube_resource *resource, const char *namespace,
                   const struct error *error, const char *checks);

/* A small collection as an array; or NULL, having said that `checks` are skipped. */
json_t *findings_list(struct findings *findings, const struct kube_query *query,
                      const char *checks);

/* A name for a finding's object. `namespace` may be NULL. */
const char *findings_object(struct arena *arena, const char *kind, const char *namespace,
                            const char *name);

/* `text` as one word for a POSIX shell. */
const char *findings_shell_word(struct arena *arena, const char *text);

/* A command line with every word quoted. `namespace` may be NULL. */
#define findings_kubectl(findings, namespace, ...)                                                 \
    findings_command(findings, namespace, (const char *const[]){__VA_ARGS__, NULL})
const char *findings_command(const struct findings *findings, const char *namespace,
                             const char *const *words);

/* A scheduler's check of its own set-up. */
struct checkup {
    struct findings *findings;
    const char *config_map; /* Its configuration as NAMESPACE/NAME, or NULL to look for it. */
    const struct capacity *capacity;
    struct list other_groups; /* Its stored groups that no other check looks at. */

    /* What it found out, for the checks that follow. */
    struct scheduler_setup setup;
};

/* A stored driver, and the decision that it would get if it were created now. */
struct pod_checkup {
    const struct checkup *cluster; /* What was found out about its scheduler. */
    struct arena *arena;
    const struct spark_pod *pod;
    const struct decision *decision;
    const char *job;          /* The finding's object. */
    const char *resubmit_fix; /* The fix for what only a new run can mend. */
    bool postdates_webhook;   /* So admission should have seen it. */
};
