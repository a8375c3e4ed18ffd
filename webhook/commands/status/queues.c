/* `spark-gang queues`: the tree of queues, how full each is, and who holds it and waits. */
#include "webhook/commands/status/display.h"

#include <stdio.h>
#include <string.h>

enum { BAR_LENGTH = 20, JOBS_SHOWN = 3 };

/* A queue at its place in the tree. */
struct branch {
    const struct queue_status *queue;
    const char *path; /* Sorts each queue after its parent. */
    int depth;
    bool is_named; /* The user asked for it, or for one above it. */
};

static int by_path(const void *first, const void *second)
{
    return strcmp((*(const struct branch *const *)first)->path,
                  (*(const struct branch *const *)second)->path);
}

static struct list find_tree(const struct display *display)
{
    struct arena *arena = display->arena;
    struct list tree = {0};
    list_each(const struct queue_status, queue, display->found.queues) {
        struct branch branch = {queue, "", -1};
        for (const struct queue_status *above = queue; above; above = above->parent) {
            branch.path = arena_printf(arena, "\1%s%s", above->name, branch.path);
            branch.depth++;
            branch.is_named |= text_is(above->name, display->name);
        }
        branch.path = arena_printf(arena, "%s%s", queue->scheduler->title, branch.path);
        if (branch.is_named || !display->name)
            list_append(arena, &tree, ARENA_COPY(arena, branch));
    }
    list_sort(tree, by_path);
    return tree;
}

/* Those that are in line come first, in its order. */
static int by_place(const void *first, const void *second)
{
    const struct job_status *a = *(const void *const *)first;
    const struct job_status *b = *(const void *const *)second;
    if (a->place != b->place)
        return a->place && (!b->place || a->place < b->place) ? -1 : 1;
    if (a->created != b->created)
        return a->created < b->created ? -1 : 1;
    return strcmp(a->name, b->name);
}

static json_t *jobs_json(struct list jobs)
{
    json_t *array = json_array();
    list_sort(jobs, by_place);
    list_each(const struct job_status, job, jobs)
        json_array_append_new(array, display_job_json(job));
    return array;
}

static json_t *queues_json(const struct display *display, struct error *error)
{
    struct list tree = find_tree(display);
    if (display->name && !tree.count) {
        fail(error, "no queue \"%s\" is to be seen", display->name);
        return NULL;
    }
    json_t *array = json_array();
    list_each(const struct branch, branch, tree) {
        const struct queue_status *queue = branch->queue;
        json_array_append_new(
            array,
            json_pack("{s:s, s:o, s:o, s:s*, s:o, s:o, s:o, s:o, s:o, s:o}", "scheduler",
                      queue->scheduler->title, "name", text_json(queue->name), "parent",
                      queue->parent ? text_json(queue->parent->name) : json_null(), "problem",
                      queue->problem, "used", resources_json(queue->used), "reserved",
                      resources_json(queue->reserved), "share", resources_json(queue->share),
                      "limit", resources_json(queue->limit), "holding", jobs_json(queue->holding),
                      "waiting", jobs_json(queue->waiting)));
    }
    return array;
}

static quantity larger(quantity a, quantity b)
{
    return a > b ? a : b;
}

static quantity taken_of(const struct queue_status *queue, const char *resource)
{
    return larger(resources_get(queue->used, resource), resources_get(queue->reserved, resource));
}

/* What the bar's whole length stands for. */
static quantity scale_of(const struct queue_status *queue, const char *resource)
{
    return larger(taken_of(queue, resource), larger(resources_get(queue->limit, resource),
                                                    resources_get(queue->share, resource)));
}

static double fullness(const struct queue_status *queue, const char *resource)
{
    bool has_bound = resources_get(queue->limit, resource) || resources_get(queue->share, resource);
    return has_bound ? (double)taken_of(queue, resource) / (double)scale_of(queue, resource) : 0;
}

static const char *fullest_resource(const struct queue_status *queue, struct resources all)
{
    const char *fullest = "cpu";
    resources_each(amount, all)
        if (fullness(queue, amount->name) > fullness(queue, fullest))
            fullest = amount->name;
    return fullest;
}

/* "[#####===..|.....]": used, reserved beyond that, free, and the end of its share. */
static const char *bar_of(struct arena *arena, const struct queue_status *queue,
                          const char *resource)
{
    quantity scale = scale_of(queue, resource);
    quantity share = resources_get(queue->share, resource);
    if (!share && !resources_get(queue->limit, resource))
        return "no limit is known";
    char bar[BAR_LENGTH + 1] = "";
    for (int i = 0; i < BAR_LENGTH; i++) {
        quantity start = scale * i / BAR_LENGTH;
        bar[i] = start < resources_get(queue->reserved, resource) ? '=' : '.';
        if (start < resources_get(queue->used, resource))
            bar[i] = '#';
    }
    if (share && share < scale)
        bar[share * BAR_LENGTH / scale] = '|';
    return arena_printf(arena, "[%s]", bar);
}

