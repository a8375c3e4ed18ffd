#include "webhook/controller/writer.h"

#include "lib/base/log.h"
#include "lib/base/metrics.h"
#include "lib/base/text.h"

#include <stdatomic.h>

static const struct metric writes = {
    METRIC_COUNTER, "spark_gang_group_writes_total", "Writes to PodGroups.", {"action", "result"}};
static const struct metric audited = {
    METRIC_COUNTER, "spark_gang_audit_total", "What audit mode would have done.", {"action"}};

static const struct {
    const char *name, *method, *done;
} actions[] = {
    [GANG_CREATE] = {"create", "POST", "group created"},
    [GANG_UPDATE] = {"update", "PATCH", "group updated"},
    [GANG_DELETE] = {"delete", "DELETE", "group deleted"},
};

void audit_count(const char *action)
{
    metric_add(&audited, action, NULL, 1);
}

static void log_write_of(const char *message, const struct gang_write *write)
{
    ARENA(arena);
    log_info(message, "action", actions[write->action].name, "namespace", write->namespace, "group",
             write->name, "why", write->why, "object",
             write->action == GANG_DELETE ? NULL : json_format(arena, write->body));
}

static const struct kube_resource *resource_of(const struct gang_write *write)
{
    return cluster_kinds[kind_of_groups(write->scheduler)].query.resource;
}

static bool send_write(const struct backend *backend, const struct gang_write *write,
                       millis deadline, struct error *error)
{
    ARENA(arena);
    const char *name = write->action == GANG_CREATE ? NULL : write->name;
    struct kube_call call = {actions[write->action].method,
                             kube_path(arena, resource_of(write), write->namespace, name),
                             write->body, .deadline = deadline};
    return kube_send(backend->client, &call, NULL, error);
}

static void count_one(void *count, const json_t *object)
{
    (void)object;
    ++*(int *)count;
}

static bool has_room_to_hold(const struct backend *backend, const struct gang_write *write,
                             int unlisted, millis deadline, struct error *error)
{
    struct kube_query query = {resource_of(write),         write->namespace,
                               GANG_HOLDING_LABEL "=true", .shape = SHAPE({"kind"}),
                               .metadata_only = true,      .source = KUBE_MEMORY_WHOLE};
    int count = unlisted;
    if (!kube_list(backend->client, &query, deadline, count_one, &count, error))
        return false;
    /* An exact count can be slow, so it is taken only where a moment's lag could matter. */
    if (count >= HOLDING_GROUPS_PER_NAMESPACE / 2 && count < HOLDING_GROUPS_PER_NAMESPACE) {
        query.source = KUBE_ETCD;
        count = unlisted;
        if (!kube_list(backend->client, &query, deadline, count_one, &count, error))
            return false;
    }
    return count < HOLDING_GROUPS_PER_NAMESPACE ||
           fail(error, "the namespace has its limit of %d holding groups",
                HOLDING_GROUPS_PER_NAMESPACE);
}

static bool create_holding(const struct backend *backend, const struct gang_write *write,
                           millis deadline, struct error *error)
{
    static atomic_int under_way;
    int others = atomic_fetch_add(&under_way, 1);
    bool created = has_room_to_hold(backend, write, others, deadline, error) &&
                   send_write(backend, write, deadline, error);
    atomic_fetch_sub(&under_way, 1);
    return created;
}

enum write_result writer_apply(const struct backend *backend, const struct gang_write *write,
                               millis deadline, struct error *error)
{
    const char *action = actions[write->action].name;
    if (backend->audit || !backend->client) {
        if (backend->audit)
            audit_count(action);
        log_write_of(backend->audit ? "audit: would write group" : "would write group", write);
        return WRITE_DONE;
    }

    bool creates = write->action == GANG_CREATE;
    if ((creates && write->holding ? create_holding : send_write)(backend, write, deadline,
                                                                  error)) {
        metric_add(&writes, action, "ok", 1);
        log_write_of(actions[write->action].done, write);
        return WRITE_DONE;
    }
    bool stale = error->status == HTTP_CONFLICT || (error->status == HTTP_NOT_FOUND && !creates);
    metric_add(&writes, action, stale ? "conflict" : "error", 1);
    fail_in(error, "cannot %s PodGroup %s/%s", action, write->namespace, write->name);
    return stale ? WRITE_STALE : WRITE_FAILED;
}
