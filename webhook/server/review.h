/* AdmissionReviews: reading the request, and writing the response. */
#pragma once

#include "lib/plan/submitted.h"
#include "webhook/cluster/kinds.h"

enum hook {
    HOOK_DRIVER,
    HOOK_EXECUTOR,
    HOOK_PODGROUP,
    HOOK_APPLICATION,
    HOOK_SETTINGS,
    HOOK_OTHER
};

extern const char *const review_hook_names[]; /* Ends with NULL. */
const char *review_hook_name(enum hook hook);

struct review {
    const char *uid, *namespace, *name;
    bool dry_run;
    bool is_update;
    bool repeats_suspend; /* Its owner has set spec.suspend on an application that we hold. */
    enum hook hook;
    const json_t *object; /* Only the fields that we read. */

    /* One of these, according to the hook. */
    const struct spark_pod *pod;
    const struct group *group;
    const struct spark_app *app;
    struct settings_map settings;
};

/* Fails on what is not a review. A review of something that we have no hook for is HOOK_OTHER. */
bool review_read(struct arena *arena, const char *body, size_t length, struct review *review,
                 struct error *error);

struct review_response {
    const char *denial;
    const struct buffer *patch; /* NULL or empty for none. */
    struct list warnings;       /* Texts. */
};

void review_answer(struct arena *arena, const struct review *review,
                   const struct review_response *response, struct buffer *out);
