/* `spark-gang hand-back`: leaves every job able to finish without the webhook. */
#include "lib/base/log.h"
#include "lib/base/terminal.h"
#include "lib/base/thread.h"
#include "lib/plan/suspend.h"
#include "webhook/commands/commands.h"
#include "webhook/controller/writer.h"

#include <stdio.h>

#define LIST_TIME (2 * MINUTE)
#define WRITE_TIME (30 * SECOND)
#define RETRY_PAUSE (2 * SECOND)

struct hand_back {
    struct cluster *cluster;
    bool dry_run;
    int changed, failed;
};

/* What to decide about: a group, a scheduler and a pod, a gatekeeper and a job, or an `app`. */
struct subject {
    const struct group *group;
    const struct scheduler *scheduler;
    const struct spark_pod *pod;
    struct job_key job;
    const struct spark_app *app;
};

struct step {
    struct hand_back *self;
    struct subject subject;
    struct arena *arena;
    json_t *done;    /* By kind and name, so that a later attempt does not repeat a write. */
    bool has_missed; /* A write of this attempt was not made. Workloads must outlast the gates. */
    struct view view;
    struct decision decision;
};

/* With a NULL namespace it lists all of them. */
static bool list_jobs(const struct cluster *cluster, const char *namespace, struct error *error)
{
    list_each(const struct kind, kind, kinds_all()) {
        if ((kind->type == RECORD_OWN && !kinds_is_of_gated_jobs(kind)) ||
            kind->kube->cluster_wide || kinds_is_optional(kind) || kind->type == RECORD_SCHEDULE)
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

static bool decide(void *context, enum view_mode mode)
{
    struct step *step = context;
    struct subject subject = step->subject;
    struct plan_view *view = &step->view.plan;
    view_open(&step->view, step->self->cluster, step->arena, mode,
              clock_now() + (subject.job.name ? LIST_TIME : WRITE_TIME));
    step->has_missed = false;
    if (subject.group)
        step->decision = planner_release_group(view, subject.group);
    else if (subject.app)
        step->decision = suspend_hand_back(view, subject.app);
    else if (subject.pod)
        step->decision = planner_restore_group(view, subject.scheduler, subject.pod);
    else
        step->decision = planner_open_gate(view, subject.scheduler, subject.job);
    return true;
}

static enum write_result make(void *context, const struct write *write, struct error *error)
{
    struct step *step = context;
    struct hand_back *self = step->self;
    if (step->has_missed || json_at(step->done, write->kind->kind, write->name))
        return WRITE_DONE;
    enum write_result result = self->dry_run ? WRITE_DONE
                                             : writer_send(self->cluster, &step->decision, write,
                                                           clock_now() + WRITE_TIME, error);
    step->has_missed = result != WRITE_DONE;
    if (step->has_missed)
        return result;
    json_put(step->done, json_true(), write->kind->kind, write->name);
    terminal_print(STYLE_PLAIN, "%s %s/%s: %s%s", write->kind->kind, write->namespace, write->name,
                   write->why, self->dry_run ? " (dry run)" : "");
    putchar('\n');
    self->changed++;
    /* A driver and its executor both ask for the same group, which is to be reported once. */
    if (step->decision.action == ACTION_CREATE)
        cluster_add(self->cluster, write->body);
    return WRITE_DONE;
}

/* One job's trouble does not keep the others from being handed back. */
static void hand_back_one(struct hand_back *self, struct subject subject)
{
    ARENA(arena);
    json_auto_t *done = json_object();
    struct step step = {self, subject, arena, done};
    /* As in admission, the lists say whether a group needs a write, and live reads say what it is.
     */
    if (!subject.job.name && decide(&step, VIEW_CACHED) && step.decision.action == ACTION_NONE &&
        !step.decision.writes.count)
        return;
    struct writer writer = {&step, &step.view, &step.decision, decide, make, WRITE_ATTEMPTS};
    struct error error = {0};
    if (writer_run(&writer, VIEW_LIVE, &error) != WRITE_DONE) {
        cannot_run("%s", error.message);
        self->failed++;
    }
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
        hand_back_one(self, (struct subject){.scheduler = kind->gatekeeper,
                                             .job = {SCOPE_RUN, place.namespace, place.job}});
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
                hand_back_one(self, (struct subject){NULL, scheduler, pod});
    }
    struct list groups = cluster_all(self->cluster, arena, RECORD_GROUP);
    list_each(const struct group, group, groups)
        hand_back_one(self, (struct subject){group});
    json_auto_t *seen = json_object();
    list_each(const struct kind, kind, kinds_all())
        if (kinds_is_of_gated_jobs(kind))
            open_gates(self, kind, seen);
    struct list apps = cluster_all(self->cluster, arena, RECORD_APP);
    list_each(const struct spark_app, app, apps)
        hand_back_one(self, (struct subject){.app = app});
    if (!self->changed && !self->failed)
        puts("There is nothing to hand back.");
    return self->failed ? EXIT_FINDINGS : EXIT_FINE;
}

int hand_back_jobs(const struct hand_back_flags *flags)
{
    log_set_level("warn"); /* The writer would log each write that is printed here. */

    struct error error = {0};
    AUTO(kube_client_free)
    struct kube_client *client =
        kube_client_new(flags->kube.kubeconfig, flags->kube.context, &error);
    if (!client)
        return cannot_run("%s", error.message);
    struct settings settings = {.namespaces = flags->namespaces};
    millis last_try = clock_now() + flags->keep_trying;
    for (;;) {
        AUTO(cluster_free) struct cluster *cluster = cluster_new(&settings, client);
        int status = run(&(struct hand_back){cluster, flags->dry_run});
        if (status == EXIT_FINE || clock_now() >= last_try)
            return status;
        thread_sleep(RETRY_PAUSE);
    }
}

int command_hand_back(int argc, char **argv)
{
    ARENA(arena);
    struct hand_back_flags flags = {0};
    const struct command_option options[] = {
        {"namespaces", 0, "NAME,...", NULL, "Change only these, instead of all.",
         .names = &flags.namespaces},
        {"dry-run", 0, NULL, NULL, "Print what would be done, and write nothing.",
         .flag = &flags.dry_run},
        {"keep-trying", 0, "DURATION", "0s", "After a failure, start again for this long.",
         .duration = &flags.keep_trying},
        {0},
    };
    const struct command_line line = {
        .usage = "hand-back [OPTION...]",
        .description =
            "Leaves every job able to finish without spark-gang. Run it once the webhook is gone\n"
            "or in audit mode; helm uninstall does. Running it again changes nothing.\n"
            "It creates the groups that later executors will name, removes the reservations that\n"
            "could keep them waiting, lets pods start whose group was not yet sized, and\n"
            "resumes the applications that spark-gang has suspended.\n"
            "Exit status: 0 done, 1 a group could not be written, 2 the cluster could not be read.",
        .examples = "  spark-gang hand-back --dry-run\n"
                    "  kubectl spark-gang hand-back --namespaces data,reports",
        .options = options,
        .shared = {flags_for_kubeconfig(arena, &flags.kube)},
    };
    options_parse(arena, &line, argc, argv);
    return hand_back_jobs(&flags);
}
