"""Pods get what their flavors and admission checks add, and so run on the right nodes."""

import pytest
from harness import build
from stage import kueue, launchers
from stage.driver import GPU, injected
from stage.job import QUEUE, ROLES, marks
from stage.kueue import JOB, KUEUE
from stage.ledger import has
from stage.simulator import Pods, role
from stage.site import becomes, settles, until
from stage.user import User


def pool(site, name, **resources):
    """A tainted node, and the flavor that stands for it."""
    taint = {"key": "pool", "value": name, "effect": "NoSchedule"}
    (node,) = site.nodes(1, 16, taints=[taint], **resources)
    spec = {"nodeLabels": {"kubernetes.io/hostname": node}, "tolerations": [taint]}
    return node, kueue.create(site, kueue.FLAVOR, name, spec=spec)


def nodes_by_role(site):
    return {(role(pod), pod["spec"]["nodeName"]) for pod in site.simulator.history_of(JOB.name)}


def test_both_roles_and_surplus_executors_run_on_their_flavors_nodes(kueue_site):
    site = kueue_site
    node, flavor = pool(site, "spot")
    kueue.queue(site, QUEUE, {flavor: {}})
    kueue.start_spark_gang(site)
    launchers.spark_submit(site, JOB)
    until(lambda: site.pods(JOB.name) == [Pods(1, 2)])
    site.simulator.scale(JOB.name, 3)
    until(lambda: site.pods(JOB.name) == [Pods(1, 3)])
    assert nodes_by_role(site) == {("driver", node), ("executor", node)}


@pytest.mark.parametrize("launcher", ["kubeflow", "kubeflow_dynamic", "spark_submit"])
def test_executors_that_need_a_gpu_get_the_flavor_that_has_one(kueue_site, launcher):
    site = kueue_site
    plain_node, plain = pool(site, "plain")
    gpu_node, gpu = pool(site, "gpu", **{GPU: "4"})
    kueue.queue(site, QUEUE, {plain: {GPU: "0"}, gpu: {GPU: "4"}})
    kueue.start_spark_gang(site)
    getattr(launchers, launcher)(site, JOB._replace(gpus=1))
    until(lambda: site.pods(JOB.name) == [Pods(1, 2)])
    assert nodes_by_role(site) == {("driver", plain_node), ("executor", gpu_node)}


def test_a_job_waits_for_an_admission_check_and_takes_its_updates(kueue_site):
    """The test plays the check's controller."""
    site = kueue_site
    nodes = dict(zip(("driver", "executor"), site.nodes(2, 4), strict=True))
    name = kueue.create(site, kueue.ADMISSION_CHECK, "check", spec={"controllerName": "a.test/b"})
    active = kueue.holds(site, "Active")
    site.api.set_status(build.resource(kueue.ADMISSION_CHECK, name), conditions=active)
    KUEUE.create_queue(site, QUEUE, **kueue.checks(name))
    kueue.start_spark_gang(site)
    launchers.kubeflow(site, JOB)
    settles(lambda: (site.pods(JOB.name), kueue.cpu_in_use(site)), ([Pods(pending=1)], 3))
    assert User(site).jobs()[JOB.name]["cause"] == "admission-check"

    toleration = {"key": "booked", "operator": "Exists"}
    added = {"labels": {"booked": "yes"}, "annotations": {"a.test/booking": "7"}}
    updates = [
        {"name": each, "nodeSelector": {"kubernetes.io/hostname": node}, **added}
        | {"tolerations": [toleration]}
        for each, node in nodes.items()
    ]
    (workload,) = kueue.workloads(site)
    (check,) = workload["status"]["admissionChecks"]
    check |= {"state": "Ready", "podSetUpdates": updates}
    site.api.set_status(workload, admissionChecks=[check])
    until(lambda: site.pods(JOB.name) == [Pods(1, 2)])
    assert nodes_by_role(site) == set(nodes.items())
    for pod in site.simulator.history_of(JOB.name):
        assert toleration in pod["spec"]["tolerations"]
        assert all(pod["metadata"][key].items() >= added[key].items() for key in added)


