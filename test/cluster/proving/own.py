"""A cluster of our own: a control plane and the peers as processes, and the guest as its node.

It is dual-stack. Services get an IPv6 address, so spark-gang and the API server talk IPv6 in both
directions. Pods have IPv4 first, which is what their probes use.
"""

import contextlib
import json
import os
import shutil

from harness import network
from harness.api import NODE
from harness.control_plane import ControlPlane
from harness.namespace import Namespace
from harness.process import Process, listening
from stage import kueue, peers

from . import guest, images
from .cluster import PATIENCE, Cluster

HOST = guest.ADDRESSES["HOST4"]
REGISTRY_PORT = 5000
REGISTRY = f"{HOST}:{REGISTRY_PORT}"


class ControlPlaneWithNode(ControlPlane):
    addresses = ("127.0.0.1", HOST, "fd00:96::1")
    network_flags = (
        "--bind-address=::",
        f"--advertise-address={guest.ADDRESSES['HOST6']}",
        "--service-cluster-ip-range=fd00:96::/112,10.96.0.0/16",
        "--kubelet-preferred-address-types=InternalIP",
    )


@contextlib.contextmanager
def _registry(directory):
    storage = {"filesystem": {"rootdirectory": str(directory / "registry")}}
    configuration = {"version": 0.1, "http": {"addr": f":{REGISTRY_PORT}"}, "storage": storage}
    (directory / "registry.yaml").write_text(json.dumps(configuration))
    (directory / "registries.conf").write_text(
        f'[[registry]]\nlocation = "{REGISTRY}"\ninsecure = true\n'
    )
    os.environ["CONTAINERS_REGISTRIES_CONF"] = str(directory / "registries.conf")
    argv = [guest.system() / "docker-registry", "serve", directory / "registry.yaml"]
    process = Process(argv, directory / "registry.log")
    try:
        process.wait_until(lambda: listening(REGISTRY_PORT))
        yield
    finally:
        process.stop()


def _node_files(plane):
    kubeconfig = plane.write_kubeconfig("node", plane.admin_token, f"https://{HOST}:{plane.port}")
    kubeconfig.write_text(kubeconfig.read_text().replace(str(plane.cert), "/mnt/ca.crt"))
    files = {"kubeconfig": kubeconfig, "ca.crt": plane.cert}
    files |= {name: shutil.which(name) for name in ("kubelet", "kube-proxy")}
    if (policies := peers.PEERS / "kube-network-policies").exists():
        files[policies.name] = policies
    return files


def _start_peers(stack, plane, namespace):
    flags = ["--leader-elect=false", "--secure-port=0", f"--kubeconfig={plane.kubeconfig}"]
    stack.enter_context(peers.running(plane, ["kube-scheduler", *flags]))
    for release in peers.volcano_releases()[-1:]:
        volcano = stack.enter_context(peers.Volcano(plane, release).installed())
        stack.enter_context(volcano.scheduler(volcano.stock_configuration()))
    if (peers.PEERS / "spark-operator").exists():
        operator = peers.Operator(plane)
        stack.enter_context(operator.webhook(Namespace(plane, namespace), "spark-operator"))
        stack.enter_context(operator.controller(namespace, "--enable-batch-scheduler"))
    if (peers.PEERS / "kueue").exists():
        stack.enter_context(kueue.Manager(plane))


def _is_ready(plane):
    conditions = [each for node in plane.api.list(NODE) for each in node["status"]["conditions"]]
    return any((each["type"], each["status"]) == ("Ready", "True") for each in conditions)


@contextlib.contextmanager
def cluster(directory, namespace):
    """Spark's operator watches `namespace`. From here on this process can reach nothing else."""
    guest.system()
    network.isolate()
    guest.connect()
    with contextlib.ExitStack() as stack:
        stack.enter_context(_registry(directory))
        plane = stack.enter_context(ControlPlaneWithNode(directory, crds=(), controllers="*"))
        files = _node_files(plane)
        node = stack.enter_context(
            guest.running(directory, files, images.push_pause(f"{REGISTRY}/pause:1"))
        )
        _start_peers(stack, plane, namespace)
        node.wait_until(lambda: _is_ready(plane), PATIENCE)
        yield Cluster("test", REGISTRY, plane.kubeconfig, "kube-network-policies" in files)
