/*
 * When a refused group asks for less. The ledger says whose turn it is.
 *
 * A refusal says nothing about when it was made: it may date from before the last job ended, or be
 * of a larger reservation. So each step needs a new one. We wipe the group's conditions, and
 * Volcano writes them again in its next cycle if it still refuses. While Volcano is down, nothing
 * steps down.
 */
#include "lib/gang/podgroups.h"

#include "lib/base/text.h"

/* Room that was just freed takes a moment to reach the scheduler. */
#define SETTLING_TIME (3 * SECOND)

static const struct gang_turn *find_turn(const struct job *job, const struct gang_group *group)
{
    struct list turns = job->view->turns(job->view);
    for (size_t i = 0; i < turns.count; i++) {
        const struct gang_turn *turn = turns.items[i];
        if (turn->group->scheduler == group->scheduler &&
            text_is(turn->group->namespace, group->namespace) &&
            text_is(turn->group->name, group->name))
            return turn;
    }
    return NULL;
}

static bool is_refused(const struct job *job, const struct gang_group *group)
{
    if (job->scheduler->groups->reserves)
        return group->refused;
    return job_pod(job, podgroup_first_role(job))->unschedulable;
}

struct stepping stepping_decide(struct job *job, const struct gang_group *stored)
{
    const struct gang_turn *turn = gang_ledger_may_lower(stored) ? find_turn(job, stored) : NULL;
    if (!turn)
        return (struct stepping){0};
    if (!is_refused(job, stored))
        return (struct stepping){stored->stepping_since};
    if (!stored->stepping_since)
        return (struct stepping){job->now, .ask_again = true};
    if (!job_has_lasted(job, stored->stepping_since, SETTLING_TIME))
        return (struct stepping){stored->stepping_since};
    return (struct stepping){stored->stepping_since, true, turn};
}
