"""Anyone can reach the port, so a request alone reserves, changes and deletes nothing."""

import pytest
from harness import build, expect, jobs
from harness.api import GROUP
from harness.build import QUEUE_NAME, Run, application
from harness.process import eventually
from harness.webhook import patched, review_of

HOLDING_GROUPS_PER_NAMESPACE = 64
GREEDY = {"cpu": "500", "annotations": {QUEUE_NAME: "other", **jobs.hints(400)}}


def assert_holding(group):
    assert group["metadata"]["labels"]["spark-gang/holding"] == "true"
    assert group["spec"]["minMember"] == 1_000_000
    assert "minResources" not in group["spec"]


@pytest.mark.parametrize("role", ["driver", "executor"])
def test_a_pod_that_is_never_stored_holds_no_quota_and_is_swept(serve, ns, role):
    webhook = serve("--orphan-age=2s")
    run = jobs.plain_run()
    webhook.review(ns.place(getattr(run, role)(**GREEDY)))
    assert_holding(ns.groups()[run.native_group])
    eventually(lambda: not ns.groups())


def test_a_holding_group_is_completed_in_one_patch_from_the_stored_pod(webhook, ns):
    run = jobs.plain_run(annotations=jobs.hints(1))
    webhook.review(ns.place(run.driver(**GREEDY)))
    ns.api.set_status(ns.groups()[run.native_group], phase="Inqueue")
    webhook.settle()
    assert_holding(ns.groups()[run.native_group])
    webhook.review(ns.place(run.driver()))
    mark = ns.cluster.audit_mark()
    jobs.start(ns, run)
    group = eventually(lambda: expect.one_group(ns, run.native_group, "myqueue", expect.pods(2)))
    assert group["status"]["phase"] == "Pending"
    webhook.settle()
    writes = [write for write in webhook.writes(mark, ns.name) if "podgroups" in write]
    assert writes == [("patch", "podgroups", run.native_group)]


def test_holding_groups_are_capped_and_real_jobs_still_run(webhook, ns):
    for _ in range(HOLDING_GROUPS_PER_NAMESPACE + 10):
        run = jobs.plain_run()
        pod = ns.place(run.driver())
        expect.member(patched(pod, webhook.review(pod)), run.native_group)
    assert len(ns.groups()) == HOLDING_GROUPS_PER_NAMESPACE
    real = jobs.start(ns, jobs.plain_run())
    eventually(lambda: expect.group_is(ns.get(GROUP, real.native_group), "myqueue", expect.pods(2)))


@pytest.mark.parametrize("bound", [False, True])
def test_forged_reviews_alter_no_live_jobs_group(webhook, ns, bound):
    operated = jobs.launch(ns, application(queue=None))
    plain = jobs.start(ns, jobs.plain_run())
    for run in (operated, plain) if bound else ():
        ns.api.bind(run.pod, "big")
    webhook.settle()
    before = ns.groups()
    rerun = jobs.feature_step_run(operated.app)
    theirs = jobs.apply_native_group(ns, rerun, queue="other") if bound else None
    for forged in [
        *(run.driver(**GREEDY) for run in (operated, plain, rerun)),
        *(run.executor(run.pod, **GREEDY) for run in (operated, plain)),
        jobs.operator_group(operated.app, queue="other", minResources={"cpu": "500"}),
    ]:
        webhook.review(ns.place(forged))
    webhook.settle()
    assert ns.groups() == before | ({rerun.native_group: theirs} if theirs else {})


def test_a_forged_driver_reserves_only_what_the_stored_application_justifies(webhook, ns):
    webhook.review(ns.place(Run(ns.create(application(queue=None))).driver(**GREEDY)))
    webhook.settle()
    for group in ns.groups().values():
        held = (group["spec"]["queue"], expect.reserved(group))
        assert held == ("default", expect.pods(2)) or not expect.reserved(group)


@pytest.mark.parametrize("state", ["COMPLETED", "SUSPENDED"])
def test_a_forged_driver_reserves_nothing_for_a_job_that_has_stopped(webhook, ns, state):
    app = jobs.set_state(ns, ns.create(application(suspend=state == "SUSPENDED")), state)
    webhook.review(ns.place(Run(app).driver()))
    webhook.settle()
    assert not any(expect.reserved(group) for group in ns.groups().values())


def test_names_in_a_review_stay_text_in_api_paths(serve, ns, proxy):
    webhook = serve(proxy=proxy)
    for text in ["../secrets/x", "x?watch=1", "x#y", "..", "x y\r\nHost: z"]:
        pod = ns.place(Run(None, "volcano", {build.APP_NAME: text, build.APP_ID: text}).driver())
        webhook.post(review_of(pod))
        webhook.post(review_of(pod, namespace=text))
    asked = [request for request, _ in proxy.requests]
    assert [r for r in asked if "/secrets" in r or "/../" in r or "/x?watch=1" in r] == []
    assert ns.groups() == {}


def test_a_forged_mark_reserves_nothing_for_an_application_with_no_scheduler(webhook, ns):
    app = ns.create(application(batchScheduler=None, queue=None))
    webhook.review(ns.place(Run(app).driver(annotations={build.GROUP_NAME: jobs.APP_GROUP})))
    assert_holding(ns.groups()[jobs.APP_GROUP])


def test_a_forged_driver_gives_no_second_group_to_a_job_in_another(serve, ns):
    run = jobs.start_with_feature_step(ns, ns.create(application()), queue="myqueue")
    webhook = serve()
    webhook.review(ns.place(Run(run.app).driver()))
    twin = jobs.plain_run("other")
    twin.labels[build.APP_ID] = run.id
    webhook.review(ns.place(twin.driver()))
    assert list(ns.groups()) == [run.native_group]


def test_forged_pods_cannot_borrow_the_queue_of_another_job(webhook, ns):
    victim = jobs.start_with_feature_step(ns, queue="other")
    app = ns.create(application(queue=None))
    group = ns.create(jobs.operator_group(app))
    forged = Run(app, labels={build.APP_ID: victim.id})
    webhook.review(ns.place(forged.driver()))
    webhook.review(ns.place(forged.executor(victim.pod, **GREEDY)))
    webhook.review(ns.place(forged.executor(**GREEDY)))
    assert ns.api.reread(group) == group