def test_later_executors_spill_into_the_next_flavor(kueue_site):
    site = kueue_site
    (first_node, first), (second_node, second) = pool(site, "reserved"), pool(site, "spot")
    kueue.queue(site, QUEUE, {first: {"cpu": "3"}, second: {"cpu": "2"}})
    kueue.start_spark_gang(site)
    launchers.spark_submit(site, JOB)
    becomes(lambda: site.pods(JOB.name), [Pods(1, 2)])
    site.simulator.scale(JOB.name, 5)
    becomes(lambda: site.pods(JOB.name), [Pods(1, 4, pending=1)])
    nodes = [pod["spec"].get("nodeName") for pod in site.simulator.history_of(JOB.name)]
    assert nodes == [first_node] * 3 + [second_node] * 2 + [None]


@pytest.mark.parametrize("launcher", ["hinted_submit", "kubeflow"])
def test_a_flavors_taint_may_be_tolerated_by_the_real_pods_alone(bare_kueue_site, launcher):
    site, taint = bare_kueue_site, {"key": "spot", "value": "yes", "effect": "NoSchedule"}
    site.nodes(1, 16, taints=[taint])
    kueue.queue(
        site, QUEUE, {kueue.create(site, kueue.FLAVOR, "spot", spec={"nodeTaints": [taint]}): {}}
    )
    kueue.start_spark_gang(site)
    getattr(launchers, launcher)(site, JOB._replace(settings=injected(*ROLES, tolerations=[taint])))
    becomes(lambda: (site.pods(JOB.name), len(kueue.workloads(site))), ([Pods(1, 2)], 1))


def test_a_provisioning_request_covers_the_whole_job_and_then_its_batches(kueue_site):
    site, provisioner = kueue_site, kueue.Provisioner(kueue_site)
    provisioner.is_paused = True
    KUEUE.create_queue(site, QUEUE, **kueue.checks(provisioner.check))
    kueue.start_spark_gang(site)
    asked = marks("annotation", {f"provreq.{kueue.PREFIX}maxRunDurationSeconds": "600"}, ["driver"])
    launchers.spark_submit(site, JOB._replace(settings=asked))
    (request,) = until(lambda: site.api.list(kueue.PROVISIONING_REQUEST, site.ns.name))
    assert [each["count"] for each in request["spec"]["podSets"]] == [1, 2]
    assert site.pods(JOB.name) == [Pods(pending=1)]
    provisioner.is_paused = False
    becomes(lambda: site.pods(JOB.name), [Pods(1, 2)])
    site.simulator.scale(JOB.name, 5)
    becomes(lambda: site.pods(JOB.name), [Pods(1, 5)])
    specs = [each["spec"] for each in provisioner.granted.values()]
    assert sum(each["count"] for spec in specs for each in spec["podSets"]) == 6
    assert all(spec["parameters"] == {"maxRunDurationSeconds": "600"} for spec in specs)
    for pod in site.simulator.history_of(JOB.name):
        consumed = pod["metadata"]["annotations"][
            "autoscaling.x-k8s.io/consume-provisioning-request"
        ]
        assert consumed in provisioner.granted


def test_a_provisioned_job_outlasts_a_preemption_and_grows_back(kueue_site):
    site, provisioner = kueue_site, kueue.Provisioner(kueue_site)
    preemption = {"withinClusterQueue": "LowerPriority"}
    KUEUE.create_queue(
        site, QUEUE, {"cpu": "6"}, preemption=preemption, **kueue.checks(provisioner.check)
    )
    kueue.start_spark_gang(site)
    launchers.spark_submit(site, JOB._replace(executors=5))
    becomes(lambda: site.pods(JOB.name), [Pods(1, 5)])
    urgent = kueue.claim(site, QUEUE, 2, value=1000)
    until(lambda: kueue.is_admitted(site, urgent))
    settles(lambda: site.pods(JOB.name), [Pods(1, 3, pending=2)])
    assert has(kueue.workload_of(site, JOB.name), "Admitted")
    # One that is lost now gets the place that it leaves.
    site.simulator.terminate(site.simulator.seen("executor")[0])
    becomes(
        lambda: (site.simulator.lost(JOB.name), site.pods(JOB.name)),
        (Pods(0, 3), [Pods(1, 3, pending=2)]),
    )
    site.api.delete(urgent)
    becomes(lambda: (site.pods(JOB.name), kueue.cpu_in_use(site)), ([Pods(1, 5)], 6))
