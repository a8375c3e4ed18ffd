"""Pods get what their flavors and admission checks add, and so run on the right nodes."""

import pytest
from harness import build
from stage import kueue, launchers
from stage.driver import GPU
from stage.job import QUEUE
from stage.kueue import JOB, KUEUE
from stage.simulator import Pods, role
from stage.site import settles, until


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
    active = {"type": "Active", "status": "True", "reason": "Active", "message": ""}
    active["lastTransitionTime"] = site.ns.object["metadata"]["creationTimestamp"]
    site.api.set_status(build.resource(kueue.ADMISSION_CHECK, name), conditions=[active])
    KUEUE.create_queue(site, QUEUE, admissionChecksStrategy={"admissionChecks": [{"name": name}]})
    kueue.start_spark_gang(site)
    launchers.kubeflow(site, JOB)
    settles(lambda: (site.pods(JOB.name), kueue.cpu_in_use(site)), ([Pods(pending=1)], 3))

    toleration = {"key": "booked", "operator": "Exists"}
    marks = {"labels": {"booked": "yes"}, "annotations": {"a.test/booking": "7"}}
    updates = [
        {"name": each, "nodeSelector": {"kubernetes.io/hostname": node}, **marks}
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
        assert all(pod["metadata"][key].items() >= marks[key].items() for key in marks)
