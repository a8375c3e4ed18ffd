#include "webhook/commands/doctor/survey.h"

#include "lib/base/text.h"
#include "lib/base/thread.h"

#include <semaphore.h>
#include <string.h>

enum { MANY_OBJECTS = 500 };

/* One kind's list, which has a thread and an arena to itself. */
struct reading {
    const struct survey *survey;
    enum cluster_kind kind;
    struct arena *arena;
    struct list pods; /* The live ones. */
    sem_t *answered;  /* Posted, and forgotten, once the server has fixed the list's contents. */
    bool succeeded, from_cache;
    struct error error;
};

static const void *read_other_pod(const struct store_kind *kind, struct arena *arena,
                                  const json_t *object, struct store_keys *keys)
{
    (void)kind;
    const struct spark_pod *pod = spark_pod_read(arena, object);
    *keys = (struct store_keys){pod->namespace, pod->uid, {pod->name}};
    return pod;
}

static const struct store_kind other_pods = {"other_pods", .read = read_other_pod};

const struct kube_resource *survey_resource(enum cluster_kind kind)
{
    return cluster_kinds[kind].query.resource;
}

static void keep_pod(struct reading *reading, const json_t *object)
{
    ARENA(scratch);
    const struct survey *survey = reading->survey;
    const struct spark_pod *pod = spark_pod_read(reading->arena, object);
    if (spark_pod_is_live(pod))
        list_append(reading->arena, &reading->pods, pod);
    if (pod->finished && pod->role != SPARK_DRIVER)
        return;
    struct store *store = pod->role == SPARK_NO_ROLE
                              ? survey->other_pods
                              : cluster_store(survey->cluster, kind_of_pods(pod->role));
    /* The store would turn most executors away too, but only after reading them again. */
    const struct spark_pod *sample =
        pod->role == SPARK_EXECUTOR ? store_get(store, scratch, BY_NAME, pod->namespace, pod->run)
                                    : NULL;
    if (!sample || gang_pod_better(pod, sample))
        store_put(store, object);
}

static void note_answer(struct reading *reading)
{
    if (reading->answered)
        sem_post(reading->answered);
    reading->answered = NULL;
}

static void keep(void *context, const json_t *object)
{
    struct reading *reading = context;
    note_answer(reading);
    if (reading->kind == KIND_PODS)
        keep_pod(reading, object);
    else
        store_put(cluster_store(reading->survey->cluster, reading->kind), object);
}

/* A namespace's own users may get it, but not list it. */
static bool get_namespace(struct reading *reading, millis deadline)
{
    const struct survey *survey = reading->survey;
    struct kube_call call = {.path = kube_path(reading->arena, survey_resource(KIND_NAMESPACES),
                                               NULL, survey->namespace),
                             .deadline = deadline};
    const json_t *object = kube_send_json(survey->client, reading->arena, &call, &reading->error);
    if (object)
        keep(reading, object);
    return object;
}

/* Rights are checked before existence, but anyone may ask whether an API is there at all. */
static void note_if_absent(struct reading *reading, millis deadline)
{
    struct error error = {0};
    struct kube_call call = {.path = survey_resource(reading->kind)->api, .deadline = deadline};
    if (!kube_send(reading->survey->client, &call, NULL, &error) && error.status == HTTP_NOT_FOUND)
        reading->error = error;
}

/* Most of the time of a long list is the API server's, decoding what it gets from etcd. */
static bool is_long(struct reading *reading, const struct kube_query *query, millis deadline)
{
    struct arena *arena = reading->arena;
    const char *path = kube_path(arena, query->resource, query->namespace, NULL);
    struct kube_call call = {.path = arena_printf(arena, "%s?limit=1", path), .deadline = deadline};
    const json_t *page = kube_send_json(reading->survey->client, arena, &call, &(struct error){0});
    return json_integer_value(json_at(page, "metadata", "remainingItemCount")) >= MANY_OBJECTS;
}

static void *read_kind(void *context)
{
    struct reading *reading = context;
    const struct survey *survey = reading->survey;
    millis deadline = clock_now() + SURVEY_TIME;
    struct kube_query query = cluster_kinds[reading->kind].query;
    query.labels = NULL; /* For each selector, the API server may decode every pod again. */
    if (reading->kind < KIND_QUEUES) {
        query.namespace = survey->namespace;
        reading->from_cache = is_long(reading, &query, deadline);
        query.source = reading->from_cache ? KUBE_MEMORY_PAGED : KUBE_ETCD;
    }
    if (reading->kind == KIND_NAMESPACES && survey->namespace)
        reading->succeeded = get_namespace(reading, deadline);
    else
        reading->succeeded =
            kube_list(survey->client, &query, deadline, keep, reading, &reading->error);
    if (!reading->succeeded && reading->error.status == HTTP_FORBIDDEN)
        note_if_absent(reading, deadline);
    note_answer(reading);
    return NULL;
}

static const char *roster_key(struct arena *arena, enum gang_scheduler scheduler,
                              const char *namespace, const char *name)
{
    return arena_printf(arena, "%d/%s/%s", scheduler, namespace, name);
}

