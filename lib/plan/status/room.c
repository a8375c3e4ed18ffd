/* Which limit a job waits at, and what would make room there. */
#include "lib/plan/status/causes.h"

static const struct status_ledger *ledger_of(const struct subject *subject)
{
    return status_ledger(subject->status, subject->described->scheduler);
}

/* "queue "etl" has 2 of its 30 cpu free, and the job needs 16" */
static const char *sum_of(const struct subject *subject, struct shortage shortage, const char *who)
{
    struct arena *arena = subject->arena;
    return arena_printf(arena, "%s, and %s needs %s", ledger_describe(arena, shortage.headroom),
                        who, resources_format(arena, shortage.headroom.resource, shortage.need));
}

static struct diagnosis in_queue(const struct subject *subject, struct headroom headroom,
                                 const char *code, bool is_fault, const char *fix)
{
    const char *raise = "add nodes";
    if (headroom.limit.queue)
        raise = arena_printf(subject->arena, "raise the capability of queue \"%s\"",
                             headroom.limit.queue);
    /* Those who hold the nodes are shown from the top of the job's own tree of queues. */
    const struct account *account = headroom.account;
    if (!account->queue)
        account =
            ledger_account(&ledger_of(subject)->line->ledger, subject->described->group->queue);
    while (!headroom.account->queue && account->parent && account->parent->queue)
        account = account->parent;
    return (struct diagnosis){
        code, is_fault, .fix = arena_printf(subject->arena, "%s, or %s", fix, raise),
        .queue = account->queue ? status_queue(subject->status, subject->described->scheduler,
                                               account->queue->name)
                                : NULL};
}

static quantity above_share(const struct ledger *ledger, const struct account *account,
                            const char *resource)
{
    return ledger_balance(ledger, account, resource)->sums[TAKEN] -
           resources_get(account->queue->deserved, resource);
}

/* The queue that keeps most above its share and will not give way, if `own` is below its share. */
static const struct account *find_borrower(const struct status_ledger *known,
                                           const struct account *own, struct headroom headroom)
{
    const struct ledger *ledger = &known->line->ledger;
    if (!own->queue || above_share(ledger, own, headroom.resource) >= 0)
        return NULL;
    const struct account *found = NULL;
    for (const struct account *other = ledger->accounts; other != ledger->nodes; other++) {
        enum reservation_mode mode = reservation_mode_parse(other->queue->mode);
        bool could_give = other->queue->reclaimable && mode != MODE_AUTO && mode != MODE_ELASTIC &&
                          known->holders[ledger_index(ledger, other)].one_never_gives_way;
        if (could_give && ledger_is_within(other->parent, headroom.account) &&
            above_share(ledger, other, headroom.resource) >
                (found ? above_share(ledger, found, headroom.resource) : 0))
            found = other;
    }
    return found;
}

static bool explain_too_large(const struct subject *subject, struct shortage shortage,
                              const char *who)
{
    return EXPLAIN(subject,
                   in_queue(subject, shortage.headroom, "too-large", true,
                            "submit it with fewer or smaller pods"),
                   "%s: it would never fit", sum_of(subject, shortage, who));
}

static bool explain_full(const struct subject *subject, struct shortage shortage)
{
    const struct status_ledger *known = ledger_of(subject);
    const struct ledger *ledger = &known->line->ledger;
    struct headroom headroom = shortage.headroom;
    const char *sum = sum_of(subject, shortage, "the job");
    if (shortage.need > headroom.limit.value && !group_is_ours(subject->described->group))
        return explain_too_large(subject, shortage, "the job");
    struct resources left_over = known->holders[ledger_index(ledger, headroom.account)].left_over;
    if (resources_get(left_over, headroom.resource) >= shortage.need - headroom.left)
        return EXPLAIN(subject,
                       in_queue(subject, headroom, "left-over", true,
                                "delete the groups that `spark-gang doctor -A` names"),
                       "%s; groups of ended jobs hold the rest", sum);
    const struct balance *balance = ledger_balance(ledger, headroom.account, headroom.resource);
    if (balance->sums[TAKEN] && balance->sums[TAKEN] == balance->sums[TAKEN_BY_OTHERS])
        return EXPLAIN(subject,
                       in_queue(subject, headroom, "queue-full", false,
                                "wait for those pods to end, move them"),
                       "%s; pods that are not Spark's hold the rest", sum);
    const struct account *borrower =
        find_borrower(known, ledger_account(ledger, subject->described->group->queue), headroom);
    if (!borrower)
        return EXPLAIN(
            subject, in_queue(subject, headroom, "queue-full", false, "wait for other jobs to end"),
            "%s", sum);
    const char *name = borrower->queue->name;
    struct diagnosis borrowed =
        in_queue(subject, headroom, "borrowed", false,
                 arena_printf(subject->arena,
                              "wait, annotate queue \"%s\" with " MODE_ANNOTATION "=auto", name));
    borrowed.borrower = name;
    return EXPLAIN(subject, borrowed, "%s; queue \"%s\" reserves more than its share", sum, name);
}

