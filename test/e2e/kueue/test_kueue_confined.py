"""What the chart lets spark-gang do and see under Kueue, and whom its outage stops."""

import json

import pytest
from harness import build, jobs, kueue
from harness.api import POD, Api, ApiError
from harness.chart import Chart
from harness.process import eventually
from harness.release import Release
from kueue_jobs import Job, sizes, still_gated
from test_chart import refusal

ASKS = {f"spark.kubernetes.driver.label.{kueue.QUEUE_LABEL}": kueue.QUEUE}
GATED = {kueue.GATED_JOB: "job"}


@pytest.fixture
def policies(chart):
    with chart.policies():
        yield


def test_our_account_may_write_only_the_pods_that_we_gated(policies, chart, cluster, ns):
    ours = Api(cluster.url, cluster.cert, chart.token())
    bare, labelled = ns.create(build.pod("bare")), ns.create(build.pod("web", {"app": "web"}))
    for pod in (bare, labelled):
        for labels in ({"any": "thing"}, GATED):
            with pytest.raises(ApiError, match="only the pods that it gated"):
                ours.patch(pod, {"metadata": {"labels": labels}})
        with pytest.raises(ApiError, match="only the pods that it gated"):
            ours.delete(pod)
    gated = ns.create(build.pod("gated", GATED))
    ours.patch(gated, {"metadata": {"labels": {"any": "thing"}}})
    ours.delete(gated)
    ns.api.delete(bare)
    assert [pod["metadata"]["name"] for pod in ns.api.list(POD, ns.name)] == ["web"]


def test_an_uninstall_lifts_our_gates_and_leaves_no_policy(ns):
    gates = [{"name": kueue.GATE}]
    pod = ns.create(build.Run(labels=GATED).driver(schedulingGates=gates))
    with Release(ns) as release:
        release.install(kueue={"enabled": True}, namespaces=[ns.name])
        release.uninstall()
    assert not still_gated(ns, pod)
    path = "/apis/admissionregistration.k8s.io/v1/validatingadmissionpolicies"
    assert release.name not in ns.api.request("GET", path).text


def test_an_outage_refuses_only_the_pods_of_kueues_jobs(policies, webhook, ns):
    job, other = Job(ns), jobs.launch(ns, build.application(batchScheduler=None))
    job.run.annotations.clear()
    assert kueue.is_gated(job.add_executor())
    webhook.stop()
    assert "pods.spark-gang.internal" in refusal(ns, build.Run(labels=kueue.ASKS).driver())
    eventually(lambda: "has not gated" in refusal(ns, job.run.executor(job.driver)))
    assert not refusal(ns, other.executor(other.pod))


@pytest.mark.parametrize("listed", [True, False])
def test_settings_that_do_not_name_kueue_are_sent_only_from_a_default_queue(serve, ns, listed):
    values = {"enabled": True, "defaultQueueNamespaces": [ns.name if listed else "another"]}
    webhook = serve("--kueue", chart=Chart(ns.cluster, {"kueue": values}))
    jobs.submit(ns, ASKS, run=build.Run())
    jobs.submit(ns, run=build.Run())
    assert webhook.metric("admission_requests_total", hook="settings") == 1 + listed


def test_audit_mode_logs_the_workload_that_the_settings_call_for(serve, ns):
    values = {"audit": True, "kueue": {"enabled": True}}
    webhook = serve("--kueue", "--audit", chart=Chart(ns.cluster, values, release="trial"))
    jobs.submit(ns, {"spark.executor.instances": "3"}, run=build.Run(labels=kueue.ASKS))
    (line,) = (line for line in webhook.logs("info") if line["msg"] == "audit: would write")
    assert sizes({"spec": json.loads(line["object"])}) == {"driver": (1, 1), "executor": (3, 1)}


def test_a_placeholder_with_an_executors_labels_is_not_refused(policies, webhook, ns):
    run = build.Run(labels=GATED)
    driver = ns.create(run.driver())
    webhook.stop()
    executor = build.merge(run.executor(driver), {"metadata": {"labels": {kueue.GATED_JOB: None}}})
    eventually(lambda: "has not gated the executor" in refusal(ns, executor))
    mark = {"internal.yunikorn.apache.org/placeholder": "true"}
    assert not refusal(ns, build.merge(executor, {"metadata": {"annotations": mark}}))
