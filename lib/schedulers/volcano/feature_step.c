#include "lib/schedulers/volcano/feature_step.h"

#include "lib/base/text.h"
#include "lib/plan/groups.h"
#include "lib/plan/placement.h"
#include "lib/plan/state.h"
#include "lib/plan/submitted.h"
#include "lib/plan/wanted.h"

#include <string.h>

#define TEMPLATE_PRIORITY "spark-gang/template-priority-class"

/* Releases 0.1.0 and 0.2.0 put the template's queue here. It is read, and never written. */
#define OLD_TEMPLATE_QUEUE "spark-gang/template-queue"

/* Spark applies its group again right after creating the driver. After a minute it never will. */
#define USUAL_APPLY_TIME (5 * SECOND)
#define APPLY_TIME MINUTE

static const struct notice_code lowered = {"MinMemberLowered", SEVERITY_WARNING, CHECK_MIN_MEMBER};
static const struct notice_code ignored = {"TemplateIgnored", SEVERITY_WARNING, CHECK_WRONG_QUEUE};
static const struct notice_code both = {"TwoVolcanoIntegrations", SEVERITY_INFO};

bool feature_step_is_on(const struct spark_app *app)
{
    ARENA(arena);
    /* Distributions keep the class in different packages. */
    return text_among("VolcanoFeatureStep",
                      text_split(arena, text_or(app->feature_steps, ""), ",."));
}

/* Spark's own ids are "spark-" and 32 hex digits, which no person would choose. */
static bool is_generated_id(const char *run)
{
    return text_starts(run, "spark-") && strlen(run + strlen("spark-")) == 32 &&
           strspn(run + strlen("spark-"), "0123456789abcdef") == 32;
}

/* The API server fills in the default for a template that names no queue. */
static const char *queue_set_by(const struct group *template)
{
    const char *unset = template->scheduler->queues->default_queue;
    return text_is(template->queue, unset) ? NULL : template->queue;
}

/* The group that Spark made for the job's driver, while it is not ours; or NULL. */
static const struct group *template_of(const struct job *job)
{
    const struct spark_pod *driver = job->driver;
    if (job->previewed)
        return driver->run && feature_step_is_on(job->previewed) ? job->previewed->group_template
                                                                 : NULL;
    const char *name = job_run_group(job, driver->run);
    if (job_spans_runs(job) && !feature_step_is_on(job->app) &&
        !text_is(scheduler_group_of(job->scheduler, driver->marks), name))
        return NULL;
    const struct group *group = job_find_group(job, name);
    /* Spark gives it an owner after creating the driver, so for a new driver it is another's. */
    bool is_earlier_runs = group && driver == job->incoming && group->owner.kind != OWNER_NONE;
    return group && !group_is_ours(group) && !is_earlier_runs ? group : NULL;
}

/*
 * The template's queue is kept in the driver's queue annotation, which placement_find reads anyway.
 * In Spark's own group it also has to come before whatever the application asks for.
 */
static const char *queue_kept_by(const struct job *job, const struct spark_pod *driver)
{
    const char *key = job->scheduler->queues->annotation;
    const char *queue = pairs_get(driver->marks.annotations, key);
    bool is_templates =
        job->app && !job_spans_runs(job) && feature_step_is_on(job->app) &&
        !text_is(queue, pairs_get(job->app->roles[SPARK_DRIVER].marks.annotations, key));
    return text_or(pairs_get(driver->marks.annotations, OLD_TEMPLATE_QUEUE),
                   is_templates ? queue : NULL);
}

struct placement feature_step_template(const struct job *job)
{
    struct placement found = {.source = "the queue in Spark's podGroupTemplateFile"};
    const struct spark_pod *driver = job->driver;
    if (!driver)
        return found;
    const struct group *template = template_of(job);
    if (template) {
        found.queue = queue_set_by(template);
        found.priority_class = template->priority_class;
    } else {
        found.queue = queue_kept_by(job, driver);
        found.priority_class = pairs_get(driver->marks.annotations, TEMPLATE_PRIORITY);
        found.unverified = driver == job->unverified && (found.queue || found.priority_class);
    }
    return found;
}

