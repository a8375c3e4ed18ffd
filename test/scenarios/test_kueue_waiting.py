"""Why Kueue does not admit a job: the cause that is given is true, and its cure works."""

import os
import subprocess
from collections.abc import Callable
from typing import NamedTuple

import pytest
from harness import build
from harness.api import APPLICATION
from harness.process import eventually, require
from stage import kueue, launchers
from stage.driver import GPU
from stage.job import QUEUE, marks
from stage.kueue import CLUSTER_QUEUE, FLAVOR, JOB, KUEUE, LOCAL_QUEUE, POOL, PREFIX, ZONE
from stage.simulator import Pods
from stage.site import PATIENCE, becomes, settles, until
from stage.user import User

TAINT = {"key": "spot", "value": "yes", "effect": "NoSchedule"}
# A job that waits gets its first Event at this age.
EVENT_SECONDS = 30


@pytest.fixture
def site(bare_kueue_site):
    kueue.zone(bare_kueue_site, "a", 2, 64, memory="256Gi", **{GPU: "4"})
    return bare_kueue_site


class Fault(NamedTuple):
    cause: str
    blames: str
    suggests: str
    job: object
    cure: Callable  # It is given the fix that was suggested.


def make_queue(site, name, limits=None, flavor=None, **spec):
    """Returns a job of that name in it."""
    kueue.queue(
        site, name, {kueue.create(site, FLAVOR, name, spec=flavor or {}): limits or {}}, **spec
    )
    return JOB._replace(name=name, queue=name)


def changing(site, kind, job, **spec):
    return lambda _: kueue.change(site, kind, job.queue, **spec)


def raising_quotas(site, job):
    groups = kueue.resource_groups({f"{job.queue}-{site.ns.name}": {}})
    return changing(site, CLUSTER_QUEUE, job, resourceGroups=groups)


def replacing_flavor(site, job, spec):
    groups = kueue.resource_groups({kueue.create(site, FLAVOR, f"{job.name}-new", spec=spec): {}})
    return changing(site, CLUSTER_QUEUE, job, resourceGroups=groups)


def namespace(site):
    job = make_queue(site, "namespace", namespaceSelector={"matchLabels": {"team": "b"}})
    cure = changing(site, CLUSTER_QUEUE, job, namespaceSelector={"matchLabels": None})
    return Fault("refused", "namespace", "namespaceSelector", job, cure)


def uncovered(site):
    job = make_queue(site, "uncovered", {GPU: None})._replace(gpus=1)
    return Fault("refused", GPU, "add that resource", job, raising_quotas(site, job))


def too_large(site):
    job = make_queue(site, "large", {"cpu": "3"})._replace(cores=4)
    return Fault("refused", "cpu", "raise that quota", job, raising_quotas(site, job))


def selector(site):
    job = make_queue(site, "selector", flavor={"nodeLabels": {"pool": "other"}})
    job = job._replace(settings={"spark.kubernetes.executor.node.selector.pool": POOL["pool"]})
    cure = replacing_flavor(site, job, {"nodeLabels": POOL})
    return Fault("refused", "executors", "a flavor for the nodes", job, cure)


def taint(site):
    job = make_queue(site, "taint", flavor={"nodeTaints": [TAINT]})
    cure = changing(site, FLAVOR, job, tolerations=[TAINT])
    return Fault("refused", "taint", "add that toleration", job, cure)


def no_topology(site):
    zoned = marks("annotation", {f"{PREFIX}podset-required-topology": ZONE})
    job = make_queue(site, "flat")._replace(settings=zoned)
    cure = replacing_flavor(site, job, kueue.topology(site))
    return Fault("refused", "Topology", "topologyName", job, cure)


def limit_range(site):
    limits = site.limit_range(max={"cpu": "6"})
    job = make_queue(site, "limited")._replace(cores=8)

    def submit_again(_):
        site.api.delete(limits)
        site.api.delete(site.simulator.history_of(job.name)[0])
        until(lambda: launchers.spark_submit(site, job))

    return Fault("refused", "LimitRange", "submit again", job, submit_again)


def no_flavor(site):
    kueue.queue(site, "flavorless", {f"late-{site.ns.name}": {}}, is_active=False)
    job = JOB._replace(name="flavorless", queue="flavorless")
    return Fault(
        "refused",
        "late-",
        "correct that ClusterQueue",
        job,
        lambda _: kueue.create(site, FLAVOR, "late"),
    )


def no_cluster_queue(site):
    behind = {"clusterQueue": f"missing-{site.ns.name}"}
    site.ns.create(build.resource(LOCAL_QUEUE, "missing", spec=behind))
    groups = kueue.resource_groups({kueue.create(site, FLAVOR, "missing"): {}})
    spec = {"namespaceSelector": {}, "resourceGroups": groups}
    job = JOB._replace(name="missing", queue="missing")
    return Fault(
        "refused",
        "does not exist",
        "create it",
        job,
        lambda _: kueue.create(site, CLUSTER_QUEUE, "missing", spec=spec),
    )


def deactivated(site):
    """The test deactivates its Workload while its queue is on hold."""

    def run_command(fix):
        environment = os.environ | {"KUBECONFIG": str(site.cluster.kubeconfig)}
        subprocess.run(["sh", "-c", fix], env=environment, check=True)

    job = make_queue(site, "stopped", is_active=False, stopPolicy="Hold")
    return Fault("deactivated", "deactivated", "kubectl patch", job, run_command)


FAULTS = [namespace, uncovered, too_large, selector, taint, no_topology, limit_range]
FAULTS += [no_flavor, no_cluster_queue, deactivated]


