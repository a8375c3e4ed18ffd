"""Admission while the API server is slow, throttling, refusing or down."""

import collections
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import build, expect, jobs
from harness.build import GROUP_NAME, QUEUE_NAME, Run, application
from harness.chart import Chart
from harness.jobs import APP_GROUP
from harness.namespace import Namespace
from harness.process import eventually
from harness.webhook import patched, review_of
from test_forged_reviews import HOLDING_GROUPS_PER_NAMESPACE

READ_APPLICATION = "^GET .*/sparkapplications/"
WRITE_GROUP = "^(POST|PATCH) .*/podgroups"
OUTAGES = {
    "401": {"status": 401},
    "503": {"status": 503},
    "down": {"drop": True},
    "slow": {"hold": True},
}


def test_a_request_that_waits_for_the_api_server_holds_up_no_other(serve, ns, proxy):
    webhook = serve(proxy=proxy)
    proxy.mute_watches("/sparkapplications", count=2)
    stuck = Run(ns.create(application("stuck")))
    read = proxy.inject(READ_APPLICATION + "stuck", hold=True)
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(ns.create, stuck.driver())
        eventually(lambda: read.hits and webhook.metric("admissions_waiting") == 1)
        other = jobs.launch(ns, application())
        expect.member(ns.create(other.executor(other.pod)), APP_GROUP)
        assert not waiting.done()
        read.release()
        expect.member(waiting.result(), "spark-stuck-pg")


@pytest.mark.parametrize("outage", ["503", "slow"])
def test_a_driver_whose_group_cannot_be_written_is_admitted_naming_it(serve, ns, proxy, outage):
    serve(proxy=proxy, chart=Chart(ns.cluster, {"webhook": {"timeoutSeconds": 2}}))
    fault = proxy.inject(WRITE_GROUP, **OUTAGES[outage])
    expect.member(jobs.launch(ns, application()).pod, APP_GROUP)
    assert ns.groups() == {}
    fault.drop = True
    fault.release()
    eventually(lambda: expect.one_group(ns, APP_GROUP, reserves=expect.pods(2)), timeout=20)


