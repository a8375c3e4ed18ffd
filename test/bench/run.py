"""Measures spark-gang against its own floor and, given $OPERATOR, spark-operator's webhook.

Everything runs on loopback against a real API server. docs/performance.md explains the figures.
"""

import argparse
import collections
import json
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))

import servers
from harness import build, jobs, network
from harness.api import APPLICATION, GROUP, POD
from harness.chart import Chart
from harness.control_plane import ControlPlane
from harness.namespace import create_queue
from harness.process import eventually
from harness.submitter import Submitter
from harness.webhook import BINARY
from workload import Job, each, large, small, write_reviews

ROUNDS = 5
CONNECTIONS = 16


def row(*cells):
    print("| " + " | ".join(str(cell) for cell in cells) + " |", flush=True)


def table(*headings):
    print()
    row(*headings)
    row(*["---"] * len(headings))


def micros(seconds):
    return f"{seconds * 1e6:,.0f} µs"


def compare(label, targets, measure):
    """Rounds take turns, so that a busy moment on the machine does not fall on one server."""
    rounds = [[measure(target) for target in targets] for _ in range(ROUNDS)]
    ours, floor, *theirs = (statistics.median(column) for column in zip(*rounds, strict=True))
    against = [micros(theirs[0]), f"1/{theirs[0] / ours:.1f}"] if theirs else ["", ""]
    row(label, micros(ours), micros(floor), f"{ours / floor:.2f}", *against)


def executor_bodies(cluster):
    api, reviews = Submitter(cluster), {}
    for recording in ("operator", "featurestep", "yunikorn"):
        job = Job(api, f"bench-{recording}", recording).store_application().store_driver()
        reviews[recording] = job.review("executor")
    reviews |= {"small": small(reviews["operator"]), "large": large(reviews["operator"])}
    return {
        name: write_reviews(cluster.directory / f"{name}.jsonl", [review])
        for name, review in reviews.items()
    }


def executors(cluster, chart):
    bodies = executor_bodies(cluster)
    with (
        servers.spark_gang(chart) as ours,
        servers.floor(cluster) as floor,
        servers.operator(cluster) as operator,
    ):
        targets = [ours, floor] + ([operator] if operator else [])

        def steady(target, body):
            return target.load(body, CONNECTIONS, 2400 if target is operator else 24000)

        for target in targets:
            steady(target, bodies["operator"])
        mark = cluster.audit_mark()
        table("Measure", "spark-gang", "Floor", "Times the floor", "Operator", "Share of it")
        for name, body in bodies.items():
            label = f"CPU per executor, {name} ({body.stat().st_size / 1000:.1f} kB)"
            compare(label, targets, lambda target, body=body: steady(target, body)["cpu"])
        body = bodies["operator"]
        compare(f"p99 at {CONNECTIONS} connections", targets, lambda t: steady(t, body)["p99"])
        label = "CPU per connection, cold burst of 200"
        compare(label, targets, lambda target: target.load(body, 200, 200)["cpu"])
        calls = [call for call in ours.webhook.calls(mark) if is_for_a_job(call)]
        print(f"\nAPI calls for all of those executors: {len(calls)}")


def is_for_a_job(call):
    return call["verb"] != "watch" and "namespace" in call.get("objectRef", {})


def time_drivers(cluster, ours, prefix, count=100):
    """Each is the first of its job, so each creates a group."""
    api = Submitter(cluster)
    new = each(lambda i: Job(api, f"{prefix}-{i}").store_application(), range(count))
    reviews = write_reviews(cluster.directory / "drivers.jsonl", [j.review("driver") for j in new])
    mark = cluster.audit_mark()
    result = ours.load(reviews, 1, count)
    calls = [call for call in ours.webhook.calls(mark) if call["verb"] != "watch"]
    kinds = collections.Counter(f"{c['verb']} {c['objectRef']['resource']}" for c in calls)
    per_driver = ", ".join(f"{n / count:g} {kind}" for kind, n in kinds.items())
    print(f"Driver admission: median {micros(result['p50'])}, CPU {micros(result['cpu'])}")
    print(f"API calls per driver: {per_driver}")


def timed(*argv):
    def once():
        started = time.monotonic()
        status = subprocess.run([BINARY, *argv], stdout=subprocess.DEVNULL, check=False).returncode
        assert status in (0, 1), f"{argv[0]} could not run"
        return time.monotonic() - started

    return f"{statistics.median(once() for _ in range(3)):.3f} s"


def explain(cluster, _chart):
    model = jobs.recorded_application("operator")
    table("Applications", "explain", "explain -o json")
    for count in (1, 6000):
        path = cluster.directory / "applications.yaml"
        names = ({"metadata": {"name": f"app-{i}"}} for i in range(count))
        path.write_text("\n---\n".join(json.dumps(build.merge(model, n), indent=2) for n in names))
        row(count, timed("explain", path), timed("explain", "-o", "json", path))


