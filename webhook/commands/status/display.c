#include "webhook/commands/status/display.h"

#include "lib/base/thread.h"

#include <stdio.h>

#define WATCH_INTERVAL (2 * SECOND)

/* Each look lists the cluster, so a large one is looked at less often. */
enum { REST_PER_WORK = 5 };

struct session {
    const struct display_command *command;
    struct settings settings;
    struct scope_flags scope;
    const char *name, *output, *manifests;
    bool all, watch;
    struct kube_client *client;
    uint64_t shown; /* A hash of what was last printed. */
};

const char *display_size(struct arena *arena, struct resources resources)
{
    const char *text = NULL;
    resources_each(amount, resources) {
        const char *part = resources_format(arena, amount->name, amount->value);
        if (!text_is(amount->name, "memory"))
            part = arena_printf(arena, "%s %s", part, amount->name);
        else if (amount->value < QUANTITY_MIB) /* Spark's "2048m" is 2 bytes to Kubernetes. */
            part = arena_printf(arena, "%d bytes", (int)(amount->value / QUANTITY_ONE));
        text = text ? arena_printf(arena, "%s, %s", text, part) : part;
    }
    return text_or(text, "-");
}

const char *display_executors(struct arena *arena, const struct job_status *job)
{
    return job->wanted_is_unknown ? "0/?" : arena_printf(arena, "%d/%d", job->running, job->wanted);
}

const char *display_age(const struct display *display, time_t since)
{
    return since ? arena_strdup(display->arena, clock_format_age(display->now - since).text) : "-";
}

enum terminal_style display_style(const struct job_status *job)
{
    if (job->diagnosis.is_fault)
        return STYLE_RED;
    return job->state == STATUS_WAITING ? STYLE_YELLOW : STYLE_DIM;
}

static json_t *text_or_null(const char *text)
{
    return text ? text_json(text) : json_null();
}

json_t *display_job_json(const struct job_status *job)
{
    json_t *object = json_pack(
        "{s:o, s:o, s:s, s:o, s:o, s:s, s:s, s:{s:i, s:i}, s:o, s:o}", "name", text_json(job->name),
        "namespace", text_json(job->namespace), "kind", job->kind, "scheduler",
        text_or_null(job->scheduler_name), "queue", text_or_null(job->queue), "state",
        status_state_name(job->state), "created", clock_format_time(job->created).text, "executors",
        "running", job->running, "wanted", job->wanted, "reserves", resources_json(job->reserves),
        "uses", resources_json(job->uses));
    if (job->wanted_is_unknown)
        json_put(object, json_null(), "executors", "wanted");
    if (job->place)
        json_put(object, json_integer(job->place), "place");
    if (job->diagnosis.code)
        json_object_update_new(object, json_pack("{s:s, s:o, s:o}", "cause", job->diagnosis.code,
                                                 "reason", text_json(job->diagnosis.reason), "fix",
                                                 text_or_null(job->diagnosis.fix)));
    return object;
}

static void read_flags(struct arena *arena, struct session *session, int argc, char **argv)
{
    const struct command_option options[] = {
        {"output", 'o', "text|wide|json", "text", "How to print. Only text is cut to 100 columns.",
         .text = &session->output},
        {"all", 0, NULL, NULL, session->command->all_help, .flag = &session->all},
        {"watch", 'w', NULL, NULL, "Keep looking, and print again after each change.",
         .flag = &session->watch},
        {"manifests", 0, "PATH", NULL,
         "Use no cluster: read objects that `kubectl get -o yaml` saved in a file or a directory. "
         "- is standard input.",
         .text = &session->manifests},
        {0},
    };
    struct command_line line = session->command->line;
    line.options = options;
    line.max_operands = 1;
    flags_add_scope(arena, &line, &session->scope);
    struct list operands = flags_parse_with_settings(arena, line, &session->settings, argc, argv);
    session->name = operands.count ? operands.items[0] : NULL;
}

static bool read_cluster(const struct session *session, const char *namespace,
                         struct snapshot *snapshot, struct error *error)
{
    cluster_free(&snapshot->cluster);
    *snapshot = (struct snapshot){snapshot->arena, session->client, namespace,
                                  session->command->is_about_queues ? NULL : session->name};
    bool has_read = session->manifests
                        ? snapshot_load(snapshot, &session->settings, session->manifests, error)
                        : snapshot_take(snapshot, &session->settings, error);
    return has_read && snapshot_check_rights(snapshot, error) &&
           snapshot_check_job(snapshot, error);
}

/* Queues belong to no namespace. A user who may read only their own sees their own jobs in them. */
static bool read_in_scope(const struct session *session, struct snapshot *snapshot,
                          struct error *error)
{
    const char *namespace = flags_namespace(&session->scope, session->client);
    if (session->command->is_about_queues && !session->scope.namespace && namespace) {
        bool has_read = read_cluster(session, NULL, snapshot, error);
        if (has_read || snapshot_check_rights(snapshot, &(struct error){0}))
            return has_read;
    }
    return read_cluster(session, namespace, snapshot, error);
}

static void print(struct session *session, const struct display *display, const json_t *json)
{
    uint64_t hash =
        session->watch ? text_hash(TEXT_HASH_SEED, json_format(display->arena, json)) : 1;
    bool is_json = text_is(session->output, "json");
    bool redraws = session->watch && !is_json && terminal_clear();
    if (hash == session->shown && !redraws)
        return;
    if (is_json) {
        /* JSON escapes only ASCII's control characters, and terminals obey others too. */
        json_dumpf(json, stdout, JSON_INDENT(2) | JSON_ENSURE_ASCII);
        putchar('\n');
    } else {
        fputs(session->shown && !redraws ? "\n" : "", stdout);
        session->command->print(display);
    }
    session->shown = hash;
}

static bool look(struct session *session, struct error *error)
{
    ARENA(arena);
    struct snapshot snapshot = {arena};
    json_auto_t *json = NULL;
    if (read_in_scope(session, &snapshot, error)) {
        struct display display = {
            arena,         &snapshot,    snapshot_jobs_find(&snapshot, NULL),
            session->name, session->all, text_is(session->output, "wide") ? 0 : TERMINAL_COLUMNS,
            time(NULL)};
        json = session->command->json(&display, error);
        if (json)
            print(session, &display, json);
    }
    cluster_free(&snapshot.cluster);
    return json != NULL;
}

int display_run(const struct display_command *command, int argc, char **argv)
{
    ARENA(arena);
    struct session session = {command};
    struct error error = {0};
    read_flags(arena, &session, argc, argv);
    if (session.watch && text_is(session.manifests, "-"))
        return cannot_run("standard input can be read only once, so --watch needs a file");
    AUTO(kube_client_free)
    struct kube_client *client = session.client =
        session.manifests ? NULL : flags_connect(&session.scope, &error);
    if (!client && !session.manifests)
        return cannot_run("%s", error.message);
    for (;;) {
        millis started = clock_now();
        /* Once a watch has begun, it outlasts an API server's restart. */
        int status = look(&session, &error) ? EXIT_FINE : cannot_run("%s", error.message);
        if (!session.watch || !session.shown || fflush(stdout))
            return status;
        thread_sleep(WATCH_INTERVAL + REST_PER_WORK * (clock_now() - started));
    }
}
