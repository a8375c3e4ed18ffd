#include "lib/kube/watch.h"

#include "lib/base/json.h"
#include "lib/base/log.h"
#include "lib/base/metrics.h"
#include "lib/base/text.h"
#include "lib/base/thread.h"

#include <stdlib.h>

enum { VERSION_SIZE = 64 };

/* So many failures in a row, which take about six seconds, are logged as an error. */
enum { LASTING_FAILURES = 4 };

#define PAGE_BYTES (32 * MIB) /* What we aim for, so that a page arrives within PAGE_TIME. */
#define PAGE_TIME MINUTE
#define VERSION_CHECK_TIME (15 * SECOND)
#define FIRST_BACKOFF ((millis)800)
#define LONGEST_BACKOFF (20 * SECOND) /* 30 s with jitter. */
#define UNREACHABLE_BACKOFF (2 * SECOND)
#define ABSENT_POLL (4 * SECOND)

/*
 * The server is asked to end each watch after about this long. One that outlives that has gone
 * silent, which TCP keepalive does not notice behind a proxy.
 */
#define WATCH_TIME (24 * SECOND)
#define WATCH_GRACE (5 * SECOND)

#define METADATA_LIST "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1"

METRIC(last_contact, METRIC_GAUGE, "spark_gang_watch_last_contact_timestamp_seconds",
       "When the API server last answered a list or watch.", {"kind"});

static const char *with_parameter(struct arena *arena, const char *path, const char *name,
                                  const char *value)
{
    return value ? arena_printf(arena, "%s&%s=%s", path, name, kube_escape(arena, value)) : path;
}

/* `first` is the first query parameter. */
static const char *query_path(struct arena *arena, const struct kube_query *query,
                              const char *first)
{
    const char *path = kube_path(arena, query->resource, query->namespace, NULL);
    path = arena_printf(arena, "%s?%s", path, first);
    path = with_parameter(arena, path, "labelSelector", query->labels);
    return with_parameter(arena, path, "fieldSelector", query->fields);
}

struct listing {
    struct kube_client *client;
    const struct kube_query *query;
    kube_visitor *visit;
    void *context;
    size_t items, bytes; /* Of the latest page, even if it failed. */
    char version[VERSION_SIZE];
};

static void report_unreadable(const struct kube_query *query, const struct error *error)
{
    log_warn("skipped an object that cannot be read", "kind", query->resource->plural, "error",
             error->message);
}

static bool on_item(void *context, const char *text, size_t length, struct error *error)
{
    struct listing *listing = context;
    listing->items++;
    listing->bytes += length;
    json_auto_t *item = pick(text, length, listing->query->shape, error);
    if (item)
        listing->visit(listing->context, item);
    else
        report_unreadable(listing->query, error);
    return true;
}

/* Returns a new reference to the list's metadata, in an object of its own. */
static json_t *read_page(struct kube_client *client, const struct kube_call *call,
                         kube_piece_handler *handle, void *context, struct error *error)
{
    AUTO(buffer_free) struct buffer rest = {.limit = 4 * MIB};
    if (!kube_send_list(client, call, handle, context, &rest, error))
        return NULL;
    return pick(rest.data, rest.length, SHAPE({"metadata"}), error);
}

/* The query parameters that say how much to send, and from where. */
static const char *page_parameters(struct arena *arena, const struct listing *listing,
                                   enum kube_source source)
{
    if (source == KUBE_MEMORY_WHOLE)
        return "resourceVersion=0";
    size_t fit = listing->items ? 1 + PAGE_BYTES * listing->items / listing->bytes : SIZE_MAX;
    /* Version 0 would have the limit ignored. */
    return arena_printf(
        arena, "limit=%zu%s", fit < KUBE_PAGE_SIZE ? fit : KUBE_PAGE_SIZE,
        source == KUBE_MEMORY_PAGED ? "&resourceVersion=1&resourceVersionMatch=NotOlderThan" : "");
}

static json_t *list_page(struct listing *listing, const char *token, millis deadline,
                         struct error *error)
{
    ARENA(arena);
    const char *first = page_parameters(arena, listing, token ? KUBE_ETCD : listing->query->source);
    millis page_deadline = clock_now() + PAGE_TIME;
    struct kube_call call = {
        .path = with_parameter(arena, query_path(arena, listing->query, first), "continue", token),
        .accept = listing->query->metadata_only ? METADATA_LIST : NULL,
        .deadline = deadline < page_deadline ? deadline : page_deadline,
    };
    listing->items = listing->bytes = 0;
    return read_page(listing->client, &call, on_item, listing, error);
}

static bool list_pages(struct listing *listing, millis deadline, struct error *error)
{
    json_auto_t *list = NULL;
    do {
        json_auto_t *previous = list;
        list = list_page(listing, json_text(previous, "metadata", "continue"), deadline, error);
        if (!list)
            return false;
    } while (json_text(list, "metadata", "continue"));
    snprintf(listing->version, sizeof listing->version, "%s",
             text_or(json_text(list, "metadata", "resourceVersion"), ""));
    return true;
}

