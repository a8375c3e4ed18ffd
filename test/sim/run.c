#include "test/sim/run.h"

#include "test/sim/controller.h"
#include "test/sim/kueue/kueue.h"
#include "test/sim/rules.h"

/* No case has nearly enough work to last that long. */
enum { LONGEST_RUN = 24 * 3600 };

static void step_under_volcano(struct world *world)
{
    if (world->controller)
        controller_step(world);
    volcano_step(world);
    if (!world->controller)
        return;
    controller_step(world);
    rules_check_step(world);
}

static void step(struct world *world, int elapsed)
{
    world->next_step = NEVER;
    nodes_step(world);
    spark_step(world, elapsed);
    (world->kueue ? kueue_step : step_under_volcano)(world);
    if (!world->controller)
        return;
    if (world->changed_at < world->now)
        tenancy_check_step(world);
    if (world->changed_at == world->now - 1 || world->now == rules_rest_at(world))
        (world->kueue ? kueue_check_told : told_check)(world);
    /* A controller that only keeps looking does not keep the run alive. */
    if (world->next_step != NEVER)
        world_wake_at(world, controller_due(world->controller));
}

static void run(struct world *world, struct arena *arena)
{
    const struct sim_case *spec = world->spec;
    world->nodes_due = -1;
    for (int node = 0; node < spec->nodes; node++)
        world->node_cpu[node] = spec->node_cpu;
    for (int i = 0; i < spec->job_count; i++)
        world->jobs[i] = (struct sim_job){&spec->jobs[i], i, .first_executor_at = NEVER,
                                          .recalled_at = NEVER, .idle_since = NEVER};
    if (spec->kueue.is_on)
        kueue_start(world, arena);
    while (world->next_step < LONGEST_RUN && !world->broken_rule) {
        int elapsed = world->next_step - world->now;
        world->now = world->next_step;
        step(world, elapsed);
    }
    if (world->next_step != NEVER)
        world_fail(world, "rest", "the cluster never comes to rest");
    world->controller = NULL;
}

struct result run_case(const struct sim_case *spec, bool is_traced)
{
    ARENA(arena);
    AUTO(controller_free) struct controller *controller = controller_new(spec);
    struct result result = {{spec}, {spec, .controller = controller, .is_traced = is_traced}};
    run(&result.without_us, arena);
    run(&result.with_us, arena);
    (spec->kueue.is_on ? kueue_check_end : rules_check_end)(&result.with_us, &result.without_us);
    result.with_us.kueue = result.without_us.kueue = NULL;
    return result;
}