def assert_stuck(site, webhook, fault):
    """`jobs`, `doctor`, the Event and the gauge agree. Returns the fix."""
    user, name = User(site), f"{fault.job.name}-driver"
    job = user.jobs()[name]
    assert (job["state"], job.get("cause"), job.get("place")) == ("Stuck", fault.cause, None), job
    assert fault.blames in job["reason"] and fault.suggests in job["fix"], job
    events = [each for each in site.ns.events() if each["involvedObject"]["name"] == name]
    told = [
        each["message"]
        for each in events
        if (each["reason"], each["type"]) == ("Waiting", "Warning")
    ]
    assert any(fault.blames in each and fault.suggests in each for each in told), events
    errors = [each for each in user.doctor.findings() if each["severity"] == "error"]
    errors = [each for each in errors if name in each["object"]]
    assert any(fault.blames in each["message"] and each["fix"] == job["fix"] for each in errors), (
        errors
    )
    queue = "" if fault.job.name == "missing" else f"{fault.job.queue}-{site.ns.name}"
    assert webhook.metric("queue_jobs_stuck", **({"queue": queue} if queue else {})) >= 1
    return job["fix"]


def test_each_stuck_job_is_told_why_everywhere_and_its_cure_works(site):
    """They share one test, since each must wait for its Event."""
    require("kubectl")
    faults = [fault(site) for fault in FAULTS]
    webhook, _ = kueue.start_spark_gang(site)
    for fault in faults:
        launchers.spark_submit(site, fault.job)
    site.api.patch(kueue.workload_of(site, "stopped"), {"spec": {"active": False}})
    kueue.change(site, CLUSTER_QUEUE, "stopped", stopPolicy="None")
    eventually(lambda: site.messages("Waiting"), EVENT_SECONDS + PATIENCE)
    User(site).read("jobs")
    print(User(site).doctor.run().stdout)
    fixes = [until(lambda fault=fault: assert_stuck(site, webhook, fault)) for fault in faults]
    assert webhook.metric("queue_jobs_stuck") == len(faults)
    for fault, fix in zip(faults, fixes, strict=True):
        fault.cure(fix)
    names = [fault.job.name for fault in faults]
    becomes(lambda: {name for name in names if site.pods(name) != [Pods(1, 2)]}, set())
    becomes(lambda: webhook.metric("queue_jobs_stuck"), 0)
    assert not [each for each in User(site).doctor.findings() if each["severity"] == "error"]


@pytest.mark.parametrize(
    ("fault", "words"), [(namespace, "namespaceSelector"), (uncovered, GPU), (taint, "tolerations")]
)
def test_what_can_be_foreseen_is_a_warning_at_apply(site, fault, words):
    app = site.ns.place(fault(site).job.application())
    kueue.start_spark_gang(site)
    answer = site.api.request("POST", APPLICATION.path(site.ns.name), app)
    assert words in answer.headers.get("Warning", "")


def assert_waits(site, name, state, cause):
    def told():
        job = User(site).jobs()[f"{name}-driver"]
        return job["state"], job.get("cause")

    becomes(told, (state, cause))


def test_a_job_that_is_held_on_purpose_is_not_stuck(site):
    job = make_queue(site, "held")
    local = site.api.patch(site.ns.get(LOCAL_QUEUE, job.queue), {"spec": {"stopPolicy": "Hold"}})
    kueue.start_spark_gang(site)
    held_by = f"{PREFIX}admission-gated-by"
    job = job._replace(settings=marks("annotation", {held_by: "a.test/b"}, ["driver"]))
    driver = launchers.spark_submit(site, job)
    kueue.workload_of(site, job.name)
    assert_waits(site, job.name, "Waiting", "gated")
    site.api.patch(driver, {"metadata": {"annotations": {held_by: None}}})
    assert_waits(site, job.name, "Waiting", "on-hold")
    site.api.patch(local, {"spec": {"stopPolicy": "None"}})
    assert_waits(site, job.name, "Running", None)


@pytest.mark.parametrize("strategy", ["BestEffortFIFO", "StrictFIFO"])
def test_a_job_shrinks_in_an_idle_queue_behind_one_that_can_never_be_admitted(site, strategy):
    KUEUE.create_queue(site, QUEUE, {"cpu": "6", GPU: None}, queueingStrategy=strategy)
    kueue.start_spark_gang(site)
    other = kueue.claim(site, QUEUE, 3)
    until(lambda: kueue.is_admitted(site, other))
    launchers.spark_submit(site, JOB._replace(name="never", gpus=1))
    assert_waits(site, "never", "Stuck", "refused")
    launchers.spark_submit(site, JOB._replace(executors=5))
    becomes(lambda: site.pods("never", "job"), [Pods(pending=1), Pods(1, 2, pending=3)])


def test_jobs_says_that_strict_order_keeps_a_running_job_from_growing(site):
    KUEUE.create_queue(site, QUEUE, {"cpu": "10"}, queueingStrategy="StrictFIFO")
    kueue.start_spark_gang(site)
    launchers.spark_submit(site, JOB._replace(executors=1))
    becomes(lambda: site.pods("job"), [Pods(1, 1)])
    launchers.spark_submit(site, JOB._replace(name="large", executors=9))
    kueue.workload_of(site, "large")
    assert_waits(site, "large", "Waiting", "queue-full")
    site.simulator.scale("job", 4)
    settles(lambda: site.pods("job"), [Pods(1, 1, pending=3)])
    assert_waits(site, "job", "Partial", "strict-order")
    kueue.change(site, CLUSTER_QUEUE, QUEUE, queueingStrategy="BestEffortFIFO")
    becomes(lambda: site.pods("job", "large"), [Pods(1, 4), Pods(pending=1)])
