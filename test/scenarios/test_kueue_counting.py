"""Kueue counts each executor once, however they come and go.

The Ledger finds any that is not counted. Kueue's own figure for the queue shows any counted twice.
"""

import pytest
from harness import build
from harness.api import Kind, path_of
from harness.webhook import Webhook
from stage import kueue, launchers
from stage.driver import GPU, injected
from stage.job import QUEUE
from stage.kueue import JOB, KUEUE
from stage.simulator import Pods, bound, live
from stage.site import becomes, until


def comes_to(site, pods, cpu):
    becomes(lambda: (site.pods(JOB.name), kueue.cpu_in_use(site)), ([pods], cpu))


@pytest.mark.parametrize("replicas", [1, 2])
@pytest.mark.parametrize("launcher", ["spark_submit", "client"])
def test_from_2_executors_to_40_and_back(kueue_site, launcher, replicas):
    site, drivers = kueue_site, int(launcher != "client")
    KUEUE.create_queue(site, QUEUE, {"cpu": "50"})
    webhook, _ = kueue.start_spark_gang(site)
    for _ in range(replicas - 1):
        site.enter_context(Webhook(webhook.chart, "--kueue"))
    getattr(launchers, launcher)(site, JOB)
    comes_to(site, Pods(drivers, 2), drivers + 2)
    site.simulator.scale(JOB.name, 40)
    comes_to(site, Pods(drivers, 40), drivers + 40)
    # The newest two stay in their batch, and the job keeps its own two places, which are empty.
    site.simulator.scale(JOB.name, 2)
    comes_to(site, Pods(drivers, 2), drivers + 4)
    site.simulator.scale(JOB.name, 4)
    comes_to(site, Pods(drivers, 4), drivers + 4)
    site.simulator.finish(JOB.name)
    comes_to(site, Pods(), 0)


def test_dynamic_allocation_grows_to_the_quota(kueue_site):
    KUEUE.create_queue(kueue_site, QUEUE, {"cpu": "5"})
    kueue.start_spark_gang(kueue_site)
    launchers.kubeflow_dynamic(kueue_site, JOB._replace(executors=6))
    comes_to(kueue_site, Pods(1, 4, pending=2), 5)
    kueue_site.simulator.finish(JOB.name)
    comes_to(kueue_site, Pods(), 0)


def test_lost_executors_are_replaced_in_a_full_queue(kueue_site):
    site = kueue_site
    KUEUE.create_queue(site, QUEUE, {"cpu": "3"})
    kueue.start_spark_gang(site)
    launchers.kubeflow(site, JOB)
    comes_to(site, Pods(1, 2), 3)
    launchers.kubeflow(site, JOB._replace(name="next"))
    losses = [site.simulator.terminate, site.api.delete]
    losses.append(lambda pod: site.api.set_status(pod, phase="Failed"))
    for lose in losses:
        lost = next(p for p in site.simulator.seen("executor") if live(p) and bound(p))
        until(lambda lost=lost: site.api.reread(lost)["status"]["phase"] == "Running")
        lose(lost)
        until(lambda lost=lost: not live(site.simulator.history[lost["metadata"]["uid"]]))
        comes_to(site, Pods(1, 2), 3)
    assert site.pods("next") == [Pods(pending=1)]


def test_executors_of_a_second_resource_profile_are_counted_at_their_own_size(kueue_site):
    site = kueue_site
    KUEUE.create_queue(site, QUEUE, {"cpu": "10"})
    kueue.start_spark_gang(site)
    launchers.spark_submit(site, JOB)
    comes_to(site, Pods(1, 2), 3)
    large = {"spark.executor.cores": "4"}
    first = site.simulator.add_executor(JOB.name, 1, **large)
    comes_to(site, Pods(1, 3), 7)
    second = site.simulator.add_executor(JOB.name, 1, **large)
    comes_to(site, Pods(1, 3, pending=1), 7)
    site.simulator.terminate(first)
    comes_to(site, Pods(1, 3), 7)
    site.simulator.terminate(second)
    comes_to(site, Pods(1, 2), 3)


def test_two_replicas_take_a_backlog_through_while_one_is_killed(kueue_site):
    site = kueue_site
    KUEUE.create_queue(site, QUEUE, {"cpu": "8"})
    webhook, ledger = kueue.start_spark_gang(site)
    other = site.enter_context(Webhook(webhook.chart, "--kueue"))
    for number in range(8):
        launchers.spark_submit(site, JOB._replace(name=f"job-{number}", work=3))
    for finished in (1, 3, 5):
        until(lambda finished=finished: len(site.simulator.finished) >= finished)
        other.kill()
        other.start()
    until(lambda: len(site.simulator.finished) == 8 and kueue.cpu_in_use(site) == 0)
    assert ledger.most_jobs() == 2
    assert len(site.simulator.seen("executor")) == 16, "an executor was deleted and replaced"


def test_an_executor_of_a_second_profile_does_not_wait_behind_its_jobs_empty_place(kueue_site):
    """Two jobs fill the queue, so each would wait for the other."""
    site = kueue_site
    site.nodes(1, 16, **{GPU: "4"})
    KUEUE.create_queue(site, QUEUE, {"cpu": "10"})
    kueue.start_spark_gang(site)
    for name in "ab":
        launchers.spark_submit(site, JOB._replace(name=name, executors=1, cores=4))
    becomes(lambda: site.pods("a", "b"), [Pods(1, 1)] * 2)
    for name in "ab":
        site.simulator.scale(name, 0)
    becomes(lambda: site.pods("a", "b"), [Pods(1, 0)] * 2)
    for name in "ab":
        site.simulator.add_executor(name, 1, **{"spark.executor.resource.gpu.amount": "1"})
    becomes(lambda: (site.pods("a", "b"), kueue.cpu_in_use(site)), ([Pods(1, 1)] * 2, 10))


