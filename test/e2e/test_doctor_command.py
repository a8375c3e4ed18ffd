"""`doctor` as a command: its scope, rights, output and manual."""

import json
import os
import re
import shlex
import subprocess

import pytest
import yaml
from harness import build, jobs
from harness.api import SERVICE_ACCOUNT
from harness.control_plane import ControlPlane
from harness.namespace import Namespace
from harness.process import REPO, eventually, free_port, require
from harness.saved import REFUSED
from harness.webhook import BINARY
from test_doctor_support import PROTECTED, Doctor, kubeconfig_with, may_list, start_job

TROUBLESHOOTING = (REPO / "docs/troubleshooting.md").read_text()


@pytest.fixture
def doctor(ns):
    return Doctor(ns)


def run(*command, **env):
    env = {**os.environ, **env}
    return subprocess.run(command, capture_output=True, text=True, env=env, check=False)


def user_with(ns, rules, scope=""):
    return Doctor(ns, kubeconfig_with(ns, rules, scope))


def problems(findings):
    return [finding["check"] for finding in findings if finding["check"] != "skipped"]


def skipped(findings):
    return {finding["object"] for finding in findings if finding["check"] == "skipped"}


def test_the_documented_rights_are_enough_and_it_only_reads(ns, cluster):
    (role,) = re.findall(r"```yaml\n(.*?)```", TROUBLESHOOTING, re.DOTALL)
    start_job(ns, minResources={"cpu": "1"})
    doctor = user_with(ns, yaml.safe_load(role)["rules"], "Cluster")
    mark = cluster.audit_mark()
    eventually(lambda: doctor.run().returncode != 2)
    eventually(lambda: doctor.only("wrong-size"))
    doctor.only("wrong-size", arguments=["-A"])

    calls = [e for e in cluster.audit(mark) if ns.name in e["user"]["username"]]
    assert {call["verb"] for call in calls} == {"get", "list"}
    references = [call["objectRef"] for call in calls if "objectRef" in call]  # Not discovery.
    targets = {(reference["resource"], reference.get("name")) for reference in references}
    private = {target for target in targets if target[0] in ("secrets", "configmaps")}
    assert private == {
        ("configmaps", "volcano-scheduler-configmap"),
        ("configmaps", "cluster-autoscaler-status"),
    }


def test_a_namespaces_own_user_is_told_what_was_skipped_and_gets_the_rest(ns):
    start_job(ns, minResources={"cpu": "1"})
    doctor = user_with(ns, may_list("pods", "podgroups", "sparkapplications"))
    eventually(lambda: doctor.run().returncode != 2)
    findings = doctor.findings()
    assert problems(findings) == ["wrong-size"]
    assert skipped(findings) == {
        "configmaps",
        "deployments.apps",
        "limitranges",
        "mutatingwebhookconfigurations.admissionregistration.k8s.io",
        "namespaces",
        "nodes",
        "queues.scheduling.volcano.sh",
        "resourcequotas",
        "scheduledsparkapplications.sparkoperator.k8s.io",
        "sparkconnects.sparkoperator.k8s.io",
    }
    assert "Some checks were skipped" in doctor.run().stdout


@pytest.mark.parametrize("hidden", ["pods", "podgroups", "sparkapplications", "namespaces"])
def test_what_cannot_be_read_is_not_taken_to_be_missing(ns, hidden):
    ns.api.patch(ns.object, {"metadata": {"annotations": {build.QUEUE_NAME: "myqueue"}}})
    run = start_job(ns)
    ns.api.patch(run.app, {"spec": {"batchSchedulerOptions": None}})
    kinds = {"pods", "podgroups", "sparkapplications", "namespaces", "queues", "nodes"} - {hidden}
    rule = {"apiGroups": ["*"], "resources": sorted(kinds), "verbs": ["get", "list"]}
    doctor = user_with(ns, [rule], "Cluster")
    eventually(lambda: "[skipped] nodes" not in doctor.run().stdout)
    result = doctor.run("--orphan-age=0s", "-o", "json")
    assert result.returncode == (0 if hidden == "namespaces" else 2)
    findings = json.loads(result.stdout)
    assert problems(findings) == []
    assert hidden in {name.split(".")[0] for name in skipped(findings)}


def test_a_wait_is_not_explained_from_one_namespace(ns, clock):
    ns.api.set_status(start_job(ns, node=None, phase="Pending").group, **REFUSED)
    user_with(ns, may_list("queues"), "Cluster")
    ns.api.delete_all(SERVICE_ACCOUNT, ns.name)
    rights = may_list("pods", "podgroups", "sparkapplications")
    doctor = Doctor(ns, kubeconfig_with(ns, rights), clock.env)
    clock.run_ahead(60)
    eventually(lambda: doctor.run().returncode != 2)
    finding = doctor.one_of("pending-group")
    assert finding["severity"] == "warning"
    assert "whose use cannot be seen" in finding["message"]


