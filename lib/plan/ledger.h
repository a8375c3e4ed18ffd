/*
 * What each queue has given out. A group is enqueued only if, in its queue and in each ancestor,
 *
 *     allocated + reserved - elastic + its reservation <= capability
 *
 * Reserved is what enqueued groups have been promised and have not taken yet. Elastic is what they
 * hold beyond their own reservations. Nothing here reads or writes anything.
 */
#pragma once

#include "lib/plan/capacity.h"
#include "lib/plan/group.h"

/* What will make a group give its room back. */
enum holder {
    HELD_BY_JOB,      /* Its end. */
    HELD_BY_SERVICE,  /* Nothing. */
    HELD_BY_LEFTOVER, /* Deleting it, since its job is over. */
    HOLDERS,
};

/* A group with its pods. */
struct ledger_entry {
    const struct group *group;
    struct resources allocated; /* What its bound pods request. */
    int64_t bound;              /* How many they are. */
    int64_t bound_executors, unbound;
    bool has_spark_pods;
    bool pods_are_counted; /* Otherwise the fields above are 0. */
    bool is_left_over;     /* Its job is over. */
};

/* Of a queue and everything below it. */
struct account {
    const struct queue *queue;
    struct account *parent; /* Never in a circle. */
    struct resources allocated, reserved, elastic;
    struct resources taken_by[HOLDERS];
    bool is_usable;       /* It is an open leaf. */
    struct list ceilings; /* Those that have been asked for, since each takes a pass over queues. */
};

struct ledger {
    struct arena *arena;
    const struct capacity *capacity;
    struct account *accounts; /* One for each of its queues, in their order. */
};

/* Whether a group that holds room can be expected to give it back. */
bool ledger_is_job(const struct group *group, time_t now);

/* Whether it is old, and has still no pod bound, so that it may never start. */
bool ledger_is_abandoned(const struct group *group, time_t now);

struct ledger ledger_open(struct arena *arena, const struct capacity *capacity);
void ledger_enter(const struct ledger *ledger, struct ledger_entry entry, enum holder holder);

/* Enters a reservation whose pods are not known, or with `times` -1 takes it out again. */
void ledger_reserve(const struct ledger *ledger, struct account *account, int32_t times,
                    struct resources amount, enum holder holder);

bool ledger_is_within(const struct account *account, const struct account *ancestor);

/* NULL if there is no such queue. */
struct account *ledger_account(const struct ledger *ledger, const char *queue);

/* What counts against a new group: of one entry, and of one resource of an account. */
struct resources ledger_entry_takes(struct arena *arena, struct ledger_entry entry);
quantity ledger_taken(const struct account *account, const char *resource);

/* capacity_ceiling, remembered. */
struct ceiling ledger_ceiling(const struct ledger *ledger, struct account *account,
                              const char *resource);

/* What one queue has left of a resource, and what it holds beyond its share. May be negative. */
quantity ledger_left(const struct ledger *ledger, struct account *account, const char *resource);
quantity ledger_above_share(const struct account *account, const char *resource);

/* As much of `need` as a queue and all its ancestors have left. */
struct resources ledger_room(const struct ledger *ledger, struct account *account,
                             struct resources need);

/* One resource of which one queue has too little left for a group. */
struct shortage {
    const struct account *account; /* NULL if there is no shortage. */
    struct amount need;
    struct ceiling ceiling;
    bool is_own_limit; /* The queue's own capability, not what it inherits. */
    quantity missing;
};

struct shortage ledger_shortage(const struct ledger *ledger, struct account *account,
                                struct resources needed);
