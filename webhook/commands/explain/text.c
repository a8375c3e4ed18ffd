#include "lib/base/text.h"
#include "lib/base/terminal.h"
#include "webhook/commands/explain/explain.h"

#include <inttypes.h>
#include <stdio.h>

static void print_row(enum terminal_style style, const char *term, const char *cpu,
                      const char *memory, const char *note)
{
    terminal_print(style, "  %-14s %6s %10s", term, cpu, memory);
    if (note)
        terminal_print(STYLE_DIM, "   %s", note);
    putchar('\n');
}

/* Always in Mi where that is exact, so that a column can be added up by eye. */
static const char *memory_text(struct arena *arena, quantity memory)
{
    if (memory % QUANTITY_MIB)
        return quantity_format(arena, memory, true);
    return arena_printf(arena, "%" PRId64 "Mi", (int64_t)(memory / QUANTITY_MIB));
}

static void print_term(struct arena *arena, const char *term, struct spark_memory memory)
{
    if (memory.rule)
        print_row(STYLE_PLAIN, term, "", memory_text(arena, memory.mib * QUANTITY_MIB),
                  memory.rule);
}

static void print_requests(struct arena *arena, enum terminal_style style, const char *term,
                           struct resources requests, const char *note)
{
    struct resources rest =
        resources_with(arena, resources_with(arena, requests, "cpu", 0), "memory", 0);
    if (rest.count)
        note = arena_printf(arena, "%s%sand %s", text_or(note, ""), note ? ", " : "",
                            resources_describe(arena, rest));
    print_row(style, term, quantity_format(arena, resources_get(requests, "cpu"), false),
              memory_text(arena, resources_get(requests, "memory")), note);
}

static void print_container(struct arena *arena, json_t *container, const char *term)
{
    bool keeps_running = !text_is(term, "  init");
    json_auto_t *alone = json_pack("{s:[O]}", "containers", container);
    const char *name = text_or(json_text(container, "name"), "unnamed");
    print_requests(arena, STYLE_PLAIN, term, spark_pod_requests(arena, alone),
                   keeps_running ? name : arena_printf(arena, "%s, if larger than the rest", name));
}

static void print_pod(struct arena *arena, const char *title, const struct spark_predicted_pod *pod)
{
    const struct spark_size *size = &pod->size;
    putchar('\n');
    print_row(STYLE_BOLD, title, "cpu", "memory", "set by");
    if (pod->container)
        print_row(STYLE_PLAIN, "  cores", quantity_format(arena, size->cpu, false), "",
                  size->cpu_rule);
    print_term(arena, "  heap", size->heap);
    print_term(arena, "  overhead", size->overhead);
    print_term(arena, "  off-heap", size->off_heap);
    print_term(arena, "  PySpark", size->pyspark);
    json_each(container, json_at(pod->spec, "containers"))
        if (container != pod->container)
            print_container(arena, container, pod->container ? "  sidecar" : "  container");
    json_each(container, json_at(pod->spec, "initContainers"))
        print_container(arena, container,
                        text_is(json_text(container, "restartPolicy"), "Always") ? "  sidecar"
                                                                                 : "  init");
    if (json_at(pod->spec, "resources", "requests"))
        print_requests(arena, STYLE_PLAIN, "  pod level",
                       resources_read(arena, json_at(pod->spec, "resources", "requests")),
                       "the template's; replaces the sum");
    if (json_at(pod->spec, "overhead"))
        print_requests(arena, STYLE_PLAIN, "  runtime",
                       resources_read(arena, json_at(pod->spec, "overhead")),
                       "the template's overhead");
    print_requests(arena, STYLE_BOLD, "  total", pod->requests, NULL);
}

static void print_fact(const char *label, const char *value, const char *source)
{
    if (!value)
        return;
    terminal_print(STYLE_BOLD, "  %-12s", label);
    terminal_print(STYLE_PLAIN, "%s", value);
    if (source)
        terminal_print(STYLE_DIM, " (%s)", source);
    putchar('\n');
}

