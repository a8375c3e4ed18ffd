"""Twenty jobs at once, on a cluster that grows from one small node."""

import itertools
import time
from datetime import datetime

import pytest
from harness import build
from harness.api import CONFIG_MAP, NODE
from stage import autoscaler
from stage.clusters import GROWING
from stage.job import Job
from stage.launchers import kubeflow, spark_submit
from stage.simulator import Pods
from stage.site import Site, settles, until
from test_waiting import each

NAMES = [f"job-{number:02}" for number in range(20)]
# 5 cpu, for ten seconds if it has both its executors.
JOB = Job(executors=2, work=20)
CLUSTER = GROWING._replace(pool={"cpu": 16, "memory": "64Gi"})
FOUR_JOB_QUEUE = CLUSTER._replace(queue_limits={"cpu": "20"})
# One run differs from the next by up to two of the autoscaler's scans.
NOISE_SECONDS = 2


def submit_all(site, launcher, job=JOB):
    for name in NAMES:
        launcher(site, job._replace(name=name))


def seconds_to_finish(site, launcher, job=JOB):
    start = time.monotonic()
    submit_all(site, launcher, job)
    until(lambda: len(site.simulator.finished) == len(NAMES))
    return time.monotonic() - start


def told_of_autoscaling(site):
    site.start_spark_gang("--autoscaling=true")


def seeing_the_autoscalers_status(site):
    status = build.resource(CONFIG_MAP, "cluster-autoscaler-status")
    status = site.api.create(build.merge(status, {"metadata": {"namespace": "kube-system"}}))
    site.callback(site.api.delete, status)
    webhook = site.start_spark_gang()
    until(lambda: webhook.metric("autoscaling") == 1)


@pytest.mark.parametrize(
    ("limits", "install"),
    [(None, seeing_the_autoscalers_status), ({"cpu": "100"}, told_of_autoscaling)],
    ids=["no-capability", "capability-for-all"],
)
def test_they_finish_no_later_than_without_spark_gang(release, limits, install):
    seconds = {}
    for installed in (False, True):
        with Site(*release) as site:
            CLUSTER._replace(queue_limits=limits).set_up(site)
            if installed:
                install(site)
            seconds[installed] = seconds_to_finish(site, spark_submit)
            nodes = len(site.api.list(NODE))
            print(f"\nspark-gang {installed}: {seconds[installed]:.1f} s, {nodes} nodes")
    assert seconds[True] <= seconds[False] + NOISE_SECONDS


@each("launcher", kubeflow, spark_submit)
def test_their_queue_is_not_oversubscribed(site, launcher):
    FOUR_JOB_QUEUE.set_up(site)
    told_of_autoscaling(site)
    site.simulator.pulling_images = True
    submit_all(site, launcher, JOB._replace(work=4))
    # Not always the first four: a group's age is counted in whole seconds.
    settles(lambda: sorted(site.pods(*NAMES)), [Pods(pending=1)] * 16 + [Pods(drivers=1)] * 4)
    site.simulator.pulling_images = False
    until(lambda: len(site.simulator.finished) == len(NAMES))
    assert site.simulator.most_drivers == 4
    assert site.simulator.most_executors == dict.fromkeys(NAMES, JOB.executors)


def test_without_spark_gang_their_drivers_fill_that_queue(site):
    FOUR_JOB_QUEUE.set_up(site)
    site.simulator.pulling_images = True
    submit_all(site, spark_submit)
    until(lambda: site.pods(*NAMES) == [Pods(drivers=1)] * len(NAMES))
    site.simulator.pulling_images = False
    settles(lambda: site.pods(*NAMES), [Pods(drivers=1, pending=2)] * len(NAMES))


def rounds_of_nodes(site):
    """The nodes of one scan are created together, and a node's age is in whole seconds."""
    added = [n for n in site.api.list(NODE) if autoscaler.POOL_LABEL in n["metadata"]["labels"]]
    times = sorted(datetime.fromisoformat(n["metadata"]["creationTimestamp"]) for n in added)
    pauses = [(later - earlier).total_seconds() for earlier, later in itertools.pairwise(times)]
    return bool(times) + sum(pause >= autoscaler.REAL_SCAN_SECONDS for pause in pauses)


def set_up_real_autoscaler(site, most_nodes, installed):
    CLUSTER._replace(pool=None).set_up(site)
    autoscaler.start_real_one(site, CLUSTER.pool, most_nodes)
    if installed:
        webhook = site.start_spark_gang()
        until(lambda: webhook.metric("autoscaling") == 1)


def test_the_real_autoscaler_needs_at_most_one_more_round(release):
    rounds = {}
    for installed in (False, True):
        with Site(*release) as site:
            set_up_real_autoscaler(site, 20, installed)
            site.simulator.pulling_images = True
            submit_all(site, spark_submit, JOB._replace(work=None))
            site.simulator.pulling_images = False
            until(lambda site=site: site.pods(*NAMES) == [Pods(1, 2)] * len(NAMES))
            rounds[installed] = rounds_of_nodes(site)
    print(f"\nrounds of new nodes, by whether spark-gang is installed: {rounds}")
    assert rounds[True] <= rounds[False] + 1


def test_they_all_finish_when_the_real_autoscalers_pool_is_at_its_maximum(site):
    set_up_real_autoscaler(site, 1, installed=True)
    seconds_to_finish(site, spark_submit, JOB._replace(work=4))
    assert len(site.api.list(NODE)) == 2
