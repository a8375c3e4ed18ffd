/* Nodes: binding pods to them, their failures, and the autoscaler that adds them. */
#include "test/sim/world.h"

enum { BOOT_TIME = 60 };

void nodes_bind(struct world *world, struct sim_job *job, struct pod *pod, int node)
{
    pod->state = pod->number ? POD_RUNNING : POD_PULLING;
    pod->node = node;
    pod->bound = world->now;
    job->executors_changed_at = world->now;
    if (pod->number)
        job->first_executor_at = least(job->first_executor_at, world->now);
    job->first_executors += pod->number && job->first_executor_at == world->now;
    world_change(world, "job %d's %s is bound to node %d", job->number,
                 pod->number ? "executor" : "driver", node);
}

bool nodes_place(struct world *world, struct sim_job *job, struct pod *pod)
{
    int best = NO_NODE;
    int best_free = 0;
    for (int node = 0; node < MAX_NODES; node++) {
        int free = world_node_free(world, node);
        bool is_better = world->spec->spreads ? free > best_free : free < best_free;
        if (free >= pod_cpu(job, pod) && (best == NO_NODE || is_better)) {
            best = node;
            best_free = free;
        }
    }
    if (best != NO_NODE)
        nodes_bind(world, job, pod, best);
    return best != NO_NODE;
}

static void lose_node(struct world *world, int node)
{
    world->node_cpu[node] = 0;
    world_change(world, "node %d is lost", node);
    each_job(job, world)
        each_pod(pod, job) {
            if (!pod_has_node(pod) || pod->node != node)
                continue;
            pod->state = POD_ABSENT;
            if (!pod->number)
                world_end_job(world, job, OUTCOME_NODE_LOST);
        }
}

static void fail_and_recover(struct world *world)
{
    const struct sim_case *spec = world->spec;
    int node = spec->nodes - 1;
    int back_at = spec->node_lost_at + spec->node_lost_for;
    if (world->now == spec->node_lost_at)
        lose_node(world, node);
    if (world->now == back_at) {
        world->node_cpu[node] = spec->node_cpu;
        world_change(world, "node %d is back", node);
    }
    world_wake_at(world, spec->node_lost_at);
    world_wake_at(world, back_at);
}

/* An autoscaler packs every pending pod, whatever its group, onto present nodes and then new ones.
 */
static int nodes_needed(const struct world *world)
{
    const struct sim_case *spec = world->spec;
    int present = spec->nodes + world->nodes_added;
    int limit = spec->nodes + spec->new_nodes;
    int free[MAX_NODES] = {0};
    for (int node = 0; node < limit; node++)
        free[node] = node < present ? world_node_free(world, node) : spec->new_node_cpu;
    int needed = 0;
    each_job(job, world)
        each_pod(pod, job) {
            if (pod->state != POD_PENDING)
                continue;
            int node = 0;
            while (node < limit && free[node] < pod_cpu(job, pod))
                node++;
            if (node < limit) {
                free[node] -= pod_cpu(job, pod);
                needed = most(needed, node + 1 - present);
            }
        }
    return needed;
}

static void autoscale(struct world *world)
{
    int needed = nodes_needed(world);
    if (world->now == world->nodes_due) {
        for (; needed > 0; needed--) {
            int node = world->spec->nodes + world->nodes_added++;
            world->node_cpu[node] = world->spec->new_node_cpu;
            world_change(world, "node %d is added", node);
        }
    } else if (needed && world->nodes_due < world->now) {
        world->nodes_due = world->now + BOOT_TIME;
    }
    world_wake_at(world, world->nodes_due);
}

void nodes_step(struct world *world)
{
    if (world->spec->node_lost_for)
        fail_and_recover(world);
    if (world->spec->autoscaler == AUTOSCALER_DELIVERS)
        autoscale(world);
}
