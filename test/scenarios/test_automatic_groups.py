"""spark-gang's group takes the place of the one that Volcano makes for a pod, and loses nothing."""

import pytest
from harness import build, expect
from harness.api import Kind
from stage import workloads
from stage.clusters import EMPTY
from stage.comparison import assert_runs
from stage.job import Job, marks
from stage.launchers import client, hinted_submit, kubeflow_off
from stage.peers import version
from stage.schedulers import VOLCANO

PRIORITY_CLASS = Kind("scheduling.k8s.io/v1", "PriorityClass")
PREEMPTABLE = "volcano.sh/preemptable"
TOPOLOGY = {
    "volcano.sh/network-topology-mode": "soft",
    "volcano.sh/network-topology-highest-tier": "2",
}
COPIED = {"volcano.sh/cooldown-time": "600s", "volcano.sh/jdb-min-available": "2"}


def run_with_settings(site, launcher):
    """Runs a job whose driver alone has Volcano's settings. Returns the driver's group."""
    site.api.apply(build.resource(PRIORITY_CLASS, "urgent", value=1000))
    settings = marks("annotation", TOPOLOGY | COPIED | {PREEMPTABLE: "false"}, ["driver"])
    job = Job(2, priority_class="urgent", settings=settings)
    driver = launcher(site, job)
    assert_runs(site, job)
    name = site.api.reread(driver)["metadata"]["annotations"][build.GROUP_NAME]
    return site.ns.groups()[name]


def assert_has_the_settings(site, group):
    assert group["spec"]["priorityClassName"] == "urgent"
    assert group["metadata"]["annotations"].items() >= COPIED.items()
    if version(site.volcano.release) >= (1, 13):
        assert group["spec"]["networkTopology"] == {"mode": "soft", "highestTierAllowed": 2}


def test_without_spark_gang_volcano_gives_a_group_its_pods_settings(site):
    EMPTY.set_up(site)
    assert_has_the_settings(site, run_with_settings(site, hinted_submit))


@pytest.mark.parametrize("launcher", [hinted_submit, kubeflow_off])
def test_our_group_has_them_too_but_for_the_drivers_protection(site, launcher):
    EMPTY.set_up(site)
    site.start_spark_gang()
    group = run_with_settings(site, launcher)
    assert_has_the_settings(site, group)
    for unprotected in [group, *site.simulator.seen("executor")]:
        assert unprotected["metadata"]["annotations"].get(PREEMPTABLE) != "false"


OWNERS = {
    "no-owner": None,
    "stateful-set": workloads.controller("StatefulSet", "notebook"),
}


@pytest.mark.parametrize("owner", OWNERS)
def test_executors_do_not_follow_their_server_into_its_automatic_group(site, owner):
    EMPTY.set_up(site)
    site.start_spark_gang()
    server = workloads.scheduled(site, VOLCANO, "server", 1, owner=OWNERS[owner])
    client(site, EMPTY.job, server)
    assert_runs(site, EMPTY.job)
    expect.group_is(site.group_of("job"), "etl", expect.size(6, "4224Mi"), owner=server)
    assert VOLCANO.queue_of(site, site.api.reread(server)) == "default"