bool kube_list(struct kube_client *client, const struct kube_query *query, millis deadline,
               kube_visitor *visit, void *context, struct error *error)
{
    struct listing listing = {client, query, visit, context};
    return list_pages(&listing, deadline, error);
}

struct kube_watch {
    struct kube_query query;
    struct kube_watcher watcher;
    struct listing listing; /* Its version is where the watch resumes; empty calls for a list. */
    bool absent;
    bool advanced;     /* The present watch has reported a version. */
    bool missed_event; /* It has had an event of which nothing could be read. */
    int failures;      /* In a row. A list does not end the row, since its watch may fail again. */
    pthread_t thread;
};

static void note_contact(const struct kube_watch *watch)
{
    const char *kind = text_or(watch->watcher.name, watch->query.resource->plural);
    metric_set(&last_contact, kind, NULL, (double)time(NULL));
}

static bool relist(struct kube_watch *watch, struct error *error)
{
    const struct kube_watcher *watcher = &watch->watcher;
    if (watcher->list_begun)
        watcher->list_begun(watcher->context);
    bool listed = list_pages(&watch->listing, INT64_MAX, error);
    if (!listed && error->status != HTTP_NOT_FOUND)
        return false;
    watch->query.source = KUBE_ETCD; /* A later list must not take the cache back in time. */
    bool was_installed = !watch->absent;
    if (listed != was_installed)
        log_info(listed ? "kind is now installed" : "kind is not installed", "api",
                 watch->query.resource->api, "kind", watch->query.resource->plural);
    watch->absent = !listed;
    watcher->list_ended(watcher->context, listed);
    note_contact(watch);
    return true;
}

/* Labels are included because a store may file an object under one of them. */
static json_t *read_identity(const char *line, size_t length)
{
    const struct shape *metadata =
        SHAPE({"namespace"}, {"name"}, {"uid"}, {"resourceVersion"}, {"labels"});
    struct error ignored;
    json_auto_t *json =
        pick(line, length, SHAPE({"object", SHAPE({"metadata", metadata})}), &ignored);
    return json_text(json, "object", "metadata", "name") ? json_incref(json_at(json, "object"))
                                                         : NULL;
}

bool kube_event_read(const char *line, size_t length, const struct shape *shape,
                     struct kube_event *event, struct error *error)
{
    json_auto_t *json = pick(line, length, SHAPE({"type"}, {"object", shape}), error);
    const char *type = json_text(json, "type");
    *event = (struct kube_event){KUBE_UNREADABLE};
    if (!json) {
        event->object = read_identity(line, length);
        if (event->object)
            event->type = KUBE_OVERSIZED;
        return true;
    }
    if (text_is(type, "ERROR")) {
        json_auto_t *status = pick(line, length, SHAPE({"object"}), error);
        fail(error, "%s", text_or(json_text(status, "object", "message"), "the watch failed"));
        error->status = (int)json_integer_value(json_at(status, "object", "code"));
        return false;
    }
    if (text_is(type, "ADDED") || text_is(type, "MODIFIED"))
        event->type = KUBE_CHANGED;
    else if (text_is(type, "DELETED"))
        event->type = KUBE_DELETED;
    else if (text_is(type, "BOOKMARK"))
        event->type = KUBE_BOOKMARK;
    else
        fail(error, "not a watch event");
    event->object = json_incref(json_at(json, "object"));
    return true;
}

static bool on_line(void *context, const char *line, size_t length, struct error *error)
{
    struct kube_watch *watch = context;
    struct kube_event event;
    if (!kube_event_read(line, length, watch->query.shape, &event, error))
        return false;
    json_auto_t *object = event.object;
    if (event.type == KUBE_OVERSIZED || event.type == KUBE_UNREADABLE)
        report_unreadable(&watch->query, error);
    if (event.type == KUBE_CHANGED)
        watch->watcher.changed(watch->watcher.context, object);
    else if (event.type == KUBE_DELETED || event.type == KUBE_OVERSIZED)
        watch->watcher.deleted(watch->watcher.context, object);
    else if (event.type == KUBE_UNREADABLE)
        watch->missed_event = true;
    const char *version = json_text(object, "metadata", "resourceVersion");
    if (version && !text_is(version, watch->listing.version)) {
        snprintf(watch->listing.version, sizeof watch->listing.version, "%s", version);
        watch->advanced = true;
    }
    return true;
}

static bool skip_item(void *context, const char *text, size_t length, struct error *error)
{
    (void)context, (void)text, (void)length, (void)error;
    return true;
}

/*
 * Asks for etcd's revision, with a consistent list of one object. A selector would have the server
 * search for that object, so only a name is kept: RBAC may allow no other.
 */
static const char *current_version(const struct kube_watch *watch, struct arena *arena,
                                   millis patience, struct error *error)
{
    struct kube_query query = {watch->query.resource, watch->query.namespace};
    if (text_starts(text_or(watch->query.fields, ""), "metadata.name="))
        query.fields = watch->query.fields;
    struct kube_call call = {.path = query_path(arena, &query, "limit=1"),
                             .accept = METADATA_LIST,
                             .deadline = clock_now() + patience};
    json_auto_t *list = read_page(watch->listing.client, &call, skip_item, NULL, error);
    return json_keep(arena, json_at(list, "metadata"), "resourceVersion");
}

