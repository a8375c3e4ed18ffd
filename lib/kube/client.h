/*
 * The Kubernetes REST client. Any thread may call it; connections are pooled and reused.
 *
 * Every call has a deadline, which covers waiting for a connection, credentials and retries, and
 * every call ends early once threads_stop() has been called.
 */
#pragma once

#include "lib/base/arena.h"
#include "lib/base/buffer.h"
#include "lib/base/clock.h"
#include "lib/base/status.h"
#include "lib/kube/resource.h"

struct kube_client;

/*
 * Uses `kubeconfig`, else $KUBECONFIG, else the pod's service account, else ~/.kube/config.
 * `kubeconfig` and `context` may be NULL. Nothing is sent yet. It also sets libcurl up, so call it
 * before other threads start.
 */
struct kube_client *kube_client_new(const char *kubeconfig, const char *context,
                                    struct error *error);
void kube_client_free(struct kube_client **client);

/* From now on no kube_send takes longer than this, whatever its deadline. 0 is no limit. */
void kube_client_limit_calls(struct kube_client *client, millis longest);

/* The context's or the service account's namespace, else "default". */
const char *kube_client_namespace(const struct kube_client *client);

/* Percent-encodes `text` for a path segment or a query value. */
const char *kube_escape(struct arena *arena, const char *text);

/* An object's path, or without `name` a collection's. `namespace` may be NULL too. */
const char *kube_path(struct arena *arena, const struct kube_resource *resource,
                      const char *namespace, const char *name);

struct kube_call {
    const char *method; /* NULL is GET. A PATCH is a JSON merge patch. */
    const char *path;   /* With its query, escaped. */
    const json_t *body;
    const char *accept; /* NULL is application/json. */
    millis deadline;
};

/*
 * Succeeds on a 2xx answer, and leaves its body in `response`, within that buffer's ceiling,
 * unless `response` is NULL. After any other answer, error->status is the HTTP status and the
 * message is the API server's own. Retry-After is honoured, and a 401 renews the credentials once.
 */
bool kube_send(struct kube_client *client, const struct kube_call *call, struct buffer *response,
               struct error *error);

/* kube_send, with the answer parsed. It lives in `arena`. */
json_t *kube_send_json(struct kube_client *client, struct arena *arena,
                       const struct kube_call *call, struct error *error);

/* Reads one object, keeping the fields of `shape`. It lives in `arena`. */
json_t *kube_get(struct kube_client *client, struct arena *arena, const char *path,
                 const struct shape *shape, millis deadline, struct error *error);

/* Takes one line of a watch, or one item of a list. The text lasts only for the call. */
typedef bool kube_piece_handler(void *context, const char *text, size_t length,
                                struct error *error);

/*
 * kube_send for a list of any size. Each item goes to `on_item` as it arrives, and `rest` gets the
 * answer with a 0 in the place of each.
 */
bool kube_send_list(struct kube_client *client, const struct kube_call *call,
                    kube_piece_handler *on_item, void *context, struct buffer *rest,
                    struct error *error);

/*
 * Passes each line of a 2xx answer to `on_line` as it arrives, until the server ends the answer or
 * `on_line` fails. A stream never takes a connection that kube_send would have to wait for.
 */
bool kube_stream(struct kube_client *client, const struct kube_call *call,
                 kube_piece_handler *on_line, void *context, struct error *error);
