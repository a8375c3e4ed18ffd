#include "webhook/commands/doctor/findings.h"

#include "lib/base/json.h"
#include "lib/base/terminal.h"
#include "lib/base/text.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SHOWN_PER_CHECK = 5 };

static const struct {
    const char *name;
    enum terminal_style style;
} severities[SEVERITIES] = {{"error", STYLE_RED}, {"warning", STYLE_YELLOW}, {"info", STYLE_DIM}};

const char *check_name(enum check check)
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
    *copy =
        (struct finding){finding.check, finding.severity, arena_strdup(arena, finding.object),
                         arena_strdup(arena, finding.message), arena_strdup(arena, finding.fix)};
    list_append(arena, &findings->by_check[finding.check], copy);
    findings->counts[finding.severity]++;
}

void findings_add_once(struct findings *findings, struct finding finding)
{
    if (!findings->seen)
        findings->seen = arena_json(findings->arena, json_object());
    if (json_at(findings->seen, check_name(finding.check), finding.object))
        return;
    json_put(findings->seen, json_true(), check_name(finding.check), finding.object);
    findings_add(findings, finding);
}

const char *shell_word(struct arena *arena, const char *text)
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
    return word ? arena_printf(arena, "%s %s%s", line, before, shell_word(arena, word)) : line;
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

static int compare(const void *left, const void *right)
{
    const struct finding *a = *(const struct finding *const *)left;
    const struct finding *b = *(const struct finding *const *)right;
    if (a->severity != b->severity)
        return (int)a->severity - (int)b->severity;
    int order = strcmp(a->object, b->object);
    return order ? order : strcmp(a->message, b->message);
}

static struct list sorted(struct list list)
{
    if (list.count)
        qsort(list.items, list.count, sizeof *list.items, compare);
    return list;
}

static void print_finding(const struct finding *finding)
{
    terminal_print(severities[finding->severity].style, "%s", severities[finding->severity].name);
    printf(" [%s] ", check_name(finding->check));
    terminal_print(STYLE_BOLD, "%s", finding->object);
    putchar('\n');
    terminal_print(STYLE_PLAIN, "  %s", finding->message);
    fputs("\n  fix: ", stdout);
    terminal_print(STYLE_GREEN, "%s", finding->fix);
    fputs("\n\n", stdout);
}

static const char *plural(size_t count)
{
    return count == 1 ? "" : "s";
}

void findings_print_text(struct findings *findings, const char *scope, bool all)
{
    for (enum check check = 0; check < CHECKS; check++) {
        struct list list = sorted(findings->by_check[check]);
        size_t shown = 0;
        while (shown < list.count && (all || check == CHECK_SKIPPED || shown < SHOWN_PER_CHECK))
            print_finding(list.items[shown++]);
        if (shown < list.count)
            printf("... and %zu more [%s]; --all shows them.\n\n", list.count - shown,
                   check_name(check));
    }
    size_t errors = findings->counts[SEVERITY_ERROR];
    size_t warnings = findings->counts[SEVERITY_WARNING];
    if (errors || warnings)
        terminal_print(STYLE_BOLD, "%zu error%s and %zu warning%s in %s.", errors, plural(errors),
                       warnings, plural(warnings), scope);
    else
        terminal_print(STYLE_GREEN, "No problems found in %s.", scope);
    puts(findings->counts[SEVERITY_INFO] ? " Some checks were skipped." : "");
}

void findings_print_json(struct findings *findings)
{
    json_auto_t *array = json_array();
    for (enum check check = 0; check < CHECKS; check++) {
        struct list list = sorted(findings->by_check[check]);
        for (size_t i = 0; i < list.count; i++) {
            const struct finding *finding = list.items[i];
            json_array_append_new(
                array,
                json_pack("{s:s, s:s, s:o, s:o, s:o}", "check", check_name(check), "severity",
                          severities[finding->severity].name, "object", text_json(finding->object),
                          "message", text_json(finding->message), "fix", text_json(finding->fix)));
        }
    }
    /* JSON escapes only ASCII's control characters, and terminals obey others too. */
    json_dumpf(array, stdout, JSON_INDENT(2) | JSON_ENSURE_ASCII);
    putchar('\n');
}
