/* The queues, their lines, and the indexes that all jobs share. */
#include "lib/plan/status/status.h"

#include "lib/base/text.h"
#include "lib/plan/line/line.h"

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

const struct status_books *status_books(const struct status *status,
                                        const struct scheduler *scheduler)
{
    return &status->books[settings_index(status->settings, scheduler)];
}

static int by_turn(const void *first, const void *second)
{
    const struct status_waiter *a = *(const void *const *)first;
    const struct status_waiter *b = *(const void *const *)second;
    if (!text_is(a->queue, b->queue))
        return strcmp(a->queue, b->queue);
    if (a->priority != b->priority)
        return a->priority > b->priority ? -1 : 1;
    if (a->created != b->created)
        return a->created < b->created ? -1 : 1;
    return text_is(a->name, b->name) ? strcmp(a->namespace, b->namespace)
                                     : strcmp(a->name, b->name);
}

void status_line_up(struct status *status, const struct scheduler *scheduler, struct list waiters)
{
    list_sort(waiters, by_turn);
    const char *queue = NULL;
    json_int_t place = 0;
    list_each(const struct status_waiter, waiter, waiters) {
        place = text_is(waiter->queue, queue) ? place + 1 : 1;
        queue = waiter->queue;
        json_put(status->places, json_integer(place), scheduler->title, waiter->namespace,
                 waiter->name);
    }
}

