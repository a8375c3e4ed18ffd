"""A job that grows to many executors under the real Kueue in $PEERS, alone and with two replicas.

docs/performance.md explains the figures.
"""

import argparse
import functools
import statistics
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))
sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "scenarios"))

from harness import network
from harness.api import POD
from harness.webhook import Webhook
from measure import is_for_a_job, row, table
from stage import kueue, launchers
from stage.driver import Driver, identity
from stage.site import Site, until


class Figures(NamedTuple):
    let_go: float  # seconds from the first executor's creation until none has a gate
    bound: float  # and until all have a node
    calls: int


def seconds_until_all(site, started, last, has_arrived, **others):
    """Listing pods is costly, so that begins only when the last to be created has arrived."""
    until(lambda: has_arrived(site.api.reread(last)["spec"]))
    until(lambda: not site.api.list(POD, site.ns.name, **others))
    return time.monotonic() - started


def start_driver(site, initial):
    dynamic = {"spark.dynamicAllocation.initialExecutors": str(initial)}
    job = kueue.JOB._replace(executors=initial, dynamic=True, settings=dynamic)
    pod = launchers.spark_submit(site, job)
    until(lambda: site.api.reread(pod)["spec"].get("nodeName"))
    site.api.set_status(pod, phase="Running")
    conf = job.conf() | identity(job.name, "cluster")
    return Driver(conf | {"spark.app.id": pod["metadata"]["labels"]["spark-app-selector"]}, pod)


def live(site, count, initial, replicas):
    """Executors come one after another, as Spark makes them, and later go one by one."""
    site.simulator.stop()
    site.nodes(8, 128, "512Gi")
    kueue.KUEUE.create_queue(site, kueue.JOB.queue)
    if replicas:
        webhook = site.start_spark_gang("--kueue", values={"kueue": {"enabled": True}})
        for _ in range(replicas - 1):
            site.enter_context(Webhook(webhook.chart, "--kueue"))
    mark = site.cluster.audit_mark()
    driver = start_driver(site, initial)

    started = time.monotonic()
    executors = [site.ns.create(driver.next_executor()) for _ in range(count)]
    let_go = time.monotonic() - started
    wait = functools.partial(seconds_until_all, site, started, executors[-1])
    if replicas:
        unmarked = "!kueue.x-k8s.io/podset"
        let_go = wait(lambda spec: "schedulingGates" not in spec, labelSelector=unmarked)
    bound = wait(lambda spec: "nodeName" in spec, fieldSelector="spec.nodeName=")

    for executor in executors:
        site.api.set_status(executor, phase="Running")
    for executor in executors:
        site.api.delete(executor)
        time.sleep(0.02)
    site.api.delete(driver.pod)
    if not replicas:
        return Figures(let_go, bound, 0)
    until(lambda: not kueue.workloads(site))
    return Figures(let_go, bound, sum(map(is_for_a_job, webhook.calls(mark))))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--executors", type=int, default=500)
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    count = arguments.executors
    network.isolate()
    setups = {"Kueue alone": (1, 0), "Grows from 1": (1, 2), "All are initial": (count, 2)}
    rounds = {name: [] for name in setups}
    with (
        tempfile.TemporaryDirectory() as directory,
        kueue.control_plane(Path(directory)) as (_, plane),
    ):
        for _ in range(arguments.rounds):
            for name, setup in setups.items():
                with Site(*plane) as site:
                    rounds[name].append(live(site, count, *setup))
    medians = {
        name: Figures(*map(statistics.median, zip(*each, strict=True)))
        for name, each in rounds.items()
    }
    alone = medians["Kueue alone"]
    table(f"{count} executors", "All have no gate", "All have a node", "Our calls for each")
    for name, each in medians.items():
        row(
            name,
            f"{each.let_go:.1f} s ({each.let_go / alone.let_go:.2f})",
            f"{each.bound:.1f} s ({each.bound / alone.bound:.2f})",
            f"{each.calls / count:.2f}",
        )


if __name__ == "__main__":
    main()
