"""A running job loses an executor once spark-gang is gone, or only audits.

No program runs in the pods. The tests create them as Spark would, and Volcano binds them or not.
"""

import subprocess

import pytest
from harness import build, expect, jobs
from harness.chart import Chart
from harness.release import Release
from harness.webhook import BINARY, Webhook
from stage.simulator import Pods
from stage.site import settles, until

WHOLE = [Pods(drivers=1, executors=2)]
ONE_WAITS = [Pods(drivers=1, executors=1, pending=1)]
QUEUE = {build.QUEUE_NAME: "etl"}


def application(ns):
    return ns.create(build.application("job", "etl", executor={"instances": 2}))


def feature_step(ns):
    """Later executors name Spark's group, which spark-gang deletes."""
    return jobs.start_with_feature_step(ns, application(ns))


def batch_scheduling_off(ns):
    """Later executors name no group. Volcano makes one, in the queue that the job has reserved."""
    return jobs.start(ns, build.Run(application(ns), "volcano", annotations=QUEUE))


def spark_submit(ns):
    """The same without an application."""
    return jobs.start(ns, jobs.plain_run("etl", jobs.hints(2)))


each_launcher = pytest.mark.parametrize(
    "launch", [feature_step, batch_scheduling_off, spark_submit]
)


@pytest.fixture(autouse=True)
def _cluster(site):
    """The queue has room for the job and no more."""
    site.simulator.pulling_images = True
    site.nodes(2, 16)
    site.start_volcano(site.volcano.stock_configuration())
    site.queue("etl", capability={"cpu": "3"})


def start(site, launch):
    run = launch(site.ns)
    for _ in range(2):
        site.ns.create(run.executor(run.pod))
    until(lambda: site.pods(run.name) == WHOLE and len(site.ns.groups()) == 1)
    (group,) = site.ns.groups().values()
    expect.group_is(group, "etl", expect.pods(3))
    return run


def replace_an_executor(site, run):
    site.api.delete(site.simulator.seen("executor")[0])
    until(lambda: site.pods(run.name) != WHOLE)
    # The API server takes a moment to forget the hooks of a webhook that is gone.
    return until(lambda: site.ns.create(run.executor(run.pod)))


def remove(webhook):
    webhook.chart.unregister()
    webhook.stop()


def hand_back(site):
    flags = [f"--kubeconfig={site.cluster.kubeconfig}", f"--namespaces={site.ns.name}"]
    subprocess.run([BINARY, "hand-back", *flags], check=True, timeout=60)


@each_launcher
def test_after_helm_uninstall_the_replacement_runs_in_the_same_queue(site, launch):
    release = site.enter_context(Release(site.ns))
    release.install()
    with release.replica():
        run = start(site, launch)
        release.uninstall()
    replace_an_executor(site, run)
    until(lambda: site.pods(run.name) == WHOLE)
    assert list(site.queues_of_groups().values()) == ["etl", "etl"]


@each_launcher
def test_without_the_hook_the_replacement_waits_until_hand_back_is_run(site, launch):
    webhook = site.start_spark_gang()
    run = start(site, launch)
    remove(webhook)
    replace_an_executor(site, run)
    settles(lambda: site.pods(run.name), ONE_WAITS)
    hand_back(site)
    until(lambda: site.pods(run.name) == WHOLE)


@each_launcher
def test_in_audit_mode_the_replacement_joins_its_job(site, launch):
    webhook = site.start_spark_gang()
    run = start(site, launch)
    remove(webhook)
    chart = Chart(site.cluster, {"audit": True}, release="trial")
    site.callback(chart.unregister)
    site.enter_context(Webhook(chart, "--audit")).register()
    replacement = replace_an_executor(site, run)
    until(lambda: site.pods(run.name) == WHOLE)
    (group,) = site.ns.groups()
    expect.member(replacement, group)


def test_a_driver_that_was_left_in_a_holding_group_starts(site):
    webhook = site.start_spark_gang()
    run = jobs.plain_run("etl")
    webhook.review(site.ns.place(run.driver()))
    remove(webhook)
    jobs.start(site.ns, run, annotations={build.GROUP_NAME: run.native_group})
    settles(lambda: site.pods(run.name), [Pods(pending=1)])
    hand_back(site)
    until(lambda: site.pods(run.name) == [Pods(drivers=1)])