@pytest.mark.parametrize("outage", ["401", "slow"])
def test_an_unreadable_application_is_left_to_the_failure_policy(serve, ns, proxy, outage):
    webhook = serve(proxy=proxy)
    proxy.mute_watches("/sparkapplications", count=2)
    run = Run(ns.create(application()))
    proxy.inject(READ_APPLICATION, **OUTAGES[outage])
    grouped = run.executor(annotations={GROUP_NAME: APP_GROUP})
    reviews = [review_of(ns.place(pod)) for pod in (run.driver(), run.executor(), grouped)]
    with ThreadPoolExecutor() as pool:
        answers = list(pool.map(lambda review: webhook.post(review, timeout="2s"), reviews))
    assert [answer.status_code // 100 for answer in answers] == [5, 5, 2]
    assert all(answer.elapsed.total_seconds() < 2 for answer in answers)
    assert answers[2].json()["response"]["allowed"]
    assert ns.groups() == {}


@pytest.mark.parametrize("outage", ["401", "down"])
def test_an_outage_leaves_us_ready_and_answering_executors(serve, ns, proxy, outage):
    webhook = serve(proxy=proxy)
    run = jobs.launch(ns, application())
    webhook.settle()
    fault = proxy.inject("", **OUTAGES[outage])
    proxy.end_watches()
    eventually(lambda: fault.hits >= 3)
    assert webhook.ready()
    expect.member(ns.create(run.executor(run.pod)), APP_GROUP)
    jobs.finish(ns, run)
    fault.release()
    eventually(lambda: not ns.groups(), timeout=20)


def test_we_are_not_ready_before_the_first_sync(serve, proxy):
    lists = proxy.inject(r"^GET /api/v1/pods\?", hold=True)
    webhook = serve(proxy=proxy, wait=False, register=False)
    eventually(lambda: lists.hits and proxy.watches)
    assert not webhook.ready()
    lists.release()
    eventually(webhook.ready)


def test_retry_after_is_honoured(serve, ns, proxy):
    serve(proxy=proxy)
    run = Run(ns.create(application()))
    throttle = proxy.inject(WRITE_GROUP, status=429, headers={"Retry-After": "1"}, times=1)
    began = time.monotonic()
    ns.create(run.driver())
    assert throttle.hits == 1
    assert time.monotonic() - began >= 1
    expect.one_group(ns, APP_GROUP)


def test_a_write_whose_reply_is_lost_makes_no_second_group(serve, ns, proxy):
    serve(proxy=proxy)
    lost = proxy.inject(WRITE_GROUP, lose_reply=True, times=1)
    expect.member(jobs.launch(ns, application()).pod, APP_GROUP)
    assert lost.hits == 1
    expect.one_group(ns, APP_GROUP, reserves=expect.pods(2))


def test_a_write_that_races_the_scheduler_is_planned_again(serve, ns, proxy):
    webhook = serve(proxy=proxy)
    run = jobs.launch(ns, application())
    ns.api.delete(run.pod)
    write = proxy.inject(WRITE_GROUP, hold=True)
    app = ns.api.patch(run.app, {"spec": {"executor": {"instances": 3}}})
    with ThreadPoolExecutor() as pool:
        driver = pool.submit(ns.create, Run(app).driver())
        eventually(lambda: write.hits)
        ns.api.set_status(ns.groups()[APP_GROUP], phase="Inqueue")
        write.release()
        driver.result()
    assert expect.one_group(ns, APP_GROUP, reserves=expect.pods(4))["status"]["phase"] == "Pending"
    assert webhook.metric("group_writes_total", action="update", result="conflict") >= 1


def test_executors_that_miss_the_cache_together_share_one_read(serve, ns, proxy):
    behind = serve(proxy=proxy, register=False)
    serve()
    proxy.mute_watches("/(pods|sparkapplications|podgroups)", count=6)
    run = jobs.launch(ns, application())
    pods = [ns.place(run.executor(run.pod)) for _ in range(20)]
    reads = proxy.inject(f"^GET .*/{ns.name}", hold=True)
    with ThreadPoolExecutor(len(pods)) as pool:
        responses = pool.map(behind.review, pods)
        eventually(lambda: behind.metric("admissions_waiting") == len(pods))
        reads.release()
        for pod, response in zip(pods, responses, strict=True):
            expect.member(patched(pod, response), APP_GROUP)
    asked = collections.Counter(request for request, _ in proxy.requests if ns.name in request)
    assert set(asked.values()) == {1}, asked


def test_a_driver_whose_application_is_cached_is_answered_when_reads_are_slow(serve, ns, proxy):
    run = Run(ns.create(application()))
    webhook = serve(proxy=proxy)
    ns.create(jobs.operator_group(run.app))
    webhook.settle()
    proxy.inject(f"^GET .*/{ns.name}/", hold=True)
    expect.member(ns.create(run.driver()), APP_GROUP)
    expect.one_group(ns, APP_GROUP, reserves=expect.pods(2))


def test_a_queue_that_the_cache_has_not_seen_yet_denies_nothing(serve, ns, proxy):
    serve(proxy=proxy)
    proxy.mute_watches("/queues")
    expect.member(jobs.launch(ns, application(queue=ns.queue("new"))).pod, APP_GROUP)


def application_rerun(ns):
    """Leaves a group in myqueue, and returns a pod that asks for the queue `other`."""
    run = jobs.launch(ns, application(), nodeName="big")
    app = ns.api.patch(run.app, {"spec": {"batchSchedulerOptions": {"queue": "other"}}})
    return run, Run(app).driver()


def plain_rerun(ns):
    run = jobs.start(ns, jobs.plain_run())
    return run, run.driver(annotations={QUEUE_NAME: "other"})


def client_rerun(ns):
    run = jobs.plain_run()
    run.pod = ns.create(run.executor())
    return run, run.executor(annotations={QUEUE_NAME: "other"})


@pytest.mark.parametrize("rerun", [application_rerun, plain_rerun, client_rerun])
def test_a_rerun_is_refused_while_its_group_cannot_be_put_right(serve, ns, proxy, rerun):
    webhook = serve(proxy=proxy)
    run, pod = rerun(ns)
    webhook.settle()
    (name,) = ns.groups()
    fault = proxy.inject("^(POST|PATCH|DELETE) .*/podgroups", status=503)
    ns.api.delete(run.pod)
    samples = webhook.metric("cache_objects", kind="executor_samples")
    eventually(lambda: fault.hits or not samples)

    refused = webhook.post(review_of(ns.place(pod)), timeout="1s")
    assert (refused.status_code, name in refused.text) == (503, True)
    expect.group_is(ns.groups()[name], "myqueue")

    # A failure that passes within the review's time costs the pod nothing.
    fault.times = fault.hits + 3
    ns.create(pod)
    group = ns.groups().get(name)
    assert not group or group["spec"]["queue"] == "other" or group["spec"]["minMember"] > 1
    eventually(lambda: expect.one_group(ns, name, "other"), 30)


def test_a_client_rerun_that_asks_for_a_missing_queue_does_not_start_in_the_old(serve, ns, proxy):
    webhook = serve(proxy=proxy)
    run, _ = client_rerun(ns)
    webhook.settle()
    kept = proxy.inject("^DELETE .*/podgroups", status=503)
    ns.api.delete(run.pod)
    eventually(lambda: kept.hits)
    ns.create(run.executor(annotations={QUEUE_NAME: "typo"}))
    assert ns.groups()[run.native_group]["spec"]["minMember"] > 1


def test_executors_whose_owner_cannot_be_read_get_one_group_in_its_queue(serve, ns, proxy):
    webhook = serve(proxy=proxy)
    ns.create(build.group("team", queue="other"))
    task = ns.create(build.pod("task", None, {GROUP_NAME: "team"}, schedulerName="volcano"))
    run = Run(None, "volcano")
    unreadable = proxy.inject("^GET .*/pods/task", status=503)
    expect.member(ns.create(run.executor(task)), run.native_group)
    unreadable.release()
    eventually(lambda: expect.group_is(ns.groups().get(run.native_group), "other"), 30)
    webhook.settle()
    expect.member(ns.create(run.executor(task)), run.native_group)


def test_holding_groups_under_way_count_only_in_their_own_namespace(serve, ns, proxy):
    webhook = serve(proxy=proxy)
    for _ in range(HOLDING_GROUPS_PER_NAMESPACE - 1):
        webhook.review(ns.place(jobs.plain_run().driver()))
    elsewhere = Namespace(ns.cluster)
    slow = proxy.inject(f"^POST .*/{elsewhere.name}/podgroups", hold=True, status=503)
    with ThreadPoolExecutor() as pool:
        pool.submit(webhook.review, elsewhere.place(jobs.plain_run().driver()))
        eventually(lambda: slow.hits)
        webhook.review(ns.place(jobs.plain_run().driver()))
        slow.release()
    assert len(ns.groups()) == HOLDING_GROUPS_PER_NAMESPACE


def test_a_client_rerun_is_not_taken_for_the_run_that_the_cache_still_shows(serve, ns, proxy):
    webhook = serve(proxy=proxy)
    run, _ = client_rerun(ns)
    webhook.settle()
    proxy.mute_watches("/pods", count=2)
    ns.api.delete(run.pod)
    run.executors = 0
    ns.create(run.executor(annotations={QUEUE_NAME: "other"}))
    assert ns.groups()[run.native_group]["spec"]["minMember"] > 1


def test_a_slow_namespace_holds_no_quota_in_another(serve, ns, proxy):
    serve(proxy=proxy)
    slow = Namespace(ns.cluster)
    runs = [jobs.launch(slow, application(f"job-{number}")) for number in range(10)]
    ours = jobs.launch(ns, application())
    reads = proxy.inject(f"^GET .*/{slow.name}/", hold=True)
    for run in runs:
        jobs.finish(slow, run)
    eventually(lambda: reads.hits)
    jobs.finish(ns, ours)
    eventually(lambda: not ns.groups())
    assert len(slow.groups()) == len(runs)
    reads.release()
    eventually(lambda: not slow.groups(), 30)
    slow.clear()


def test_a_slow_write_for_a_deleted_driver_does_not_open_the_group_for_the_next(serve, ns, proxy):
    serve(proxy=proxy)
    slow = proxy.inject("^PATCH .*/podgroups", hold=True, times=1)
    run, rerun = plain_rerun(ns)
    eventually(lambda: slow.hits)
    ns.api.delete(run.pod)
    ns.create(rerun)
    later = proxy.inject("^PATCH .*/podgroups", hold=True)
    slow.release()
    eventually(lambda: later.hits)
    assert ns.groups()[run.native_group]["spec"]["minMember"] > 1
    later.release()
    eventually(lambda: expect.one_group(ns, run.native_group, "other"))


def test_a_group_that_live_reads_showed_to_be_wrong_is_not_forgotten(serve, ns, proxy):
    webhook = serve(proxy=proxy)
    app = ns.create(application())
    ns.create(jobs.operator_group(app))
    webhook.settle()
    proxy.mute_watches("/sparkapplications", count=2)
    app = ns.api.patch(app, {"spec": {"batchSchedulerOptions": {"queue": "other"}}})
    proxy.inject(WRITE_GROUP, status=503)
    proxy.inject(READ_APPLICATION, status=500, skip=1)
    assert webhook.post(review_of(ns.place(Run(app).driver())), timeout="2s").status_code == 503


def test_an_executor_whose_owner_cannot_be_read_follows_its_fellows(serve, ns, proxy):
    other = serve(proxy=proxy, register=False)
    proxy.inject("^GET .*/pods/task", status=503)
    serve()
    ns.create(build.group("team", queue="other"))
    task = ns.create(build.pod("task", None, {GROUP_NAME: "team"}, schedulerName="volcano"))
    run = Run(None, "volcano")
    expect.member(ns.create(run.executor(task)), "team")
    eventually(lambda: other.metric("cache_objects", kind="executor_samples"))
    pod = ns.place(run.executor(task))
    expect.member(patched(pod, other.review(pod)), "team")


def stale_operator_group(serve, ns, proxy):
    """The operator's group is in myqueue and the application asks for `other`, both unseen."""
    app = ns.create(application())
    webhook = serve(proxy=proxy)
    proxy.mute_watches("/(sparkapplications|podgroups)", count=4)
    ns.create(jobs.operator_group(app, queue="myqueue"))
    app = ns.api.patch(app, {"spec": {"batchSchedulerOptions": {"queue": "other"}}})
    return webhook, Run(app).driver(annotations={GROUP_NAME: APP_GROUP})


def test_a_failed_create_does_not_show_that_there_is_no_group(serve, ns, proxy):
    _, driver = stale_operator_group(serve, ns, proxy)
    create = proxy.inject("^POST .*/podgroups", status=500)
    ns.create(driver)
    assert create.hits
    expect.one_group(ns, APP_GROUP, "other")


@pytest.mark.parametrize("failing", ["/podgroups", "/(podgroups|sparkapplications)"])
def test_a_driver_is_refused_while_the_group_that_it_names_cannot_be_read(
    serve, ns, proxy, failing
):
    webhook, driver = stale_operator_group(serve, ns, proxy)
    proxy.inject(failing, status=500)
    refused = webhook.post(review_of(ns.place(driver)), timeout="1s")
    assert (refused.status_code, APP_GROUP in refused.text) == (503, True)
    expect.one_group(ns, APP_GROUP, "myqueue")
