#include "webhook/commands/doctor/exam.h"

#include "lib/base/terminal.h"
#include "lib/base/text.h"

#include <stdio.h>
#include <string.h>

enum { SHOWN_PER_CHECK = 5 };

static const struct {
    const char *name;
    enum terminal_style style;
    int rank;
} severities[SEVERITIES] = {
    [SEVERITY_ERROR] = {"error", STYLE_RED, 0},
    [SEVERITY_WARNING] = {"warning", STYLE_YELLOW, 1},
    [SEVERITY_INFO] = {"info", STYLE_DIM, 2},
};

static int compare(const void *left, const void *right)
{
    const struct finding *a = *(const struct finding *const *)left;
    const struct finding *b = *(const struct finding *const *)right;
    if (a->severity != b->severity)
        return severities[a->severity].rank - severities[b->severity].rank;
    int order = strcmp(a->object, b->object);
    return order ? order : strcmp(a->cause, b->cause);
}

static void print_finding(enum check check, const struct finding *finding)
{
    terminal_print(severities[finding->severity].style, "%s", severities[finding->severity].name);
    printf(" [%s] ", findings_check_name(check));
    terminal_print(STYLE_BOLD, "%s", finding->object);
    putchar('\n');
    terminal_print(STYLE_PLAIN, "  %s", finding->cause);
    fputs("\n  fix: ", stdout);
    terminal_print(STYLE_GREEN, "%s", finding->fix);
    fputs("\n\n", stdout);
}

static const char *plural(size_t count)
{
    return count == 1 ? "" : "s";
}

void print_findings_as_text(struct findings *findings, const char *scope, bool all)
{
    for (enum check check = 0; check < CHECKS; check++) {
        struct list list = findings->by_check[check];
        list_sort(list, compare);
        size_t shown = 0;
        while (shown < list.count && (all || check == CHECK_SKIPPED || shown < SHOWN_PER_CHECK))
            print_finding(check, list.items[shown++]);
        if (shown < list.count)
            printf("... and %zu more [%s]; --all shows them.\n\n", list.count - shown,
                   findings_check_name(check));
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

void print_findings_as_json(struct findings *findings)
{
    json_auto_t *array = json_array();
    for (enum check check = 0; check < CHECKS; check++) {
        struct list list = findings->by_check[check];
        list_sort(list, compare);
        list_each(const struct finding, finding, list)
            json_array_append_new(
                array, json_pack("{s:s, s:s, s:o, s:o, s:o}", "check", findings_check_name(check),
                                 "severity", severities[finding->severity].name, "object",
                                 text_json(finding->object), "message", text_json(finding->cause),
                                 "fix", text_json(finding->fix)));
    }
    /* JSON escapes only ASCII's control characters, and terminals obey others too. */
    json_dumpf(array, stdout, JSON_INDENT(2) | JSON_ENSURE_ASCII);
    putchar('\n');
}
