/*
 * Why a group is still Pending. Volcano's capacity and proportion plugins enqueue it only if
 *
 *     allocated + reserved - elastic + its minResources <= capability
 *
 * in its queue and in each ancestor. Reserved is what enqueued groups have been promised and have
 * not taken yet. Elastic is what they hold beyond their own minResources.
 */
#include "webhook/commands/doctor/exam.h"

#include "lib/base/text.h"

/* Of a queue and everything below it. */
struct usage {
    const struct gang_queue *queue;
    struct usage *parent;
    struct resources allocated, reserved, elastic;
    struct resources left_over; /* The part that is held by groups that can go. */
};

struct ledger {
    struct exam *exam;
    struct gang_capacity capacity; /* As the scheduler sees it. */
    struct usage *usages;          /* One for each of its queues. */
};

static struct resources less(struct arena *arena, struct resources a, struct resources b)
{
    return resources_add(arena, a, -1, b);
}

static struct resources reserved_by(struct arena *arena, const struct roster *roster)
{
    const struct gang_group *group = roster->group;
    bool promised =
        text_is(group->phase, "Inqueue") ||
        (text_is(group->phase, "Running") && (json_int_t)roster->bound >= group->min_member);
    return promised ? less(arena, group->min_resources, roster->allocated) : (struct resources){0};
}

static struct resources elastic_of(struct arena *arena, const struct roster *roster)
{
    return less(arena, roster->allocated, roster->group->min_resources);
}

struct resources roster_quota(struct arena *arena, const struct roster *roster)
{
    return less(arena, resources_add(arena, roster->allocated, 1, reserved_by(arena, roster)),
                elastic_of(arena, roster));
}

static struct usage *usage_of(const struct ledger *ledger, const char *queue)
{
    for (size_t i = 0; i < ledger->capacity.queues.count; i++)
        if (text_is(ledger->usages[i].queue->name, queue))
            return &ledger->usages[i];
    return NULL;
}

static void open_ledger(struct ledger *ledger, struct exam *exam)
{
    struct list queues = exam->capacity->queues;
    bool hierarchical = volcano_is_hierarchical(&exam->volcano);
    *ledger = (struct ledger){exam,
                              {true, .nodes = exam->capacity->nodes},
                              arena_alloc(exam->arena, queues.count, sizeof(struct usage))};
    for (size_t i = 0; i < queues.count; i++) {
        struct gang_queue *queue = ARENA_NEW(exam->arena, struct gang_queue);
        *queue = *(const struct gang_queue *)queues.items[i];
        queue->parent = hierarchical ? queue->parent : NULL;
        ledger->usages[i].queue = queue;
        list_append(exam->arena, &ledger->capacity.queues, queue);
    }
    for (size_t i = 0; i < queues.count; i++)
        ledger->usages[i].parent = usage_of(ledger, ledger->usages[i].queue->parent);
}

static void enter(const struct ledger *ledger, const struct roster *roster)
{
    struct exam *exam = ledger->exam;
    struct arena *arena = exam->arena;
    const struct gang_group *group = roster->group;
    const struct roster *examined =
        survey_roster(&exam->survey, GANG_VOLCANO, group->namespace, group->name);
    struct resources reserved = reserved_by(arena, roster);
    struct resources elastic = elastic_of(arena, roster);
    struct usage *usage = usage_of(ledger, group->queue);
    for (int depth = 0; usage && depth < GANG_QUEUE_DEPTH; usage = usage->parent, depth++) {
        usage->allocated = resources_add(arena, usage->allocated, 1, roster->allocated);
        usage->reserved = resources_add(arena, usage->reserved, 1, reserved);
        usage->elastic = resources_add(arena, usage->elastic, 1, elastic);
        if (examined && examined->left_over)
            usage->left_over =
                resources_add(arena, usage->left_over, 1, roster_quota(arena, roster));
    }
}

static quantity taken(const struct usage *usage, const char *resource)
{
    return resources_get(usage->allocated, resource) + resources_get(usage->reserved, resource) -
           resources_get(usage->elastic, resource);
}

/* One resource of which one queue has too little left. */
struct shortage {
    const struct usage *usage;
    const struct amount *need;
    struct gang_ceiling ceiling;
    quantity missing;
};

static bool is_own_limit(struct shortage shortage)
{
    return text_is(shortage.ceiling.queue, shortage.usage->queue->name);
}

