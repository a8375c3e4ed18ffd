"""`spark-gang explain`, as a user runs it. No cluster is needed."""

import json
import os
import pty
import subprocess

import pytest
import yaml
from harness.build import amounts, total
from harness.process import REPO
from harness.webhook import BINARY

EXAMPLES = REPO / "examples"
VOLCANO = (EXAMPLES / "volcano.yaml").read_text()
QUEUES = (EXAMPLES / "queues.yaml").read_text()
ROWS = [
    json.loads(line)
    for name in ("sizing.jsonl", "sizing-edges.jsonl")
    for line in (REPO / "test/data" / name).read_text().splitlines()
]
VALID_ROWS = [row for row in ROWS if "error" not in row]
REFUSED_ROWS = [row for row in ROWS if "error" in row]


def run(*arguments, stdin="", status=0):
    command = [BINARY, "explain", *arguments]
    done = subprocess.run(command, input=stdin.encode(), capture_output=True, cwd=REPO, check=False)
    assert done.returncode == status, (done.stdout + done.stderr).decode()
    return done.stdout.decode() + done.stderr.decode()


def explain(*arguments, **options):
    return json.loads(run("-o", "json", *arguments, **options))


def explain_one(manifests, *arguments, status=0):
    (result,) = explain("-", *arguments, stdin=manifests, status=status)
    return result


def submit(*settings, flags=(), status=0):
    (result,) = explain(*flags, *(f"--conf={setting}" for setting in settings), status=status)
    return result


def changed(manifest, **fields):
    application = yaml.safe_load(manifest)
    application["spec"].update(fields)
    return yaml.safe_dump(application)


def lines(text):
    return [" ".join(line.split()) for line in text.splitlines()]


def reserved(result):
    return result["podGroup"]["spec"]["minResources"]


def whole_pod(row, role):
    """The rows record the Spark container, and two say in a note what the pod adds."""
    if row["name"].startswith("template-sidecar-"):
        return total(row[role], {"cpu": "100m", "memory": "64Mi"})
    if row["name"].startswith("gpu-spec-field-") and role == "executor":
        return total(row[role], {"nvidia.com/gpu": "2"})
    as_stored = {"0.0005": "1m", "1e0": "1"}
    return amounts({name: as_stored.get(value, value) for name, value in row[role].items()})


def on_yunikorn(row):
    return json.dumps(
        {**row["application"], "spec": {**row["application"]["spec"], "batchScheduler": "yunikorn"}}
    )


@pytest.fixture(scope="module")
def recorded():
    """Every row's explanation under YuniKorn, by name."""
    results = explain("-", stdin="\n".join(map(on_yunikorn, ROWS)), status=1)
    return {row["name"]: result for row, result in zip(ROWS, results, strict=True)}


@pytest.mark.parametrize("row", VALID_ROWS, ids=lambda row: row["name"])
def test_requests_and_placeholders_are_what_spark_built(row, recorded):
    result = recorded[row["name"]]
    assert result["executor"]["initial"] == row["initialExecutors"]
    wanted = {}
    for role, count in (
        ("driver", int(bool(row["driver"]))),
        ("executor", max(row["initialExecutors"], 1)),
    ):
        assert amounts(result[role]["requests"]) == whole_pod(row, role)
        if count:
            wanted[f"spark-{role}"] = (count, whole_pod(row, role))
    groups = result["taskGroups"]
    assert {g["name"]: (g["minMember"], amounts(g["minResource"])) for g in groups} == wanted


@pytest.mark.parametrize("row", REFUSED_ROWS, ids=lambda row: row["name"])
def test_what_spark_refused_is_an_error(row, recorded):
    result = recorded[row["name"]]
    assert result["error"].startswith(f"<stdin>:{ROWS.index(row) + 1}: spec.")
    assert "driver" not in result


def test_volcano_gets_one_group_in_the_asked_queue():
    result = explain_one(VOLCANO)
    assert (result["scheduler"], result["warnings"]) == ("volcano", [])
    assert result["podGroup"]["metadata"]["name"] == "spark-spark-pi-pg"
    assert result["podGroup"]["spec"] == {
        "queue": "myqueue",
        "minMember": 1,
        "minResources": {"cpu": "2", "memory": "2816Mi"},
    }


