/*
 * How fresh the facts must be that a review is decided from.
 *
 * Every review is first decided from the cache, and for nearly every executor that is the answer.
 * A driver is decided again from live reads, as few as shortcut.h allows, since it must be right.
 * So is an executor that the cache could not settle, once for all the executors of its run that
 * wait.
 *
 * A review holds one of the API server's seats while it waits for us, and our reads may need the
 * same seats. So a review that the cache can answer safely reads only while few others do, and not
 * for long. Any other keeps trying while it has time and budget, and is then refused.
 */
#pragma once

#include "lib/base/throttle.h"
#include "webhook/cluster/view.h"
#include "webhook/server/http.h"
#include "webhook/server/review.h"

/* Requests that may read from the API server. A flood of one kind leaves the others their share. */
enum reader { READER_RERUN, READER_KNOWN_JOB, READER_OTHER_DRIVER, READER_EXECUTOR, READERS };

/* What all reviews share. */
struct admission {
    struct cluster *cluster;
    struct budget budgets[READERS];
    struct budget per_job[1021]; /* By hash. A prime count spreads names that differ little. */
    struct flights flights;
    atomic_int checking; /* Reviews that are reading only to make sure. */
};

void admission_init(struct admission *admission, struct cluster *cluster);

/* One review, and the latest decision about it. */
struct pending {
    struct admission *admission;
    struct http_request *request;
    struct review review;
    millis deadline;
    millis try_until; /* The end of the present try at reading and writing. */
    struct view view;
    struct decision decision;
    bool confirmed;      /* It rests on live reads, and its write is made. */
    bool known_unsafe;   /* Live reads showed its group to be wrong, which the cache may not. */
    struct error error;  /* Otherwise why not, if we tried. */
    const char *warning; /* Our own, beside the decision's notices. */
};

/* Decides from the cache, and returns whether that is as good as live reads. Never blocks. */
bool pending_settle_from_cache(struct pending *pending);

/* Decides again from live reads and makes the write, as far as time and the limits allow. */
void pending_read(struct pending *pending);

/* Whether the latest decision has a write to make, and the two reasons not to answer with it. */
bool pending_wants_write(const struct pending *pending);
bool pending_lacks_facts(const struct pending *pending);
bool pending_could_start_wrongly(const struct pending *pending);
