/* What a job's group should be, and the write that gets it there. */
#include "lib/gang/podgroups.h"

#include "lib/base/text.h"
#include "lib/gang/pod_settings.h"

const char *gang_attempt(const struct job *job)
{
    const struct spark_app *app = job->app;
    if (!app || app->launcher != SPARK_KUBEFLOW ||
        (app->phase != APP_RERUNNING && app->phase != APP_SUBMIT_FAILED))
        return NULL;
    return arena_printf(job->arena, "%s/%s", text_or(app->state, ""), text_or(app->submission, ""));
}

bool gang_is_of_last_attempt(const struct job *job, const struct gang_group *group)
{
    const char *attempt = gang_attempt(job);
    return attempt && !text_is(group->prepared_after, attempt);
}

static struct gang_owner choose_owner(const struct job *job)
{
    if (job->key.app)
        return (struct gang_owner){GANG_APP_OWNER, job->app->name, job->app->uid};
    if (job->driver && job->driver != job->incoming)
        return (struct gang_owner){GANG_POD_OWNER, job->driver->name, job->driver->uid};
    return (struct gang_owner){GANG_NO_OWNER};
}

/* Moving a running group would move its accounting at once, past the enqueue check. */
static void keep_place(struct job *job, struct placing *placing, const struct gang_group *running)
{
    if (!text_is(placing->queue, running->queue))
        job_warn(job, "QueueNotChanged",
                 "%s is already running in queue \"%s\", so \"%s\" (%s) applies from its next run",
                 job_describe(job), running->queue, placing->queue, placing->source);
    placing->queue = running->queue;
    placing->priority_class = text_or(running->priority_class, placing->priority_class);
}

static bool is_gated(struct job *job)
{
    const struct spark_pod *first = job_pod(job, podgroup_first_role(job));
    if (!first || first == job->incoming || !first->gate)
        return false;
    job_advise(job, "SchedulingGated",
               "%s waits behind scheduling gate %s, and reserves nothing until that is lifted",
               job_describe(job), first->gate);
    return true;
}

struct desired desired_group(struct job *job, const struct gang_group *stored, bool running)
{
    struct desired desired = {placing_decide(job), .owner = choose_owner(job), .running = running};
    const struct group_style *style = job->scheduler->groups;
    if (stored && running)
        keep_place(job, &desired.placing, stored);
    if (stored && !text_is(stored->queue, desired.placing.queue))
        stored = NULL; /* What held for one queue says nothing about another. */
    if (style->has_queues)
        desired.pod_settings =
            pod_settings_find(job, stored && running ? stored->pod_settings : NULL);

    desired.gated = !running && is_gated(job);
    if (desired.gated)
        return desired;
    if (stored && !running)
        desired.stepping = stepping_decide(job, stored);
    desired.reservation =
        reservation_decide(job, desired.placing.queue, stored, running, desired.stepping.step);
    /* The check would be repeated for a replacement executor, which needs only its own room. */
    if (running && !style->reserves)
        desired.reservation.total = (struct resources){0};
    return desired;
}

struct desired desired_empty(const struct gang_group *stored)
{
    return (struct desired){{stored->queue, stored->priority_class},
                            .pod_settings = stored->pod_settings,
                            .running = true};
}

/* blockOwnerDeletion stays unset: on OpenShift it needs rights over the owner's finalizers. */
static json_t *owner_references(struct gang_owner owner, const char *others)
{
    bool app = owner.kind == GANG_APP_OWNER;
    json_t *references = others ? json_loads(others, 0, NULL) : json_array();
    json_array_insert_new(references, 0,
                          json_pack("{s:s, s:s, s:s?, s:s*, s:b}", "apiVersion",
                                    app ? "sparkoperator.k8s.io/v1beta2" : "v1", "kind",
                                    app ? "SparkApplication" : "Pod", "name", owner.name, "uid",
                                    owner.uid, "controller", true));
    return references;
}

static void change_text(json_t *changes, const char *old, const char *new, const char *const *path)
{
    if (!text_is(old, new))
        json_place(changes, json_string_or_null(new), path);
}

static void change_note(json_t *changes, const char *key, const char *old, const char *new)
{
    change_text(changes, old, new, JSON_PATH("metadata", "annotations", key));
}

static void change_resources(json_t *changes, struct resources old, struct resources new)
{
    if (resources_equal(old, new))
        return;
    json_t *value = new.count ? resources_json(new) : json_null();
    for (size_t i = 0; new.count &&i < old.count; i++)
        if (!resources_get(new, old.items[i].name))
            json_object_set_new(value, old.items[i].name, json_null());
    json_put(changes, value, "spec", "minResources");
}

static const char *count_note(struct arena *arena, struct gang_basis basis)
{
    return basis.mode && basis.executors >= 0 ? arena_printf(arena, "%d", basis.executors) : NULL;
}

static const char *measured_note(struct arena *arena, struct gang_basis basis)
{
    if (!basis.measured.count)
        return NULL;
    return json_format(arena, arena_json(arena, resources_json(basis.measured)));
}

static const char *time_note(struct arena *arena, time_t time)
{
    return time ? arena_strdup(arena, clock_format_time(time).text) : NULL;
}

