/* Why a group is still Pending, in the terms of lib/plan/ledger.h. */
#include "webhook/commands/doctor/exam.h"

static const char *term(struct arena *arena, const char *sign, struct resources resources,
                        const char *resource, const char *meaning)
{
    quantity value = resources_get(resources, resource);
    return value ? arena_printf(arena, " %s %s %s", sign, resources_format(arena, resource, value),
                                meaning)
                 : "";
}

/* "queue parent: 16 cpu allocated + 16 needed > capability 30" */
static const char *arithmetic(struct arena *arena, struct shortage shortage)
{
    const struct account *account = shortage.account;
    const char *name = shortage.need.name;
    const char *limit = resources_format(arena, name, shortage.ceiling.value);
    if (shortage.is_own_limit)
        limit = arena_printf(arena, "capability %s", limit);
    else
        limit = arena_printf(arena, "the %s that %s after other queues' guarantees", limit,
                             shortage.ceiling.queue ? "its parent has" : "the nodes have");
    return arena_printf(arena, "queue %s: %s %s allocated%s%s + %s needed > %s",
                        account->queue->name,
                        resources_format(arena, name, resources_get(account->allocated, name)),
                        name, term(arena, "+", account->reserved, name, "reserved"),
                        term(arena, "-", account->elastic, name, "elastic"),
                        resources_format(arena, name, shortage.need.value), limit);
}

/* What would free it: the rest of the cause, and the fix. */
static struct queue_problem find_remedy(struct exam *exam, const struct ledger *ledger,
                                        const struct group *group, struct shortage shortage)
{
    struct arena *arena = exam->arena;
    const char *resource = shortage.need.name;
    if (shortage.need.value > shortage.ceiling.value)
        return (struct queue_problem){
            "it would not fit even if nothing else ran",
            "submit the job with fewer or smaller pods, or raise that limit"};
    quantity left_over = resources_get(shortage.account->taken_by[HELD_BY_LEFTOVER], resource);
    if (left_over >= shortage.missing)
        return (struct queue_problem){
            arena_printf(arena, "groups that are left over hold %s of that",
                         resources_format(arena, resource, left_over)),
            "apply the fixes for duplicate, orphaned and finished groups"};
    const struct account *borrower = ledger_borrower(ledger, group->queue, shortage);
    if (!borrower)
        return (struct queue_problem){
            arena_printf(arena, "it starts once other jobs there free %s %s",
                         resources_format(arena, resource, shortage.missing), resource),
            "wait, raise that limit, or annotate the job " MODE_ANNOTATION
            "=elastic so that it starts with fewer executors"};
    const char *annotation = MODE_ANNOTATION "=elastic";
    const struct queue *queue = borrower->queue;
    return (struct queue_problem){
        arena_printf(arena,
                     "the jobs of queue %s reserve %s %s, above its deserved %s, and a group that "
                     "is not enqueued cannot reclaim; with elastic reservations there, which "
                     "spark-gang applies, they give executors back",
                     queue->name,
                     resources_format(arena, resource, ledger_taken(borrower, resource)), resource,
                     resources_format(arena, resource, resources_get(queue->deserved, resource))),
        findings_kubectl(&exam->findings, NULL, "annotate", "--overwrite",
                         kube_resource_name(arena, &group->scheduler->queues->kind.resource),
                         queue->name, annotation)};
}

static void explain_wait(struct exam *exam, const struct ledger *ledger, const struct group *group)
{
    ARENA(arena);
    struct findings *findings = &exam->findings;
    const char *name = group_describe(arena, group);
    struct shortage shortage =
        ledger_shortage(ledger, ledger_account(ledger, group->queue), group_size(group));
    if (shortage.account) {
        struct queue_problem remedy = find_remedy(exam, ledger, group, shortage);
        bool never_fits = shortage.need.value > shortage.ceiling.value;
        findings_add(findings, CHECK_PENDING_GROUP, never_fits ? SEVERITY_ERROR : SEVERITY_WARNING,
                     name, remedy.fix, "%s; %s", arithmetic(arena, shortage), remedy.cause);
    } else if ((time(NULL) - group->created) * SECOND >= exam->settings.orphan_age) {
        const char *resource = kube_resource_name(arena, &group->scheduler->groups->kind.resource);
        findings_add(
            findings, CHECK_PENDING_GROUP, SEVERITY_WARNING, name,
            findings_kubectl(findings, group->namespace, "describe", resource, group->name),
            "it is still not enqueued although its queue has room; %s's scheduler may be down, or "
            "another plugin may refuse it, as its Events say",
            group->scheduler->title);
    }
}

