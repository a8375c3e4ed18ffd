"""Plays a cluster autoscaler: it adds a node for an Unschedulable pod that fits no present one.

Like the real ones it knows nothing of groups or queues, and ignores a pod that fits a node, whatever
the scheduler says of it. It looks only at resources, not at taints or selectors.
"""

import time

import yaml
from harness import build
from harness.api import CONFIG_MAP, NODE, POD
from harness.process import free_port

from . import peers
from .simulator import bound, live
from .site import until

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


POOL_LABEL = "pool"
REAL_SCAN_SECONDS = 2


def start_real_one(site, pool, most):
    """Runs cluster-autoscaler itself, whose kwok provider adds up to `most` Node objects."""
    template = build.merge(
        build.node("template", str(pool["cpu"]), pool["memory"]),
        {
            "metadata": {
                "labels": {POOL_LABEL: "spark"},
                "annotations": {"cluster-autoscaler.kwok.nodegroup/max-count": str(most)},
            }
        },
    )
    config = {
        "apiVersion": "v1alpha1",
        "readNodesFrom": "configmap",
        "nodegroups": {"fromNodeLabelKey": POOL_LABEL},
        "nodes": {"skipTaint": True},
        "configmap": {"name": "kwok-provider-templates"},
    }
    templates = {"apiVersion": "v1", "kind": "List", "items": [template]}
    for key, value in (("config", config), ("templates", templates)):
        data = {key: yaml.safe_dump(value)}
        site.ns.create(build.resource(CONFIG_MAP, f"kwok-provider-{key}", data=data))
    argv = [
        peers.peer("cluster-autoscaler"),
        f"--kubeconfig={site.cluster.kubeconfig}",
        f"--address=127.0.0.1:{free_port()}",
        f"--scan-interval={REAL_SCAN_SECONDS}s",
        "--cloud-provider=kwok",
        "--leader-elect=false",
        "--scale-down-enabled=false",
    ]
    status = CONFIG_MAP, "cluster-autoscaler-status", "kube-system"
    site.callback(lambda: (left := site.api.get(*status)) and site.api.delete(left))
    env = {"KWOK_PROVIDER_MODE": "local", "POD_NAMESPACE": site.ns.name}
    site.enter_context(peers.running(site.cluster, argv, env))
    until(lambda: "Running" in str(site.api.get(*status)))
