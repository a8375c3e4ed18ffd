/* `spark-gang hand-back`: leaves every job able to finish without the webhook. */
#include "lib/base/log.h"
#include "lib/base/options.h"
#include "lib/base/terminal.h"
#include "webhook/cluster/view.h"
#include "webhook/commands/commands.h"
#include "webhook/controller/writer.h"

#include <stdio.h>

#define LIST_TIME (2 * MINUTE)
#define WRITE_TIME (30 * SECOND)

struct hand_back {
    struct backend backend;
    bool dry_run;
    int changed, failed;
};

/* One stored object to plan for: exactly one of `pod` and `group` is set. */
struct subject {
    enum gang_scheduler scheduler;
    const struct spark_pod *pod;
    const struct gang_group *group;
};

static void put_in_store(void *store, const json_t *object)
{
    store_put(store, object);
}

static bool list_kind(const struct backend *backend, enum cluster_kind kind, const char *namespace,
                      struct error *error)
{
    struct kube_query query = cluster_kinds[kind].query;
    query.namespace = namespace;
    bool listed = kube_list(backend->client, &query, clock_now() + LIST_TIME, put_in_store,
                            cluster_store(backend->cluster, kind), error);
    bool not_installed = !listed && error->status == HTTP_NOT_FOUND;
    return listed || not_installed || fail_in(error, "reading %s", query.resource->plural);
}

/* With a NULL namespace it lists all of them. */
static bool list_jobs(const struct backend *backend, const char *namespace, struct error *error)
{
    static const enum cluster_kind kinds[] = {KIND_VOLCANO_GROUPS, KIND_COSCHEDULING_GROUPS,
                                              KIND_DRIVERS,        KIND_EXECUTORS,
                                              KIND_KUBEFLOW_APPS,  KIND_APACHE_APPS};
    for (size_t i = 0; i < COUNT(kinds); i++)
        if (!list_kind(backend, kinds[i], namespace, error))
            return false;
    return true;
}

static struct gang_write plan(const struct view *view, struct subject subject)
{
    if (subject.pod)
        return gang_restore_group(&view->context, subject.scheduler, subject.pod).write;
    return gang_release_group(&view->context, subject.group).write;
}

static void report(struct hand_back *self, const struct gang_write *write)
{
    terminal_print(STYLE_PLAIN, "PodGroup %s/%s: %s%s", write->namespace, write->name, write->why,
                   self->dry_run ? " (dry run)" : "");
    putchar('\n');
    self->changed++;
    /* A driver and its executor both ask for the same group, which is to be reported once. */
    if (write->action == GANG_CREATE)
        store_put(cluster_store(self->backend.cluster, kind_of_groups(write->scheduler)),
                  write->body);
}

/* As in admission, the lists say whether a write is needed, and live reads say what it is. */
static bool hand_back_one(struct hand_back *self, struct subject subject, struct error *error)
{
    ARENA(arena);
    struct view view;
    millis deadline = clock_now() + WRITE_TIME;
    view_open(&view, &self->backend, arena, VIEW_CACHED, deadline);
    if (!plan(&view, subject).action)
        return true;
    enum write_result result = WRITE_STALE;
    for (int attempt = 0; result == WRITE_STALE && attempt < WRITE_ATTEMPTS; attempt++) {
        view_open(&view, &self->backend, arena, VIEW_LIVE, deadline);
        struct gang_write write = plan(&view, subject);
        if (view.failed)
            return fail(error, "%s", view.error.message);
        if (!write.action)
            return true;
        result = self->dry_run ? WRITE_DONE : writer_apply(&self->backend, &write, deadline, error);
        if (result == WRITE_DONE)
            report(self, &write);
    }
    return result == WRITE_DONE;
}

/* One job's trouble does not keep the others from being handed back. */
static void hand_back_kind(struct hand_back *self, enum gang_scheduler scheduler,
                           enum cluster_kind kind)
{
    ARENA(arena);
    struct list records = store_all(cluster_store(self->backend.cluster, kind), arena);
    for (size_t i = 0; i < records.count; i++) {
        struct subject subject = {scheduler};
        if (kind == kind_of_groups(scheduler))
            subject.group = records.items[i];
        else
            subject.pod = records.items[i];
        struct error error = {0};
        if (!hand_back_one(self, subject, &error)) {
            cannot_run("%s", error.message);
            self->failed++;
        }
    }
}

static int run(struct hand_back *self)
{
    struct list namespaces = self->backend.namespaces;
    struct error error = {0};
    bool listed = namespaces.count || list_jobs(&self->backend, NULL, &error);
    for (size_t i = 0; listed && i < namespaces.count; i++)
        listed = list_jobs(&self->backend, namespaces.items[i], &error);
    if (!listed)
        return cannot_run("%s", error.message);

    for (enum gang_scheduler scheduler = 0; scheduler < GANG_YUNIKORN; scheduler++) {
        hand_back_kind(self, scheduler, KIND_DRIVERS);
        hand_back_kind(self, scheduler, KIND_EXECUTORS);
        hand_back_kind(self, scheduler, kind_of_groups(scheduler));
    }
    if (!self->changed && !self->failed)
        puts("There is nothing to hand back.");
    return self->failed ? EXIT_FINDINGS : EXIT_FINE;
}

int command_hand_back(int argc, char **argv)
{
    ARENA(arena);
    struct hand_back self = {0};
    const char *kubeconfig = NULL;
    const char *context = NULL;
    const struct command_option options[] = {
        KUBECONFIG_OPTIONS(&kubeconfig, &context),
        {"namespaces", 0, "NAME,...", NULL, "Change only these, instead of all.",
         .names = &self.backend.namespaces},
        {"dry-run", 0, NULL, NULL, "Print what would be done, and write nothing.",
         .flag = &self.dry_run},
        {0},
    };
    const struct command_line line = {
        .usage = "hand-back [OPTION...]",
        .description =
            "Leaves every job able to finish without spark-gang. Run it once the webhook is gone\n"
            "or in audit mode; helm uninstall does. Running it again changes nothing.\n"
            "Exit status: 0 done, 1 a group could not be written, 2 the cluster could not be read.",
        .examples = "  spark-gang hand-back --dry-run\n"
                    "  kubectl spark-gang hand-back --namespaces data,reports",
        .options = options,
    };
    options_parse(arena, &line, argc, argv);
    log_set_level("warn"); /* The writer would log each write that is printed here. */

    struct error error = {0};
    AUTO(kube_client_free)
    struct kube_client *client = kube_client_new(kubeconfig, context, &error);
    if (!client)
        return cannot_run("%s", error.message);
    AUTO(cluster_free) struct cluster *cluster = cluster_new(NULL, NULL);
    self.backend.client = client;
    self.backend.cluster = cluster;
    return run(&self);
}
