"""What it costs to admit a driver, and to look after its group."""

import collections
import time

import servers
from harness.api import GROUP, POD
from harness.process import eventually
from harness.submitter import Submitter
from measure import CONNECTIONS, is_for_a_job, micros, wait_for_reconciler
from workload import Job, each, write_reviews


def time_drivers(cluster, ours, prefix, count=100):
    """One at a time. Each is the first of its job, so each creates a group."""
    api = Submitter(cluster)
    new = each(lambda i: Job(api, f"{prefix}-{i}").store_application(), range(count))
    reviews = write_reviews(cluster.directory / "drivers.jsonl", [j.review("driver") for j in new])
    wait_for_reconciler(ours)
    mark = cluster.audit_mark()
    result = ours.load(reviews, 1, count)
    calls = [call for call in ours.webhook.calls(mark) if is_for_a_job(call)]
    kinds = collections.Counter(f"{c['verb']} {c['objectRef']['resource']}" for c in calls)
    per_driver = ", ".join(f"{n / count:g} {kind}" for kind, n in kinds.items())
    print(f"\nDriver admission: median {micros(result['p50'])}, CPU {micros(result['cpu'])}")
    print(f"API calls per driver: {per_driver}")
    return result | {"reviews": reviews}


def compare_with_operator(cluster, ours, count):
    """The operator's CPU for a pod depends on how busy it is, so it is measured both ways."""
    with servers.operator(cluster) as operator:
        if not operator:
            return
        eventually(lambda: operator.answers(ours["reviews"]), 60)
        operator.load(ours["reviews"], CONNECTIONS, 2400)
        for connections in (1, CONNECTIONS):
            theirs = operator.load(ours["reviews"], connections, count * 4)["cpu"]
            print(f"The operator, at {connections} at once: {micros(theirs)};", end=" ")
            print(f"ours is {ours['cpu'] / theirs:.2f} times that")


def drivers(cluster, chart, count=500):
    """Driver admission, and the reconciler catching up after a time away."""
    api = Submitter(cluster)
    with servers.spark_gang(chart) as ours:
        admitted = time_drivers(cluster, ours, "new", count)
    compare_with_operator(cluster, admitted, count)
    api.delete_all(GROUP, "default")

    def catch_up(what, action):
        with servers.spark_gang(chart) as ours:
            started = time.monotonic()
            writes = lambda: ours.webhook.metric("group_writes_total", action=action, result="ok")  # noqa: E731
            eventually(lambda: writes() == count, 300)
            seconds = time.monotonic() - started
            print(f"Reconciler: {what} {count} groups in {seconds:.1f} s, CPU {ours.cpu():.2f} s")

    def store(number):
        return Job(api, f"stale-{number}").store_application().store_group("2048m").store_driver()

    stale = each(store, range(count))
    catch_up("corrected", "update")
    api.delete_all(POD, "default")
    each(
        lambda job: api.set_status(
            job.stored, applicationState={"state": "COMPLETED"}, driverInfo={}
        ),
        stale,
    )
    catch_up("deleted", "delete")
