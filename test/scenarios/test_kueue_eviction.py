"""Kueue only marks a Workload as evicted. spark-gang carries that out."""

import pytest
from harness import build
from harness.api import Kind
from stage import kueue, launchers
from stage.job import QUEUE
from stage.kueue import JOB, KUEUE
from stage.simulator import Pods, live
from stage.site import becomes, settles, until

LOW = JOB._replace(name="low")


@pytest.fixture
def site(kueue_site):
    preemption = {"withinClusterQueue": "LowerPriority"}
    KUEUE.create_queue(kueue_site, QUEUE, {"cpu": "6"}, preemption=preemption)
    kueue.start_spark_gang(kueue_site)
    return kueue_site


def launch_urgent(site, executors):
    labels = kueue.priority(site, 1000)
    launchers.spark_submit(site, JOB._replace(name="high", executors=executors, labels=labels))


def grow_low(site):
    launchers.spark_submit(site, LOW)
    until(lambda: site.pods("low") == [Pods(1, 2)])
    reserved = site.simulator.history_of("low")
    site.simulator.scale("low", 5)
    until(lambda: site.pods("low") == [Pods(1, 5)])
    return reserved


def test_a_job_of_higher_priority_takes_surplus_executors_first(site):
    reserved = grow_low(site)
    launch_urgent(site, 2)
    settles(lambda: site.pods("low", "high"), [Pods(1, 2, pending=3), Pods(1, 2)])
    assert all(live(site.api.reread(pod)) for pod in reserved)
    assert "executor" in site.messages("Evicted")[0]


def test_it_takes_the_driver_when_that_is_not_enough(site):
    grow_low(site)
    launch_urgent(site, 5)
    until(lambda: site.pods("low", "high") == [Pods(), Pods(1, 5)])
    until(lambda: len(kueue.workloads(site)) == 1)


def test_a_job_at_its_minimum_loses_its_driver_and_no_sooner(site):
    three = {"spark.dynamicAllocation.minExecutors": "3"}
    launchers.spark_submit(site, LOW._replace(executors=5, dynamic=True, settings=three))
    becomes(lambda: site.pods("low"), [Pods(1, 5)])
    first = kueue.claim(site, QUEUE, 2, value=1000)
    until(lambda: kueue.is_admitted(site, first))
    assert site.simulator.lost("low") == Pods(0, 2)
    second = kueue.claim(site, QUEUE, 1, value=1000)
    until(lambda: kueue.is_admitted(site, second))
    assert site.simulator.lost("low") == Pods(1, 5)


def test_a_job_of_equal_priority_takes_surplus_executors_but_no_initial_one(site):
    reserved = grow_low(site)
    launchers.spark_submit(site, JOB._replace(name="second"))
    becomes(lambda: site.pods("low", "second"), [Pods(1, 2, pending=3), Pods(1, 2)])
    launchers.spark_submit(site, JOB._replace(name="third", executors=1))
    settles(
        lambda: site.pods("low", "second", "third"),
        [Pods(1, 2, pending=3), Pods(1, 2), Pods(pending=1)],
    )
    assert all(live(site.api.reread(pod)) for pod in reserved)
    assert (site.simulator.lost("low"), site.simulator.lost("second")) == (Pods(0, 3), Pods())


def test_nor_does_it_take_initial_executors_that_came_late(site):
    other = kueue.claim(site, QUEUE, 3)
    until(lambda: kueue.is_admitted(site, other))
    launchers.spark_submit(site, LOW._replace(executors=5))
    becomes(lambda: site.pods("low"), [Pods(1, 2, pending=3)])
    site.api.delete(other)
    becomes(lambda: site.pods("low"), [Pods(1, 5)])
    launchers.spark_submit(site, JOB._replace(name="second", executors=1))
    settles(lambda: site.pods("low", "second"), [Pods(1, 5), Pods(pending=1)])
    assert site.simulator.lost("low") == Pods()


def test_the_time_limit_ends_a_job(site):
    launchers.spark_submit(site, LOW._replace(labels={f"{kueue.PREFIX}max-exec-time-seconds": "6"}))
    becomes(lambda: site.pods("low"), [Pods(1, 2)])
    site.simulator.scale("low", 3)
    becomes(lambda: (site.pods("low"), kueue.cpu_in_use(site)), ([Pods()], 0))
    assert "maximum execution time" in until(lambda: site.messages("Evicted"))[0]


@pytest.mark.parametrize("kind", [kueue.LOCAL_QUEUE, kueue.CLUSTER_QUEUE], ids=lambda k: k.kind)
def test_draining_a_queue_ends_its_jobs(site, kind):
    grow_low(site)
    queue = site.ns.get(kind, QUEUE) if kind == kueue.LOCAL_QUEUE else site.cluster_wide[-1]
    site.api.patch(queue, {"spec": {"stopPolicy": "HoldAndDrain"}})
    becomes(lambda: (site.pods("low"), kueue.workloads(site)), ([Pods()], []))


def test_priority_comes_from_the_pods_class_without_a_label(site):
    launchers.spark_submit(site, LOW)
    until(lambda: site.pods("low") == [Pods(1, 2)])
    name = kueue.create(site, Kind("scheduling.k8s.io/v1", "PriorityClass"), "high", value=1000)
    launchers.spark_submit(site, JOB._replace(name="high", executors=5, priority_class=name))
    until(lambda: site.pods("low", "high") == [Pods(), Pods(1, 5)])


def test_quota_is_held_until_the_last_evicted_pod_is_gone(site):
    launchers.spark_submit(site, LOW)
    until(lambda: site.pods("low") == [Pods(1, 2)])
    slow = site.api.patch(
        site.simulator.seen("executor")[0], {"metadata": {"finalizers": ["a.test/b"]}}
    )
    launch_urgent(site, 5)
    settles(lambda: site.pods("low", "high"), [Pods(), Pods(pending=1)])
    site.api.patch(slow, {"metadata": {"finalizers": None}})
    until(lambda: site.pods("high") == [Pods(1, 5)])


def test_the_real_operators_retry_queues_again(site):
    site.start_operator(flags=())
    retry = {"type": "OnFailure", "onFailureRetries": 1, "onFailureRetryInterval": 1}
    site.ns.create(build.merge(LOW.application(), {"spec": {"restartPolicy": retry}}))
    until(lambda: site.pods("low") == [Pods(1, 2)] and site.state("low") == "RUNNING")
    launch_urgent(site, 5)
    settles(lambda: site.pods("low", "high"), [Pods(pending=1), Pods(1, 5)])
    site.simulator.finish("high")
    until(lambda: site.pods("low") == [Pods(1, 2)])
    site.simulator.finish("low")
    until(lambda: site.state("low") == "COMPLETED" and kueue.cpu_in_use(site) == 0)


def test_in_client_mode_the_executors_go_and_their_replacements_queue_again(site):
    launchers.client(site, LOW)
    until(lambda: site.pods("low") == [Pods(0, 2)])
    launch_urgent(site, 5)
    settles(lambda: site.pods("low", "high"), [Pods(pending=2), Pods(1, 5)])
    site.simulator.finish("high")
    settles(lambda: (site.pods("low"), kueue.cpu_in_use(site)), ([Pods(0, 2)], 2))