/* The queues as the scheduler sees them. */
static struct capacity capacity_in_force(struct arena *arena, const struct checkup *checkup)
{
    struct capacity capacity = *checkup->capacity;
    if (!checkup->ignores_hierarchy)
        return capacity;
    capacity.queues = (struct list){0};
    list_each(const struct queue, queue, checkup->capacity->queues) {
        struct queue flat = *queue;
        flat.parent = NULL;
        list_append(arena, &capacity.queues, ARENA_COPY(arena, flat));
    }
    return capacity;
}

static void explain_waits(struct exam *exam, const struct snapshot *everything, struct list waiting)
{
    const struct scheduler *scheduler = ((const struct group *)waiting.items[0])->scheduler;
    struct capacity capacity = capacity_in_force(exam->arena, exam_checkup(exam, scheduler));
    struct ledger ledger = ledger_open(exam->arena, &capacity);
    list_each(const struct members, members, everything->groups) {
        const struct group *group = members->entry.group;
        const struct members *examined =
            snapshot_members(&exam->snapshot, scheduler, group->namespace, group->name);
        if (group->scheduler == scheduler)
            ledger_enter(&ledger, members->entry,
                         examined && examined->left_over ? HELD_BY_LEFTOVER : HELD_BY_JOB);
    }
    list_each(const struct group, group, waiting)
        explain_wait(exam, &ledger, group);
}

/* Queues span namespaces, so what is in them cannot be told from one. */
static void explain_across_namespaces(struct exam *exam, struct list waiting)
{
    const struct group *first = waiting.items[0];
    struct snapshot everything = {exam->arena, exam->snapshot.client};
    struct error error = {0};
    bool read = snapshot_take(&everything, &exam->settings, true, &error);
    const struct kind *needed = kinds_of_pods(SPARK_DRIVER);
    if (snapshot_knows(&everything, RECORD_DRIVER, NULL))
        needed = kinds_find(RECORD_GROUP, first->scheduler);
    if (read && snapshot_knows(&everything, needed->type, needed->source))
        explain_waits(exam, &everything, waiting);
    else
        findings_skip(&exam->findings, "list", &needed->kube->resource, NULL, read ? NULL : &error,
                      arena_printf(exam->arena, "pending-group, for %s%s",
                                   group_describe(exam->arena, first),
                                   waiting.count > 1 ? " and others" : ""));
    cluster_free(&everything.cluster);
}

static bool is_waiting(const struct exam *exam, const struct capacity *capacity,
                       const struct members *members)
{
    const struct group *group = members->entry.group;
    bool is_pending = group_is_pending(group);
    return is_pending && snapshot_wants_group(&exam->snapshot, members) && !members->entry.bound &&
           !members->left_over && !group->held_since &&
           !capacity_check_queue(exam->arena, capacity, group->queue).cause;
}

void check_waits(struct exam *exam, const struct scheduler *scheduler)
{
    const struct checkup *checkup = exam_checkup(exam, scheduler);
    if (!checkup->capacity->queues_known || checkup->never_enqueues ||
        !snapshot_knows(&exam->snapshot, RECORD_DRIVER, NULL))
        return;
    struct list waiting = {0};
    list_each(const struct members, members, exam->snapshot.groups)
        if (members->entry.group->scheduler == scheduler &&
            is_waiting(exam, checkup->capacity, members))
            list_append(exam->arena, &waiting, members->entry.group);
    if (waiting.count && exam->snapshot.namespace)
        explain_across_namespaces(exam, waiting);
    else if (waiting.count)
        explain_waits(exam, &exam->snapshot, waiting);
}
