#include "lib/plan/findings.h"

#include "lib/base/json.h"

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
        [CHECK_WAITING_JOB] = "waiting-job",
        [CHECK_PLACEHOLDER] = "small-placeholder",
        [CHECK_JOB_SETTINGS] = "job-settings",
        [CHECK_BYPASSED] = "bypassed-webhook",
        [CHECK_UNPROTECTED_DRIVER] = "unprotected-driver",
        [CHECK_SKIPPED] = "skipped",
    };
    return names[check];
}

static void add(struct findings *findings, enum check check, const char *topic,
                struct finding finding)
{
    struct arena *arena = findings->arena;
    bool may_repeat = check == CHECK_RECLAIM || check == CHECK_SKIPPED;
    const char *severity = finding.severity == SEVERITY_ERROR ? "error" : "other";
    if (!may_repeat && json_at(findings->seen, finding.object, severity, topic))
        return;
    json_put(findings->seen, json_true(), finding.object, severity, topic);
    list_append(arena, &findings->by_check[check],
                ARENA_MAKE(arena, struct finding, finding.severity,
                           arena_strdup(arena, finding.object), arena_strdup(arena, finding.cause),
                           arena_strdup(arena, finding.fix)));
    findings->counts[finding.severity]++;
}

void findings_add(struct findings *findings, enum check check, enum severity severity,
                  const char *object, const char *fix, const char *format, ...)
{
    ARENA(arena);
    va_list arguments;
    va_start(arguments, format);
    const char *cause = arena_vprintf(arena, format, arguments);
    va_end(arguments);
    add(findings, check, findings_check_name(check),
        (struct finding){severity, object, cause, fix});
}

void findings_add_notice(struct findings *findings, const char *object, const struct notice *notice)
{
    const struct notice_code *code = notice->code;
    add(findings, code->check,
        code->check == CHECK_JOB_SETTINGS ? code->reason : findings_check_name(code->check),
        (struct finding){code->severity, object, notice->cause, notice->fix});
}

bool findings_has_error(const struct findings *findings, const char *object)
{
    return object && json_at(findings->seen, object, "error");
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
    findings_add(findings, CHECK_SKIPPED, SEVERITY_INFO, name, fix, "not checked: %s (%s)", checks,
                 why);
}

static void append(void *array, const json_t *object)
{
    json_array_append(array, (json_t *)object);
}

json_t *findings_list(struct findings *findings, const struct kube_query *query, const char *checks)
{
    struct error error = {0};
    json_t *objects = arena_json(findings->arena, json_array());
    if (kube_list(findings->client, query, clock_now() + MINUTE, append, objects, &error))
        return objects;
    findings_skip(findings, "list", query->resource, query->namespace, &error, checks);
    return NULL;
}
