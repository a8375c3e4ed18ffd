"""No job waits for all of itself for longer than --max-wait, on Volcano's stock configuration."""

import pytest
from harness import expect
from stage import siblings
from stage.clusters import EMPTY, idle_nodes
from stage.comparison import assert_runs
from stage.job import Job
from stage.launchers import kubeflow, spark_submit
from stage.simulator import Pods, bound
from stage.site import settles, until
from stage.timeline import Timeline
from test_waiting import assert_all_finish, each, submit_together

MAX_WAIT_SECONDS = 8
# A pod's age is in whole seconds, and a refused reservation is lowered after 3 s.
EARLIEST, LATEST = MAX_WAIT_SECONDS - 1, MAX_WAIT_SECONDS + 8

TWENTY_CPU = EMPTY._replace(name="nodes", furnish=idle_nodes(2, 10))
TWENTY_CPU_QUEUE = EMPTY._replace(name="queue", queue_limits={"cpu": "20"})
A_FIFTH = Job(1, driver_cores=2, name="endless")
NINE_TENTHS = Job(8, driver_cores=2, name="large")
HALF = Job(4, driver_cores=2, name="half")


def install(site):
    site.start_spark_gang(f"--max-wait={MAX_WAIT_SECONDS}s")
    return site.enter_context(Timeline(site.ns))


def set_up(site, cluster):
    cluster.set_up(site)
    return install(site)


def assert_starts_after_max_wait(site, timeline, launcher, job, executors):
    driver = launcher(site, job)
    assert_runs(site, job, executors)
    seconds = timeline.seconds_until(driver, bound)
    print(f"\n{job.name} waited {seconds:.1f} s")
    assert EARLIEST <= seconds <= LATEST


def assert_told(site, words):
    until(lambda: any(words in message for message in site.messages("ReservationReduced")))


@each("launcher", kubeflow, spark_submit)
@each("cluster", TWENTY_CPU, TWENTY_CPU_QUEUE)
def test_a_job_of_nine_tenths_starts_beside_an_endless_fifth(site, cluster, launcher):
    timeline = set_up(site, cluster)
    launcher(site, A_FIFTH)
    assert_runs(site, A_FIFTH)
    assert_starts_after_max_wait(site, timeline, launcher, NINE_TENTHS, executors=7)
    settles(lambda: site.pods("endless", "large"), [Pods(1, 1), Pods(1, 7, pending=1)])
    assert expect.reserved(site.group_of("large"))["cpu"] == 16
    assert_told(site, "starts with what fits")


def test_the_endless_fifth_may_be_in_another_queue(site):
    """With no overcommit plugin, which would let the large job in at once."""
    siblings.set_up_queues(site, "full")
    timeline, endless = install(site), siblings.job("a", 2)
    kubeflow(site, endless)
    assert_runs(site, endless)
    large = siblings.job("b", 13, resources=None)
    assert_starts_after_max_wait(site, timeline, kubeflow, large, executors=11)
    assert expect.reserved(site.group_of("b"))["cpu"] == 24
    assert not site.simulator.evictions


def whose_image_cannot_be_pulled(site):
    site.simulator.without_image.add("large")
    kubeflow(site, NINE_TENTHS)
    until(lambda: site.pods("large") == [Pods(drivers=1)])


def whose_driver_selects_no_node(site):
    spark_submit(site, NINE_TENTHS, nodeSelector={"pool": "misspelt"})
    until(lambda: site.pods("large") == [Pods(pending=1)])


def that_has_scaled_down(site):
    initial = {"spark.dynamicAllocation.initialExecutors": str(NINE_TENTHS.executors)}
    kubeflow(site, NINE_TENTHS._replace(dynamic=True, settings=initial))
    assert_runs(site, NINE_TENTHS)
    site.simulator.restart_executors("large", 2)
    until(lambda: site.pods("large") == [Pods(1, 2)])


@pytest.mark.parametrize(
    ("start_first", "latest"),
    [
        (whose_image_cannot_be_pulled, EARLIEST),
        (whose_driver_selects_no_node, EARLIEST),
        (that_has_scaled_down, LATEST),
    ],
)
@each("cluster", TWENTY_CPU, TWENTY_CPU_QUEUE)
def test_a_job_starts_whole_behind_one(site, cluster, start_first, latest):
    timeline = set_up(site, cluster)
    start_first(site)
    driver = spark_submit(site, HALF)
    assert_runs(site, HALF)
    assert timeline.seconds_until(driver, bound) <= latest
    assert expect.reserved(site.group_of("half"))["cpu"] == 10


@each("cluster", TWENTY_CPU, TWENTY_CPU_QUEUE)
def test_a_backlog_that_outlasts_max_wait_leaves_no_room_idle(site, cluster):
    """One job fits at a time, and most of a second would fit beside it."""
    set_up(site, cluster)
    names = submit_together(site, kubeflow, Job(5, driver_cores=2, work=15), 6)
    assert_all_finish(site, names)
    assert site.simulator.finished[0] == names[0]
    assert site.simulator.most_drivers == 2
    assert_told(site, "starts with what fits")
