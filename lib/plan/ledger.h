/*
 * What each queue, and the nodes as a whole, can give and have given out.
 *
 * There is an account for each queue. Its parent is the parent queue's, and above them all is that
 * of the nodes. Only resources that a node or a queue names are counted, since tenants can invent
 * any number of others.
 */
#pragma once

#include "lib/plan/capacity.h"

enum column {
    TAKEN,           /* What pods use, or has been promised to jobs that are starting. */
    TAKEN_BY_OTHERS, /* The part of that which is not Spark's. */
    USED,            /* By pods on nodes. */
    RESERVED,        /* By the groups that are in the queue, used or not. */
    COLUMNS,
};

/* One resource of one account. The sums include those of the accounts below it. */
struct balance {
    struct ceiling of_queues; /* The limit if there were any number of nodes. */
    struct ceiling on_nodes;  /* The limit on the present ones. */
    quantity share;           /* What a leaf queue is owed when all are busy. */
    quantity sums[COLUMNS];
};

struct account {
    const struct queue *queue; /* NULL for the nodes. */
    struct account *parent;    /* Never in a circle. */
    struct balance *balances;  /* In the order of the ledger's resources. */
    bool has_children;
};

struct ledger {
    const struct capacity *capacity;
    struct resources resources; /* Only their names matter. */
    struct account *accounts;   /* One for each queue, in the capacity's order, then `nodes`. */
    struct account *nodes;
};

/* It borrows `capacity`. */
struct ledger ledger_open(struct arena *arena, const struct capacity *capacity);

/* That of the nodes, if there is no such queue. */
struct account *ledger_account(const struct ledger *ledger, const char *queue);

static inline size_t ledger_index(const struct ledger *ledger, const struct account *account)
{
    return (size_t)(account - ledger->accounts);
}

bool ledger_is_within(const struct account *account, const struct account *ancestor);

/* NULL for a resource that is not counted. */
struct balance *ledger_balance(const struct ledger *ledger, const struct account *account,
                               const char *resource);

/* Adds `times` × `amounts` to a column of an account and of those above it. */
void ledger_add(const struct ledger *ledger, const struct account *account, enum column column,
                int32_t times, struct resources amounts);

struct resources ledger_sums(struct arena *arena, const struct ledger *ledger,
                             const struct account *account, enum column column);

/* Some room that a job could be given. */
struct room {
    enum room_kind {
        ROOM_FREE,          /* What is really free now. */
        ROOM_WITHOUT_SPARK, /* What would be, once all Spark jobs had ended. */
        ROOM_UNUSED,        /* What no pod uses, promised or not. */
        ROOM_IN_SHARE,      /* What is left of the queue's share. */
        ROOM_AT_MOST,       /* The limits themselves. */
    } kind;
    bool on_nodes; /* Otherwise the nodes are no limit, since more may be added. */

    const struct ledger *ledger;
    const struct account *account;

    /* ROOM_AT_MOST can do with these instead, and then needs no ledger. */
    const struct capacity *capacity;
    const char *queue;
};

/* What some room has left of one resource, at the limit that leaves least. */
struct headroom {
    const char *resource;
    quantity left; /* May be negative. QUANTITY_MAX if nothing limits it. */
    struct ceiling limit;
    const struct account *account;
};

struct headroom ledger_headroom(struct room room, const char *resource);

/* The same at the room's own account, whatever those above it have left. */
struct headroom ledger_headroom_here(struct room room, const char *resource);

/* The first resource that some room has too little of. `need` is 0 if there is none. */
struct shortage {
    struct headroom headroom;
    quantity need;
};

struct shortage ledger_shortage(struct room room, struct resources needed);

/* "queue "etl" has 2 of its 30 cpu free" */
const char *ledger_describe(struct arena *arena, struct headroom headroom);
