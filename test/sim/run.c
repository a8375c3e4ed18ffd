#include "test/sim/run.h"

#include "test/sim/controller.h"
#include "test/sim/rules.h"

/* No case has nearly enough work to last that long. */
enum { LONGEST_RUN = 24 * 3600 };

static void step(struct world *world, int elapsed)
{
    world->next_step = NEVER;
    nodes_step(world);
    spark_step(world, elapsed);
    if (world->controller)
        controller_step(world);
    volcano_step(world);
    if (!world->controller)
        return;
    controller_step(world);
    rules_check_step(world);
    if (world->changed_at == world->now - 1 || world->now == rules_rest_at(world))
        told_check(world);
    /* A controller that only keeps looking does not keep the run alive. */
    if (world->next_step != NEVER)
        world_wake_at(world, controller_due(world->controller));
}

static struct world run(const struct sim_case *spec, struct controller *controller, bool is_traced)
{
    struct world world = {spec, .nodes_due = -1, .controller = controller, .is_traced = is_traced};
    for (int node = 0; node < spec->nodes; node++)
        world.node_cpu[node] = spec->node_cpu;
    for (int i = 0; i < spec->job_count; i++)
        world.jobs[i] = (struct sim_job){&spec->jobs[i], i, .first_executor_at = NEVER,
                                         .recalled_at = NEVER, .idle_since = NEVER};
    while (world.next_step < LONGEST_RUN && !world.broken_rule) {
        int elapsed = world.next_step - world.now;
        world.now = world.next_step;
        step(&world, elapsed);
    }
    if (world.next_step != NEVER)
        world_fail(&world, "rest", "the cluster never comes to rest");
    world.controller = NULL;
    return world;
}

struct result run_case(const struct sim_case *spec, bool is_traced)
{
    AUTO(controller_free) struct controller *controller = controller_new(spec);
    struct result result = {run(spec, NULL, false), run(spec, controller, is_traced)};
    rules_check_end(&result.with_us, &result.without_us);
    return result;
}
