/* Something that a job's owner should know: an Event, an admission warning or a finding. */
#pragma once

#include "lib/base/arena.h"

#include <stdbool.h>
#include <stdint.h>

/* An error keeps a job from running. Information says that nothing is wrong. */
enum severity { SEVERITY_ERROR, SEVERITY_WARNING, SEVERITY_INFO, SEVERITIES };

/* How `doctor` files a fault. It prints them in this order: causes before their symptoms. */
enum check {
    CHECK_REGISTRATION,
    CHECK_CERTIFICATE,
    CHECK_QUEUE_HIERARCHY,
    CHECK_RECLAIM,
    CHECK_UNUSABLE_QUEUE,
    CHECK_MISSING_GROUP,
    CHECK_MIN_MEMBER,
    CHECK_DUPLICATE_GROUP,
    CHECK_ORPHANED_GROUP,
    CHECK_FINISHED_GROUP,
    CHECK_WRONG_QUEUE,
    CHECK_WRONG_SIZE,
    CHECK_PENDING_GROUP,
    CHECK_WAITING_JOB,
    CHECK_PLACEHOLDER,
    CHECK_JOB_SETTINGS,
    CHECK_BYPASSED,
    CHECK_UNPROTECTED_DRIVER,
    CHECK_SKIPPED,
    CHECKS,
};

/* One kind of notice. Each is a constant in the file that gives it. */
struct notice_code {
    const char *reason; /* As in an Event. */
    enum severity severity;
    enum check check;
    bool depends_on_queue; /* It may be wrong if the job's queue could not be told for certain. */
};

struct notice {
    const struct notice_code *code;
    const char *cause, *fix; /* `fix` is NULL if the cause says it all. */
    int64_t instance;        /* Tells apart the notices of one code that a run can get. */
    bool is_news; /* It is of something that we have just done, so no Event has it yet. */
};

/* "cause; fix" */
static inline const char *notice_text(struct arena *arena, const struct notice *notice)
{
    return notice->fix ? arena_printf(arena, "%s; %s", notice->cause, notice->fix) : notice->cause;
}