/* A queue inherits its ancestors' limits, so the one to name is the one that sets its own. */
static struct shortage find_shortage(const struct ledger *ledger, const struct gang_group *group)
{
    struct shortage found = {0};
    const struct usage *usage = usage_of(ledger, group->queue);
    for (int depth = 0; usage && depth < GANG_QUEUE_DEPTH; usage = usage->parent, depth++) {
        for (size_t i = 0; i < group->min_resources.count; i++) {
            const struct amount *need = &group->min_resources.items[i];
            struct shortage shortage = {
                usage, need, gang_ceiling(&ledger->capacity, usage->queue->name, need->name)};
            shortage.missing = taken(usage, need->name) + need->value - shortage.ceiling.value;
            if (shortage.missing > 0 && is_own_limit(shortage))
                return shortage;
            if (shortage.missing > 0 && found.usage != usage)
                found = shortage;
        }
    }
    return found;
}

static const char *term(struct arena *arena, const char *sign, struct resources resources,
                        const char *resource, const char *meaning)
{
    quantity value = resources_get(resources, resource);
    return value ? arena_printf(arena, " %s %s %s", sign, resources_format(arena, resource, value),
                                meaning)
                 : "";
}

/* "queue parent: 16 cpu allocated + 16 needed > capability 30" */
static const char *arithmetic(struct arena *arena, struct shortage shortage)
{
    const struct usage *usage = shortage.usage;
    const char *name = shortage.need->name;
    const char *limit = resources_format(arena, name, shortage.ceiling.value);
    if (is_own_limit(shortage))
        limit = arena_printf(arena, "capability %s", limit);
    else
        limit = arena_printf(arena, "the %s that %s after other queues' guarantees", limit,
                             shortage.ceiling.queue ? "its parent has" : "the nodes have");
    return arena_printf(arena, "queue %s: %s %s allocated%s%s + %s needed > %s", usage->queue->name,
                        resources_format(arena, name, resources_get(usage->allocated, name)), name,
                        term(arena, "+", usage->reserved, name, "reserved"),
                        term(arena, "-", usage->elastic, name, "elastic"),
                        resources_format(arena, name, shortage.need->value), limit);
}

static bool is_below(const struct usage *usage, const struct usage *ancestor)
{
    for (int depth = 0; usage && depth < GANG_QUEUE_DEPTH; usage = usage->parent, depth++)
        if (usage->parent == ancestor)
            return true;
    return false;
}

/* The leaf queue whose reservations are furthest above its share, if the claimant is below its. */
static const struct usage *find_borrower(const struct ledger *ledger, const struct usage *claimant,
                                         struct shortage shortage)
{
    const char *resource = shortage.need->name;
    if (taken(claimant, resource) >= resources_get(claimant->queue->deserved, resource))
        return NULL;
    ARENA(arena);
    const struct usage *found = NULL;
    quantity most = 0;
    for (size_t i = 0; i < ledger->capacity.queues.count; i++) {
        const struct usage *usage = &ledger->usages[i];
        const struct gang_queue *queue = usage->queue;
        quantity excess = taken(usage, resource) - resources_get(queue->deserved, resource);
        if (excess > most && queue->reclaimable && gang_mode_parse(queue->mode) != GANG_ELASTIC &&
            is_below(usage, shortage.usage) &&
            !gang_queue_check(arena, &ledger->capacity, queue->name).cause) {
            found = usage;
            most = excess;
        }
    }
    return found;
}

/* What would free it: the rest of the message, and the fix. */
struct remedy {
    const char *reason, *fix;
};

static struct remedy give_way(const struct ledger *ledger, struct arena *arena,
                              const struct usage *borrower, const char *resource)
{
    const char *annotation = GANG_MODE_ANNOTATION "=elastic";
    const struct gang_queue *queue = borrower->queue;
    return (struct remedy){
        arena_printf(arena,
                     "the jobs of queue %s reserve %s %s, above its deserved %s, and a group that "
                     "is not enqueued cannot reclaim; with elastic reservations there, which "
                     "spark-gang applies, they give executors back",
                     queue->name, resources_format(arena, resource, taken(borrower, resource)),
                     resource,
                     resources_format(arena, resource, resources_get(queue->deserved, resource))),
        kubectl(&ledger->exam->findings, NULL, "annotate", "--overwrite",
                resource_name(arena, survey_resource(KIND_QUEUES)), queue->name, annotation)};
}

