/* A job's group, as it is stored or as it should be, whatever its scheduler calls it. */
#pragma once

#include "lib/base/clock.h"
#include "lib/base/resources.h"

struct launcher;
struct scheduler;

/* Whose group it is, and so which objects decide about it. */
struct job_key {
    enum job_scope {
        SCOPE_RUN,         /* One run's. `name` is Spark's application id. */
        SCOPE_APPLICATION, /* That of all runs of `launcher`'s application called `name`. */
    } scope;
    const char *namespace, *name;
    const struct launcher *launcher;
};

enum reservation_mode { MODE_UNSET, MODE_FULL, MODE_ELASTIC, MODE_AUTO };

#define MODE_ANNOTATION "spark-gang/reservation"

/* NULL is MODE_UNSET, and so is any name that is not known. */
const char *reservation_mode_name(enum reservation_mode mode);
enum reservation_mode reservation_mode_parse(const char *name);

/* How a reservation falls short of what its job wants. While the job waits it does not recover. */
enum reduction { NOT_REDUCED, FEWER_EXECUTORS, NOTHING_RESERVED };

/*
 * What a group's size was worked out from. It is stored on the group, so that a running job's
 * reservation does not drift when nodes, its application or its executors come and go.
 */
struct sizing {
    enum reservation_mode mode;
    int32_t executors;         /* SIZE_DICTATED if the application gave the total itself. */
    struct resources measured; /* A stored executor's size, if it was not the predicted one. */
    enum reduction reduction;
    bool guessed; /* Nothing told of its executors, so it has one of its driver's size. */
};

enum { SIZE_DICTATED = -1 };

/* Why a group reserves less than its size, which it is still counted at. See give_way.h. */
enum giving_way {
    GIVES_NO_WAY,
    GIVES_WAY_TO_SHARE, /* Another queue is owed that part. */
    GIVES_WAY_TO_NODES, /* It reserves nothing, so that its pods can call for new nodes. */
    GIVES_WAY_IN_LINE,  /* It is parked until its queue has room beside such groups. */
};

struct group_owner {
    enum { OWNER_NONE, OWNER_APPLICATION, OWNER_POD, OWNER_OTHER } kind;
    const char *name, *uid;
    const struct launcher *launcher; /* Of an application, which is also the controller. */
};

enum group_phase { GROUP_UNSEEN, GROUP_PENDING, GROUP_ENQUEUED, GROUP_RUNNING, GROUP_COMPLETED };

/*
 * A holding group stands in until the job's first pod is stored. It reserves nothing, so it takes
 * no quota, and asks for more members than any job has, so nothing runs.
 */
enum { HOLDING_MEMBERS = 1000000 };
#define HOLDING_LABEL "spark-gang/holding"

#define MANAGER_NAME "spark-gang"

struct group {
    const struct scheduler *scheduler;
    const char *namespace, *name, *uid, *version;
    struct job_key key; /* It has no name if the group cannot be a Spark job's. */
    time_t created;
    struct group_owner owner;
    const char *other_owners; /* The other references, as the "items" of JSON text; or NULL. */

    const char *queue, *priority_class;
    int64_t min_member;
    struct resources min_resources;
    const char *pod_settings; /* See struct group_rules. */
    const char *left_out;     /* A field that was too large to keep; see keep.h. */

    enum group_phase phase;
    int64_t succeeded; /* Finished pods that name it, and that its scheduler counts as members. */
    int64_t running;   /* Its pods that run, by the scheduler's count. */
    bool refused;      /* Its scheduler has looked at it, and could not start it. */
    bool terminating;

    /* What we note on it. */
    bool managed;        /* We created it. */
    bool parked;         /* Like a holding group, but for a job whose first pod is stored. */
    bool released;       /* It has no owner, and was emptied because its job is over. */
    bool named_by_spark; /* Its first executor named it before it existed. */
    struct sizing sizing;
    struct resources minimum; /* Under `auto`: the least that it may be lowered to. */
    enum giving_way gives_way;
    struct resources whole;     /* While it gives way: what it would reserve otherwise. */
    time_t first_since;         /* When it became the first in its queue's line. */
    time_t unused_since;        /* Since when it has had room to spare while another job waits. */
    time_t held_since;          /* 0 unless it is a holding group. */
    const char *held_for;       /* Then, a digest of what the last pod admitted to it asked for. */
    time_t stepping_since;      /* When it became its turn to step down; see turns.h. */
    time_t idle_since;          /* When its server was first seen to have no executor. */
    const char *submitted;      /* See submitted.h. */
    const char *prepared_after; /* See state_attempt(). */
};

/* Ours to write: we created it, or an application controls it.
 */
static inline bool group_is_ours(const struct group *group)
{
    return group->managed || group->owner.kind == OWNER_APPLICATION;
}

static inline bool group_lets_nothing_run(const struct group *group)
{
    return group->min_member == HOLDING_MEMBERS;
}

static inline struct resources group_size(const struct group *group)
{
    return group->gives_way == GIVES_NO_WAY ? group->min_resources : group->whole;
}

static inline bool group_is_pending(const struct group *group)
{
    return group->phase == GROUP_UNSEEN || group->phase == GROUP_PENDING;
}

static inline bool group_is_enqueued(const struct group *group)
{
    return group->phase == GROUP_ENQUEUED || group->phase == GROUP_RUNNING;
}

/* One to change. It borrows from `group`. */
static inline struct group *group_copy(struct arena *arena, const struct group *group)
{
    return memcpy(ARENA_NEW(arena, struct group), group, sizeof *group);
}

/* "PodGroup data/spark-nightly-pg" */
const char *group_describe(struct arena *arena, const struct group *group);

/* The object to create, or with `stored` a merge patch that is conditional on `wanted->version`. */
json_t *group_request_body(struct arena *arena, const struct group *stored,
                           const struct group *wanted);

/* The name that we give the group of an application or a run. NULL if the key has none. */
const char *group_name(struct arena *arena, const struct scheduler *scheduler, struct job_key key);

/* The way back from a name. An application's is taken to be `launcher`'s. */
struct job_key group_key_in_name(struct arena *arena, const struct group *group,
                                 const struct launcher *launcher);
