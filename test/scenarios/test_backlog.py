"""Ten applications at once, in a queue whose memory fits three."""

import pytest
from stage.driver import WORK
from stage.simulator import Pods
from stage.site import settles, until

JOBS = [f"job-{number}" for number in range(10)]
PODS_THAT_FIT = 9  # three times a driver and two executors


def prepare(site):
    site.nodes(6, 16)
    site.start_volcano(site.volcano.documented_configuration())
    site.queue("batch", capability={"cpu": "32", "memory": f"{PODS_THAT_FIT * 1408}Mi"})
    site.start_operator()


def submit_all(site):
    """No driver starts before all are stored, however long the spark-submits take."""
    site.simulator.pulling_images = True
    for job in JOBS:
        site.submit(job, "batch", executor={"instances": 2}, sparkConf={WORK: "4"})
    until(lambda: len(site.simulator.seen("driver")) == len(JOBS))
    until(lambda: all(site.state(job) == "SUBMITTED" for job in JOBS))
    site.simulator.pulling_images = False


@pytest.mark.parametrize(("mode", "at_once"), [("auto", 3), ("full", 3), ("elastic", 4)])
def test_all_finish(site, mode, at_once):
    prepare(site)
    site.start_spark_gang(f"--reservation={mode}")
    submit_all(site)
    until(lambda: all(site.state(job) == "COMPLETED" for job in JOBS))
    until(lambda: not site.ns.groups())

    assert site.simulator.most_drivers == at_once
    assert not site.simulator.evictions
    if mode != "elastic":
        assert site.simulator.most_executors == dict.fromkeys(JOBS, 2)


def test_without_spark_gang_drivers_fill_the_queue_and_none_finishes(site):
    prepare(site)
    submit_all(site)
    stuck = [Pods(pending=1)] + [Pods(drivers=1, pending=2)] * PODS_THAT_FIT
    settles(lambda: sorted(site.pods(*JOBS)), stuck)
