"""What we cost the API server, as its audit log shows."""

import collections
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import expect, jobs
from harness.build import application
from harness.chart import Chart
from harness.control_plane import ControlPlane
from harness.jobs import APP_GROUP
from harness.namespace import Namespace, furnish
from harness.process import eventually
from harness.submitter import Submitter
from harness.webhook import Webhook

JOBS, EXECUTORS = 20, 100
CALLS_PER_JOB = 25


def calls_in(ns, webhook, mark):
    targets = [(call["verb"], call.get("objectRef", {})) for call in webhook.calls(mark)]
    return collections.Counter(
        (verb, target["resource"]) for verb, target in targets if target.get("namespace") == ns.name
    )


@pytest.fixture
def ns(ns):
    """Jobs are submitted by a service account, which has to wait for a seat like real ones."""
    return Submitter(ns.cluster).within(ns)


@pytest.fixture
def own_webhook(tmp_path):
    """With a control plane of its own, which is quicker to start than these pods are to delete."""
    with ControlPlane(tmp_path) as cluster, Webhook(Chart(furnish(cluster))) as webhook:
        yield webhook.register()


@pytest.mark.slow
def test_concurrent_jobs_cost_calls_per_job_and_not_per_executor(own_webhook):
    webhook = own_webhook
    ns = Submitter(webhook.cluster).within(Namespace(webhook.cluster))

    def run_job(number):
        if number % 2:
            run = jobs.start(ns, jobs.plain_run(annotations=jobs.hints(9)))
            group = run.native_group
        else:
            run = jobs.launch(ns, application(f"job-{number}", executor={"instances": 9}))
            group = f"spark-job-{number}-pg"
        for _ in range(EXECUTORS):
            expect.member(ns.create(run.executor(run.pod)), group)

    mark = ns.cluster.audit_mark()
    with ThreadPoolExecutor(JOBS) as pool:
        list(pool.map(run_job, range(JOBS)))
    webhook.settle()

    calls = calls_in(ns, webhook, mark)
    assert calls["create", "podgroups"] == JOBS
    assert calls.total() <= JOBS * CALLS_PER_JOB, calls
    assert webhook.metric("admission_requests_total", result="error") == 0
    assert webhook.metric("cache_objects") < JOBS * 10
    groups = [expect.group_is(group, "myqueue", expect.pods(10)) for group in ns.groups().values()]
    assert len(groups) == JOBS

    # The lists of a fresh start run to several pages here.
    mark = ns.cluster.audit_mark()
    webhook.stop()
    webhook.start()
    webhook.settle()
    assert webhook.writes(mark, ns.name) == []


def test_executors_of_a_known_job_cost_no_call(webhook, ns):
    runs = [jobs.launch(ns, application()), jobs.start(ns, jobs.plain_run())]
    for run in runs:
        ns.create(run.executor(run.pod))
    webhook.settle()
    mark = ns.cluster.audit_mark()
    for run in runs * 10:
        ns.create(run.executor(run.pod))
    webhook.settle()
    assert calls_in(ns, webhook, mark) == {}


def test_the_schedulers_status_updates_cause_no_writes(webhook, ns):
    run = jobs.launch(ns, application())
    # The same amounts, spelled as Volcano's own rewrite might spell them.
    same = {"spec": {"minResources": {"cpu": "2000m", "memory": str(2816 * 2**20)}}}
    webhook.settle()
    mark = ns.cluster.audit_mark()
    group = ns.api.patch(ns.groups()[APP_GROUP], same)
    ns.api.set_status(group, phase="Inqueue")
    ns.cluster.api.bind(run.pod, "big")
    ns.cluster.api.set_status(run.pod, phase="Running")
    jobs.set_state(ns, run.app, "RUNNING")
    ns.api.set_status(group, phase="Running", running=1)
    webhook.settle()
    assert webhook.writes(mark, ns.name) == []


def test_no_admission_makes_the_api_server_scan_a_namespace_in_etcd(webhook, ns):
    mark = ns.cluster.audit_mark()
    jobs.launch(ns, application())
    run = jobs.plain_run(annotations=jobs.hints(1))
    ns.create(run.executor())  # Only a job with no driver needs lists at all.
    eventually(lambda: expect.group_is(ns.groups().get(run.native_group)))
    lists = [c["requestURI"] for c in webhook.calls(mark) if c["verb"] == "list"]
    selective = [uri for uri in lists if "labelSelector" in uri]
    assert selective
    assert all("resourceVersion=0" in uri for uri in selective)