void feature_step_admit_group(struct job *job, const struct group *group)
{
    /* With a minMember above 1 the driver cannot start as it is. */
    bool could_start_too_soon =
        group->min_member <= 1 && !(queue_set_by(group) && group->min_resources.count);
    bool is_first_apply =
        !group->uid && group->owner.kind == OWNER_NONE && is_generated_id(job->run);
    /* The second one puts the template's own minMember back. */
    bool is_second_apply = group->held_since && group->owner.kind == OWNER_POD;
    if (group->managed || !((is_first_apply && could_start_too_soon) || is_second_apply))
        return;
    struct group *wanted = group_copy(job->arena, group);
    group_hold(wanted, HOLD_FOR_POD);
    wanted->held_since = group->held_since ? group->held_since : job->view->now;
    job->decision.group_name = group->name;
    groups_patch(job, group, wanted);
}

static bool can_never_start(const struct group *template)
{
    return template->min_member > 1 && !group_lets_nothing_run(template);
}

static void report_min_member(struct job *job, const struct group *template)
{
    job_notice(job, &lowered, "set it to 1 in the template",
               "the podGroupTemplateFile of %s has minMember %lld, which could never start because "
               "executors do not exist until the driver runs, so spark-gang makes it 1",
               job_describe(job), (long long)template->min_member);
}

/* What the template said is copied to the driver, since Spark's group may go or be changed. */
void feature_step_admit_driver(struct job *job)
{
    const char *sparks = job_run_group(job, job->run);
    bool joins = sparks && text_is(job->decision.group_name, sparks);
    if (!joins && !text_is(scheduler_group_of(job->scheduler, job->driver->marks), sparks))
        return;
    struct placement given = feature_step_template(job);
    if (given.queue && text_is(placement_find(job).source, given.source))
        job_mark(job, "annotations", job->scheduler->queues->annotation, given.queue);
    if (given.priority_class && !(job_spans_runs(job) && job->app->priority_class))
        job_mark(job, "annotations", TEMPLATE_PRIORITY, given.priority_class);

    if (joins && !given.queue && template_of(job) && is_generated_id(job->run))
        job->decision.denial = placement_check(job, placement_find(job));
}

static const char *why_useless(struct job *job, const struct group *group)
{
    const struct spark_pod *driver = job->driver;
    const char *named = driver ? scheduler_group_of(job->scheduler, driver->marks) : NULL;
    bool never_applied_again = group->owner.kind == OWNER_NONE && is_generated_id(job->run);
    if (!named || text_is(named, group->name))
        return never_applied_again && state_is_orphaned(job, group->created)
                   ? "Spark made it, and no pod ever came for it"
                   : NULL;
    bool spark_is_done = text_is(group->owner.uid, driver->uid) ||
                         (never_applied_again && job_has_lasted(job, driver->created, APPLY_TIME));
    return spark_is_done ? "Spark made it, and the job's pods are in another group" : NULL;
}

static void sweep(struct job *job, const struct group *group)
{
    job->decision.why = why_useless(job, group);
    if (job->decision.why)
        job->decision.action = ACTION_DELETE;
}

/* Whether `group`, which has one of the job's pods, is Spark's and may still lack something. */
static bool needs_filling_in(const struct job *job, const struct group *group)
{
    enum job_state state = job->decision.state;
    if (state != JOB_GATED && state != JOB_WAITING && state != JOB_RUNNING)
        return false;
    if (group->held_since)
        return true;
    /* Executors whose driver is on another scheduler can well be a gang of their own. */
    if (!job_schedules(job, job->driver) || job->driver->role != SPARK_DRIVER)
        return false;
    bool is_sparks = group->owner.kind == OWNER_NONE ? is_generated_id(job->run)
                                                     : text_is(group->owner.uid, job->driver->uid);
    return is_sparks && state != JOB_RUNNING;
}

/* A template that gives the size keeps it, and stays Spark's. */
static struct group *placed(struct job *job, const struct group *template)
{
    struct group *wanted = group_copy(job->arena, template);
    job->decision.placement = placement_find(job);
    wanted->queue = job->decision.placement.queue;
    wanted->priority_class = job->decision.placement.priority_class;
    wanted->min_member = template->min_member > 1 ? 1 : template->min_member;
    wanted->held_since = 0;
    wanted->hold = HOLD_NONE;
    return wanted;
}

