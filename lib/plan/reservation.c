#include "lib/plan/reservation.h"

#include "lib/plan/demand.h"
#include "lib/plan/obstacle.h"
#include "lib/plan/shortfall.h"

#define ASKING_INTERVAL (10 * SECOND)

/* A job that has waited long asks less often, which adds at most a twentieth to its wait. */
enum { WAIT_PER_ASKING_INTERVAL = 20 };

const struct notice_code reservation_guessed = {"ExecutorsUnknown", SEVERITY_INFO};

static bool app_role_joins(const struct job *job, enum spark_role role)
{
    return job_spans_runs(job) ||
           job_scheduler_is(job, job_description(job)->roles[role].scheduler_name);
}

static bool executors_run_elsewhere(const struct job *job)
{
    const struct spark_app *app = job_description(job);
    /* Settings that could not be read tell nothing, not even that. */
    bool is_told = job->app || (app && app->roles[SPARK_EXECUTOR].requests.count);
    return is_told && !job_has_member(job, job->executor) && !app_role_joins(job, SPARK_EXECUTOR);
}

static struct resources driver_size(const struct job *job)
{
    const struct spark_pod *driver = job_verified_pod(job, SPARK_DRIVER);
    if (driver)
        return job_has_member(job, driver) ? driver->requests : (struct resources){0};
    if (job->app && !job->app->client_mode && (job->driver || app_role_joins(job, SPARK_DRIVER)))
        return job->app->roles[SPARK_DRIVER].requests;
    return (struct resources){0};
}

/* What a running job's group says of executors of which there is none just now to measure. */
static struct resources executor_as_reserved(const struct job *job, struct resources driver,
                                             const struct group *previous)
{
    struct resources each = {0};
    if (!previous || job->decision.state != JOB_RUNNING || previous->sizing.executors < 1)
        return each;
    struct resources all = resources_add(job->arena, previous->min_resources, -1, driver);
    resources_each(amount, all)
        each = resources_with(job->arena, each, amount->name,
                              amount->value / previous->sizing.executors);
    struct resources total = resources_add(job->arena, driver, previous->sizing.executors, each);
    bool is_plausible =
        resources_equal(total, previous->min_resources) && resources_get(each, "memory");
    return is_plausible ? each : (struct resources){0};
}

static struct resources executor_size(const struct job *job, struct demand demand,
                                      struct resources driver, const struct group *previous)
{
    const struct spark_pod *sample = job_verified_pod(job, SPARK_EXECUTOR);
    if (job_has_member(job, sample) && sample->default_profile && !sample->resized)
        return sample->requests;
    if (executors_run_elsewhere(job))
        return (struct resources){0};
    if (job->settings_map && demand.executor.count)
        return demand.executor; /* They have come late, and what is reserved was a guess. */
    struct resources reserved = executor_as_reserved(job, driver, previous);
    return reserved.count ? reserved : demand.executor;
}

void reservation_report_guess(struct job *job)
{
    /* An earlier notice is about a hint or a setting that could not be read, and says more. */
    if (!job->decision.notices.count)
        job_notice(
            job, &reservation_guessed,
            "add the annotations " EXECUTORS_HINT ", " CPU_HINT " and " MEMORY_HINT
            ", which `spark-gang explain --read-settings=false --conf ...` prints",
            "only one executor of %s is reserved, because nothing says how many it will have",
            job_describe(job));
}

/* Where nodes are added on demand, the present ones are no limit. */
static struct room limits_of(const struct job *job, const char *queue)
{
    const struct capacity *capacity = job_capacity(job);
    return (struct room){ROOM_AT_MOST, !capacity->grows, .capacity = capacity, queue};
}

/* `auto` starts from the same size as `full`, so a job that changes between them keeps its own. */
static bool is_sized_alike(const struct group *group, enum reservation_mode mode)
{
    enum reservation_mode stored = group ? group->sizing.mode : MODE_UNSET;
    return stored != MODE_UNSET && (stored == MODE_ELASTIC) == (mode == MODE_ELASTIC);
}

/* A running job keeps the size that its application gave it, whatever that says now. */
static void keep_size(struct asked *asked, const struct group *running)
{
    struct sizing sizing = running->sizing;
    asked->is_dictated = sizing.executors == SIZE_DICTATED && running->min_resources.count;
    if (asked->is_dictated)
        asked->gang.whole = running->min_resources;
    else if (sizing.executors > 0 && sizing.reduction == NOT_REDUCED && asked->gang.executor.count)
        asked->gang.executors = sizing.executors;
}