struct roster *survey_roster(const struct survey *survey, enum gang_scheduler scheduler,
                             const char *namespace, const char *name)
{
    ARENA(arena);
    struct roster *roster = NULL;
    if (name) {
        const char *key = roster_key(arena, scheduler, namespace, name);
        HASH_FIND_STR(survey->rosters, key, roster);
    }
    return roster;
}

static struct roster *open_roster(struct survey *survey, enum gang_scheduler scheduler,
                                  const char *namespace, const char *name)
{
    struct roster *roster = survey_roster(survey, scheduler, namespace, name);
    if (!roster) {
        const char *key = roster_key(survey->arena, scheduler, namespace, name);
        roster = ARENA_NEW(survey->arena, struct roster);
        HASH_ADD_KEYPTR(hh, survey->rosters, key, strlen(key), roster);
    }
    return roster;
}

static void join(struct survey *survey, struct roster *roster, const struct spark_pod *pod)
{
    roster->members++;
    roster->executors += pod->role == SPARK_EXECUTOR;
    roster->strangers += pod->role == SPARK_NO_ROLE;
    roster->bound += pod->bound;
    if (pod->bound)
        roster->allocated = resources_add(survey->arena, roster->allocated, 1, pod->requests);
    if (pod->role == SPARK_NO_ROLE)
        return;
    roster->wanted |= survey_wants_pod(survey, pod);
    if (!roster->spark_pod || pod->role < roster->spark_pod->role)
        roster->spark_pod = pod;
}

static void enrol(struct survey *survey, struct list pods)
{
    for (size_t i = 0; i < pods.count; i++) {
        const struct spark_pod *pod = pods.items[i];
        if (pod->role != SPARK_NO_ROLE)
            list_append(survey->arena, &survey->pods, pod);
        for (enum gang_scheduler scheduler = 0; scheduler < GANG_YUNIKORN; scheduler++) {
            const char *name = gang_group_named(scheduler, pod->marks);
            if (name)
                join(survey, open_roster(survey, scheduler, pod->namespace, name), pod);
        }
    }
}

static bool conclude(struct survey *survey, struct reading *reading, struct error *error)
{
    int status = reading->error.status;
    if (reading->succeeded) {
        survey->may_lag |= reading->from_cache;
        enrol(survey, reading->pods);
        return true;
    }
    /* Only a CRD can be absent. For a namespace it means a mistyped name. */
    if (status == HTTP_FORBIDDEN ||
        (status == HTTP_NOT_FOUND && reading->kind != KIND_NAMESPACES)) {
        survey->refusals[reading->kind] = status;
        return true;
    }
    *error = reading->error;
    return fail_in(error, "reading %s", survey_resource(reading->kind)->plural);
}

/*
 * All at once, except that the lists of groups are begun first: against an older list of pods or
 * applications, a new job's group would look left over.
 */
static bool read_kinds(struct survey *survey, enum cluster_kind last, struct error *error)
{
    struct reading readings[CLUSTER_KINDS];
    pthread_t threads[CLUSTER_KINDS];
    size_t count = 0;
    sem_t answered;
    sem_init(&answered, 0, 0);
    for (enum cluster_kind kind = 0; kind <= last; kind++) {
        if (kind == KIND_EXECUTORS || kind == KIND_QUOTAS)
            continue;
        ARENA(arena);
        arena_hold(survey->arena, arena);
        bool first = kind < KIND_PODS;
        readings[count] =
            (struct reading){survey, kind, arena, .answered = first ? &answered : NULL};
        threads[count] = thread_start("survey", read_kind, &readings[count]);
        count++;
        while (first && sem_wait(&answered))
            continue; /* Interrupted. */
    }
    bool succeeded = true;
    for (size_t i = 0; i < count; i++) {
        pthread_join(threads[i], NULL);
        succeeded = succeeded && conclude(survey, &readings[i], error);
    }
    sem_destroy(&answered);
    return succeeded;
}

bool survey_take(struct survey *survey, bool usage_only, struct error *error)
{
    survey->cluster = cluster_new(NULL, NULL);
    survey->other_pods = store_new(&other_pods, NULL, NULL);
    if (!read_kinds(survey, usage_only ? KIND_PODS : CLUSTER_KINDS - 1, error))
        return false;
    for (enum gang_scheduler scheduler = 0; scheduler < GANG_YUNIKORN; scheduler++) {
        struct list stored = survey_all(survey, survey->arena, kind_of_groups(scheduler));
        for (size_t i = 0; i < stored.count; i++) {
            const struct gang_group *group = stored.items[i];
            open_roster(survey, scheduler, group->namespace, group->name)->group = group;
        }
    }
    return true;
}

void survey_free(struct survey *survey)
{
    HASH_CLEAR(hh, survey->rosters);
    if (survey->other_pods)
        store_free(survey->other_pods);
    cluster_free(&survey->cluster);
}

struct list survey_all(const struct survey *survey, struct arena *arena, enum cluster_kind kind)
{
    return store_all(cluster_store(survey->cluster, kind), arena);
}

bool survey_wants(const struct survey *survey, const char *name)
{
    return !survey->job || text_is(name, survey->job);
}

bool survey_wants_pod(const struct survey *survey, const struct spark_pod *pod)
{
    return survey_wants(survey, pod->app) || survey_wants(survey, pod->run) ||
           survey_wants(survey, pod->role == SPARK_DRIVER ? pod->name : pod->owner);
}
