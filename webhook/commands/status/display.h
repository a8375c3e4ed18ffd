/* What `jobs` and `queues` share: their flags, and looking at the cluster once or again and again.
 */
#pragma once

#include "lib/base/columns.h"
#include "webhook/commands/commands.h"
#include "webhook/commands/snapshot_jobs.h"

/* One look, as it is to be shown. */
struct display {
    struct arena *arena;
    const struct snapshot *snapshot;
    struct snapshot_jobs found;
    const char *name; /* The operand, or NULL. */
    bool all;
    size_t width; /* For tables. */
    time_t now;
};

struct display_command {
    struct command_line line; /* Without options. */
    const char *all_help;
    bool is_about_queues; /* So it looks in all namespaces if it may, and its operand is no job. */

    json_t *(*json)(const struct display *, struct error *); /* A new reference, or NULL. */
    void (*print)(const struct display *);
};

int display_run(const struct display_command *command, int argc, char **argv);

/* "5 cpu, 7040Mi" */
const char *display_size(struct arena *arena, struct resources resources);

/* "3/4" */
const char *display_executors(struct arena *arena, const struct job_status *job);

const char *display_age(const struct display *display, time_t since);
enum terminal_style display_style(const struct job_status *job);

/* A new reference. */
json_t *display_job_json(const struct job_status *job);