def test_the_examples_are_clean():
    results = {result["name"]: result for result in explain("--strict", "--kueue", "examples")}
    assert set(results) == {
        "spark-pi",
        "pyspark-pi",
        "train",
        "nightly",
        "apache-pi",
        "notebooks",
        "report",
    }
    assert reserved(results["train"]) == {
        "cpu": "9200m",
        "memory": "20582Mi",
        "nvidia.com/gpu": "2",
    }
    assert reserved(results["nightly"]) == {"cpu": "9", "memory": "20452Mi"}
    assert reserved(results["apache-pi"]) == {"cpu": "4", "memory": "8704Mi"}
    assert results["apache-pi"]["queue"] == "myqueue"


def test_text_shows_each_term_and_what_set_it():
    shown = lines(run("examples/yunikorn.yaml", "examples/coscheduling.yaml", "-", stdin=VOLCANO))
    for line in (
        "heap 4096Mi spec.executor.memory",
        "PySpark 2000Mi spec.sparkConf[spark.executor.pyspark.memory]",
        "total 1 7296Mi",
        "Task group spark-executor: 2 x cpu 1, memory 7296Mi",
        "overhead 819Mi 0.1 x heap: Spark's default",
        "sidecar 100m 64Mi log-shipper",
        "total 4100m 9075Mi and nvidia.com/gpu 1",
        "Queue myqueue (spec.batchSchedulerOptions.queue)",
        "Reserves cpu 2, memory 2816Mi (auto: the driver and 1 executor)",
    ):
        assert line in shown


def test_the_manual_shows_real_output():
    assert run("examples/volcano.yaml") in (REPO / "docs/explain.md").read_text()


def test_a_job_that_asks_for_no_scheduler_is_only_sized():
    result = explain_one(changed(VOLCANO, batchScheduler=None))
    assert result["scheduler"] is None
    assert "podGroup" not in result


def test_scheduler_names_can_be_changed():
    manifest = changed(VOLCANO, batchScheduler="batch")
    assert "--volcano-names" in explain_one(manifest)["warnings"][0]
    result = explain_one(manifest, "--volcano-names=volcano,batch")
    assert (result["scheduler"], result["queue"]) == ("batch", "myqueue")


def test_elastic_reserves_the_minimum():
    (result,) = explain("--reservation=elastic", "examples/scheduled.yaml")
    assert reserved(result) == {"cpu": "5", "memory": "11442Mi"}


def test_a_queue_in_the_files_caps_the_reservation():
    manifests = changed(VOLCANO, executor={"instances": 100}) + "---\n" + QUEUES
    result = explain_one(manifests)
    assert reserved(result)["cpu"] == "16"
    assert "myqueue" in result["warnings"][0]
    explain_one(manifests, "--strict", status=1)


def test_a_missing_queue_is_a_denial_once_any_queue_is_shown():
    manifest = changed(VOLCANO, batchSchedulerOptions={"queue": "absent"})
    assert "denial" not in explain_one(manifest)
    assert '"absent"' in explain_one(manifest, "examples/queues.yaml", status=1)["denial"]


def test_the_namespace_can_name_the_queue():
    annotations = {"scheduling.volcano.sh/queue-name": "team"}
    metadata = {"name": "data", "annotations": annotations}
    namespace = yaml.safe_dump({"apiVersion": "v1", "kind": "Namespace", "metadata": metadata})
    manifest = changed(VOLCANO.replace("  namespace: default\n", ""), batchSchedulerOptions={})
    result = explain_one(f"{manifest}---\n{namespace}", "-n", "data")
    assert (result["namespace"], result["queue"]) == ("data", "team")


VARIATIONS = {
    "crlf-and-bom": "\ufeff" + VOLCANO.replace("\n", "\r\n"),
    "helm": f"---\n# Source: a\n---\nkind: ConfigMap\napiVersion: v1\n---\n{VOLCANO}...\n",
    "json": json.dumps(yaml.safe_load(VOLCANO), indent="\t"),
    "list": yaml.safe_dump({"kind": "List", "items": [yaml.safe_load(VOLCANO)]}),
    "merge-key": VOLCANO.replace("  driver:", "  driver: &pod").split("  executor:")[0]
    + "  executor: {<<: *pod, instances: 1}",
    "unquoted": VOLCANO.replace("    instances: 1\n", "")
    + "  sparkConf: {spark.executor.instances: 1, spark.memory.offHeap.enabled: false}",
    "finished": VOLCANO + "status: {applicationState: {state: COMPLETED}}",
}


@pytest.mark.parametrize("name", VARIATIONS)
def test_the_way_a_manifest_is_kept_changes_nothing(name):
    assert explain_one(VARIATIONS[name]) == explain_one(VOLCANO)