static const char *amount_of(struct arena *arena, struct resources resources, const char *resource,
                             const char *if_none)
{
    quantity value = resources_get(resources, resource);
    /* A node's memory is seldom a round number, and would be spelled in bytes. */
    quantity gibibyte = 1024 * QUANTITY_MIB;
    if (value >= 10 * gibibyte)
        value = (value + gibibyte / 2) / gibibyte * gibibyte;
    return value ? resources_format(arena, resource, value) : if_none;
}

static void add_resource(struct columns *table, const struct queue_status *queue, const char *label,
                         const char *resource)
{
    struct arena *arena = table->arena;
    columns_row(table, STYLE_PLAIN, label, bar_of(arena, queue, resource), resource,
                amount_of(arena, queue->used, resource, "0"),
                amount_of(arena, queue->reserved, resource, queue->has_sums ? "0" : "-"),
                amount_of(arena, queue->share, resource, "-"),
                amount_of(arena, queue->limit, resource, "-"));
}

static void add_jobs(const struct display *display, struct columns *table, int indent,
                     const char *verb, struct list jobs)
{
    struct arena *arena = display->arena;
    size_t shown =
        display->all || display->name || jobs.count <= JOBS_SHOWN + 1 ? jobs.count : JOBS_SHOWN;
    list_sort(jobs, by_place);
    for (size_t i = 0; i < shown; i++) {
        const struct job_status *job = jobs.items[i];
        const char *state = status_state_name(job->state);
        if (job->place)
            state = arena_printf(arena, "%s #%d", state, job->place);
        columns_note(
            table, display_style(job),
            arena_printf(arena, "%*s%s %s/%s: %s, %s, %s", indent, "", verb, job->namespace,
                         job->name, state, display_age(display, job->created),
                         display_size(arena, resources_max(arena, job->reserves, job->uses))));
    }
    if (shown < jobs.count)
        columns_note(table, STYLE_DIM,
                     arena_printf(arena, "%*s%s %zu more", indent, "", verb, jobs.count - shown));
}

/* Pods that are not Spark's, and jobs of namespaces that were not looked at. */
static struct resources held_by_others(const struct display *display,
                                       const struct queue_status *queue)
{
    struct resources others = queue->has_children ? (struct resources){0} : queue->used;
    list_each(const struct job_status, job, queue->holding)
        others = resources_add(display->arena, others, -1, job->uses);
    return others;
}

static void add_queue(const struct display *display, struct columns *table,
                      const struct branch *branch)
{
    struct arena *arena = display->arena;
    const struct queue_status *queue = branch->queue;
    int indent = 2 * branch->depth;
    struct resources all =
        resources_max(arena, resources_max(arena, queue->used, queue->reserved), queue->limit);
    const char *fullest = fullest_resource(queue, all);
    const char *name = *queue->name ? queue->name : "(none named)";
    add_resource(table, queue, arena_printf(arena, "%*s%s", indent, "", name), "cpu");
    resources_each(amount, all) {
        bool is_shown = branch->is_named || !display->width || text_is(amount->name, fullest);
        if (is_shown && !text_is(amount->name, "cpu"))
            add_resource(table, queue, "", amount->name);
    }
    if (queue->problem)
        columns_note(table, STYLE_RED,
                     arena_printf(arena, "%*s  it %s", indent, "", queue->problem));
    add_jobs(display, table, indent + 2, "holds", queue->holding);
    struct resources others = held_by_others(display, queue);
    if (others.count)
        columns_note(
            table, STYLE_DIM,
            arena_printf(arena, "%*s  holds others: %s", indent, "", display_size(arena, others)));
    add_jobs(display, table, indent + 2, "waits", queue->waiting);
}

static void print_queues(const struct display *display)
{
    struct list tree = find_tree(display);
    size_t printed = 0;
    registry_each_scheduler(scheduler) {
        struct columns table = {display->arena, display->width};
        columns_row(&table, STYLE_BOLD,
                    arena_printf(display->arena, "QUEUE (%s)", scheduler->title), "USE", "RESOURCE",
                    "USED", "RESERVED", "SHARE", "LIMIT");
        list_each(const struct branch, branch, tree)
            if (branch->queue->scheduler == scheduler)
                add_queue(display, &table, branch);
        if (table.rows.count == 1)
            continue;
        fputs(printed++ ? "\n" : "", stdout);
        columns_print(&table);
    }
    puts(
        printed
            ? "\nBars run to the limit:  ### used   === reserved, not yet used   | end of the share"
            : "No queue is to be seen.");
    if (display->snapshot->lacks_groups)
        puts("\nYou may read only your own namespace, so what others reserve is left out.");
}

int command_queues(int argc, char **argv)
{
    static const struct display_command queues = {
        {"queues [OPTION...] [NAME]",
         "Shows the tree of queues: what each uses and reserves, against its share and its limit,\n"
         "and the jobs that hold it and wait. With a NAME it shows every resource and job of that\n"
         "queue and those below it. It looks in all namespaces, unless one is named or the user\n"
         "may not. It changes nothing, and does not need the webhook to be installed.",
         "  spark-gang queues --watch\n"
         "  kubectl spark-gang queues etl"},
        "Show every job, instead of the first three that hold and wait.",
        .is_about_queues = true,
        .json = queues_json,
        .print = print_queues,
    };
    return display_run(&queues, argc, argv);
}
