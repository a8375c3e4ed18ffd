/*
 * The line at a namespace's ResourceQuotas. A pending pod already counts against them, so a job has
 * to wait here before it has a driver. The rules are those of line.h, with the quotas as one queue.
 */
#pragma once

#include "lib/plan/line.h"
#include "lib/plan/quota.h"
#include "lib/plan/tenants.h"

/* Decides on the held applications. Its `again_at` also allows for promises that run out. */
const struct line *quota_line_decide(struct plan_view *view, const struct tenants *tenants);

/* NULL unless the application must go on waiting. One that could never run has nothing to wait for.
 */
const struct verdict *quota_line_holds(const struct line *line, const struct spark_app *app);

/* What such a verdict waits for, in words. */
const char *quota_line_describe(struct arena *arena, struct list quotas,
                                const struct verdict *verdict);

/* The jobs that could not get an executor even after all that can get one have ended. */
struct deadlock {
    struct list stuck;              /* Of struct tenant, in the order of `under_way`. */
    struct quota_shortage shortage; /* What the last of them would lack. */
};

struct deadlock quota_line_deadlock(struct arena *arena, const struct tenants *tenants);
bool quota_line_is_stuck(const struct deadlock *deadlock, const struct tenant *tenant);
