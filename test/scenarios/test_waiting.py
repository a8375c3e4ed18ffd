"""Who waits for whom on Volcano's stock configuration, and who starts with less instead."""

import time

import pytest
from harness import expect
from harness.process import eventually
from stage import causes
from stage.clusters import DAEMONS, EMPTY, EXACT_QUOTA, SMALL
from stage.comparison import START_SECONDS, assert_runs, assert_runs_to_its_end
from stage.job import Job
from stage.launchers import (
    apache,
    client,
    hinted_submit,
    kubeflow,
    notebook,
    real_submit,
    spark_submit,
)
from stage.simulator import Pods
from stage.site import settles, until

WAITS = Pods(pending=1)
# Twice as long as Volcano may refuse a group before its reservation is lowered.
LONG_WAIT_SECONDS = 6

ONE_JOB_QUEUE = EMPTY._replace(name="one-job-queue", queue_limits={"cpu": "7"})
TWO_CPU_QUEUE = EMPTY._replace(queue_limits={"cpu": "2"})
THREE_CPU_QUEUE = EMPTY._replace(queue_limits={"cpu": "3"})
FOUR_CPU_QUEUE = EMPTY._replace(queue_limits={"cpu": "4"})
THREE_CPU_JOB = Job(executors=2, cores=1, work=3)


def each(name, *values):
    """Runs a test for each of some clusters or launchers."""
    ids = [getattr(value, "name", None) or value.__name__ for value in values]
    return pytest.mark.parametrize(name, values, ids=ids)


def submit_together(site, launcher, job, count):
    """No pod starts until site.simulator.pulling_images is cleared. Returns the jobs' names."""
    site.simulator.pulling_images = True
    names = [f"job-{number}" for number in range(count)]
    for name in names:
        launcher(site, job._replace(name=name))
    return names


def assert_all_finish(site, names):
    site.simulator.pulling_images = False
    for count in range(len(names)):
        eventually(lambda count=count: len(site.simulator.finished) > count, START_SECONDS)
    assert sorted(site.simulator.finished) == names


@each("launcher", kubeflow, spark_submit)
@each("cluster", SMALL, DAEMONS)
def test_eight_jobs_that_are_each_larger_than_the_cluster_take_turns(site, cluster, launcher):
    cluster.set_up(site)
    site.start_spark_gang()
    names = submit_together(site, launcher, Job(executors=12, work=4), 8)
    time.sleep(LONG_WAIT_SECONDS)
    assert_all_finish(site, names)
    assert site.simulator.most_drivers <= 2


def test_without_spark_gang_all_eight_drivers_start_at_once(site):
    SMALL.set_up(site)
    names = submit_together(site, spark_submit, Job(executors=12), 8)
    settles(lambda: site.pods(*names), [Pods(drivers=1)] * 8)


@each("launcher", kubeflow, spark_submit)
@each("cluster", SMALL, DAEMONS, ONE_JOB_QUEUE)
def test_an_ordinary_backlog_starts_whole(site, cluster, launcher):
    cluster.set_up(site)
    site.start_spark_gang()
    names = submit_together(site, launcher, Job(executors=3, work=3), 6)
    time.sleep(LONG_WAIT_SECONDS)
    assert site.pods(*names).count(WAITS) >= 4
    assert_all_finish(site, names)
    assert not causes.shortfalls(site)
    # Beside the daemons, `overcommit` enqueues two whole jobs where the nodes have room for less.
    if cluster is not DAEMONS:
        assert site.simulator.most_executors == dict.fromkeys(names, 3)


@each("launcher", spark_submit, real_submit)
def test_five_jobs_with_no_hints_all_finish_in_a_queue_that_fits_one(site, launcher):
    THREE_CPU_QUEUE.set_up(site)
    site.start_spark_gang()
    names = submit_together(site, launcher, THREE_CPU_JOB, 5)
    settles(lambda: sorted(site.pods(*names)), [WAITS] * 4 + [Pods(drivers=1)])
    assert_all_finish(site, names)
    assert site.simulator.most_drivers == 1
    assert site.simulator.most_executors == dict.fromkeys(names, 2)


def test_without_spark_gang_three_of_their_drivers_fill_that_queue(site):
    THREE_CPU_QUEUE.set_up(site)
    names = submit_together(site, spark_submit, THREE_CPU_JOB, 5)
    until(lambda: site.pods(*names).count(Pods(drivers=1)) == 3)
    site.simulator.pulling_images = False
    settles(lambda: sorted(site.pods(*names)), [WAITS] * 2 + [Pods(drivers=1, pending=2)] * 3)