struct asked reservation_asked(struct job *job, const char *queue, const struct group *previous)
{
    struct demand demand = demand_find(job, queue);
    struct asked asked = {
        {driver_size(job), .executors = demand.executors}, demand.mode, demand.max_wait};
    struct gang *gang = &asked.gang;
    gang->executor = executor_size(job, demand, gang->driver, previous);
    if (!gang->driver.count && !gang->executors)
        gang->executors = 1;
    asked.is_guessed = !job->app && gang->executors && !gang->executor.count &&
                       gang->driver.count && !executors_run_elsewhere(job);
    if (asked.is_guessed) {
        gang->executor = gang->driver;
        gang->executors = 1;
    }
    if (!gang->executor.count)
        gang->executors = 0;
    if (!demand.declared && gang->executors)
        reservation_report_guess(job);

    gang->whole = job->app ? job->app->resources : (struct resources){0};
    asked.is_dictated = demand.mode != MODE_ELASTIC && gang->whole.count &&
                        !ledger_shortage(limits_of(job, queue), gang->whole).need;
    bool runs_as_sized = job->decision.state == JOB_RUNNING &&
                         is_sized_alike(previous, demand.mode) && previous->hold == HOLD_NONE;
    bool gave_up_a_total = runs_as_sized && previous->sizing.executors == SIZE_DICTATED &&
                           previous->sizing.reduction == REDUCED_FOR_OTHERS;
    if (runs_as_sized && (job->app || gave_up_a_total))
        keep_size(&asked, previous);
    if (!asked.is_dictated)
        gang->whole = resources_add(job->arena, gang->driver, gang->executors, gang->executor);

    /* A guess must never keep a job from running. */
    gang->fewest = gang->executors && !asked.is_guessed ? 1 : 0;
    gang->minimum = gang_lesser(gang->executors, demand.minimum > 1 ? demand.minimum : 1);
    return asked;
}

int32_t reservation_part(const struct asked *asked, const struct group *group)
{
    struct sizing sizing = group->sizing;
    if (sizing.reduction == NOT_REDUCED || sizing.executors == SIZE_DICTATED)
        return GANG_WHOLE;
    return sizing.executors == SIZE_NOTHING ? GANG_NOTHING
                                            : gang_lesser(sizing.executors, asked->gang.executors);
}

/* The most that the job could have if nothing else ran. Its owner is told if that is not all. */
static int32_t part_within_limits(struct job *job, const struct asked *asked, const char *queue)
{
    const struct gang *gang = &asked->gang;
    struct room limits = limits_of(job, queue);
    int32_t part = gang_fit(gang, limits);
    if (limits.on_nodes && gang->executors &&
        !capacity_has_node_for(limits.capacity, gang->executor))
        part = gang_lesser(part, 0);
    if (limits.on_nodes && !capacity_has_node_for(limits.capacity, gang->driver))
        part = GANG_NOTHING;
    /* A dictated total that could never fit has made way for the pods' own. */
    struct gang dictated = *gang;
    if (job->app && asked->mode != MODE_ELASTIC && !asked->is_dictated)
        dictated.whole = job->app->resources;
    if (part == GANG_WHOLE && ledger_shortage(limits, dictated.whole).need) {
        shortfall_report_limit(job, &dictated, limits, gang->executors);
        return gang->executors;
    }
    /* A job whose executors are only a guess may well fit. */
    if (part != GANG_WHOLE && !(asked->is_guessed && part == 0))
        shortfall_report_limit(job, gang, limits, part);
    return part;
}

static void reserve(const struct job *job, struct group *wanted, const struct asked *asked,
                    int32_t part, enum reduction reduction)
{
    int32_t executors = part == GANG_NOTHING ? SIZE_NOTHING : part;
    if (part == GANG_WHOLE)
        executors = asked->is_dictated ? SIZE_DICTATED : asked->gang.executors;
    else if (reduction == NOT_REDUCED)
        reduction = REDUCED_TO_START;
    wanted->min_resources = gang_size(job->arena, &asked->gang, part);
    wanted->sizing = (struct sizing){asked->mode, executors, reduction};
}

static void hold_in_line(struct group *wanted, const struct asked *asked)
{
    group_hold(wanted, HOLD_IN_LINE);
    wanted->sizing = (struct sizing){asked->mode, SIZE_DICTATED};
}

/* Only a scheduler that reserves room can be kept from starting a job that has not started. */
static bool can_hold_back(const struct job *job)
{
    return job->scheduler->groups->reserves && job->decision.state != JOB_RUNNING;
}

