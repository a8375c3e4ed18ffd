"""Plays seeds of the simulator in test/sim/ on the real Volcano, which must agree with its model.

The simulator runs each case many times, with its times moved by a few seconds. Only what comes out
the same every time is compared. A seed whose results are not all like that is refused.
"""

import itertools
import json
import os
import subprocess
import time
from typing import NamedTuple

import pytest
from harness import build
from harness.api import Kind
from harness.process import REPO
from stage.job import Job, marks
from stage.launchers import hinted_submit, kubeflow_off, spark_submit
from stage.site import settles, size

SIM = os.environ.get("SIM", REPO / "build/test/sim/sim")
PRIORITY_CLASS = Kind("scheduling.k8s.io/v1", "PriorityClass")
# Seconds of the model in a real one. The simulator's delays then allow for 1.6 s of lag.
SPEED = 5
# Which pod of a job is reclaimed is a matter of chance, where the model takes an executor.
SPARE_DRIVER = marks("annotation", {"volcano.sh/preemptable": "false"}, ["driver"])

# Each with the features of its case, in case the generator changes.
SEEDS = {
    351678: {"overcommit"},  # The stock configuration. Without spark-gang, four drivers deadlock.
    99434: {"overcommit", "has_deserved", "capability"},
    29263: {"overcommit", "has_deserved", "capability", "reclaim"},
    12684: {"overcommit", "capability", "reclaim"},
    63296: {"overcommit", "capability", "preempt"},  # The larger of two jobs loses executors.
    44077: {"overcommit", "preempt"},  # Without spark-gang, a driver is evicted.
}


class Result(NamedTuple):
    """Of one job, once the cluster is at rest. One that hangs still has pods."""

    finishes: bool
    running: int
    pending: int
    loses_driver: bool
    loses_executors: bool


def export(seed):
    done = subprocess.run([SIM, "--json", str(seed)], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def features(case):
    found = case | {"capability": any(queue["capability"] for queue in case["queues"])}
    return set(
        filter(found.get, ["overcommit", "has_deserved", "capability", "reclaim", "preempt"])
    )


def results_of(run):
    return {
        f"job-{number}": Result("finishes" in job["times"], *map(job.get, Result._fields[1:]))
        for number, job in enumerate(run)
    }


def order_of(run):
    """Each pair of events of which the first is earlier. Within a step, jobs end first."""
    times = {
        (f"job-{number}", event): (second, event != "finishes")
        for number, job in enumerate(run)
        for event, second in job["times"].items()
    }
    return {(a, b) for a, b in itertools.permutations(times, 2) if times[a] < times[b]}


def configuration(site, case):
    """The stock one, changed as little as the case allows."""
    evictions = [action for action in ("preempt", "reclaim") if case[action]]
    stock = site.volcano.stock_configuration()
    first, second = ({each["name"]: each for each in tier["plugins"]} for tier in stock["tiers"])
    if case["has_deserved"]:
        second["proportion"]["name"] = "capacity"
    if not case["overcommit"]:
        del second["overcommit"]
    if case["nodes"] > 1:
        del second["binpack" if case["spreads"] else "nodeorder"]
    if evictions:  # docs/reclaim.md has the reasons.
        first["gang"]["enableJobStarving"] = False
        first |= {name: second.pop(name) for name in ("overcommit", "proportion") if name in second}
    return {
        "actions": ", ".join([stock["actions"], *evictions]),
        "tiers": [{"plugins": list(tier.values())} for tier in (first, second)],
    }


def set_up(site, case):
    # As in the model, all of a job's room is freed before the next driver asks for executors. And
    # Volcano, which has whole seconds, can tell that a driver is older than its executors.
    site.simulator.termination_seconds, site.simulator.start_seconds = 0, 1
    site.nodes(case["nodes"], case["node_cpu"], "1000Gi")
    site.start_volcano(configuration(site, case))
    for number, queue in enumerate(case["queues"]):
        site.queue(
            f"queue-{number}",
            weight=queue["weight"],
            reclaimable=True,
            capability={"cpu": str(queue["capability"])} if queue["capability"] else None,
            deserved=size(queue["share"], queue["share"]) if case["has_deserved"] else None,
        )
    for value in {job["priority"] for job in case["jobs"]}:
        site.api.apply(build.resource(PRIORITY_CLASS, f"priority-{value}", value=value))


def heap(cpu):
    """With overhead a pod has 1Gi for each cpu, so a queue is over both its shares or neither."""
    return f"{1024 * cpu - 384}m"


def job_of(number, spec):
    return Job(
        spec["executors"],
        cores=spec["executor_cpu"],
        memory=heap(spec["executor_cpu"]),
        driver_cores=spec["driver_cpu"],
        driver_memory=heap(spec["driver_cpu"]),
        work=spec["work"] and spec["work"] / SPEED,
        priority_class=f"priority-{spec['priority']}",
        name=f"job-{number}",
        queue=f"queue-{spec['queue']}",
    )


def submit(site, case, with_us):
    """Without spark-gang the model has one group for a job, as plain spark-submit leads to."""
    began = time.monotonic() - min(spec["arrives"] for spec in case["jobs"]) / SPEED
    for number, spec in sorted(enumerate(case["jobs"]), key=lambda each: each[1]["arrives"]):
        time.sleep(max(began + spec["arrives"] / SPEED - time.monotonic(), 0))
        job = job_of(number, spec)
        if with_us:
            (hinted_submit if spec["is_plain"] else kubeflow_off)(site, job)
        else:
            spark_submit(site, job._replace(settings=SPARE_DRIVER if case["reclaim"] else None))


def record_times(simulator, names):
    """Returns a dictionary that fills with the time of each event."""
    times = {}

    def look():
        now = time.monotonic()
        for name in names:
            pods = simulator.pods(name)
            events = {
                "starts": pods.drivers,
                "has an executor": pods.executors,
                "finishes": name in simulator.finished,
            }
            for event in filter(events.get, events):
                times.setdefault((name, event), now)

    simulator.on_tick.append(look)
    return times


def observe(simulator, name):
    pods = simulator.pods(name)
    lost = {each.role for each in simulator.evictions if each.job == name}
    running = pods.drivers + pods.executors
    finishes = name in simulator.finished
    return Result(finishes, running, pods.pending, "driver" in lost, "executor" in lost)


@pytest.mark.parametrize("side", ["without", "with"])
@pytest.mark.parametrize("seed", SEEDS)
def test_volcano_does_what_the_model_does(site, seed, side):
    exported = export(seed)
    case, runs = exported["case"], exported[side]
    expected = results_of(runs[0])
    assert features(case) == SEEDS[seed], f"seed {seed} has become another case"
    assert all(results_of(run) == expected for run in runs), f"seed {seed} depends on timing"
    order = set.intersection(*map(order_of, runs))

    set_up(site, case)
    if side == "with":
        site.start_spark_gang(f"--max-wait={case['max_wait'] // SPEED}s")
    times = record_times(site.simulator, expected)
    submit(site, case, side == "with")
    settles(lambda: {name: observe(site.simulator, name) for name in expected}, expected)
    assert sorted((a, b) for a, b in order if times[a] > times[b]) == []
