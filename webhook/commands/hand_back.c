/* `spark-gang hand-back`: leaves every job able to finish without the webhook. */
#include "lib/base/log.h"
#include "lib/base/terminal.h"
#include "webhook/cluster/view.h"
#include "webhook/commands/commands.h"
#include "webhook/controller/gate.h"

#include <stdio.h>

#define LIST_TIME (2 * MINUTE)
#define WRITE_TIME (30 * SECOND)

struct hand_back {
    struct cluster *cluster;
    bool dry_run;
    int changed, failed;
};

/* One stored object to decide about: a group, or else a pod and a scheduler. */
struct subject {
    const struct group *group;
    const struct spark_pod *pod;
    const struct scheduler *scheduler;
};

/* With a NULL namespace it lists all of them. */
static bool list_jobs(const struct cluster *cluster, const char *namespace, struct error *error)
{
    list_each(const struct kind, kind, kinds_all()) {
        if ((kind->type == RECORD_OWN && !kinds_is_of_gated_jobs(kind)) ||
            kind->kube->cluster_wide || kind->type == RECORD_QUOTA || kind->type == RECORD_SCHEDULE)
            continue;
        struct kube_query query = kind->store.query;
        query.namespace = namespace;
        bool listed = kube_list(cluster->client, &query, clock_now() + LIST_TIME, store_put,
                                cluster_store(cluster, kind), error);
        /* Only an installation that gates pods gives the right to read what stands for them. */
        bool is_unused = kind->type == RECORD_OWN && error->status == HTTP_FORBIDDEN;
        if (!listed && error->status != HTTP_NOT_FOUND && !is_unused)
            return fail_in(error, "reading %s", query.resource->plural);
    }
    return true;
}

static struct decision decide(struct view *view, struct subject subject)
{
    return subject.group ? planner_release_group(&view->plan, subject.group)
                         : planner_restore_group(&view->plan, subject.scheduler, subject.pod);
}

static void print_change(struct hand_back *self, const char *object, const char *what)
{
    terminal_print(STYLE_PLAIN, "%s: %s%s", object, what, self->dry_run ? " (dry run)" : "");
    putchar('\n');
    self->changed++;
}

static void report(struct hand_back *self, struct arena *arena, const struct decision *decision)
{
    print_change(self, group_describe(arena, decision->wanted), decision->why);
    /* A driver and its executor both ask for the same group, which is to be reported once. */
    if (decision->action == ACTION_CREATE)
        cluster_add(self->cluster, group_request_body(arena, NULL, decision->wanted));
}

/* As in admission, the lists say whether a write is needed, and live reads say what it is. */
static bool write_if_needed(struct hand_back *self, struct subject subject, struct error *error)
{
    ARENA(arena);
    struct view view;
    millis deadline = clock_now() + WRITE_TIME;
    view_open(&view, self->cluster, arena, VIEW_CACHED, deadline);
    if (decide(&view, subject).action == ACTION_NONE)
        return true;
    enum write_result result = WRITE_STALE;
    for (int attempt = 0; result == WRITE_STALE && attempt < WRITE_ATTEMPTS; attempt++) {
        view_open(&view, self->cluster, arena, VIEW_LIVE, deadline);
        struct decision decision = decide(&view, subject);
        if (view.failed)
            return fail(error, "%s", view.error.message);
        if (decision.action == ACTION_NONE)
            return true;
        result =
            self->dry_run ? WRITE_DONE : writer_apply(self->cluster, &decision, deadline, error);
        if (result == WRITE_DONE)
            report(self, arena, &decision);
    }
    return result == WRITE_DONE;
}

/* One job's trouble does not keep the others from being handed back. */
static void hand_back_one(struct hand_back *self, struct subject subject)
{
    struct error error = {0};
    if (!write_if_needed(self, subject, &error)) {
        cannot_run("%s", error.message);
        self->failed++;
    }
}