static void join_line(struct job *job, struct group *wanted, const struct asked *asked,
                      bool was_let_in)
{
    const struct gang *gang = &asked->gang;
    int32_t part = part_within_limits(job, asked, wanted->queue);
    const struct line *line =
        can_hold_back(job) && !job->previewed ? job->view->line(job->view, job->scheduler) : NULL;
    const struct spark_pod *first = job_pod(job, job_first_role(job));
    int32_t priority =
        job->view->priority(job->view, wanted->priority_class, first ? first->priority : 0);
    if (line &&
        (part < gang->fewest || !(was_let_in || line_lets_in(line, wanted->queue, priority,
                                                             gang_size(job->arena, gang, part))))) {
        hold_in_line(wanted, asked);
        return;
    }
    /* With no line to wait in, a job that is too large for its queue waits for the scheduler. */
    struct room queues = limits_of(job, wanted->queue);
    queues.on_nodes = false;
    reserve(job, wanted, asked, gang_fit(gang, queues) < gang->fewest ? gang->fewest : part,
            NOT_REDUCED);
}

/*
 * A scheduler that only checks for room tries a refused pod again when its group changes, but not
 * when room is freed. Even then it may read the group as it was before the change. So its refusal
 * may be stale, and is believed only once a change of our note has made it try again.
 */
static bool must_ask_again(const struct job *job, const struct group *previous,
                           const struct verdict *verdict)
{
    return !job->scheduler->groups->reserves && verdict->cause == CAUSE_REFUSED &&
           !previous->asked_again;
}

/*
 * Pods that we do not count, such as terminating ones, may free room at any time. So while a size
 * is refused, the note is taken off every so often, which makes the scheduler try again too.
 */
static bool answer_is_old(struct job *job, const struct group *previous,
                          const struct verdict *verdict)
{
    millis waited = (verdict->progress_since - previous->created) * SECOND;
    return verdict->cause == CAUSE_REFUSED && previous->min_resources.count &&
           job_has_lasted(job, verdict->progress_since, ASKING_INTERVAL) &&
           job_has_lasted(job, verdict->progress_since, waited / WAIT_PER_ASKING_INTERVAL);
}

static void follow_line(struct job *job, struct group *wanted, const struct asked *asked,
                        const struct group *previous)
{
    static const struct verdict unchanged = {.ruling = RULING_KEEP};
    const struct verdict *verdict =
        line_verdict(job->view->line(job->view, job->scheduler), previous->namespace,
                     previous->name, group_stamp(previous));
    verdict = verdict ? verdict : &unchanged;
    int32_t stored = reservation_part(asked, previous);
    bool is_held = previous->hold == HOLD_IN_LINE;
    bool gives_up = verdict->ruling == RULING_GIVE_UP;
    /* A driver that lacks a volume stays with its scheduler, which alone sees that volume come. */
    bool has_nothing = gives_up && verdict->part == GANG_NOTHING &&
                       !(job->driver && obstacle_of_pod(job, job->driver).code);
    bool must_wait = verdict->ruling == RULING_WAIT || has_nothing ||
                     (is_held && verdict->ruling != RULING_START);
    bool asks_again = must_ask_again(job, previous, verdict);
    bool has_ruled = gives_up || (verdict->ruling == RULING_START && !asks_again);
    int32_t part = has_ruled ? gang_lesser(stored, verdict->part) : stored;
    /* The note holds for one size, and until the job has to wait for room again. */
    bool note_holds = part == stored && !must_wait && job->decision.state == JOB_WAITING;
    wanted->asked_again =
        note_holds &&
        (asks_again || (previous->asked_again && !answer_is_old(job, previous, verdict)));

    /* Of limits that it has met, its owner is told for as long as they hold. */
    int32_t most =
        is_held || part != GANG_WHOLE ? part_within_limits(job, asked, wanted->queue) : GANG_WHOLE;
    if (part < stored && part < most)
        shortfall_report_verdict(job, &asked->gang, previous, verdict);
    job->decision.routine = part != stored;
    if (must_wait && can_hold_back(job))
        hold_in_line(wanted, asked);
    else
        reserve(job, wanted, asked, part,
                gives_up ? REDUCED_FOR_OTHERS : previous->sizing.reduction);
}

void reservation_decide(struct job *job, struct group *wanted, const struct group *previous,
                        bool was_let_in)
{
    struct asked asked = reservation_asked(job, wanted->queue, previous);
    if (!is_sized_alike(previous, asked.mode)) {
        join_line(job, wanted, &asked, was_let_in);
        return;
    }
    /* A job that turns out to want another size may no longer be within its limits. */
    bool has_changed =
        previous->hold == HOLD_NONE && previous->sizing.reduction == NOT_REDUCED &&
        previous->sizing.executors != (asked.is_dictated ? SIZE_DICTATED : asked.gang.executors);
    if (has_changed)
        join_line(job, wanted, &asked, true);
    else
        follow_line(job, wanted, &asked, previous);
}
