"""Plays a cluster autoscaler: it adds a node for an Unschedulable pod that fits no present one.

Like the real ones it knows nothing of groups or queues, and ignores a pod that fits a node, whatever
the scheduler says of it. It looks only at resources, not at taints or selectors.
"""

import time

from harness import build
from harness.api import NODE, POD

from .simulator import bound, live

# It adds at most one node in this time.
SCAN_SECONDS = 1


def requests(*pods):
    containers = [container for pod in pods for container in pod["spec"]["containers"]]
    return build.total(*(container["resources"]["requests"] for container in containers))


def unschedulable(pod):
    conditions = pod["status"].get("conditions", [])
    return not bound(pod) and any(each.get("reason") == "Unschedulable" for each in conditions)


def fits(pod, allocatable, beside=()):
    room = build.amounts(allocatable)
    return all(amount <= room.get(name, 0) for name, amount in requests(pod, *beside).items())


class Autoscaler:
    """`pool` is the resources of each node that it adds."""

    def __init__(self, site, pool):
        self.site, self.pool = site, pool
        self._next_scan = 0
        site.simulator.on_tick.append(self._scan)

    def _scan(self):
        if time.monotonic() < self._next_scan:
            return
        self._next_scan = time.monotonic() + SCAN_SECONDS
        pods = [pod for pod in self.site.api.list(POD) if live(pod)]
        nodes = self.site.api.list(NODE)

        def fits_node(pod, node):
            name = node["metadata"]["name"]
            beside = [other for other in pods if other["spec"].get("nodeName") == name]
            return fits(pod, node["status"]["allocatable"], beside)

        for pod in filter(unschedulable, pods):
            if fits(pod, self.pool) and not any(fits_node(pod, node) for node in nodes):
                self.site.nodes(1, **self.pool)
                return
