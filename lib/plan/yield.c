#include "lib/plan/yield.h"

/* A holder as it was before some of its room was taken. */
struct loan {
    struct contender *holder;
    struct resources held;
    enum cause cause;
};

struct claim {
    const struct holders *holders;
    const struct contender *job;
    struct room room;
    bool from_borrowers;
    bool only_unused;
    struct list loans;
};

static void add_weight(const struct ledger *ledger, struct list jobs, int64_t *weights,
                       int64_t *total)
{
    contenders_each(job, jobs) {
        int64_t *weight = &weights[ledger_index(ledger, job->account)];
        if (!*weight && job->account->queue)
            *total += *weight = job->account->queue->weight;
    }
}

/* Where no queue says what it deserves, those that have jobs share the nodes by their weights. */
static void share_by_weight(struct arena *arena, const struct ledger *ledger, struct list started,
                            struct list waiting)
{
    size_t queues = ledger->capacity->queues.count;
    for (size_t i = 0; i < queues; i++)
        if (!ledger->accounts[i].has_children && ledger->accounts[i].queue->deserved.count)
            return;
    int64_t total = 0;
    int64_t *weights = arena_alloc(arena, queues + 1, sizeof *weights);
    add_weight(ledger, started, weights, &total);
    add_weight(ledger, waiting, weights, &total);
    for (size_t i = 0; total && i < queues; i++)
        resources_each(amount, ledger->capacity->nodes) {
            struct balance *balance = ledger_balance(ledger, &ledger->accounts[i], amount->name);
            if (balance)
                balance->share = amount->value * weights[i] / total;
        }
}

struct holders yield_open(struct arena *arena, const struct ledger *ledger, struct list started,
                          struct list waiting)
{
    share_by_weight(arena, ledger, started, waiting);
    struct holders holders = {arena, ledger};
    holders.out_of_reach =
        arena_alloc(arena, ledger->capacity->queues.count + 1, sizeof *holders.out_of_reach);
    /* Those that have stalled go first, and then the last in the line's order. */
    for (int stalled = 1; stalled >= 0; stalled--)
        for (size_t i = started.count; i-- > 0;) {
            const struct contender *holder = started.items[i];
            if (holder->has_stalled == stalled &&
                (stalled || !resources_fit(holder->held, holder->keeps)))
                list_append(arena, &holders.all, holder);
        }
    return holders;
}

bool yield_is_owed(const struct ledger *ledger, const struct account *account)
{
    bool has_share = false;
    for (size_t i = 0; i < ledger->resources.count; i++) {
        const struct balance *balance = &account->balances[i];
        if (balance->share && balance->sums[TAKEN] >= balance->share)
            return false;
        has_share |= balance->share > 0;
    }
    return has_share;
}

static void resize(const struct ledger *ledger, struct contender *holder, struct resources held)
{
    ledger_add(ledger, holder->account, TAKEN, -1, holder->held);
    ledger_add(ledger, holder->account, TAKEN, 1, holder->held = held);
}

static void lend(struct claim *claim, struct contender *holder, struct resources held,
                 enum cause cause)
{
    struct arena *arena = claim->holders->arena;
    list_append(arena, &claim->loans, ARENA_MAKE(arena, struct loan, holder, holder->held, cause));
    resize(claim->holders->ledger, holder, held);
}

static void take_back(struct claim *claim)
{
    while (claim->loans.count) {
        const struct loan *loan = claim->loans.items[--claim->loans.count];
        resize(claim->holders->ledger, loan->holder, loan->held);
    }
}

/* How much of a resource a holder must give up for the claim, beyond what it leaves unused. */
static quantity owes(const struct claim *claim, const struct contender *holder,
                     const char *resource)
{
    quantity spare = resources_get(holder->held, resource) - resources_get(holder->keeps, resource);
    if (holder->account == claim->job->account)
        return holder->priority < claim->job->priority ? spare : 0;
    const struct ledger *ledger = claim->holders->ledger;
    const struct balance *balance = ledger_balance(ledger, holder->account, resource);
    if (!claim->from_borrowers || !holder->account->queue || !holder->account->queue->reclaimable ||
        !ledger_balance(ledger, claim->job->account, resource)->share)
        return 0;
    /* A scheduler may deny a borrower even its first executor, and then both queues would wait. */
    if (holder->has_stalled && !holder->has_executor && holder->is_ours)
        spare = resources_get(holder->held, resource) - resources_get(holder->used, resource);
    quantity borrowed = balance->sums[TAKEN] - balance->share;
    return borrowed < spare ? borrowed : spare;
}

