/*
 * Who may start, who must wait, and who gives up room: one verdict for each job of one scheduler.
 *
 * line_decide is a pure function of the scheduler's queues and jobs in neutral terms. Writes,
 * Events, metrics and the commands all follow its verdicts. docs/waiting.md has the rules.
 *
 * What is counted as taken depends only on stored objects, so that replicas agree. A replica's one
 * memory is how long it has seen each job make no progress, and all that follows from that is a
 * write that lowers a reservation.
 */
#pragma once

#include "lib/plan/gang.h"
#include "lib/plan/group.h"

/* From spark-submit to a driver, or from a running driver to its first executor. */
#define LAUNCHING_TIME MINUTE
/* For an image to be pulled, or a node to be added. */
#define DELIVERY_TIME (10 * MINUTE)

enum ruling {
    RULING_KEEP,    /* It has started, and keeps what it has. */
    RULING_WAIT,    /* It must not start. */
    RULING_START,   /* It may, and is to reserve `part`. */
    RULING_GIVE_UP, /* It has started, and is to reserve no more than `part` from now on. */
};

/* Why a job waits, or has less than all of itself. */
enum cause {
    CAUSE_NONE,
    CAUSE_FULL,      /* There is too little free room; see `shortage`. */
    CAUSE_TOO_LARGE, /* There would be even with nothing else running; see `shortage`. */
    CAUSE_OUTRANKED, /* A job of higher priority waits, or needs its room. */
    CAUSE_NO_NODE,   /* The present nodes cannot take it. */
    CAUSE_REFUSED,   /* Its scheduler refuses it, although it fits by our count. */
    CAUSE_UNUSED,    /* It does not use the room, and another job can. */
    CAUSE_SHARE,     /* Its queue is above its share, and `owed` is below. */
};

struct verdict {
    uint64_t id;    /* See line_id. */
    uint64_t stamp; /* Of the stored state that it is about, and says nothing of any other. */
    enum ruling ruling;
    enum cause cause;
    int32_t part;  /* Of its gang. */
    int32_t place; /* In its queue's line, from 1. 0 once it has started. */
    const struct shortage *shortage;
    const char *owed;

    int progress; /* As in struct contender, and since when it has been that. */
    time_t progress_since;
};

/* A job, or any other workload, that holds room or waits for it. */
struct contender {
    struct job_key key; /* Whom to wake when its verdict changes. */
    const char *namespace, *name, *queue;
    uint64_t stamp;
    int32_t priority;
    time_t created;

    bool is_spark;
    bool is_ours; /* Its reservation is ours to write. */
    bool has_started;
    struct gang gang;
    struct resources reserved; /* As stored. */
    int32_t part;              /* That, as a part of its gang. GANG_WHOLE if it is held back. */
    bool driver_has_no_node, executor_has_no_node;

    /* While it waits. */
    time_t overdue_at; /* When it will have waited long enough. 0 for never. */
    bool insists;      /* Even then it does not start with less. */

    /* Once it has started. */
    struct resources used;  /* By its pods on nodes. */
    struct resources held;  /* That, or what it has been promised if that is more. */
    struct resources keeps; /* The least that it holds against a job that outranks it. */
    struct resources needs; /* The least that it holds against any job, once it has stalled. */
    bool has_executor;      /* On a node. */
    bool may_use_more;      /* It may have pods that we do not see. */

    /*
     * A number that changes whenever the job gets further, or 0 if it cannot stall. A job has
     * stalled once that has stayed the same for `patience`. One that waits can stall only by being
     * refused by its scheduler.
     */
    int progress;
    millis patience;

    /* Filled in by line_decide. */
    const struct account *account;
    bool has_stalled;
    struct verdict *verdict;
};

struct line_input {
    const struct capacity *capacity; /* The line borrows it. */
    struct list contenders;
    time_t now;
    const struct line *previous; /* May be NULL. */

    /*
     * The scheduler keeps a line of its own, and knows better than our sums what fits. A verdict
     * then says only how little a job is to ask for, or to keep.
     */
    bool scheduler_decides;
};

/* What stands in the way of the next job in one queue. */
struct turn {
    bool is_taken;    /* A job waits that no other may pass with less than all of itself. */
    int32_t priority; /* That job's. None of lower priority may pass at all. */
};

struct line {
    struct ledger ledger;
    struct turn *turns; /* One for each account. */
    struct verdict *verdicts;
    size_t count;
    time_t again_at; /* When time alone may change a verdict, or 0. */
};

/* The line borrows nothing from the contenders. */
const struct line *line_decide(struct arena *arena, const struct line_input *input);

uint64_t line_id(const char *namespace, const char *name);

/* NULL if there is no line, or it has no verdict on that state of that object. */
const struct verdict *line_verdict(const struct line *line, const char *namespace, const char *name,
                                   uint64_t stamp);

/* Whether a job that is not in the line yet may start with `size` at once. */
bool line_lets_in(const struct line *line, const char *queue, int32_t priority,
                  struct resources size);

/* As list_each, for contenders that are to be changed. */
#define contenders_each(item, list)                                                                \
    for (size_t item##_index = 0; item##_index < (list).count; item##_index++)                     \
        for (struct contender *item = (struct contender *)(list).items[item##_index],              \
                              *item##_once = item;                                                 \
             item##_once; item##_once = NULL)

/* The `overdue_at` of a job that began to wait at `since`. A `max_wait` of 0 is for ever. */
time_t line_overdue_at(time_t since, millis max_wait);