int32_t status_place(const struct status *status, const struct scheduler *scheduler,
                     const char *namespace, const char *name)
{
    return (int32_t)json_integer_value(json_at(status->places, scheduler->title, namespace, name));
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

/* A job whose driver runs while all its executors wait will not end by itself. */
static bool will_end(struct plan_view *view, const struct ledger_entry *entry)
{
    const struct group *group = entry->group;
    if (entry->pods_are_counted && entry->has_spark_pods)
        return entry->bound_executors || (entry->bound && !entry->unbound);
    if (group->phase != GROUP_RUNNING || !ledger_is_job(group, view->now))
        return false;
    if (!group_is_ours(group) || group->running > 1 || !group->sizing.executors)
        return true;
    const struct spark_pod *executor = view->pod(view, SPARK_EXECUTOR, group->key);
    return executor && executor->bound;
}

static enum holder holder_of(const struct ledger_entry *entry, time_t now)
{
    if (entry->is_left_over)
        return HELD_BY_LEFTOVER;
    bool has_job = entry->has_spark_pods && !launcher_serves(entry->group->key);
    return has_job || ledger_is_job(entry->group, now) ? HELD_BY_JOB : HELD_BY_SERVICE;
}

static void enter(struct status_books *books, struct plan_view *view, struct ledger_entry entry)
{
    const struct group *group = entry.group;
    bool ends = will_end(view, &entry);
    books->one_will_end |= ends;
    struct account *account = ledger_account(&books->ledger, group->queue);
    for (const struct account *above = account; above; above = above->parent)
        books->holders[above - books->ledger.accounts].one_will_end |= ends;
    if (account && group_is_enqueued(group) && group_is_ours(group) &&
        (group->sizing.mode == MODE_FULL || group->sizing.mode == MODE_UNSET))
        books->one_never_gives_way =
            books->holders[account - books->ledger.accounts].one_never_gives_way = true;

    /* We count such a group in its scheduler's stead; see line/growth.c. */
    struct group whole = *group;
    if (group->gives_way == GIVES_WAY_TO_NODES)
        whole.min_resources = group->whole;
    entry.group = &whole;
    ledger_enter(&books->ledger, entry, holder_of(&entry, view->now));
}

static struct capacity capacity_in_force(struct arena *arena, struct capacity capacity,
                                         struct scheduler_setup setup)
{
    struct list queues = capacity.queues;
    if (!setup.ignores_hierarchy)
        return capacity;
    capacity.queues = (struct list){0};
    list_each(const struct queue, queue, queues) {
        struct queue flat = *queue;
        flat.parent = NULL;
        list_append(arena, &capacity.queues, ARENA_COPY(arena, flat));
    }
    return capacity;
}

static struct resources find_limit(struct arena *arena, const struct capacity *capacity,
                                   const struct account *account, struct resources used)
{
    struct resources named = resources_max(arena, used, account->queue->capability);
    named = resources_with(arena, resources_with(arena, named, "cpu", 1), "memory", 1);
    struct resources limit = {0};
    resources_each(amount, named) {
        quantity most = capacity_ceiling(capacity, account->queue->name, amount->name).value;
        if (most != QUANTITY_MAX)
            limit = resources_with(arena, limit, amount->name, most);
    }
    return limit;
}

static void describe_queue(struct status *status, const struct status_books *books,
                           const struct scheduler *scheduler, const struct account *account)
{
    struct arena *arena = status->arena;
    struct queue_status *queue = status_queue(status, scheduler, account->queue->name);
    if (account->parent)
        queue->parent = status_queue(status, scheduler, account->parent->queue->name);
    if (queue->parent)
        queue->parent->has_children = true;
    queue->problem = account->queue->closed.cause;
    queue->has_sums = true;
    queue->share = account->queue->deserved;
    queue->used = account->allocated;
    /* What we could not count of other namespaces' pods, its scheduler has. */
    if (!status->input->has_every_executor || !status->input->has_every_namespace)
        queue->used =
            resources_max(arena, queue->used, capacity_part_of(arena, account->queue->allocated));
    for (enum holder holder = 0; holder < HOLDERS; holder++)
        queue->reserved = resources_add(arena, queue->reserved, 1,
                                        capacity_part_of(arena, account->taken_by[holder]));
    if (status->input->lists_jobs)
        queue->limit = find_limit(arena, books->ledger.capacity, account, queue->used);
}

static void open_books(struct status *status, struct plan_view *view, size_t index)
{
    struct arena *arena = status->arena;
    const struct scheduler *scheduler = status->settings->schedulers[index].scheduler;
    struct status_books *books = &status->books[index];
    books->setup = status->input->setups[index];
    books->capacity = capacity_in_force(arena, *view->capacity(view, scheduler), books->setup);
    struct capacity counted_on = capacity_to_count_on(&books->capacity);
    books->ledger = ledger_open(arena, ARENA_COPY(arena, counted_on));
    books->holders = arena_alloc(arena, counted_on.queues.count, sizeof *books->holders);

    struct list waiters = {0};
    list_each(const struct ledger_entry, entry, status->input->entries) {
        const struct group *group = entry->group;
        if (group->scheduler != scheduler)
            continue;
        enter(books, view, *entry);
        if (!group->queue || !line_waits(group) || entry->bound || status->input->lacks_groups)
            continue;
        const struct spark_pod *driver = view->pod(view, SPARK_DRIVER, group->key);
        list_append(arena, &waiters,
                    ARENA_MAKE(arena, struct status_waiter, group->queue, group->namespace,
                               group->name, driver ? driver->priority : 0, group->created));
    }
    status_line_up(status, scheduler, waiters);
    list_each(const struct queue, queue, counted_on.queues)
        describe_queue(status, books, scheduler, ledger_account(&books->ledger, queue->name));
}

struct status *status_open(struct plan_view *view, const struct status_input *input)
{
    struct arena *arena = view->arena;
    struct status *status = ARENA_NEW(arena, struct status);
    *status = (struct status){arena,
                              view->settings,
                              input,
                              .queue_index = arena_json(arena, json_object()),
                              .places = arena_json(arena, json_object()),
                              .pod_index = arena_json(arena, json_object()),
                              .namespaces_with_executors = arena_json(arena, json_object()),
                              .queues_with_drivers = arena_json(arena, json_object())};
    index_pods(status);
    for (size_t i = 0; view->settings->schedulers[i].scheduler; i++) {
        const struct scheduler *scheduler = view->settings->schedulers[i].scheduler;
        open_books(status, view, i);
        if (scheduler->gate)
            scheduler->gate->describe_queues(status, view, scheduler);
    }
    return status;
}
