"""Kueue in audit mode, hand-back, explain, doctor and the chart's rights."""

import json

from harness import build, jobs, kueue
from harness.api import LOCAL_QUEUE, POD, WORKLOAD
from harness.chart import Chart
from harness.process import eventually
from kueue_jobs import (
    MANAGED,
    Job,
    application,
    is_terminating,
    sizes,
    still_gated,
    wait_for_batch,
)
from test_doctor_support import Doctor
from test_explain import explain_one, lines
from test_explain import run as explain
from test_hand_back import NOTHING, hand_back

AUDIT = {"audit": True, "kueue": {"enabled": True}}


def stop(webhook):
    webhook.chart.unregister()
    webhook.stop()


def test_audit_mode_gates_nothing_and_writes_nothing(serve, webhook, ns, cluster):
    waiting = Job(ns)
    stop(webhook)
    kueue.admit(ns.api, waiting.workload)
    audit = serve("--kueue", "--audit", chart=Chart(cluster, AUDIT, release="trial"))
    run = jobs.launch(ns, application())
    assert "schedulingGates" not in run.pod["spec"]
    assert kueue.GATED_JOB not in run.pod["metadata"]["labels"]
    assert audit.metric("audit_total", action="patch") == 1
    eventually(lambda: audit.metric("audit_total", action="let_go"))
    assert audit.writes() == []


def test_hand_back_lifts_every_gate_and_deletes_our_workloads(webhook, ns):
    waiting, running = Job(ns), Job(ns).start()
    running.run_executor()
    surplus = running.add_executor()
    wait_for_batch(ns, surplus)
    stop(webhook)
    theirs = ns.create(build.resource(WORKLOAD, "theirs", spec=waiting.workload["spec"]))

    planned = hand_back(ns, "--dry-run")
    assert still_gated(ns, waiting.driver, surplus) and len(ns.api.list(WORKLOAD, ns.name)) == 4
    printed = hand_back(ns)
    assert planned == [f"{line} (dry run)" for line in printed]
    assert sorted(line.split()[0] for line in printed) == ["Pod"] * 2 + ["Workload"] * 3
    pods = ns.api.list(POD, ns.name)
    assert len(pods) == 4
    assert not any(kueue.is_gated(pod) or is_terminating(ns, pod) for pod in pods)
    assert ns.api.list(WORKLOAD, ns.name) == [theirs]
    assert hand_back(ns) == NOTHING


def test_explain_shows_the_workload_or_says_that_the_flag_is_missing():
    manifest = json.dumps(application(executor={"instances": 3, "cores": 2}))
    result = explain_one(manifest, "--kueue")
    assert result["queue"] == kueue.QUEUE
    assert sizes({"spec": result["workload"]}) == {"driver": (1, 1), "executor": (3, 2)}
    assert f"Kueue queue {kueue.QUEUE}" in lines(explain("-", "--kueue", stdin=manifest))

    without = explain_one(manifest)
    assert "workload" not in without
    assert any("--kueue" in warning for warning in without["warnings"])


def test_doctor_finds_gated_jobs_healthy_until_their_queue_is_gone(webhook, ns):
    waiting, running = Job(ns), Job(ns).start()
    running.run_executor()
    running.run_surplus()
    assert Doctor(ns).findings() == []
    ns.api.delete_all(LOCAL_QUEUE, ns.name)
    name = waiting.driver["metadata"]["name"]
    Doctor(ns).only("unusable-queue", f'LocalQueue "{kueue.QUEUE}"', "does not exist", name)


def test_doctor_reports_a_driver_that_kueue_counts_alone(ns):
    jobs.start(ns, build.Run(labels=kueue.ASKS | {MANAGED: "true"}))
    Doctor(ns).only("bypassed-webhook", "Kueue counts", "run the job again", "kueue.enabled")


def rights(chart):
    """Each (verb, resource) of the chart's roles that is about Kueue or changes a pod."""
    rules = [rule for obj in chart.objects for rule in obj.get("rules", [])]
    return {
        (verb, resource)
        for rule in rules
        for resource in rule["resources"]
        for verb in rule["verbs"]
        if "kueue.x-k8s.io" in rule["apiGroups"]
        or (resource == "pods" and verb not in ("get", "list", "watch"))
    }


def test_the_chart_gives_rights_over_pods_and_workloads_only_with_kueue_enabled(cluster, chart):
    kinds = [
        "workloads",
        "localqueues",
        "clusterqueues",
        "resourceflavors",
        "workloadpriorityclasses",
        "admissionchecks",
    ]
    reads = {(verb, kind) for verb in ("get", "list", "watch") for kind in kinds}
    writes = {(verb, kind) for verb in ("patch", "delete") for kind in ("pods", "workloads")}
    writes |= {("create", "workloads"), ("patch", "workloads/status")}
    assert rights(chart) == reads | writes
    assert rights(Chart(cluster, AUDIT, release="trial")) == reads
    usual = Chart(cluster, release="usual")
    assert rights(usual) == set()
    assert "--kueue" in chart.pod_spec["containers"][0]["args"]
    assert "--kueue" not in usual.pod_spec["containers"][0]["args"]