/* Takes from those below the account of `here` until it has `need` left, as far as they owe. */
static void cover(struct claim *claim, struct room here, struct amount need)
{
    struct arena *arena = claim->holders->arena;
    struct list all = claim->holders->all;
    quantity missing = need.value - ledger_headroom_here(here, need.name).left;
    for (size_t i = 0; missing > 0 && i < all.count; i++) {
        struct contender *holder = (struct contender *)all.items[i];
        if (!ledger_is_within(holder->account, here.account))
            continue;
        quantity before = resources_get(holder->held, need.name);
        if (holder->has_stalled && before > resources_get(holder->needs, need.name))
            lend(claim, holder, resources_min(arena, holder->held, holder->needs), CAUSE_UNUSED);
        quantity held = resources_get(holder->held, need.name);
        missing -= before - held;
        quantity given = claim->only_unused ? 0 : owes(claim, holder, need.name);
        given = given < missing ? given : missing;
        if (given <= 0)
            continue;
        lend(claim, holder, resources_with(arena, holder->held, need.name, held - given),
             holder->account == claim->job->account ? CAUSE_OUTRANKED : CAUSE_SHARE);
        missing -= given;
    }
}

static void take(struct claim *claim, int32_t part)
{
    struct resources size = gang_size(claim->holders->arena, &claim->job->gang, part);
    for (struct room here = claim->room; here.account; here.account = here.account->parent)
        resources_each(need, size)
            cover(claim, here, *need);
}

/* The largest part, up to `most`, that the claim could get. It leaves everything as it was. */
static int32_t try_for(struct claim *claim, int32_t most)
{
    take(claim, most);
    int32_t part = gang_lesser(most, gang_fit(&claim->job->gang, claim->room));
    take_back(claim);
    return part;
}

/* The part that fits the queue's share, once the queue's own jobs have given what they must. */
static int32_t part_in_share(struct claim *claim)
{
    const struct contender *job = claim->job;
    struct room share = {ROOM_IN_SHARE, .ledger = claim->holders->ledger, job->account};
    take(claim, GANG_WHOLE);
    int32_t part =
        yield_is_owed(share.ledger, job->account) ? gang_fit(&job->gang, share) : GANG_NOTHING;
    take_back(claim);
    return part;
}

static void rule_on(const struct claim *claim, const struct loan *loan)
{
    const struct contender *holder = loan->holder;
    if (!holder->is_ours)
        return;
    holder->verdict->ruling = RULING_GIVE_UP;
    holder->verdict->cause = loan->cause;
    holder->verdict->part =
        holder->held.count ? gang_within(&holder->gang, holder->held) : GANG_NOTHING;
    if (loan->cause == CAUSE_SHARE)
        holder->verdict->owed = claim->job->account->queue->name;
}

void yield_unused(const struct holders *holders, const struct contender *job, struct room room)
{
    struct claim claim = {holders, job, room, .only_unused = true};
    int32_t part = try_for(&claim, GANG_WHOLE);
    if (part <= gang_fit(&job->gang, room))
        return;
    take(&claim, part);
    list_each(const struct loan, loan, claim.loans)
        rule_on(&claim, loan);
}

bool yield_to(const struct holders *holders, const struct contender *job, struct room room,
              int32_t enough)
{
    const struct ledger *ledger = holders->ledger;
    int32_t free = gang_fit(&job->gang, room);
    if (free == GANG_WHOLE || !holders->all.count)
        return false;
    /* What an earlier job in its queue could not have, a later one cannot have either. */
    struct resources *out_of_reach = &holders->out_of_reach[ledger_index(ledger, job->account)];
    struct resources least = gang_size(holders->arena, &job->gang, enough);
    if (out_of_reach->count && resources_fit(*out_of_reach, least))
        return false;

    struct claim claim = {holders, job, room};
    int32_t part = try_for(&claim, GANG_WHOLE);
    int32_t share = part == GANG_WHOLE ? GANG_NOTHING : part_in_share(&claim);
    if (share > part) {
        struct claim wider = {holders, job, room, .from_borrowers = true};
        int32_t owed = try_for(&wider, share);
        claim.from_borrowers = owed > part;
        part = owed > part ? owed : part;
    }
    if (part < enough)
        *out_of_reach = least;
    if (part < enough || part <= free)
        return false;
    take(&claim, part);
    list_each(const struct loan, loan, claim.loans)
        rule_on(&claim, loan);
    return true;
}
