/*
 * What each group should do for the sake of the others, or because of them.
 *
 * A group that its scheduler refuses normally waits for other jobs to end. The files of
 * lib/plan/line say when that will not do. They see all groups at once and remember nothing, so
 * replicas agree; each job's own decision then carries its turn out.
 */
#pragma once

#include "lib/plan/capacity.h"
#include "lib/plan/group.h"
#include "lib/plan/quota.h"
#include "lib/spark/pod.h"

/* Why a group is to have fewer executors, for the rest of its run. */
enum step {
    NO_STEP,
    STEP_FOR_QUOTA, /* What holds the room that it lacks will never end. */
    STEP_FOR_QUEUE,
    STEP_FOR_NODES,
    STEP_FOR_TIME,   /* It has been first in line for too long. */
    STEP_FOR_UNUSED, /* It has left part of its reservation unused for too long. */
};

struct turn {
    const struct group *group;

    enum step step;
    bool keeps_stepping;   /* It has no step just now, but that is not known to be over. */
    const char *limit;     /* The ResourceQuota's or the queue's name. */
    struct amount room;    /* What that limit leaves. */
    struct resources fits; /* For STEP_FOR_TIME: as much of its size as there is room for. */

    bool is_first, leaves_unused; /* The two clocks that lead to the last two steps. */

    /* How it is to give way from now on. To a share: down to what, and to which queue if known. */
    enum giving_way gives_way;
    struct resources lowered_to;
    const char *owed;
};

struct turns_input {
    const struct scheduler *scheduler; /* Whose turns to find. */
    const struct capacity *capacity;
    struct list groups, quotas; /* All that are stored: schedulers share a namespace's quota. */
    bool pods_are_leaving;      /* Spark pods are terminating, and will soon free their nodes. */
    time_t now;
    millis max_wait; /* 0 for ever. */

    /* The driver that is in a group, or NULL. */
    const struct spark_pod *(*driver)(void *context, struct arena *, const struct group *);
    void *context;
};

/* Appends a struct turn for each group that has or had one. They borrow from the input. */
void turns_find(struct arena *arena, const struct turns_input *input, struct list *turns);

/* Puts them in the order that turns_of needs. */
void turns_sort(struct list turns);

/* The turn of `group` among them, or NULL. */
const struct turn *turns_of(struct list turns, const struct group *group);

/* The turn that changes nothing. */
struct turn turns_as_stored(const struct group *group);

/* Unless some group is like this, no group has a turn. `grows` is as in struct capacity. */
bool turns_are_caused_by(const struct group *group, bool grows);
