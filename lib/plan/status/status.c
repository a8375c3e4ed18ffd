/* The queues, their lines, and the indexes that all jobs share. */
#include "lib/plan/status/status.h"

#include "lib/base/text.h"

#include <string.h>

const char *status_state_name(enum status_state state)
{
    static const char *const names[] = {
        [STATUS_RUNNING] = "Running",     [STATUS_PARTIAL] = "Partial",
        [STATUS_STARTING] = "Starting",   [STATUS_SUBMITTING] = "Submitting",
        [STATUS_WAITING] = "Waiting",     [STATUS_STUCK] = "Stuck",
        [STATUS_SUSPENDED] = "Suspended", [STATUS_ENDED] = "Ended"};
    return names[state];
}

bool status_explain(struct arena *arena, struct job_status *job, struct diagnosis diagnosis,
                    const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    diagnosis.reason = arena_vprintf(arena, format, arguments);
    va_end(arguments);
    job->diagnosis = diagnosis;
    return true;
}

struct queue_status *status_queue(struct status *status, const struct scheduler *scheduler,
                                  const char *name)
{
    const json_t *place = json_at(status->queue_index, scheduler->title, name);
    size_t index = place ? (size_t)json_integer_value(place) : SIZE_MAX;
    if (index < status->queues.count)
        return (struct queue_status *)status->queues.items[index];
    struct queue_status *queue = ARENA_MAKE(status->arena, struct queue_status, scheduler,
                                            arena_strdup(status->arena, name));
    json_put(status->queue_index, json_integer((json_int_t)status->queues.count), scheduler->title,
             name);
    list_append(status->arena, &status->queues, queue);
    return queue;
}

const struct status_ledger *status_ledger(const struct status *status,
                                          const struct scheduler *scheduler)
{
    return &status->ledgers[settings_index(status->settings, scheduler)];
}

static struct list *pod_list(const struct status *status, const char *namespace, const char *key)
{
    const json_t *place = key ? json_at(status->pod_index, namespace, key) : NULL;
    size_t index = place ? (size_t)json_integer_value(place) : SIZE_MAX;
    return index < status->pod_lists.count ? (struct list *)status->pod_lists.items[index] : NULL;
}

struct list status_pods(const struct status *status, const char *namespace, const char *key)
{
    const struct list *pods = pod_list(status, namespace, key);
    return pods ? *pods : (struct list){0};
}

static void index_pod(struct status *status, const struct spark_pod *pod)
{
    const char *key = pod->role == SPARK_EXECUTOR ? text_or(pod->run, pod->name) : pod->owner_uid;
    if (!key)
        return;
    struct list *pods = pod_list(status, pod->namespace, key);
    if (!pods) {
        pods = ARENA_NEW(status->arena, struct list);
        json_put(status->pod_index, json_integer((json_int_t)status->pod_lists.count),
                 pod->namespace, key);
        list_append(status->arena, &status->pod_lists, pods);
    }
    list_append(status->arena, pods, pod);
}

static void note_driver(struct status *status, const struct spark_pod *driver)
{
    const struct scheduler *scheduler =
        settings_scheduler_called(status->settings, driver->scheduler_name);
    if (driver->bound && scheduler && scheduler->queue_of)
        json_put(status->queues_with_drivers, json_true(), scheduler->title,
                 text_or(scheduler->queue_of(driver), ""));
}

static void index_pods(struct status *status)
{
    list_each(const struct spark_pod, pod, status->input->pods) {
        if (!spark_pod_is_live(pod))
            continue;
        if (pod->role == SPARK_EXECUTOR && pod->bound)
            json_put(status->namespaces_with_executors, json_true(), pod->namespace);
        if (pod->role == SPARK_DRIVER)
            note_driver(status, pod);
        else if (status->input->has_every_executor)
            index_pod(status, pod);
    }
}

