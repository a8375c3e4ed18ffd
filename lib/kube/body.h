/*
 * Receiving the body of a 2xx answer.
 *
 * A watch or a list is held one piece at a time: a line or an item. However many are being read,
 * the whole process holds only a few large pieces at once, and the other readers wait their turn.
 */
#pragma once

#include "lib/base/pick.h"
#include "lib/kube/http.h"

struct kube_body {
    const struct kube_exchange *exchange;
    struct buffer piece;
    bool is_large; /* The piece is one of those few. */
    struct pick_splitter splitter;
};

struct kube_body kube_body_new(const struct kube_exchange *exchange);
void kube_body_free(struct kube_body *body);

/* Passes the next bytes to the exchange's handler or buffer. */
bool kube_body_take(struct kube_body *body, const char *bytes, size_t length, struct error *error);

/* Call it once the whole answer has arrived: a watch's last line may lack its newline. */
bool kube_body_end(struct kube_body *body, struct error *error);
