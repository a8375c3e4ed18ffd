"""Memory and speed in a large cluster."""

import statistics

import servers
from drivers import time_drivers
from harness.api import APPLICATION, GROUP
from harness.process import eventually
from harness.submitter import Submitter
from measure import CONNECTIONS, ROUNDS, micros, row, table, timed, wait_for_reconciler
from workload import Job, each, write_reviews

COMMANDS = ("doctor", "jobs", "queues")


def measure_size(cluster, chart, label, stored):
    sample = stored[:: max(1, len(stored) // 1000)]
    reviews = [job.review("executor") for job in sample]
    body = write_reviews(cluster.directory / "executors.jsonl", reviews)
    with servers.spark_gang(chart) as ours:
        wait_for_reconciler(ours)
        start_cpu, at_rest = ours.cpu(), ours.megabytes()
        runs = [ours.load(body, CONNECTIONS, 24000) for _ in range(ROUNDS)]
        cells = [f"{at_rest:.1f}", f"{ours.megabytes():.1f}", f"{ours.megabytes('VmHWM'):.1f}"]
        cells += [f"{ours.start_up:.2f} s ({start_cpu:.2f} s)"]
        cells += [micros(statistics.median(run[key] for run in runs)) for key in ("cpu", "p99")]
    with servers.operator(cluster) as operator:
        if operator:
            eventually(lambda: operator.answers(body), 600)
            operator.load(body, CONNECTIONS, 4800)
        cells += [f"{operator.megabytes():.0f}" if operator else ""]
    row(label, *cells, *(timed(c, "-A", "--kubeconfig", cluster.kubeconfig) for c in COMMANDS))


def grow(cluster, stored, count):
    api = Submitter(cluster)

    def store(number):
        job = Job(api, f"job-{number}").store_application()
        return job.store_group().store_driver().store_status()

    stored += each(store, range(len(stored), count))


def size_table():
    memory = ("RSS at rest, MB", "after load", "peak")
    speed = ("Start-up (its CPU)", "CPU per executor", "p99")
    table("Cluster", *memory, *speed, "Operator's RSS", *COMMANDS)


def driver_latency(cluster, chart, prefix):
    with servers.spark_gang(chart) as ours:
        return time_drivers(cluster, ours, prefix)["p50"]


def size(cluster, chart):
    stored, in_empty = [], driver_latency(cluster, chart, "early")
    for kind in (APPLICATION, GROUP):
        cluster.api.delete_all(kind, "default")
    size_table()
    for count in (1, 600, 6000):
        grow(cluster, stored, count)
        measure_size(cluster, chart, f"{count:,} jobs", stored)
    each(lambda job: job.store_executors(5), stored)
    measure_size(cluster, chart, "6,000 jobs with 30,000 executors", stored)
    ratio = driver_latency(cluster, chart, "late") / in_empty
    print(f"Among 36,000 pods that is {ratio:.2f} times the latency in an empty namespace.")


def tenfold(cluster, chart):
    stored = []
    size_table()
    for count in (6000, 60000):
        grow(cluster, stored, count)
        measure_size(cluster, chart, f"{count:,} jobs", stored)
