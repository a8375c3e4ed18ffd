/* What the rules behind turns.h share: one scheduler's groups, and the ledger that counts them. */
#pragma once

#include "lib/base/json.h"
#include "lib/plan/ledger.h"
#include "lib/plan/turns.h"

/* A group that holds room or waits for it. */
struct place {
    const struct group *group;
    struct account *account; /* NULL if its queue is not known. */
    struct resources size;   /* What it is counted at, or waits for. */
    enum holder holder;
    bool is_owed;   /* It waits, and other queues have just made room for it. */
    bool goes_next; /* It waits, but by our own count it has room. */
    struct turn turn;
};

struct line {
    const struct turns_input *input;
    struct arena *arena;
    struct ledger ledger;
    struct ledger limits;         /* An empty one, of the queues without the nodes. */
    struct list holding, waiting; /* Of struct place, oldest first. */

    bool has_borrowers; /* Some reservation could be lowered for a queue that is owed its share. */
    bool is_lending;    /* One is about to be. */
    bool nodes_have_jobs;
    json_t *namespaces_with_jobs; /* A set. */
    json_t *quotas;               /* Their places in the input, by namespace and name. */
};

/* As list_each, for places that are to be changed. */
#define line_each(item, list)                                                                      \
    for (size_t item##_index = 0; item##_index < (list).count; item##_index++)                     \
        for (struct place *item = (struct place *)(list).items[item##_index], *item##_once = item; \
             item##_once; item##_once = NULL)

/* The rules, each in its own file. They run in this order, and fill in the places' turns. */
void line_settle_shares(struct line *line);
void line_call_for_nodes(struct line *line);
void line_step_down(struct line *line);
void line_keep_time(struct line *line);

/* Asking for less does not open a closed queue, and a capability is a limit that jobs wait at. */
bool line_is_shut_out(const struct line *line, const struct place *place);

/* What the first ResourceQuota that has too little for `place` leaves. No step if there is none. */
struct turn line_short_of_quota(const struct line *line, const struct place *place);

/* What `limit` leaves of the first resource that it has too little of. No name if there is none. */
struct amount line_shortfall(struct resources needed, struct resources limit,
                             struct resources taken);

bool line_waits(const struct group *group);

/* Whether the group waits, has been refused, and has a reservation that is ours to lower. */
bool line_may_step(const struct group *group);

/* Whether the group has been refused: by its scheduler, or by us in its stead. */
static inline bool line_is_refused(const struct group *group)
{
    return group->refused || group->stepping_since || group->gives_way == GIVES_WAY_IN_LINE;
}

static inline bool line_is_auto(const struct group *group)
{
    return group_is_ours(group) && group->sizing.mode == MODE_AUTO;
}

static inline const struct spark_pod *line_driver(const struct line *line,
                                                  const struct place *place)
{
    return line->input->driver(line->input->context, line->arena, place->group);
}
