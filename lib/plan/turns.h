/*
 * Which waiting groups should ask for less.
 *
 * A group that its scheduler refuses normally waits for other jobs to end. But the room may be
 * held by what never ends: DaemonSets, services, or the job's own driver under a ResourceQuota.
 * Then its reservation has to step down. Of the groups that are short of the same room only the
 * oldest does, so that it starts as large as it can and the others then wait for it.
 */
#pragma once

#include "lib/plan/capacity.h"
#include "lib/plan/group.h"

/* A ResourceQuota, which a scheduler may hold a group's reservation against. */
struct quota {
    const char *namespace, *name;
    struct resources hard, used;
};

/* Why it is a group's turn to step down. */
struct turn {
    const struct group *group;
    enum { SHORT_OF_QUOTA, SHORT_OF_QUEUE, SHORT_OF_NODES } shortage;
    const char *limit;  /* The ResourceQuota's or the queue's name. */
    struct amount room; /* What that limit leaves. Not known for the nodes. */
};

struct turns_input {
    const struct scheduler *scheduler; /* Whose turns to find. */
    const struct capacity *capacity;
    struct list groups,
        quotas;            /* All that are stored, since schedulers share a namespace's quota. */
    bool pods_are_leaving; /* Spark pods are terminating, and will soon free their nodes. */
    time_t now;

    /* The requests of the driver in a group. Empty if it has none. */
    struct resources (*driver_size)(void *context, struct arena *, const struct group *);
    void *context;
};

/* Appends a struct turn for each. They borrow from the input. */
void turns_find(struct arena *arena, const struct turns_input *input, struct list *turns);

/* The turn of `group` among them, or NULL. */
const struct turn *turns_of(struct list turns, const struct group *group);

/* Whether the group waits for its scheduler with a reservation that is ours to lower. */
bool turns_may_come(const struct group *group);
