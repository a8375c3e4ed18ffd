"""Flavors with a topology. The Ledger checks that each pod is bound to a node assigned to it."""

import pytest
from harness import build
from harness.api import NODE
from stage import kueue, launchers
from stage.job import QUEUE, ROLES, marks
from stage.kueue import JOB, PREFIX, ZONE
from stage.ledger import assigned_nodes
from stage.simulator import Pods, bound, live, role
from stage.site import becomes, settles, until
from stage.user import User

ONE_ZONE = {f"{PREFIX}podset-required-topology": ZONE}


@pytest.fixture
def site(bare_kueue_site):
    """Its queue has more quota than any test has nodes."""
    flavor = kueue.create(
        bare_kueue_site, kueue.FLAVOR, "zones", spec=kueue.topology(bare_kueue_site)
    )
    kueue.queue(
        bare_kueue_site, QUEUE, {flavor: {}}, preemption={"withinClusterQueue": "LowerPriority"}
    )
    kueue.start_spark_gang(bare_kueue_site)
    return bare_kueue_site


def nodes_of(site, *roles):
    pods = site.simulator.history_of(JOB.name)
    return {p["spec"]["nodeName"] for p in pods if role(p) in roles and bound(p) and live(p)}


def remove(site, node):
    """With its pods, as the pod garbage collector would."""
    site.api.delete(build.resource(NODE, node))
    for pod in site.simulator.history_of(JOB.name):
        if live(pod) and pod["spec"].get("nodeName") == node:
            site.api.delete(pod)


def test_each_pod_is_counted_once_so_jobs_fill_the_nodes(site):
    for zone in "ab":
        kueue.zone(site, zone, 1, 6)
    for name in "abcd":
        launchers.spark_submit(site, JOB._replace(name=name))
        becomes(lambda name=name: site.pods(name), [Pods(1, 2)])
    assert assigned_nodes(kueue.workload_of(site, "a"), "executor")
    launchers.spark_submit(site, JOB._replace(name="e"))
    becomes(lambda: User(site).jobs()["e-driver"].get("cause"), "unschedulable")
    site.simulator.finish("a")
    becomes(lambda: site.pods("e"), [Pods(1, 2)])


@pytest.mark.parametrize("launcher", ["kubeflow_dynamic", "client"])
def test_batches_fill_the_nodes_and_free_them_as_they_shrink(site, launcher):
    drivers = int(launcher != "client")
    kueue.zone(site, "a", 3, 3)
    getattr(launchers, launcher)(site, JOB)
    becomes(lambda: site.pods("job"), [Pods(drivers, 2)])
    site.simulator.scale("job", 9 - drivers)
    becomes(lambda: site.pods("job"), [Pods(drivers, 9 - drivers)])
    site.simulator.scale("job", 2)
    launchers.spark_submit(site, JOB._replace(name="next", executors=3))
    becomes(lambda: site.pods("job", "next"), [Pods(drivers, 2), Pods(1, 3)])


def test_a_lost_executors_replacement_takes_its_place(site):
    kueue.zone(site, "a", 3, 1)
    launchers.spark_submit(site, JOB)
    becomes(lambda: site.pods("job"), [Pods(1, 2)])
    site.simulator.terminate(site.simulator.seen("executor")[0])
    becomes(lambda: (site.simulator.lost("job"), site.pods("job")), (Pods(0, 1), [Pods(1, 2)]))


@pytest.mark.parametrize("has_spare_node", [True, False], ids=["spare-node", "no-spare-node"])
@pytest.mark.parametrize("is_empty", [True, False], ids=["empty", "with-executor"])
def test_a_job_outlasts_the_removal_of_an_executors_node(site, is_empty, has_spare_node):
    kueue.zone(site, "a", 3 + has_spare_node, 1)
    launchers.spark_submit(site, JOB)
    becomes(lambda: site.pods("job"), [Pods(1, 2)])
    oldest = site.simulator.seen("executor")[0]
    if is_empty:
        site.simulator.scale("job", 1)
        until(lambda: not site.api.reread(oldest))
    remove(site, oldest["spec"]["nodeName"])
    until(
        lambda: (
            oldest["spec"]["nodeName"]
            not in assigned_nodes(kueue.workload_of(site, "job"), "executor")
        )
    )
    site.simulator.scale("job", 2)
    if not has_spare_node:
        settles(lambda: site.pods("job"), [Pods(1, 1, pending=1)])
        kueue.zone(site, "a", 1, 1)
    becomes(lambda: site.pods("job"), [Pods(1, 2)])
    assert site.simulator.lost("job") == Pods(0, 1)


def test_a_job_outlasts_the_removal_of_two_nodes_at_once(site):
    kueue.zone(site, "a", 6, 1)
    launchers.spark_submit(site, JOB._replace(executors=3))
    becomes(lambda: site.pods("job"), [Pods(1, 3)])
    for node in sorted(nodes_of(site, "executor"))[:2]:
        remove(site, node)
    settles(lambda: (site.simulator.lost("job"), site.pods("job")), (Pods(0, 2), [Pods(1, 3)]))


@pytest.mark.parametrize("launcher", ["spark_submit", "kubeflow_dynamic", "client"])
def test_executors_stay_in_one_zone_also_those_that_come_later(site, launcher):
    drivers = int(launcher != "client")
    zones = [set(kueue.zone(site, zone, 2, 3)) for zone in "ab"]
    job = JOB._replace(executors=4, settings=marks("annotation", ONE_ZONE, ["executor"]))
    getattr(launchers, launcher)(site, job)
    becomes(lambda: site.pods("job"), [Pods(drivers, 4)])
    (zone,) = (each for each in zones if nodes_of(site, "executor") <= each)
    room = 6 - len(nodes_of(site, "driver") & zone)
    site.simulator.scale("job", 8)
    settles(lambda: site.pods("job"), [Pods(drivers, room, pending=8 - room)])
    assert nodes_of(site, "executor") == zone


def test_a_group_keeps_the_driver_in_its_executors_zone(site):
    kueue.zone(site, "small", 1, 1)
    large = set(kueue.zone(site, "large", 2, 2))
    together = marks("annotation", ONE_ZONE | {f"{PREFIX}podset-group-name": "job"})
    launchers.spark_submit(site, JOB._replace(settings=together))
    becomes(lambda: site.pods("job"), [Pods(1, 2)])
    site.simulator.scale("job", 4)
    settles(lambda: site.pods("job"), [Pods(1, 3, pending=1)])
    assert nodes_of(site, *ROLES) == large


@pytest.mark.parametrize("initial", [7, 1], ids=["own", "batch"])
def test_a_preemption_frees_nodes(site, initial):
    kueue.zone(site, "a", 2, 4)
    launchers.spark_submit(site, JOB._replace(executors=initial))
    becomes(lambda: site.pods("job"), [Pods(1, initial)])
    site.simulator.scale("job", 7)
    becomes(lambda: site.pods("job"), [Pods(1, 7)])
    launchers.spark_submit(site, JOB._replace(name="urgent", labels=kueue.priority(site, 1000)))
    becomes(lambda: site.pods("job", "urgent"), [Pods(1, 4, pending=3), Pods(1, 2)])
    site.simulator.finish("urgent")
    becomes(lambda: site.pods("job"), [Pods(1, 7)])
    assert site.simulator.lost("job") == Pods(0, 3)