/*
 * After etcd is restored, the API server accepts a watch from a version that it has not reached,
 * and says nothing until it has. A server that was away may have been restored and have passed our
 * version since, which no comparison would show, so only one that answers at once is believed.
 */
static bool may_be_restored(const struct kube_watch *watch, bool ran_its_time)
{
    ARENA(arena);
    struct error error = {0};
    /* A watch that ran its time shows that the server was not away, so the next one can ask again.
     */
    const char *current =
        current_version(watch, arena, ran_its_time ? SECOND : VERSION_CHECK_TIME, &error);
    if (!current)
        return !ran_its_time && error.status != HTTP_TOO_MANY_REQUESTS;
    if (strtoull(current, NULL, 10) >= strtoull(watch->listing.version, NULL, 10))
        return false;
    log_warn("the cluster has gone back to an older version", "kind", watch->query.resource->plural,
             "from", watch->listing.version, "to", current);
    return true;
}

/* Whether the next watch can go on from where this one ended, without a list. */
static bool can_resume(const struct kube_watch *watch, bool ran_its_time, int refusal)
{
    /* The list waits for the end of the watch, so that one object cannot cause list upon list. */
    if (watch->missed_event)
        return false;
    /* Any other refusal may mean that our version is too old or too new. */
    if (refusal)
        return refusal == HTTP_TOO_MANY_REQUESTS;
    return (ran_its_time && watch->advanced) || !may_be_restored(watch, ran_its_time);
}

static bool follow(struct kube_watch *watch, struct error *error)
{
    ARENA(arena);
    millis duration = clock_jitter(WATCH_TIME) / SECOND * SECOND;
    millis end = clock_now() + duration;
    const char *first = arena_printf(arena, "watch=true&allowWatchBookmarks=true&timeoutSeconds=%d",
                                     (int)(duration / SECOND));
    struct kube_call call = {
        .path = with_parameter(arena, query_path(arena, &watch->query, first), "resourceVersion",
                               watch->listing.version),
        .deadline = end + WATCH_GRACE,
    };
    watch->advanced = watch->missed_event = false;
    bool ended = kube_stream(watch->listing.client, &call, on_line, watch, error);
    if (ended)
        note_contact(watch);
    if (!can_resume(watch, ended && clock_now() >= end, ended ? 0 : error->status))
        watch->listing.version[0] = '\0';
    return ended;
}

static void report_failure(struct kube_watch *watch, const char *message, const struct error *error)
{
    if (watch->failures < LASTING_FAILURES)
        watch->failures++;
    log_at(watch->failures < LASTING_FAILURES ? LOG_WARN : LOG_ERROR, message, "api",
           watch->query.resource->api, "kind", watch->query.resource->plural, "error",
           error->message);
}

/* One list or one watch. Returns how long to pause before the next. */
static millis step(struct kube_watch *watch, millis *backoff)
{
    struct error error = {0};
    millis started = clock_now();
    bool watching = watch->listing.version[0];
    bool succeeded = watching ? follow(watch, &error) : relist(watch, &error);
    bool listed = succeeded && !watching;
    if (listed && watch->absent)
        return clock_jitter(ABSENT_POLL);
    if (listed && watch->listing.version[0])
        return 0;

    bool expected = succeeded || error.status == HTTP_GONE || error.status == HTTP_NOT_FOUND;
    bool lasted = watching && clock_now() - started > SECOND;
    if (expected || (lasted && watch->advanced))
        watch->failures = 0;
    if (!expected && !threads_stopping())
        report_failure(watch, watching ? "watch failed" : "list failed", &error);
    if (lasted) {
        *backoff = FIRST_BACKOFF;
        return 0;
    }
    /* An unreachable server is retried sooner: that costs it nothing, and we see it return. */
    millis longest = succeeded || error.status ? LONGEST_BACKOFF : UNREACHABLE_BACKOFF;
    millis pause = *backoff < longest ? *backoff : longest;
    *backoff = 2 * pause;
    return clock_jitter(pause);
}

static void *run(void *context)
{
    millis backoff = FIRST_BACKOFF;
    while (thread_sleep(step(context, &backoff)))
        continue;
    return NULL;
}

struct kube_watch *kube_watch_start(struct kube_client *client, const struct kube_query *query,
                                    const struct kube_watcher *watcher)
{
    struct kube_watch *watch = must(malloc(sizeof *watch));
    *watch = (struct kube_watch){
        .query = *query,
        .watcher = *watcher,
        .listing = {client, &watch->query, watcher->changed, watcher->context},
    };
    watch->thread = thread_start("watch", run, watch);
    return watch;
}

void kube_watch_join(struct kube_watch *watch)
{
    pthread_join(watch->thread, NULL);
    free(watch);
}
