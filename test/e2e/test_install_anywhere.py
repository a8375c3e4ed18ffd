"""The chart on AKS, on one node, and on IPv6, with no setting for any of them."""

import socket

import pytest
from harness import build
from harness.api import NODE, Kind
from harness.process import listening
from harness.release import DEPLOYMENT, Release

BUDGET = Kind("policy/v1", "PodDisruptionBudget")


@pytest.fixture
def release(ns):
    with Release(ns) as release:
        yield release


def enforce_as_aks_does(api, configuration):
    annotations = configuration["metadata"].get("annotations", {})
    if annotations.get("admissions.enforcer/disabled") == "true":
        return
    not_managed = {"key": "kubernetes.azure.com/managedby", "operator": "NotIn", "values": ["aks"]}
    for hook in configuration["webhooks"]:
        hook["namespaceSelector"]["matchExpressions"].append(not_managed)
    api.patch(configuration, {"webhooks": configuration["webhooks"]})


@pytest.mark.parametrize("disabled", [None, "false"])
def test_leaving_audit_mode_on_aks_makes_the_hook_fail_closed(release, api, disabled):
    """The second case shows that the enforcer, when it is let in, does break the upgrade."""
    annotations = {"admissions.enforcer/disabled": disabled} if disabled else {}
    release.install(audit=True, webhook={"annotations": annotations})
    enforce_as_aks_does(api, release.configuration())
    if disabled:
        with pytest.raises(AssertionError, match="conflict"):
            release.upgrade(audit=False)
        release.upgrade("--force-conflicts", webhook={"annotations": None})
    else:
        release.upgrade(audit=False)
    assert release.configuration()["webhooks"][0]["failurePolicy"] == "Fail"


CONTROL_PLANE = "node-role.kubernetes.io/control-plane"


@pytest.mark.parametrize(
    ("taint", "values", "replicas", "has_budget"),
    [
        (CONTROL_PLANE, {}, 2, False),
        (CONTROL_PLANE, {"hostNetwork": True}, 1, False),
        (CONTROL_PLANE, {"hostNetwork": True, "oneNode": False}, 2, True),
        ("node.kubernetes.io/unschedulable", {"hostNetwork": True}, 2, True),
        (None, {"hostNetwork": True, "nodeSelector": {"pool": "system"}}, 1, False),
        (None, {"oneNode": True}, 2, False),
    ],
)
def test_one_usable_node_can_run_every_replica_and_be_drained(
    release, ns, taint, values, replicas, has_budget
):
    assert len(ns.api.list(NODE)) == 1
    taints = [{"key": taint, "effect": "NoSchedule"}] if taint else []
    changes = {"metadata": {"labels": {"pool": "system"}}, "spec": {"taints": taints}}
    second = ns.api.create(build.merge(build.node("second"), changes))
    try:
        release.install(**values)
    finally:
        ns.api.delete(second)
    assert ns.get(DEPLOYMENT, release.name)["spec"]["replicas"] == replicas
    assert bool(ns.get(BUDGET, release.name)) == has_budget


def has_ipv6():
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        return False
    return True


def test_a_replica_listens_on_every_family_that_the_kernel_has(release):
    release.install(listenAddress=None)
    with release.replica():
        for port in release.values["ports"].values():
            assert listening(port)
            if has_ipv6():
                socket.create_connection(("::1", port)).close()