def test_a_notebooks_executors_are_counted_in_the_default_queue(kueue_site):
    site = kueue_site
    KUEUE.create_queue(site, "default", {"cpu": "4"})
    kueue.start_spark_gang(site)
    notebook = site.ns.create(build.pod("notebook"))
    until(lambda: site.api.reread(notebook)["status"]["phase"] == "Running")
    launchers.client(site, JOB._replace(executors=8, labels={kueue.QUEUE_LABEL: None}), notebook)
    comes_to(site, Pods(0, 3, pending=5), 4)


def resize(site, pod, cpu):
    """The API server allows it once the kubelet has reported the container's resources."""
    (container,) = pod["spec"]["containers"]
    (status,) = until(lambda: site.api.reread(pod)["status"].get("containerStatuses"))
    site.api.set_status(pod, containerStatuses=[status | {"resources": container["resources"]}])
    change = {"op": "replace", "path": "/spec/containers/0/resources/requests/cpu", "value": cpu}
    site.api.request("PATCH", f"{path_of(pod)}/resize", [change], "application/json-patch+json")


@pytest.mark.parametrize("number", [0, 2], ids=["initial", "surplus"])
def test_an_executor_that_is_resized_in_place_is_counted_again(kueue_site, number):
    site = kueue_site
    KUEUE.create_queue(site, QUEUE, {"cpu": "10"})
    kueue.start_spark_gang(site)
    launchers.spark_submit(site, JOB)
    comes_to(site, Pods(1, 2), 3)
    site.simulator.scale(JOB.name, 3)
    comes_to(site, Pods(1, 3), 4)
    resize(site, site.simulator.seen("executor")[number], "3")
    # An initial executor leaves its place empty, for the next one.
    comes_to(site, Pods(1, 3), 6 if number else 7)
    site.simulator.scale(JOB.name, 4)
    comes_to(site, Pods(1, 4), 7)
    assert site.simulator.lost(JOB.name) == Pods()


SIDECAR = build.container("proxy", "500m", "128Mi")
STORAGE = {"default": {"ephemeral-storage": "1Gi"}}
ROOM_FOR_STORAGE = {"ephemeral-storage": "100Gi"}
# What is added to the pods, the namespace's LimitRange, and the ClusterQueue's further quota.
SURPRISES = {
    "default-storage": ({}, STORAGE, ROOM_FOR_STORAGE),
    "sidecars": (injected("driver", "executor", containers=[SIDECAR]), None, {}),
    "native-sidecars": (
        injected("driver", "executor", initContainers=[SIDECAR | {"restartPolicy": "Always"}]),
        None,
        {},
    ),
    "executor-sidecars": (injected("executor", containers=[SIDECAR]), None, {}),
    "driver-sidecar": (injected("driver", containers=[SIDECAR]), None, {}),
    "sidecars-under-a-maximum": (
        injected("driver", "executor", containers=[SIDECAR]),
        {"max": {"cpu": "1"}},
        {},
    ),
    "executor-sidecars-with-default-storage": (
        injected("executor", containers=[SIDECAR]),
        STORAGE,
        ROOM_FOR_STORAGE,
    ),
}


@pytest.mark.parametrize("executors", [1, 2])
@pytest.mark.parametrize("surprise", SURPRISES)
def test_a_strict_backlog_finishes_although_its_pods_are_added_to(kueue_site, surprise, executors):
    site, (settings, limits, quota) = kueue_site, SURPRISES[surprise]
    KUEUE.create_queue(site, QUEUE, {"cpu": "6"} | quota, queueingStrategy="StrictFIFO")
    if limits:
        site.limit_range(**limits)
    kueue.start_spark_gang(site)
    for name in "abcdef":
        job = JOB._replace(name=name, executors=executors, work=1, settings=settings)
        launchers.spark_submit(site, job)
    becomes(lambda: sorted(site.simulator.finished), list("abcdef"))
    becomes(lambda: kueue.cpu_in_use(site), 0)


DEVICES = "resource.k8s.io/v1"


@pytest.mark.configured(
    resources={"deviceClassMappings": [{"name": "a.test/fpga", "deviceClassNames": ["fpga"]}]}
)
def test_the_devices_that_executors_claim_are_counted(kueue_site):
    site = kueue_site
    site.cluster_wide.append(
        site.api.create(build.resource(Kind(DEVICES, "DeviceClass"), "fpga", spec={}))
    )
    pool = {"name": "all", "generation": 1, "resourceSliceCount": 1}
    devices = [{"name": f"fpga-{number}"} for number in range(8)]
    spec = {"driver": "a.test", "allNodes": True, "pool": pool, "devices": devices}
    kueue.create(site, Kind(DEVICES, "ResourceSlice"), "fpga", spec=spec)
    spec = {"devices": {"requests": [{"name": "one", "exactly": {"deviceClassName": "fpga"}}]}}
    site.ns.create(
        build.resource(Kind(DEVICES, "ResourceClaimTemplate"), "fpga", spec={"spec": spec})
    )
    KUEUE.create_queue(site, QUEUE, {"a.test/fpga": "3"})
    kueue.start_spark_gang(site)
    claims = [{"name": "fpga", "resourceClaimTemplateName": "fpga"}]
    launchers.spark_submit(site, JOB._replace(settings=injected("executor", resourceClaims=claims)))
    comes_to(site, Pods(1, 2), 3)
    site.simulator.scale(JOB.name, 5)
    comes_to(site, Pods(1, 3, pending=2), 4)