def test_when_it_cannot_run(ns, doctor):
    down = ns.cluster.write_kubeconfig("down", "token", f"https://127.0.0.1:{free_port()}")
    for result, words in [
        (Doctor(ns, ns.cluster.write_kubeconfig("stranger", "wrong")).run(), "Unauthorized"),
        (Doctor(ns, down).run(), "127.0.0.1"),
        (doctor.run("-n", "mistyped"), '"mistyped" not found'),
        (doctor.run("--context", "mistyped"), "mistyped"),
        (doctor.run("mistyped"), "no SparkApplication, driver pod or application id"),
        (doctor.run("-A", "spark-pi"), "use -n"),
        (doctor.run("--scheduler-config", "conf"), "NAMESPACE/NAME"),
    ]:
        assert (result.returncode, result.stdout) == (2, "")
        assert words in result.stderr


def test_a_cluster_with_no_batch_scheduler_is_healthy(tmp_path):
    with ControlPlane(tmp_path, crds=()) as bare:
        ns = Namespace(bare)
        jobs.start(ns, build.Run())
        assert Doctor(ns).findings("-A") == []
        user = user_with(ns, may_list("pods"))
        eventually(lambda: user.run().returncode == 0)
        assert not any(name.startswith(("podgroups", "spark")) for name in skipped(user.findings()))

        jobs.start(ns, jobs.feature_step_run(), annotations=PROTECTED)
        Doctor(ns).only("missing-group", "no PodGroup CRD")


def test_one_job_by_any_of_its_names(ns, doctor):
    start_job(ns, build.application("fine"))
    faulty = start_job(ns, build.application("faulty"), minResources={"cpu": "1"})
    assert doctor.findings("fine") == []
    for name in ("faulty", "faulty-driver", faulty.id):
        doctor.only("wrong-size", "spark-faulty-pg", arguments=[name])


def test_as_a_kubectl_plugin_in_the_contexts_namespace(ns, tmp_path):
    require("kubectl")
    start_job(ns, minResources={"cpu": "1"})
    config = yaml.safe_load(ns.cluster.kubeconfig.read_text())
    context = {"cluster": "test", "user": "test", "namespace": ns.name}
    config["contexts"].append({"name": "it's $mine", "context": context})
    (tmp_path / "config").write_text(yaml.safe_dump(config))
    (tmp_path / "kubectl-spark_gang").symlink_to(BINARY)
    env = {"KUBECONFIG": str(tmp_path / "config"), "PATH": f"{tmp_path}:{os.environ['PATH']}"}
    command = ["kubectl", "spark-gang", "doctor"]

    assert run(*command, **env).stdout == "No problems found in namespace default.\n"
    result = run(*command, "--context", "it's $mine", **env)
    assert result.returncode == 1
    (fix,) = re.findall("  fix: (.*)", result.stdout)
    assert shlex.split(fix)[:5] == ["kubectl", "--context", "it's $mine", "-n", ns.name]
    assert run("sh", "-c", fix, **env).returncode == 0


def test_text_is_summarised_and_json_is_complete(ns, doctor):
    for i in range(8):
        ns.create(build.application(f"job-{i}", "nowhere"))
    text = doctor.run().stdout
    assert text.count("error [unusable-queue]") == 5
    assert "... and 3 more [unusable-queue]" in text
    assert text.endswith(f"8 errors and 0 warnings in namespace {ns.name}.\n")
    assert doctor.run("--all").stdout.count("error [unusable-queue]") == len(doctor.findings()) == 8


def test_a_long_list_is_read_whole_and_spares_new_groups(ns, doctor):
    jobs.apply_native_group(ns, jobs.feature_step_run())
    doctor.only("orphaned-group", arguments=["--orphan-age=0s"])
    conf = {"spark.kubernetes.scheduler.name": "volcano", "spark.executor.memory": "2Gi"}
    for i in range(510):
        ns.create(build.apache_application(f"job-{i}", conf))
    eventually(lambda: problems(doctor.findings("--orphan-age=0s")) == ["job-settings"] * 510)


def test_users_text_is_inert(ns, doctor):
    name = "x\x1b[2J\n\u009b'; touch y"
    jobs.start(ns, build.Run(None, "volcano", None, {build.GROUP_NAME: name, **PROTECTED}))
    assert doctor.only("missing-group")["object"].endswith(name)
    assert doctor.run("-o", "json").stdout.isascii()
    text = doctor.run().stdout
    assert "x\\x1b[2J\\x0a\\x9b'" in text
    assert text.replace("\n", "").isprintable()


def test_every_check_is_documented():
    source = (REPO / "lib/plan/findings.c").read_text()
    checks = re.findall(r'\[CHECK_\w+\] = "(.*)"', source)
    assert checks
    assert re.findall(r"^### `(.*)`", TROUBLESHOOTING, re.MULTILINE) == checks
