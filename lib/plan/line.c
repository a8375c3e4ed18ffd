#include "lib/plan/line.h"

#include "lib/base/text.h"
#include "lib/plan/yield.h"

#include <stdlib.h>
#include <string.h>

/* One call of line_decide. */
struct pass {
    struct arena *arena, *scratch;
    struct line *line;
    const struct ledger *ledger;
    time_t now;
    struct holders holders;
    struct resources drivers;        /* Of the Spark jobs that have started, or are about to. */
    struct resources spoken_for;     /* By those jobs; see may_start_ahead_of_nodes. */
    struct resources least_executor; /* The smallest of theirs that is on a node. */
    int jobs_with_room;
    int jobs_awaiting_executor;
};

uint64_t line_id(const char *namespace, const char *name)
{
    return text_hash(text_hash(TEXT_HASH_SEED, namespace), name);
}

time_t line_overdue_at(time_t since, millis max_wait)
{
    return max_wait ? since + (time_t)((max_wait + SECOND - 1) / SECOND) : 0;
}

static int by_id(const void *first, const void *second)
{
    const struct verdict *a = first, *b = second;
    return (a->id > b->id) - (a->id < b->id);
}

static const struct verdict *find_verdict(const struct line *line, uint64_t id)
{
    return line ? bsearch(&(struct verdict){id}, line->verdicts, line->count,
                          sizeof *line->verdicts, by_id)
                : NULL;
}

const struct verdict *line_verdict(const struct line *line, const char *namespace, const char *name,
                                   uint64_t stamp)
{
    const struct verdict *found = find_verdict(line, line_id(namespace, name));
    return found && found->stamp == stamp ? found : NULL;
}

/* The one order: by priority, then age. */
static int by_turn(const void *first, const void *second)
{
    const struct contender *a = *(const void *const *)first, *b = *(const void *const *)second;
    if (a->priority != b->priority)
        return a->priority > b->priority ? -1 : 1;
    if (a->created != b->created)
        return a->created < b->created ? -1 : 1;
    return text_is(a->name, b->name) ? strcmp(a->namespace, b->namespace)
                                     : strcmp(a->name, b->name);
}

/* If `time` is still to come, the line asks to be decided again then. */
static bool has_come(const struct pass *pass, time_t time)
{
    struct line *line = pass->line;
    if (time > pass->now && (!line->again_at || time < line->again_at))
        line->again_at = time;
    return time && time <= pass->now;
}

static void follow_progress(const struct pass *pass, struct contender *job,
                            const struct line *previous)
{
    const struct verdict *before = find_verdict(previous, job->verdict->id);
    /* A new size is a new question to the scheduler, but gets a job that has started no further. */
    bool is_unchanged = before && before->progress == job->progress &&
                        (job->has_started || before->stamp == job->stamp);
    job->verdict->progress = job->progress;
    job->verdict->progress_since = is_unchanged ? before->progress_since : pass->now;
    job->has_stalled =
        job->progress && has_come(pass, job->verdict->progress_since + job->patience / SECOND);
}

static void speak_for(struct pass *pass, int32_t times, struct resources size)
{
    pass->spoken_for =
        resources_tally(pass->scratch, pass->spoken_for, times, size, pass->ledger->resources);
}

/* Enters a job that has started, or is about to. */
static void give_room(struct pass *pass, const struct contender *job)
{
    ledger_add(pass->ledger, job->account, TAKEN, 1, job->held);
    ledger_add(pass->ledger, job->account, TAKEN_BY_OTHERS, !job->is_spark, job->held);
    if (!job->is_spark || !job->held.count)
        return;
    pass->jobs_with_room++;
    if (job->has_executor &&
        (!pass->least_executor.count || resources_fit(job->gang.executor, pass->least_executor)))
        pass->least_executor = job->gang.executor;
    bool wants_none =
        job->has_stalled && !job->executor_has_no_node && resources_fit(job->needs, job->used);
    pass->jobs_awaiting_executor += job->gang.executors && !job->has_executor && !wants_none &&
                                    !resources_fit(job->held, job->gang.driver);
    pass->drivers =
        resources_tally(pass->scratch, pass->drivers, 1, job->gang.driver, pass->ledger->resources);
    if (job->has_executor)
        speak_for(pass, 1, job->used);
    else
        speak_for(pass, 2, job->gang.driver);
}

static struct room room_for(const struct pass *pass, const struct contender *job,
                            enum room_kind kind, bool on_nodes)
{
    return (struct room){kind, on_nodes, pass->ledger, job->account};
}

