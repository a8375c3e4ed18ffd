#include "webhook/controller/references.h"

#include "lib/registry/records.h"

#define LIST_TIME (2 * MINUTE)
#define SHELF_LIFE (20 * SECOND)
#define SHORTEST_WAIT (2 * SECOND)
#define LONGEST_WAIT HOUR

enum { NAMESPACES = 256, BLOCKED_GROUPS = 4096 };

struct block {
    millis since, next_look;
};

struct references references_new(void)
{
    return (struct references){memo_new(NAMESPACES, SHELF_LIFE), memo_new(BLOCKED_GROUPS, DAY)};
}

void references_free(struct references *references)
{
    memo_free(references->listings);
    memo_free(references->blocked);
}

const json_t *references_recall(const struct references *references, struct arena *arena,
                                const char *namespace, millis since)
{
    const void *listing = NULL;
    memo_get(references->listings, arena, namespace, &listing);
    return json_integer_value(json_at(listing, "started")) > since ? listing : NULL;
}

static void note_pod(void *listing, const json_t *object)
{
    ARENA(arena);
    const struct spark_pod *pod = records_read_pod(arena, object);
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
    json_t *listing = arena_json(arena, json_pack("{s:I}", "started", (json_int_t)clock_now()));
    if (!kube_list(client, &query, clock_now() + LIST_TIME, note_pod, listing, error))
        return fail_in(error, "listing the pods of namespace %s", namespace);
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
