/* From a scheduler's groups and their pods to the neutral terms of line.h. */
#pragma once

#include "lib/plan/line.h"
#include "lib/plan/view.h"

/* A stored group, and what is known of the live pods that name it. */
struct group_pods {
    const struct group *group;
    struct resources allocated; /* What those on nodes request. */
    int64_t bound, unbound;     /* How many are on nodes, and how many are not. */
    int64_t bound_executors;
    bool has_spark_pods;
    bool are_all_counted; /* Otherwise only Spark's are, or none. */
    bool is_left_over;    /* Its job is over. */
};

/* What the group counts for in its scheduler's own check of a new one. */
struct resources contenders_reserved_by(struct arena *arena, const struct group_pods *pods);

/* The contenders among the groups of `all`, a list of struct group_pods, that are `scheduler`'s. */
struct list contenders_of_groups(struct plan_view *view, const struct scheduler *scheduler,
                                 struct list all);
