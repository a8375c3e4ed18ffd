/* A view of a cache that a watch changes while the view is in use. */
#pragma once

#include "webhook/cluster/view.h"

enum change { OBJECTS_VANISH, OBJECTS_APPEAR };

struct changing_view {
    struct view view; /* First, so that its functions can find the rest. */
    struct plan_view steady;
    enum change change;
    int lookups_left; /* Until the change. It is negative once a lookup has seen that. */
};

/* After that many lookups, every application, pod and group of the cluster vanishes or appears. */
void changing_view_open(struct changing_view *changing, struct cluster *cluster,
                        struct arena *arena, enum change change, int lookups);
