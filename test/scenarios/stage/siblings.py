"""The two sibling queues of docs/reclaim.md, and the job that both of them run."""

from harness import build

from .job import Job
from .simulator import Pods
from .site import size, until

# (count, cpu). On roomy nodes the limit is the parent queue; full ones add up to just its size.
NODES = {"roomy": (6, 16), "full": (3, 10)}
# 1664m of heap and 384Mi of overhead make each pod 2 cpu and 2Gi.
POD_SIZE = {"cores": 2, "memory": "1664m"}
A_DESERVES_PODS = 6

WHOLE = Pods(drivers=1, executors=7)
ONE_SHORT = Pods(drivers=1, executors=6, pending=1)
NOT_STARTED = Pods(pending=1)


# name: (deserved, capability), in cpu and in Gi.
QUEUES = {"a": (12, 20), "b": (18, 30)}


def set_up(site, nodes="roomy", configuration=None):
    set_up_queues(site, nodes, configuration)
    site.start_operator()


def set_up_queues(site, nodes="roomy", configuration=None, queues=QUEUES):
    """With no operator, for jobs that start through a simulated launcher."""
    site.nodes(*NODES[nodes])
    site.start_volcano(configuration or site.volcano.documented_configuration())
    site.queue("parent", capability=size(30, 30), deserved=size(30, 30))
    for name, (deserved, capability) in queues.items():
        shares = {"deserved": size(deserved, deserved), "capability": size(capability, capability)}
        site.queue(name, parent="parent", reclaimable=True, **shares)


def job(name, executors=7, **changes):
    """What submit() creates, for a launcher."""
    pods, memory = executors + 1, POD_SIZE["memory"]
    sized = Job(executors, memory=memory, driver_cores=2, driver_memory=memory)
    whole = size(2 * pods, 2 * pods)
    return sized._replace(name=name, queue=name[0], resources=whole)._replace(**changes)


def submit(site, name, executors=7, **changes):
    """The first letter of the name is the queue."""
    pods = executors + 1
    spec = {
        "driver": POD_SIZE,
        "executor": {**POD_SIZE, "instances": executors},
        "batchSchedulerOptions": {"resources": size(2 * pods, 2 * pods)},
    }
    return site.submit(name, name[0], **build.merge(spec, changes))


def run(site, name, executors=7, **changes):
    """Submits a job and waits until all of it runs."""
    submit(site, name, executors, **changes)
    until(lambda: site.pods(name) == [Pods(1, executors)])


def assert_no_harm(site):
    for eviction in site.simulator.evictions:
        assert eviction.job.startswith("a"), eviction
        assert eviction.role == "executor", eviction
        assert eviction.pods_left >= A_DESERVES_PODS, eviction