/* A promise of more than its queue could ever give would only keep other queues waiting. */
static struct resources within_limits(const struct pass *pass, const struct contender *job,
                                      struct resources promised)
{
    struct room limits = room_for(pass, job, ROOM_AT_MOST, !pass->ledger->capacity->grows);
    struct resources most = gang_size(pass->scratch, &job->gang, gang_fit(&job->gang, limits));
    return resources_min(pass->scratch, promised, most);
}

static void enter_started(struct pass *pass, struct contender *job)
{
    if (job->is_ours && !resources_fit(job->held, job->used))
        job->held = resources_max(pass->scratch, job->used, within_limits(pass, job, job->held));
    give_room(pass, job);
    ledger_add(pass->ledger, job->account, USED, 1, job->used);
    ledger_add(pass->ledger, job->account, RESERVED, 1, job->reserved);
}

/*
 * We see only Spark's pods, so the rest of what a queue has allocated is put down to a
 * workload there whose use is unknown. With none, it is that of pods which have just gone. Counting
 * those until the scheduler's next cycle lets the executors that were already pending have the room
 * first.
 */
static void enter_unseen_pods(const struct pass *pass, const struct account *account,
                              struct contender *other)
{
    struct arena *arena = pass->scratch;
    struct resources unseen = resources_add(arena, account->queue->allocated, -1,
                                            ledger_sums(arena, pass->ledger, account, USED));
    ledger_add(pass->ledger, account, USED, 1, unseen);
    if (other) {
        /* Its reservation already covers some of them. */
        struct resources before = other->held;
        other->used = resources_add(arena, other->used, 1, unseen);
        other->held = resources_max(arena, before, other->used);
        unseen = resources_add(arena, other->held, -1, before);
    }
    ledger_add(pass->ledger, account, TAKEN, 1, unseen);
    ledger_add(pass->ledger, account, TAKEN_BY_OTHERS, other && !other->is_spark, unseen);
}

static void enter_all_started(struct pass *pass, struct list started)
{
    const struct ledger *ledger = pass->ledger;
    size_t queues = ledger->capacity->queues.count;
    struct contender **others = arena_alloc(pass->scratch, queues + 1, sizeof(void *));
    contenders_each(job, started) {
        enter_started(pass, job);
        if (!job->is_ours && (job->may_use_more || !job->used.count))
            others[ledger_index(ledger, job->account)] = job;
    }
    for (size_t i = 0; i < queues; i++)
        if (!ledger->accounts[i].has_children)
            enter_unseen_pods(pass, &ledger->accounts[i], others[i]);
}

/*
 * Whether a job may start although the present nodes cannot take it, so that an autoscaler sees its
 * pods. No node may come, and a job that runs may never end. So of what those leave, one executor's
 * room is set aside, and drivers that have no executor get half of the rest: each counts twice.
 */
static bool may_start_ahead_of_nodes(const struct pass *pass, const struct contender *job)
{
    struct arena *arena = pass->scratch;
    struct room nodes = {ROOM_WITHOUT_SPARK, true, pass->ledger, pass->ledger->nodes};
    struct resources needed = resources_add(arena, pass->spoken_for, 2, job->gang.driver);
    if (!job->executor_has_no_node)
        needed = resources_add(arena, needed, 1, job->gang.executor);
    bool leaves_room = pass->ledger->capacity->nodes.count && !ledger_shortage(nodes, needed).need;
    /* Beyond that they go one at a time, and never so as to evict the last executor. */
    struct resources drivers = resources_add(arena, pass->drivers, 1, job->gang.driver);
    struct resources least = resources_add(arena, drivers, 1, pass->least_executor);
    bool spares_one = !pass->least_executor.count || !ledger_shortage(nodes, least).need;
    return leaves_room || (!pass->jobs_awaiting_executor && spares_one);
}

/* Whether the job can have an executor only once a node has been added. */
static bool needs_new_node(const struct pass *pass, const struct contender *job)
{
    struct room nodes = room_for(pass, job, ROOM_AT_MOST, true);
    return job->executor_has_no_node || gang_fit(&job->gang, nodes) < job->gang.fewest;
}

static void rule(const struct pass *pass, const struct contender *job, enum ruling ruling,
                 enum cause cause, struct shortage shortage)
{
    job->verdict->ruling = ruling;
    job->verdict->cause = cause;
    if (!shortage.need)
        return;
    shortage.headroom.resource = arena_strdup(pass->arena, shortage.headroom.resource);
    job->verdict->shortage = ARENA_COPY(pass->arena, shortage);
}

