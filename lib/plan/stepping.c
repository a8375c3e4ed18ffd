#include "lib/plan/stepping.h"

#include "lib/base/text.h"

/* Room that was just freed takes a moment to reach the scheduler. */
#define SETTLING_TIME (3 * SECOND)

static const struct turn *find_turn(const struct job *job, const struct group *group)
{
    struct list turns = job->view->turns(job->view);
    for (size_t i = 0; i < turns.count; i++) {
        const struct turn *turn = turns.items[i];
        if (turn->group->scheduler == group->scheduler &&
            text_is(turn->group->namespace, group->namespace) &&
            text_is(turn->group->name, group->name))
            return turn;
    }
    return NULL;
}

const struct turn *stepping_decide(struct job *job, const struct group *stored,
                                   struct group *wanted)
{
    const struct turn *turn = turns_may_come(stored) ? find_turn(job, stored) : NULL;
    if (!turn)
        return NULL;
    wanted->stepping_since = stored->stepping_since;
    bool refused = job->scheduler->groups->reserves
                       ? stored->refused
                       : job_pod(job, job_first_role(job))->unschedulable;
    if (!refused)
        return NULL;
    if (!stored->stepping_since) {
        wanted->stepping_since = job->view->now;
        wanted->refused = false;
        return NULL;
    }
    if (!job_has_lasted(job, stored->stepping_since, SETTLING_TIME))
        return NULL;
    wanted->refused = false;
    return turn;
}