def test_a_waiting_job_is_sized_for_the_nodes_that_there_are_when_it_starts(site):
    first, large = Job(3, name="first"), Job(8, name="large")
    SMALL.set_up(site)
    site.start_spark_gang()
    kubeflow(site, first)
    assert_runs(site, first)
    kubeflow(site, large)
    settles(lambda: site.pods("large"), [WAITS])
    site.nodes(1, 2)
    settles(lambda: site.pods("large"), [WAITS])
    site.simulator.finish("first")
    assert_runs(site, large, executors=5)
    assert expect.reserved(site.group_of("large")) == expect.size(11, f"{6 * 1408}Mi")


def test_a_job_that_just_fits_its_quota_does_not_wait_for_a_job_in_another_namespace(site):
    EXACT_QUOTA.set_up(site)
    elsewhere, unrelated = site.neighbour(), Job(2, name="unrelated")
    site.start_spark_gang()
    hinted_submit(elsewhere, unrelated)
    assert_runs(elsewhere, unrelated)

    hinted_submit(site, EXACT_QUOTA.job)
    assert_runs_to_its_end(site, EXACT_QUOTA.job)
    until(lambda: causes.assert_blamed(site, causes.THE_QUOTA))
    assert elsewhere.pods("unrelated") == [Pods(drivers=1, executors=2)]


DYNAMIC = Job(executors=4, cores=1, dynamic=True, work=1)


def test_two_jobs_with_no_minimum_of_executors_take_turns_in_a_queue_of_two_cpu(site):
    TWO_CPU_QUEUE.set_up(site)
    site.start_spark_gang()
    names = submit_together(site, kubeflow, DYNAMIC, 2)
    settles(lambda: site.pods(*names), [Pods(drivers=1), WAITS])
    assert expect.reserved(site.group_of(names[0])) == expect.pods(2)
    assert_all_finish(site, names)


def test_without_spark_gang_their_drivers_fill_that_queue(site):
    TWO_CPU_QUEUE.set_up(site)
    names = submit_together(site, kubeflow, DYNAMIC, 2)
    until(lambda: site.pods(*names) == [Pods(drivers=1)] * 2)
    site.simulator.pulling_images = False
    settles(lambda: site.pods(*names), [Pods(drivers=1, pending=4)] * 2)


GATED, UNGATED = Job(3, cores=1, name="gated"), Job(2, cores=1, name="ungated")
GATES = [{"name": "example.com/approval"}]


def test_a_gated_driver_reserves_nothing_and_then_waits_its_turn(site):
    FOUR_CPU_QUEUE.set_up(site)
    site.start_spark_gang()
    driver = hinted_submit(site, GATED, schedulingGates=GATES)
    hinted_submit(site, UNGATED)
    assert_runs(site, UNGATED)
    settles(lambda: expect.reserved(site.group_of("gated")), {})

    # The queue has room for the driver, which must not slip in without its executors.
    site.api.patch(driver, {"spec": {"schedulingGates": None}})
    settles(lambda: site.pods("gated"), [WAITS])
    site.simulator.finish("ungated")
    assert_runs_to_its_end(site, GATED)


def test_without_spark_gang_a_gated_driver_holds_no_job_back(site):
    FOUR_CPU_QUEUE.set_up(site)
    hinted_submit(site, GATED, schedulingGates=GATES)
    hinted_submit(site, UNGATED)
    assert_runs_to_its_end(site, UNGATED)


with_and_without = pytest.mark.parametrize("installed", [False, True], ids=["without", "with"])


@with_and_without
@each("launcher", apache, hinted_submit, client, notebook)
@each("cluster", ONE_JOB_QUEUE, DAEMONS)
def test_a_job_that_has_ended_holds_no_job_back(site, cluster, launcher, installed):
    first = Job(3, name="first")
    cluster.set_up(site)
    if installed:
        site.start_spark_gang()
    launcher(site, first)
    assert_runs_to_its_end(site, first)
    # This gives Volcano time to enqueue any group that the first job left behind.
    settles(lambda: site.pods("first"), [Pods()])
    hinted_submit(site, cluster.job)
    assert_runs_to_its_end(site, cluster.job, executors=3)


def gated_job(site):
    hinted_submit(site, GATED, schedulingGates=GATES)


def job_too_large_for_its_queue(site):
    site.queue("tiny", capability={"cpu": "500m"})
    hinted_submit(site, Job(3, name="too-large", queue="tiny"))


def job_whose_driver_fits_no_node(site):
    hinted_submit(site, Job(3, name="huge-driver", driver_cores=64))


@with_and_without
@each("submit_older", gated_job, job_too_large_for_its_queue, job_whose_driver_fits_no_node)
def test_an_older_job_that_cannot_start_holds_up_no_other(site, submit_older, installed):
    DAEMONS.set_up(site)
    if installed:
        site.start_spark_gang()
    submit_older(site)
    time.sleep(1)  # A group's age is counted in whole seconds.
    hinted_submit(site, DAEMONS.job)
    assert_runs_to_its_end(site, DAEMONS.job, DAEMONS.room)