def test_every_error_gives_file_line_field_and_spelling(tmp_path):
    path = tmp_path / "job.yaml"
    path.write_text(
        (EXAMPLES / "scheduled.yaml").read_text().replace("2g", "2Gi").replace("4g", "1.5g")
    )
    shown = lines(run(path, "examples/volcano.yaml", status=1))
    assert shown[1:3] == [
        f'error: {path}:26: spec.template.driver.memory: "2Gi" is not a Spark size; write 2g',
        f'error: {path}:30: spec.template.executor.memory: "1.5g" is not a Spark size; write 1536m',
    ]
    assert "total 1 1408Mi" in shown


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("myqueue", "2024", ":17: spec.batchSchedulerOptions.queue: must be text"),
        ("name: spark-pi", "name: Spark_Pi", ':6: metadata.name: "Spark_Pi" may hold only'),
        ("name: spark-pi", "name:", "metadata.name: is missing"),
        ("spec:", "specs:", "spec: is missing"),
    ],
)
def test_what_the_api_server_would_refuse_is_an_error(old, new, message):
    assert message in run("-", stdin=VOLCANO.replace(old, new), status=1)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"type": "Python"}, "does not end in .py"),
        ({"driver": {"memory": "256m"}}, "below the 450m"),
        ({"sparkConf": {"spark.driver.minMemoryOverhead": "1g"}}, "no effect before Spark 4"),
    ],
)
def test_a_setting_that_will_not_do_what_it_says_is_a_warning(fields, message):
    (warning,) = explain_one(changed(VOLCANO, **fields))["warnings"]
    assert message in warning


@pytest.mark.parametrize(
    ("arguments", "stdin", "message"),
    [
        ([], "", "--help"),
        (["absent.yaml"], "", "absent.yaml: No such file"),
        (["-"], "a: 1\n b: 2", "<stdin>:2: invalid YAML"),
        (["-"], QUEUES, "no SparkApplication"),
        (["--conf", "spark.executor.memory"], "", "KEY=VALUE"),
        (["--properties-file", "absent"], "", "absent: No such file"),
        (["--properties-file", "-"], "s\0p\0", "UTF-8"),
        (["--main-file", "job.py", "-"], VOLCANO, "plain spark-submit"),
        (["-o", "yaml", "-"], VOLCANO, "text|json"),
    ],
)
def test_it_says_why_it_cannot_run(arguments, stdin, message):
    assert message in run(*arguments, stdin=stdin, status=2)


PLAIN = ["--properties-file=examples/spark-submit.properties", "--main-file=job.py"]
GPUS = ["spark.executor.resource.gpu.amount=2", "spark.executor.resource.gpu.vendor=nvidia.com"]


def test_a_plain_submit_is_sized_from_its_settings_and_needs_no_hints():
    result = submit("spark.executor.instances=3", flags=PLAIN)
    assert reserved(result) == {"cpu": "7", "memory": "18635Mi"}
    assert "hints" not in result


def test_a_users_own_hint_wins_and_is_not_offered_again():
    result = submit("spark.kubernetes.driver.annotation.spark-gang/executors=1", flags=PLAIN)
    assert reserved(result) == {"cpu": "3", "memory": "7167Mi"}
    assert "hints" not in result


def test_yunikorn_needs_hints_and_they_describe_gpus():
    result = submit("spark.kubernetes.scheduler.name=yunikorn", *GPUS, flags=PLAIN)
    hint = result["hints"]["spark.kubernetes.driver.annotation.spark-gang/executor-resources"]
    assert hint == "nvidia.com/gpu=2"
    assert result["taskGroups"][1]["minResource"]["nvidia.com/gpu"] == "2"


@pytest.mark.parametrize(("count", "hints"), [(1, []), (3, ["executors"])])
def test_client_mode_needs_at_most_the_count(count, hints):
    result = submit(f"spark.executor.instances={count}", flags=[*PLAIN, "--deploy-mode=client"])
    assert [key.rpartition("/")[2] for key in result.get("hints", {})] == hints


def with_template(tmp_path, spec, *flags, step=True):
    template = tmp_path / "podgroup.yaml"
    template.write_text(f"kind: PodGroup\nspec: {spec}\n")
    settings = [f"spark.kubernetes.scheduler.volcano.podGroupTemplateFile={template}"]
    if step:
        settings.append("spark.kubernetes.driver.pod.featureSteps=a.b.VolcanoFeatureStep")
    return submit(*settings, flags=[*PLAIN, *flags])