bool room_explain_verdict(const struct subject *subject, const struct verdict *verdict)
{
    const struct group *group = subject->described->group;
    bool is_held = group->hold == HOLD_IN_LINE;
    if (verdict->cause == CAUSE_TOO_LARGE && verdict->shortage)
        return explain_too_large(subject, *verdict->shortage, "the job");
    if (verdict->cause == CAUSE_OUTRANKED && group_is_ours(group))
        return EXPLAIN(
            subject,
            (struct diagnosis){"priority",
                               .fix = "wait for that job to start, or raise this one's priority"},
            "a job of higher priority waits in queue \"%s\"", group->queue);
    if (verdict->ruling == RULING_WAIT && verdict->cause == CAUSE_NO_NODE)
        return EXPLAIN(
            subject, (struct diagnosis){"awaits-nodes", .fix = "add nodes that can hold its pods"},
            "the present nodes cannot hold its pods, and other jobs have already started "
            "in the hope of more");
    /* A group that is not ours cannot start with less. */
    bool lacks_room = verdict->ruling == RULING_WAIT || !group_is_ours(group);
    if (lacks_room)
        return verdict->shortage && explain_full(subject, *verdict->shortage);
    if (!is_held) {
        /* Until we have lowered it, the scheduler goes by what is stored. */
        const struct ledger *ledger = &ledger_of(subject)->line->ledger;
        struct room limits = {ROOM_AT_MOST, !ledger->capacity->grows, ledger,
                              ledger_account(ledger, group->queue)};
        struct shortage excess = ledger_shortage(limits, group->min_resources);
        return excess.need && explain_too_large(subject, excess, "the job");
    }
    const char *fix =
        "check that spark-gang is ready, or let the job go with `spark-gang hand-back`";
    if (verdict->part != GANG_WHOLE)
        return EXPLAIN(subject, (struct diagnosis){"not-let-go", .fix = fix},
                       "it may start with what fits, but spark-gang has not let it go yet");
    bool is_overdue = (subject->job->view->now - group->created) * SECOND >= STATUS_PATIENCE;
    return EXPLAIN(subject, (struct diagnosis){"not-let-go", is_overdue, .fix = fix},
                   "there is room for it, but spark-gang has not let it go");
}

/* Once a group is in, its pods are held against what is in use, and not what is promised. */
bool room_explain_pod(const struct subject *subject, const struct spark_pod *pod)
{
    const struct status_ledger *known = ledger_of(subject);
    const struct ledger *ledger = &known->line->ledger;
    const struct account *account = ledger_account(ledger, subject->described->group->queue);
    struct shortage shortage =
        ledger_shortage((struct room){ROOM_UNUSED, true, ledger, account}, pod->requests);
    if (!shortage.need)
        return false;
    struct headroom headroom = shortage.headroom;
    const char *who = pod->role == SPARK_DRIVER ? "its driver" : "an executor";
    bool nodes_may_come = ledger->capacity->grows && !headroom.limit.queue &&
                          (subject->job->view->now - pod->created) * SECOND < STATUS_LONG_PATIENCE;
    bool driver_is_in = pod != subject->driver && job_has_member(subject->job, subject->driver);
    quantity own = driver_is_in ? resources_get(subject->driver->requests, headroom.resource) : 0;
    if (shortage.need + own > headroom.limit.value && !nodes_may_come)
        return explain_too_large(subject, shortage, who);
    const char *sum = sum_of(subject, shortage, who);
    if (known->holders[ledger_index(ledger, headroom.account)].one_has_executor || subject->bound ||
        subject->status->input->lacks_groups) {
        struct diagnosis full =
            in_queue(subject, headroom, "queue-full", false, "wait for other jobs to end");
        full.is_vague = true;
        return EXPLAIN(subject, full, "%s", sum);
    }
    return EXPLAIN(subject,
                   in_queue(subject, headroom, "deadlock", !nodes_may_come,
                            "delete one of the jobs that hold it"),
                   "deadlock%s: no job has an executor; %s",
                   nodes_may_come ? " unless nodes are added" : "", sum);
}
