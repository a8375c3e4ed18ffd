"""What the webhook says of waiting jobs: the Waiting Event, and the metrics of queues."""

import pytest
from harness import build, jobs
from harness.api import GROUP, QUEUE
from harness.namespace import Namespace
from harness.process import eventually
from harness.saved import REFUSED, unschedulable
from harness.status import Status
from test_doctor_support import kubeconfig_with, may_list


@pytest.fixture
def rival(cluster):
    namespace = Namespace(cluster)
    yield namespace
    namespace.clear()


def run_whole(ns, name, queue):
    run = jobs.launch(ns, build.application(name, queue), nodeName="big")
    for pod in (run.pod, ns.create(run.executor(run.pod, nodeName="big"))):
        ns.api.set_status(pod, phase="Running")
    jobs.set_state(ns, run.app, "RUNNING")
    set_group(ns, name, phase="Running", running=2)


def set_group(ns, name, **status):
    ns.api.set_status(eventually(lambda: ns.get(GROUP, f"spark-{name}-pg")), **status)


def wait_in_line(ns, name, queue):
    jobs.launch(ns, build.application(name, queue))
    set_group(ns, name, phase="Pending", **REFUSED)


def told(ns, name=None):
    events = [event for event in ns.events() if event["reason"] == "Waiting"]
    return [event for event in events if name in (None, event["involvedObject"]["name"])]


def test_each_cause_is_told_once_by_two_replicas(ns, rival, serve, clock):
    full = ns.queue("full", capability={"cpu": "3"})
    replicas = [serve(env=clock.env), serve(env=clock.env, register=False)]
    run_whole(rival, "confidential", full)
    run_whole(ns, "runs", "myqueue")
    jobs.launch(ns, build.application("unbatched", None, batchScheduler=None))
    wait_in_line(ns, "in-line", full)
    jobs.launch(ns, build.application("mistyped"), nodeSelector={"pool": "sprak"})
    changing = jobs.launch(ns, build.application("changing"))
    ns.api.set_status(changing.pod, **unschedulable("Insufficient cpu"))
    for replica in replicas:
        eventually(lambda r=replica: r.metric("queue_jobs_waiting") == 3)
    assert told(ns) == []

    clock.run_ahead(30)
    eventually(lambda: len(told(ns)) >= 3)
    (in_line,), (mistyped,) = told(ns, "in-line"), told(ns, "mistyped")
    assert (in_line["type"], mistyped["type"]) == ("Normal", "Warning")
    assert f'"{full}" has 1 of its 3 cpu free' in in_line["message"]
    assert "number 1 in line" in in_line["message"]
    assert "pool=sprak" in mistyped["message"]

    ns.api.bind(changing.pod, "big")
    eventually(lambda: any("has a node" in event["message"] for event in told(ns, "changing")))
    counts = sorted((event["involvedObject"]["name"], event["count"]) for event in told(ns))
    assert counts == [("changing", 1), ("changing", 1), ("in-line", 1), ("mistyped", 1)]
    assert told(rival) == []
    assert not any("confidential" in event["message"] for event in told(ns))

    rights = may_list("pods", "podgroups", "sparkapplications", "events")
    seen = eventually(Status(f"--kubeconfig={kubeconfig_with(ns, rights)}", "-n", ns.name).jobs)
    for name, state, event in [("in-line", "Waiting", in_line), ("mistyped", "Stuck", mistyped)]:
        job = seen[name]
        assert (job["state"], job["cause"], job["reason"]) == (state, "reported", event["message"])


def test_a_wait_that_becomes_a_fault_is_told_as_a_warning(ns, serve, clock):
    serve(env=clock.env)
    jobs.launch(ns, build.application())
    clock.run_ahead(30)
    eventually(lambda: told(ns))
    clock.run_ahead(90)
    eventually(lambda: [(event["type"], event["count"]) for event in told(ns)] == [("Warning", 2)])


def test_the_metrics_of_a_queue(ns, serve, clock):
    full, unused = ns.queue("full", capability={"cpu": "3"}), ns.queue("unused")
    webhook = serve(env=clock.env)
    run_whole(ns, "holder", full)
    ns.api.set_status(ns.api.get(QUEUE, full), allocated={"cpu": "2500m", "memory": "3Gi"})
    wait_in_line(ns, "in-line", full)
    jobs.launch(ns, build.application("mistyped", full), nodeSelector={"pool": "sprak"})
    jobs.start(ns, build.Run(None, "yunikorn", None, {"yunikorn.apache.org/queue": 'a"\\\nb'}))
    clock.run_ahead(600)

    def metric(name, queue=full, **labels):
        return webhook.metric(f"queue_{name}", queue=queue, **labels)

    eventually(lambda: metric("longest_wait_seconds") >= 600)
    assert (metric("jobs_waiting", scheduler="Volcano"), metric("jobs_stuck")) == (2, 1)
    assert (metric("used", resource="cpu"), metric("used", resource="memory")) == (2.5, 3 * 2**30)
    assert metric("reserved", resource="cpu") == 2
    assert metric("reserved", resource="memory") == 2816 * 2**20
    assert metric("jobs_waiting", "(other)", scheduler="YuniKorn") == 1
    assert f'_used{{scheduler="Volcano",queue="{unused}",resource="cpu"}} 0\n' in webhook.metrics()

    ns.api.delete(ns.api.get(QUEUE, unused))
    eventually(lambda: unused not in webhook.metrics())
