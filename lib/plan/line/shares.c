/*
 * Only an enqueued group can reclaim, so what borrowers have reserved can keep a queue from ever
 * asking for its share. Their `auto` reservations are lowered, newest first, until its job fits.
 *
 * Every group is first counted whole. A reservation stays lowered for as long as the whole ones
 * would exceed a limit, which is until the job that claimed the room has ended.
 */
#include "lib/plan/line/line.h"

static quantity least_of(quantity a, quantity b)
{
    return a < b ? a : b;
}

/* It goes neither below its own minimum, nor takes its queue below its share. */
static quantity can_spare(const struct place *lender, const char *resource)
{
    quantity above_minimum =
        resources_get(lender->size, resource) - resources_get(lender->group->minimum, resource);
    return least_of(above_minimum, ledger_above_share(lender->account, resource));
}

static void resize(struct line *line, struct place *place, struct resources size)
{
    ledger_reserve(&line->ledger, place->account, -1, place->size, place->holder);
    ledger_reserve(&line->ledger, place->account, 1, size, place->holder);
    place->size = size;
}

/* Returns by how much, which is at most `wanted`. */
static quantity lower(struct line *line, struct place *lender, const char *resource,
                      quantity wanted)
{
    quantity given = least_of(wanted, can_spare(lender, resource));
    if (given <= 0)
        return 0;
    resize(line, lender,
           resources_with(line->arena, lender->size, resource,
                          resources_get(lender->size, resource) - given));
    return given;
}

static bool borrows(const struct place *place)
{
    if (!line_is_auto(place->group) || !place->account || !place->account->queue->reclaimable)
        return false;
    resources_each(amount, place->size)
        if (can_spare(place, amount->name) > 0)
            return true;
    return false;
}

static void stay_lowered(struct line *line, struct place *lender)
{
    struct resources whole = lender->size;
    for (struct account *above = lender->account->parent; above; above = above->parent)
        resources_each(amount, whole)
            lower(line, lender, amount->name, -ledger_left(&line->ledger, above, amount->name));
}

static bool fits_share(const struct place *place)
{
    struct resources deserved = place->account->queue->deserved;
    resources_each(share, deserved)
        if (ledger_above_share(place->account, share->name) +
                resources_get(place->size, share->name) >
            0)
            return false;
    return deserved.count > 0;
}

/* A lender's size before a claim, which it gets back if the claim cannot be met. */
struct loan {
    struct place *lender;
    struct resources before;
};

static bool cover(struct line *line, struct list lenders, const struct place *claim,
                  struct shortage shortage, struct list *loans)
{
    const char *resource = shortage.need.name;
    if (!resources_get(claim->account->queue->deserved, resource))
        return false;
    line_each(lender, lenders) {
        if (lender->account == claim->account ||
            !ledger_is_within(lender->account, shortage.account))
            continue;
        struct loan loan = {lender, lender->size};
        quantity given = lower(line, lender, resource, shortage.missing);
        if (given)
            list_append(line->arena, loans, ARENA_COPY(line->arena, loan));
        shortage.missing -= given;
        if (!shortage.missing)
            return true;
    }
    return false;
}

/* Lowers nothing unless that lets the group in. */
static bool make_room(struct line *line, struct list lenders, struct place *claim)
{
    struct list loans = {0};
    struct shortage shortage;
    do
        shortage = ledger_shortage(&line->ledger, claim->account, claim->size);
    while (shortage.account && cover(line, lenders, claim, shortage, &loans));

    for (size_t i = loans.count; i-- > 0;) {
        const struct loan *loan = loans.items[i];
        if (shortage.account)
            resize(line, loan->lender, loan->before);
        else
            loan->lender->turn.owed = claim->account->queue->name;
    }
    claim->is_owed = !shortage.account && loans.count;
    return !shortage.account;
}

static void meet_claims(struct line *line, struct list lenders)
{
    /* For each queue, the last claim that failed. No larger one can do better. */
    const struct place **failed =
        arena_alloc(line->arena, line->ledger.capacity->queues.count, sizeof(void *));
    struct list met = {0};
    line_each(place, line->waiting) {
        /* One that we have just let out of the line still needs the room that was made for it. */
        bool may_claim = line_is_refused(place->group) || line->input->capacity->grows;
        if (!may_claim || !place->account || !place->account->is_usable || !fits_share(place))
            continue;
        const struct place **earlier = &failed[place->account - line->ledger.accounts];
        if (*earlier && resources_fit((*earlier)->size, place->size))
            continue;
        if (!make_room(line, lenders, place)) {
            *earlier = place;
            continue;
        }
        ledger_reserve(&line->ledger, place->account, 1, place->size, HELD_BY_JOB);
        list_append(line->arena, &met, place);
    }
    line_each(place, met)
        ledger_reserve(&line->ledger, place->account, -1, place->size, HELD_BY_JOB);
}

void line_settle_shares(struct line *line)
{
    struct list lenders = {0}; /* Newest first. */
    for (size_t i = line->holding.count; i-- > 0;)
        if (borrows(line->holding.items[i]))
            list_append(line->arena, &lenders, line->holding.items[i]);
    line->has_borrowers = lenders.count > 0;
    if (!lenders.count)
        return;
    line_each(lender, lenders)
        if (lender->group->gives_way != GIVES_NO_WAY)
            stay_lowered(line, lender);
    meet_claims(line, lenders);

    /* One that reserves nothing is lowered only in our own count. */
    line_each(lender, lenders) {
        if (lender->group->gives_way == GIVES_WAY_TO_NODES ||
            resources_equal(lender->size, group_size(lender->group)))
            continue;
        lender->turn.gives_way = GIVES_WAY_TO_SHARE;
        lender->turn.lowered_to = lender->size;
        line->is_lending |= !resources_equal(lender->size, lender->group->min_resources);
    }
}
