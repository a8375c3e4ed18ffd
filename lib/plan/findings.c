#include "lib/plan/findings.h"

#include "lib/base/json.h"
#include "lib/base/status.h"

#include <ctype.h>
#include <string.h>

const char *findings_check_name(enum check check)
{
    static const char *const names[CHECKS] = {
        [CHECK_REGISTRATION] = "broken-registration",
        [CHECK_CERTIFICATE] = "certificate-expiry",
        [CHECK_QUEUE_HIERARCHY] = "queue-hierarchy",
        [CHECK_RECLAIM] = "reclaim-config",
        [CHECK_UNUSABLE_QUEUE] = "unusable-queue",
        [CHECK_MISSING_GROUP] = "missing-group",
        [CHECK_MIN_MEMBER] = "min-member",
        [CHECK_DUPLICATE_GROUP] = "duplicate-group",
        [CHECK_ORPHANED_GROUP] = "orphaned-group",
        [CHECK_FINISHED_GROUP] = "finished-group",
        [CHECK_WRONG_QUEUE] = "wrong-queue",
        [CHECK_WRONG_SIZE] = "wrong-size",
        [CHECK_PENDING_GROUP] = "pending-group",
        [CHECK_PLACEHOLDER] = "small-placeholder",
        [CHECK_JOB_SETTINGS] = "job-settings",
        [CHECK_BYPASSED] = "bypassed-webhook",
        [CHECK_UNPROTECTED_DRIVER] = "unprotected-driver",
        [CHECK_SKIPPED] = "skipped",
    };
    return names[check];
}

void findings_add(struct findings *findings, struct finding finding)
{
    struct arena *arena = findings->arena;
    struct finding *copy = ARENA_NEW(arena, struct finding);
    *copy = (struct finding){finding.check, finding.severity, arena_strdup(arena, finding.object),
                             arena_strdup(arena, finding.cause), arena_strdup(arena, finding.fix)};
    list_append(arena, &findings->by_check[finding.check], copy);
    findings->counts[finding.severity]++;
}

void findings_add_once(struct findings *findings, struct finding finding)
{
    if (!findings->seen)
        findings->seen = arena_json(findings->arena, json_object());
    if (json_at(findings->seen, findings_check_name(finding.check), finding.object))
        return;
    json_put(findings->seen, json_true(), findings_check_name(finding.check), finding.object);
    findings_add(findings, finding);
}

const char *findings_shell_word(struct arena *arena, const char *text)
{
    const char *c = text;
    while (*c && (isalnum((unsigned char)*c) || strchr("-_./:=@,", *c)))
        c++;
    if (*text && !*c)
        return text;
    char *word = arena_alloc(arena, strlen(text) + 1, sizeof "'\\''");
    char *out = stpcpy(word, "'");
    for (c = text; *c; c++)
        out = *c == '\'' ? stpcpy(out, "'\\''") : mempcpy(out, c, 1);
    *out = '\'';
    return word;
}

static const char *with_word(struct arena *arena, const char *line, const char *before,
                             const char *word)
{
    return word ? arena_printf(arena, "%s %s%s", line, before, findings_shell_word(arena, word))
                : line;
}

const char *findings_command(const struct findings *findings, const char *namespace,
                             const char *const *words)
{
    ARENA(arena);
    const char *line = with_word(arena, "kubectl", "--kubeconfig ", findings->kubeconfig);
    line = with_word(arena, line, "--context ", findings->context);
    line = with_word(arena, line, "-n ", namespace);
    for (; *words; words++)
        line = with_word(arena, line, "", *words);
    return arena_strdup(findings->arena, line);
}

const char *findings_object(struct arena *arena, const char *kind, const char *namespace,
                            const char *name)
{
    return namespace ? arena_printf(arena, "%s %s/%s", kind, namespace, name)
                     : arena_printf(arena, "%s %s", kind, name);
}

void findings_skip(struct findings *findings, const char *verb,
                   const struct kube_resource *resource, const char *namespace,
                   const struct error *error, const char *checks)
{
    struct arena *arena = findings->arena;
    const char *name = kube_resource_name(arena, resource);
    const char *where =
        namespace ? arena_printf(arena, "in namespace %s", namespace) : "cluster-wide";
    const char *why = arena_printf(arena, "you may not %s them %s", verb, where);
    const char *fix = arena_printf(arena, "ask for the right to %s %s %s", verb, name, where);
    if (error && error->status != HTTP_FORBIDDEN) {
        why = error->message;
        fix = "run doctor again once the API server answers";
    }
    findings_add(findings,
                 (struct finding){CHECK_SKIPPED, SEVERITY_INFO, name,
                                  arena_printf(arena, "not checked: %s (%s)", checks, why), fix});
}
