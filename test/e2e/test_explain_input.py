"""`explain` on the files that people really keep: foreign, unrendered, broken or incomplete."""

import re

import pytest
import yaml
from harness import build
from test_explain import QUEUES, VOLCANO, changed, explain_one, run, submit

QUEUE_ANNOTATION = "spark.kubernetes.driver.annotation.scheduling.volcano.sh/queue-name"
ON_VOLCANO = "spark.kubernetes.scheduler.name=volcano"


@pytest.mark.parametrize("kind", ["SparkApplication", "ScheduledSparkApplication", "SparkConnect"])
def test_another_vendors_kind_of_the_same_name_is_not_read(kind):
    foreign = yaml.safe_dump(
        yaml.safe_load(VOLCANO) | {"apiVersion": "spark.example.com/v1beta2", "kind": kind}
    )
    text = run("-", stdin=f"{foreign}---\n{VOLCANO}", status=2)
    assert f"this {kind} is of API group spark.example.com, which spark-gang does not read" in text
    assert text.count("Reserves") == 1


def test_a_bad_file_does_not_stop_the_rest_of_its_directory(tmp_path):
    (tmp_path / "a.yaml").write_text("kind: [")
    (tmp_path / "b.yaml").write_text(VOLCANO)
    (tmp_path / "c.json").write_text('{"kind": ')
    text = run(tmp_path, status=2)
    assert all(words in text for words in ("a.yaml:", "Reserves", "c.json:"))


def test_input_with_no_job_names_the_kinds_that_it_has():
    text = run("-", "--conf=a=b", stdin="{apiVersion: apps/v1, kind: Deployment}", status=2)
    assert "which holds Deployment" in text


@pytest.mark.parametrize(
    ("template", "status"),
    [
        ("{{- with .Values.job }}\n" + VOLCANO + "{{- end }}\n", 2),
        ("{% if nightly %}\n" + VOLCANO + "{% endif %}\n", 2),
        (changed(VOLCANO, executor={"memory": "{{ .Values.memory }}"}), 1),
    ],
    ids=["Helm", "Jinja", "quoted"],
)
def test_a_template_is_to_be_rendered_first(template, status):
    assert "render it first" in run("-", stdin=template, status=status)


def test_spark_submits_settings_are_checked_against_queues(tmp_path):
    settings = tmp_path / "job.properties"
    settings.write_text(f"{ON_VOLCANO}\n{QUEUE_ANNOTATION}=absent\n")
    assert '"absent"' in explain_one(QUEUES, settings, "--main-file=a.py", status=1)["denial"]
    assert explain_one(QUEUES, settings, f"--conf={QUEUE_ANNOTATION}=myqueue")["queue"] == "myqueue"
    assert "one --properties-file" in run(settings, settings, status=2)


def test_the_default_queue_exists_and_a_file_may_still_describe_it():
    job = changed(VOLCANO, batchSchedulerOptions={})
    assert explain_one(f"{job}---\n{yaml.safe_dump(build.queue('other'))}")["queue"] == "default"
    small = yaml.safe_dump(build.queue("default", capability={"cpu": "1"}))
    assert "at most 1" in explain_one(f"{job}---\n{small}")["warnings"][0]


@pytest.mark.parametrize(
    "settings",
    [
        ["spark.executor.cores=0.5", "spark.kubernetes.executor.limit.cores=600m"],
        ["spark.kubernetes.driver.request.cores=half", "spark.kubernetes.driver.limit.cores=0.5"],
        ["spark.dynamicAllocation.enabled=yes", "spark.executor.instances=0"],
        ["spark.driver.memory=4Gi", "spark.driver.memoryOverhead=-2g"],
    ],
)
def test_no_setting_is_judged_by_the_fallback_of_a_refused_one(settings):
    (error,) = submit(*settings, status=1)["errors"]
    assert settings[0].split("=")[0] in error


def test_the_largest_overhead_does_not_wrap_around_to_a_negative_memory():
    job = submit(f"spark.driver.memoryOverhead={2**63 - 1}")
    assert "errors" not in job


@pytest.mark.parametrize(
    ("resources", "fix"),
    [
        ({"memory": "6144m"}, "write 6144Mi"),
        ({"memory": "8000m"}, "write 8000Mi"),
        ({"memory": 2048}, "write 2048Mi"),
        ({"memory": "1Gi", "ephemeral-storage": "500m"}, "write 500Mi"),
        ({"memory": "900Ki"}, "write it in Mi or Gi"),
    ],
)
def test_a_reservation_in_sparks_units_gets_the_right_spelling(resources, fix):
    job = changed(VOLCANO, batchSchedulerOptions={"resources": {"cpu": "500m"} | resources})
    (warning,) = explain_one(job, "--strict", status=1)["warnings"]
    assert warning.endswith(fix)


def test_a_queue_needs_a_scheduler_which_may_be_the_operators_default():
    job = changed(VOLCANO, batchScheduler=None)
    (warning,) = explain_one(job)["warnings"]
    assert "queue has no effect unless the operator has a default" in warning
    assert explain_one(job, "--strict", "--default-batch-scheduler=volcano")["queue"] == "myqueue"
    (warning,) = submit(f"{QUEUE_ANNOTATION}=a")["warnings"]
    assert warning.endswith("set spark.kubernetes.scheduler.name to volcano")


def test_a_scheduler_in_the_wrong_case_gets_one_warning():
    (warning,) = explain_one(changed(VOLCANO, batchScheduler="YuniKorn"))["warnings"]
    assert warning.endswith("write yunikorn")
    (warning,) = submit("spark.kubernetes.scheduler.name=VOLCANO")["warnings"]
    assert warning.endswith("write volcano")


def on_node(job, *flags, taint=None, **size):
    node = build.node("only", **size)
    node["spec"] = {"taints": [{"key": taint, "effect": "NoSchedule"}] if taint else []}
    return explain_one(f"{job}---\n{yaml.safe_dump(node)}", *flags)["warnings"]


@pytest.mark.parametrize("scheduler", ["volcano", "yunikorn", None])
@pytest.mark.parametrize(
    ("fields", "node", "words"),
    [
        ({"executor": {"cores": 9}}, {"cpu": "8"}, "cpu 9|9 cpu"),
        ({"executor": {"nodeSelector": {"disk": "sdd"}}}, {}, "each executor selects disk=sdd"),
        ({}, {"taint": "reserved"}, "the driver does not tolerate reserved"),
    ],
    ids=["size", "selector", "taint"],
)
def test_a_pod_that_suits_no_node_is_named_once(scheduler, fields, node, words):
    job = changed(VOLCANO, batchScheduler=scheduler, batchSchedulerOptions=None, **fields)
    assert sum(bool(re.search(words, warning)) for warning in on_node(job, **node)) == 1
    assert not re.search(words, " ".join(on_node(job, "--autoscaling=true", **node)))


def test_a_taint_may_be_tolerated_by_the_pod_or_for_its_device():
    tolerant = {"tolerations": [{"key": "example.com/gpu", "operator": "Exists"}]}
    with_gpu = {"gpu": {"name": "example.com/gpu", "quantity": 1}}
    job = changed(VOLCANO, driver=tolerant, executor=with_gpu)
    assert on_node(job, taint="example.com/gpu", **{"example.com/gpu": "4"}) == []
