#include "lib/kube/body.h"

#include "lib/kube/wait.h"

#include <string.h>

/* etcd stores 1.5 MiB by default, and JSON takes six bytes for a character such as "<". */
#define LARGEST_PIECE (24 * MIB)
#define LARGE_PIECE (MIB / 8)

enum { MOST_LARGE_PIECES = 2 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t large_piece_freed = PTHREAD_COND_INITIALIZER;
static int large_pieces;

struct kube_body kube_body_new(const struct kube_exchange *exchange)
{
    return (struct kube_body){exchange, .piece.limit = LARGEST_PIECE};
}

void kube_body_free(struct kube_body *body)
{
    buffer_free(&body->piece);
    if (!body->is_large)
        return;
    LOCK(&lock);
    body->is_large = false;
    large_pieces--;
    pthread_cond_signal(&large_piece_freed);
}

static bool become_large(struct kube_body *body, struct error *error)
{
    LOCK(&lock);
    while (large_pieces == MOST_LARGE_PIECES)
        if (!kube_wait(&large_piece_freed, &lock, body->exchange->call->deadline,
                       "room for a large object", error))
            return false;
    large_pieces++;
    body->is_large = true;
    return true;
}

static bool append(struct buffer *buffer, const char *bytes, size_t length, struct error *error)
{
    if (!buffer || buffer_append(buffer, bytes, length))
        return true;
    fail(error, "the API server sent more than %zu bytes in one piece", buffer->limit);
    error->status = HTTP_TOO_LARGE;
    return false;
}

static bool add_to_piece(struct kube_body *body, const char *bytes, size_t length,
                         struct error *error)
{
    bool has_room = body->is_large || body->piece.length + length <= LARGE_PIECE;
    return (has_room || become_large(body, error)) && append(&body->piece, bytes, length, error);
}

static bool end_piece(struct kube_body *body, kube_piece_handler *handle, struct error *error)
{
    bool handled = !body->piece.length ||
                   handle(body->exchange->context, body->piece.data, body->piece.length, error);
    kube_body_free(body);
    return handled;
}

static bool take_lines(struct kube_body *body, const char *at, const char *end, struct error *error)
{
    for (const char *newline; (newline = memchr(at, '\n', (size_t)(end - at))); at = newline + 1)
        if (!add_to_piece(body, at, (size_t)(newline - at), error) ||
            !end_piece(body, body->exchange->on_line, error))
            return false;
    return add_to_piece(body, at, (size_t)(end - at), error);
}

static bool take_items(struct kube_body *body, const char *at, const char *end, struct error *error)
{
    struct buffer *rest = body->exchange->body;
    while (at < end) {
        struct pick_part part = pick_split(&body->splitter, at, (size_t)(end - at));
        bool taken = part.type == PICK_OUTSIDE ? append(rest, at, part.length, error)
                                               : add_to_piece(body, at, part.length, error);
        if (taken && part.type == PICK_ITEM_END)
            taken = end_piece(body, body->exchange->on_item, error) && append(rest, "0", 1, error);
        if (!taken)
            return false;
        at += part.length;
    }
    return true;
}

bool kube_body_take(struct kube_body *body, const char *bytes, size_t length, struct error *error)
{
    if (body->exchange->on_line)
        return take_lines(body, bytes, bytes + length, error);
    if (body->exchange->on_item)
        return take_items(body, bytes, bytes + length, error);
    return append(body->exchange->body, bytes, length, error);
}

bool kube_body_end(struct kube_body *body, struct error *error)
{
    return !body->exchange->on_line || end_piece(body, body->exchange->on_line, error);
}
