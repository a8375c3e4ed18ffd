#include "webhook/commands/snapshot_jobs.h"

#include "lib/plan/findings.h"
#include "webhook/cluster/lines.h"

#include <string.h>

enum { MOST_PODS_ASKED_ABOUT = 20 }; /* Each takes a list of Events. */

bool snapshot_jobs_wants(const struct snapshot *snapshot, const struct job_status *job)
{
    return snapshot_wants(snapshot, job->name) ||
           (job->app && snapshot_wants(snapshot, job->app->schedule)) ||
           (job->pod && snapshot_wants_pod(snapshot, job->pod));
}

/* Nothing else will free the room of a group that the reconciler would delete. */
static bool is_left_over(const struct snapshot *snapshot, const struct members *members)
{
    ARENA(arena);
    const struct group *group = members->entry.group;
    if (members->count || !group->key.name || !contenders_reserved_by(arena, &members->entry).count)
        return false;
    struct view view;
    snapshot_open_view(snapshot, &view, arena);
    struct decision decision = planner_reconcile(&view.plan, group->scheduler, group->key);
    return decision.action == ACTION_DELETE && text_is(decision.group_name, group->name) &&
           !view.forbidden[RECORD_APP];
}

static struct list find_entries(const struct snapshot *snapshot)
{
    struct arena *arena = snapshot->arena;
    struct list entries = {0};
    struct list groups = cluster_all(snapshot->cluster, arena, RECORD_GROUP);
    list_each(const struct group, group, groups) {
        const struct members *members =
            snapshot_members(snapshot, group->scheduler, group->namespace, group->name);
        struct group_pods *entry = ARENA_MAKE(arena, struct group_pods, group);
        if (members)
            *entry = members->entry;
        entry->is_left_over |= members && is_left_over(snapshot, members);
        list_append(arena, &entries, entry);
    }
    return entries;
}

/* It takes one of `doctor`'s checks, whose findings are not for here. */
static struct scheduler_setup find_setup(const struct snapshot *snapshot,
                                         const struct scheduler *scheduler)
{
    ARENA(arena);
    struct capacity capacity = cluster_capacity(snapshot->cluster, arena, scheduler);
    struct findings unshown = {arena, snapshot->client, .seen = arena_json(arena, json_object())};
    struct checkup checkup = {&unshown, .capacity = &capacity};
    if (snapshot->client && scheduler->check_setup && capacity.queues_known)
        scheduler->check_setup(&checkup);
    return checkup.setup;
}

static struct status_input *gather(const struct snapshot *snapshot,
                                   const struct scheduler_setup *setups)
{
    struct arena *arena = snapshot->arena;
    struct status_input *input = ARENA_NEW(arena, struct status_input);
    *input = (struct status_input){.groups = find_entries(snapshot),
                                   .has_every_executor = true,
                                   .has_every_namespace = !snapshot->namespace,
                                   .knows_groups = true,
                                   .lacks_groups = snapshot->lacks_groups,
                                   .lists_jobs = true};
    list_each(const struct kind, kind, kinds_all())
        if (kind->type == RECORD_GROUP && snapshot->cluster->forbidden[kind->index])
            input->knows_groups = false;
    list_each(const struct spark_pod, pod, snapshot->pods)
        list_append(arena, &input->pods, pod);
    list_each(const struct spark_pod, pod, snapshot->placeholders)
        list_append(arena, &input->pods, pod);
    lines_decide(snapshot->cluster, input->groups, time(NULL), NULL, NULL);
    for (size_t i = 0; snapshot->cluster->settings->schedulers[i].scheduler; i++)
        input->lines[i] = cluster_line(snapshot->cluster, arena,
                                       snapshot->cluster->settings->schedulers[i].scheduler);
    if (setups)
        memcpy(input->setups, setups, sizeof input->setups);
    for (size_t i = 0; !setups && snapshot->cluster->settings->schedulers[i].scheduler; i++)
        input->setups[i] =
            find_setup(snapshot, snapshot->cluster->settings->schedulers[i].scheduler);
    return input;
}

