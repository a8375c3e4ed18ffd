/* How much a group reserves. */
#pragma once

#include "lib/plan/gang.h"
#include "lib/plan/job.h"

/* What a job asks to have reserved. */
struct asked {
    struct gang gang;
    enum reservation_mode mode;
    millis max_wait;
    bool is_dictated; /* Its application gives the total. */
    bool is_guessed;  /* Nothing tells of its executors, so it has one of its driver's size. */
};

/* `previous` is the group as this run has had it, or NULL. */
struct asked reservation_asked(struct job *job, const char *queue, const struct group *previous);

/* The part of the gang that `group` reserves, or would if it were not held back. */
int32_t reservation_part(const struct asked *asked, const struct group *group);

/*
 * Sets the size of `wanted`, or holds it back in its queue's line. A group that has `previous`
 * follows the line's verdict on that. Any other is new to the line, unless it `was_let_in`.
 */
void reservation_decide(struct job *job, struct group *wanted, const struct group *previous,
                        bool was_let_in);

/* For a scheduler that sizes its own gang, and finds that it cannot be whole, or not be told. */
extern const struct notice_code reservation_reduced, reservation_too_large, reservation_guessed;
void reservation_report_guess(struct job *job);

/* How long a server keeps room for executors that it does not have. */
#define IDLE_TIME MINUTE