static struct turn *turn_of(const struct pass *pass, const struct contender *job)
{
    return &pass->line->turns[ledger_index(pass->ledger, job->account)];
}

static bool is_outranked(const struct turn *turn, int32_t priority)
{
    return turn->is_taken && priority < turn->priority;
}

/* A job that has waited long enough and still cannot start holds up nobody. */
static void hold_up_others(const struct pass *pass, const struct contender *job)
{
    if (!turn_of(pass, job)->is_taken && !has_come(pass, job->overdue_at))
        *turn_of(pass, job) = (struct turn){true, job->priority};
}

/*
 * The scheduler counts what we cannot see, such as other schedulers' pods. What it refuses goes
 * down to the fewest executors, and then to nothing if no other job still lacks its first.
 */
static int32_t part_after_refusal(const struct pass *pass, const struct contender *job,
                                  bool need_not_wait)
{
    bool is_overdue = !job->insists && has_come(pass, job->overdue_at);
    if (!job->is_ours || !(need_not_wait || is_overdue || !pass->jobs_with_room))
        return job->part;
    if (job->part > job->gang.fewest && job->gang.executors > job->gang.fewest)
        return job->gang.fewest;
    bool grows = pass->ledger->capacity->grows;
    bool may_go = grows ? may_start_ahead_of_nodes(pass, job) : !pass->jobs_awaiting_executor;
    return may_go ? GANG_NOTHING : job->part;
}

/* Lets a job go for which `room` has `part`. */
static void start(struct pass *pass, struct contender *job, struct room room, int32_t part,
                  bool took_room)
{
    enum cause cause = part == GANG_WHOLE ? CAUSE_NONE : CAUSE_FULL;
    struct shortage shortage = gang_shortage(&job->gang, room, part);
    if (!room.on_nodes) {
        int32_t on_nodes = gang_fit(&job->gang, room_for(pass, job, ROOM_FREE, true));
        on_nodes = job->executor_has_no_node ? gang_lesser(on_nodes, 0) : on_nodes;
        cause = on_nodes < part ? CAUSE_NO_NODE : cause;
        part = gang_lesser(part, on_nodes);
    }
    /* What has been put to the scheduler is not raised again, or a refusal would be forgotten. */
    job->verdict->part = gang_lesser(part, job->part);
    if (job->has_stalled && part >= job->part) {
        cause = CAUSE_REFUSED;
        job->verdict->part = part_after_refusal(pass, job, took_room || !room.on_nodes);
    }
    rule(pass, job, RULING_START, cause, shortage);
    /* Room that others gave up for it is still in use, so it must not look free to the next job. */
    if (cause == CAUSE_REFUSED && job->verdict->part == job->part && !took_room) {
        hold_up_others(pass, job);
        return;
    }
    /* Its executors take room as it appears, so it is counted whole whatever it reserves. */
    job->held = within_limits(pass, job, job->gang.whole);
    give_room(pass, job);
}

static void judge(struct pass *pass, struct contender *job)
{
    const struct gang *gang = &job->gang;
    struct room queues = room_for(pass, job, ROOM_AT_MOST, false);
    if (gang_fit(gang, queues) < gang->fewest) {
        struct resources least =
            gang_size(pass->scratch, gang, job->is_ours ? gang->fewest : GANG_WHOLE);
        rule(pass, job, RULING_WAIT, CAUSE_TOO_LARGE, ledger_shortage(queues, least));
        return;
    }
    bool lacks_node = job->is_ours && needs_new_node(pass, job);
    bool is_first = !turn_of(pass, job)->is_taken;
    bool is_ahead = ((lacks_node && is_first) || pass->ledger->capacity->grows) && job->is_ours &&
                    may_start_ahead_of_nodes(pass, job);
    if (job->driver_has_no_node || (lacks_node && !is_ahead)) {
        rule(pass, job, RULING_WAIT, CAUSE_NO_NODE, (struct shortage){0});
        return;
    }
    if (is_outranked(turn_of(pass, job), job->priority)) {
        rule(pass, job, RULING_WAIT, CAUSE_OUTRANKED, (struct shortage){0});
        return;
    }

    /* It waits only for room that Spark jobs hold, and the first in line only until it is overdue.
     */
    int32_t enough = gang_fit(gang, room_for(pass, job, ROOM_WITHOUT_SPARK, !is_ahead));
    if (enough < gang->fewest || (is_first && !job->insists && has_come(pass, job->overdue_at)))
        enough = gang->fewest;

    /* It need not go ahead of the nodes if the present ones have room that nobody uses. */
    if (is_ahead && !lacks_node)
        yield_unused(&pass->holders, job, room_for(pass, job, ROOM_FREE, true));
    struct room room = room_for(pass, job, ROOM_FREE, !is_ahead);
    bool took_room = yield_to(&pass->holders, job, room, enough);
    int32_t part = gang_fit(gang, room);
    if (part >= enough) {
        start(pass, job, room, part, took_room);
        return;
    }
    rule(pass, job, RULING_WAIT, CAUSE_FULL, gang_shortage(gang, room, part));
    hold_up_others(pass, job);
    /* Jobs go ahead of the nodes in turn, or small drivers would keep a large one waiting. */
    if (pass->ledger->capacity->grows && job->is_ours &&
        gang_fit(gang, room_for(pass, job, ROOM_FREE, false)) >= enough)
        speak_for(pass, 2, gang->driver);
}