static void note_holder(struct status *status, const struct status_ledger *known,
                        const struct group_pods *pods)
{
    const struct ledger *ledger = &known->line->ledger;
    const struct group *group = pods->group;
    const struct account *account = ledger_account(ledger, group->queue);
    known->holders[ledger_index(ledger, account)].one_never_gives_way |=
        group_is_enqueued(group) && group_is_ours(group) && group->hold == HOLD_NONE &&
        (group->sizing.mode == MODE_FULL || group->sizing.mode == MODE_UNSET);
    /* A job whose driver runs while all its executors wait will not end by itself. */
    bool is_working =
        pods->has_spark_pods
            ? pods->bound_executors || (pods->bound && !pods->unbound)
            : pods->bound || (group->phase == GROUP_RUNNING && !pods->are_all_counted);
    for (; account; account = account->parent) {
        struct status_holders *holders = &known->holders[ledger_index(ledger, account)];
        holders->one_has_executor |= is_working;
        if (pods->is_left_over)
            holders->left_over =
                resources_tally(status->arena, holders->left_over, 1,
                                contenders_reserved_by(status->arena, pods), ledger->resources);
    }
}

static struct resources find_limit(struct arena *arena, const struct ledger *ledger,
                                   const struct account *account, struct resources used)
{
    struct resources named = resources_max(arena, used, account->queue->capability);
    named = resources_with(arena, resources_with(arena, named, "cpu", 1), "memory", 1);
    struct room limits = {ROOM_AT_MOST, !ledger->capacity->grows, ledger, account};
    struct resources limit = {0};
    resources_each(amount, named) {
        quantity most = ledger_headroom_here(limits, amount->name).left;
        if (most != QUANTITY_MAX)
            limit = resources_with(arena, limit, amount->name, most);
    }
    return limit;
}

static void describe_queue(struct status *status, const struct scheduler *scheduler,
                           const struct ledger *ledger, const struct account *account)
{
    struct arena *arena = status->arena;
    struct queue_status *queue = status_queue(status, scheduler, account->queue->name);
    if (account->parent->queue)
        queue->parent = status_queue(status, scheduler, account->parent->queue->name);
    queue->has_children = account->has_children;
    queue->problem = account->queue->closed.cause;
    queue->has_sums = true;
    queue->share = account->queue->deserved;
    queue->used = ledger_sums(arena, ledger, account, USED);
    queue->reserved = ledger_sums(arena, ledger, account, RESERVED);
    if (status->input->lists_jobs)
        queue->limit = find_limit(arena, ledger, account, queue->used);
}

static void open_ledger(struct status *status, struct plan_view *view, size_t index)
{
    const struct scheduler *scheduler = status->settings->schedulers[index].scheduler;
    struct status_ledger *known = &status->ledgers[index];
    *known = (struct status_ledger){status->input->lines[index], *view->capacity(view, scheduler),
                                    .setup = status->input->setups[index]};
    if (!known->line || !scheduler->groups)
        return;
    const struct ledger *ledger = &known->line->ledger;
    known->holders =
        arena_alloc(status->arena, ledger_index(ledger, ledger->nodes) + 1, sizeof *known->holders);
    list_each(const struct group_pods, pods, status->input->groups)
        if (pods->group->scheduler == scheduler)
            note_holder(status, known, pods);
    for (const struct account *account = ledger->accounts; account != ledger->nodes; account++)
        describe_queue(status, scheduler, ledger, account);
}

struct status *status_open(struct plan_view *view, const struct status_input *input)
{
    struct arena *arena = view->arena;
    struct status *status = ARENA_NEW(arena, struct status);
    *status = (struct status){arena,
                              view->settings,
                              input,
                              .queue_index = arena_json(arena, json_object()),
                              .pod_index = arena_json(arena, json_object()),
                              .namespaces_with_executors = arena_json(arena, json_object()),
                              .queues_with_drivers = arena_json(arena, json_object()),
                              .view = view};
    index_pods(status);
    for (size_t i = 0; view->settings->schedulers[i].scheduler; i++) {
        const struct scheduler *scheduler = view->settings->schedulers[i].scheduler;
        open_ledger(status, view, i);
        if (scheduler->gate)
            scheduler->gate->describe_queues(status, view, scheduler);
    }
    return status;
}
