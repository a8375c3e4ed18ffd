#include "webhook/controller/writer.h"

#include "lib/base/log.h"
#include "lib/base/metrics.h"
#include "lib/base/throttle.h"

METRIC(group_writes, METRIC_COUNTER, "spark_gang_group_writes_total", "Writes to PodGroups.",
       {"action", "result"},
       {METRIC_VALUES("create", "update", "delete"), METRIC_VALUES(WRITE_RESULTS)});
METRIC(gate_writes, METRIC_COUNTER, "spark_gang_gate_writes_total",
       "Writes to gated pods, to the objects that stand for them, and to applications.",
       {"action", "result"}, {METRIC_VALUES(WRITE_ACTIONS), METRIC_VALUES(WRITE_RESULTS)});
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

const char *writer_action_name(enum action action)
{
    return text_or(actions[action].name, "none");
}

void writer_count_audit(const char *action)
{
    metric_add(&audited, action, NULL, 1);
}

/* NULL if the decision's writes are to other objects. */
static const struct group *written_group(const struct decision *decision)
{
    if (decision->writes.count || decision->action == ACTION_NONE)
        return NULL;
    return decision->stored ? decision->stored : decision->wanted;
}

struct list writer_list(struct arena *arena, const struct decision *decision)
{
    const struct group *group = written_group(decision);
    if (!group)
        return decision->writes;
    struct write write = {actions[decision->action].name,
                          actions[decision->action].method,
                          &decision->scheduler->groups->kind,
                          group->namespace,
                          group->name,
                          .why = decision->why};
    if (decision->action == ACTION_DELETE)
        write.body = arena_json(arena, json_pack("{s:{s:s*, s:s*}}", "preconditions", "uid",
                                                 group->uid, "resourceVersion", group->version));
    else
        write.body = group_request_body(arena, decision->stored, decision->wanted);
    struct list writes = {0};
    list_append(arena, &writes, ARENA_COPY(arena, write));
    return writes;
}

static void count_one(void *count, const json_t *object)
{
    (void)object;
    ++*(int *)count;
}

static bool has_room_to_hold(const struct cluster *cluster, const struct group *group, int unlisted,
                             millis deadline, struct error *error)
{
    struct kube_query query = {&group->scheduler->groups->kind.resource,
                               group->namespace,
                               HOLDING_LABEL "=true",
                               .shape = SHAPE({"kind"}),
                               .metadata_only = true,
                               .source = KUBE_MEMORY_WHOLE};
    int count = unlisted;
    if (!kube_list(cluster->client, &query, deadline, count_one, &count, error))
        return false;
    /* An exact count can be slow, so it is taken only where a moment's lag could matter. */
    if (count >= HOLDING_GROUPS_PER_NAMESPACE / 2 && count < HOLDING_GROUPS_PER_NAMESPACE) {
        query.source = KUBE_ETCD;
        count = unlisted;
        if (!kube_list(cluster->client, &query, deadline, count_one, &count, error))
            return false;
    }
    return count < HOLDING_GROUPS_PER_NAMESPACE ||
           fail(error, "the namespace has its limit of %d holding groups",
                HOLDING_GROUPS_PER_NAMESPACE);
}

static bool is_far_from_limit(const struct cluster *cluster, const struct group *group,
                              int unlisted)
{
    ARENA(arena);
    struct list cached = {0};
    bool is_whole = store_select(cluster_store(cluster, kinds_find(RECORD_GROUP, group->scheduler)),
                                 arena, BY_HOLDING, group->namespace, HOLDING_LABEL, &cached);
    return is_whole && (int)cached.count + unlisted < HOLDING_GROUPS_PER_NAMESPACE / 4;
}

static bool create_holding(const struct cluster *cluster, const struct group *group,
                           const struct kube_call *call, struct error *error)
{
    static struct flights under_way = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER};
    struct flight flight = {.key = group->namespace};
    int others = flight_join(&under_way, &flight);
    int unseen = cluster_expect_holding(cluster, group);
    bool created = (is_far_from_limit(cluster, group, others + unseen) ||
                    has_room_to_hold(cluster, group, others, call->deadline, error)) &&
                   kube_send(cluster->client, call, NULL, error);
    flight_end(&under_way, &flight);
    return created;
}