static void change_basis(struct arena *arena, json_t *changes, struct gang_basis old,
                         struct gang_basis new)
{
    /* A group that is right is not written to merely so that it has these notes. */
    if (!old.mode && !new.reduction && !json_object_size(changes))
        return;
    change_note(changes, GANG_MODE_NOTE, gang_mode_name(old.mode), gang_mode_name(new.mode));
    change_note(changes, GANG_EXECUTORS_NOTE, count_note(arena, old), count_note(arena, new));
    change_note(changes, GANG_MEASURED_NOTE, measured_note(arena, old), measured_note(arena, new));
    change_note(changes, GANG_REDUCED_NOTE, gang_reduction_name(old.reduction),
                gang_reduction_name(new.reduction));
}

/* Volcano checks quota only on the way from Pending, so a moved or grown group has to return. */
static bool must_enqueue_again(const struct desired *desired, const struct gang_group *stored)
{
    if (desired->running || !stored->phase || text_is(stored->phase, "Pending"))
        return false;
    return !text_is(desired->placing.queue, stored->queue) ||
           !resources_fit(desired->reservation.total, stored->min_resources) ||
           (stored->held_since && !desired->held_since) ||
           (desired->new_run && !stored->held_since && text_is(stored->phase, "Completed"));
}

json_t *desired_changes(const struct job *job, const struct desired *desired,
                        const struct gang_group *stored)
{
    struct arena *arena = job->arena;
    json_t *changes = arena_json(arena, json_object());
    change_text(changes, stored->queue, desired->placing.queue, JSON_PATH("spec", "queue"));
    change_text(changes, stored->priority_class, desired->placing.priority_class,
                JSON_PATH("spec", "priorityClassName"));
    json_int_t members = desired->held_since || desired->gated ? GANG_HOLDING_MEMBERS : 1;
    if (stored->min_member != members)
        json_put(changes, json_integer(members), "spec", "minMember");
    change_resources(changes, stored->min_resources, desired->reservation.total);
    pod_settings_change(changes, stored->pod_settings, desired->pod_settings);
    if (job->scheduler->groups->reserves && must_enqueue_again(desired, stored))
        json_put(changes, json_string("Pending"), "status", "phase");
    if (desired->stepping.ask_again && stored->refused)
        json_put(changes, json_null(), "status", "conditions");

    /* An owner from a file has no UID, which is no reason to drop the one that the group has. */
    bool other_uid = desired->owner.uid && !text_is(desired->owner.uid, stored->owner.uid);
    if (desired->owner.kind && (desired->owner.kind != stored->owner.kind || other_uid))
        json_put(changes, owner_references(desired->owner, stored->other_owners), "metadata",
                 "ownerReferences");
    change_text(changes, stored->held_since ? "true" : NULL, desired->held_since ? "true" : NULL,
                JSON_PATH("metadata", "labels", GANG_HOLDING_LABEL));
    change_note(changes, GANG_HELD_NOTE, time_note(arena, stored->held_since),
                time_note(arena, desired->held_since));
    change_note(changes, GANG_PREPARED_NOTE, stored->prepared_after, desired->prepared_after);
    change_note(changes, GANG_STEPPING_NOTE, time_note(arena, stored->stepping_since),
                time_note(arena, desired->stepping.since));
    change_note(changes, GANG_GATED_NOTE, stored->gated ? "true" : NULL,
                desired->gated ? "true" : NULL);
    change_basis(arena, changes, stored->basis, desired->reservation.basis);
    return json_object_size(changes) ? changes : NULL;
}

static json_t *new_group(const struct job *job, const struct desired *desired)
{
    const struct group_style *style = job->scheduler->groups;
    json_t *group = arena_json(
        job->arena, json_pack("{s:s, s:s, s:{s:s, s:s, s:{s:s}}}", "apiVersion", style->api_version,
                              "kind", "PodGroup", "metadata", "name", job->plan.group, "namespace",
                              job->key.namespace, "labels", GANG_MANAGED_LABEL, GANG_MANAGER));
    json_object_update_recursive(group, desired_changes(job, desired, &(struct gang_group){0}));
    if (job->key.run && !text_starts(job->plan.group, job->key.run))
        json_put(group, text_json(job->key.run), "metadata", "annotations", GANG_RUN_NOTE);
    return group;
}

static struct gang_write *start_write(struct job *job, enum gang_action action,
                                      const struct gang_group *stored, const char *why)
{
    job->plan.write = (struct gang_write){
        action, job->scheduler->id, job->key.namespace, job->plan.group, stored, .why = why};
    return &job->plan.write;
}

void desired_write(struct job *job, const struct desired *desired, const struct gang_group *stored,
                   const char *why)
{
    json_t *body = stored ? desired_changes(job, desired, stored) : new_group(job, desired);
    if (!body)
        return;
    if (stored && stored->version)
        json_put(body, json_string(stored->version), "metadata", "resourceVersion");
    struct gang_write *write = start_write(job, stored ? GANG_UPDATE : GANG_CREATE, stored, why);
    write->body = body;
    write->holding = desired->held_since != 0;
    /* Completing a holding group is how every plain job starts, and our own notes are no news. */
    write->routine = stored && (stored->held_since || stored->gated || desired->gated ||
                                desired->stepping.step || !json_at(body, "spec") ||
                                (desired->running && desired->reservation.basis.mode &&
                                 !job->scheduler->groups->reserves));
}

void desired_delete(struct job *job, const struct gang_group *stored, const char *why)
{
    struct gang_write *write = start_write(job, GANG_DELETE, stored, why);
    write->routine = stored->held_since != 0;
    write->body =
        arena_json(job->arena, json_pack("{s:{s:s*, s:s*}}", "preconditions", "uid", stored->uid,
                                         "resourceVersion", stored->version));
}