/* The job would have run in the default queue, so a queue that we fill in must not stop it. */
static bool keeps_size(const struct job *job, const struct group *template)
{
    if (!template->min_resources.count || queue_set_by(template))
        return template->min_resources.count;
    struct capacity queues = capacity_of_queues(job_capacity(job));
    const char *queue = placement_find(job).queue;
    return text_is(queue, template->queue) ||
           !capacity_exceeded(&queues, queue, template->min_resources);
}

static void fill_in(struct job *job, const struct group *template)
{
    /* Spark's second apply would put the template's values back. Its settings come after that. */
    bool is_still_applying = template->owner.kind == OWNER_NONE && !job->settings_map &&
                             job_has_member(job, job->driver) &&
                             !job_has_lasted(job, job->driver->created, USUAL_APPLY_TIME);
    if (is_still_applying)
        return;
    /* A review can send no Event, so minMember is left for the reconciler to lower. */
    if (job->settings_map && can_never_start(template)) {
        submitted_find(job, template->submitted);
        wanted_compare(job, template, wanted_with_note(job, template),
                       "spark-submit stored its settings");
        return;
    }
    /* Behind a gate it must reserve nothing, so the template's size cannot be kept. */
    if (job->decision.state == JOB_GATED || !keeps_size(job, template)) {
        groups_align(job, template);
        return;
    }
    struct group *wanted = placed(job, template);
    const struct notice *problem = placement_check(job, job->decision.placement);
    job->decision.routine = true;
    if (problem)
        list_append(job->arena, &job->decision.notices, problem);
    else
        wanted_compare(job, template, wanted, "Spark's template left something unset");
}

static void report_ignored(struct job *job, const char *why, const char *queue)
{
    job_notice(job, &ignored,
               arena_printf(job->arena, "give its %s the annotation %s=%s",
                            job_first_role(job) == SPARK_DRIVER ? "driver" : "executors",
                            job->scheduler->queues->annotation, text_or(queue, "QUEUE")),
               "%s %s, so Spark applies no podGroupTemplateFile, and it runs in queue \"%s\"",
               job_describe(job), why, job->decision.placement.queue);
}

void feature_step_reconcile(struct job *job)
{
    const struct group *group = job->decision.stored;
    if (job_spans_runs(job) || !group)
        return;
    bool has_pods = job_has_member(job, job->driver) || job_has_member(job, job->executor);
    if (!group_is_ours(group) && !has_pods)
        sweep(job, group);
    else if (!group_is_ours(group) && needs_filling_in(job, group))
        fill_in(job, group);

    if (!group_is_ours(group) && can_never_start(group) && job->decision.action == ACTION_UPDATE &&
        job->decision.wanted->min_member != group->min_member)
        report_min_member(job, group);
    /* The template is a file on the driver's machine, and no object shows what it says. */
    if (group->named_by_spark && job->decision.placement.queue && !job->decision.placement.source)
        report_ignored(job, "has VolcanoFeatureStep in client mode", NULL);
}

void feature_step_preview(struct job *job)
{
    const struct spark_app *app = job->previewed;
    const struct group *template = app->group_template;
    bool is_applied = feature_step_is_on(app) && !app->client_mode && !app->launcher->server_role;
    if (is_applied && job_spans_runs(job))
        job_notice(
            job, &both,
            arena_printf(job->arena,
                         "Spark's own group will be replaced by %s, so remove the feature step",
                         job->decision.group_name),
            "%s turns on both batchScheduler and VolcanoFeatureStep", job_describe(job));
    if (!template || !job->decision.wanted)
        return;
    const char *queue = queue_set_by(template);
    if (!is_applied && queue && !text_is(queue, job->decision.placement.queue))
        report_ignored(
            job, feature_step_is_on(app) ? "is in client mode" : "lacks VolcanoFeatureStep", queue);
    if (!is_applied || job_spans_runs(job) || job->incoming != job->driver)
        return;

    if (keeps_size(job, template)) {
        struct group *wanted = placed(job, template);
        wanted->namespace = job->key.namespace;
        wanted->name = job->decision.group_name;
        job->decision.notices = (struct list){0}; /* They were about the size that we would give. */
        groups_show(job, wanted);
    }
    if (can_never_start(template))
        report_min_member(job, template);
}