static const char *describe_sizing(struct arena *arena, const struct explanation *explanation)
{
    struct sizing sizing = explanation->decision.wanted->sizing;
    if (sizing.mode == MODE_UNSET)
        return "Spark's podGroupTemplateFile";
    if (sizing.executors == SIZE_DICTATED)
        return explanation->launcher->resources_field;
    if (sizing.executors == SIZE_NOTHING)
        return "until a node can hold its driver";
    return arena_printf(arena, "%s: %s%d executor%s", reservation_mode_name(sizing.mode),
                        explanation->prediction.pods[SPARK_DRIVER].sized ? "the driver and " : "",
                        sizing.executors, sizing.executors == 1 ? "" : "s");
}

static void print_decision(struct arena *arena, const struct explanation *explanation)
{
    const struct decision *decision = &explanation->decision;
    const struct spark_executors *executors = &explanation->prediction.executors;
    putchar('\n');
    print_fact("Executors", arena_printf(arena, "%d at the start", executors->initial),
               text_or(executors->rule,
                       text_or(explanation->launcher->default_executors, "Spark's default")));
    if (decision->gatekeeper)
        print_fact(decision->gatekeeper->title,
                   arena_printf(arena, "queue %s", decision->gate_queue), NULL);
    if (!decision->scheduler && !decision->gatekeeper) {
        print_fact("Scheduler", "no batch scheduler, so the job is left as it is", NULL);
        return;
    }
    print_fact("Scheduler", decision->scheduler ? decision->scheduler_name : NULL, NULL);
    print_fact("Queue", decision->placement.queue,
               text_or(decision->placement.source, "the default"));
    print_fact("PodGroup", decision->group_name,
               decision->wanted ? NULL : "not written by spark-gang");
    if (decision->wanted)
        print_fact("Reserves", resources_describe(arena, decision->wanted->min_resources),
                   describe_sizing(arena, explanation));
    list_each(const struct pair, line, decision->written_lines)
        print_fact(line->key, line->value, NULL);
}

static void print_hints(struct list hints)
{
    if (hints.count)
        puts("\n  Add these to spark-submit, so that its executors are counted as above:");
    for (size_t i = 0; i < hints.count; i++) {
        const struct pair *hint = hints.items[i];
        printf("    --conf %s=%s%s\n", hint->key, hint->value, i + 1 < hints.count ? " \\" : "");
    }
}

static void print_remark(enum terminal_style style, const char *label, const char *text)
{
    terminal_print(style, "  %s: ", label);
    terminal_print(STYLE_PLAIN, "%s", text);
    putchar('\n');
}

void explain_print_text(const struct explanation *explanation)
{
    ARENA(arena);
    const struct manifest *manifest = explanation->manifest;
    const struct spark_predicted_pod *pods = explanation->prediction.pods;
    const struct notice *denial = explanation->decision.denial;
    terminal_print(STYLE_BOLD, "%s %s/%s", explanation->kind, explanation->namespace,
                   explanation->name);
    if (manifest)
        terminal_print(STYLE_DIM, " (%s:%zu)", manifest->file, manifest->line);
    putchar('\n');
    if (!explanation->errors.count) {
        if (pods[SPARK_DRIVER].sized)
            print_pod(arena, explanation->launcher->server_role ? "Server" : "Driver",
                      &pods[SPARK_DRIVER]);
        print_pod(arena, "Executor", &pods[SPARK_EXECUTOR]);
        print_decision(arena, explanation);
        print_hints(explanation->hints);
        if (explanation->warnings.count || denial)
            putchar('\n');
    }
    list_each(const char, text, explanation->errors)
        print_remark(STYLE_RED, "error", text);
    if (denial)
        print_remark(STYLE_RED, "denied", notice_text(arena, denial));
    list_each(const char, text, explanation->warnings)
        print_remark(STYLE_YELLOW, "warning", text);
}
