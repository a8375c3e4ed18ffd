/*
 * Listing and watching a collection, the way client-go's reflector does.
 *
 * Objects are handed over one at a time and then dropped, so memory does not grow with the
 * collection. Only the fields named in `shape` are built; see lib/base/pick.h. An object beyond
 * that file's limits counts as absent: a list leaves it out, and a watch reports it as deleted.
 */
#pragma once

#include "lib/base/pick.h"
#include "lib/kube/client.h"

/* Where the API server takes a list from. Its memory may lag behind etcd by a moment. */
enum kube_source {
    KUBE_ETCD, /* Before 1.31, or with an old etcd, it decodes every object to apply a selector. */
    KUBE_MEMORY_PAGED, /* Servers that cannot page from memory use etcd. */
    KUBE_MEMORY_WHOLE, /* In one page, so for a selector that few objects match. */
};

struct kube_query {
    const struct kube_resource *resource;
    const char *namespace;       /* NULL for all, and for kinds that have none. */
    const char *labels, *fields; /* Selectors, or NULL. */
    const struct shape *shape;   /* NULL for whole objects. A watch needs resourceVersion. */
    bool metadata_only;
    enum kube_source source;
};

enum { KUBE_PAGE_SIZE = 500 }; /* Fewer are asked for after a page of large objects. */

typedef void kube_visitor(void *context, const json_t *object);

/* Visits every object of a consistent list, page by page. An absent CRD fails with status 404. */
bool kube_list(struct kube_client *client, const struct kube_query *query, millis deadline,
               kube_visitor *visit, void *context, struct error *error);

/* Called on the watch's own thread. Only `list_begun` may be NULL. */
struct kube_watcher {
    void *context;
    kube_visitor *changed, *deleted;

    /*
     * Between these two, `changed` is called for everything that exists. A list that fails is
     * begun again without being ended. A kind whose CRD is absent lists as empty.
     */
    void (*list_begun)(void *context);
    void (*list_ended)(void *context, bool installed);

    const char *name; /* For metrics. NULL is the resource's plural. */
};

struct kube_watch;

/*
 * Copies both structs, but not what they point to. The query's source is that of the first list.
 * Runs until threads_stop().
 */
struct kube_watch *kube_watch_start(struct kube_client *client, const struct kube_query *query,
                                    const struct kube_watcher *watcher);

/* Waits for the watch to finish, and frees it. */
void kube_watch_join(struct kube_watch *watch);

struct kube_event {
    enum { KUBE_CHANGED, KUBE_DELETED, KUBE_BOOKMARK, KUBE_OVERSIZED, KUBE_UNREADABLE } type;
    json_t
        *object; /* A new reference, or NULL. Of an oversized one, its names, version and labels. */
};

/*
 * Reads one line of a watch. Fails only if the line is the server's report of an error, which
 * arrives inside a 200. For KUBE_OVERSIZED and KUBE_UNREADABLE, `error` says why.
 */
bool kube_event_read(const char *line, size_t length, const struct shape *shape,
                     struct kube_event *event, struct error *error);
