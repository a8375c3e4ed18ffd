"""Kueue counts each executor once, however they come and go.

The Ledger finds any that is not counted. Kueue's own figure for the queue shows any counted twice.
"""

import pytest
from harness.webhook import Webhook
from stage import kueue, launchers
from stage.job import QUEUE
from stage.kueue import JOB, KUEUE
from stage.simulator import Pods, bound, live
from stage.site import until


def comes_to(site, pods, cpu):
    def is_so():
        assert (site.pods(JOB.name), kueue.cpu_in_use(site)) == ([pods], cpu)
        return True

    until(is_so)


@pytest.mark.parametrize("replicas", [1, 2])
@pytest.mark.parametrize("launcher", ["spark_submit", "client"])
def test_from_2_executors_to_40_and_back(kueue_site, launcher, replicas):
    site, drivers = kueue_site, int(launcher != "client")
    KUEUE.create_queue(site, QUEUE, {"cpu": "50"})
    webhook, _ = kueue.start_spark_gang(site)
    for _ in range(replicas - 1):
        site.enter_context(Webhook(webhook.chart, "--kueue"))
    getattr(launchers, launcher)(site, JOB)
    for count in (2, 40, 2):
        until(lambda: site.pods(JOB.name)[0].executors)
        site.simulator.scale(JOB.name, count)
        comes_to(site, Pods(drivers, count), drivers + count)
    # The two that are left began with Workloads of their own.
    until(lambda: len(kueue.workloads(site)) == 1)
    site.simulator.finish(JOB.name)
    comes_to(site, Pods(), 0)


def test_dynamic_allocation_grows_to_the_quota(kueue_site):
    KUEUE.create_queue(kueue_site, QUEUE, {"cpu": "5"})
    kueue.start_spark_gang(kueue_site)
    launchers.kubeflow_dynamic(kueue_site, JOB._replace(executors=6))
    comes_to(kueue_site, Pods(1, 4, pending=2), 5)
    kueue_site.simulator.finish(JOB.name)
    comes_to(kueue_site, Pods(), 0)


def test_lost_executors_are_replaced_in_a_full_queue(kueue_site):
    site = kueue_site
    KUEUE.create_queue(site, QUEUE, {"cpu": "3"})
    kueue.start_spark_gang(site)
    launchers.kubeflow(site, JOB)
    comes_to(site, Pods(1, 2), 3)
    launchers.kubeflow(site, JOB._replace(name="next"))
    losses = [site.simulator.terminate, site.api.delete]
    losses.append(lambda pod: site.api.set_status(pod, phase="Failed"))
    for lose in losses:
        lost = next(p for p in site.simulator.seen("executor") if live(p) and bound(p))
        until(lambda lost=lost: site.api.reread(lost)["status"]["phase"] == "Running")
        lose(lost)
        until(lambda lost=lost: not live(site.simulator.history[lost["metadata"]["uid"]]))
        comes_to(site, Pods(1, 2), 3)
    assert site.pods("next") == [Pods(pending=1)]


def test_executors_of_a_second_resource_profile_are_counted_at_their_own_size(kueue_site):
    site = kueue_site
    KUEUE.create_queue(site, QUEUE, {"cpu": "10"})
    kueue.start_spark_gang(site)
    launchers.spark_submit(site, JOB)
    comes_to(site, Pods(1, 2), 3)
    large = {"spark.executor.cores": "4"}
    first = site.simulator.add_executor(JOB.name, 1, **large)
    comes_to(site, Pods(1, 3), 7)
    second = site.simulator.add_executor(JOB.name, 1, **large)
    comes_to(site, Pods(1, 3, pending=1), 7)
    site.simulator.terminate(first)
    comes_to(site, Pods(1, 3), 7)
    site.simulator.terminate(second)
    comes_to(site, Pods(1, 2), 3)


def test_two_replicas_take_a_backlog_through_while_one_is_killed(kueue_site):
    site = kueue_site
    KUEUE.create_queue(site, QUEUE, {"cpu": "8"})
    webhook, ledger = kueue.start_spark_gang(site)
    other = site.enter_context(Webhook(webhook.chart, "--kueue"))
    for number in range(8):
        launchers.spark_submit(site, JOB._replace(name=f"job-{number}", work=3))
    for finished in (1, 3, 5):
        until(lambda finished=finished: len(site.simulator.finished) >= finished)
        other.kill()
        other.start()
    until(lambda: len(site.simulator.finished) == 8 and kueue.cpu_in_use(site) == 0)
    assert ledger.most_jobs() == 2
    assert len(site.simulator.seen("executor")) == 16, "an executor was deleted and replaced"
