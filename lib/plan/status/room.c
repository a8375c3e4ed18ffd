/* Which limit a job waits at, and whether the end of other jobs will make room there. */
#include "lib/plan/status/causes.h"

#include "lib/plan/quota.h"

#include <string.h>

static const struct status_books *books_of(const struct subject *subject)
{
    return status_books(subject->status, subject->described->scheduler);
}

static const struct holders *holders_of(const struct status_books *books,
                                        const struct account *account)
{
    return &books->holders[account - books->ledger.accounts];
}

/* "queue "etl" has 2 of its 30 cpu free, and the job needs 16" */
static const char *sum_of(const struct subject *subject, struct shortage shortage, const char *who)
{
    struct arena *arena = subject->arena;
    const char *resource = shortage.need.name;
    const char *limit = "the cluster";
    if (shortage.ceiling.queue)
        limit = arena_printf(arena, "queue \"%s\"", shortage.account->queue->name);
    else if (shortage.ceiling.value < resources_get(books_of(subject)->capacity.nodes, resource))
        limit = "the cluster, less other queues' guarantees,";
    return arena_printf(
        arena, "%s has %s of its %s %s free, and %s needs %s", limit,
        resources_format(arena, resource, quantity_clamp(shortage.need.value - shortage.missing)),
        resources_format(arena, resource, shortage.ceiling.value), resource, who,
        resources_format(arena, resource, shortage.need.value));
}

static struct diagnosis in_queue(const struct subject *subject, struct shortage shortage,
                                 const char *code, bool is_fault, const char *fix)
{
    const char *raise = "add nodes";
    if (shortage.ceiling.queue)
        raise = arena_printf(subject->arena, "raise the capability of queue \"%s\"",
                             shortage.ceiling.queue);
    return (struct diagnosis){code, is_fault,
                              .fix = arena_printf(subject->arena, "%s, or %s", fix, raise),
                              .queue = status_queue(subject->status, subject->described->scheduler,
                                                    shortage.account->queue->name)};
}

/* The queue that keeps most above its share and will not give way, if `own` is below its share. */
static const struct account *find_borrower(const struct status_books *books,
                                           const struct account *own, struct shortage shortage)
{
    const char *resource = shortage.need.name;
    if (!books->one_never_gives_way || ledger_above_share(own, resource) >= 0)
        return NULL;
    const struct account *found = NULL;
    for (size_t i = 0; i < books->ledger.capacity->queues.count; i++) {
        const struct account *other = &books->ledger.accounts[i];
        enum reservation_mode mode = reservation_mode_parse(other->queue->mode);
        bool could_give = other->is_usable && other->queue->reclaimable && mode != MODE_AUTO &&
                          mode != MODE_ELASTIC && holders_of(books, other)->one_never_gives_way;
        if (could_give && ledger_is_within(other->parent, shortage.account) &&
            ledger_above_share(other, resource) > (found ? ledger_above_share(found, resource) : 0))
            found = other;
    }
    return found;
}

/* `own` is what the job itself holds, and cannot give back. */
static bool explain_too_large(const struct subject *subject, struct shortage shortage,
                              const char *who, quantity own)
{
    return shortage.need.value + own > shortage.ceiling.value &&
           EXPLAIN(subject,
                   in_queue(subject, shortage, "too-large", true,
                            "submit it with fewer or smaller pods"),
                   "%s: it would never fit", sum_of(subject, shortage, who));
}

bool room_explain_group(const struct subject *subject)
{
    const struct status_books *books = books_of(subject);
    const struct group *group = subject->described->group;
    struct account *account = ledger_account(&books->ledger, group->queue);
    struct shortage shortage = ledger_shortage(&books->ledger, account, group_size(group));
    if (!shortage.account || explain_too_large(subject, shortage, "the job", 0))
        return shortage.account != NULL;
    const char *sum = sum_of(subject, shortage, "the job");
    const char *resource = shortage.need.name;
    const struct resources *taken_by = shortage.account->taken_by;
    if (resources_get(taken_by[HELD_BY_LEFTOVER], resource) >= shortage.missing)
        return EXPLAIN(subject,
                       in_queue(subject, shortage, "left-over", true,
                                "delete the groups that `spark-gang doctor -A` names"),
                       "%s; groups of ended jobs hold the rest", sum);
    if (shortage.need.value >
        shortage.ceiling.value - resources_get(taken_by[HELD_BY_SERVICE], resource))
        return EXPLAIN(subject,
                       in_queue(subject, shortage, "services", true, "move those pods elsewhere"),
                       "%s; pods that never end hold it", sum);
    const struct account *borrower = find_borrower(books, account, shortage);
    if (!borrower)
        return EXPLAIN(
            subject, in_queue(subject, shortage, "queue-full", false, "wait for other jobs to end"),
            "%s", sum);
    const char *name = borrower->queue->name;
    struct diagnosis borrowed =
        in_queue(subject, shortage, "borrowed", false,
                 arena_printf(subject->arena,
                              "wait, annotate queue \"%s\" with " MODE_ANNOTATION "=auto", name));
    borrowed.borrower = name;
    return EXPLAIN(subject, borrowed, "%s; queue \"%s\" reserves more than its share", sum, name);
}

