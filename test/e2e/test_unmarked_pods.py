"""An operator's pod may show nothing of what its application asks for, until after our turn."""

import pytest
from harness import build, expect, jobs
from harness.build import GROUP_NAME, Run, application
from harness.chart import Chart
from harness.jobs import APP_GROUP
from harness.process import eventually
from harness.yunikorn import admission_controller
from test_chart import refusal


def reviews(webhook, ns, pod):
    """How often the API server sends this pod, and what it would store."""
    hook = pod["metadata"]["labels"]["spark-role"]
    before = webhook.metric("admission_requests_total", hook=hook)
    stored = ns.create(pod, dryRun="All")
    return webhook.metric("admission_requests_total", hook=hook) - before, stored


@pytest.mark.parametrize("policy", ["Fail", "Ignore"])
def test_each_pod_is_reviewed_once(serve, ns, policy):
    webhook = serve(chart=Chart(ns.cluster, {"webhook": {"failurePolicy": policy}}))
    asks = ns.create(application())
    runs = [
        Run(asks),
        Run(asks, "volcano"),
        Run(asks, annotations={GROUP_NAME: APP_GROUP}),
        Run(ns.create(application("plain", batchScheduler=None))),
        Run(ns.create(build.apache_application("apache"))),
    ]
    pods = [pod for run in runs for pod in (run.driver(), run.executor())]
    assert [reviews(webhook, ns, pod)[0] for pod in pods] == [1] * len(pods)


def test_a_pod_that_we_changed_is_reviewed_again_after_a_later_webhook(webhook, ns):
    run = Run(ns.create(application()))
    with admission_controller(ns, "another"):
        count, stored = reviews(webhook, ns, run.driver())
    assert count == 2
    expect.member(stored, APP_GROUP)


def test_a_scheduler_that_the_operator_names_after_us_gets_a_group_or_a_refusal(webhook, ns):
    app = application(batchScheduler=None, driver={"schedulerName": "volcano"})
    run = Run(ns.create(app))
    with webhook.chart.policies():
        with admission_controller(ns, "volcano"):
            expect.member(ns.create(run.driver(), dryRun="All"), run.native_group)
            webhook.stop()
            assert "spark-gang has not given it a group" in refusal(ns, run.driver())
        eventually(lambda: not refusal(ns, run.driver()))


def test_a_job_whose_driver_slipped_past_runs_and_leaves_no_group(webhook, ns):
    webhook.stop()
    run = jobs.launch(ns, application())
    assert "annotations" not in run.pod["metadata"]
    ns.api.bind(run.pod, "big")
    webhook.start()
    expect.member(ns.create(run.executor(run.pod)), APP_GROUP)
    eventually(lambda: expect.one_group(ns, APP_GROUP, "myqueue", expect.pods(1)))
    jobs.finish(ns, run)
    eventually(lambda: not ns.groups())


def test_a_plugin_in_the_default_scheduler_makes_no_plain_job_depend_on_us(serve, ns):
    chart = Chart(ns.cluster, {"schedulerNames": {"coscheduling": ["default-scheduler"]}})
    webhook = serve("--coscheduling-names=default-scheduler", chart=chart)
    run = Run(ns.create(application(batchScheduler=None)))
    with chart.policies():
        assert not refusal(ns, run.driver())
        webhook.stop()
        assert not refusal(ns, run.driver())
