"""Jobs with awkward names, histories or neighbours."""

import time

import pytest
from harness import build, expect, jobs
from harness.api import GROUP, POD
from harness.build import GROUP_NAME, Run, application
from harness.jobs import APP_GROUP
from harness.process import eventually
from harness.webhook import patched
from test_api_load import calls_in
from test_yunikorn import operators_marks


def test_a_client_rerun_goes_through_enqueue_beside_a_kept_executor(webhook, ns):
    run = jobs.plain_run(annotations=jobs.hints(2))
    kept = ns.create(run.executor(nodeName="big"))
    eventually(lambda: expect.one_group(ns, run.native_group))
    ns.api.set_status(kept, phase="Succeeded")
    eventually(lambda: not ns.groups())

    pod = ns.create(run.executor())
    group = eventually(lambda: expect.one_group(ns, run.native_group, reserves=expect.pods(2)))
    # Volcano counts the kept pod as the one member, and would bind the new one unchecked.
    ns.api.set_status(group, phase="Completed", succeeded=1)
    eventually(lambda: ns.api.reread(group)["spec"]["minMember"] == 2)
    assert ns.api.reread(group)["status"]["phase"] == "Pending"
    ns.api.bind(pod, "big")
    eventually(lambda: expect.one_group(ns, run.native_group, reserves=expect.pods(2)))


def test_a_running_client_job_is_not_sent_back_for_a_larger_executor(webhook, ns):
    run = jobs.plain_run(annotations=jobs.hints(2))
    ns.create(run.executor(nodeName="big"))
    group = eventually(lambda: expect.one_group(ns, run.native_group))
    ns.api.set_status(group, phase="Running")
    ns.create(run.executor(memory="4Gi"))
    webhook.settle()
    assert ns.api.reread(group)["status"]["phase"] == "Running"


def test_an_apache_application_of_the_same_name_does_not_hide_a_lost_group(webhook, ns):
    jobs.launch(ns, application())
    apache = Run(ns.create(build.apache_application()))
    time.sleep(1)  # So that its driver is the newer.
    ns.create(build.merge(apache.driver(), {"metadata": {"name": "apache-driver"}}))
    webhook.settle()
    ns.api.delete_all(GROUP, ns.name)
    eventually(lambda: expect.one_group(ns, APP_GROUP, reserves=expect.pods(2)))


def test_a_pod_with_two_schedulers_marks_keeps_its_scheduler_when_invoked_again(webhook, ns):
    own = {"annotations": {GROUP_NAME: "team"}}
    app = ns.create(application(batchScheduler=None, queue=None, driver=own))
    pod = ns.place(Run(app).driver(annotations={GROUP_NAME: APP_GROUP, **operators_marks()}))
    once = patched(pod, webhook.review(pod))
    expect.member(once, "team")
    assert "patch" not in webhook.review(once)


def test_a_finished_driver_frees_its_quota_though_its_application_has_no_status(webhook, ns):
    run = jobs.launch(ns, application())
    expect.one_group(ns, APP_GROUP)
    ns.api.set_status(run.pod, phase="Succeeded")
    eventually(lambda: not ns.groups())


def test_the_group_of_an_application_too_long_for_a_label_is_released(webhook, ns):
    app = ns.create(application("a" * 70))
    ns.create(jobs.operator_group(app))
    jobs.set_state(ns, app, "FAILED")
    eventually(lambda: not ns.groups())


@pytest.mark.parametrize(
    ("changes", "warning"),
    [({"queue": "typo"}, 'queue "typo"'), ({"executor": {"instances": 5000}}, "of 5000")],
)
def test_an_application_with_a_generated_name_is_warned_by_its_start(webhook, ns, changes, warning):
    unnamed = {"metadata": {"name": None, "generateName": "nightly-"}}
    (text,) = webhook.review(ns.place(build.merge(application(**changes), unnamed)))["warnings"]
    assert warning in text
    assert f"{ns.name}/nightly-" in text


@pytest.mark.parametrize("owned", [False, True])
def test_losing_executors_costs_a_driverless_job_few_calls(webhook, ns, owned):
    owner = ns.create(build.pod("notebook")) if owned else None
    run = jobs.plain_run(annotations=jobs.hints(3))
    executors = [ns.create(run.executor(owner, nodeName="big")) for _ in range(80)]
    webhook.settle()
    mark = ns.cluster.audit_mark()
    # The cache's one executor has the lowest UID. The oldest go next, as with dynamic allocation.
    by_uid = sorted(executors, key=lambda pod: pod["metadata"]["uid"])
    for pod in [by_uid[0], *[pod for pod in executors if pod not in by_uid[:2]][:15]]:
        ns.api.delete(pod)
        time.sleep(0.3)
    webhook.settle()
    assert calls_in(ns, webhook, mark).total() <= 10
    expect.one_group(ns, run.native_group)
    ns.api.delete_all(POD, ns.name)
    eventually(lambda: not ns.groups())


def test_a_deletion_that_a_pod_blocks_is_reported_and_tried_ever_less_often(webhook, ns):
    run = jobs.launch(ns, application())
    ns.create(build.pod("guest", annotations={GROUP_NAME: APP_GROUP}))
    jobs.finish(ns, run)
    eventually(lambda: expect.event(ns, run.app, APP_GROUP, "pod guest"))
    began = time.monotonic()
    while time.monotonic() < began + 5:
        ns.api.patch(run.app, {"metadata": {"annotations": {"note": str(time.monotonic())}}})
        time.sleep(0.1)
    assert len([line for line in webhook.logs() if line.get("pod") == "guest"]) <= 3
