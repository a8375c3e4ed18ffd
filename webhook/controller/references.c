#include "webhook/controller/references.h"

#include "lib/registry/records.h"

#define LIST_TIME (2 * MINUTE)
#define SHELF_LIFE (20 * SECOND)
#define PAUSE_PER_PAGE (2 * SECOND)
#define LONGEST_PAUSE (10 * MINUTE)
#define SHORTEST_WAIT (2 * SECOND)
#define LONGEST_WAIT HOUR

enum { NAMESPACES = 256, BLOCKED_GROUPS = 4096 };

struct block {
    millis since, next_look;
};

struct references references_new(void)
{
    return (struct references){memo_new(NAMESPACES, SHELF_LIFE),
                               memo_new(NAMESPACES, 2 * LONGEST_PAUSE),
                               memo_new(BLOCKED_GROUPS, DAY)};
}

void references_free(struct references *references)
{
    memo_free(references->listings);
    memo_free(references->next_lists);
    memo_free(references->blocked);
}

const json_t *references_recall(const struct references *references, struct arena *arena,
                                const char *namespace, millis since)
{
    const void *listing = NULL;
    memo_get(references->listings, arena, namespace, &listing);
    return json_integer_value(json_at(listing, "started")) > since ? listing : NULL;
}

millis references_pause(const struct references *references, const char *namespace)
{
    ARENA(arena);
    const void *next = &(millis){0};
    memo_get(references->next_lists, arena, namespace, &next);
    return *(const millis *)next - clock_now();
}

/* The more pages a list takes, the more deletions are to share it. */
static void plan_next_list(const struct references *references, const char *namespace,
                           json_int_t pods)
{
    ARENA(arena);
    millis pause = PAUSE_PER_PAGE * (1 + pods / KUBE_PAGE_SIZE);
    pause = clock_jitter(pause < LONGEST_PAUSE ? pause : LONGEST_PAUSE);
    memo_put(references->next_lists, namespace, arena,
             ARENA_MAKE(arena, millis, clock_now() + pause));
}

static void note_pod(void *listing, const json_t *object)
{
    ARENA(arena);
    const struct spark_pod *pod = records_read_pod(arena, object);
    json_t *count = json_at(listing, "count");
    json_integer_set(count, json_integer_value(count) + 1);
    registry_each_scheduler(scheduler) {
        const char *group = scheduler_group_of(scheduler, pod->marks);
        if (group && spark_pod_is_live(pod))
            json_put(listing, json_string(pod->name), scheduler->title, group);
    }
}

bool references_list(const struct references *references, struct kube_client *client,
                     const char *namespace, struct error *error)
{
    struct kube_query query = kinds_of_pods(SPARK_EXECUTOR)->store.query;
    query.namespace = namespace;
    query.labels = NULL;
    query.metadata_only = true;
    ARENA(arena);
    json_t *listing =
        arena_json(arena, json_pack("{s:I, s:i}", "started", (json_int_t)clock_now(), "count", 0));
    if (!kube_list(client, &query, clock_now() + LIST_TIME, note_pod, listing, error))
        return fail_in(error, "listing the pods of namespace %s", namespace);
    plan_next_list(references, namespace, json_integer_value(json_at(listing, "count")));
    memo_put(references->listings, namespace, arena, listing);
    return true;
}

const char *references_find(const json_t *listing, const struct group *group)
{
    return json_text(listing, group->scheduler->title, group->name);
}

static struct block block_of(const struct references *references, const struct group *group)
{
    ARENA(arena);
    const void *block = &(struct block){clock_now(), clock_now()};
    memo_get(references->blocked, arena, group->uid, &block);
    return *(const struct block *)block;
}

void references_note_block(const struct references *references, const struct group *group)
{
    ARENA(arena);
    struct block block = block_of(references, group);
    millis wait = clock_now() - block.since + SHORTEST_WAIT;
    block.next_look = clock_now() + (wait < LONGEST_WAIT ? wait : LONGEST_WAIT);
    memo_put(references->blocked, group->uid, arena, ARENA_COPY(arena, block));
}

millis references_wait(const struct references *references, const struct group *group)
{
    return block_of(references, group).next_look - clock_now();
}