static const char *time_of(const json_t *event)
{
    return text_or(text_or(json_text(event, "lastTimestamp"), json_text(event, "eventTime")), "");
}

/* The latest Event of each object, by its UID. A user who may not read them gets none. */
static void keep_latest(void *events, const json_t *event)
{
    const char *uid = json_text(event, "involvedObject", "uid");

    if (uid && strcmp(time_of(event), time_of(json_at(events, uid))) >= 0)
        json_put(events, json_incref((json_t *)event), uid);
}

static const json_t *read_events(const struct snapshot *snapshot, const char *namespace,
                                 const char *fields)
{
    struct kube_query query = {&(struct kube_resource){"/api/v1", "events"}, namespace,
                               .fields = fields};
    json_t *events = arena_json(snapshot->arena, json_object());
    kube_list(snapshot->client, &query, clock_now() + SNAPSHOT_TIME, keep_latest, events,
              &(struct error){0});
    return events;
}

/* The webhook sees the whole cluster, and has told the job's owner what a tenant cannot see. */
static void take_webhooks_word(struct job_status *job, const json_t *events)
{
    const json_t *event = json_at(events, job->app ? job->app->uid : job->pod->uid);
    if (!json_text(event, "message") ||
        clock_parse_time(json_text(event, "lastTimestamp")) < job->waiting_since)
        return;
    job->diagnosis = (struct diagnosis){"reported", text_is(json_text(event, "type"), "Warning"),
                                        json_text(event, "message")};
    job->state = job->diagnosis.is_fault ? STATUS_STUCK : STATUS_WAITING;
}

/* Some schedulers say only in an Event why a pod waits. */
static void take_schedulers_word(const struct snapshot *snapshot, struct job_status *job)
{
    const struct spark_pod *pod = job->pending;
    const char *fields =
        arena_printf(snapshot->arena, "involvedObject.uid=%s,source!=" MANAGER_NAME, pod->uid);
    const char *message =
        json_text(read_events(snapshot, pod->namespace, fields), pod->uid, "message");
    if (message)
        job->diagnosis.reason =
            arena_printf(snapshot->arena, "its scheduler last said: %s", message);
}

static int by_name(const void *first, const void *second)
{
    const struct job_status *a = *(const void *const *)first;
    const struct job_status *b = *(const void *const *)second;
    int order = strcmp(a->namespace, b->namespace);
    return order ? order : strcmp(a->name, b->name);
}

struct snapshot_jobs snapshot_jobs_find(const struct snapshot *snapshot,
                                        const struct scheduler_setup *setups)
{
    struct view view;
    snapshot_open_view(snapshot, &view, snapshot->arena);
    struct status *status = status_open(&view.plan, gather(snapshot, setups));
    bool sees_less = snapshot->lacks_groups || !snapshot_knows(snapshot, RECORD_NODE, NULL);
    const json_t *events = NULL;
    int pods_asked_about = 0;
    struct list jobs = {0};
    struct list listed = cluster_jobs(snapshot->cluster, snapshot->arena);
    list_each(const struct cluster_job, one, listed) {
        struct job_status *job = status_of_job(status, &view.plan, one->app, one->pod);
        if (sees_less && job->diagnosis.is_vague && job->waiting_since) {
            events = events ? events
                            : read_events(snapshot, snapshot->namespace,
                                          "reason=" WAITING_REASON ",source=" MANAGER_NAME);
            take_webhooks_word(job, events);
        }
        if (snapshot->client && text_is(job->diagnosis.code, NO_SCHEDULER) && job->scheduler &&
            job->scheduler->queue_of && snapshot_jobs_wants(snapshot, job) &&
            pods_asked_about++ < MOST_PODS_ASKED_ABOUT)
            take_schedulers_word(snapshot, job);
        list_append(snapshot->arena, &jobs, job);
    }
    list_sort(jobs, by_name);
    return (struct snapshot_jobs){jobs, status->queues};
}
