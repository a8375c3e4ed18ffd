"""Many jobs at once from a service account, against an API server with its default limits.

FULL_BURSTS=1 selects the full sizes, which take some minutes. With -s each burst prints figures.
"""

import collections
import os
import re
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import build, expect, jobs
from harness.api import GROUP
from harness.build import Run, application
from harness.chart import Chart
from harness.control_plane import ControlPlane
from harness.namespace import Namespace, furnish
from harness.process import eventually
from harness.submitter import TOO_MANY_REQUESTS, Submitter
from harness.webhook import Webhook, review_of

pytestmark = pytest.mark.slow

FULL = os.environ.get("FULL_BURSTS") == "1"
# The small sizes still exceed the seats of service accounts, and the reads that we allow at once.
DRIVERS, CLIENT_JOBS = (2000, 1000) if FULL else (300, 500)
FORGED, REAL_JOBS = (20000, 100) if FULL else (3000, 15)
FORGERS = 32
CALLS_PER_REVIEW = 6
SUBMISSIONS = 3
CATCH_UP_SECONDS = 600 if FULL else 120

with_and_without_flow_schema = pytest.mark.parametrize(
    "webhook", [True, False], ids=["flow-schema", "shared-seats"], indirect=True
)


@pytest.fixture
def webhook(request, tmp_path):
    """With a control plane of its own, since the API server moves seats to where load has been."""
    with ControlPlane(tmp_path) as cluster:
        cluster.api.create(build.node("for-all-at-once", "20000", "80000Gi"))
        chart = Chart(furnish(cluster), {"flowSchema": {"enabled": request.param}})
        with Webhook(chart) as webhook:
            yield webhook.register()


@pytest.fixture
def ns(webhook):
    return Submitter(webhook.cluster).within(Namespace(webhook.cluster))


def store(ns, objects):
    with ThreadPoolExecutor(8) as pool:
        return list(pool.map(ns.create, objects))


def seats(cluster):
    """How many requests of service accounts the API server now runs at a time."""
    series = r'^apiserver_flowcontrol_current_limit_seats{priority_level="workload-low"} (\d+)'
    return int(re.search(series, cluster.api.request("GET", "/metrics").text, re.MULTILINE)[1])


def admit_at_once(webhook, ns, pods):
    """Returns the stored pods, in order.

    One that the API server throttled until the client gave up never reached us. It is submitted
    again, as an operator would.
    """
    # The API server starts with more, and lends them to others once it has seen a quiet spell.
    eventually(lambda: seats(ns.cluster) < len(pods) / 3, 60)
    waiting = {pod["metadata"]["name"]: ns.place(pod) for pod in pods}
    stored, refusals, throttled, started = {}, [], 0, time.monotonic()
    for _ in range(SUBMISSIONS):
        outcomes = ns.api.create_at_once(list(waiting.values()))
        for name, outcome in zip(list(waiting), outcomes, strict=True):
            throttled += outcome.throttled
            if outcome.code == 201:
                stored[name] = outcome.body
            elif outcome.code == TOO_MANY_REQUESTS and outcome.throttled:
                continue
            else:
                refusals.append(outcome.body["message"])
            del waiting[name]
        if not waiting:
            break
    seconds = time.monotonic() - started
    print(f"\n{len(stored)} pods in {seconds:.1f} s, {len(refusals)} refused, {throttled} 429s")
    assert not refusals, f"{len(refusals)} of {len(pods)} were refused, as in: {refusals[0]}"
    assert not waiting, f"the API server never took {len(waiting)} of {len(pods)}"
    for result in ("error", "denied"):
        assert webhook.metric("admission_requests_total", result=result) == 0
    return [stored[pod["metadata"]["name"]] for pod in pods]


def wait_for_groups(ns, wanted):
    """`wanted` has the queue, the reservation and the owner of every group, by name."""
    as_administrator = ns.cluster.api
    started = time.monotonic()

    def all_are_right():
        # A list of thousands is dear, and would slow the writes that it waits for.
        time.sleep(len(wanted) / 1000)
        groups = {g["metadata"]["name"]: g for g in as_administrator.list(GROUP, ns.name)}
        missing, extra = len(wanted.keys() - groups.keys()), len(groups.keys() - wanted.keys())
        assert (missing, extra) == (0, 0)
        return all(expect.group_is(groups[name], *right) for name, right in wanted.items())

    eventually(all_are_right, CATCH_UP_SECONDS)
    print(f"{len(wanted)} groups were right {time.monotonic() - started:.1f} s later")