static bool starts_within_share(const struct pass *pass, const struct contender *job)
{
    struct room share = room_for(pass, job, ROOM_IN_SHARE, false);
    return yield_is_owed(pass->ledger, job->account) &&
           gang_fit(&job->gang, share) >= job->gang.fewest;
}

/*
 * Jobs that can start within their queue's share go before those that must borrow, to whom the
 * scheduler might deny an executor for as long as the others wait. Each queue keeps its own order.
 */
static void judge_all(struct pass *pass, struct list waiting)
{
    bool *borrows =
        arena_alloc(pass->scratch, pass->ledger->capacity->queues.count + 1, sizeof *borrows);
    struct list later = {0};
    contenders_each(job, waiting) {
        size_t queue = ledger_index(pass->ledger, job->account);
        borrows[queue] = borrows[queue] || !starts_within_share(pass, job);
        if (borrows[queue])
            list_append(pass->scratch, &later, job);
        else
            judge(pass, job);
    }
    contenders_each(job, later)
        judge(pass, job);
}

/* A job that has stalled, or is overdue, goes down to its least part. */
static void leave_to_scheduler(const struct pass *pass, const struct contender *job)
{
    struct verdict *verdict = job->verdict;
    if (job->has_started) {
        verdict->ruling = job->has_stalled && job->gang.minimum < job->gang.executors
                              ? RULING_GIVE_UP
                              : RULING_KEEP;
        verdict->part = job->gang.minimum;
    } else {
        bool settles = job->has_stalled || (!job->insists && has_come(pass, job->overdue_at));
        verdict->ruling = settles ? RULING_START : RULING_WAIT;
        verdict->part = job->gang.fewest;
    }
}

const struct line *line_decide(struct arena *arena, const struct line_input *input)
{
    ARENA(scratch);
    size_t accounts = input->capacity->queues.count + 1;
    struct line *line =
        ARENA_MAKE(arena, struct line, ledger_open(arena, input->capacity),
                   arena_alloc(arena, accounts, sizeof(struct turn)),
                   arena_alloc(arena, input->contenders.count, sizeof(struct verdict)),
                   input->contenders.count);
    struct pass pass = {arena, scratch, line, &line->ledger, input->now};
    int32_t *places = arena_alloc(scratch, accounts, sizeof *places);
    struct list started = {0}, waiting = {0};
    list_sort(input->contenders, by_turn);
    contenders_each(job, input->contenders) {
        job->account = ledger_account(pass.ledger, job->queue);
        job->verdict = &line->verdicts[job_index];
        *job->verdict = (struct verdict){line_id(job->namespace, job->name), job->stamp};
        if (!job->has_started)
            job->verdict->place = ++places[ledger_index(pass.ledger, job->account)];
        follow_progress(&pass, job, input->previous);
        list_append(scratch, job->has_started ? &started : &waiting, job);
    }
    enter_all_started(&pass, started);
    if (input->scheduler_decides) {
        contenders_each(job, input->contenders)
            leave_to_scheduler(&pass, job);
    } else if (waiting.count) {
        pass.holders = yield_open(scratch, pass.ledger, started, waiting);
        judge_all(&pass, waiting);
    } else {
        line->again_at = 0; /* A job that has stalled is in nobody's way. */
    }
    qsort(line->verdicts, line->count, sizeof *line->verdicts, by_id);
    return line;
}

bool line_lets_in(const struct line *line, const char *queue, int32_t priority,
                  struct resources size)
{
    const struct account *account = ledger_account(&line->ledger, queue);
    return !is_outranked(&line->turns[ledger_index(&line->ledger, account)], priority) &&
           !ledger_shortage((struct room){ROOM_FREE, true, &line->ledger, account}, size).need;
}
