"""The image and the chart under a real kubelet, with real Spark jobs. The quick tests come first."""

import os
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from harness import build
from harness.api import ApiError
from proving import images
from proving.cluster import until
from proving.jobs import APPLICATIONS, POD_SIZE, SIDECAR_SIZE, Job, requests_of

OLD_RELEASE = Path(os.environ["OLD_RELEASE"])


def test_helm_test_passes_under_restricted_pod_security(installed):
    installed.helm("test")


def test_the_network_policy_keeps_others_from_the_metrics(installed, cluster):
    """The other tests show that it lets the API server and the kubelet through."""
    if not cluster.enforces_network_policies:
        pytest.skip("the cluster is not known to enforce NetworkPolicies")
    replica = installed.pods()[0]["metadata"]["name"]
    path = f"/api/v1/namespaces/{installed.name}/pods/{replica}:8080/proxy/metrics"

    def metrics():
        return cluster.kubectl("get", "--raw", path, "--request-timeout=5s", check=False).stdout

    assert not metrics()
    installed.deploy("--wait", networkPolicy={"metricsFrom": []})
    until(lambda: "spark_gang_admission_requests_total" in metrics())


def test_an_upgrade_from_the_last_release_refuses_no_pod(schedulers, not_installed, tenant):
    release, done = not_installed, threading.Event()

    def submit_until_done(scheduler):
        """Returns what went wrong with each pod, or None."""
        faults = []
        while not done.wait(0.1):
            try:
                pod = tenant.small_driver(scheduler, dryRun="All")
                faults.append(None if scheduler.has_joined(pod) else "admitted unchanged")
            except ApiError as error:
                faults.append(error.message)
        return faults

    old = {"tag": release.values["image"]["tag"] + "-old"}
    image = f"{release.values['image']['repository']}:{old['tag']}"
    images.push_old_release(image, OLD_RELEASE / "spark-gang")
    release.install(chart=OLD_RELEASE / "charts/spark-gang", image=old, listenAddress="::")
    with ThreadPoolExecutor() as background:
        load = [background.submit(submit_until_done, each) for each in schedulers]
        try:
            release.deploy("--wait")
            until(lambda: all(p["spec"]["containers"][0]["image"] != image for p in release.pods()))
        finally:
            done.set()
    for faults in (each.result() for each in load):
        assert len(faults) >= 20
        assert set(faults) == {None}


def test_an_uninstall_with_a_mistyped_image_keeps_the_pod_that_shows_why(not_installed, cluster):
    release = not_installed
    release.deploy(image={"tag": "mistyped"})
    assert release.helm("uninstall", check=False).returncode != 0
    (pod,) = release.pods("app.kubernetes.io/name=spark-gang-handback")
    assert pod["status"]["reason"] == "DeadlineExceeded"
    described = cluster.kubectl("describe", "pod", "-n", release.name, pod["metadata"]["name"])
    assert "Failed to pull image" in described.stdout
    assert not release.is_installed()


def check_halfway(job, *sizes):
    """Every pod has joined, and what is reserved is what they request."""
    pods = job.wait_until_halfway().pods()
    assert [job.scheduler.has_joined(pod) for pod in pods] == [True, True]
    assert build.total(*map(requests_of, pods)) == build.total(*sizes)
    if job.scheduler.reserves:
        assert job.scheduler.reserved() == build.total(*sizes)


def wait_until_nothing_is_reserved_beyond(job, size):
    def is_so():
        limit = build.amounts(size)
        return all(n <= limit.get(name, 0) for name, n in job.scheduler.reserved().items())

    if job.scheduler.reserves:
        until(is_so)


def test_jobs_finish_after_an_uninstall_in_their_middle(cluster, schedulers, installed, tenant):
    """Under Kueue if there is one, where a pod that we have gated could wait for ever."""
    scheduler = max(schedulers, key=lambda each: bool(each.labels))
    running = Job(tenant, scheduler, "running").submit()
    until(lambda: [pod["status"]["phase"] for pod in running.pods()] == ["Running", "Running"])
    waiting = tenant.small_driver(scheduler)
    if scheduler.reserves:
        about = ["-n", tenant.namespace, "--field-selector=source=spark-gang,reason=Waiting"]
        until(lambda: cluster.list("events", *about))
        assert not tenant.api.reread(waiting)["spec"].get("nodeName")

    installed.helm("uninstall", "--wait")
    until(lambda: not installed.leftovers())
    cluster.delete(running.pods()[1])  # The job now needs an executor that we never saw.
    running.finish()
    until(lambda: tenant.api.reread(waiting)["status"]["phase"] == "Succeeded")


def test_spark_submit_runs_a_job_to_its_result(scheduler, installed, tenant):
    job = Job(tenant, scheduler, "submitted").submit()
    check_halfway(job, POD_SIZE, POD_SIZE)
    job.finish()
    until(lambda: job.pods()[0]["status"]["phase"] == "Succeeded")
    wait_until_nothing_is_reserved_beyond(job, {})


def test_the_operators_job_frees_its_room_although_a_sidecar_lives_on(
    cluster, schedulers, installed, tenant
):
    if not cluster.serves(APPLICATIONS):
        pytest.skip("the cluster has no Kubeflow operator")
    job = Job(tenant, schedulers[0], "operated").apply_with_sidecar()
    check_halfway(job, POD_SIZE, SIDECAR_SIZE, POD_SIZE)
    job.finish()
    # The operator may go on calling it RUNNING, since it looks only when a pod changes phase.
    wait_until_nothing_is_reserved_beyond(job, {"cpu": "250m", "memory": "928Mi"})
    assert job.pods()[0]["status"]["phase"] == "Running"