static bool open_gate(struct hand_back *self, const struct scheduler *scheduler, struct job_key key,
                      struct error *error)
{
    json_auto_t *done = json_object();
    enum write_result result = WRITE_STALE;
    for (int attempt = 0; result == WRITE_STALE && attempt < WRITE_ATTEMPTS; attempt++) {
        ARENA(arena);
        struct view view;
        view_open(&view, self->cluster, arena, VIEW_LIVE, clock_now() + LIST_TIME);
        struct decision decision = planner_open_gate(&view.plan, scheduler, key);
        if (view.failed)
            return fail(error, "%s", view.error.message);
        result = WRITE_DONE;
        list_each(const struct write, write, decision.writes) {
            if (result != WRITE_DONE || json_at(done, write->kind->kind, write->name))
                continue;
            if (!self->dry_run)
                result = gate_write(self->cluster, write, clock_now() + WRITE_TIME, error);
            if (result != WRITE_DONE)
                continue;
            json_put(done, json_true(), write->kind->kind, write->name);
            print_change(
                self,
                arena_printf(arena, "%s %s/%s", write->kind->kind, write->namespace, write->name),
                write->why);
        }
    }
    return result == WRITE_DONE;
}

static void open_gates(struct hand_back *self, const struct kind *kind, json_t *seen)
{
    ARENA(arena);
    struct list records = store_all(cluster_store(self->cluster, kind), arena);
    list_each(const void, record, records) {
        struct own_place place = ((const struct own_kind *)kind->source)->place(record);
        if (!place.job || json_at(seen, place.namespace, place.job))
            continue;
        json_put(seen, json_true(), place.namespace, place.job);
        struct error error = {0};
        if (!open_gate(self, kind->gatekeeper,
                       (struct job_key){SCOPE_RUN, place.namespace, place.job}, &error)) {
            cannot_run("%s", error.message);
            self->failed++;
        }
    }
}

static int run(struct hand_back *self)
{
    ARENA(arena);
    struct list namespaces = self->cluster->settings->namespaces;
    struct error error = {0};
    bool listed = namespaces.count || list_jobs(self->cluster, NULL, &error);
    for (size_t i = 0; listed && i < namespaces.count; i++)
        listed = list_jobs(self->cluster, namespaces.items[i], &error);
    if (!listed)
        return cannot_run("%s", error.message);

    for (enum spark_role role = 0; role < SPARK_ROLES; role++) {
        struct list pods = cluster_all(self->cluster, arena, kinds_of_pods(role)->type);
        registry_each_scheduler(scheduler)
            list_each(const struct spark_pod, pod, pods)
                hand_back_one(self, (struct subject){NULL, pod, scheduler});
    }
    struct list groups = cluster_all(self->cluster, arena, RECORD_GROUP);
    list_each(const struct group, group, groups)
        hand_back_one(self, (struct subject){group});
    json_auto_t *seen = json_object();
    list_each(const struct kind, kind, kinds_all())
        if (kinds_is_of_gated_jobs(kind))
            open_gates(self, kind, seen);
    if (!self->changed && !self->failed)
        puts("There is nothing to hand back.");
    return self->failed ? EXIT_FINDINGS : EXIT_FINE;
}

int command_hand_back(int argc, char **argv)
{
    ARENA(arena);
    struct hand_back self = {0};
    struct settings settings = {0};
    struct kube_flags kube = {0};
    const struct command_option options[] = {
        {"namespaces", 0, "NAME,...", NULL, "Change only these, instead of all.",
         .names = &settings.namespaces},
        {"dry-run", 0, NULL, NULL, "Print what would be done, and write nothing.",
         .flag = &self.dry_run},
        {0},
    };
    const struct command_line line = {
        .usage = "hand-back [OPTION...]",
        .description =
            "Leaves every job able to finish without spark-gang. Run it once the webhook is gone\n"
            "or in audit mode; helm uninstall does. Running it again changes nothing.\n"
            "It creates the groups that later executors will name, removes the reservations that\n"
            "could keep them waiting, and lets pods start whose group was not yet sized.\n"
            "Exit status: 0 done, 1 a group could not be written, 2 the cluster could not be read.",
        .examples = "  spark-gang hand-back --dry-run\n"
                    "  kubectl spark-gang hand-back --namespaces data,reports",
        .options = options,
        .shared = {flags_for_kubeconfig(arena, &kube)},
    };
    options_parse(arena, &line, argc, argv);
    log_set_level("warn"); /* The writer would log each write that is printed here. */

    struct error error = {0};
    AUTO(kube_client_free)
    struct kube_client *client = kube_client_new(kube.kubeconfig, kube.context, &error);
    if (!client)
        return cannot_run("%s", error.message);
    AUTO(cluster_free) struct cluster *cluster = cluster_new(&settings, client);
    self.cluster = cluster;
    return run(&self);
}