/* Once a group is in, its pods are held against what is in use, and not what is reserved. */
static struct shortage shortage_for_pod(const struct subject *subject, const struct spark_pod *pod)
{
    const struct status_books *books = books_of(subject);
    const struct job_status *job = subject->described;
    struct account *account = ledger_account(&books->ledger, job->group->queue);
    for (; account; account = account->parent) {
        struct resources used =
            status_queue(subject->status, job->scheduler, account->queue->name)->used;
        resources_each(need, pod->requests) {
            struct ceiling ceiling = ledger_ceiling(&books->ledger, account, need->name);
            quantity missing = resources_get(used, need->name) + need->value - ceiling.value;
            if (missing > 0)
                return (struct shortage){account, *need, ceiling, .missing = missing};
        }
    }
    return (struct shortage){0};
}

bool room_explain_pod(const struct subject *subject, const struct spark_pod *pod)
{
    struct shortage shortage = shortage_for_pod(subject, pod);
    const char *who = pod->role == SPARK_DRIVER ? "its driver" : "an executor";
    if (!shortage.account)
        return false;
    bool driver_is_in = pod != subject->driver && job_has_member(subject->job, subject->driver);
    quantity own = driver_is_in ? resources_get(subject->driver->requests, shortage.need.name) : 0;
    if (explain_too_large(subject, shortage, who, own))
        return true;
    const char *sum = sum_of(subject, shortage, who);
    bool one_will_end = shortage.ceiling.queue
                            ? holders_of(books_of(subject), shortage.account)->one_will_end
                            : books_of(subject)->one_will_end;
    if (one_will_end || subject->bound || subject->status->input->lacks_groups) {
        struct diagnosis full =
            in_queue(subject, shortage, "queue-full", false, "wait for other jobs to end");
        full.is_vague = true;
        return EXPLAIN(subject, full, "%s", sum);
    }
    return EXPLAIN(
        subject,
        in_queue(subject, shortage, "deadlock", true, "delete one of the jobs that hold it"),
        "deadlock: no job has an executor; %s", sum);
}

static bool explain_quota_key(const struct subject *subject, const struct quota *quota,
                              const char *key, const char *what, quantity need)
{
    struct arena *arena = subject->arena;
    quantity hard = resources_get(quota->hard, key);
    quantity left = quota_left(quota, key);
    if (need <= left)
        return false;
    /* A job with no driver holds nothing, so it is part of no deadlock. */
    bool may_free =
        !subject->driver || json_at(subject->status->namespaces_with_executors, quota->namespace);
    bool is_fault = quota->applies == QUOTA_APPLIES && (need > hard || !may_free);
    const char *unit = strstr(key, "memory") ? "memory" : key;
    return EXPLAIN(subject,
                   (struct diagnosis){"quota", is_fault,
                                      .fix = may_free
                                                 ? "wait for other jobs to end, or raise the quota"
                                                 : "raise the quota, or delete one of the jobs",
                                      .is_unseen = true},
                   "ResourceQuota \"%s\" has %s of its %s %s free, and %s needs %s", quota->name,
                   resources_format(arena, unit, left), resources_format(arena, unit, hard), key,
                   what, resources_format(arena, unit, need));
}

bool room_explain_quota(const struct subject *subject, const char *what, int32_t pods,
                        struct resources needed)
{
    list_each(const struct quota, quota, subject->status->input->quotas) {
        if (!text_is(quota->namespace, subject->described->namespace) ||
            quota->applies == QUOTA_IS_FOR_OTHERS)
            continue;
        list_each(const char, key, quota->keys)
            if (explain_quota_key(subject, quota, key, what, quota_counts(key, pods, needed)))
                return true;
    }
    return false;
}