static struct remedy find_remedy(const struct ledger *ledger, struct arena *arena,
                                 const struct gang_group *group, struct shortage shortage)
{
    const char *resource = shortage.need->name;
    if (shortage.need->value > shortage.ceiling.value)
        return (struct remedy){"it would not fit even if nothing else ran",
                               "submit the job with fewer or smaller pods, or raise that limit"};
    quantity left_over = resources_get(shortage.usage->left_over, resource);
    if (left_over >= shortage.missing)
        return (struct remedy){arena_printf(arena, "groups that are left over hold %s of that",
                                            resources_format(arena, resource, left_over)),
                               "apply the fixes for duplicate, orphaned and finished groups"};
    const struct usage *borrower = find_borrower(ledger, usage_of(ledger, group->queue), shortage);
    if (borrower)
        return give_way(ledger, arena, borrower, resource);
    return (struct remedy){arena_printf(arena, "it starts once other jobs there free %s %s",
                                        resources_format(arena, resource, shortage.missing),
                                        resource),
                           "wait, raise that limit, or annotate the job " GANG_MODE_ANNOTATION
                           "=elastic so that it starts with fewer executors"};
}

static void explain_wait(const struct ledger *ledger, const struct gang_group *group)
{
    ARENA(arena);
    struct exam *exam = ledger->exam;
    struct finding finding = {CHECK_PENDING_GROUP, SEVERITY_WARNING, object_of_group(arena, group)};
    struct shortage shortage = find_shortage(ledger, group);
    if (shortage.usage) {
        struct remedy remedy = find_remedy(ledger, arena, group, shortage);
        if (shortage.need->value > shortage.ceiling.value)
            finding.severity = SEVERITY_ERROR;
        finding.message = arena_printf(arena, "%s; %s", arithmetic(arena, shortage), remedy.reason);
        finding.fix = remedy.fix;
    } else if ((time(NULL) - group->created) * SECOND >= exam->settings.orphan_age) {
        finding.message =
            "it is still not enqueued although its queue has room; Volcano's "
            "scheduler may be down, or another plugin may refuse it, as its Events say";
        finding.fix =
            kubectl(&exam->findings, group->namespace, "describe",
                    resource_name(arena, survey_resource(KIND_VOLCANO_GROUPS)), group->name);
    }
    if (finding.message)
        findings_add(&exam->findings, finding);
}

static bool is_waiting(const struct exam *exam, const struct roster *roster)
{
    ARENA(arena);
    const struct gang_group *group = roster->group;
    return exam_covers(exam, roster) && group->scheduler == GANG_VOLCANO &&
           text_is(text_or(group->phase, "Pending"), "Pending") && !roster->bound &&
           !roster->left_over && !group->held_since &&
           !gang_queue_check(arena, exam->capacity, group->queue).cause;
}

static void explain_waits(struct exam *exam, const struct survey *everything, struct list waiting)
{
    struct ledger ledger;
    open_ledger(&ledger, exam);
    for (const struct roster *roster = everything->rosters; roster; roster = roster->hh.next)
        if (roster->group && roster->group->scheduler == GANG_VOLCANO)
            enter(&ledger, roster);
    for (size_t i = 0; i < waiting.count; i++)
        explain_wait(&ledger, waiting.items[i]);
}

/* Queues span namespaces, so what is in them cannot be told from one. */
static void explain_across_namespaces(struct exam *exam, struct list waiting)
{
    AUTO(survey_free) struct survey everything = {exam->arena, exam->survey.client};
    struct error error = {0};
    bool read = survey_take(&everything, true, &error);
    enum cluster_kind kind = survey_knows(&everything, KIND_PODS) ? KIND_VOLCANO_GROUPS : KIND_PODS;
    if (read && survey_knows(&everything, kind))
        explain_waits(exam, &everything, waiting);
    else
        exam_skip(exam, "list", survey_resource(kind), NULL, read ? NULL : &error,
                  arena_printf(exam->arena, "pending-group, for %s%s",
                               object_of_group(exam->arena, waiting.items[0]),
                               waiting.count > 1 ? " and others" : ""));
}

void check_enqueue(struct exam *exam)
{
    if (!exam->capacity->queues_known || !survey_knows(&exam->survey, KIND_PODS) ||
        (exam->volcano.conf && !volcano_runs(&exam->volcano, "enqueue")))
        return;
    struct list waiting = {0};
    for (const struct roster *roster = exam->survey.rosters; roster; roster = roster->hh.next)
        if (is_waiting(exam, roster))
            list_append(exam->arena, &waiting, roster->group);
    if (waiting.count && exam->survey.namespace)
        explain_across_namespaces(exam, waiting);
    else if (waiting.count)
        explain_waits(exam, &exam->survey, waiting);
}
