"""The kinds of cluster that a job meets, each with a job that is awkward for it.

Room is left in odd numbers of cpu and executors take two, so as many executors fit whether or not
the job has a driver pod.
"""

from collections.abc import Callable
from typing import NamedTuple

from . import workloads
from .autoscaler import Autoscaler
from .driver import GPU
from .job import QUEUE, Job
from .schedulers import VOLCANO

QUOTA = "team-budget"


class Cluster(NamedTuple):
    name: str
    furnish: Callable  # called with the Site and the scheduler, which is running
    job: Job
    room: int  # how many of the job's executors can run at once
    queue_limits: dict | None = None
    quota: dict | None = None  # the hard limits of the namespace's ResourceQuota
    pool: dict | None = None  # the resources of each node that an autoscaler adds

    def set_up(self, site, scheduler=VOLCANO):
        scheduler.create_queue(site, QUEUE, self.queue_limits)
        if self.quota:
            site.quota(QUOTA, self.quota)
        scheduler.start(site, quotas=bool(self.quota))
        self.furnish(site, scheduler)
        if self.pool:
            Autoscaler(site, self.pool)


def idle_nodes(count, cpu, memory="64Gi"):
    return lambda site, _scheduler: site.nodes(count, cpu, memory)


def nodes_with_daemons(site, _scheduler):
    """Of 20 cpu, 10 are free. Volcano's overcommit plugin enqueues up to 14."""
    system = site.neighbour()
    for node in site.nodes(2, 10):
        workloads.daemon(system, node, cpu=5)


def nodes_with_a_deployment(site, scheduler):
    """Of 40Gi, 20Gi are free. The rest is used in the scheduler's default queue."""
    web, owner = site.neighbour(), workloads.controller("ReplicaSet", "web")
    for node in site.nodes(2, 16, "20Gi"):
        workloads.scheduled(web, scheduler, f"web-{node}", 1, "10Gi", owner=owner, node=node)


def a_service_in_the_queue(site, scheduler):
    site.nodes(2, 17)
    owner = workloads.controller("ReplicaSet", "metastore")
    workloads.scheduled(site.neighbour(), scheduler, "metastore", 5, queue=QUEUE, owner=owner)


def mostly_tainted_nodes(site, _scheduler):
    site.nodes(1, 5)
    site.nodes(2, 9, taints=[{"key": "dedicated", "value": "database", "effect": "NoSchedule"}])


ROOMY = idle_nodes(2, 17)
EMPTY = Cluster("empty", ROOMY, Job(3), room=3)
SMALL = Cluster("small", idle_nodes(2, 5), Job(8), room=4)
TAINTED = Cluster("tainted", mostly_tainted_nodes, Job(6), room=2)

# In these three the job is just under the total, of the nodes or of the queue.
DAEMONS = Cluster("daemons", nodes_with_daemons, Job(9), room=4)
DEPLOYMENT = Cluster("deployment", nodes_with_a_deployment, Job(9, memory="3712m"), room=4)
SERVICE = Cluster("service", a_service_in_the_queue, Job(5), room=3, queue_limits={"cpu": "12"})

EXACT_QUOTA = Cluster("exact-quota", ROOMY, Job(3), room=3, quota={"cpu": "7"})
# Volcano's own group for executors counts one of them twice, so this leaves room for one more.
TIGHT_QUOTA = Cluster(
    "tight-quota", ROOMY, Job(5, cores=1, driver_cores=3), room=5, quota={"cpu": "9"}
)
REQUESTS_QUOTA = EXACT_QUOTA._replace(name="requests-quota", quota={"requests.cpu": "7"})
# The driver and YuniKorn's placeholders all fit, and then no executor can be created.
BRIMMING_QUOTA = EXACT_QUOTA._replace(name="brimming-quota", quota={"cpu": "8"})

GROWING = Cluster("growing", idle_nodes(1, 3), Job(3), room=3, pool={"cpu": 5, "memory": "64Gi"})
NO_GPU_YET = Cluster(
    "no-gpu-yet",
    idle_nodes(1, 8, "32Gi"),
    Job(2, gpus=1),
    room=2,
    pool={"cpu": 8, "memory": "32Gi", GPU: "2"},
)
NO_BIG_NODE_YET = Cluster(
    "no-big-node-yet",
    idle_nodes(1, 8, "32Gi"),
    Job(2, memory="48g"),
    room=2,
    pool={"cpu": 8, "memory": "128Gi"},
)
