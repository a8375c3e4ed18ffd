#include "webhook/controller/writer.h"

#include "lib/base/log.h"
#include "lib/base/metrics.h"
#include "lib/base/throttle.h"

METRIC(writes, METRIC_COUNTER, "spark_gang_group_writes_total", "Writes to PodGroups.",
       {"action", "result"},
       {METRIC_VALUES("create", "update", "delete"), METRIC_VALUES(WRITE_RESULTS)});
METRIC(audited, METRIC_COUNTER, "spark_gang_audit_total", "What audit mode would have done.",
       {"action"}, {METRIC_VALUES("patch", "deny", WRITE_ACTIONS)});

static const struct {
    const char *name, *method, *logged, *told;
    struct notice_code code;
} actions[] = {
    [ACTION_CREATE] =
        {"create", "POST", "group created", "created", {"GroupCreated", SEVERITY_INFO}},
    [ACTION_UPDATE] =
        {"update", "PATCH", "group updated", "corrected", {"GroupCorrected", SEVERITY_INFO}},
    [ACTION_EMPTY] =
        {"update", "PATCH", "group updated", "corrected", {"GroupCorrected", SEVERITY_INFO}},
    [ACTION_DELETE] =
        {"delete", "DELETE", "group deleted", "deleted", {"GroupDeleted", SEVERITY_INFO}},
};

/* A decision's write, as the API server is to get it. */
struct group_write {
    const struct cluster *cluster;
    const struct group *group;
    const struct kube_resource *resource;
    struct kube_call call;
};

const char *writer_action_name(enum action action)
{
    return text_or(actions[action].name, "none");
}

void writer_count_audit(const char *action)
{
    metric_add(&audited, action, NULL, 1);
}

static struct group_write render(struct arena *arena, const struct cluster *cluster,
                                 const struct decision *decision, millis deadline)
{
    const struct group_rules *rules = decision->scheduler->groups;
    const struct group *stored = decision->stored;
    const struct group *group = stored ? stored : decision->wanted;
    const json_t *body;
    if (decision->action == ACTION_DELETE)
        body = arena_json(arena, json_pack("{s:{s:s*, s:s*}}", "preconditions", "uid", group->uid,
                                           "resourceVersion", group->version));
    else
        body = group_request_body(arena, stored, decision->wanted);
    const char *path =
        kube_path(arena, &rules->kind.resource, group->namespace, stored ? group->name : NULL);
    return (struct group_write){
        cluster,
        group,
        &rules->kind.resource,
        {actions[decision->action].method, path, body, .deadline = deadline}};
}

static void log_write_of(struct arena *arena, const char *message, const struct decision *decision,
                         const struct group_write *write)
{
    log_info(message, "action", actions[decision->action].name, "namespace",
             write->group->namespace, "group", write->group->name, "why", decision->why, "object",
             decision->action == ACTION_DELETE ? NULL : json_format(arena, write->call.body));
}

static void count_one(void *count, const json_t *object)
{
    (void)object;
    ++*(int *)count;
}

static bool has_room_to_hold(const struct group_write *write, int unlisted, struct error *error)
{
    struct kube_query query = {write->resource,       write->group->namespace,
                               HOLDING_LABEL "=true", .shape = SHAPE({"kind"}),
                               .metadata_only = true, .source = KUBE_MEMORY_WHOLE};
    int count = unlisted;
    if (!kube_list(write->cluster->client, &query, write->call.deadline, count_one, &count, error))
        return false;
    /* An exact count can be slow, so it is taken only where a moment's lag could matter. */
    if (count >= HOLDING_GROUPS_PER_NAMESPACE / 2 && count < HOLDING_GROUPS_PER_NAMESPACE) {
        query.source = KUBE_ETCD;
        count = unlisted;
        if (!kube_list(write->cluster->client, &query, write->call.deadline, count_one, &count,
                       error))
            return false;
    }
    return count < HOLDING_GROUPS_PER_NAMESPACE ||
           fail(error, "the namespace has its limit of %d holding groups",
                HOLDING_GROUPS_PER_NAMESPACE);
}

static bool is_far_from_limit(const struct group_write *write, int unlisted)
{
    ARENA(arena);
    struct list cached = {0};
    bool is_whole = store_select(
        cluster_store(write->cluster, kinds_find(RECORD_GROUP, write->group->scheduler)), arena,
        BY_HOLDING, write->group->namespace, HOLDING_LABEL, &cached);
    return is_whole && (int)cached.count + unlisted < HOLDING_GROUPS_PER_NAMESPACE / 4;
}

static bool create_holding(const struct group_write *write, struct error *error)
{
    static struct flights under_way = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER};
    struct flight flight = {.key = write->group->namespace};
    int others = flight_join(&under_way, &flight);
    int unseen = cluster_expect_holding(write->cluster, write->group);
    bool created =
        (is_far_from_limit(write, others + unseen) || has_room_to_hold(write, others, error)) &&
        kube_send(write->cluster->client, &write->call, NULL, error);
    flight_end(&under_way, &flight);
    return created;
}

enum write_result writer_apply(const struct cluster *cluster, const struct decision *decision,
                               millis deadline, struct error *error)
{
    ARENA(arena);
    struct group_write write = render(arena, cluster, decision, deadline);
    const char *action = actions[decision->action].name;
    bool audit = cluster->settings->audit;
    if (audit)
        writer_count_audit(action);
    if (audit || !cluster->client) {
        log_write_of(arena, audit ? "audit: would write group" : "would write group", decision,
                     &write);
        return WRITE_DONE;
    }

    bool creates = decision->action == ACTION_CREATE;
    bool written = creates && write.group->held_since
                       ? create_holding(&write, error)
                       : kube_send(cluster->client, &write.call, NULL, error);
    if (written) {
        metric_add(&writes, action, "ok", 1);
        log_write_of(arena, actions[decision->action].logged, decision, &write);
        return WRITE_DONE;
    }
    bool stale = error->status == HTTP_CONFLICT || (error->status == HTTP_NOT_FOUND && !creates);
    metric_add(&writes, action, stale ? "conflict" : "error", 1);
    fail_in(error, "cannot %s %s", action, group_describe(arena, write.group));
    return stale ? WRITE_STALE : WRITE_FAILED;
}

const struct notice *writer_notice(struct arena *arena, const struct decision *decision)
{
    return ARENA_MAKE(arena, struct notice, &actions[decision->action].code,
                      arena_printf(arena, "%s %s %s: %s", actions[decision->action].told,
                                   decision->scheduler->groups->kind.kind, decision->group_name,
                                   decision->why),
                      .is_news = true);
}
