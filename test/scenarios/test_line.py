"""Endless jobs, priorities, growing jobs and outages, on Volcano with our default flags."""

import time

import pytest
from harness import build, expect
from harness.api import CONFIG_MAP, QUEUE, Kind
from stage import job as jobs
from stage.clusters import EMPTY, idle_nodes
from stage.comparison import assert_runs, assert_runs_to_its_end
from stage.job import Job
from stage.launchers import kubeflow, spark_submit
from stage.simulator import Pods, bound
from stage.site import settles, until
from stage.timeline import Timeline
from stage.user import User
from test_waiting import WAITS, assert_all_finish, each, submit_together

PRIORITY_CLASS = Kind("scheduling.k8s.io/v1", "PriorityClass")
MAX_WAIT_SECONDS = 30


def queue_of(cpu):
    return EMPTY._replace(queue_limits={"cpu": str(cpu)})


def of_one_cpu(name, executors, **more):
    """Each of its pods takes 1 cpu."""
    return Job(executors, cores=1, name=name, **more)


def urgent(site, executors):
    site.api.apply(build.resource(PRIORITY_CLASS, "most-urgent", value=100000))
    return of_one_cpu("urgent", executors, priority_class="most-urgent")


def run(site, launcher, job, executors=None):
    launcher(site, job)
    assert_runs(site, job, executors)


@pytest.mark.parametrize("minimum", [None, 14], ids=["no-minimum", "minimum-does-not-fit"])
def test_a_batch_job_starts_with_what_a_stream_leaves(site, minimum):
    queue_of(16).set_up(site)
    site.start_spark_gang()
    timeline = site.enter_context(Timeline(site.ns))
    run(site, kubeflow, of_one_cpu("stream", 4))
    settings = {"spark.dynamicAllocation.minExecutors": str(minimum)} if minimum else None
    driver = spark_submit(site, of_one_cpu("batch", 14, dynamic=bool(minimum), settings=settings))
    if not minimum:
        settles(lambda: site.pods("batch"), [WAITS])
    time.sleep(MAX_WAIT_SECONDS - 5)
    settles(lambda: site.pods("stream", "batch"), [Pods(1, 4), Pods(1, 10, pending=4)])
    assert MAX_WAIT_SECONDS - 1 <= timeline.seconds_until(driver, bound) <= MAX_WAIT_SECONDS + 8


@each("launcher", kubeflow, spark_submit)
def test_no_job_passes_one_of_higher_priority(site, launcher):
    queue_of(8).set_up(site)
    site.start_spark_gang()
    # Each is at its minimum, so neither has anything to give up.
    for name in ("first", "second", "third"):
        run(site, launcher, of_one_cpu(name, 1))
    launcher(site, urgent(site, 5))
    settles(lambda: site.pods("urgent"), [WAITS])
    launcher(site, of_one_cpu("small", 1))
    site.simulator.finish("first")
    settles(lambda: site.pods("urgent", "small"), [WAITS, WAITS])
    site.simulator.finish("second")
    settles(lambda: site.pods("urgent", "small"), [Pods(1, 5), WAITS])


def test_a_job_of_higher_priority_preempts_executors(site):
    site.nodes(1, 8)
    configuration = site.volcano.documented_configuration()
    site.start_volcano(configuration | {"actions": "enqueue, allocate, preempt, backfill"})
    site.queue(jobs.QUEUE)
    site.start_spark_gang()
    run(site, kubeflow, of_one_cpu("low", 7))
    run(site, kubeflow, urgent(site, 2))
    assert {(each.job, each.role) for each in site.simulator.evictions} == {("low", "executor")}


def test_executors_beyond_a_reservation_count_as_used(site):
    queue_of(12).set_up(site)
    site.start_spark_gang()
    settings = {"spark.dynamicAllocation.initialExecutors": "2"}
    run(site, kubeflow, of_one_cpu("grown", 9, dynamic=True, settings=settings))
    assert expect.reserved(site.group_of("grown"))["cpu"] == 3
    following = of_one_cpu("following", 7)
    kubeflow(site, following)
    settles(lambda: site.pods("following"), [WAITS])
    site.simulator.scale("grown", 3)
    assert_runs_to_its_end(site, following)


def test_a_backlog_finishes_although_the_autoscaler_adds_no_node(site):
    EMPTY._replace(furnish=idle_nodes(1, 8)).set_up(site)
    status = build.resource(CONFIG_MAP, "cluster-autoscaler-status")
    status = site.api.create(build.merge(status, {"metadata": {"namespace": "kube-system"}}))
    site.callback(site.api.delete, status)
    webhook = site.start_spark_gang()
    until(lambda: webhook.metric("autoscaling") == 1)
    names = submit_together(site, spark_submit, Job(3, work=3), 8)
    # Of 8 cpu, one executor's is set aside, and drivers get half of the rest.
    settles(lambda: site.pods(*names).count(Pods(drivers=1)), 3)
    assert_all_finish(site, names)


def test_a_capability_that_dips_leaves_a_waiting_job_whole(site):
    queue_of(8).set_up(site)
    site.start_spark_gang("--reservation=full")
    run(site, kubeflow, of_one_cpu("first", 2))
    waiting = of_one_cpu("waiting", 7)
    kubeflow(site, waiting)
    for cpu in ("8", "4", "8"):
        site.api.patch(site.api.get(QUEUE, jobs.QUEUE), {"spec": {"capability": {"cpu": cpu}}})
        settles(lambda: site.pods("waiting"), [WAITS])
    site.simulator.finish("first")
    assert_runs(site, waiting)
    assert expect.reserved(site.group_of("waiting"))["cpu"] == 8


def test_while_we_are_down_the_jobs_that_we_hold_are_blamed_on_us(site):
    queue_of(4).set_up(site)
    webhook = site.start_spark_gang()
    run(site, kubeflow, of_one_cpu("first", 3))
    waiting = of_one_cpu("waiting", 3)
    kubeflow(site, waiting)
    settles(lambda: site.pods("waiting"), [WAITS])
    webhook.stop()
    site.simulator.finish("first")
    site.api.delete(site.group_of("first"))
    until(lambda: User(site).jobs()["waiting"].get("cause") == "not-let-go")
    webhook.start()
    assert_runs(site, waiting)