def test_sparks_template_keeps_what_it_sets_and_gets_the_rest(tmp_path):
    result = with_template(tmp_path, "{minMember: 3, queue: etl}")
    assert (result["queue"], result["podGroup"]["spec"]["minMember"]) == ("etl", 1)
    assert reserved(result) == {"cpu": "9", "memory": "24369Mi"}
    (warning,) = result["warnings"]
    assert "minMember 3" in warning

    result = with_template(tmp_path, "{minResources: {cpu: 5}}")
    assert (result["queue"], reserved(result)) == ("myqueue", {"cpu": "5"})
    assert (result["warnings"], result.get("hints")) == ([], None)


@pytest.mark.parametrize(("flags", "step"), [(["--deploy-mode=client"], True), ([], False)])
def test_a_template_that_spark_will_not_apply_is_pointed_out(tmp_path, flags, step):
    result = with_template(tmp_path, "{queue: etl}", *flags, step=step)
    assert result["queue"] != "etl"
    (warning,) = result["warnings"]
    assert "queue-name=etl" in warning


def test_without_the_settings_hook_a_plain_submit_gets_its_hints():
    flags = [*PLAIN, "--read-settings=false"]
    result = submit("spark.executor.instances=3", flags=flags)
    prefix = "spark.kubernetes.driver.annotation.spark-gang/"
    assert result["hints"] == {
        prefix + "executors": "3",
        prefix + "executor-cpu": "2",
        prefix + "executor-memory": "5734Mi",
    }
    assert (result["queue"], reserved(result)) == ("myqueue", {"cpu": "7", "memory": "18635Mi"})
    assert f"--conf {prefix}executor-memory=5734Mi" in lines(run(*flags))


def test_on_yunikorn_the_hints_ask_for_a_gang():
    result = submit("spark.kubernetes.scheduler.name=yunikorn", "spark.executor.instances=3")
    assert [group["minMember"] for group in result["taskGroups"]] == [1, 3]


def test_in_client_mode_the_executors_carry_the_hints():
    flags = ["--deploy-mode=client", "--main-file=job.py"]
    result = submit("spark.kubernetes.scheduler.name=volcano", flags=flags)
    assert result["driver"]["requests"] == {}
    assert result["hints"]["spark.kubernetes.executor.annotation.spark-gang/executors"] == "2"
    assert reserved(result) == {"cpu": "2", "memory": "2816Mi"}


def test_a_local_pod_template_is_counted(tmp_path):
    template = tmp_path / "pod.yaml"
    setting = f"spark.kubernetes.executor.podTemplateFile={template}"
    assert "was not read" in submit(setting)["warnings"][0]
    template.write_text("spec: {containers: [{name: a}, {resources: {requests: {cpu: 2}}}]}")
    assert submit(setting)["executor"]["requests"]["cpu"] == "3"


@pytest.mark.parametrize(
    "text",
    [
        "spark.executor.memory=2g",
        "! note\r\n  spark.executor.memory : 2g  \r\n",
        "# note \\\nspark.executor.memory\t1g\nspark.executor.memory 2\\\n   g\n",
        "spark.a x\\\\\nspark.executor\\.memory \\u0032g\\",
    ],
)
def test_properties_are_read_as_java_reads_them(text):
    (result,) = explain("--properties-file", "-", stdin=text)
    assert result["executor"]["requests"]["memory"] == "2432Mi"


def test_an_error_in_properties_gives_its_line():
    shown = run("--properties-file", "-", stdin="a b\\\n c\nspark.driver.memory 2Gi", status=1)
    assert '<stdin>:3: spark.driver.memory: "2Gi" is not a Spark size; write 2g' in shown


def test_with_manifests_properties_are_defaults_and_conf_overrides():
    defaults = "spark.executor.memory 8g\nspark.executor.memoryOverhead 1g"
    flags = ["--properties-file=-", "--conf=spark.executor.instances=5"]
    (result,) = explain(*flags, "examples/volcano.yaml", stdin=defaults)
    assert result["executor"] == {"requests": {"cpu": "1", "memory": "2Gi"}, "initial": 5}


def on_terminal(**environment):
    ours, theirs = pty.openpty()
    command = [BINARY, "explain", EXAMPLES / "volcano.yaml"]
    with open(ours, "rb", buffering=0) as screen, open(theirs, "wb") as terminal:
        subprocess.run(command, stdout=terminal, env={**os.environ, **environment}, check=True)
        return screen.read(4096)


def test_colour_is_only_for_terminals():
    assert b"\033[1m" in on_terminal(TERM="xterm", NO_COLOR="")
    assert b"\033" not in on_terminal(TERM="xterm", NO_COLOR="1")
    shown = run("-", stdin=VOLCANO.replace("name: spark-pi", 'name: "a\\e[2J"'), status=1)
    assert "\033" not in shown
    assert "a\\x1b[2J" in shown