def wait_for_reconciler(ours):
    def quiet():
        before = ours.webhook.metric("reconciles_total")
        time.sleep(1)
        return ours.webhook.metric("reconciles_total") == before

    eventually(quiet, 600)


def measure_size(cluster, chart, label, stored):
    sample = stored[:: max(1, len(stored) // 1000)]
    reviews = [job.review("executor") for job in sample]
    body = write_reviews(cluster.directory / "executors.jsonl", reviews)
    with servers.spark_gang(chart) as ours:
        wait_for_reconciler(ours)
        start_cpu, at_rest = ours.cpu(), ours.megabytes()
        runs = [ours.load(body, CONNECTIONS, 24000) for _ in range(ROUNDS)]
        cells = [f"{at_rest:.1f}", f"{ours.megabytes():.1f}", f"{ours.megabytes('VmHWM'):.1f}"]
        cells += [f"{ours.start_up:.1f} s ({start_cpu:.2f} s)"]
        cells += [micros(statistics.median(run[key] for run in runs)) for key in ("cpu", "p99")]
    with servers.operator(cluster) as operator:
        if operator:
            eventually(lambda: operator.answers(body), 600)
            operator.load(body, CONNECTIONS, 4800)
        cells += [f"{operator.megabytes():.0f}" if operator else ""]
    row(label, *cells, timed("doctor", "-A", "--kubeconfig", cluster.kubeconfig))


def grow(cluster, stored, count):
    api = Submitter(cluster)

    def store(number):
        job = Job(api, f"job-{number}").store_application()
        return job.store_group().store_driver().store_status()

    stored += each(store, range(len(stored), count))


def size_table():
    memory = ("RSS at rest, MB", "after load", "peak")
    speed = ("Start-up (its CPU)", "CPU per executor", "p99")
    table("Cluster", *memory, *speed, "Operator's RSS", "doctor")


def size(cluster, chart):
    stored = []
    size_table()
    for count in (1, 6000):
        grow(cluster, stored, count)
        measure_size(cluster, chart, f"{count:,} jobs", stored)
    each(lambda job: job.store_executors(5), stored)
    measure_size(cluster, chart, "6,000 jobs with 30,000 executors", stored)
    print()
    with servers.spark_gang(chart) as ours:
        wait_for_reconciler(ours)
        time_drivers(cluster, ours, "late")


def tenfold(cluster, chart):
    stored = []
    size_table()
    for count in (6000, 60000):
        grow(cluster, stored, count)
        measure_size(cluster, chart, f"{count:,} jobs", stored)


def drivers(cluster, chart, count=500):
    """Driver admission, and the reconciler catching up after a time away."""
    api = Submitter(cluster)
    print()
    with servers.spark_gang(chart) as ours:
        time_drivers(cluster, ours, "new")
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


def soak(cluster, chart, laps=10, admissions=100000):
    """A million admissions, while jobs come and go."""
    api, body = Submitter(cluster), executor_bodies(cluster)["operator"]
    done, lives, failures = threading.Event(), [], []

    def churn():
        while not done.is_set():
            job = Job(api, f"soak-{len(lives)}").store_application().store_driver()
            job.store_executors(2)
            api.delete_all(POD, "default", labelSelector=f"{build.APP_ID}={job.run}")
            api.delete(job.stored)
            lives.append(job.name)

    threading.excepthook = failures.append
    with servers.spark_gang(chart) as ours:
        ours.webhook.register()
        thread = threading.Thread(target=churn)
        thread.start()
        table("Admissions", "Jobs come and gone", "RSS, MB")
        try:
            for lap in range(1, laps + 1):
                ours.load(body, CONNECTIONS, admissions)
                row(f"{lap * admissions:,}", len(lives), f"{ours.megabytes():.1f}")
        finally:
            done.set()
            thread.join()
        assert not failures, failures[0].exc_value
        eventually(lambda: len(api.list(GROUP, "default")) < len(api.list(APPLICATION, "default")))
        complaints = ours.webhook.log.read_text().count('"level":"warn"')
        errors = ours.webhook.metric("admission_requests_total", result="error")
        print(f"\nErrors: {errors:g}. Warnings in the log: {complaints}.")


PARTS = {part.__name__: part for part in (executors, drivers, explain, size, soak, tenfold)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(PARTS)}; default: the first four")
    names = parser.parse_args().parts or list(PARTS)[:4]
    if unknown := set(names) - set(PARTS):
        parser.error(f"no such part: {', '.join(unknown)}")
    if servers.OPERATOR:
        network.isolate()
    for name in names:
        print(f"\n## {name}", flush=True)
        with tempfile.TemporaryDirectory() as directory, ControlPlane(directory) as cluster:
            cluster.api.create(build.node("big", cpu="1000000", memory="4000Ti"))
            for queue in ("default", "myqueue"):
                create_queue(cluster.api, queue)
            PARTS[name](cluster, Chart(cluster))


if __name__ == "__main__":
    main()
