"""Pods that are not Spark's and never end. Each function returns its pod once it runs."""

import uuid

from harness import build

from .site import until


def controller(kind, name, api_version="apps/v1"):
    """A reference to a pod's controller. Nothing here needs the controller itself to exist."""
    metadata = {"name": name, "uid": str(uuid.uuid4())}
    return build.owner({"apiVersion": api_version, "kind": kind, "metadata": metadata})


def _run(site, name, cpu, memory, annotations=None, owner=None, **spec):
    containers = [build.container("main", str(cpu), memory)]
    owners = [owner] if owner else []
    pod = site.ns.create(build.pod(name, None, annotations, owners, containers=containers, **spec))
    until(lambda: site.api.reread(pod)["status"]["phase"] == "Running")
    return site.api.reread(pod)


def daemon(site, node, cpu):
    """A pod that another scheduler put on the node. It has no group."""
    return _run(site, f"daemon-{node}", cpu, "1Gi", nodeName=node)


def scheduled(site, scheduler, name, cpu, memory="1408Mi", queue=None, node=None, owner=None):
    """A pod that the batch scheduler places. Volcano makes a group for it, or for its owner."""
    return _run(
        site,
        name,
        cpu,
        memory,
        scheduler.ask_for(queue) if queue else None,
        owner,
        schedulerName=scheduler.name,
        nodeSelector={"kubernetes.io/hostname": node} if node else None,
    )