static void log_written(const struct cluster *cluster, const struct decision *decision,
                        const struct write *write)
{
    ARENA(arena);
    bool audit = cluster->settings->audit;
    if (!written_group(decision)) {
        log_info(audit || !cluster->client ? "audit: would write" : "written", "action",
                 write->action, "kind", write->kind->kind, "namespace", write->namespace, "name",
                 write->name, "why", write->why);
        return;
    }
    const char *message = cluster->client ? actions[decision->action].logged : "would write group";
    log_info(audit ? "audit: would write group" : message, "action", write->action, "namespace",
             write->namespace, "group", write->name, "why", write->why, "object",
             decision->action == ACTION_DELETE ? NULL : json_format(arena, write->body));
}

static enum write_result request(const struct cluster *cluster, const struct group *group,
                                 const struct write *write, millis deadline, struct error *error)
{
    ARENA(arena);
    bool creates = text_is(write->method, "POST");
    const char *path =
        kube_path(arena, &write->kind->resource, write->namespace, creates ? NULL : write->name);
    struct kube_call call = {write->method,
                             write->is_of_status ? arena_printf(arena, "%s/status", path) : path,
                             write->body, .deadline = deadline};
    if (creates && group && group->held_since ? create_holding(cluster, group, &call, error)
                                              : kube_send(cluster->client, &call, NULL, error))
        return WRITE_DONE;
    bool is_gone = error->status == HTTP_NOT_FOUND && !creates;
    return is_gone || error->status == HTTP_CONFLICT ? WRITE_STALE : WRITE_FAILED;
}

enum write_result writer_send(const struct cluster *cluster, const struct decision *decision,
                              const struct write *write, millis deadline, struct error *error)
{
    static const char *const results[] = {WRITE_RESULTS};
    ARENA(arena);
    const struct group *group = written_group(decision);
    enum write_result result = WRITE_DONE;
    if (cluster->settings->audit) {
        writer_count_audit(write->action);
    } else if (cluster->client) {
        result = request(cluster, group, write, deadline, error);
        metric_add(group ? &group_writes : &gate_writes, write->action, results[result], 1);
    }
    if (result == WRITE_DONE)
        log_written(cluster, decision, write);
    else if (group)
        fail_in(error, "cannot %s %s", write->action, group_describe(arena, group));
    else if (error->status == HTTP_NOT_FOUND && text_is(write->method, "DELETE"))
        return WRITE_DONE;
    else
        fail_in(error, "cannot write %s %s/%s (%s)", write->kind->kind, write->namespace,
                write->name, write->action);
    return result;
}

static enum write_result make_all(const struct writer *writer, struct error *error)
{
    ARENA(arena);
    struct list writes = writer_list(arena, writer->decision);
    enum write_result worst = WRITE_DONE;
    list_each(const struct write, write, writes)
        if (worst == WRITE_DONE || !write->needs_earlier)
            worst = write_worst(worst, writer->make(writer->context, write, error));
    return worst;
}

enum write_result writer_run(const struct writer *writer, enum view_mode mode, struct error *error)
{
    enum write_result result = WRITE_STALE;
    for (int attempt = 0; result == WRITE_STALE && attempt < writer->attempts; attempt++) {
        if (!writer->decide(writer->context, mode) && !writer->view->failed && mode != VIEW_LIVE)
            writer->decide(writer->context, mode = VIEW_LIVE);
        if (writer->view->failed) {
            *error = writer->view->error;
            return WRITE_FAILED;
        }
        result = make_all(writer, error);
        /* The cache gets a second try: a deletion's first only lists the pods, and is then stale.
         */
        if (mode != VIEW_CACHED || attempt)
            mode = view_after_conflict(mode);
    }
    return result;
}

const struct notice *writer_notice(struct arena *arena, const struct decision *decision)
{
    return ARENA_MAKE(arena, struct notice, &actions[decision->action].code,
                      arena_printf(arena, "%s %s %s: %s", actions[decision->action].told,
                                   decision->scheduler->groups->kind.kind, decision->group_name,
                                   decision->why),
                      .is_news = true);
}