def store_applications(webhook, ns, count):
    """Returns them, and what their groups should be. Neighbours differ in queue and in size."""
    shapes = [(("myqueue", "other", "default")[n % 3], 1 + n % 5) for n in range(count)]
    apps = store(
        ns,
        [
            application(f"job-{number}", queue, executor={"instances": executors})
            for number, (queue, executors) in enumerate(shapes)
        ],
    )
    eventually(lambda: webhook.metric("cache_objects", kind="kubeflow_applications") == count, 60)
    return apps, {
        f"spark-{app['metadata']['name']}-pg": (queue, expect.pods(1 + executors), app)
        for app, (queue, executors) in zip(apps, shapes, strict=True)
    }


def client_job(owner, number):
    """The first executor of a job under this ordinary pod, its group's name, and the group."""
    queue, executors = ("myqueue", "other")[number % 2], 1 + number % 5
    run = jobs.plain_run(queue, jobs.hints(executors))
    return run.executor(owner), run.native_group, (queue, expect.pods(executors), owner)


@with_and_without_flow_schema
def test_a_burst_of_drivers_is_admitted(webhook, ns):
    apps, wanted = store_applications(webhook, ns, DRIVERS)
    store(ns, [jobs.operator_group(app) for app in apps[::2]])

    drivers = admit_at_once(webhook, ns, [Run(app).driver() for app in apps])

    for driver, group in zip(drivers, wanted, strict=True):
        expect.member(driver, group)
    wait_for_groups(ns, wanted)


@with_and_without_flow_schema
def test_a_burst_of_client_mode_jobs_is_admitted(webhook, ns):
    tasks = store(ns, [build.pod(f"task-{number}") for number in range(CLIENT_JOBS)])
    pods, names, groups = zip(*map(client_job, tasks, range(CLIENT_JOBS)), strict=True)

    executors = admit_at_once(webhook, ns, pods)

    for executor, group in zip(executors, names, strict=True):
        expect.member(executor, group)
    wait_for_groups(ns, dict(zip(names, groups, strict=True)))


def forged_pod(number, known):
    """Each kind of pod that can make us read, in turn. Only the application `known` exists."""
    missing = Run(None, "volcano", {build.APP_NAME: f"missing-{number}"})
    nobody = build.merge(build.pod(f"nobody-{number}"), {"metadata": {"uid": f"uid-{number}"}})
    return [
        missing.driver,
        missing.executor,
        Run(known).driver,
        jobs.plain_run().driver,
        lambda: jobs.plain_run().executor(nobody),
    ][number % 5]()


def assert_within_limits(calls, seconds):
    """The limits are those of docs/operations.md, which count reviews that read."""
    unknown_jobs, one_application = 2 * (200 + 20 * seconds), 6 + 3 * seconds
    invented = [call for call in calls if re.search(r"/(missing|nobody)-\d+", call["requestURI"])]
    assert 0 < len({call["requestURI"] for call in invented}) <= unknown_jobs
    assert len(calls) <= CALLS_PER_REVIEW * (unknown_jobs + one_application)


@with_and_without_flow_schema
def test_a_flood_of_forged_reviews_costs_few_calls_and_keeps_no_job_out(webhook, ns):
    target = Namespace(ns.cluster)
    apps, wanted = store_applications(webhook, ns, REAL_JOBS)
    known = target.create(application())
    tasks = store(ns, [build.pod(f"task-{number}") for number in range(REAL_JOBS)])
    real_jobs_are_in, numbers, sent = threading.Event(), iter(range(20 * FORGED)), []

    def forge():
        for number in numbers:
            if number >= FORGED and real_jobs_are_in.is_set():
                return
            review = review_of(target.place(forged_pod(number, known)))
            sent.append(webhook.post(review).status_code)

    mark, started = ns.cluster.audit_mark(), time.monotonic()
    with ThreadPoolExecutor(FORGERS) as pool:
        forgers = [pool.submit(forge) for _ in range(FORGERS)]
        try:
            eventually(lambda: webhook.metric("refused_total", reason="api_budget"), 120)
            for number, (app, group) in enumerate(zip(apps, list(wanted), strict=True)):
                run = jobs.start(ns, Run(app))
                expect.member(run.pod, group)
                expect.member(ns.create(run.executor(run.pod)), group)
                executor, name, right = client_job(tasks[number], number)
                expect.member(ns.create(executor), name)
                wanted[name] = right
            assert not any(forger.done() for forger in forgers), "the flood ended too soon"
        finally:
            real_jobs_are_in.set()
    for forger in forgers:
        forger.result()

    calls = [c for c in webhook.calls(mark) if c.get("objectRef", {}).get("namespace") != ns.name]
    seconds = time.monotonic() - started
    verbs = collections.Counter(call["verb"] for call in calls)
    print(f"\n{len(sent)} forged reviews in {seconds:.1f} s cost {len(calls)} calls: {dict(verbs)}")
    assert set(sent) <= {200, 503}
    assert_within_limits(calls, seconds)
    wait_for_groups(ns, wanted)
    assert [n for n, g in target.groups().items() if expect.reserved(g)] in ([], [jobs.APP_GROUP])
