/* `spark-gang jobs`: a table of them, or one job's whole story. */
#include "webhook/commands/status/display.h"

#include <stdio.h>

enum { LABEL_WIDTH = 12, HOLDERS_SHOWN = 8 };

static bool is_shown(const struct display *display, const struct job_status *job)
{
    return snapshot_jobs_wants(display->snapshot, job) &&
           (job->state != STATUS_ENDED || display->all || display->name);
}

static json_t *jobs_json(const struct display *display, struct error *error)
{
    (void)error;
    json_t *array = json_array();
    list_each(const struct job_status, job, display->found.jobs)
        if (is_shown(display, job))
            json_array_append_new(array, display_job_json(job));
    return array;
}

static const char *queue_of(const struct job_status *job)
{
    return job->queue && *job->queue ? job->queue : "-";
}

static void add_row(const struct display *display, struct columns *table,
                    const struct job_status *job)
{
    struct arena *arena = display->arena;
    const char *state = status_state_name(job->state);
    const char *size = display_size(arena, job->reserves);
    columns_row(table, STYLE_PLAIN, job->namespace, job->name, queue_of(job),
                job->place ? arena_printf(arena, "%s #%d", state, job->place) : state,
                display_age(display, job->created), display_executors(arena, job),
                job->holds_room || !job->reserves.count ? size : arena_printf(arena, "(%s)", size));
    if (job->diagnosis.code && job->state != STATUS_ENDED)
        columns_note(table, display_style(job), arena_printf(arena, "  %s", job->diagnosis.reason));
}

static void print_table(const struct display *display)
{
    struct columns table = {display->arena, display->width};
    columns_row(&table, STYLE_BOLD, display->snapshot->namespace ? "" : "NAMESPACE", "NAME",
                "QUEUE", "STATE", "AGE", "EXECUTORS", "RESERVES");
    size_t hidden = 0;
    list_each(const struct job_status, job, display->found.jobs)
        if (is_shown(display, job))
            add_row(display, &table, job);
        else
            hidden++;
    if (table.rows.count > 1)
        columns_print(&table);
    else
        terminal_paragraph("", 0,
                           arena_printf(display->arena, "No Spark job is under way in %s.",
                                        snapshot_scope(display->snapshot)));
    if (hidden && !display->name)
        printf("\n%zu more %s ended; --all shows them.\n", hidden, hidden == 1 ? "has" : "have");
}

static void say(const char *label, const char *format, ...) PRINTF(2, 3);

static void say(const char *label, const char *format, ...)
{
    ARENA(arena);
    va_list arguments;
    va_start(arguments, format);
    terminal_paragraph(label, LABEL_WIDTH, arena_vprintf(arena, format, arguments));
    va_end(arguments);
}

static void say_asks(const struct display *display, const struct job_status *job)
{
    struct arena *arena = display->arena;
    const char *driver = "";
    if (job->driver_size.count)
        driver = arena_printf(arena, "a driver (%s) and ", display_size(arena, job->driver_size));
    if (job->executor_size.count)
        say("Asks for", "%s%d executor%s (%s each)", driver, job->wanted,
            job->wanted == 1 ? "" : "s", display_size(arena, job->executor_size));
    else
        say("Asks for", "%sexecutors of a size that nothing tells yet", driver);
    const struct scheduler *scheduler = job->scheduler ? job->scheduler : job->gatekeeper;
    if (job->counted_in)
        scheduler = job->counted_in->scheduler;
    if (scheduler && job->queue && *job->queue)
        say("", "in %s's queue \"%s\"", scheduler->title, job->queue);
    else
        say("", "from scheduler \"%s\"", text_or(job->scheduler_name, DEFAULT_SCHEDULER));
}

static void say_has(const struct display *display, const struct job_status *job)
{
    struct arena *arena = display->arena;
    if (job->uses.count)
        say("Has", "%s on nodes, and %s executors running", display_size(arena, job->uses),
            display_executors(arena, job));
    else
        say("Has", "no pod on a node");
    if (job->reserves.count)
        say("Reserves", "%s%s%s%s", display_size(arena, job->reserves),
            job->holds_room ? "" : " once it is let in", job->group ? ", in " : "",
            job->group ? group_describe(arena, job->group) : "");
}

static bool is_within(const struct queue_status *queue, const struct queue_status *ancestor)
{
    while (queue && queue != ancestor)
        queue = queue->parent;
    return queue != NULL;
}

static void say_holders(const struct display *display, const struct job_status *job)
{
    struct arena *arena = display->arena;
    const struct queue_status *full = job->diagnosis.queue;
    struct resources others = resources_max(arena, full->used, full->reserved);
    size_t count = 0;
    list_each(const struct queue_status, queue, display->found.queues)
        list_each(const struct job_status, holder, queue->holding) {
            if (!is_within(queue, full) || (count >= HOLDERS_SHOWN && !display->all))
                continue;
            struct resources size = holder->uses;
            if (holder->holds_room)
                size = resources_max(arena, size, holder->reserves);
            others = resources_add(arena, others, -1, size);
            say(count++ ? "" : "Held by", "%s/%s (%s, %s): %s", holder->namespace, holder->name,
                holder == job ? "this job" : status_state_name(holder->state),
                display_age(display, holder->created), display_size(arena, size));
        }
    if (others.count)
        say(count ? "" : "Held by", "%s: %s",
            display->snapshot->namespace ? "others, which `spark-gang queues` shows" : "others",
            display_size(arena, others));
}

static void print_story(const struct display *display, const struct job_status *job)
{
    say("Job", "%s %s/%s, %s old", job->kind, job->namespace, job->name,
        display_age(display, job->created));
    const char *place =
        job->place ? arena_printf(display->arena, ", number %d in its queue's line", job->place)
                   : "";
    say("State", "%s%s", status_state_name(job->state), place);
    if (job->state != STATUS_ENDED) {
        say_asks(display, job);
        say_has(display, job);
    }
    if (job->diagnosis.code)
        say("Because", "%s", job->diagnosis.reason);
    if (job->diagnosis.queue)
        say_holders(display, job);
    if (job->diagnosis.fix)
        say("To help", "%s", job->diagnosis.fix);
}

static void print_jobs(const struct display *display)
{
    const struct job_status *only = NULL;
    size_t count = 0;
    list_each(const struct job_status, job, display->found.jobs)
        if (is_shown(display, job)) {
            only = job;
            count++;
        }
    /* A schedule's name stands for all its runs. */
    if (display->name && count == 1)
        print_story(display, only);
    else
        print_table(display);
}

int command_jobs(int argc, char **argv)
{
    static const struct display_command jobs = {
        {"jobs [OPTION...] [NAME]",
         "Lists Spark jobs, and says why each one that is not running whole waits. With the NAME\n"
         "of an application or a driver pod, or a Spark application id, it tells what that job\n"
         "asks for, what it has, who holds the rest and what would help. A schedule's name lists\n"
         "its runs.\n"
         "It changes nothing, and does not need the webhook to be installed.",
         "  spark-gang jobs -A --watch\n"
         "  kubectl spark-gang jobs -n data nightly"},
        "Also show jobs that have ended, and every job that holds a queue instead of the first "
        "eight.",
        .json = jobs_json,
        .print = print_jobs,
    };
    return display_run(&jobs, argc, argv);
}
