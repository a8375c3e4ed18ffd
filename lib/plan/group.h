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
        SCOPE_QUOTAS,      /* No one job's: it stands for the line at its namespace's quotas. */
    } scope;
    const char *namespace, *name;
    const struct launcher *launcher;
};

enum reservation_mode { MODE_UNSET, MODE_FULL, MODE_ELASTIC, MODE_AUTO };

#define MODE_ANNOTATION "spark-gang/reservation"
#define MAX_WAIT_ANNOTATION "spark-gang/max-wait"

/* NULL is MODE_UNSET, and so is any name that is not known. */
const char *reservation_mode_name(enum reservation_mode mode);
enum reservation_mode reservation_mode_parse(const char *name);

/* Why a group reserves less than its job asks for. Either lasts for the rest of the run. */
enum reduction {
    NOT_REDUCED,
    REDUCED_TO_START,   /* It started with what fitted, and is still owed the rest. */
    REDUCED_FOR_OTHERS, /* It has given the rest up. */
};

/* What a group's size was worked out from. */
struct sizing {
    enum reservation_mode mode;
    int32_t executors; /* Beside the driver, or one of the following. */
    enum reduction reduction;
};

enum { SIZE_DICTATED = -1, SIZE_NOTHING = -2 };

/* Why a group must not start. */
enum hold {
    HOLD_NONE,
    HOLD_FOR_POD,      /* It is a holding group: its first pod has been admitted, but not stored. */
    HOLD_FOR_SETTINGS, /* spark-submit's have not come yet. */
    HOLD_FOR_GATE,     /* Its first pod is behind someone's scheduling gate. */
    HOLD_FOR_QUEUE,    /* Its job asks for a queue that it cannot use. */
    HOLD_IN_LINE,      /* It is not its turn; see line.h. */
};

struct group_owner {
    enum { OWNER_NONE, OWNER_APPLICATION, OWNER_POD, OWNER_OTHER } kind;
    const char *name, *uid;
    const struct launcher *launcher; /* Of an application, which is also the controller. */
};

enum group_phase { GROUP_UNSEEN, GROUP_PENDING, GROUP_ENQUEUED, GROUP_RUNNING, GROUP_COMPLETED };

/* A group that is held reserves nothing, and asks for more members than any job has. */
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
    bool named_by_spark; /* Its first executor named it before it existed. */
    bool asked_again;    /* We changed it only so that its scheduler would try its pod again. */
    struct sizing sizing;
    enum hold hold;
    time_t held_since;          /* 0 unless it is a holding group. */
    const char *held_for;       /* Then, a digest of what the last pod admitted to it asked for. */
    const char *submitted;      /* See submitted.h. */
    const char *prepared_after; /* See state_attempt(). */
    unsigned outdated_notes;    /* Those of earlier releases, which the next write removes. */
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

static inline void group_hold(struct group *group, enum hold hold)
{
    group->hold = hold;
    group->min_member = HOLDING_MEMBERS;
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

/* A digest of what a verdict on the group rests on; see line.h. */
uint64_t group_stamp(const struct group *group);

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
